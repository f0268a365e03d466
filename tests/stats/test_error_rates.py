"""A small version of benchmarks/null.py. Its bounds allow for the chance error of so few repeats."""

import pytest
from support.simulated_studies import DESIGNS, NOISES, rates


@pytest.mark.parametrize(
    ("design", "noise"),
    [
        ("unpaired, 10 against 10", "near-identical frames"),
        ("6 pairs", "near-identical frames"),
        ("groups of 2 to 40 samples", "near-identical frames"),
        ("4 groups of 4 against 12 of 30", "varied cells"),
        ("3 classes, 1 to 3 in a group", "near-identical frames"),
    ],
)
def test_null_studies_score_at_chance_and_seldom_differ(design, noise):
    measured = rates(DESIGNS[design], NOISES[noise], repeats=150, permutations=99)
    assert measured["accuracy"] == pytest.approx(1 / 3 if "3 classes" in design else 1 / 2, abs=0.06)
    assert max(measured["vector test"], measured["measurement test"]) <= 0.09
    assert min(measured["interval"], measured["difference interval"]) >= 0.9


@pytest.mark.parametrize("design", ["4 groups of 4 against 12 of 30", "3 classes, 1 to 3 in a group"])
def test_a_real_difference_is_found(design):
    measured = rates(DESIGNS[design], NOISES["varied cells"], repeats=20, effect=2, permutations=99)
    assert min(measured["vector test"], measured["measurement test"]) >= 0.85
