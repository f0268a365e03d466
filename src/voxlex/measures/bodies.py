"""Finding compact bright or dark bodies, from a pixel or two across up to nucleoli.

A body is a peak of one octave's band that stands out from both the noise and the texture, and whose outline
at half its height closes nearby. Edges and fibres have such peaks too, but no such outline.
"""

from dataclasses import dataclass

import numpy as np

from voxlex.core.jit import kernel
from voxlex.measures.pyramid import LEVELS, Levels, Octave

_NOISE_SDS, _LOCAL_SDS = 5.5, 3.5
_TEXTURE_SDS = {1: 5.3, -1: 4.3}  # A hole can be no deeper than the signal is high.
_FAINTEST = 0.1  # The least height, as a share of the channel's span.
_LEAST_CONTRAST = (0.2, 0.3)  # Of a spot and a hole, as a share of the surroundings' level above the floor.
# In pixels of the octave: where the surroundings are read, and how far an outline may reach.
_RING, _REACH = 5.0, 6
_OUTLINE, _SADDLE, _RISE = 0.45, 0.68, 0.1  # Shares of the height.
_LEAST_GAIN, _MOST_GAIN = 0.7, 2.2  # A body's height unsmoothed, over that in its octave.
_LONGEST = 2.4  # Length over width.
_WIDEST_FIBRE = 5  # The radius, in pixels, up to which a body on a fibre is a knot in it.
_FLAT_TOPPED = 20  # Pixels a plane. A larger body may peak off its centre, which its outline then gives.
_WALL = 3.5  # Pixels.
_NO_BODY = (0.0, 0.0, 0.0, 0.0, 0.0)
_STEPS = np.array([(-1, 0, 0), (1, 0, 0), *((0, j, i) for j in (-1, 0, 1) for i in (-1, 0, 1) if j or i)])
_RAYS = np.array([(np.sin(angle), np.cos(angle)) for angle in np.arange(16) * np.pi / 8])
_Z, _Y, _X, _RADIUS, _HALF_DEPTH, _CONTRAST, _STRENGTH, _HEIGHT, _GAIN = range(9)


@dataclass(frozen=True, eq=False)
class Bodies:
    """The bodies of one channel: a row for each, and their ZYX picture."""

    rows: np.ndarray
    picture: np.ndarray

    @property
    def count(self) -> int:
        return len(self.rows)

    @property
    def diameter(self) -> float:
        return 2 * self.rows[:, _RADIUS].sum() / self.count

    @property
    def contrast(self) -> float:
        return self.rows[:, _CONTRAST].sum() / self.count

    def with_walls(self, spacing: np.ndarray) -> np.ndarray:
        """The picture, with each body grown by the width of a fibre."""
        picture = np.zeros_like(self.picture)
        for row in self.rows:
            row = row.copy()
            row[[_RADIUS, _HALF_DEPTH]] += _WALL * spacing[2]
            _ellipsoid(row, spacing, picture, True)
        return picture


def find_bodies(
    data: np.ndarray,
    octaves: list[Octave],
    levels: Levels,
    largest: float,
    *,
    sign: int,
    fibres: np.ndarray | None = None,
) -> Bodies:
    """Bright bodies with `sign` 1 and dark ones with -1, up to the radius `largest` and not on `fibres`."""
    spacing, found = octaves[0].grid.spacing, []
    for octave in octaves:
        grid, least = octave.grid, levels.least_band(octave, _NOISE_SDS, _TEXTURE_SDS[sign])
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
            _refine(rows, data, octaves[0].grid.inside, sign, levels.floor, grid.steps[2], spacing)
            rows = rows[rows[:, _RADIUS] <= largest]
            if fibres is not None:
                rows = rows[~_knots(rows, fibres, spacing[2])]
            found.append(rows)
    picture = np.zeros(data.shape, bool)
    if not any(map(len, found)):
        return Bodies(np.empty((0, _GAIN + 1)), picture)
    rows = np.concatenate(found)
    rows = rows[np.argsort(-rows[:, _STRENGTH], kind="stable")]
    return Bodies(rows[_paint(rows, spacing, picture)], picture & octaves[0].grid.inside)


@kernel
def _knots(rows: np.ndarray, fibres: np.ndarray, pixel: float) -> np.ndarray:
    """Which bodies are only a knot in a fibre, or fibres that meet, which unsmoothed are far higher."""
    knots = np.empty(len(rows), np.bool_)
    for index, row in enumerate(rows):
        z, y, x, meeting = round(row[_Z]), round(row[_Y]), round(row[_X]), row[_GAIN] > _MOST_GAIN
        reach = _WIDEST_FIBRE if meeting and row[_RADIUS] > _WIDEST_FIBRE * pixel else 0
        near = fibres[z, max(y - reach, 0) : y + reach + 1, max(x - reach, 0) : x + reach + 1]
        knots[index] = (meeting or row[_RADIUS] < _WIDEST_FIBRE * pixel) and near.any()
    return knots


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
    rows, count = np.empty((16, _GAIN + 1)), 0
    lowest, signed = np.float32(max(least.min(), 0.2 * _FAINTEST * span)), np.float32(sign)
    reach = (min(len(band) - 1, int(2.5 * _REACH * spacing[2] / spacing[0]) + 1), _REACH, _REACH)
    seen = np.zeros((2 * reach[0] + 3, 2 * _REACH + 3, 2 * _REACH + 3), np.bool_)
    front, heights, ring = np.empty((seen.size, 3), np.int64), np.empty(seen.size), np.empty(len(_RAYS))
    for z, y, x in _peaks(band, signed, lowest):
        strength, level = sign * band[z, y, x], image[z, y, x] - band[z, y, x]
        if strength <= least[int(LEVELS * np.sqrt(min(max((level - floor) / span, 0.0), 0.999)))]:
            continue
        base = _surroundings(image[z], inside[z], sign, y, x, 1.0, spacing[2] / spacing[1], ring)
        rise = sign * (image[z, y, x] - base)
        if not rise > max(0.5 * _FAINTEST * span, _LEAST_CONTRAST[int(sign < 0)] * (base - floor)):
            continue
        if sign > 0 and steps[2] <= 2 and strength < _LOCAL_SDS * _texture_around(band[z], inside[z], y, x):
            continue
        area, half_depth, dz, dy, dx = _outline(
            image, sign, (z, y, x), rise, reach, spacing, seen, front, heights
        )
        if not area:
            continue
        if count == len(rows):
            rows = np.concatenate((rows, rows))
        if area < _FLAT_TOPPED:
            dy = _vertex(band[z, y - 1, x], band[z, y, x], band[z, y + 1, x])
            dx = _vertex(band[z, y, x - 1], band[z, y, x], band[z, y, x + 1])
        if area < _FLAT_TOPPED or sign < 0:
            dz = (
                _vertex(band[z - 1, y, x], band[z, y, x], band[z + 1, y, x]) if 0 < z < len(band) - 1 else 0.0
            )
        row, count = rows[count], count + 1
        row[_Z], row[_Y], row[_X] = (z + dz) * steps[0], (y + dy) * steps[1], (x + dx) * steps[2]
        row[_HALF_DEPTH], row[_STRENGTH], row[_HEIGHT] = half_depth, strength, rise
    return rows[:count]


@kernel
def _peaks(band: np.ndarray, sign: float, lowest: float) -> list[tuple[int, int, int]]:
    """The voxels above `lowest` that no neighbour exceeds, away from the border of their plane."""
    depth, height, width = band.shape
    peaks = []
    for z in range(depth):
        for y in range(1, height - 1):
            for x in range(1, width - 1):
                value = sign * band[z, np.uint64(y), np.uint64(x)]
                if value <= lowest or sign * band[z, y, x - 1] > value or sign * band[z, y, x + 1] > value:
                    continue
                highest = value
                for k in range(max(z - 1, 0), min(z + 2, depth)):
                    for j in range(y - 1, y + 2):
                        highest = max(
                            highest, sign * band[k, j, x - 1], sign * band[k, j, x], sign * band[k, j, x + 1]
                        )
                if highest == value:
                    peaks.append((z, y, x))
    return peaks


@kernel
def _texture_around(band: np.ndarray, inside: np.ndarray, y: int, x: int) -> float:
    """The band's SD just beyond a body. A texture may fill only part of a sample, such as its nucleus."""
    sizes, count = np.empty(3 * len(_RAYS)), 0
    for radius in (_RING - 1, _RING + 1, _RING + 3):
        for ray in range(len(_RAYS)):
            j, i = round(y + radius * _RAYS[ray, 0]), round(x + radius * _RAYS[ray, 1])
            if 0 <= j < band.shape[0] and 0 <= i < band.shape[1] and inside[j, i]:
                sizes[count] = abs(band[j, i])
                place, count = count, count + 1
                while place and sizes[place - 1] > sizes[place]:
                    sizes[place - 1], sizes[place] = sizes[place], sizes[place - 1]
                    place -= 1
    return 1.4826 * sizes[count // 2] if count else 0.0


@kernel
def _vertex(before: float, at: float, after: float) -> float:
    bend = before + after - 2 * at
    return (before - after) / (2 * bend) if bend else 0.0


@kernel
def _surroundings(
    plane: np.ndarray,
    inside: np.ndarray,
    sign: int,
    y: float,
    x: float,
    pixel: float,
    aspect: float,
    values: np.ndarray,
) -> float:
    """The level around a body. Around a hole it is the crest, since beyond that the cell may end."""
    level = _ring(plane, inside, y, x, _RING * pixel, aspect, values)
    for closer in range(1, 3 if sign < 0 else 1):
        level = np.fmax(level, _ring(plane, inside, y, x, (_RING - closer) * pixel, aspect, values))
    return level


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
) -> tuple[float, float, float, float, float]:
    """Flood a peak from the top: its mean area (0 unless compact), most half depth, and centre from the peak.

    The flood ends at about half height, or where it would climb a neighbour. That of a hole stays in its
    plane, since along z a cell fades into the dark anyway.
    """
    z, y, x = centre
    seen[:] = False
    seen[reach[0] + 1, reach[1] + 1, reach[2] + 1] = True
    front[0], heights[0], waiting, lowest = 0, 1.0, 1, 1.0
    count = sz = sy = sx = syy = sxx = sxy = 0.0
    first = last = 0
    while waiting:
        best = 0
        for other in range(1, waiting):
            if heights[other] > heights[best]:
                best = other
        k, j, i, height = front[best, 0], front[best, 1], front[best, 2], heights[best]
        if height > lowest + _RISE and lowest < _SADDLE:
            break
        if height > 1.3 or abs(j) == reach[1] or abs(i) == reach[2] or abs(k) == reach[0] < len(image) - 1:
            return _NO_BODY
        waiting, lowest = waiting - 1, min(lowest, height)
        heights[best] = heights[waiting]
        for axis in range(3):
            front[best, axis] = front[waiting, axis]
        count, sy, sx, syy, sxx, sxy = count + 1, sy + j, sx + i, syy + j * j, sxx + i * i, sxy + i * j
        first, last, sz = min(first, k), max(last, k), sz + k
        for step in range(0 if sign > 0 else 2, len(_STEPS)):
            c, b, a = k + _STEPS[step, 0], j + _STEPS[step, 1], i + _STEPS[step, 2]
            if seen[c + reach[0] + 1, b + reach[1] + 1, a + reach[2] + 1] or not 0 <= z + c < len(image):
                continue
            seen[c + reach[0] + 1, b + reach[1] + 1, a + reach[2] + 1] = True
            within = 0 <= y + b < image.shape[1] and 0 <= x + a < image.shape[2]
            value = 1 + sign * (image[z + c, y + b, x + a] - image[z, y, x]) / rise if within else np.nan
            if value > _OUTLINE:
                front[waiting, 0], front[waiting, 1], front[waiting, 2], heights[waiting] = c, b, a, value
                waiting += 1
            elif sign < 0 and np.isnan(value):  # A bay in the edge is no hole.
                return _NO_BODY
    aspect = spacing[1] / spacing[2]
    yy, xx = (syy / count - (sy / count) ** 2 + 1 / 12) * aspect**2, sxx / count - (sx / count) ** 2 + 1 / 12
    skew = np.hypot(yy - xx, 2 * (sxy / count - sx * sy / count**2) * aspect)
    if yy + xx + skew > _LONGEST**2 * (yy + xx - skew):
        return _NO_BODY
    half_depth = (last - first + 2) * spacing[0] / 2 if sign > 0 else _RING * spacing[2]
    return count / (last - first + 1), half_depth, sz / count, sy / count, sx / count


@kernel
def _refine(
    rows: np.ndarray,
    image: np.ndarray,
    inside: np.ndarray,
    sign: int,
    floor: float,
    pixel: int,
    spacing: np.ndarray,
) -> None:
    """Fill in each body's radius and contrast from its median profile in the focal plane, and its depth."""
    ring, aspect = np.empty(len(_RAYS)), spacing[2] / spacing[1]
    for row in rows:
        z, y, x = round(row[_Z]), row[_Y], row[_X]
        plane, within, radius = image[z], inside[z], 0.5 * pixel
        base = _surroundings(plane, within, sign, y, x, pixel, aspect, ring)
        top = plane[round(y), round(x)]
        if pixel > 2:  # The highest ring, since a large body may be uneven or hollow.
            top = base
            for trial in range(1, pixel // 2 + 1):
                level = _ring(plane, within, y, x, float(trial), aspect, ring)
                if sign * level > sign * top:
                    top, radius = level, float(trial)
        row[_RADIUS], last = np.inf, 1.0
        row[_CONTRAST] = abs(top - base) / (max(top, base) - min(floor, top, base))
        row[_GAIN] = sign * (top - base) / row[_HEIGHT]
        while radius < _RING * pixel and row[_GAIN] > _LEAST_GAIN:
            radius += 0.25 * pixel
            height = (_ring(plane, within, y, x, radius, aspect, ring) - base) / (top - base)
            if height < 0.5:
                row[_RADIUS] = (radius - 0.25 * pixel * (0.5 - height) / (last - height)) * spacing[2]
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
        row[_HALF_DEPTH] = min(row[_HALF_DEPTH], (planes + 1) * spacing[0] / 2)


@kernel
def _paint(rows: np.ndarray, spacing: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """Draw the bodies, strongest first, but none that overlaps a stronger one much. Which were drawn."""
    kept, centres = np.zeros(len(rows), np.bool_), np.zeros(picture.shape, np.bool_)
    for index, row in enumerate(rows):
        z, y, x = min(round(row[_Z]), len(picture) - 1), round(row[_Y]), round(row[_X])
        planes = int(row[_HALF_DEPTH] / spacing[0] + 0.5) * (len(picture) > 1)
        if not picture[max(z - planes, 0) : z + planes + 1, y, x].any() and not _ellipsoid(
            row, spacing, centres, False
        ):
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
