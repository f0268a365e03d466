"""Cells around their nuclei. Lengths are shares of the typical nucleus's radius."""

import math
from collections.abc import Iterable

import numpy as np
from skimage.segmentation import watershed

from voxlex.core.image import Spacing
from voxlex.imaging.blur import gaussian
from voxlex.imaging.distance import nearest
from voxlex.segmentation.nuclei import lateral_radius

METHODS = "Cells were grown from the nuclei by a watershed on distance and on the other channels' intensity."
BLUR, CLOUD_BLUR = 0.1, 0.7
# Under this blur, separate spots keep less than this share of their signal in place.
SPOT_BLUR, SPOTS_KEEP = 0.4, 0.7
# Every cell gets the ring, even with an unstained cytoplasm, and none goes beyond the reach.
RING, REACH = 0.4, 4.0
# A cell ends where the signal falls to this share of that next to the nuclei, or to this many SDs of noise.
EDGE, LEAST_SNR = 0.25, 4


class Surroundings:
    """The space around a field's nuclei, given as a ZYX label image that is not empty."""

    def __init__(self, nuclei: np.ndarray, spacing: Spacing) -> None:
        self.nuclei, self.steps = nuclei, np.divide(spacing, lateral_radius(nuclei) * spacing[2])
        self.distance = nearest(nuclei, self.steps.tolist(), REACH)[1]
        self.beyond = self.distance > max(RING, 1.5 * self.steps[2])
        self.beside = self.beyond & (self.distance < 2 * max(RING, 1.5 * self.steps[2]))

    def signal(self, channel: np.ndarray) -> np.ndarray:
        """A smoothed channel above its background, and zero where that may be noise."""
        sigmas = np.maximum(BLUR / self.steps, (0, 1, 1))
        smooth = gaussian(channel, sigmas.tolist())
        smooth -= np.percentile(smooth[:, ::2, ::2], 5)
        noise = 1.05 * np.median(np.abs(np.diff(channel[:, ::4], axis=2)))
        averaged = np.clip(2 * math.sqrt(math.pi) * sigmas, 1, channel.shape).prod()
        # The background's percentile lies under two SDs below its mean.
        return np.where(smooth > (LEAST_SNR + 2) * noise / math.sqrt(averaged), smooth, 0)

    def share_outside(self, channel: np.ndarray) -> float:
        """How much of a channel's signal lies clear of the nuclei. One without signal has none there."""
        signal = self.signal(channel)
        if np.count_nonzero(signal) < np.count_nonzero(self.nuclei) / 50:
            return 0.0
        outside = signal[self.beyond & np.isfinite(self.distance)].sum(dtype=float)
        return float(outside / (outside + signal[~self.beyond].sum(dtype=float) or 1))

    def cytoplasm(self, channels: Iterable[np.ndarray]) -> np.ndarray:
        """The strongest of these channels at each voxel, as a share of its level beside the nuclei."""
        strongest = np.zeros(self.nuclei.shape, np.float32)
        for signal in map(self.signal, channels if self.beside.any() else ()):
            if self._is_spotted(signal):  # Then the cell is the cloud that the spots make.
                signal = gaussian(signal * self.beyond, (CLOUD_BLUR / self.steps).tolist())
            # A channel that is mostly nuclear must not pass its haze off as cytoplasm.
            level = max(np.percentile(signal[self.beside], 60), signal[self.nuclei > 0].mean() / 5)
            np.maximum(strongest, signal / (level or np.inf), out=strongest)
        return strongest

    def _is_spotted(self, signal: np.ndarray) -> bool:
        kept = np.minimum(gaussian(signal, (0, *SPOT_BLUR / self.steps[1:])), signal)
        return bool(kept[self.beyond].sum() < SPOTS_KEEP * signal[self.beyond].sum())

    def grow(self, cytoplasm: np.ndarray) -> np.ndarray:
        """A label image in which each cell has its nucleus's number, and holds all of it."""
        within = ~self.beyond | ((cytoplasm > EDGE) & np.isfinite(self.distance))
        return watershed(np.minimum(self.distance, REACH) - np.sqrt(cytoplasm), self.nuclei, mask=within)
