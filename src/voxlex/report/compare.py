"""The report of `voxlex compare`."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from voxlex.assays.contest import Contest
from voxlex.core.text import p_text, shorten
from voxlex.report import plots
from voxlex.report.elements import Axes, Downloads, Element, Figure, Headline, Note, Page, Text
from voxlex.report.run.blocks import metrics_radar
from voxlex.report.run.examples import sample_elements
from voxlex.report.run.scores import technical_elements
from voxlex.report.scorecards import heading, roc_figure, titled_table
from voxlex.report.style import GREY, colours
from voxlex.stats.comparison import FOLD_METRICS, Comparison

_DOWNLOADS = {
    "comparison.csv": "The ranking",
    "predictions.csv": "Each model's out-of-fold prediction for each sample",
    "tables/differences.csv": "The paired difference of every two models",
    "tables/fold_scores.csv": "The scores of each fold",
    "summary.json": "The findings, for other programs",
}


def comparison_page(contest: Contest) -> Page:
    comparison, ranking, failures = contest.comparison, contest.ranking, contest.failures
    headline, *details = comparison.conclusion()
    best, verdict = comparison.entries[0].assessment, contest.judgement
    opening: list[Element] = [
        Headline(headline, details),
        *(Note(f"'{name}' failed, and is left out: {reason}") for name, reason in failures.items()),
        Headline(verdict.headline, ["This is by the model that ranks first.", *verdict.details]),
        *technical_elements(contest.technical_pictures),
        *map(Note, verdict.cautions),
        titled_table(
            ranking,
            "F1, precision and recall are means over the classes. p tests whether the conditions differ "
            "in that model's features, and q corrects it for the number of models. Times are CPU time, and "
            "empty where the cache or a cluster did the work. The best of many scores is a little "
            "optimistic: confirm it on new replicates.",
        ),
        metrics_radar(
            ranking[["name", "precision", "recall", "f1", "accuracy", "auc"]].rename(columns=heading)
        ),
    ]
    unit = contest.study.unit
    about = f"All models saw the same samples in the same {best.folds} folds, which never split a {unit}."
    sections: dict[str, Sequence[Element]] = {
        "Ranking": opening,
        "Paired differences": _differences(comparison) if best.test else [],
        "ROC curves": _curves(comparison),
        "Confusion matrices": [_confusions(comparison)],
        "Tests over folds": _fold_tests(comparison),
        "Samples": [Text(about), *sample_elements(contest), *map(Note, contest.study.notes)],
        "Downloads": [Downloads(_DOWNLOADS)],
    }
    return Page("Comparison on the same folds", sections)


def _rows_size(rows: int) -> tuple[float, float]:
    return 4.6, 1.0 + 0.28 * rows


def _intervals(axes: Axes, names: Sequence[str], estimates: np.ndarray, shades: Sequence[str]) -> None:
    """One row for each (value, low, high), the first on top."""
    for row, ((value, low, high), colour) in enumerate(zip(estimates, shades, strict=True)):
        axes.plot([low, high], [row, row], color=colour)
        axes.plot(value, row, "o", color=colour, clip_on=False)
    axes.set_yticks(range(len(names)), [shorten(name) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)


def _differences(comparison: Comparison) -> list[Element]:
    names = [entry.name for entry in comparison.entries]
    best, shades = comparison.entries[0].assessment, colours(len(names))
    leads = comparison.differences[comparison.differences["first"] == names[0]]

    def accuracies(axes: Axes) -> None:
        estimates = [*(entry.assessment.accuracy for entry in comparison.entries), best.shortcut_accuracy]
        axes.axvline(1 / len(best.classes), color=GREY, linewidth=0.8, linestyle="--")
        _intervals(axes, [*names, "size and brightness"], np.array(estimates), [*shades, GREY])
        axes.set(xlabel="Balanced accuracy", xlim=(0, 1))

    def differences(axes: Axes) -> None:
        estimates = np.vstack([leads[["difference", "low", "high"]].to_numpy(float), best.advantage])
        axes.axvline(0, color=GREY, linewidth=0.8, linestyle="--")
        _intervals(axes, [*leads["second"], "size and brightness"], estimates, [*shades[1:], GREY])
        axes.set_xlabel(f"Lead of {shorten(names[0])}")

    size = _rows_size(len(names) + 1)
    return [
        Figure("accuracies", accuracies, "Balanced accuracy with its 95% interval. Dashed: chance.", size),
        Figure(
            "differences",
            differences,
            "The first model's lead in balanced accuracy on the same samples, with groups as the replicates. "
            "The 95% intervals are not widened for the number of models.",
            size,
        ),
    ]


def _panels(axes: Axes, comparison: Comparison, columns: int) -> list[Axes]:
    """Axes for each model, under its name."""
    panels = plots.flowing_panels(axes, len(comparison.entries), columns)
    for panel, entry in zip(panels, comparison.entries, strict=True):
        panel.set_title(shorten(entry.name))
    return panels


def _grid(comparison: Comparison, side: float) -> tuple[int, tuple[float, float]]:
    """How many columns of square panels fit the page, and the size of the figure."""
    columns = min(len(comparison.entries), max(1, int(10 / side)))
    return columns, (side * columns, side * math.ceil(len(comparison.entries) / columns))


def _curves(comparison: Comparison) -> list[Element]:
    classes = comparison.entries[0].assessment.classes
    columns, size = _grid(comparison, 2.4)

    def by_fold(whole: Axes) -> None:
        panels = _panels(whole, comparison, columns)
        for axes, colour, (name, mean) in zip(
            panels, colours(len(panels)), comparison.roc.items(), strict=True
        ):
            for curve in comparison.fold_roc[name]:
                axes.plot(curve.false_positive_rate, curve.true_positive_rate, color=GREY, linewidth=0.6)
            axes.plot(mean.false_positive_rate, mean.true_positive_rate, color=colour)
            axes.set(xlabel="False positive rate", ylabel="True positive rate")
            axes.label_outer()

    return [
        roc_figure("roc", comparison.roc, classes),
        Figure("roc_by_fold", by_fold, "Each fold in grey, and their mean in colour.", size),
    ]


def _confusions(comparison: Comparison) -> Figure:
    classes = comparison.entries[0].assessment.classes
    columns, size = _grid(comparison, min(9.5, 2.2 + 0.25 * len(classes)))

    def draw(whole: Axes) -> None:
        for axes, entry in zip(_panels(whole, comparison, columns), comparison.entries, strict=True):
            plots.confusion(axes, entry.assessment.scores.confusion, classes)
            axes.label_outer()

    return Figure("confusion", draw, "Out-of-fold predictions, as numbers of samples.", size)


def _fold_tests(comparison: Comparison) -> list[Element]:
    if comparison.mean_ranks.empty:
        return []

    def draw(metric: str, axes: Axes) -> None:
        ranks = comparison.mean_ranks[comparison.mean_ranks["metric"] == metric]
        axes.barh(range(len(ranks)), ranks["mean_rank"], 0.6, color=colours(len(ranks)))
        axes.set_yticks(range(len(ranks)), [shorten(name) for name in ranks["name"]])
        test = f"H = {ranks['h'].iloc[0]:.1f}, {p_text(ranks['p_over_folds'].iloc[0])} over folds"
        axes.set(title=test, xlabel=f"Mean rank of {heading(metric)}", ylim=(len(ranks) - 0.5, -0.5))

    caption, size = (
        "Kruskal-Wallis test over folds. A higher rank is better.",
        _rows_size(len(comparison.entries) + 1),
    )
    elements: list[Element] = [
        Note(
            "These are the tests of Rana et al. They take the folds for independent samples, but folds share "
            "their training data, so these p-values can be too small. Rely on the paired differences."
        ),
        *(Figure(f"mean_ranks_{metric}", partial(draw, metric), caption, size) for metric in FOLD_METRICS),
    ]
    if len(comparison.t_tests):
        caption = (
            "3D against pseudo-3D: the paired difference in balanced accuracy, and beside it the two-sample "
            "t-test over folds."
        )
        elements.append(titled_table(comparison.t_tests, caption))
    return elements
