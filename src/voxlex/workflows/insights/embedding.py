"""The embedding of a study, with or without labels: its table and its part of the report."""

from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd

from voxlex.explain.embedding import Embedding
from voxlex.report.elements import Element, Picture
from voxlex.report.run.embedding import embedding_elements
from voxlex.workflows.describing import Described
from voxlex.workflows.insights.looks import identities, thumbnails
from voxlex.workflows.runtime.job import Job
from voxlex.workflows.sample_tables import sample_table


def show_embedding(
    job: Job,
    described: Described,
    embedding: Embedding,
    results: Mapping[str, Any],
    pictures: Sequence[Picture] = (),
) -> list[Element]:
    """Write tables/embedding.csv, and plot the samples with their pictures.

    `results` are columns with one value a sample, such as its cluster. They go into the table, and are
    offered as colours beside the labels, groups, sizes, brightness and the user's own columns. Without
    `pictures`, the samples are read to make them.
    """
    plan = described.plan
    job.write_table("tables/embedding.csv", identities(described).assign(**results, **embedding.columns()))
    measured = {f"size ({plan.size_unit})": described.sizes}
    for place, name in enumerate(plan.channels):
        heading = f"mean intensity ({name})" if len(plan.channels) > 1 else "mean intensity"
        measured[heading] = pd.Series([survey.mean[place] for survey in described.surveys])
    points = sample_table(described, {**results, **measured})
    points = points.drop(columns=["path", "offset_z", "offset_y", "offset_x"], errors="ignore")
    if points["label"].any():
        points["label"] = pd.Categorical(points["label"])
    else:
        points = points[["id", *results, *points.columns.drop(["id", "label", *results])]]
    return embedding_elements(embedding, points, pictures or thumbnails(job, described))
