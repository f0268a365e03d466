"""The answer in plain words."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import Any

from voxlex.checks.beyond import Beyond
from voxlex.checks.finding import Technical
from voxlex.core.plan import Plan
from voxlex.core.sample import Study
from voxlex.core.text import ALPHA, NAME_REPLICATES, format_p
from voxlex.stats.assessment import Assessment
from voxlex.stats.confounding import Confounder
from voxlex.stats.design import replicates_to_confirm
from voxlex.stats.intervals import Estimate
from voxlex.stats.permutation import PermutationTest

TECHNICAL = "possibly technical"


@dataclass(frozen=True)
class Verdict:
    """The answer, its evidence, and what else might explain it, in sentences."""

    outcome: str
    headline: str
    details: tuple[str, ...]
    cautions: tuple[str, ...]

    def summary(self) -> dict[str, Any]:
        return {"verdict": self.outcome, "verdict_text": [self.headline, *self.details, *self.cautions]}


def judge(
    assessment: Assessment,
    study: Study,
    plan: Plan,
    *,
    beyond: Beyond | None = None,
    technical: Technical | None = None,
    also: Sequence[str] = (),
    stated: Set[str] = frozenset(),
) -> Verdict:
    """Put a study's statistics and checks into words.

    `also` are further sentences on size and brightness, and `stated` the families of the stated differences.
    """
    classes, test, chance = assessment.classes, assessment.test, 1 / len(assessment.classes)
    outcome = TECHNICAL if technical and technical.accounted else assessment.outcome
    details = [_describe_test(test, study) if test else NAME_REPLICATES]
    if test and assessment.replicates_needed:
        details.append(_describe_shortfall(test, len(classes)))
    checked = [" ".join(technical.sentences(classes, plan.channel_labels))] if technical else []
    conditional = []
    if beyond:
        # Whether a pattern differs beyond them is asked only of one that differs.
        sentences = beyond.sentences(classes, plan.channel_labels, plan.size_unit, stated)
        patterned = outcome == "different" and (
            assessment.pattern_p_value <= ALPHA or not stated - {"size", "brightness"}
        )
        conditional = [" ".join([*sentences[: None if patterned else -1], *also])]
    details += [*checked, *conditional] if outcome == TECHNICAL else [*conditional, *checked]
    details.append(
        f"On {study.unit if study.named else 'image'}s that it had not seen, the model's balanced accuracy "
        f"is {assessment.accuracy}. Chance is {chance:.2f}, and size and brightness alone score "
        f"{assessment.shortcut_accuracy.value:.2f}."
    )
    matters = outcome != "no evidence of a difference"
    cautions = [_describe_confounder(confounder, classes) for confounder in assessment.confounders if matters]
    cautions += _disagreements(outcome, assessment.accuracy, chance)
    return Verdict(
        outcome,
        _headline(outcome, classes, None if stated - {"size", "brightness"} else beyond, technical),
        tuple(filter(None, details)),
        tuple(cautions),
    )


def _headline(
    outcome: str, classes: Sequence[str], beyond: Beyond | None, technical: Technical | None
) -> str:
    two = len(classes) == 2
    subject = f"'{classes[0]}' and '{classes[1]}'" if two else f"the {len(classes)} conditions"
    differ = f"{subject} differ" if two else f"At least two of {subject} differ"
    if beyond and beyond.answer == "not beyond" and (beyond.size or beyond.brightness):
        ways = ["size"] * bool(beyond.size) + ["brightness"] * bool(beyond.brightness)
        differ += f" in {' and '.join(ways)}, with no evidence of a pattern beyond that"
    return {
        "different": differ,
        TECHNICAL: f"The difference between {subject} is possibly technical: {technical and technical.cause}",
        "no evidence of a difference": f"There is no evidence that {subject} differ",
        "consistent across replicates, not confirmed": (
            f"A difference between {subject} is consistent across replicates, not confirmed"
        ),
        "inconclusive": f"The comparison of {subject} is inconclusive: there are too few replicates",
        "replicates not named": f"The replicates are not named, so {subject} are described but not tested",
    }[outcome] + "."


def _describe_test(test: PermutationTest, study: Study) -> str:
    tried = f"all {test.arrangements:,}" if test.exact else f"{test.arrangements - 1:,} random"
    return (
        f"p = {format_p(test.p_value)}, by a permutation test on {study.groups_in_words} "
        f"({test.design} design, {tried} arrangements)."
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


def _describe_confounder(confounder: Confounder, classes: Sequence[str]) -> str:
    first, second = (classes[label] for label in confounder.classes)
    return (
        f"'{confounder.column}' is confounded with the label: alone, it tells '{first}' from "
        f"'{second}' with a balanced accuracy of {confounder.balanced_accuracy:.2f}. If it records how the "
        "images were taken, a difference may come from that and not from the condition."
    )


def _disagreements(outcome: str, accuracy: Estimate, chance: float) -> list[str]:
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
