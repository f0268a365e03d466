"""The measures as a source of bags: cached, with their reasons, whole or in tiles."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from support import known_values as known

from voxlex.api.demo import SHAPE, SPACING, synthetic_nucleus
from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.executor.executor import Executor
from voxlex.features import tiling
from voxlex.features.describing import describe_study
from voxlex.features.measuring import measures_source, read_measures
from voxlex.io.maps import write_image, write_labels
from voxlex.measures import columns
from voxlex.settings import Settings
from voxlex.study.opening import open_study
from voxlex.study.planning import make_plan


def described(folder, volume):
    """The study of one image, and its measures and their reasons by name."""
    folder.mkdir(exist_ok=True)
    row = {"path": folder / "image.ome.tif"}
    if not row["path"].exists():
        write_image(row["path"], volume.data[0], axes="ZYX", spacing=volume.spacing)
    if volume.mask is not None:
        row["mask"] = folder / "mask.ome.tif"
        if not row["mask"].exists():
            write_labels(row["mask"], volume.mask, spacing=volume.spacing)
    study, plan = make_plan(open_study(pd.DataFrame([row]).astype(str), Settings(), labelled=False))
    result = describe_study(study, plan, [measures_source()], Executor())
    names = [column.name for column in columns(plan)]
    values, reasons = read_measures(result.bags[0][measures_source().key])
    return result, dict(zip(names, values, strict=True)), dict(zip(names, reasons, strict=True))


def test_reasons_come_back_from_the_cache_and_are_no_flags(tmp_path, monkeypatch):
    volume = known.puncta(known.Canvas())[0][0]
    _, first, _ = described(tmp_path, volume)
    monkeypatch.setattr("voxlex.features.measuring.measure_all", None)
    result, values, reasons = described(tmp_path, volume)
    assert values == pytest.approx(first, nan_ok=True) and values["spot count"] == 15
    assert reasons["hole size"] == "no holes were found" and not result.flags
    assert all(np.isnan(values[name]) == bool(reasons[name]) for name in values)


@pytest.mark.parametrize("masked", [True, False])
def test_tiles_give_nearly_the_values_of_the_whole(tmp_path, monkeypatch, masked):
    cell = known.puncta(known.Canvas(), sigma=0.25)[0][0]
    data = np.tile(np.pad(cell.data, [(0, 0), (0, 0), (0, 5), (0, 7)], "symmetric"), (4, 4))
    mask = np.tile(np.pad(cell.mask, [(0, 0), (0, 5), (0, 7)]), (4, 4))
    volume = replace(cell, data=data, mask=mask if masked else None)
    _, whole, _ = described(tmp_path / "whole", volume)
    monkeypatch.setattr(tiling, "TILE_VALUES", 2**17)
    _, tiled, _ = described(tmp_path / "tiled", replace(volume, data=data + 1))
    names = ["spot count", "spot size", "spot density", "share in spots", "total brightness", "elongation"]
    for name in (*names, "area" if masked else "covered area"):
        assert tiled[name] == pytest.approx(whole[name], rel=0.05), name
    assert whole["spot count"] == 16 * 15


def test_the_demo_reads_three_spots_against_none():
    random, plan = (
        np.random.default_rng(1),
        Plan(calibrated=True, spacing=SPACING, object_size=11.3, shape=SHAPE, masked=True),
    )
    for punctate in (True, False):
        image, mask = synthetic_nucleus(random, punctate=punctate)
        assert (
            known.measured(Volume(image[None].astype(np.float32), mask, SPACING), plan)["spot count"]
            == 3 * punctate
        )
