"""From stored pixels to a volume that descriptors can trust, and their statistics."""

import zlib
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from voxlex.core.errors import UnusableSample
from voxlex.core.image import Box, Spacing
from voxlex.core.volume import Census, Region, Volume

# The squares and sums of larger values overflow float32.
MAX_INTENSITY = 1e15
FEWEST_LEVELS = 8


def read_volume(region: Region, spacing: Spacing, box: Box | None = None) -> Volume:
    """Read a sample, or one tile of it. Voxels that are NaN or infinite are left out of the mask."""
    return read_counting(region, spacing, box)[0]


def read_counting(region: Region, spacing: Spacing, box: Box | None = None) -> tuple[Volume, int]:
    """Like `read_volume`, and how many voxels of the mask were left out."""
    whole, box = box is None, box or region.box
    stored = np.asarray(region.data[:, *box])
    with np.errstate(over="ignore"):
        data = np.require(stored, np.float32, ["C", "W", "A"])
    mask = None if region.mask is None else np.ascontiguousarray(np.asarray(region.mask[box]) != 0)
    missing = 0
    if stored.dtype.kind == "f" and not (data.min() > -MAX_INTENSITY and data.max() < MAX_INTENSITY):
        valid = (np.abs(data) < MAX_INTENSITY).all(axis=0)
        missing = int(np.count_nonzero(~valid if mask is None else mask & ~valid))
        data, mask = _filled(data, valid), valid if mask is None else mask & valid
    if whole and mask is not None and not mask.any():
        raise UnusableSample("every voxel is NaN, infinite or over 1e15" if missing else "the mask is empty")
    nucleus = None if region.nucleus is None else np.ascontiguousarray(np.asarray(region.nucleus[box]) != 0)
    if nucleus is not None and mask is not None:
        nucleus &= mask
    return Volume(data, mask, spacing, (box[0].start, box[1].start, box[2].start), nucleus=nucleus), missing


def _filled(data: np.ndarray, valid: np.ndarray) -> np.ndarray:
    """Filters read past the mask, and the nearest valid value gives them no edge to respond to."""
    from scipy import ndimage

    if not valid.any():
        return np.zeros_like(data)
    nearest = ndimage.distance_transform_edt(~valid, return_distances=False, return_indices=True)
    return np.ascontiguousarray(data[:, *nearest])


@dataclass(frozen=True)
class PixelStats:
    """The size and intensities of a sample.

    Attributes
    ----------
    voxels, missing
        How many voxels were used, and how many were left out for being NaN or infinite.
    mean, sd
        Of each channel inside the mask.
    low, high
        The lowest intensity, and the highest but for hot pixels.
    whole_numbers
        Whether the intensities are counts, whatever type stores them.
    blank
        Whether each channel has one value everywhere.
    digest
        The same for copies of the pixels, in any file. It is 0 where so few levels could be alike by chance.
    """

    voxels: int
    missing: int
    mean: tuple[float, ...]
    sd: tuple[float, ...]
    low: float
    high: float
    whole_numbers: bool
    blank: bool
    digest: int = field(compare=False)

    @classmethod
    def of(cls, census: Census, *, missing: int, blank: bool) -> Self:
        return cls(
            voxels=census.voxels,
            missing=missing,
            mean=tuple(census.mean.tolist()),
            sd=tuple(census.sd.tolist()),
            low=float(census.percentile(0).min()),
            high=float(census.percentile(99.9).max()),
            whole_numbers=bool((np.rint(census.values) == census.values).all()),
            blank=blank,
            digest=_digest(census),
        )


def _digest(census: Census) -> int:
    if np.count_nonzero(np.diff(census.ordered[:, :: 1 + census.ordered.shape[1] // 1000])) < FEWEST_LEVELS:
        return 0
    values = np.ascontiguousarray(census.everywhere).data
    return zlib.crc32(values) << 31 ^ zlib.adler32(values)


def extremes(volume: Volume) -> np.ndarray:
    """(2, channels): the lowest and highest value anywhere in the volume."""
    return np.array([volume.data.min(axis=(1, 2, 3)), volume.data.max(axis=(1, 2, 3))])


def pixel_stats(volume: Volume, missing: int = 0) -> PixelStats:
    lowest, highest = extremes(volume)
    return PixelStats.of(volume.census, missing=missing, blank=bool((lowest == highest).all()))


def intensity_range(stats: list[PixelStats]) -> tuple[float, float]:
    """A range that holds a study's intensities, rounded out to powers of two; counts get at least 8 bits."""
    low, high = min(each.low for each in stats), max(each.high for each in stats)
    bottom = -_power_above(-low) if low < 0 else 0.0
    if all(each.whole_numbers for each in stats):
        return bottom, max(255.0, _power_above(high + 1) - 1)
    return bottom, _power_above(high)


def _power_above(value: float) -> float:
    return float(2 ** np.ceil(np.log2(value))) if value > 0 else 0.0
