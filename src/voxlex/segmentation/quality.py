"""What quality control measures on one object, and why it drops it."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from voxlex.core.image import StatedSpacing
from voxlex.imaging.blur import gaussian
from voxlex.settings import Quality

# Neighbours lie in a crop too, so the background is a low percentile of what surrounds the object.
BACKGROUND_PERCENTILE = 25
# A nucleolus stands this many robust SDs above the rest of its nucleus, over at least this share of it.
NUCLEOLUS_SDS = 5
NUCLEOLUS_SHARE = 0.003


@dataclass(frozen=True)
class Measures:
    """`signal` and `has_nucleolus` are `None` unless their channel was given."""

    size: float
    unit: str
    touches_border: bool
    signal: float | None
    has_nucleolus: bool | None


def measure(
    mask: np.ndarray,
    spacing: StatedSpacing,
    *,
    signal: np.ndarray | None,
    nucleolar: np.ndarray | None,
    nucleus: np.ndarray,
) -> Measures:
    """Measure an object in its ZYX crop, which has a margin wherever the field allows one."""
    steps = spacing[1:] if len(mask) == 1 else spacing
    known = [step for step in steps if step is not None]
    calibrated = len(known) == len(steps)
    return Measures(
        size=np.count_nonzero(mask) * (math.prod(known) if calibrated else 1.0),
        unit=("µm²" if len(mask) == 1 else "µm³") if calibrated else "voxels",
        touches_border=bool(mask[:, [0, -1]].any() or mask[:, :, [0, -1]].any()),
        signal=None if signal is None else _over_background(signal, mask),
        has_nucleolus=None
        if nucleolar is None
        else bool(nucleus.any()) and _has_bright_body(nucleolar, nucleus),
    )


def reasons_to_drop(measures: Measures, rules: Quality) -> list[str]:
    size = f"its size, {measures.size:.4g} {measures.unit},"
    reasons = []
    if rules.min_size and measures.size < rules.min_size:
        reasons.append(f"{size} is below {rules.min_size:g}")
    if rules.max_size and measures.size > rules.max_size:
        reasons.append(f"{size} is above {rules.max_size:g}")
    if rules.drop_border and measures.touches_border:
        reasons.append("it touches the border")
    if rules.min_signal and measures.signal is not None and measures.signal < rules.min_signal:
        reasons.append(
            f"its signal is {measures.signal:.3g} times the background, below {rules.min_signal:g}"
        )
    if measures.has_nucleolus is False:
        reasons.append("it has no nucleolus")
    return reasons


def _over_background(image: np.ndarray, mask: np.ndarray) -> float:
    around = image.ravel() if mask.all() else image[~mask]
    background, mean = float(np.percentile(around, BACKGROUND_PERCENTILE)), float(image[mask].mean())
    if background <= 0:  # Subtracted already, or clipped: the noise that is left stands in for it.
        darker = around[around <= np.percentile(around, 100 - BACKGROUND_PERCENTILE)]
        background = float(np.abs(darker).mean())
    return mean / background if background else math.inf if mean > 0 else 0.0


def _has_bright_body(image: np.ndarray, mask: np.ndarray) -> bool:
    # Smoothed within the mask alone, so that a bright neighbour does not leak in.
    sigmas = (0.5, 1, 1)
    smooth = gaussian(image * mask, sigmas) / np.maximum(gaussian(mask.astype(np.float32), sigmas), 1e-6)
    low, middle = np.percentile(smooth[mask], [16, 50])
    spread = max(middle - low, 0.02 * abs(middle))
    bodies, count = ndimage.label(mask & (smooth > middle + NUCLEOLUS_SDS * spread))
    largest = np.bincount(bodies.ravel())[1:].max() if count else 0
    return bool(largest >= max(4, NUCLEOLUS_SHARE * np.count_nonzero(mask)))
