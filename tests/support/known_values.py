"""Drawn cells whose measures are known, in µm. Each phantom gives its sample and the truth."""

import numpy as np
from scipy import ndimage

from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.measures import columns, measure_all

PIXELS = (0.2, 0.13)
NOISES = (3, 10, 20)  # SDs, beside a cell's glow of 100.
RADII = np.array([3.5, 8.0, 11.0])
OFFSET, GLOW, FWHM = 500, 100, 2.355


def measured(volume, plan):
    return dict(zip((column.name for column in columns(plan)), measure_all(volume, plan), strict=True))


class Canvas:
    """An ellipse, or an ellipsoid in planes 2.5 pixels apart, whose blur is twice as long along z."""

    def __init__(self, dimensions=2, pixel=0.2, noise=10, seed=0):
        self.dimensions, self.noise, self.random = dimensions, noise, np.random.default_rng(seed)
        self.deep, self.spacing = dimensions == 3, (2.5 * pixel if dimensions == 3 else pixel, pixel, pixel)
        halves = ((RADII + 1) / self.spacing).astype(int) * (self.deep, 1, 1)
        grids = np.ogrid[tuple(slice(-half, half + 1) for half in halves)]
        self.places = [
            (grid * step).astype(np.float32) for grid, step in zip(grids, self.spacing, strict=True)
        ]
        self.radius = self.distance((0, 0, 0), RADII)
        self.mask = self.radius <= 1
        self.size = 4 / 3 * np.pi * RADII.prod() if self.deep else np.pi * RADII[1:].prod()

    def distance(self, centre, units=(1, 1, 1)):
        return np.sqrt(sum(((p - c) / u) ** 2 for p, c, u in zip(self.places, centre, units, strict=True)))

    def centres(self, count, apart, within=0.7):
        found = []
        while len(found) < count:
            for _ in range(200):
                centre = self.random.uniform(-within, within, 3) * (0.6 * self.deep, 1, 1)
                if np.linalg.norm(centre) < within and all(
                    np.linalg.norm((centre * RADII - c)[1:]) > apart for c in found
                ):
                    found.append(centre * RADII)
                    break
            else:
                found = []
        return found

    def blurred(self, values, sigma):
        return ndimage.gaussian_filter(
            values.astype(np.float32), np.divide((2 * sigma, sigma, sigma), self.spacing)
        )

    def texture(self, sigma):
        field = self.blurred(self.random.normal(size=self.mask.shape), sigma)
        return field / field[self.mask].std()

    def balls(self, count, radius):
        centres = self.centres(count, 2 * radius + 2, 0.6)
        return self.blurred(sum(self.distance(centre) < radius for centre in centres), 0.1)

    def line(self, start, end, sigma):
        """A fibre of height 1, which ends at half height."""
        units = np.array([2, 1, 1])
        start, end = (np.multiply(point, (self.deep, 1, 1)) / units for point in (start, end))
        length = np.linalg.norm(end - start)
        offsets = [p / u - s for p, u, s in zip(self.places, units, start, strict=True)]
        along = sum(offset * step for offset, step in zip(offsets, (end - start) / length, strict=True))
        across = sum(offset**2 for offset in offsets) - along**2
        ends = np.clip(0.5 + (length / 2 - np.abs(along - length / 2)) / (2 * sigma), 0, 1)
        return np.exp(-across / (2 * sigma**2)) * ends

    def sample(self, *channels, masked=True):
        data = OFFSET + np.array(channels) * self.mask if masked else OFFSET + np.array(channels)
        data = (data + self.random.normal(0, self.noise, data.shape)).astype(np.float32)
        diameter = 2 * RADII[3 - self.dimensions :].prod() ** (1 / self.dimensions)
        plan = Plan(
            channels=tuple("AB"[: len(data)]),
            volumetric=self.deep,
            calibrated=True,
            spacing=self.spacing,
            object_size=diameter,
            shape=self.mask.shape,
            masked=masked,
        )
        return Volume(data, self.mask if masked else None, self.spacing), plan

    def share(self, signal, where):
        return signal[where & self.mask].sum() / signal[self.mask].sum()

    @property
    def glow(self):
        """Ratios take the mask's darkest part as their zero, so one end of the cell is unstained."""
        return GLOW * self.blurred(np.broadcast_to(self.places[2] > -0.7 * RADII[2], self.mask.shape), 0.3)


def plain(canvas):
    truth = {
        "volume" if canvas.deep else "area": canvas.size,
        "elongation": RADII[2] / RADII[1],
        "solidity": 1,
        "lobes": 1,
    }
    truth |= {
        "mean brightness": GLOW,
        "total brightness": GLOW * canvas.size,
        "flatness": RADII[1] / RADII[0],
    }
    if not canvas.deep:
        del truth["flatness"]
    return canvas.sample(GLOW * canvas.mask), truth | {"spot count": 0, "hole count": 0, "fibre length": 0}


def smoothly_textured(canvas):
    return canvas.sample(GLOW * (1 + 0.15 * canvas.texture(0.6))), {"spot count": 0, "hole count": 0}


def puncta(canvas, count=15, sigma=0.3):
    heights = sum(
        np.exp(-0.5 * canvas.distance(c, (2 * sigma, sigma, sigma)) ** 2)
        for c in canvas.centres(count, 2, 0.6)
    )
    signal = canvas.glow + 2 * GLOW * heights
    truth = {
        "spot count": count,
        "spot density": count / canvas.size,
        "spot size": FWHM * sigma,
        "spot contrast": 2 / 3,
    }
    return canvas.sample(signal), truth | {
        "share in spots": canvas.share(signal, heights > 0.5),
        "hole count": 0,
        "fibre length": 0,
    }


def nucleoli(canvas, count=3, radius=1.3):
    heights = canvas.balls(count, radius)
    signal = canvas.glow + 1.5 * GLOW * heights
    truth = {
        "spot count": count,
        "spot size": 2 * radius,
        "share in spots": canvas.share(signal, heights > 0.5),
    }
    return canvas.sample(signal), truth | {"hole count": 0, "fibre length": 0}


def vacuoles(canvas, count=4, radius=0.9):
    signal = GLOW * (1 - 0.9 * canvas.balls(count, radius))
    return canvas.sample(signal), {
        "hole count": count,
        "hole size": 2 * radius,
        "spot count": 0,
        "fibre length": 0,
    }


def filaments(canvas, sigma=0.25):
    """Three fibres that lean every way."""
    steps = canvas.random.uniform(-1, 1, (3, 3)) * (1.2 * canvas.deep, 1.2, 0) + (0, 0, 5.5)
    middles = [(0, y, 0.5) for y in (-3.6, 0, 3.6)]
    heights = sum(
        canvas.line(middle - step, middle + step, sigma) for middle, step in zip(middles, steps, strict=True)
    )
    signal, lengths = canvas.glow + 1.5 * GLOW * heights, 2 * np.linalg.norm(steps, axis=1)
    doubled = np.exp(2j * np.arctan2(steps[:, 1], steps[:, 2]))
    truth = {
        "fibre length": lengths.sum(),
        "fibre width": FWHM * sigma,
        "fibre alignment": abs(doubled @ lengths) / lengths.sum(),
    }
    return canvas.sample(signal), truth | {
        "share in fibres": canvas.share(signal, heights > 0.5),
        "spot count": 0,
        "hole count": 0,
    }


def branches(canvas, sigma=0.25):
    """A trunk with two branches."""
    lean = canvas.random.uniform(-2, 2)
    ends = [((0, 0, -8), (0, 0, 8)), ((0, 0, -3), (0.5, 5.5, lean - 3)), ((0, 0, 3), (-0.5, -5.5, lean + 3))]
    heights = np.max([canvas.line(*pair, sigma) for pair in ends], axis=0)
    length = sum(np.linalg.norm(np.subtract(*pair)) for pair in ends)
    return canvas.sample(GLOW * (1 + 1.5 * heights)), {"fibre length": length, "fibre branching": 2 / length}


def rimmed(canvas):
    depth = ndimage.distance_transform_edt(canvas.mask, canvas.spacing)
    signal = canvas.glow * (1 + 2 * np.exp(-depth / (0.25 * depth.max())))
    rim, weights = canvas.mask & (depth <= 0.25 * depth.max()), signal * canvas.mask
    places = np.broadcast_arrays(*canvas.places)
    centre = [np.average(place, weights=weights) for place in places]
    own, spread = (
        np.sqrt(np.average(canvas.distance(c) ** 2, weights=w))
        for c, w in (((0, 0, 0), canvas.mask), (centre, weights))
    )
    truth = {"rim enrichment": signal[rim].mean() / signal[canvas.mask].mean(), "spread": spread / own}
    return canvas.sample(signal), truth | {"displacement": np.linalg.norm(centre) / own}


def overlapping(canvas):
    first, second = (3 * GLOW * (canvas.distance((0, 0, x)) < 4.5) for x in (-1.5, 1.5))
    truth = {"Pearson's correlation (A, B)": np.corrcoef(first[canvas.mask], second[canvas.mask])[0, 1]}
    return canvas.sample(first, second), truth | {"Manders' overlap (A, B)": canvas.share(first, second > 0)}


def grainy(canvas, sigma=0.3):
    return canvas.sample(GLOW * (2 + 0.4 * canvas.texture(sigma))), {"grain size": FWHM * sigma}


def patchy(canvas):
    signal = 2 * canvas.glow * (1 + 0.3 * canvas.texture(0.5))
    return canvas.sample(signal), {"unevenness": signal[canvas.mask].std() / signal[canvas.mask].mean()}


def lobed(canvas):
    canvas.mask = sum(canvas.distance((0, y, x)) < 3 for y, x in ((-1, -5), (1, 0), (-1, 5))) > 0
    return canvas.sample(GLOW * canvas.mask), {"lobes": 3}


def field(canvas, count=6, radius=1.8):
    cells = sum(canvas.distance(c) < radius for c in canvas.centres(count, 2 * radius + 0.3, 0.8)) > 0
    size = 4 / 3 * np.pi * radius**3 if canvas.deep else np.pi * radius**2
    truth = {
        "cell count": count,
        "object size": size,
        "covered volume" if canvas.deep else "covered area": count * size,
    }
    return canvas.sample(GLOW * canvas.blurred(cells, 0.05), masked=False), truth | {"mean brightness": GLOW}


PHANTOMS = (
    plain,
    smoothly_textured,
    puncta,
    nucleoli,
    vacuoles,
    filaments,
    branches,
    rimmed,
    overlapping,
    grainy,
    patchy,
    lobed,
    field,
)


def errors(phantom, seeds, **settings):
    """For each measure, the mean's relative error; or, where the truth is 0, the mean itself."""
    drawn = [phantom(Canvas(seed=seed, **settings)) for seed in seeds]
    found = [measured(*sample) for sample, _ in drawn]
    means = {
        name: (np.mean([row[name] for row in found]), np.mean([truth[name] for _, truth in drawn]))
        for name in drawn[0][1]
    }
    return {name: (value / true - 1 if true else value, bool(true)) for name, (value, true) in means.items()}
