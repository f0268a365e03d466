"""Seeded odd inputs. Each ends in a finite answer that adds up, or in a clear message."""

from contextlib import suppress
from functools import partial

import numpy as np
import pytest
from support.cells import cell, cells, quick_run, read_sheet, write_study
from support.odd_images import odd_image, odd_spacing, odd_study
from support.recipes import LIGHT

import voxlex
from voxlex.descriptors import DESCRIPTORS
from voxlex.model.recipe import read_recipe
from voxlex.segmentation import load_method
from voxlex.settings import Settings

METHODS = [name for name in DESCRIPTORS.entries if not name.startswith("vgg")]


@pytest.mark.parametrize("method", METHODS)
def test_every_descriptor_takes_any_shape_type_and_spacing(method):
    random, described = np.random.default_rng(0), 0
    for _ in range(40):
        array, mask = odd_image(random, random.integers(2, 4))
        spacing = odd_spacing(random)
        try:
            bag = voxlex.describe(
                array, mask, method=method, spacing=spacing if random.random() < 0.6 else None
            )
        except voxlex.VoxlexError:
            continue
        described += 1
        assert bag.descriptors.dtype == np.float32 and np.isfinite(bag.descriptors).all()
        assert len(bag.centres) == len(bag.radii) == len(bag)
        assert ((bag.centres >= -0.5) & (bag.centres <= np.array((1, *array.shape)[-3:]) - 0.5)).all()
    assert described >= 10


@pytest.mark.parametrize("method", METHODS)
def test_the_type_that_stores_the_values_does_not_matter(method):
    image, mask = cell("fine", 0), cell("coarse", 1) > 900
    counts, floats = (
        voxlex.describe(array, mask, method=method) for array in (image, image.astype(np.float32))
    )
    np.testing.assert_array_equal(counts.descriptors, floats.descriptors)


@pytest.mark.parametrize("recipe", ["default", "sift-hog"])
@pytest.mark.parametrize("shape", [(8, 24, 24), (24, 24)])
def test_the_map_of_any_image_adds_up(recipe, shape):
    classifier, random, explained = (
        voxlex.Classifier(recipe).fit(*cells(2, shape=shape)),
        np.random.default_rng(1),
        0,
    )
    for _ in range(30):
        image = odd_image(random, len(shape))
        try:
            evidence = classifier.explain(image)
        except voxlex.VoxlexError:
            continue
        explained += 1
        total = classifier.baseline_ + evidence.sum(dtype=float)
        assert total == pytest.approx(classifier.decision_function([image])[0], abs=1e-4)
    assert explained >= 10


@pytest.mark.parametrize("seed", range(6))
def test_every_command_takes_any_study(seed, tmp_path, monkeypatch):
    monkeypatch.setattr("voxlex.report.page.draw_svg", lambda figure: "<svg/>")
    sheet, finished = odd_study(np.random.default_rng(seed), tmp_path), {}
    commands = {
        "run": partial(quick_run, sheet, recipe=LIGHT, maps="all"),
        "predict": partial(voxlex.predict, tmp_path / "run", sheet),
        "profile": partial(voxlex.profile, sheet, recipe=LIGHT, embedding="pca"),
        "screen": partial(voxlex.screen, sheet, recipe=LIGHT, embedding="pca", control="a"),
        "chromatin": partial(voxlex.chromatin, sheet, channels=1, size=3),
        "segment": partial(voxlex.segment, sheet),
    }
    for name, command in commands.items():
        with suppress(voxlex.VoxlexError):
            finished[name] = command(tmp_path / name)
    assert finished["profile"].n_samples + len(finished["profile"].skipped) == len(read_sheet(sheet))
    for result in (finished[name] for name in ("run", "predict") if name in finished):
        for row in result.predictions.itertuples():
            total = row.baseline + voxlex.read_image(result.folder / row.map).data.sum(dtype=float)
            assert total == pytest.approx(row.decision, abs=1e-4)


@pytest.mark.parametrize("method", ["built-in", "rana"])
def test_a_field_that_varies_only_by_rounding_can_be_thresholded(method):
    field = np.where(np.random.default_rng(0).random((4, 60, 60)) < 0.5, np.float32(7), np.float32(7.000001))
    assert np.isfinite(voxlex.describe(field, method="shape").descriptors).all()
    assert load_method(method).segment(field, anisotropy=1.0, radius=None).shape == field.shape


def test_two_samples_against_two_hundred(tmp_path):
    labels = ["coarse"] * 2 + ["fine"] * 200
    images = [cell(label, seed, (16, 16)) for seed, label in enumerate(labels)]
    result = quick_run(write_study(tmp_path, images, labels, axes="YX"), tmp_path / "out", folds=5)
    assert result.n_folds == 2 and result.p_value < 0.05 and result.auc > 0.9


def test_a_copy_of_a_condition_does_not_differ_from_it(tmp_path):
    images = [cell("fine", number // 2) for number in range(12)]
    result = quick_run(write_study(tmp_path, images, ["a", "b"] * 6), tmp_path / "out", maps="all")
    assert (result.balanced_accuracy, result.p_value, result.n_groups) == (0.5, 1, 6)
    np.testing.assert_allclose(result.predictions["p_a"], 0.5, atol=1e-6)


def test_copies_of_one_image_are_refused_as_such(tmp_path):
    with pytest.raises(voxlex.VoxlexError, match="exact copies"):
        quick_run(write_study(tmp_path, [cell("fine", 0)] * 8, ["a", "b"] * 4), tmp_path / "out")


def test_a_recipe_with_any_character_changed_loads_or_names_itself(tmp_path):
    text, random, refused = (
        read_recipe("sift-hog")[0].to_toml(Settings().stated("run")),
        np.random.default_rng(0),
        0,
    )
    for _ in range(300):
        place = random.integers(len(text))
        changed = (
            text[:place] + random.choice(["", "-", "0", '"', "\n", "[", "x", "1e99"]) + text[place + 1 :]
        )
        (tmp_path / "changed.toml").write_text(changed, "utf-8")
        try:
            read_recipe(tmp_path / "changed.toml")
        except voxlex.VoxlexError as error:
            assert all("changed.toml" in problem for problem in error.problems)
            refused += 1
    assert refused > 150
