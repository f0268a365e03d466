"""The tables with one row a sample: predictions and profiles."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import pandas as pd

from voxlex.model.encoding import Encoding
from voxlex.model.evidence import against_others, probabilities, shown_classes
from voxlex.workflows.describing import Described


def sample_table(described: Described, results: Mapping[str, Any] | None = None) -> pd.DataFrame:
    """Who each sample is, then the given columns, then its place in its file and the user's own columns."""
    samples = described.samples
    columns: dict[str, Any] = {
        "id": [sample.id for sample in samples],
        "path": [sample.listed_path for sample in samples],
        "label": [sample.label or "" for sample in samples],
        "group": [sample.group for sample in samples],
        **(results or {}),
    }
    for name in ("scene", "frame", "object"):
        if any(getattr(sample, name) is not None for sample in samples):
            columns[name] = pd.array([getattr(sample, name) for sample in samples], "Int64")
    if "object" in columns:
        columns |= {
            f"offset_{axis}": [sample.offset[place] for sample in samples] for place, axis in enumerate("zyx")
        }
    if described.flags:
        columns["flags"] = ["; ".join(described.flags.get(sample.id, ())) for sample in samples]
    for name in dict.fromkeys(name for sample in samples for name in sample.metadata):
        columns[f"sheet_{name}" if name in columns else name] = [
            sample.metadata.get(name, "") for sample in samples
        ]
    return pd.DataFrame(columns)


def score_columns(classes: Sequence[str], scores: np.ndarray) -> dict[str, Any]:
    """The predicted class, each class's probability and the decision, from logits (n, classes)."""
    return {
        "predicted": [classes[place] for place in scores.argmax(axis=1)],
        **{f"p_{name}": column for name, column in zip(classes, probabilities(scores).T, strict=True)},
        "decision": against_others(scores)[np.arange(len(scores)), shown_classes(scores)],
    }


def profile_table(described: Described, encoding: Encoding, vectors: np.ndarray) -> pd.DataFrame:
    """One vector a sample, after `Metadata_` columns as pycytominer expects."""
    about = sample_table(described).rename(columns=lambda name: f"Metadata_{name.removeprefix('Metadata_')}")
    features = pd.DataFrame(vectors, columns=encoding.feature_names(described.plan), copy=False)
    return pd.concat([about.loc[:, ~about.columns.duplicated(keep="first")], features], axis=1)
