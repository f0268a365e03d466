"""Profiles as AnnData, in which text is held exactly as typed."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from voxlex.assays.experiment import Experiment
from voxlex.core.errors import require


def to_anndata(experiment: Experiment, about: pd.DataFrame) -> Any:
    """The vectors in `X`, the columns of `about` in `obs`, and what each feature is in `var`."""
    anndata = require("anndata", extra="tables", purpose="AnnData")
    encoding, vectors = experiment.encoded
    features = pd.DataFrame(encoding.features(experiment.described.plan))
    return anndata.AnnData(vectors.copy(), obs=_storable(about, "id"), var=_storable(features, "feature"))


def _storable(table: pd.DataFrame, key: str) -> pd.DataFrame:
    # Categories are stored alike by every version of pandas and anndata.
    text = [name for name, dtype in table.dtypes.items() if dtype.kind == "O"]
    stored = table.astype(dict.fromkeys(text, object)).astype(dict.fromkeys(text, "category"))
    return stored.set_axis(_dataset_names(table.columns), axis=1).set_axis(
        pd.Index(table[key].tolist(), object)
    )


def _dataset_names(columns: Iterable[str]) -> list[str]:
    """Column names for HDF5, which reads a slash as a folder, and for AnnData, which reserves "_index"."""
    names: list[str] = []
    for column in columns:
        name = column.removeprefix("Metadata_").replace("/", "∕")
        while name in ("", ".", "_index", *names):
            name += "_"
        names.append(name)
    return names
