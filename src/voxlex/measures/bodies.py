"""Finding compact bright or dark bodies, from a pixel or two across up to nucleoli.

A body is a peak of one octave's band that stands out from both the noise and the texture, and whose outline
at half its height closes nearby. Edges and fibres have such peaks too, but no such outline.
"""

from dataclasses import dataclass

import numpy as np

from voxlex.core.jit import kernel
from voxlex.measures.pyramid import LEVELS, Levels, Octave

_NOISE_SDS, _TEXTURE_SDS = 5.5, 5.0
_FAINTEST = 0.1  # The least height, as a share of the channel's span.
_LEAST_CONTRAST = 0.3  # The least height, as a share of the surroundings' level above the floor.
# In pixels of the octave: where the surroundings are read, and how far an outline may reach.
_RING, _REACH = 5.0, 6
_OUTLINE, _SADDLE, _RISE = 0.45, 0.68, 0.1  # Shares of the height.
_LONGEST = 2.4  # Length over width.
_WIDEST_FIBRE = 5  # The radius, in pixels, up to which a body on a fibre is a knot in it.
_RAYS = np.array([(np.sin(angle), np.cos(angle)) for angle in np.arange(16) * np.pi / 8])
_Z, _Y, _X, _RADIUS, _HALF_DEPTH, _CONTRAST, _STRENGTH = range(7)


@dataclass(frozen=True, eq=False)
class Bodies:
    """The bodies of one channel: their count, mean diameter and contrast, and ZYX picture."""

    count: int
    diameter: float
    contrast: float
    picture: np.ndarray


def find_bodies(
    data: np.ndarray,
    octaves: list[Octave],
    levels: Levels,
    largest: float,
    *,
    sign: int,
    fibres: np.ndarray | None = None,
) -> Bodies:
    """Bright bodies with `sign` 1 and dark ones with -1, up to the radius `largest`, but no part of `fibres`."""
    spacing, found = octaves[0].grid.spacing, []
    for index, octave in enumerate(octaves):
        grid, least = octave.grid, levels.least_band(octave, _NOISE_SDS, _TEXTURE_SDS)
        rows = _find(
            octave.image,
            octave.band,
            grid.inside,
            sign,
            least,
            levels.floor,
            levels.span,
            grid.steps,
            grid.spacing,
        )
        if len(rows):
            # The outline is read from a sharper image than the one that found it.
            finer = octaves[max(index - 2, 0)]
            image = finer.image if index > 1 else data
            _refine(
                rows, image, finer.grid.inside, sign, levels.floor, finer.grid.steps, grid.steps[2], spacing
            )
            rows = rows[rows[:, _RADIUS] <= largest]
            if fibres is not None:
                narrow = rows[:, _RADIUS] < _WIDEST_FIBRE * spacing[2]
                rows = rows[~(narrow & fibres[*np.rint(rows[:, :3].T).astype(int)])]
            found.append(rows)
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
    inside: np.ndarray,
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
                base = _ring(image[z], inside[z], y, x, _RING, spacing[2] / spacing[1], ring)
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
def _ring(
    plane: np.ndarray,
    inside: np.ndarray,
    y: float,
    x: float,
    radius: float,
    aspect: float,
    values: np.ndarray,
) -> float:
    """The median on an ellipse; NaN if most of it is outside the mask."""
    count = 0
    for ray in range(len(_RAYS)):
        row, column = y + radius * aspect * _RAYS[ray, 0], x + radius * _RAYS[ray, 1]
        if not (0 <= row < plane.shape[0] - 1 and 0 <= column < plane.shape[1] - 1):
            continue
        j, i = int(row), int(column)
        upper = plane[j, i] + (plane[j, i + 1] - plane[j, i]) * (column - i)
        lower = plane[j + 1, i] + (plane[j + 1, i + 1] - plane[j + 1, i]) * (column - i)
        value = upper + (lower - upper) * (row - j)
        if inside[j, i] and inside[j, i + 1] and inside[j + 1, i] and inside[j + 1, i + 1]:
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
    """Flood a peak from its top down. Over half its extent along z, or -1 if it is not a compact body.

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
        if height > lowest + _RISE and lowest < _SADDLE and sign > 0:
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
    return (last - first + 2) * spacing[0] / 2


_STEPS = ((-1, 0, 0), (1, 0, 0), *((0, j, i) for j in (-1, 0, 1) for i in (-1, 0, 1) if j or i))


@kernel
def _refine(
    rows: np.ndarray,
    image: np.ndarray,
    inside: np.ndarray,
    sign: int,
    floor: float,
    steps: np.ndarray,
    scale: int,
    spacing: np.ndarray,
) -> None:
    """Fill in each body's radius and contrast from its median profile in the focal plane, and its depth."""
    ring, pixel = np.empty(len(_RAYS)), scale / steps[2]
    aspect = spacing[2] * steps[2] / (spacing[1] * steps[1])
    for row in rows:
        z, y, x = round(row[_Z] / steps[0]), row[_Y] / steps[1], row[_X] / steps[2]
        plane, within, radius = image[z], inside[z], 0.5 * pixel
        base = _ring(plane, within, y, x, _RING * pixel, aspect, ring)
        top = _ring(plane, within, y, x, radius, aspect, ring) if scale > 2 else plane[round(y), round(x)]
        row[_RADIUS], last = np.inf, 1.0
        row[_CONTRAST] = abs(top - base) / (max(top, base) - min(floor, top, base))
        while radius < _RING * pixel and sign * (top - base) > 0:
            radius += 0.25 * pixel
            height = (_ring(plane, within, y, x, radius, aspect, ring) - base) / (top - base)
            if height < 0.5:
                row[_RADIUS] = (
                    (radius - 0.25 * pixel * (0.5 - height) / (last - height)) * spacing[2] * steps[2]
                )
                break
            last = height
        planes = 0.0
        for way in (-1, 1):
            k, last = z + way, 1.0
            while 0 <= k < len(image) and inside[k, round(y), round(x)]:
                height = (image[k, round(y), round(x)] - base) / (top - base)
                if not height > 0.5:
                    planes += (last - 0.5) / (last - height) - 0.5
                    break
                k, last, planes = k + way, height, planes + 1
        row[_HALF_DEPTH] = min(row[_HALF_DEPTH], (planes + 1) * steps[0] * spacing[0] / 2)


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
