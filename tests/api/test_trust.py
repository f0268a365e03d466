"""Verdicts that are not fooled, through the commands that users call."""

import numpy as np
import pandas as pd
import pytest
from scipy import ndimage
from support.cells import cell, quick_run, write_study
from support.recipes import LIGHT
from support.screens import write_screen

import voxlex

pytestmark = pytest.mark.usefixtures("no_figures")
LABELS = ["first", "second"] * 24


def nucleus(seed, *, grain=1.5, blur=1.0):
    """A textured disc with a sharp edge, through a microscope."""
    random = np.random.default_rng(seed)
    disc = np.hypot(*np.mgrid[-24:24, -24:24]) < random.uniform(15, 18)
    texture = ndimage.gaussian_filter(random.normal(size=disc.shape), grain)
    glow = ndimage.gaussian_filter(disc * (1 + 0.2 * texture / texture.std()).clip(0), blur)
    return random.poisson(20 + 1000 * glow).astype(np.uint16)


def study(folder, second):
    images = [nucleus(seed) if label == "first" else second(seed) for seed, label in enumerate(LABELS)]
    sheet = write_study(folder, images, LABELS, axes="YX")
    pd.read_csv(sheet).assign(group=np.arange(len(LABELS)) % 12).to_csv(sheet, index=False)
    return sheet


def noisier(seed):
    return (nucleus(seed) + np.random.default_rng(seed).normal(0, 40, (48, 48))).clip(0).astype(np.uint16)


@pytest.fixture(scope="module")
def blurred(tmp_path_factory):
    return study(tmp_path_factory.mktemp("blurred"), lambda seed: ndimage.gaussian_filter(nucleus(seed), 0.6))


def test_a_blurred_condition_is_possibly_technical_with_its_cause_pictured(blurred, tmp_path):
    result = quick_run(blurred, tmp_path)
    assert result.verdict == "possibly technical" and result.p_value < 0.05
    assert (result.technical["cause"], result.technical["condition"]) == ("blur", "second")
    page = result.report.read_text("utf-8")
    assert "second, enlarged" in page and "same objective and focus" in page


def test_compare_checks_too(blurred, tmp_path):
    result = voxlex.compare(blurred, tmp_path, recipes=["default", LIGHT], folds=2)
    assert (result.verdict, result.technical["cause"]) == ("possibly technical", "blur")


def test_a_screen_counts_no_artefact_as_a_hit(tmp_path):
    images = [nucleus(seed) for seed in range(24)] + [noisier(seed) for seed in range(24, 40)]
    images += [nucleus(seed, grain=4) for seed in range(40, 56)]
    sheet = write_study(tmp_path, images, ["DMSO"] * 24 + ["noisy"] * 16 + ["smooth"] * 16, axes="YX")
    pd.read_csv(sheet).assign(group=np.arange(56) // 2).to_csv(sheet, index=False)
    result = voxlex.screen(sheet, tmp_path / "out", control="DMSO", embedding="pca", maps="none")
    assert (result.hits, result.possibly_technical) == (["smooth"], ["noisy"])


def test_smoother_chromatin_under_the_same_optics_is_different(tmp_path):
    analysis = voxlex.analyse(study(tmp_path, lambda seed: nucleus(seed, grain=3)), folds=2)
    assert analysis.verdict == "different" and "do not account for" in " ".join(analysis.judgement.details)


def test_without_replicates_a_run_describes_and_tests_nothing(blurred, tmp_path):
    table = pd.read_csv(blurred).drop(columns="group")
    table["path"] = [blurred.parent / path for path in table["path"]]
    result = quick_run(table, tmp_path, maps="examples", size_match=True)
    assert (result.verdict, result.p_value, result.technical) == ("replicates not named", None, None)
    assert (
        result.balanced_accuracy > 0.9 and len(result.table("words")) and any((tmp_path / "maps").iterdir())
    )
    for path in result.folder.rglob("*.csv"):
        assert pd.read_csv(path).filter(regex="^([pq]_value|low|high)$").isna().all(axis=None), path
    page = result.report.read_text("utf-8")
    assert (
        "--group path" in page
        and "independent replicates" not in page
        and " p = " not in page
        and "(p = " not in page
    )


def test_nor_does_a_screen(tmp_path):
    sheet = write_screen(tmp_path, {"idle": 0}, plates=1, cells=3)
    pd.read_csv(sheet).drop(columns=["plate", "well"]).to_csv(sheet, index=False)
    result = voxlex.screen(sheet, tmp_path / "out", control="DMSO", embedding="pca", maps="none")
    assert (result.verdict, result.hits) == ("replicates not named", [])
    assert result.table("ranking")["p_value"].isna().all()


def test_predict_says_which_images_it_was_trained_on(tmp_path):
    model = quick_run(sheet := write_study(tmp_path), tmp_path / "out").folder / "model.voxlex"
    own = voxlex.predict(model, sheet, tmp_path / "own", maps="none")
    assert own.n_in_training == 12 and "no test of it" in own.report.read_text("utf-8")

    mixed = write_study(tmp_path / "new", [cell("coarse", 0), cell("coarse", 99)], ["coarse"] * 2)
    predicted = voxlex.predict(model, mixed, tmp_path / "mixed", maps="none").predictions
    assert predicted["in_training"].tolist() == [True, False]
