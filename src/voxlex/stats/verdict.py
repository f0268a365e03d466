"""The answer in plain words."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from voxlex.core.text import ALPHA, format_p
from voxlex.stats.confounding import Confounder
from voxlex.stats.design import replicates_to_confirm
from voxlex.stats.intervals import Estimate
from voxlex.stats.permutation import PermutationTest

Outcome = Literal[
    "different", "no evidence of a difference", "consistent across replicates, not confirmed", "inconclusive"
]

# A shortcut model this close in balanced accuracy is said to do as well.
AS_WELL = 0.05


@dataclass(frozen=True)
class Verdict:
    """What to conclude.

    Attributes
    ----------
    headline, details, cautions
        Plain sentences: the answer, the evidence for it, and what else might explain it.
    shortcut_explains
        Whether size and brightness tell the classes apart about as well as the model does.
    replicates_needed
        How many groups a class could confirm a difference, if this study has too few.
    """

    outcome: Outcome
    headline: str
    details: tuple[str, ...]
    cautions: tuple[str, ...]
    shortcut_explains: bool
    replicates_needed: int | None


def judge(
    classes: Sequence[str],
    test: PermutationTest,
    *,
    accuracy: Estimate,
    shortcut: Estimate,
    advantage: Estimate,
    confounders: Sequence[Confounder] = (),
) -> Verdict:
    """Put a study's statistics into words. `advantage` is `accuracy` minus `shortcut`, paired."""
    chance = 1 / len(classes)
    outcome = outcome_of(test)
    suggestive = outcome in ("different", "consistent across replicates, not confirmed")
    # Where both models are at chance there is nothing for the shortcut to explain.
    shortcut_works = shortcut.low > chance or (suggestive and shortcut.value > chance + 2 * AS_WELL)
    shortcut_explains = shortcut_works and advantage.value <= AS_WELL
    needed = None
    details = [_describe_test(test), _describe_accuracy(accuracy, chance)]
    if test.smallest_p > ALPHA:
        needed = replicates_to_confirm(len(classes), paired=test.design == "paired")
        details.append(_describe_shortfall(test, len(classes)))
    details.append(_describe_shortcut(shortcut, advantage, accuracy.low > chance))
    cautions = [_describe_confounder(confounder, classes) for confounder in confounders]
    if shortcut_explains:
        cautions.append(
            "Size and brightness alone tell the conditions apart about as well as the model, or better. "
            "This result does not show a difference in pattern beyond them."
        )
    cautions += _disagreements(outcome, accuracy, chance)
    headline = _headline(outcome, classes, shortcut_explains)
    return Verdict(outcome, headline, tuple(details), tuple(cautions), shortcut_explains, needed)


def outcome_of(test: PermutationTest) -> Outcome:
    if test.smallest_p > ALPHA:
        return "consistent across replicates, not confirmed" if test.ranks_first else "inconclusive"
    return "different" if test.p_value <= ALPHA else "no evidence of a difference"


def _headline(outcome: Outcome, classes: Sequence[str], shortcut_explains: bool) -> str:
    two = len(classes) == 2
    subject = f"'{classes[0]}' and '{classes[1]}'" if two else f"the {len(classes)} conditions"
    differ = f"{subject} differ" if two else f"At least two of {subject} differ"
    headline = {
        "different": differ,
        "no evidence of a difference": f"There is no evidence that {subject} differ",
        "consistent across replicates, not confirmed": (
            f"A difference between {subject} is consistent across replicates, not confirmed"
        ),
        "inconclusive": f"The comparison of {subject} is inconclusive: there are too few replicates",
    }[outcome]
    if shortcut_explains and outcome == "different":
        return f"{headline}, but size or brightness explains as much."
    return f"{headline}."


def _describe_test(test: PermutationTest) -> str:
    tried = f"all {test.arrangements:,}" if test.exact else f"{test.arrangements - 1:,} random"
    return (
        f"p = {format_p(test.p_value)}, by a permutation test on whole replicates "
        f"({test.design} design, {tried} arrangements)."
    )


def _describe_accuracy(accuracy: Estimate, chance: float) -> str:
    return (
        f"On replicates that it had not seen, the model's balanced accuracy is {accuracy.value:.2f} "
        f"(95% interval {accuracy.low:.2f} to {accuracy.high:.2f}; chance is {chance:.2f})."
    )


def _describe_shortfall(test: PermutationTest, classes: int) -> str:
    apart, together = (replicates_to_confirm(classes, paired=paired) for paired in (False, True))
    sets = f"{together} pairs" if classes == 2 else f"{together} replicates that each hold every condition"
    remedy = {
        "unpaired": f"{apart} replicates a condition",
        "paired": sets,
        "mixed": f"{apart} unpaired replicates a condition, or {sets},",
    }[test.design]
    ranking = "does" if test.ranks_first else "does not"
    return (
        f"With so few replicates, p cannot fall below {format_p(test.smallest_p)}. "
        f"The true labelling {ranking} separate them better than every other. "
        f"With {remedy} a difference could be confirmed."
    )


def _describe_shortcut(shortcut: Estimate, advantage: Estimate, above_chance: bool) -> str:
    # A shortcut model can fall far below chance by luck, and beating it then shows nothing.
    if advantage.low > 0 and not above_chance:
        reading = "but the model is not shown to be better than chance"
    elif advantage.low > 0:
        reading = "so the model sees more than size and brightness"
    elif advantage.high < 0:
        reading = "so size and brightness do better"
    else:
        reading = "so neither is shown to be better"
    return (
        f"Size and brightness alone score {shortcut.value:.2f}. The model's advantage is "
        f"{advantage.value:+.2f} ({advantage.low:+.2f} to {advantage.high:+.2f}), {reading}."
    )


def _describe_confounder(confounder: Confounder, classes: Sequence[str]) -> str:
    first, second = (classes[label] for label in confounder.classes)
    return (
        f"'{confounder.column}' is confounded with the label: alone, it tells '{first}' from "
        f"'{second}' with a balanced accuracy of {confounder.balanced_accuracy:.2f}. If it records how the "
        "images were taken, a difference may come from that and not from the condition."
    )


def _disagreements(outcome: Outcome, accuracy: Estimate, chance: float) -> list[str]:
    """The test and the classifier ask different questions, and a reader must be told when they part."""
    if outcome == "different" and accuracy.low <= chance and accuracy.value < (1 + chance) / 2:
        return [
            "The replicates differ on average, but the model is not shown to classify single samples better "
            "than chance. Read its maps and predictions with care."
        ]
    if outcome != "no evidence of a difference":
        return []
    if accuracy.low > chance:
        return [
            "The model scores above chance although the test finds no overall difference. A difference may "
            "lie in a few features only: treat it as exploratory, and check it on new replicates."
        ]
    return ["This does not show that the conditions are the same: more replicates might reveal a difference."]
