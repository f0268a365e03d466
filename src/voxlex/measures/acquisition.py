"""How an image was taken and stored. Gain and offset change none of these measures."""

from collections.abc import Callable
from functools import partial

import numpy as np

from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.measures.planes import bend, grown, planes_of, smoothed, speckle
from voxlex.measures.registry import measure

acquisition = partial(measure, "acquisition")
BLOCK = 8


def _mean(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return (values * weights).sum(axis=(-3, -2, -1)) / weights.sum(axis=(-3, -2, -1))


@acquisition("noise", definition="Pixel-to-pixel variation, as a share of the mean signal above background.")
def noise(volume: Volume, plan: Plan) -> np.ndarray:
    planes = planes_of(volume)
    spread = np.sqrt(np.pi / 2) * _mean(np.abs(planes.speckle), planes.clear)
    return spread / np.abs(planes.background(white=plan.rgb))


@acquisition(
    "graininess",
    definition="The very finest detail against the next coarser, in the dimmer pixels. It is 1 "
    "for untouched noise, and falls with smoothing.",
)
def graininess(volume: Volume, plan: Plan) -> np.ndarray:
    planes = planes_of(volume)
    deep = grown(planes.clear, -2)
    dim = deep & ~planes.brighter(deep)
    return _mean(np.abs(speckle(planes.speckle)), dim) / _mean(np.abs(planes.speckle), dim) * 36 / 70


@acquisition("noise growth", definition="Noise in the brighter pixels against the dimmer.")
def noise_growth(volume: Volume, plan: Plan) -> np.ndarray:
    planes = planes_of(volume)
    size, bright = np.abs(planes.speckle), planes.brighter(planes.near)
    return _mean(size, planes.clear & bright) / _mean(size, planes.clear & ~bright)


@acquisition(
    "edge sharpness",
    definition="Steepness of the strongest edges at a fine scale against a coarse one; with a mask, of the "
    "object's outline.",
)
def edge_sharpness(volume: Volume, plan: Plan) -> np.ndarray:
    planes = planes_of(volume)
    outline = planes.clear & ~grown(planes.inside, -3)
    where = outline if outline.any() else planes.clear
    if not where.any():
        return np.full(len(volume.data), np.nan)
    fine, coarse = (
        np.stack([(np.roll(image, 1, axis) - np.roll(image, -1, axis))[:, where] for axis in (-2, -1)])
        for image in (planes.data, planes.smooth(2.0))
    )
    # Linear in the unsmoothed pixels, so that their noise averages out.
    along, square = (fine * coarse).sum(axis=0), (coarse * coarse).sum(axis=0)
    strong = square >= np.percentile(square, 60 if outline.any() else 90, axis=1, keepdims=True)
    return (along * strong).sum(axis=1) / (square * strong).sum(axis=1)


@acquisition(
    "peak sharpness",
    definition="How narrow the strongest small peaks are. Blur widens them, and brighter spots do not.",
)
def peak_sharpness(volume: Volume, plan: Plan) -> np.ndarray:
    planes = planes_of(volume)
    if not planes.clear.any():
        return np.full(len(volume.data), np.nan)
    # Taken twice, so that broad texture under the peaks leaves nothing.
    detail = (planes.data - planes.smooth(1.0)) * planes.near
    detail -= smoothed(detail, 1.0)
    fine, coarse = (smoothed(detail, sigma)[:, planes.clear] for sigma in (0.6, 1.2))
    height = -coarse if plan.rgb else coarse
    strong = height >= np.percentile(height, 99, axis=1, keepdims=True)
    return (fine * coarse * strong).sum(axis=1) / (coarse * coarse * strong).sum(axis=1)


@acquisition("saturated share", definition="Share of the pixels that sit at the highest value.")
def saturated_share(volume: Volume, plan: Plan) -> np.ndarray:
    return _share_at(volume, np.max)


@acquisition("black share", definition="Share of the pixels that sit at the lowest value.")
def black_share(volume: Volume, plan: Plan) -> np.ndarray:
    return _share_at(volume, np.min)


def _share_at(volume: Volume, extreme: Callable[..., np.ndarray]) -> np.ndarray:
    values = volume.census.values
    # One pixel is always the extreme.
    return (np.count_nonzero(values == extreme(values, axis=1, keepdims=True), axis=1) - 1) / values.shape[1]


@acquisition("bit depth", unit="bits", definition="The range of values over the step between grey levels.")
def bit_depth(volume: Volume, plan: Plan) -> np.ndarray:
    planes = planes_of(volume)
    return np.log2(np.ptp(planes.values, axis=1) / planes.steps + 1)


@acquisition(
    "block artefacts",
    definition="Steps across every eighth row and column, as JPEG leaves them, against those elsewhere.",
)
def block_artefacts(volume: Volume, plan: Plan) -> np.ndarray:
    planes, ratios = planes_of(volume), []
    for axis, across in ((-1, -2), (-2, -1)):
        # A third difference responds to a step and not to a slope; the root tames real edges.
        steps = (
            np.sqrt(np.abs(np.diff(bend(planes.data, axis), axis=axis, append=np.float32(0)))) * planes.clear
        )
        phases = np.arange(steps.shape[axis])[:, None] % BLOCK == np.arange(BLOCK)
        means = (steps.sum(axis=(1, across)) @ phases) / (planes.clear.sum(axis=(0, across)) @ phases)
        ratios.append(means.max(axis=1) / means.mean(axis=1))
    return np.mean(ratios, axis=0)


@acquisition(
    "stripes", definition="Detail that runs along whole rows against whole columns, or the reverse if more."
)
def stripes(volume: Volume, plan: Plan) -> np.ndarray:
    planes, ratios = planes_of(volume), []
    for axis, across in ((-1, -2), (-2, -1)):
        signs = np.sign(bend(planes.data, across)) * planes.clear
        ratios.append(np.square(signs.sum(axis=axis)).sum(axis=(1, 2)) / np.abs(signs).sum(axis=(1, 2, 3)))
    return np.max(ratios, axis=0) / np.min(ratios, axis=0)


@acquisition(
    "hot pixels", definition="How far the finest detail is made of lone outliers; 1 for plain noise."
)
def hot_pixels(volume: Volume, plan: Plan) -> np.ndarray:
    planes = planes_of(volume)
    size = np.abs(planes.speckle)
    return np.sqrt(2 / np.pi * _mean(size * size, planes.clear)) / _mean(size, planes.clear)


@acquisition(
    "mask tightness",
    definition="Signal in the mask's outermost pixels against its mean. A loose mask takes in background.",
)
def mask_tightness(volume: Volume, plan: Plan) -> np.ndarray:
    planes = planes_of(volume)
    rim = planes.inside & ~grown(planes.inside, -1)
    return 1 - _mean(planes.data, rim) / planes.background(white=plan.rgb)


def _tilt(volume: Volume, plan: Plan, *, axis: int) -> np.ndarray:
    planes = planes_of(volume)
    places = np.nonzero(planes.inside)[axis]
    places = (places - places.mean()) / places.std()
    return planes.data[:, planes.inside] @ places / len(places) / planes.values.std(axis=1)


tilt_across, tilt_down = (
    acquisition(
        f"tilt {name}",
        definition=f"Correlation of brightness with position, {way}. "
        "Cells lie every way, so a tilt that they share is the light's.",
    )(partial(_tilt, axis=axis))
    for name, way, axis in (("across", "left to right", -1), ("down", "top to bottom", -2))
)
