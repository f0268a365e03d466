"""Several results side by side: a table of their scores, and their ROC curves."""

from collections.abc import Mapping, Sequence

import pandas as pd

from voxlex.core.text import shorten
from voxlex.report import plots
from voxlex.report.elements import Figure, Table
from voxlex.stats.scores import Roc

_HEADINGS = {
    "auc": "AUC",
    "f1": "F1",
    "p_value": "p",
    "q_value": "q",
    "low": "95% from",
    "high": "to",
    "describe_seconds": "Describing (s)",
    "fit_seconds": "Fitting (s)",
    "auc_t": "t of AUC",
    "f1_t": "t of F1",
    "auc_p_over_folds": "p over folds, AUC",
    "f1_p_over_folds": "p over folds, F1",
    "size_only_balanced_accuracy": "Size only: balanced accuracy",
    "size_only_auc": "Size only: AUC",
}


def heading(column: str) -> str:
    return _HEADINGS.get(column, column.replace("_", " ").capitalize())


def titled_table(frame: pd.DataFrame, caption: str) -> Table:
    return Table(frame.dropna(axis=1, how="all").rename(columns=heading), caption)


def roc_figure(name: str, curves: Mapping[str, Roc], classes: Sequence[str]) -> Figure:
    """Curves from `overall_roc`, overlaid."""
    lines = [
        (f"{shorten(title)} ({curve.auc:.2f})", curve.false_positive_rate, curve.true_positive_rate)
        for title, curve in curves.items()
    ]
    target = f"for '{classes[1]}'" if len(classes) == 2 else "and of the classes, each against the rest"
    caption = f"The mean ROC curve of the folds {target}. AUC in brackets."
    return Figure(name, lambda axes: plots.roc(axes, lines), caption, (4.4, 3.8))
