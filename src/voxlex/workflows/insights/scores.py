"""The numbers behind the figures of a run's scores."""

from collections.abc import Sequence

import pandas as pd

from voxlex.stats.assessment import Assessment
from voxlex.workflows.runtime.job import Job


def replicate_table(assessment: Assessment, group_names: Sequence[str]) -> pd.DataFrame:
    """One row for each class in each group, with the mean probabilities."""
    replicates, classes = assessment.replicates, assessment.classes
    columns = {
        "group": [group_names[group] for group in replicates.groups],
        "label": [classes[label] for label in replicates.labels],
        "samples": replicates.samples,
        "recall": replicates.recall,
        **{f"p_{name}": column for name, column in zip(classes, replicates.probabilities.T, strict=True)},
    }
    return pd.DataFrame(columns)


def write_score_tables(job: Job, assessment: Assessment, replicates: pd.DataFrame) -> None:
    classes = assessment.classes
    models = {
        "model": (assessment.accuracy, assessment.scores, assessment.roc),
        "shortcut": (assessment.shortcut_accuracy, assessment.shortcut_scores, assessment.shortcut_roc),
    }
    scores = [(name, *accuracy, scored.auc, scored.f1) for name, (accuracy, scored, _) in models.items()]
    curves = [
        pd.DataFrame({"model": name, "label": label, **vars(roc)}).drop(columns="auc")
        for name, (_, _, rocs) in models.items()
        for label, roc in zip(classes, rocs, strict=True)
    ]
    confusion = pd.DataFrame(assessment.scores.confusion, columns=[f"predicted_{name}" for name in classes])
    confusion.insert(0, "label", classes)
    headings = ["model", "balanced_accuracy", "low", "high", "auc", "f1"]
    job.write_table("tables/scores.csv", pd.DataFrame(scores, columns=headings))
    job.write_table("tables/roc.csv", pd.concat(curves))
    job.write_table("tables/confusion.csv", confusion)
    job.write_table("tables/replicates.csv", replicates)
