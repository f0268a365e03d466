"""The heterochromatin to euchromatin (HC/EC) ratios of Rana et al.

A nucleus's threshold is the least non-zero maximum of its patches' SRP values. HC is the sum of the values
above it, and EC the sum of the rest.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from typing import Literal

import numpy as np
from pydantic import Field

from voxlex.core.bag import Bag
from voxlex.core.image import Shape, Spacing
from voxlex.core.plan import Plan
from voxlex.core.volume import Census, Volume
from voxlex.descriptors.patches import SMALL, Patches, PatchGrid
from voxlex.descriptors.srp.geometry import families
from voxlex.descriptors.srp.projection import project, projection_matrix

MEASURES = {"intensity": "G", "aggregation": "RA"}
"""Each ratio, and the SRP functions that it pools."""
BRIGHT_SHARE = 0.6
MOST_PROJECTIONS = 100
Form = Literal["3d", "pseudo3d", "2d"]


class Chromatin(PatchGrid):
    """Each patch's HC and EC sums. `sums` and `ratios` read the bag; it is empty if no patch fits.

    Attributes
    ----------
    form
        Cubes, squares in every plane, or squares in the plane where the nucleus is widest.
    seed, projections
        The ratios are computed under this many random matrices, and last without projection. Different seeds
        share no matrix.
    signed
        Whether projections keep their sign, as in the published formula. The seed then decides which way a
        comparison goes.
    dark
        Whether the stain absorbs light.
    """

    name: str = "chromatin"
    size: int = Field(5, ge=3, le=9)
    form: Form = "3d"
    seed: int = Field(0, ge=0, lt=2**31)
    projections: int = Field(1, ge=1, le=MOST_PROJECTIONS)
    signed: bool = False
    dark: bool = False

    def describe(self, volume: Volume, plan: Plan) -> Bag:
        bag = super().describe(stain_density(volume, dark=self.dark), plan)
        if SMALL not in bag.flags:
            return bag
        flags = tuple(flag for flag in bag.flags if flag != SMALL)
        return Bag(bag.descriptors[:0], bag.centres[:0], bag.radii[:0], bag.aspect, flags)

    @property
    def averaged(self) -> slice:
        """The variants whose mean is the reported ratio. One matrix alone can be nearly blind to contrast."""
        return slice(1 if self.signed else self.projections)

    def on_grid(self, volume: Volume, plan: Plan) -> Volume:
        grid = super().on_grid(volume, plan)
        if self.form != "2d":
            return grid
        widest = np.arange(grid.shape[0]) == grid.inside.sum(axis=(1, 2)).argmax()
        return replace(grid, mask=grid.inside & widest[:, None, None])

    def extent(self, plan: Plan) -> Shape:
        return super().extent(plan) if self.form == "3d" else (1, self.size, self.size)

    def describe_patches(self, patches: Patches, census: Census) -> np.ndarray:
        rows = np.zeros((2, len(MEASURES), self.projections + 1, len(patches)), np.float32)
        for measure, functions in enumerate(MEASURES.values()):
            # The values are computed twice, since those of a whole nucleus may not fit in memory.
            maxima = np.full(rows.shape[2:], -np.inf, np.float32)
            for place, values in self._values(patches, functions):
                maxima[place] = np.maximum(maxima[place], values.max(axis=(0, 2)))
            thresholds = maxima.min(axis=1, where=maxima != 0, initial=np.inf)
            for place, values in self._values(patches, functions):
                above = values * (values > thresholds[place[0], None, None])
                rows[0, measure][place] += above.sum(axis=(0, 2))
                rows[1, measure][place] += (values - above).sum(axis=(0, 2))
        return rows.transpose(3, 1, 2, 0).reshape(len(patches), -1)

    def _values(self, patches: Patches, functions: str) -> Iterator[tuple[tuple[slice, slice], np.ndarray]]:
        """Some variants of a run of patches, with values of theirs as (planes, variants, values, patches)."""
        planes = np.concatenate(families(patches.extent))
        for batch, voxels in patches.batches():
            # Differences ignore the level, and without it those of a flat patch are exactly zero.
            levelled = voxels if functions == "G" else voxels - voxels[0]
            for function in functions:
                ordered = project(levelled, planes, function, seed=None)[:, None]
                projected = _matrices(function, self.size, self.seed, self.projections) @ ordered
                yield (slice(-1), batch), projected if self.signed else np.abs(projected, out=projected)
                yield (slice(-1, None), batch), np.abs(ordered)

    def margin(self, census: Census, spacing: Spacing, plan: Plan) -> Shape | None:
        return None  # The threshold belongs to the whole nucleus.

    def methods(self) -> str:
        where = {
            "3d": f"cubes of side {self.size} voxels",
            "pseudo3d": f"squares of side {self.size} pixels in every plane",
            "2d": f"squares of side {self.size} pixels in one plane",
        }
        return (
            f"Heterochromatin to euchromatin ratios of intensity and aggregation (Rana et al.) were computed "
            f"from the {'signed' if self.signed else 'absolute'} sorted random projections "
            f"(seed {self.seed}; mean over {self.averaged.stop} matrices) "
            f"of {'optical density' if self.dark else 'raw intensity'} "
            f"in {where[self.form]}, wholly inside each nucleus."
        )


@cache
def _matrices(function: str, size: int, seed: int, count: int) -> np.ndarray:
    seeds = range(seed * MOST_PROJECTIONS, seed * MOST_PROJECTIONS + count)
    return np.stack([projection_matrix(function, size, each) for each in seeds])


def sums(bag: Bag) -> np.ndarray:
    """(2, patches, measures, variants) HC and EC. The variants are the matrices, and then none."""
    variants = bag.descriptors.shape[1] // len(MEASURES) // 2
    return np.moveaxis(bag.descriptors.reshape(len(bag), len(MEASURES), variants, 2), -1, 0).astype(
        np.float64
    )


def ratios(bag: Bag) -> tuple[np.ndarray, str]:
    """(measures, variants) HC/EC, NaN where undefined; and why any is."""
    dense, open_ = sums(bag).sum(axis=1)
    if len(bag) < 2:
        found = "only one patch fits" if len(bag) else "no patch fits"
        return np.full(dense.shape, np.nan), f"{found} inside the mask, and the threshold needs two"
    if not (dense[-1].any() or open_[-1].any()):
        return np.full(dense.shape, np.nan), "every patch is flat"
    reason = "" if open_.all() else "the euchromatin sum is zero"
    return dense / np.where(open_ != 0, open_, np.nan), reason


def stain_density(volume: Volume, *, dark: bool) -> Volume:
    """A fluorescent stain as it is; an absorbing one as optical density against the brightest voxel."""
    if not dark:
        return volume
    white = max(volume.data.max(), np.float32(1e-30))
    return replace(volume, data=np.log(white / np.maximum(volume.data, white / 256)))


def brightest(volume: Volume) -> np.ndarray:
    """The older rule's heterochromatin: the voxels above 60% of the nucleus's range of intensities."""
    values = volume.data[0][volume.inside]
    return volume.inside & (volume.data[0] > values.min() + BRIGHT_SHARE * np.ptp(values))


def threshold_ratio(volume: Volume) -> tuple[float, str]:
    """The intensity in the `brightest` voxels over that in the rest; or NaN, and why."""
    dense = brightest(volume)
    rest = volume.data[0][volume.inside & ~dense].sum(dtype=np.float64)
    if not dense.any():
        return np.nan, "the nucleus is flat"
    if rest <= 0:
        return np.nan, "the euchromatin sum is not positive"
    return volume.data[0][dense].sum(dtype=np.float64) / rest, ""
