"""The evidence on disk: every sample's scores per point, and maps of the chosen samples."""

import os
import re
import zipfile
from collections.abc import Collection
from pathlib import Path

import numpy as np

from voxlex.core.bag import Bag
from voxlex.core.errors import VoxlexError
from voxlex.io.maps import write_map
from voxlex.model.evidence import Evidence, Points
from voxlex.model.scored import Scored
from voxlex.model.storage import add_array

EVIDENCE_FILE = "evidence.npz"


def write_evidence(folder: Path, scored: Scored, mapped: Collection[int]) -> list[str]:
    """Write the evidence file and the maps of some samples, and give each sample's map file, if any."""
    samples = scored.described.samples

    def explain(index: int) -> tuple[Evidence, str]:
        evidence, sample = scored.evidence(index), samples[index]
        if index not in mapped:
            return evidence, ""
        stem = folder / "maps" / file_stem(index, len(samples), sample.id)
        path = write_map(stem, scored.paint(index, evidence), spacing=sample.spacing)
        return evidence, path.relative_to(folder).as_posix()

    paths = []
    with zipfile.ZipFile(folder / EVIDENCE_FILE, "w") as archive:
        for row, (evidence, path) in enumerate(scored.described.map(explain, task="Mapping")):
            _store(archive, row, evidence)
            paths.append(path)
    return paths


def read_evidence(folder: str | os.PathLike[str], row: int) -> Evidence:
    """The evidence for one row of predictions.csv, from 0. Its bags hold places but no descriptors."""
    try:
        with np.load(Path(folder) / EVIDENCE_FILE) as archive:
            decisions, baseline, unmapped = archive[f"{row}/totals"]
            points = {}
            for place, aspect in enumerate(archive[f"{row}/aspects"].tolist()):
                centres, radii, scores = np.split(archive[f"{row}/points{place}"], [3, 4], axis=1)
                bag = Bag(
                    np.empty((len(radii), 0), np.float32), centres.copy(), radii[:, 0].copy(), tuple(aspect)
                )
                points[str(place)] = Points(bag, scores.astype(np.float64))
    except (OSError, KeyError, zipfile.BadZipFile):
        raise VoxlexError(
            f"{folder} holds no evidence for row {row}. Only recipes with maps write it."
        ) from None
    return Evidence(points, decisions, baseline, unmapped)


def _store(archive: zipfile.ZipFile, row: int, evidence: Evidence) -> None:
    add_array(archive, f"{row}/totals", np.array([evidence.decisions, evidence.baseline, evidence.unmapped]))
    add_array(archive, f"{row}/aspects", np.array([points.bag.aspect for points in evidence.points.values()]))
    for place, points in enumerate(evidence.points.values()):
        table = np.column_stack([points.bag.centres, points.bag.radii, points.scores]).astype(np.float32)
        add_array(archive, f"{row}/points{place}", table)


def file_stem(index: int, count: int, sample_id: str) -> str:
    """The row's number makes it unique, whatever the id holds and on any file system."""
    plain = re.sub(r"[^A-Za-z0-9-]+", "_", sample_id).strip("_")
    return f"{index:0{len(str(count))}d}_{plain[-80:]}"
