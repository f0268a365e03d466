"""Writing the evidence: every sample's scores per point, and maps of the chosen samples."""

import os
import re
import zipfile
from collections.abc import Callable, Collection
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from voxlex.core.bag import Bag
from voxlex.core.choices import Maps
from voxlex.core.errors import VoxlexError
from voxlex.features.tiling import is_large
from voxlex.io.maps import write_map
from voxlex.io.regions import open_region
from voxlex.model.evidence import Evidence, Points, against_others
from voxlex.model.storage import add_array
from voxlex.workflows.describing import Described
from voxlex.workflows.runtime.job import Job

EVIDENCE_FILE = "evidence.npz"
EXAMPLES_PER_CLASS = 12


def choose_mapped(maps: Maps | None, labels: np.ndarray, scores: np.ndarray) -> set[int]:
    """The samples whose maps are written. Examples span each class, from most to least sure."""
    if maps != "examples":
        return set(range(len(labels))) if maps == "all" else set()
    margins = against_others(scores)[np.arange(len(labels)), labels]
    chosen = set()
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        ranks = np.linspace(0, len(members) - 1, EXAMPLES_PER_CLASS).round().astype(int)
        chosen |= set(members[np.argsort(margins[members], kind="stable")[ranks]].tolist())
    return chosen


def write_evidence(
    job: Job, described: Described, evidence_of: Callable[[int], Evidence], *, mapped: Collection[int]
) -> dict[str, Any]:
    """Write the maps and the evidence file, and give the columns of predictions.csv that go with them."""
    samples = described.samples

    def explain(index: int) -> tuple[Evidence, str]:
        evidence = evidence_of(index)
        if index not in mapped:
            return evidence, ""
        stem = job.folder / "maps" / map_name(index, len(samples), samples[index].id)
        return evidence, _write_map(stem, described, index, evidence).relative_to(job.folder).as_posix()

    baselines, unmapped, paths = [], [], []
    with job.stage("map"), zipfile.ZipFile(job.folder / EVIDENCE_FILE, "w") as archive:
        for row, (evidence, path) in enumerate(job.workers.map(explain, range(len(samples)), "Mapping")):
            _store(archive, row, evidence)
            baselines.append(evidence.baseline[evidence.shown])
            unmapped.append(evidence.unmapped[evidence.shown])
            paths.append(path)
    return {"baseline": baselines, **({"unmapped": unmapped} if any(unmapped) else {}), "map": paths}


def without_evidence(count: int) -> dict[str, Any]:
    """The same columns for a recipe that has no maps."""
    return {"baseline": np.full(count, np.nan), "map": [""] * count}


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


def map_name(index: int, count: int, sample_id: str) -> str:
    """The row's number makes it unique, whatever the id holds and on any file system."""
    plain = re.sub(r"[^A-Za-z0-9-]+", "_", sample_id).strip("_")
    return f"{index:0{len(str(count))}d}_{plain[-80:]}"


def _write_map(stem: Path, described: Described, index: int, evidence: Evidence) -> Path:
    sample = described.samples[index]
    mask = None if sample.mask is None else open_region(sample).mask
    if described.surveys[index].missing and not is_large(sample):
        mask = described.volume(index).mask
    paint = partial(evidence.paint, sample.shape, mask=mask)
    source = (lambda box: paint(box=box)) if is_large(sample) else paint()
    return write_map(stem, source, spacing=sample.spacing, shape=sample.shape)
