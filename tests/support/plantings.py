"""Each family's change, planted in one channel of any cell."""

from dataclasses import replace

import numpy as np
from scipy import ndimage


class Planting:
    """Sizes are in pixels, and heights follow the channel's own signal."""

    def __init__(self, volume, channel, random):
        self.volume, self.channel, self.random = volume, channel, random
        self.image, inside = volume.data[channel], volume.inside
        self.floor, top = np.percentile(self.image[inside], (1, 99))
        self.height = top - self.floor
        self.stretch = np.array([volume.spacing[0] / volume.spacing[2] / 2, 1, 1])
        self.places = np.moveaxis(np.indices(volume.shape, np.float32), 0, -1) * self.stretch.astype(
            np.float32
        )
        padded = np.pad(inside, [(len(inside) > 1,) * 2, (1, 1), (1, 1)] * np.ones((3, 2), int))
        depth = ndimage.distance_transform_edt(padded, volume.spacing)
        self.depth = depth[(slice(1, -1) if len(inside) > 1 else slice(None)), 1:-1, 1:-1] / depth.max()

    def centre(self, where=True):
        return self.random.choice(self.places[(self.depth > 0.35) & where])

    def squares(self, where=True):
        return np.square(self.places - self.centre(where)).sum(axis=-1)

    def changed(self, image):
        data = self.volume.data.copy()
        data[self.channel] = image
        return replace(self.volume, data=data)

    def scaled(self, gain):
        """With the mean kept, so that only the pattern changes."""
        signal, inside = self.image - self.floor, self.volume.inside
        return self.changed(
            self.floor + signal * gain * signal[inside].mean() / (signal * gain)[inside].mean()
        )

    def spots(self):
        return self.changed(self.image + self.height * sum(np.exp(-self.squares() / 4.5) for _ in range(8)))

    def fibres(self):
        heights = 0
        for angle in self.random.uniform(0, np.pi, 4):
            offsets = self.places - self.centre()
            along = offsets @ (0, np.sin(angle), np.cos(angle))
            heights = np.maximum(
                heights, np.exp((along**2 - np.square(offsets).sum(axis=-1)) / 2.9) * (abs(along) < 20)
            )
        return self.changed(self.image + 0.7 * self.height * heights * self.volume.inside)

    def holes(self):
        smooth = ndimage.gaussian_filter(self.image, 2 / self.stretch)
        bright = smooth >= np.percentile(smooth[self.depth > 0.35], 75)
        heights = np.max([np.exp(-((self.squares(bright) / 9) ** 2)) for _ in range(4)], axis=0)
        return self.changed(self.floor + (self.image - self.floor) * (1 - 0.9 * heights))

    def radial(self):
        return self.scaled(1 + 1.5 * np.exp(-self.depth / 0.25))

    def brightness(self):
        return self.changed(self.floor + 2 * (self.image - self.floor))

    def granularity(self):
        grain = ndimage.gaussian_filter(self.random.normal(size=self.image.shape), 1.2 / self.stretch)
        return self.scaled(np.exp(0.3 * grain / grain.std()))


FAMILIES = ("spots", "fibres", "holes", "radial", "brightness", "granularity")
