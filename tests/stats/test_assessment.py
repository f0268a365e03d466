import json

import numpy as np
import pytest
from support.simulated_studies import lay_out

from voxlex.checks.verdict import judge
from voxlex.core.plan import Plan
from voxlex.core.sample import Study
from voxlex.core.text import format_p
from voxlex.stats.assessment import assess
from voxlex.stats.folds import assign_folds

UNPAIRED, PAIRED = [{0: 8}, {1: 8}], [{0: 8, 1: 8}]


def assessed(design, *, effect, shortcut=0.0, classifier=None, metadata=(), named=True):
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
        named=named,
    )


def judged(design, **details):
    study = Study(samples=(), grouping="", unit="replicate" if details.get("named", True) else "file")
    return judge(assessed(design, **details), study, Plan())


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
    verdict = judged(design, effect=effect)
    assert verdict.outcome == outcome
    assert "'-/-' and 'wt'" in verdict.headline
    advice = [line for line in verdict.details if "could be confirmed" in line]
    assert remedy in advice[0] if remedy else not advice


def test_without_named_replicates_nothing_is_tested():
    assessment = assessed(UNPAIRED * 8, effect=2, named=False)
    summary, verdict = assessment.summary(), judged(UNPAIRED * 8, effect=2, named=False)
    assert (summary["p_value"], summary["balanced_accuracy_interval"]) == (None, None)
    assert summary["balanced_accuracy"] == 1 and verdict.outcome == "replicates not named"
    assert "--group path" in verdict.details[0] and "p =" not in " ".join(verdict.details)


def test_a_reader_is_told_when_the_test_and_the_classifier_disagree():
    assert "not shown to classify" in judged(UNPAIRED * 8, effect=2, classifier=0).cautions[-1]
    assert "exploratory" in judged(UNPAIRED * 8, effect=0, classifier=2).cautions[-1]


def test_the_summary_is_plain_json():
    days = [{"day": str(label)} for label in lay_out(UNPAIRED * 4)[0]]
    summary = json.loads(
        json.dumps(assessed(UNPAIRED * 4, effect=2, metadata=days).summary(), allow_nan=False)
    )
    assert (summary["n_samples"], summary["n_groups"], summary["n_folds"]) == (64, 8, 4)
    assert (summary["balanced_accuracy"], summary["auc"], summary["p_value"]) == (1, 1, 1 / 35)
    assert summary["confounded_columns"] == ["day"]
    assert "'day' is confounded" in judged(UNPAIRED * 4, effect=2, metadata=days).cautions[-1]


def test_rounding_never_moves_p_across_the_level():
    assert [format_p(p) for p in (0.0504, 0.05, 0.0286, 0.0001)] == ["0.0504", "0.05", "0.029", "0.0001"]
