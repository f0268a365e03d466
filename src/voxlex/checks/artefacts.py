"""Artefacts of the microscope and the file, to be added to real samples. Strength 1 is plain to see."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np
from numpy.random import Generator
from scipy import fft, ndimage

from voxlex.core.image import Spacing
from voxlex.core.plan import Plan
from voxlex.core.volume import LUMA, Volume
from voxlex.imaging.blur import gaussian
from voxlex.measures import Measure, acquisition
from voxlex.measures.planes import grown, planes_of, smoothed

Change = Callable[[Volume, np.ndarray, Generator], np.ndarray]
"""Takes a sample and strengths (channels, 1, 1, 1) to new pixels, or to a new mask."""


@dataclass(frozen=True)
class Artefact:
    """A change, and the measures that must have moved if it is the cause. The first tells its strength.

    That one rises with it if `sign` is 1, and falls if -1. A `blatant` artefact cannot escape it.
    """

    cause: str
    change: Change
    witnesses: tuple[Measure, ...]
    sign: int = 1
    blatant: bool = False

    def __call__(self, volume: Volume, strengths: np.ndarray, rng: Generator) -> Volume:
        """The sample with this artefact at a strength for each channel, in its own grey levels."""
        changed = self.change(volume, _each(strengths), rng)
        if changed.dtype == bool:
            return replace(volume, mask=changed)
        step, lowest = _each(planes_of(volume).steps), _percentile(volume, 0)
        stored = lowest + step * np.round((changed - lowest) / step)
        stored = np.where(_each(strengths) > 0, stored.clip(min(0, volume.data.min())), volume.data)
        return replace(volume, data=np.ascontiguousarray(stored, np.float32))


def _each(values: np.ndarray) -> np.ndarray:
    return np.asarray(values, np.float32).reshape(-1, 1, 1, 1)


def _percentile(volume: Volume, percent: float) -> np.ndarray:
    return _each(volume.census.percentile(percent))


def _span(volume: Volume) -> np.ndarray:
    return (_percentile(volume, 99.5) - _percentile(volume, 0.5)).clip(1e-20)


def _white(volume: Volume, rng: Generator) -> np.ndarray:
    return rng.standard_normal(volume.data.shape, np.float32)


def _noise_at(volume: Volume, data: np.ndarray) -> np.ndarray:
    """The SD that the sample's own noise has at these intensities: its variance is linear in them."""
    planes, variances = planes_of(volume), np.zeros_like(data)
    if planes.clear.sum() < 16:
        return variances
    for channel, level in enumerate(planes.level[:, planes.clear] + planes.values.mean(axis=1)[:, None]):
        parts, sizes = np.array_split(np.argsort(level), 4), np.abs(planes.speckle[channel, planes.clear])
        known = np.array([(level[part].mean(), np.pi / 2 * sizes[part].mean() ** 2) for part in parts])
        slope = max(0, (known[-1, 1] - known[0, 1]) / max(known[-1, 0] - known[0, 0], 1e-20))
        variances[channel] = known[0, 1] + slope * (data[channel] - known[0, 0]).clip(0)
    return np.sqrt(variances)


def _blurred(volume: Volume, sigmas: np.ndarray, axes: tuple[float, float, float]) -> np.ndarray:
    pairs = zip(volume.data, sigmas.ravel(), strict=True)
    return np.stack([gaussian(channel, np.multiply(axes, sigma).tolist()) for channel, sigma in pairs])


def blur(volume: Volume, strength: np.ndarray, rng: Generator, axes: Spacing = (0, 1, 1)) -> np.ndarray:
    return _blurred(volume, 0.55 * strength**0.35, axes)


def sharpening(volume: Volume, strength: np.ndarray, rng: Generator) -> np.ndarray:
    return volume.data + strength * (volume.data - smoothed(volume.data, 1.2))


def defocus(volume: Volume, strength: np.ndarray, rng: Generator) -> np.ndarray:
    """Blur before the camera, which leaves its noise as it was."""
    sigma = np.sqrt(strength)
    data = _blurred(volume, sigma, (volume.spacing[2] / volume.spacing[0], 1, 1))
    lost = np.sqrt(1 - np.exp(-6 * sigma**3))
    return data + lost * _noise_at(volume, data) * _white(volume, rng)


def read_noise(volume: Volume, strength: np.ndarray, rng: Generator) -> np.ndarray:
    return volume.data + 0.025 * strength**0.7 * _span(volume) * _white(volume, rng)


def shot_noise(volume: Volume, strength: np.ndarray, rng: Generator) -> np.ndarray:
    signal = (volume.data - _each(volume.data.min(axis=(1, 2, 3)))) * _span(volume)
    return volume.data + 0.05 * strength**0.7 * np.sqrt(signal) * _white(volume, rng)


def _percentiles(volume: Volume, shares: np.ndarray) -> np.ndarray:
    ordered = volume.census.ordered
    return _each(ordered[np.arange(len(ordered)), (shares.ravel() * (ordered.shape[1] - 1)).astype(int)])


def saturation(volume: Volume, strength: np.ndarray, rng: Generator) -> np.ndarray:
    return np.minimum(volume.data, _percentiles(volume, 1 - (0.06 * strength**2).clip(max=0.6)))


def subtraction(volume: Volume, strength: np.ndarray, rng: Generator) -> np.ndarray:
    return (volume.data - _percentile(volume, 0) - 0.1 * strength * _span(volume)).clip(0)


def flattening(volume: Volume, strength: np.ndarray, rng: Generator) -> np.ndarray:
    """Subtract the local background, as a rolling ball does."""
    size = int(np.clip(24 / max(strength.max(), 1e-3), 7, 99))
    return (volume.data - ndimage.grey_opening(smoothed(volume.data, 1), (1, 1, size, size))).clip(0)


def shading(volume: Volume, strength: np.ndarray, rng: Generator, *, axis: int, sign: int) -> np.ndarray:
    ramp = np.linspace(-sign, sign, volume.data.shape[axis], dtype=np.float32)
    return volume.data * np.exp(0.3 * strength * (ramp if axis == -1 else ramp[:, None]))


def rounding(volume: Volume, strength: np.ndarray, rng: Generator) -> np.ndarray:
    step = _span(volume) * strength.clip(1e-3) / 24
    return np.round(volume.data / step) * step


def _coded(data: np.ndarray, scale: np.ndarray | float) -> np.ndarray:
    """Round the cosine transform of 8 × 8 blocks, the finer detail more coarsely, as JPEG does."""
    *lead, height, width = data.shape
    padded = np.pad(data, [(0, 0), (0, 0), (0, -height % 8), (0, -width % 8)], mode="edge")
    cosines = fft.dct(np.eye(8, dtype=np.float32), axis=0, norm="ortho")
    blocks = padded.reshape(*lead, -1, 8, padded.shape[-1] // 8, 8).swapaxes(-2, -3)
    steps = np.multiply.outer(
        scale, (6 + 0.9 * np.square(np.indices((8, 8), np.float32)).sum(axis=0)).clip(max=55)
    )
    coded = cosines.T @ (np.round(cosines @ blocks @ cosines.T / steps) * steps) @ cosines
    return coded.swapaxes(-2, -3).reshape(padded.shape)[..., :height, :width]


def compression(volume: Volume, strength: np.ndarray, rng: Generator) -> np.ndarray:
    return _coded(volume.data, (_percentile(volume, 100).clip(1e-20) * strength.clip(1e-3) / 255))


def colour_compression(volume: Volume, strength: np.ndarray, rng: Generator) -> np.ndarray:
    """JPEG keeps colour at half the resolution of brightness."""
    luma, scale = volume.grey().data, max(float(strength.mean() * volume.data.max()) / 255, 1e-20)
    chroma = _coded(
        ndimage.uniform_filter(volume.data - luma, (1, 1, 2, 2), origin=(0, 0, -1, -1))[..., ::2, ::2],
        2 * scale,
    )
    chroma = smoothed(chroma.repeat(2, -2).repeat(2, -1), 0.6)[..., : luma.shape[-2], : luma.shape[-1]]
    return _coded(luma, scale) + chroma - np.tensordot(LUMA, chroma, 1)


def gamma(volume: Volume, strength: np.ndarray, rng: Generator) -> np.ndarray:
    low, top = min(0, volume.data.min()), _percentile(volume, 100)
    span = (top - low).clip(1e-20)
    return low + span * ((volume.data - low) / span + 0.02) ** (1 / (1 + 0.5 * strength))


def stripes(volume: Volume, strength: np.ndarray, rng: Generator) -> np.ndarray:
    rows = rng.standard_normal((*volume.data.shape[:-1], 1), np.float32)
    return volume.data + 0.03 * strength * _span(volume) * rows


def ripple(volume: Volume, strength: np.ndarray, rng: Generator) -> np.ndarray:
    """Interference: waves of one period, shared by all channels."""
    wave = np.sin(2 * np.pi * (np.arange(volume.shape[1]) / rng.uniform(3, 8) + rng.random()))
    return volume.data + 0.04 * strength * _span(volume) * wave[:, None].astype(np.float32)


def hot_pixels(volume: Volume, strength: np.ndarray, rng: Generator) -> np.ndarray:
    hit = rng.random(volume.data.shape, np.float32) < 0.004 * strength
    dead = rng.random(volume.data.shape, np.float32) < 0.3
    return np.where(hit, np.where(dead, _percentile(volume, 0), _percentile(volume, 100)), volume.data)


def loose_mask(volume: Volume, strength: np.ndarray, rng: Generator) -> np.ndarray:
    return grown(volume.inside, max(1, round(float(strength.mean()))))


def deep_mask(volume: Volume, strength: np.ndarray, rng: Generator) -> np.ndarray:
    mask = loose_mask(volume, strength, rng)
    mask[1:] |= volume.inside[:-1]
    mask[:-1] |= volume.inside[1:]
    return mask


def artefacts_for(plan: Plan) -> list[Artefact]:
    noise, edges, tightness = acquisition.noise, acquisition.edge_sharpness, acquisition.mask_tightness
    blatant = partial(Artefact, blatant=True)
    return [
        Artefact("blur", blur, (noise, edges), -1),
        *[Artefact("blur", partial(blur, axes=(1, 1, 1)), (noise, edges), -1)] * plan.volumetric,
        Artefact("blur", defocus, (edges, acquisition.peak_sharpness), -1),
        Artefact("sharpening", sharpening, (noise, edges)),
        Artefact("noise", read_noise, (noise,)),
        Artefact("noise", shot_noise, (noise,)),
        Artefact("contrast", gamma, (acquisition.noise_growth,), -1),
        *[Artefact("mask", loose_mask, (tightness,), -1)] * plan.masked,
        *[Artefact("mask", deep_mask, (tightness,), -1)] * (plan.masked and plan.volumetric),
        blatant("clipping", saturation, (acquisition.saturated_share,)),
        blatant("background", subtraction, (acquisition.black_share,)),
        blatant("background", flattening, (acquisition.black_share,)),
        blatant("bit depth", rounding, (acquisition.bit_depth,), -1),
        blatant(
            "compression", colour_compression if plan.rgb else compression, (acquisition.block_artefacts,)
        ),
        blatant("stripes", stripes, (acquisition.stripes,)),
        blatant("stripes", ripple, (acquisition.stripes,)),
        blatant("hot pixels", hot_pixels, (acquisition.hot_pixels,)),
        *(
            blatant("shading", partial(shading, axis=axis, sign=sign), (tilt,), sign)
            for axis, tilt in ((-1, acquisition.tilt_across), (-2, acquisition.tilt_down))
            for sign in (1, -1)
        ),
    ]
