"""Copies of a job's profiles in other formats."""

from collections.abc import Sequence

import pandas as pd

from voxlex.core.choices import Export
from voxlex.io.export import write_h5ad, write_parquet
from voxlex.io.tables import read_table
from voxlex.workflows.runtime.job import Job

_LAYOUTS = ("pca", "umap", "umap3d")


def export_profiles(job: Job, profiles: pd.DataFrame, formats: Sequence[Export]) -> None:
    """Write profiles.parquet and profiles.h5ad as asked, with the job's embedding if it has written one."""
    layouts = {}
    if formats and (path := job.folder / "tables" / "embedding.csv").exists():
        embedding = read_table(path)
        columns = {name: embedding.filter(regex=rf"^{name}_\d$") for name in _LAYOUTS}
        layouts = {name: axes.to_numpy("float32") for name, axes in columns.items() if not axes.empty}
    with job.stage("write"):
        if "parquet" in formats:
            write_parquet(profiles, job.folder / "profiles.parquet")
        if "h5ad" in formats:
            write_h5ad(profiles, job.folder / "profiles.h5ad", layouts=layouts)
