"""The tests of the ratios in plain words."""

from typing import Any

import numpy as np
import pandas as pd

from voxlex.core.errors import some_of
from voxlex.core.text import ALPHA, NAME_REPLICATES, number, p_text
from voxlex.descriptors.chromatin import Chromatin

MAIN_RATIOS = ("intensity_ratio", "aggregation_ratio", "threshold_ratio")
"""The two ratios of Rana et al., and the older one of the 60% threshold."""
# A direction that fewer of the matrices share belongs to the projection, not to the nuclei.
LEAST_AGREEMENT = 0.8
# A rank-biserial correlation of this size is conventionally a large one.
LARGE_EFFECT = 0.5
TITLES = dict(
    zip(MAIN_RATIOS, ("HC/EC intensity", "HC/EC aggregation", "HC/EC at the 60% threshold"), strict=True)
)


def describe_ratios(
    nuclei: pd.DataFrame, tests: pd.DataFrame, method: Chromatin, *, named: bool
) -> list[str]:
    """A headline, then a sentence for each ratio and pair of classes, then what qualifies them."""
    caveats = []
    if undefined := nuclei[list(MAIN_RATIOS[:2])].isna().any(axis=1).sum():
        caveats.append(
            f"{undefined} of {len(nuclei)} nuclei lack a ratio; chromatin.csv says why. For small or "
            "thin nuclei, try --size 3 or --form pseudo3d."
        )
    if method.signed:
        caveats.append(
            "These are the signed ratios of the published formula. The seed can decide their direction."
        )
    if tests.empty:
        return [f"Measured {len(nuclei)} nuclei. There are no two classes to compare.", *caveats]

    main = list(tests[tests["measure"].isin(MAIN_RATIOS[:2])].itertuples())
    if not named:
        medians = [
            f"{TITLES[test.measure]}: the median is {number(test.median_second)} in {test.second} and "
            f"{number(test.median_first)} in {test.first}."
            for test in main
        ]
        headline = "The replicates are not named, so the ratios are described but not tested."
        return [headline, *medians, NAME_REPLICATES, *caveats]
    outcomes = [_outcome(test, method.projections) for test in main]
    sizes = tests[tests["measure"] == "patches"]
    unequal = sizes[(sizes["p_groups"] <= ALPHA) | (sizes["effect_nuclei"].abs() >= LARGE_EFFECT)]
    if len(unequal):
        pairs = some_of(
            [f"{test.second} against {test.first}" for test in unequal.itertuples()], separator="; "
        )
        caveats.append(
            f"The nuclei differ in size ({pairs}). The threshold is a minimum over patches, so larger "
            "nuclei tend to higher ratios whatever their chromatin."
        )
    if "confirmed" in outcomes:
        explained = any(
            outcome == "confirmed" and _follows_size(test, unequal)
            for test, outcome in zip(main, outcomes, strict=True)
        )
        headline = f"The ratios differ between conditions{', and so does nuclear size' * explained}."
    elif "consistent across replicates, not confirmed" in outcomes:
        headline = "A difference is consistent across replicates, but they are too few to confirm it."
    elif set(outcomes) == {"not tested"}:
        headline = "The ratios cannot be tested: that needs values from two groups a class."
    else:
        headline = "No difference in the ratios was confirmed."
    sentences = [
        _sentence(test, outcome, method.projections) for test, outcome in zip(main, outcomes, strict=True)
    ]
    return [headline, *sentences, *caveats]


def _follows_size(test: Any, unequal: pd.DataFrame) -> bool:
    return ((unequal["first"] == test.first) & (unequal["second"] == test.second)).any()


def _outcome(test: Any, projections: int) -> str:
    if np.isnan(test.p_groups):
        return "not tested"
    few = test.smallest_p > ALPHA
    if not (np.isclose(test.p_groups, test.smallest_p) if few else test.q_groups <= ALPHA):
        return "inconclusive" if few else "not confirmed"
    if test.matrices_agreeing < LEAST_AGREEMENT * projections:
        return "not confirmed, since it depends on the random matrix"
    return "consistent across replicates, not confirmed" if few else "confirmed"


def _sentence(test: Any, outcome: str, projections: int) -> str:
    subject = f"{TITLES[test.measure]}, {test.second} against {test.first}"
    groups = f"{test.groups_second} against {test.groups_first} groups"
    if outcome == "not tested":
        return f"{subject}: not tested, with values from {groups}."
    reading = "no clear difference" if outcome == "not confirmed" else f"{test.direction}; {outcome}"
    needed = f" {'Six pairs' if test.paired else 'Four groups a class'} could confirm it." * (
        test.smallest_p > ALPHA
    )
    return (
        f"{subject}: {reading} ({groups}, {p_text(test.p_groups)}, "
        f"{p_text(test.q_groups, 'q')}; {test.matrices_agreeing} of {projections} matrices agree).{needed}"
    )
