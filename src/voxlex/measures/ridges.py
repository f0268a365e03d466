"""Finding fibres: bright lines that fall away on both sides, and run on for several times their width."""

from dataclasses import dataclass

import numpy as np

from voxlex.core.jit import kernel
from voxlex.measures.bodies import Levels, least_band
from voxlex.measures.pyramid import LEVELS, Octave

_OCTAVES = 2  # Anything wider is a region rather than a fibre.
_NOISE_SDS = 3.0
_TEXTURE_SDS = 1.5
_FAINTEST = 0.02  # The least band, as a share of the channel's span.
_LEAST_CONTRAST = 0.1  # The least height, as a share of the sides' level above the floor.
_STRAIGHT = 0.4  # The most curvature along a fibre, as a share of that across it.
_ROUND = 0.1  # The least ratio of the two curvatures across it. A sheet has none.
_PARALLEL, _ACROSS = 0.85, 0.75  # Cosines between two stretches of one fibre, and between fibres that meet.
# In pixels of the octave: where sides are read, the longest gap, the shortest fibre, a junction's size.
_SIDE, _GAP, _SHORTEST, _JUNCTION = 3.0, 3, 10.0, 5
_Z, _Y, _X, _ALONG_Z, _ALONG_Y, _ALONG_X, _LENGTH, _RADIUS = range(8)


@dataclass(frozen=True, eq=False)
class Ridges:
    """All fibres of a channel: their total length, mean width, junctions, alignment and ZYX picture."""

    length: float
    width: float
    junctions: int
    alignment: float
    picture: np.ndarray


def find_ridges(octaves: list[Octave], levels: Levels, spots: np.ndarray) -> Ridges:
    floor, span, noise, _ = levels
    picture, junctions, found = np.zeros(spots.shape, bool), 0, []
    for octave in octaves[:_OCTAVES]:
        grid = octave.grid
        least = np.maximum(_NOISE_SDS * grid.noise_gain * noise, least_band(octave, levels, _TEXTURE_SDS))
        rows = _centre_lines(octave.image, octave.band, least, floor, span, grid.spacing)
        rows, meetings = _trace(rows, octave.band.shape, grid.steps, grid.spacing, spots, picture)
        junctions += meetings
        found.append(rows)
    rows = np.concatenate(found)
    if not len(rows):
        return Ridges(0.0, np.nan, 0, np.nan, picture)
    lengths = rows[:, _LENGTH]
    # Doubling an angle makes opposite directions one.
    doubled = (rows[:, _ALONG_X] + 1j * rows[:, _ALONG_Y]) ** 2
    alignment = abs(doubled @ lengths) / max(np.abs(doubled) @ lengths, 1e-30)
    width = 2 * rows[:, _RADIUS] @ lengths / lengths.sum()
    return Ridges(lengths.sum(), width, junctions, alignment, picture & octaves[0].grid.inside)


@kernel
def _centre_lines(
    image: np.ndarray, band: np.ndarray, least: np.ndarray, floor: float, span: float, spacing: np.ndarray
) -> np.ndarray:
    """A row for each voxel on a ridge: one for each step along the axis that the ridge follows most."""
    depth, height, width = band.shape
    rows, count = np.empty((64, 8)), 0
    lowest = np.float32(max(least.min(), _FAINTEST * span))
    for z in range(depth):
        below, plane, above = band[max(z - 1, 0)], band[z], band[min(z + 1, depth - 1)]
        for y in range(1, height - 1):
            for x in range(1, width - 1):
                value = plane[np.uint64(y), np.uint64(x)]
                if value <= lowest:
                    continue
                top_z = value >= below[y, x] and value >= above[y, x]
                top_y = value >= plane[y - 1, x] and value > plane[y + 1, x]
                top_x = value >= plane[y, x - 1] and value > plane[y, x + 1]
                if top_z + top_y + top_x < 2:
                    continue
                step = int(LEVELS * np.sqrt(min(max((image[z, y, x] - value - floor) / span, 0.0), 0.999)))
                if value <= least[step]:
                    continue
                tz, ty, tx = _tangent(below, plane, above, y, x, depth > 1)
                most = max(abs(tz), abs(ty), abs(tx))
                if not (most and (top_z or abs(tz) == most)):
                    continue
                if not ((top_y or abs(ty) == most) and (top_x or abs(tx) == most)):
                    continue
                flat = np.hypot(ty, tx)
                ny, nx = (tx / flat, -ty / flat) if flat > 0.1 else (0.0, 1.0)
                one, other = (
                    _at(image[z], y, x, _SIDE * ny, _SIDE * nx),
                    _at(image[z], y, x, -_SIDE * ny, -_SIDE * nx),
                )
                side, drop = (one + other) / 2, image[z, y, x] - (one + other) / 2
                # An edge falls away on one side only.
                if not (abs(one - other) < drop and drop > _LEAST_CONTRAST * (side - floor)):
                    continue
                if count == len(rows):
                    rows = np.concatenate((rows, rows))
                tz, ty, tx = tz * spacing[0], ty * spacing[1], tx * spacing[2]
                norm = np.sqrt(tz * tz + ty * ty + tx * tx)
                row, count = rows[count], count + 1
                row[_Z], row[_Y], row[_X], row[_LENGTH] = z, y, x, norm / most
                row[_ALONG_Z], row[_ALONG_Y], row[_ALONG_X] = tz / norm, ty / norm, tx / norm
                row[_RADIUS] = _half_width(image[z], y, x, ny, nx) * spacing[2]
    return rows[:count]


@kernel
def _tangent(
    below: np.ndarray, plane: np.ndarray, above: np.ndarray, y: int, x: int, deep: bool
) -> tuple[float, float, float]:
    """The direction of least curvature, in voxels; zeros unless the band curves as it does on a line."""
    twice = 2.0 * plane[y, x]
    yy, xx = twice - plane[y - 1, x] - plane[y + 1, x], twice - plane[y, x - 1] - plane[y, x + 1]
    zz = twice - below[y, x] - above[y, x] if deep else yy + xx
    yx = (plane[y - 1, x + 1] + plane[y + 1, x - 1] - plane[y - 1, x - 1] - plane[y + 1, x + 1]) / 4
    zy = (below[y + 1, x] + above[y - 1, x] - below[y - 1, x] - above[y + 1, x]) / 4
    zx = (below[y, x + 1] + above[y, x - 1] - below[y, x - 1] - above[y, x + 1]) / 4
    # On a line, the Hessian's adjugate is nearly the tangent's outer product.
    a, b, c = yy * xx - yx * yx, zz * xx - zx * zx, zz * yy - zy * zy
    ab, ac, bc = zx * yx - zy * xx, zy * yx - zx * yy, zy * zx - zz * yx
    tz, ty, tx = (a, ab, ac) if a >= max(b, c) else (ab, b, bc) if b >= c else (ac, bc, c)
    product = 0.0
    for _ in range(3):
        norm = np.sqrt(tz * tz + ty * ty + tx * tx)
        tz, ty, tx = (a * tz + ab * ty + ac * tx), (ab * tz + b * ty + bc * tx), (ac * tz + bc * ty + c * tx)
        product = np.sqrt(tz * tz + ty * ty + tx * tx) / norm
        tz, ty, tx = tz / (product * norm), ty / (product * norm), tx / (product * norm)
    along = zz * tz * tz + yy * ty * ty + xx * tx * tx + 2 * (zy * tz * ty + zx * tz * tx + yx * ty * tx)
    mean = (zz + yy + xx - along) / 2
    if a + b + c > 0 and abs(along) < _STRAIGHT * np.sqrt(product) and product > 3 * _ROUND * mean * mean:
        return (tz, ty, tx) if mean > 0 else (0.0, 0.0, 0.0)
    return 0.0, 0.0, 0.0


@kernel
def _at(plane: np.ndarray, y: int, x: int, down: float, across: float) -> float:
    row, column = y + down, x + across
    if not (0 <= row < plane.shape[0] - 1 and 0 <= column < plane.shape[1] - 1):
        return np.nan
    j, i = int(row), int(column)
    upper = plane[j, i] + (plane[j, i + 1] - plane[j, i]) * (column - i)
    lower = plane[j + 1, i] + (plane[j + 1, i + 1] - plane[j + 1, i]) * (column - i)
    return upper + (lower - upper) * (row - j)


@kernel
def _half_width(plane: np.ndarray, y: int, x: int, ny: float, nx: float) -> float:
    """At half height, in pixels, without the octave's own blur and that of interpolation."""
    base = (_at(plane, y, x, 5 * ny, 5 * nx) + _at(plane, y, x, -5 * ny, -5 * nx)) / 2
    side = (_at(plane, y, x, _SIDE * ny, _SIDE * nx) + _at(plane, y, x, -_SIDE * ny, -_SIDE * nx)) / 2
    base, last = base if base < side else side, 1.0
    for step in range(1, int(_SIDE) + 1):
        level = (_at(plane, y, x, step * ny, step * nx) + _at(plane, y, x, -step * ny, -step * nx)) / 2
        height = (level - base) / (plane[y, x] - base)
        if height < 0.5:
            return np.sqrt(max((step - (0.5 - height) / (last - height)) ** 2 - 1.6, 0.25))
        last = height
    return _SIDE


@kernel
def _trace(
    rows: np.ndarray,
    shape: tuple[int, int, int],
    steps: np.ndarray,
    spacing: np.ndarray,
    spots: np.ndarray,
    picture: np.ndarray,
) -> tuple[np.ndarray, int]:
    """Keep and draw the long ridges that are no spots and are not yet drawn; and count where they meet."""
    places = rows[:, :3].astype(np.int64)
    # Rows come in the order of their voxels, so those of each line of the image are one run.
    starts = np.searchsorted(places[:, 0] * shape[1] + places[:, 1], np.arange(shape[0] * shape[1] + 1))
    kept, near = np.empty(len(rows), np.bool_), np.empty((2 * _JUNCTION + 1) ** 3, np.int64)
    for i, (z, y, x) in enumerate(places):
        kept[i] = not (
            spots[z * steps[0], y * steps[1], x * steps[2]]
            or picture[z * steps[0], y * steps[1], x * steps[2]]
        )

    parents, lengths = np.arange(len(rows)), np.zeros(len(rows))
    for i in np.flatnonzero(kept):
        for j in near[: _neighbours(places, starts, shape, i, _GAP, spacing, near)]:
            if j < i and kept[j] and _cosine(rows, i, j) > _PARALLEL and _in_line(rows, i, j, spacing):
                parents[_root(parents, i)] = _root(parents, j)
    for i in np.flatnonzero(kept):
        lengths[_root(parents, i)] += rows[i, _LENGTH]
    for i in np.flatnonzero(kept):
        kept[i] = lengths[_root(parents, i)] >= _SHORTEST * spacing[2]

    junctions, meeting = 0, np.zeros(len(rows), np.bool_)
    parents = np.arange(len(rows))
    for i in np.flatnonzero(kept):
        _draw(places[i] * steps, rows[i, _RADIUS] * steps / spacing, steps, picture)
        for j in near[: _neighbours(places, starts, shape, i, _JUNCTION, spacing, near)]:
            if kept[j] and _cosine(rows, i, j) < _ACROSS:
                junctions += 2 - meeting[i] - meeting[j]
                meeting[i] = meeting[j] = True
                junctions -= _root(parents, i) != _root(parents, j)
                parents[_root(parents, i)] = _root(parents, j)
    return rows[kept], junctions


@kernel
def _neighbours(
    places: np.ndarray,
    starts: np.ndarray,
    shape: tuple[int, int, int],
    i: int,
    reach: int,
    spacing: np.ndarray,
    out: np.ndarray,
) -> int:
    """Fill `out` with the rows within `reach` pixels on each axis, and count them."""
    z, y, x = places[i]
    count, planes = 0, min(max(1, int(reach * spacing[2] / spacing[0])), reach)
    for k in range(max(z - planes, 0), min(z + planes + 1, shape[0])):
        line = k * shape[1]
        for j in range(starts[line + max(y - reach, 0)], starts[line + min(y + reach + 1, shape[1])]):
            if abs(places[j, 2] - x) <= reach:
                out[count], count = j, count + 1
    return count


@kernel
def _cosine(rows: np.ndarray, i: int, j: int) -> float:
    return abs(
        rows[i, _ALONG_Z] * rows[j, _ALONG_Z]
        + rows[i, _ALONG_Y] * rows[j, _ALONG_Y]
        + rows[i, _ALONG_X] * rows[j, _ALONG_X]
    )


@kernel
def _in_line(rows: np.ndarray, i: int, j: int, spacing: np.ndarray) -> bool:
    """Whether row `j` lies ahead of row `i` or behind it, and not beside it."""
    ahead = aside = 0.0
    for axis in range(3):
        ahead += (rows[j, axis] - rows[i, axis]) * spacing[axis] * rows[i, _ALONG_Z + axis]
    for axis in range(3):
        aside += (rows[j, axis] - rows[i, axis] - ahead * rows[i, _ALONG_Z + axis] / spacing[axis]) ** 2
    return aside < 2


@kernel
def _root(parents: np.ndarray, i: int) -> int:
    while parents[i] != i:
        parents[i] = parents[parents[i]]
        i = parents[i]
    return i


@kernel
def _draw(centre: np.ndarray, radii: np.ndarray, steps: np.ndarray, picture: np.ndarray) -> None:
    z, y, x = centre
    c, b, a = max(radii[0], steps[0] / 2), max(radii[1], steps[1] / 2), max(radii[2], steps[2] / 2)
    for k in range(max(z - int(c), 0), min(z + int(c) + 1, picture.shape[0])):
        for j in range(max(y - int(b), 0), min(y + int(b) + 1, picture.shape[1])):
            for i in range(max(x - int(a), 0), min(x + int(a) + 1, picture.shape[2])):
                if ((k - z) / c) ** 2 + ((j - y) / b) ** 2 + ((i - x) / a) ** 2 <= 1:
                    picture[k, j, i] = True
