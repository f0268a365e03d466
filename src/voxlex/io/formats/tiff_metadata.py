"""Voxel sizes and channel names in the dialects of TIFF. A bare resolution tag is for printers."""

import re
from typing import Any

from voxlex.core.image import UNKNOWN_SPACING, StatedSpacing
from voxlex.io.formats.units import is_print_resolution, microns

_SCIFIO_AXES = {"X": "X", "Y": "Y", "Z": "Z", "Channel": "C", "Time": "T"}


def spacing(tiff: Any) -> StatedSpacing:
    z, y, x = _stated_spacing(tiff)
    return UNKNOWN_SPACING if is_print_resolution(x) else (z, y, x)


def _stated_spacing(tiff: Any) -> StatedSpacing:
    if tiff.is_lsm:
        z, y, x = (microns(tiff.lsm_metadata[f"VoxelSize{axis}"], "m") for axis in "ZYX")
        return z, y, x
    if tiff.is_stk:
        tags = tiff.stk_metadata
        unit = tags.get("CalibrationUnits") if tags.get("SpatialCalibration") else None
        steps = tags.get("ZDistance", [None])
        return (
            microns(steps[0], "µm"),
            microns(tags.get("YCalibration"), unit),
            microns(tags.get("XCalibration"), unit),
        )
    if tiff.is_metaseries:
        tags = tiff.metaseries_metadata["PlaneInfo"]
        unit = tags.get("spatial-calibration-units") if tags.get("spatial-calibration-state") else None
        return (
            None,
            microns(tags.get("spatial-calibration-y"), unit),
            microns(tags.get("spatial-calibration-x"), unit),
        )
    if tiff.is_svs:
        stated = re.search(r"\|\s*MPP\s*=([^|]*)", tiff.pages.first.description)
        size = microns(stated[1].strip(), "µm") if stated else None
        return None, size, size
    if axes := scifio_axes(tiff):
        z, y, x = (next((size for letter, _, size in axes if letter == axis), None) for axis in "ZYX")
        return z, y, x
    return _imagej_spacing(tiff) if tiff.is_imagej else UNKNOWN_SPACING


def _imagej_spacing(tiff: Any) -> StatedSpacing:
    fields = tiff.imagej_metadata
    unit = fields.get("unit")

    def lateral(tag: str, unit: str | None) -> float | None:
        pixels, length = tiff.pages.first.tags.valueof(tag, (0, 0))
        return microns(length / pixels, unit) if pixels else None

    return (
        microns(fields.get("spacing"), fields.get("zunit", unit)),
        lateral("YResolution", fields.get("yunit", unit)),
        lateral("XResolution", unit),
    )


def scifio_axes(tiff: Any) -> list[tuple[str, int, float | None]]:
    """The letter, length and step of each axis that SCIFIO lists, slowest first; empty for other writers."""
    fields = tiff.imagej_metadata or {}
    if "SCIFIO" not in fields or "axes" not in fields or "lengths" not in fields:
        return []
    names, lengths = fields["axes"].split(","), fields["lengths"].split(",")
    scales, units = (str(fields.get(key, "," * (len(names) - 1))).split(",") for key in ("scales", "units"))
    return [
        (_SCIFIO_AXES.get(name, "Q"), int(length), microns(scale, unit))
        for name, length, scale, unit in zip(names, lengths, scales, units, strict=True)
    ][::-1]


def channel_names(tiff: Any) -> tuple[str, ...]:
    if tiff.is_lsm:
        return tuple(tiff.lsm_metadata.get("ChannelColors", {}).get("ColorNames", ()))
    if tiff.is_stk:
        # Of a stack, the name is the stack's; of one plane, it is the illumination setting's.
        return (tiff.stk_metadata.get("Name", ""),) if tiff.stk_metadata["NumberPlanes"] == 1 else ()
    if tiff.is_metaseries:
        return (str(tiff.metaseries_metadata["PlaneInfo"].get("_IllumSetting_", "")),)
    return ()
