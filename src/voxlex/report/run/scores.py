"""The verdict, and the scores behind it."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from voxlex.assays.classification import Classification
from voxlex.core.text import format_p, shorten
from voxlex.imaging.pictures import Picture
from voxlex.report import plots
from voxlex.report.elements import (
    Axes,
    Details,
    Element,
    Figure,
    Gallery,
    Headline,
    Note,
    Numbers,
    Quote,
    Table,
    Text,
)
from voxlex.report.style import GREY, INK, PALETTE
from voxlex.stats.assessment import Assessment
from voxlex.stats.intervals import Estimate

MODEL_COLOURS = INK, "#9aa4b0"


def verdict_elements(run: Classification) -> list[Element]:
    """The answer in plain words, what the difference looks like, and what was assumed."""
    assessment, verdict, notes = run.assessment, run.judgement, list(run.study.notes)
    if skipped := len(run.study.skipped):
        notes.append(f"{skipped:,} {'sample was' if skipped == 1 else 'samples were'} skipped: see Samples.")
    clear = verdict.outcome == "different" and not verdict.cautions
    negative = verdict.outcome == "no evidence of a difference"
    numbers = [
        _with_interval("Balanced accuracy", assessment.accuracy),
        _with_interval("Size and brightness alone", assessment.shortcut_accuracy),
        (f"{assessment.scores.auc:.2f}", "AUC", "chance 0.50"),
    ]
    if assessment.test:
        numbers.append((format_p(assessment.p_value), "p-value", f"on {run.study.groups_in_words}"))
    return [
        Headline(
            verdict.headline, verdict.details, "found" if clear else "neutral" if negative else "doubtful"
        ),
        *technical_elements(run.technical_pictures),
        *map(Note, verdict.cautions),
        Numbers(numbers),
        Quote("For a Results section", run.results_text),
        *map(Note, notes),
    ]


def technical_elements(pictures: Sequence[Picture]) -> list[Element]:
    title = "A typical sample of each, in its widest plane and under one contrast"
    return [Gallery(pictures, title, 200)] if pictures else []


def score_elements(run: Classification) -> list[Element]:
    """ROC, confusion and scores by replicate, all from models that had not seen the replicate."""
    assessment, probabilities = run.assessment, run.validation.probabilities
    classes, labels, groups, scores = (
        assessment.classes,
        run.study.labels,
        run.study.groups,
        assessment.scores,
    )
    replicates = assessment.tables(run.study.group_names)["replicates"]
    two, names = len(classes) == 2, np.array(classes, object)
    side = min(8.0, max(3.5, 1.7 + 0.3 * len(classes)))
    shown = probabilities[:, 1] if two else probabilities[np.arange(len(labels)), labels]

    def draw_replicates(axes: Axes) -> None:
        axes.axhline(1 / len(classes), color=GREY, linewidth=0.8, linestyle="--")
        plots.superplot(axes, shown, labels=names[labels], groups=groups, classes=classes)
        axes.set(
            ylim=(-0.03, 1.03), ylabel=f"Probability of {shorten(classes[1]) if two else 'the true class'}"
        )

    by_class = {
        "Class": classes,
        "Samples": scores.counts,
        f"{run.study.unit.capitalize()}s": np.bincount(assessment.replicates.labels),
        "Recall": scores.class_recall,
        "Precision": scores.class_precision,
        "F1": scores.class_f1,
        "AUC": scores.class_auc,
        "Recall by size and brightness": assessment.shortcut_scores.class_recall,
    }
    by_replicate = Table(
        replicates.iloc[:, :4].rename(columns=str.capitalize),
        "Recall is the share classified correctly.",
        100,
    )
    return [
        Text(
            f"Each sample was scored by a model that had seen nothing of its {run.study.unit} "
            f"({assessment.folds} folds). A second model, on the same folds, knew only each sample's size "
            "and the mean and SD of its intensity."
        ),
        Figure(
            "accuracy",
            lambda axes: _draw_accuracy(axes, assessment),
            f"Both models{', with 95% intervals' * run.study.named}. The dashed line is chance.",
        ),
        Figure(
            "replicates",
            draw_replicates,
            f"{run.study.unit.capitalize()} by {run.study.unit}. "
            f"{plots.superplot_key(labels, groups, run.study.unit)}",
            (4.6, 3.6) if len(classes) <= 8 else (9.6, 3.8),
        ),
        Figure(
            "roc",
            lambda axes: plots.roc(axes, _roc_curves(assessment), hues=MODEL_COLOURS if two else ()),
            f"ROC curves of '{classes[1]}' against '{classes[0]}'."
            if two
            else "ROC curve of each class against the rest.",
        ),
        Figure(
            "confusion",
            lambda axes: plots.confusion(axes, scores.confusion, classes),
            "Confusion matrix: numbers of samples, shaded by their share of the true class.",
            (side + 1.1, side + 0.1),
        ),
        Table(pd.DataFrame(by_class), rows=100),
        by_replicate
        if assessment.replicates_needed
        else Details(f"Scores of each {run.study.unit}", [by_replicate]),
    ]


def _roc_curves(assessment: Assessment) -> list[tuple[str, np.ndarray, np.ndarray]]:
    """Of two classes, both models' curves; of more, the model's curve for each class."""
    named = list(zip(assessment.classes, assessment.roc, strict=True))
    if len(named) == 2:
        named = [("Model", assessment.roc[1]), ("Size and brightness", assessment.shortcut_roc[1])]
    return [
        (f"{shorten(name)} (AUC {roc.auc:.2f})", roc.false_positive_rate, roc.true_positive_rate)
        for name, roc in named
    ]


def channel_elements(run: Classification) -> list[Element]:
    if not (shares := run.channel_shares):
        return []

    def draw(axes: Axes) -> None:
        bars = axes.barh(
            range(len(shares)), [100 * share for share in shares.values()], 0.6, color=PALETTE[0]
        )
        axes.bar_label(bars, fmt="{:.0f}%", padding=3)
        axes.set_yticks(range(len(shares)), [shorten(name) for name in shares])
        axes.set(xlim=(0, 110), xlabel="Share of the evidence (%)", ylim=(len(shares) - 0.5, -0.5))

    caption = (
        "How much of the evidence for the true class is lost when one channel's descriptors are replaced by "
        "those of a sample of another class, scaled to add up to 100%."
    )
    return [Figure("channels", draw, caption, (6.0, 0.9 + 0.32 * len(shares)))]


def _with_interval(name: str, estimate: Estimate) -> tuple[str, str, str]:
    return (
        f"{estimate.value:.2f}",
        name,
        f"95% interval {estimate.low:.2f}–{estimate.high:.2f}" * bool(estimate.interval),
    )


def _draw_accuracy(axes: Axes, assessment: Assessment) -> None:
    axes.axhline(1 / len(assessment.classes), color=GREY, linewidth=0.8, linestyle="--")
    for place, (value, low, high) in enumerate([assessment.accuracy, assessment.shortcut_accuracy]):
        axes.errorbar(
            place, value, [[value - low], [high - value]], fmt="o", color=MODEL_COLOURS[place], capsize=4
        )
        axes.annotate(f"{value:.2f}", (place, value), xytext=(9, 0), textcoords="offset points", va="center")
    axes.set_xticks([0, 1], ["Model", "Size and brightness alone"])
    axes.set(xlim=(-0.6, 1.6), ylim=(-0.03, 1.03), ylabel="Balanced accuracy")
