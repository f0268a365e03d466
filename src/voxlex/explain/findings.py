"""The blob and texture tests in plain words."""

from typing import Any

from voxlex.core.text import listed, number
from voxlex.explain.haralick import FEATURES
from voxlex.explain.regions import Regions

# For each measure that is put into words: lower, higher, lowest, highest.
_WORDS = {
    "blob count": ("fewer", "more numerous", "fewest", "most numerous"),
    "blob size": ("smaller", "larger", "smallest", "largest"),
    "homogeneity": ("rougher", "smoother", "roughest", "smoothest"),
}


def describe_findings(regions: Regions) -> str:
    """What the difference looks like. Remarks come first; without any, what is exploratory is called so."""
    tests = regions.tests
    if (tests["status"] == "not tested").all() or not regions.samples["blob count"].any():
        return ""
    status = "finding" if (tests["status"] == "finding").any() else "exploratory"
    passed = tests[tests["status"] == status]
    if passed.empty:
        return "The regions of strong evidence show no clear difference in number, size or texture."

    leading = (
        passed[passed["feature"].isin(_WORDS)].sort_values("p_value").drop_duplicates("feature").sort_index()
    )
    others = passed.drop(leading.index)
    sentences = []
    if len(leading) and len(regions.classes) == 2:
        first, second = regions.classes
        clauses = listed([_compared(test, regions) for test in leading.itertuples()])
        sentences.append(f"In '{second}', the regions of strong evidence are {clauses} than in '{first}'.")
    elif len(leading):
        clauses = "; ".join(_ranked(test, regions) for test in leading.itertuples())
        sentences.append(f"The regions of strong evidence are {clauses}.")
    if len(others):
        subject = "They also differ" if sentences else "The regions of strong evidence differ"
        smoothness_named = "homogeneity" in set(leading["feature"])
        textures = others.loc[others["feature"].isin(FEATURES), "measure"].tolist()
        kinds = ["how much of a sample they cover"] * (len(textures) < len(others))
        kinds += (
            textures
            if len(textures) <= 2
            else [f"{len(textures)} {'more ' * smoothness_named}measures of texture"]
        )
        sentences.append(f"{subject} in {listed(kinds)}.")
    if status == "exploratory":
        reason = (
            "it does not survive the correction for multiple tests"
            if regions.confirmed
            else "the study as a whole does not confirm a difference"
        )
        sentences.insert(0, f"What follows is exploratory, since {reason}.")
    return " ".join(sentences)


def _compared(test: Any, regions: Regions) -> str:
    word = _WORDS[test.feature][int(test.second_mean > test.first_mean)]
    return (
        f"{word} ({_amount(test, f'{number(test.second_mean)} against {number(test.first_mean)}', regions)})"
    )


def _ranked(test: Any, regions: Regions) -> str:
    _, _, lowest, highest = _WORDS[test.feature]
    most = _amount(test, number(test.second_mean), regions)
    return f"{highest} in '{test.second}' ({most}) and {lowest} in '{test.first}' ({number(test.first_mean)})"


def _amount(test: Any, values: str, regions: Regions) -> str:
    if test.feature == "homogeneity":
        return f"homogeneity {values}" + (f" in channel {test.channel}" if test.channel else "")
    return f"{values} {'a sample' if test.feature == 'blob count' else regions.plan.size_unit}"
