"""One change of each family, to plant in real cells. They share no code with the measures.

A plant takes a CZYX image, the cell's ZYX region, a channel and a generator, and gives the image and region.
"""

import numpy as np
from scipy import ndimage

from benchmarks.changes import noise_of


def _stretched(image, region, factors):
    factors = (factors[0] if len(region) > 1 else 1, *factors[1:])
    # Without interpolation, which would smooth the noise.
    return ndimage.zoom(image, (1, *factors), order=0), ndimage.zoom(region, factors, order=0)


def larger(image, region, channel, rng):
    return _stretched(image, region, (1.3, 1.3, 1.3))


def longer(image, region, channel, rng):
    _, y, x = np.nonzero(region)
    return _stretched(image, region, (1, 1.3, 0.77) if y.std() > x.std() else (1, 0.77, 1.3))


def _scaled(image, channel, factors):
    """The channel's signal above its background, multiplied."""
    image, background = image.copy(), np.percentile(image[channel], 3)
    image[channel] = background + (image[channel] - background) * factors
    return image


def _reshaped(image, region, channel, factors):
    """The same, but with the noise and the mean as they were."""
    image, level = image.copy(), ndimage.gaussian_filter(image[channel], (0, 1, 1))
    signal = (level - np.percentile(level, 3)).clip(0)
    image[channel] += signal * (factors * signal[region].sum() / (signal * factors)[region].sum() - 1)
    return image.clip(0)


def _added(image, region, channel, pattern):
    image, values = image.copy(), image[channel][region]
    image[channel] += pattern * 1.2 * (np.percentile(values, 99) - np.percentile(image[channel], 3))
    return image


def _places(region, count, rng, depth=2):
    deep = ndimage.binary_erosion(region, np.ones((1, 3, 3)), iterations=depth)
    places = np.argwhere(deep if deep.any() else region)
    return places[rng.integers(len(places), size=count)]


def _bumps(shape, places, sigma):
    """Gaussians of height 1."""
    points = np.zeros(shape)
    points[tuple(np.transpose(places))] = 1
    return np.exp(-(ndimage.distance_transform_edt(points == 0, (1.5, 1, 1)) ** 2) / (2 * sigma**2))


def _width(region):
    return np.sqrt(region.any(axis=0).sum())


def brighter(image, region, channel, rng):
    return _scaled(image, channel, 2), region


def dimmer(image, region, channel, rng):
    return _scaled(image, channel, 0.5), region


def spots(image, region, channel, rng):
    places = _places(region, 5 + region.sum() // 2000, rng)
    return _added(image, region, channel, _bumps(region.shape, places, 1.2)), region


def fibres(image, region, channel, rng):
    lines, reach = [], min(30, 0.45 * _width(region))
    for middle in _places(region, 2 + region.sum() // 3000, rng, 3):
        angle = rng.uniform(0, np.pi)
        lines.append(middle + np.outer(np.arange(-reach, reach, 0.5), (0, np.sin(angle), np.cos(angle))))
    points = np.concatenate(lines).round().astype(int).clip(0, np.subtract(region.shape, 1))
    return _added(image, region, channel, _bumps(region.shape, points, 1.0) * region), region


def holes(image, region, channel, rng):
    level = ndimage.gaussian_filter(image[channel], (0, 2, 2))
    bright = region & (level > np.percentile(level[region], 40))
    places = _places(bright, 3 + int(_width(region) ** 2 / 800), rng)
    return _reshaped(image, region, channel, 1 - 0.85 * _bumps(region.shape, places, 1.7)), region


def _depth(region):
    depth = np.stack([ndimage.distance_transform_edt(np.pad(plane, 1))[1:-1, 1:-1] for plane in region])
    return depth / depth.max()


def to_the_rim(image, region, channel, rng):
    return _reshaped(image, region, channel, 1 - 0.75 * _depth(region)), region


def to_the_centre(image, region, channel, rng):
    return _reshaped(image, region, channel, 0.25 + 0.75 * _depth(region)), region


def into_the_nucleus(image, region, channel, rng):
    """The nucleus is where the channel of DNA, which comes first, is bright."""
    dna = ndimage.gaussian_filter(image[0], (0, 1.5, 1.5))
    nucleus = (dna > (np.percentile(dna, 3) + np.percentile(dna, 99)) / 2).astype(float)
    return _reshaped(image, region, channel, 1 + 2 * ndimage.gaussian_filter(nucleus, (0, 1, 1))), region


def apart(image, region, channel, rng):
    """Spots in this channel and the one before it, at different places."""
    return spots(spots(image, region, channel, rng)[0], region, channel - 1, rng)


def together(image, region, channel, rng):
    seed = rng.integers(2**31)
    image, _ = spots(image, region, channel, np.random.default_rng(seed))
    return spots(image, region, channel - 1, np.random.default_rng(seed))


def nothing(image, region, channel, rng):
    return image, region


def smoother(image, region, channel, rng):
    image, core = image.copy(), ndimage.binary_erosion(region, np.ones((1, 3, 3)), iterations=2).astype(float)
    even = ndimage.gaussian_filter(image[channel] * core, (0, 2, 2))
    even /= ndimage.gaussian_filter(core, (0, 2, 2)).clip(1e-6)
    image[channel] = np.where(core > 0, even + rng.normal(0, noise_of(image[[channel]])[0]), image[channel])
    return image.clip(0), region


# Each plant's family, and the measures that may state it, with their directions.
TRUTHS = {
    larger: ("size", {"volume": "higher", "area": "higher", "covered share": "higher"}),
    longer: ("shape", {"elongation": "higher", "flatness": "higher"}),
    brighter: ("brightness", {"": "higher"}),
    dimmer: ("brightness", {"": "lower"}),
    spots: ("spots", {"spot size": None, "": "higher"}),
    fibres: ("fibres", {"fibre width": None, "": "higher"}),
    holes: ("holes", {"hole size": None, "": "higher"}),
    to_the_rim: ("radial", {"rim enrichment": "higher", "spread": "higher"}),
    to_the_centre: ("radial", {"rim enrichment": "lower", "spread": "lower"}),
    into_the_nucleus: ("compartment", {"": "higher"}),
    together: ("colocalisation", {"": "higher"}),
    smoother: ("granularity", {"grain size": "higher", "": "lower"}),
}
