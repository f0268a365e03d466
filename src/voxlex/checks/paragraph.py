"""The paragraph for a Results section."""

from voxlex.checks.finding import Technical
from voxlex.checks.verdict import TECHNICAL, Verdict
from voxlex.core.plan import Plan
from voxlex.core.sample import Study
from voxlex.core.text import listed, p_text
from voxlex.explain.differences import Differences
from voxlex.explain.wording import explained_sentence, footnotes, sentences_on
from voxlex.stats.assessment import Assessment


def results_text(
    verdict: Verdict,
    assessment: Assessment,
    differences: Differences,
    *,
    study: Study,
    plan: Plan,
    explained: float | None,
    technical: Technical | None,
) -> str:
    """The verdict, each condition's differences, how much they explain, and what could make them untrue."""
    test = f" ({p_text(assessment.p_value)}, permutation test on {study.groups_in_words})" * study.named
    sentences = [f"{verdict.headline.removesuffix('.')}{test}."]
    unit = study.unit if study.named else "image"
    said = {
        name: sentences_on(differences, name, noun=plan.noun, unit=unit) for name in differences.contrasts
    }
    apart = "\n" * (len(said) > 1)
    sentences += [*(apart + text for text in said.values() if text), apart]
    silent = [f"'{name}'" for name, text in said.items() if not text]
    if silent and verdict.outcome == "different":
        control = next(iter(differences.contrasts.values())).control
        sentences.append(
            f"No single named measure is shown to differ between '{control}' and {listed(silent)}."
        )
    if explained is not None:
        sentences.append(explained_sentence(explained, differences.stated["measure"].nunique()))
    sentences += footnotes(differences, unit=unit)
    if technical and not technical.brightness_only:
        found = technical.sentences(study.classes, plan.channel_labels)
        sentences += found[: 2 if verdict.outcome == TECHNICAL else 1]
    if verdict.outcome == "different" and (
        columns := [f"'{each.column}'" for each in assessment.confounders]
    ):
        sentences.append(f"The conditions cannot be told apart from {listed(columns)}, which goes with them.")
    return "\n".join(filter(None, map(str.strip, " ".join(filter(None, sentences)).split("\n"))))
