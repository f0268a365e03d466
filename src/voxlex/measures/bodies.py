"""Finding compact bright or dark bodies, from a pixel or two across up to nucleoli.

A body is a peak of one octave's band that stands out from both the noise and the texture, and whose outline
at half its height closes nearby. Edges and fibres have such peaks too, but no such outline.
"""

from dataclasses import dataclass

import numpy as np

from voxlex.core.jit import kernel
from voxlex.measures.pyramid import LEVELS, Octave

Levels = tuple[float, float, np.ndarray, float]
"""A channel's floor, its span from there to the top, its noise by level, and the spread of its values."""

_NOISE_SDS = 5.0
_TEXTURE_SDS = 5.0
_SPREAD_SDS = 2.0  # A band shows about a third of a body's height.
_FAINTEST = 0.1  # The least height, as a share of the channel's span.
_LEAST_CONTRAST = 0.3  # The least height, as a share of the surroundings' level above the floor.
# In pixels of the octave: where the surroundings are read, and how far an outline may reach.
_RING, _REACH = 5.0, 6
_OUTLINE, _SADDLE, _RISE = 0.45, 0.75, 0.1  # Shares of the height.
_LONGEST = 2.2  # Length over width.
_RAYS = np.array([(np.sin(angle), np.cos(angle)) for angle in np.arange(16) * np.pi / 8])
_Z, _Y, _X, _RADIUS, _HALF_DEPTH, _CONTRAST, _STRENGTH = range(7)


@dataclass(frozen=True, eq=False)
class Bodies:
    """The bodies of one channel: their count, mean diameter and contrast, and ZYX picture."""

    count: int
    diameter: float
    contrast: float
    picture: np.ndarray


def least_band(octave: Octave, levels: Levels, texture_sds: float) -> float:
    """What stands out from the texture. Large bodies swamp their band, but not the values' spread."""
    return min(octave.texture, _SPREAD_SDS / _TEXTURE_SDS * levels[3]) * texture_sds


def find_bodies(
    data: np.ndarray, octaves: list[Octave], levels: Levels, largest: float, *, sign: int
) -> Bodies:
    """Bright bodies with `sign` 1, and dark ones with -1, up to the radius `largest`."""
    floor, span, noise, _ = levels
    spacing, found = octaves[0].grid.spacing, []
    for index, octave in enumerate(octaves):
        grid, finer = octave.grid, octaves[max(index - 2, 0)]
        least = np.maximum(_NOISE_SDS * grid.noise_gain * noise, least_band(octave, levels, _TEXTURE_SDS))
        peaks = _find(octave.image, octave.band, sign, least, floor, span, grid.steps, grid.spacing)
        if len(peaks):
            # The outline is read from a sharper image than the one that found it.
            image = np.where(finer.grid.inside, data, np.float32(np.nan)) if index < 2 else finer.image
            _refine(peaks, image, sign, floor, finer.grid.steps, grid.steps[2], spacing)
            found.append(peaks[peaks[:, _RADIUS] <= largest])
    picture = np.zeros(data.shape, bool)
    if not any(map(len, found)):
        return Bodies(0, np.nan, np.nan, picture)
    rows = np.concatenate(found)
    rows = rows[np.argsort(-rows[:, _STRENGTH], kind="stable")]
    rows = rows[_paint(rows, spacing, picture)]
    means = rows.sum(axis=0) / len(rows)
    return Bodies(len(rows), 2 * means[_RADIUS], means[_CONTRAST], picture & octaves[0].grid.inside)


@kernel
def _find(
    image: np.ndarray,
    band: np.ndarray,
    sign: int,
    least: np.ndarray,
    floor: float,
    span: float,
    steps: np.ndarray,
    spacing: np.ndarray,
) -> np.ndarray:
    """A row for each body of one octave, with its centre in voxels of the first."""
    depth, height, width = band.shape
    rows, count = np.empty((16, 7)), 0
    lowest, signed = np.float32(max(least.min(), 0.2 * _FAINTEST * span)), np.float32(sign)
    reach = (min(depth - 1, int(2.5 * _REACH * spacing[2] / spacing[0]) + 1), _REACH, _REACH)
    seen = np.zeros((2 * reach[0] + 3, 2 * _REACH + 3, 2 * _REACH + 3), np.bool_)
    front, heights, ring = np.empty((seen.size, 3), np.int64), np.empty(seen.size), np.empty(len(_RAYS))
    for z in range(depth):
        for y in range(1, height - 1):
            for x in range(1, width - 1):
                strength = signed * band[z, np.uint64(y), np.uint64(x)]
                if strength <= lowest or not _is_peak(band, signed, z, y, x):
                    continue
                level = image[z, y, x] - band[z, y, x]
                if strength <= least[int(LEVELS * np.sqrt(min(max((level - floor) / span, 0.0), 0.999)))]:
                    continue
                base = _ring(image[z], y, x, _RING, _RING * spacing[2] / spacing[1], ring)
                rise = sign * (image[z, y, x] - base)
                if not rise > max(0.5 * _FAINTEST * span, 0.7 * _LEAST_CONTRAST * (base - floor)):
                    continue
                half_depth = _outline(image, sign, (z, y, x), rise, reach, spacing, seen, front, heights)
                if half_depth < 0:
                    continue
                if count == len(rows):
                    rows = np.concatenate((rows, rows))
                dy = _vertex(band[z, y - 1, x], band[z, y, x], band[z, y + 1, x])
                dx = _vertex(band[z, y, x - 1], band[z, y, x], band[z, y, x + 1])
                dz = (
                    _vertex(band[z - 1, y, x], band[z, y, x], band[z + 1, y, x]) if 0 < z < depth - 1 else 0.0
                )
                row, count = rows[count], count + 1
                row[_Z], row[_Y], row[_X] = (z + dz) * steps[0], (y + dy) * steps[1], (x + dx) * steps[2]
                row[_HALF_DEPTH], row[_STRENGTH] = half_depth, strength
    return rows[:count]


@kernel
def _is_peak(band: np.ndarray, sign: float, z: int, y: int, x: int) -> bool:
    value = sign * band[z, y, x]
    if sign * band[z, y, x - 1] > value or sign * band[z, y, x + 1] > value:
        return False
    for k in range(max(z - 1, 0), min(z + 2, len(band))):
        for j in range(y - 1, y + 2):
            for i in range(x - 1, x + 2):
                if sign * band[k, j, i] > value:
                    return False
    return True


@kernel
def _vertex(before: float, at: float, after: float) -> float:
    bend = before + after - 2 * at
    return (before - after) / (2 * bend) if bend else 0.0


@kernel
def _ring(plane: np.ndarray, y: float, x: float, across: float, down: float, values: np.ndarray) -> float:
    """The median on an ellipse; NaN if most of it is outside the mask."""
    count = 0
    for ray in range(len(_RAYS)):
        row, column = y + down * _RAYS[ray, 0], x + across * _RAYS[ray, 1]
        if not (0 <= row < plane.shape[0] - 1 and 0 <= column < plane.shape[1] - 1):
            continue
        j, i = int(row), int(column)
        upper = plane[j, i] + (plane[j, i + 1] - plane[j, i]) * (column - i)
        lower = plane[j + 1, i] + (plane[j + 1, i + 1] - plane[j + 1, i]) * (column - i)
        value = upper + (lower - upper) * (row - j)
        if not np.isnan(value):
            place, count = count, count + 1
            while place and values[place - 1] > value:
                values[place], place = values[place - 1], place - 1
            values[place] = value
    return (values[(count - 1) // 2] + values[count // 2]) / 2 if count >= 5 else np.nan


@kernel
def _outline(
    image: np.ndarray,
    sign: int,
    centre: tuple[int, int, int],
    rise: float,
    reach: tuple[int, int, int],
    spacing: np.ndarray,
    seen: np.ndarray,
    front: np.ndarray,
    heights: np.ndarray,
) -> float:
    """Flood a peak from its top down. Half its extent along z, or -1 if it is not a compact body.

    The flood ends at about half height or, for a bright body, where it would climb a neighbour.
    """
    z, y, x = centre
    seen[:] = False
    seen[reach[0] + 1, reach[1] + 1, reach[2] + 1] = True
    front[0], heights[0], waiting, lowest = 0, 1.0, 1, 1.0
    count = sy = sx = syy = sxx = sxy = 0.0
    first = last = 0
    while waiting:
        best = 0
        for other in range(1, waiting):
            if heights[other] > heights[best]:
                best = other
        k, j, i, height = front[best, 0], front[best, 1], front[best, 2], heights[best]
        if height > lowest + _RISE and lowest < 1 - _RISE:
            if lowest > _SADDLE or sign < 0:
                return -1.0
            break
        if height > 1.3 or abs(j) == reach[1] or abs(i) == reach[2] or abs(k) == reach[0] < len(image) - 1:
            return -1.0
        waiting, lowest = waiting - 1, min(lowest, height)
        heights[best] = heights[waiting]
        for axis in range(3):
            front[best, axis] = front[waiting, axis]
        count, sy, sx, syy, sxx, sxy = count + 1, sy + j, sx + i, syy + j * j, sxx + i * i, sxy + i * j
        first, last = min(first, k), max(last, k)
        for dk, dj, di in _STEPS:
            c, b, a = k + dk, j + dj, i + di
            if seen[c + reach[0] + 1, b + reach[1] + 1, a + reach[2] + 1] or not 0 <= z + c < len(image):
                continue
            seen[c + reach[0] + 1, b + reach[1] + 1, a + reach[2] + 1] = True
            within = 0 <= y + b < image.shape[1] and 0 <= x + a < image.shape[2]
            value = 1 + sign * (image[z + c, y + b, x + a] - image[z, y, x]) / rise if within else np.nan
            if value > _OUTLINE:
                front[waiting, 0], front[waiting, 1], front[waiting, 2], heights[waiting] = c, b, a, value
                waiting += 1
            elif sign < 0 and np.isnan(value) and not c:  # A bay in the edge is no hole.
                return -1.0
    aspect = spacing[1] / spacing[2]
    yy, xx = (syy / count - (sy / count) ** 2 + 1 / 12) * aspect**2, sxx / count - (sx / count) ** 2 + 1 / 12
    skew = np.hypot(yy - xx, 2 * (sxy / count - sx * sy / count**2) * aspect)
    if yy + xx + skew > _LONGEST**2 * (yy + xx - skew):
        return -1.0
    return (last - first + 1) * spacing[0] / 2


_STEPS = ((-1, 0, 0), (1, 0, 0), *((0, j, i) for j in (-1, 0, 1) for i in (-1, 0, 1) if j or i))


@kernel
def _refine(
    rows: np.ndarray,
    image: np.ndarray,
    sign: int,
    floor: float,
    steps: np.ndarray,
    scale: int,
    spacing: np.ndarray,
) -> None:
    """Fill in each body's radius and contrast, from its median profile in the focal plane."""
    ring, pixel = np.empty(len(_RAYS)), scale / steps[2]
    aspect = spacing[2] * steps[2] / (spacing[1] * steps[1])
    for row in rows:
        plane = image[min(round(row[_Z] / steps[0]), len(image) - 1)]
        y, x = row[_Y] / steps[1], row[_X] / steps[2]
        base = _ring(plane, y, x, _RING * pixel, _RING * pixel * aspect, ring)
        radius = 0.5 * pixel
        top = _ring(plane, y, x, radius, radius * aspect, ring) if scale > 1 else plane[round(y), round(x)]
        row[_RADIUS], row[_CONTRAST], last = (
            np.inf,
            abs(top - base) / (max(top, base) - min(floor, top, base)),
            1.0,
        )
        if not sign * (top - base) > 0:
            continue
        while radius < _RING * pixel:
            radius += 0.25 * pixel
            height = (_ring(plane, y, x, radius, radius * aspect, ring) - base) / (top - base)
            if height < 0.5:
                radius -= 0.25 * pixel * (0.5 - height) / (last - height)
                row[_RADIUS] = radius * spacing[2] * steps[2]
                break
            last = height


@kernel
def _paint(rows: np.ndarray, spacing: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """Draw the bodies, strongest first, but none that overlaps a stronger one much. Which were drawn."""
    kept, centres = np.zeros(len(rows), np.bool_), np.zeros(picture.shape, np.bool_)
    for index, row in enumerate(rows):
        z, y, x = min(round(row[_Z]), len(picture) - 1), round(row[_Y]), round(row[_X])
        if not picture[z, y, x] and not _ellipsoid(row, spacing, centres, False):
            _ellipsoid(row, spacing, picture, True)
            kept[index] = centres[z, y, x] = picture[z, y, x] = True
    return kept


@kernel
def _ellipsoid(row: np.ndarray, spacing: np.ndarray, picture: np.ndarray, draw: bool) -> bool:
    """Whether a body covers any of the picture's voxels; with `draw` they are then all set."""
    c, b, a = row[_HALF_DEPTH] / spacing[0], row[_RADIUS] / spacing[1], row[_RADIUS] / spacing[2]
    covers = False
    for z in range(max(int(row[_Z] - c), 0), min(int(row[_Z] + c) + 1, picture.shape[0])):
        for y in range(max(int(row[_Y] - b), 0), min(int(row[_Y] + b) + 1, picture.shape[1])):
            for x in range(max(int(row[_X] - a), 0), min(int(row[_X] + a) + 1, picture.shape[2])):
                if ((z - row[_Z]) / c) ** 2 + ((y - row[_Y]) / b) ** 2 + ((x - row[_X]) / a) ** 2 <= 1:
                    covers |= picture[z, y, x]
                    picture[z, y, x] |= draw
    return covers
