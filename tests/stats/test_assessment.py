import json

import numpy as np
import pytest
from support.simulated_studies import lay_out

from voxlex.core.text import format_p
from voxlex.stats.assessment import assess
from voxlex.stats.confounding import find_confounders
from voxlex.stats.folds import assign_folds

UNPAIRED, PAIRED = [{0: 8}, {1: 8}], [{0: 8, 1: 8}]


def assessed(design, *, effect, shortcut=0.0, classifier=None, metadata=()):
    labels, groups = lay_out(design)
    rng = np.random.default_rng(0)

    def evidence(strength):
        return rng.random((len(labels), 2)) + strength * np.eye(2)[labels]

    return assess(
        ["-/-", "wt"],
        labels,
        groups,
        folds=assign_folds(labels, groups, folds=5, seed=0),
        probabilities=evidence(effect if classifier is None else classifier),
        shortcut_probabilities=evidence(shortcut),
        vectors=evidence(effect),
        metadata=metadata,
    )


@pytest.mark.parametrize(
    ("design", "effect", "outcome", "remedy"),
    [
        (UNPAIRED * 4, 2, "different", None),
        (PAIRED * 6, 2, "different", None),
        (UNPAIRED * 8, 0, "no evidence of a difference", None),
        (UNPAIRED * 3, 2, "consistent across replicates, not confirmed", "4 replicates a condition"),
        (PAIRED * 3, 2, "consistent across replicates, not confirmed", "6 pairs"),
        (UNPAIRED * 3, 0, "inconclusive", "4 replicates a condition"),
        (
            PAIRED * 2 + UNPAIRED * 2,
            2,
            "consistent across replicates, not confirmed",
            "4 unpaired replicates",
        ),
        (PAIRED * 5, 0, "inconclusive", "6 pairs"),
    ],
)
def test_each_verdict(design, effect, outcome, remedy):
    verdict = assessed(design, effect=effect).verdict
    assert verdict.outcome == outcome
    assert "'-/-' and 'wt'" in verdict.headline
    advice = [line for line in verdict.details if "could be confirmed" in line]
    assert remedy in advice[0] if remedy else not advice
    assert not verdict.shortcut_explains


def test_the_headline_says_when_size_or_brightness_explains_as_much():
    verdict = assessed(UNPAIRED * 6, effect=2, shortcut=2).verdict
    assert verdict.headline == "'-/-' and 'wt' differ, but size or brightness explains as much."


def test_a_reader_is_told_when_the_test_and_the_classifier_disagree():
    assert "not shown to classify" in assessed(UNPAIRED * 8, effect=2, classifier=0).verdict.cautions[-1]
    assert "exploratory" in assessed(UNPAIRED * 8, effect=0, classifier=2).verdict.cautions[-1]


def test_the_summary_is_plain_json():
    days = [{"day": str(label)} for label in lay_out(UNPAIRED * 4)[0]]
    summary = json.loads(
        json.dumps(assessed(UNPAIRED * 4, effect=2, metadata=days).summary(), allow_nan=False)
    )
    assert (summary["n_samples"], summary["n_groups"], summary["n_folds"]) == (64, 8, 4)
    assert (summary["balanced_accuracy"], summary["auc"], summary["p_value"]) == (1, 1, 1 / 35)
    assert summary["confounded_columns"] == ["day"]
    assert "'day' is confounded" in summary["verdict_text"][-1]


def test_rounding_never_moves_p_across_the_level():
    assert [format_p(p) for p in (0.0504, 0.05, 0.0286, 0.0001)] == ["0.0504", "0.05", "0.029", "0.0001"]


def test_only_columns_that_predict_the_label_of_other_groups_are_confounders():
    labels, groups = lay_out([{label: 4} for label in range(4) for _ in range(6)])
    metadata = [
        {
            "microscope": "old" if label < 2 else "new",
            "laser power": str(10 * (label == 3) + place / 100),
            "day": str(group % 3),
            "file": f"cell{place}.tif",
            "animal": f"mouse{group}",
            "stain": "DAPI",
        }
        | ({"remark": "dim"} if place == 0 else {})
        for place, (label, group) in enumerate(zip(labels, groups, strict=True))
    ]
    found = {each.column: each for each in find_confounders(metadata, labels, groups)}
    assert set(found) == {"microscope", "laser power"}
    assert (found["microscope"].classes, found["microscope"].balanced_accuracy) == ((0, 2), 1)


def test_beating_a_shortcut_that_is_below_chance_shows_nothing():
    details = assessed(UNPAIRED * 8, effect=0, shortcut=-2).verdict.details
    assert details[-1].endswith("not shown to be better than chance.")
