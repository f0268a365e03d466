"""The `jets` descriptor."""

import math
from typing import Annotated, ClassVar, Literal

import numpy as np
from pydantic import Field

from voxlex.core.bag import Bag
from voxlex.core.errors import VoxlexError
from voxlex.core.image import Shape, Spacing
from voxlex.core.plan import Plan
from voxlex.core.volume import Census, Volume
from voxlex.descriptors.base import Descriptor
from voxlex.descriptors.jets import texture
from voxlex.descriptors.jets.derivatives import TRUNCATE, derivatives, local_mean, radius
from voxlex.descriptors.jets.invariants import count_invariants, invariants
from voxlex.descriptors.jets.lattice import Lattice, choose_lattice
from voxlex.descriptors.jets.scales import Scales, choose_scales
from voxlex.imaging.blur import gaussian
from voxlex.imaging.intensity import Scaling, apply_scaling, background_inside, offset_and_span
from voxlex.imaging.isolation import cut_out

_FAINT = 3e-3  # Of a channel's range. With less, the noise of empty regions would outweigh the signal.
_ROUNDING = 1e-5  # Of its mean: what float32 could have made up.
_MASK_LEVELS = (2, 3, 4)
_WIDEST = 512  # The largest σ, in pixels, that a recipe may ask for.


class Jets(Descriptor):
    """Rotation invariants of Gaussian derivatives, and the strength of fine detail, on a lattice in the mask.

    The columns run from texture through ever coarser structure to depth in the mask, with the channels side
    by side. So any run of columns is a descriptor in its own right, which the "fisher" encoder makes use of.

    Attributes
    ----------
    finest
        The smallest σ, in µm, or in pixels if the voxel size is unknown.
    scales
        How many, each twice the last.
    points
        About how many a cell gets. A small object gets fewer, and a field more.
    scaling
        See `scale_intensity`.
    surroundings
        Whether what lies outside a sample's mask counts too. If not, the sample is described as if it lay
        alone on an even ground.
    """

    joint: ClassVar[bool] = True
    any_grid: ClassVar[bool] = True

    finest: Annotated[float, Field(gt=0)] | Literal["auto"] = "auto"
    scales: Annotated[int, Field(ge=3, le=8)] | Literal["auto"] = "auto"
    points: int = Field(3000, ge=1, le=1_000_000)
    scaling: Scaling = "background"
    surroundings: bool = False

    def describe(self, volume: Volume, plan: Plan) -> Bag:
        scales, spacing, origin = self.scales_for(plan), volume.spacing, volume.origin
        # In a study without masks, a volume has one only to leave out the voxels that have no value.
        bounds = volume.census.bounds if plan.masked and not self.surroundings else None
        census = volume.census.of_mask() if bounds else volume.census
        offset, span = offset_and_span(census, self.scaling, rgb=plan.rgb, inside=bool(bounds))
        if bounds:
            fill = background_inside(census, light=plan.rgb).astype(np.float32)
            volume = cut_out(volume, bounds, _rim(scales, spacing, plan), fill)
            grounds = apply_scaling(Volume(fill[:, None, None, None]), self.scaling, offset, span)
            scaled = apply_scaling(volume, self.scaling, offset, span)
            scaled -= grounds  # Filters find zeros past the rim, so that must be the level of the ground.
        else:
            scaled, grounds = apply_scaling(volume, self.scaling, offset, span), np.zeros(len(span))

        lattice = choose_lattice(volume, self.points, bounds)
        faints = _faint(census, inside=bool(bounds)) / span
        channels = [
            _describe_channel(channel, ground, lattice, scales, spacing, plan, faint)
            for channel, ground, faint in zip(scaled, grounds.ravel().tolist(), faints.tolist(), strict=True)
        ]
        columns = np.stack(channels, axis=1).reshape(len(channels) * len(channels[0]), len(lattice))
        if plan.masked:
            inside = volume.inside.astype(np.float32)
            depths = [local_mean(inside, lattice, scales.in_voxels(level, spacing)) for level in _MASK_LEVELS]
            columns = np.vstack([columns, *depths])

        reach = max(2 * lattice.steps[2] * spacing[2], 2 * lattice.steps[1] * spacing[1], 4 * scales.grid[2])
        radii = np.full(len(lattice), reach / spacing[2], np.float32)
        aspect = (spacing[2] / spacing[0], spacing[2] / spacing[1], 1.0)
        centres = lattice.centres + np.subtract(volume.origin, origin).astype(np.float32)
        return Bag(np.ascontiguousarray(columns.T), centres, radii, aspect)

    def scales_for(self, plan: Plan) -> Scales:
        finest = None if self.finest == "auto" else self.finest
        return choose_scales(plan, finest, None if self.scales == "auto" else self.scales)

    def check_plan(self, plan: Plan) -> list[str]:
        sigmas, pixel = self.scales_for(plan).sigmas, max(plan.spacing[1:])
        span = f"σ = {sigmas[0]:.3g} to {sigmas[-1]:.3g} {plan.unit}"
        if sigmas[0] < pixel / 4 or sigmas[-1] > _WIDEST * pixel:
            raise VoxlexError(
                f"The descriptor 'jets' cannot work at {span} on pixels of {pixel:.3g} {plan.unit}. "
                f"Set 'finest' and 'scales' to lie between a quarter of a pixel and {_WIDEST} pixels."
            )
        if self.finest == "auto" and sigmas[0] > pixel:
            return [f"The pixels are finer than these samples need, so they are described at {span}."]
        return []

    def margin(self, census: Census, spacing: Spacing, plan: Plan) -> Shape:
        scales = self.scales_for(plan)
        filters = [
            scales.binning(spacing),
            scales.in_voxels(texture.BANDS - 1, spacing),
            scales.in_voxels(len(scales.sigmas) - 1, spacing),
        ]
        z, y, x = (sum(map(radius, sigmas)) for sigmas in zip(*filters, strict=True))
        return z, y, x

    def column_channels(self, plan: Plan) -> np.ndarray:
        structure = count_invariants(len(self.scales_for(plan).sigmas), volumetric=plan.volumetric)
        channels = np.tile(np.arange(len(plan.channels)), 1 + texture.COLUMNS + structure)
        return np.pad(channels, (0, plan.masked * len(_MASK_LEVELS)), constant_values=-1)

    def methods(self) -> str:
        steps = []
        if self.scaling == "background":
            steps.append(
                "Each channel's offset was replaced by a standard one, measured from its darkest voxels, and "
                "it was divided by its mean; a colour picture was scaled to its white level. "
            )
        if not self.surroundings:
            steps.append(
                "A sample with a mask was scaled and described from the voxels inside it alone, with the "
                "outside set to the level of their darkest (in a colour picture, their lightest). "
            )
        return "".join(steps) + (
            "On a regular lattice in each sample, all channels were described jointly by rotation invariants "
            "of Gaussian derivatives up to second order, at scales an octave apart, and by the local "
            "strength and skew of band-pass detail."
        )


def _rim(scales: Scales, spacing: Spacing, plan: Plan) -> Shape:
    """Room for the detail that a sample's edge spreads into the ground. More was slower, and no better."""
    z, y, x = (math.ceil(sigma) for sigma in scales.in_voxels(0, spacing))
    return z * plan.volumetric, y, x


def _faint(census: Census, *, inside: bool) -> np.ndarray:
    """For each channel, the strength of detail that counts as none."""
    detail, rounding = _FAINT * offset_and_span(census, "percentile")[1], _ROUNDING * np.abs(census.mean)
    # The range inside a mask can be so narrow that a sum would let the camera's offset in.
    return np.maximum(detail, rounding) if inside else detail + rounding


def _describe_channel(
    channel: np.ndarray,
    ground: float,
    lattice: Lattice,
    scales: Scales,
    spacing: Spacing,
    plan: Plan,
    faint: float,
) -> np.ndarray:
    if max(binning := scales.binning(spacing)) > 0.2:
        channel = gaussian(channel, binning, truncate=TRUNCATE)
    levels = range(len(scales.sigmas))
    jets = np.stack(
        [derivatives(channel, lattice, scales.in_voxels(level, spacing)) for level in levels], axis=1
    )
    if ground:
        jets[0] += ground
    detail, strengths = texture.texture(channel, lattice, scales, spacing, faint)
    # Measured against the detail around it, a structure looks the same in dim and bright surroundings.
    jets[1:] /= strengths[np.minimum(levels, texture.BANDS - 1)] + faint
    return np.vstack([jets[0, 2], detail, invariants(jets, volumetric=plan.volumetric)])
