"""Finding fibres: bright lines that fall away on both sides, and run on for several times their width."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxlex.core.jit import kernel
from voxlex.measures.pyramid import LEVELS, Levels, Octave

_OCTAVES = 2  # Anything wider is a region rather than a fibre.
_COARSER = 1.05  # How much stronger its band must be for the second octave to take a fibre.
_NOISE_SDS = 3.0
_TEXTURE_SDS = (1.15, 1.7)  # In 2D and 3D, where a texture has more ridges and fibres fill less of the cell.
_ON_AVERAGE = 2.0  # How many times that least band a fibre must have along its length.
_FAINTEST = 0.035  # The least band, as a share of the channel's span.
_LEAST_CONTRAST = 0.15  # The least height, as a share of the sides' level above the floor.
# The most curvature along a fibre as a share of that across it: anywhere, and on average.
_MOST_BEND, _MEAN_BEND = 0.9, 0.33
_ROUND = 0.25  # The least product of the two curvatures across it, over their mean squared. A sheet has none.
_STEP = 2.0  # How much brighter than its neighbour a point of a fibre may be.
_SPUR, _BEAD = 0.5, 2.2  # And how faint or bright against the whole.
_SLENDER = 4  # The least length over width.
# In pixels of the octave: where sides are read, the longest gap, the shortest fibre, a junction's arms.
_SIDE, _GAP, _SHORTEST, _ARM = 3.0, 2, 9.0, 6
_Z, _Y, _X, _ALONG_Z, _ALONG_Y, _ALONG_X, _LENGTH, _RADIUS, _HALF_DEPTH = range(9)
_BAND, _CLEARANCE, _BEND, _JUNCTION = range(9, 13)


@dataclass(frozen=True, eq=False)
class Ridges:
    """A channel's fibres: a row for each point of their centre lines, and their ZYX picture."""

    rows: np.ndarray
    picture: np.ndarray

    def outside(self, bodies: np.ndarray) -> "Ridges":
        """Without what lies in a picture of bodies, such as a nucleolus's shell or a hole's wall."""
        if not len(self.rows):
            return self
        return Ridges(self.rows[~bodies[*self.rows[:, :3].T.astype(int)]], self.picture & ~bodies)

    @cached_property
    def length(self) -> float:
        return self.rows[:, _LENGTH].sum()

    @property
    def width(self) -> float:
        return 2 * self.rows[:, _RADIUS] @ self.rows[:, _LENGTH] / self.length

    @property
    def branching(self) -> float:
        return self.rows[:, _JUNCTION].sum() / self.length

    @property
    def alignment(self) -> float:
        # Doubling an angle makes opposite directions one.
        doubled = (self.rows[:, _ALONG_X] + 1j * self.rows[:, _ALONG_Y]) ** 2 * self.rows[:, _LENGTH]
        return abs(doubled.sum()) / np.abs(doubled).sum()


def find_ridges(octaves: list[Octave], levels: Levels) -> Ridges:
    inside, found = octaves[0].grid.inside, []
    picture, meetings = np.zeros((2, *inside.shape), bool)
    for octave in reversed(octaves[:_OCTAVES]):
        grid = octave.grid
        least = levels.least_band(octave, _NOISE_SDS, _TEXTURE_SDS[len(inside) > 1])
        rows = _centre_lines(octave.image, octave.band, least, levels.floor, levels.span, grid.spacing)
        if octave is not octaves[0]:
            finer = octaves[0].band[*(rows[:, :3] * grid.steps).T.astype(int)]
            rows = rows[rows[:, _BAND] > _COARSER * finer]
        rows = rows[_on_fibres(rows, octave.band, grid.spacing)]
        if len(rows):
            _mark_junctions(rows, octave.band.shape, grid.steps, grid.spacing, meetings)
            rows = rows[_paint(rows, grid.steps, grid.spacing, picture)]
            rows[:, :3] *= grid.steps
        found.append(rows)
    return Ridges(np.concatenate(found), picture & inside)


@kernel
def _centre_lines(
    image: np.ndarray, band: np.ndarray, least: np.ndarray, floor: float, span: float, spacing: np.ndarray
) -> np.ndarray:
    """A row for each voxel on a ridge: one for each step along the axis that the ridge follows most."""
    lowest = np.float32(max(least.min(), _FAINTEST * span))
    crests = _crests(band, lowest)
    rows, count = np.zeros((len(crests), _JUNCTION + 1)), 0
    for z, y, x, tops in crests:
        value, level = band[z, y, x], image[z, y, x]
        step = int(LEVELS * np.sqrt(min(max((level - value - floor) / span, 0.0), 0.999)))
        if value <= least[step]:
            continue
        tz, ty, tx, bend = _tangent(band, z, y, x)
        most = max(abs(tz), abs(ty), abs(tx))
        if not bend < _MOST_BEND or tops | (4 if abs(tz) == most else 2 if abs(ty) == most else 1) != 7:
            continue
        flat = np.sqrt(ty * ty + tx * tx)
        ny, nx = (tx / flat, -ty / flat) if flat > 0.1 else (0.0, 1.0)
        one, other = (
            _at(image, z, y + _SIDE * ny, x + _SIDE * nx),
            _at(image, z, y - _SIDE * ny, x - _SIDE * nx),
        )
        drop = level - (one + other) / 2
        # An edge falls away on one side only.
        if not (abs(one - other) < 1.5 * drop and drop > _LEAST_CONTRAST * (min(one, other) - floor)):
            continue
        tz, ty, tx = tz * spacing[0], ty * spacing[1], tx * spacing[2]
        norm = np.sqrt(tz * tz + ty * ty + tx * tx)
        row, count = rows[count], count + 1
        row[_Z], row[_Y], row[_X], row[_LENGTH] = z, y, x, norm / most
        row[_ALONG_Z], row[_ALONG_Y], row[_ALONG_X] = tz / norm, ty / norm, tx / norm
        row[_BAND], row[_CLEARANCE], row[_BEND] = value, value / max(least[step], lowest), bend
        row[_RADIUS], row[_HALF_DEPTH] = _half_widths(image, (z, y, x), ny, nx, drop, spacing)
    return rows[:count]


@kernel
def _crests(band: np.ndarray, lowest: float) -> list[tuple[int, int, int, int]]:
    """The voxels above `lowest` that are a top along two axes or three, with a bit for each of z, y and x."""
    depth, height, width = band.shape
    crests = []
    for z in range(depth):
        below, above = max(z - 1, 0), min(z + 1, depth - 1)
        for y in range(1, height - 1):
            for x in range(1, width - 1):
                value = band[z, np.uint64(y), np.uint64(x)]
                if value <= lowest:
                    continue
                top_z = (value >= band[below, y, x]) & (value >= band[above, y, x])
                top_y = (value >= band[z, y - 1, x]) & (value > band[z, y + 1, x])
                top_x = (value >= band[z, y, x - 1]) & (value > band[z, y, x + 1])
                if top_z + top_y + top_x >= 2:
                    crests.append((z, y, x, 4 * top_z + 2 * top_y + top_x))
    return crests


@kernel
def _tangent(band: np.ndarray, z: int, y: int, x: int) -> tuple[float, float, float, float]:
    """The direction of least curvature, in voxels, and that curvature over the others'; NaN on a sheet."""
    twice, below, above = 2.0 * band[z, y, x], max(z - 1, 0), min(z + 1, len(band) - 1)
    yy, xx = twice - band[z, y - 1, x] - band[z, y + 1, x], twice - band[z, y, x - 1] - band[z, y, x + 1]
    yx = (band[z, y - 1, x + 1] + band[z, y + 1, x - 1] - band[z, y - 1, x - 1] - band[z, y + 1, x + 1]) / 4
    zz = (
        twice - band[below, y, x] - band[above, y, x]
        if len(band) > 1
        else (yy + xx + np.sqrt((yy - xx) ** 2 + 4 * yx * yx)) / 2
    )
    zy = (band[below, y + 1, x] + band[above, y - 1, x] - band[below, y - 1, x] - band[above, y + 1, x]) / 4
    zx = (band[below, y, x + 1] + band[above, y, x - 1] - band[below, y, x - 1] - band[above, y, x + 1]) / 4
    # On a line, the Hessian's adjugate is nearly the tangent's outer product.
    a, b, c = yy * xx - yx * yx, zz * xx - zx * zx, zz * yy - zy * zy
    ab, ac, bc = zx * yx - zy * xx, zy * yx - zx * yy, zy * zx - zz * yx
    tz, ty, tx = (a, ab, ac) if a >= max(b, c) else (ab, b, bc) if b >= c else (ac, bc, c)
    product = 0.0
    for _ in range(3):
        tz, ty, tx = a * tz + ab * ty + ac * tx, ab * tz + b * ty + bc * tx, ac * tz + bc * ty + c * tx
        product = np.sqrt(tz * tz + ty * ty + tx * tx)
        tz, ty, tx = tz / product, ty / product, tx / product
    along = zz * tz * tz + yy * ty * ty + xx * tx * tx + 2 * (zy * tz * ty + zx * tz * tx + yx * ty * tx)
    mean = (zz + yy + xx - along) / 2
    return tz, ty, tx, abs(along) / np.sqrt(product) if mean > 0 and product > _ROUND * mean**2 else np.nan


@kernel
def _at(image: np.ndarray, z: int, y: float, x: float) -> float:
    if not (0 <= y < image.shape[1] - 1 and 0 <= x < image.shape[2] - 1):
        return np.nan
    j, i = int(y), int(x)
    upper = image[z, j, i] + (image[z, j, i + 1] - image[z, j, i]) * (x - i)
    lower = image[z, j + 1, i] + (image[z, j + 1, i + 1] - image[z, j + 1, i]) * (x - i)
    return upper + (lower - upper) * (y - j)


@kernel
def _half_widths(
    image: np.ndarray, place: tuple[int, int, int], ny: float, nx: float, drop: float, spacing: np.ndarray
) -> tuple[float, float]:
    """At half height, across the plane and along z, without the octave's blur and that of interpolation."""
    z, y, x = place
    top = image[z, y, x]
    further = top - (_at(image, z, y + 5 * ny, x + 5 * nx) + _at(image, z, y - 5 * ny, x - 5 * nx)) / 2
    drop, radius, half_depth, last = further if further > drop else drop, _SIDE, 0.0, 0.0
    for step in range(1, int(_SIDE) + 1):
        fall = (
            top
            - (_at(image, z, y + step * ny, x + step * nx) + _at(image, z, y - step * ny, x - step * nx)) / 2
        )
        if not fall <= drop / 2:
            radius = step - (fall - drop / 2) / (fall - last) if fall > drop / 2 else step
            break
        last = fall
    last = 0.0
    for step in range(1, min(len(image), 5)):
        fall = top - (image[max(z - step, 0), y, x] + image[min(z + step, len(image) - 1), y, x]) / 2
        half_depth = step - (fall - drop / 2) / (fall - last) if fall > drop / 2 else step - 0.5
        if not fall <= drop / 2:
            break
        last = fall
    blur = 1.6 * spacing[2] ** 2
    squares = (radius * spacing[2]) ** 2 - blur, (half_depth * spacing[0]) ** 2 - blur
    return np.sqrt(max(squares[0], spacing[2] ** 2 / 4)), np.sqrt(max(squares[1], spacing[0] ** 2 / 4))


@kernel
def _on_fibres(rows: np.ndarray, band: np.ndarray, spacing: np.ndarray) -> np.ndarray:
    """Link the rows, and say which belong to a long and even ridge. A bright bead on one does not."""
    starts, near = _line_starts(rows, band.shape), np.empty((2 * _GAP + 1) ** 3, np.int64)
    parents = np.arange(len(rows))
    for i, row in enumerate(rows):
        abreast = 0  # Noise can split a ridge into points side by side, which share their step.
        for j in near[: _neighbours(rows, starts, band.shape, i, _GAP, spacing, near)]:
            ahead = 0.0
            for axis in range(3):
                ahead += (rows[j, axis] - row[axis]) * spacing[axis] * row[_ALONG_Z + axis]
            abreast += abs(ahead) < 0.4 * row[_LENGTH]
            dimmer, brighter = min(rows[i, _BAND], rows[j, _BAND]), max(rows[i, _BAND], rows[j, _BAND])
            if j < i and brighter < _STEP * dimmer:
                z, y, x = rows[i, _Z] + rows[j, _Z], rows[i, _Y] + rows[j, _Y], rows[i, _X] + rows[j, _X]
                if _at(band, int(z / 2), y / 2, x / 2) > 0.6 * dimmer:
                    parents[_root(parents, i)] = _root(parents, j)
        row[_LENGTH] /= abreast

    sums, squares, counts = np.zeros(rows.shape), np.zeros(len(rows)), np.zeros(len(rows))
    for i in range(len(rows)):
        root = parents[i] = _root(parents, i)
        counts[root] += 1
        for column in range(rows.shape[1]):
            sums[root, column] += rows[i, column]
        for axis in range(3):
            squares[root] += (rows[i, axis] * spacing[axis]) ** 2
    kept = np.zeros(len(rows), np.bool_)
    for i, root in enumerate(parents):
        count, variance = counts[root], squares[root] / counts[root]
        for axis in range(3):
            variance -= (sums[root, axis] / count * spacing[axis]) ** 2
        kept[i] = (
            12 * variance > max(_SHORTEST * spacing[2], _SLENDER * 2 * sums[root, _RADIUS] / count) ** 2
            and count > _SHORTEST / 2
            and sums[root, _CLEARANCE] > _ON_AVERAGE * count
            and sums[root, _BEND] < _MEAN_BEND * count
            and _SPUR < rows[i, _BAND] * count / sums[root, _BAND] < _BEAD
        )
    return kept


@kernel
def _mark_junctions(
    rows: np.ndarray,
    shape: tuple[int, int, int],
    steps: np.ndarray,
    spacing: np.ndarray,
    meetings: np.ndarray,
) -> None:
    """Mark one row at each place that three fibres run towards, and its surroundings in `meetings`."""
    starts, near = _line_starts(rows, shape), np.empty((2 * _ARM + 1) ** 3, np.int64)
    arms, way = np.empty((3, 3)), np.empty(3)
    for i, row in enumerate(rows):
        if meetings[int(row[_Z]) * steps[0], int(row[_Y]) * steps[1], int(row[_X]) * steps[2]]:
            continue
        found = 0
        for j in near[: _neighbours(rows, starts, shape, i, _ARM, spacing, near)]:
            for axis in range(3):
                way[axis] = (rows[j, axis] - row[axis]) * spacing[axis]
            distance = np.sqrt(_dot(way, way))
            if distance < (_ARM - 2) * spacing[2] or abs(_dot(way, rows[j, _ALONG_Z:])) < 0.85 * distance:
                continue
            new = True
            for arm in range(found):
                new &= _dot(way, arms[arm]) < 0.6 * distance
            if new:
                arms[found], found = way / distance, found + 1
            if found == 3:
                reach = 1.5 * _ARM * spacing[2]
                _draw(row, reach, reach, steps, spacing, meetings)
                row[_JUNCTION] = 1
                break


@kernel
def _paint(rows: np.ndarray, steps: np.ndarray, spacing: np.ndarray, picture: np.ndarray) -> np.ndarray:
    """Draw the rows that a coarser octave has not drawn, and say which those are."""
    new = np.empty(len(rows), np.bool_)
    for i, row in enumerate(rows):
        new[i] = not picture[int(row[_Z]) * steps[0], int(row[_Y]) * steps[1], int(row[_X]) * steps[2]]
    for row in rows[new]:
        _draw(row, row[_RADIUS], row[_HALF_DEPTH], steps, spacing, picture)
    return new


@kernel
def _line_starts(rows: np.ndarray, shape: tuple[int, int, int]) -> np.ndarray:
    """Rows come in the order of their voxels, so those of each line of the image are one run."""
    starts = np.zeros(shape[0] * shape[1] + 1, np.int64)
    for row in rows:
        starts[int(row[_Z]) * shape[1] + int(row[_Y]) + 1] += 1
    return np.cumsum(starts)


@kernel
def _neighbours(
    rows: np.ndarray,
    starts: np.ndarray,
    shape: tuple[int, int, int],
    i: int,
    reach: int,
    spacing: np.ndarray,
    out: np.ndarray,
) -> int:
    """Fill `out` with the rows within `reach` pixels on each axis, and count them."""
    z, y = int(rows[i, _Z]), int(rows[i, _Y])
    count, planes = 0, min(max(1, int(reach * spacing[2] / spacing[0])), reach)
    for k in range(max(z - planes, 0), min(z + planes + 1, shape[0])):
        for line in range(k * shape[1] + max(y - reach, 0), k * shape[1] + min(y + reach + 1, shape[1])):
            first, last = starts[line], starts[line + 1]
            while last - first > 1:
                middle = (first + last) // 2
                first, last = (middle, last) if rows[middle, _X] < rows[i, _X] - reach else (first, middle)
            for j in range(first, starts[line + 1]):
                if rows[j, _X] > rows[i, _X] + reach:
                    break
                if rows[j, _X] >= rows[i, _X] - reach:
                    out[count], count = j, count + 1
    return count


@kernel
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    return first[0] * second[0] + first[1] * second[1] + first[2] * second[2]


@kernel
def _root(parents: np.ndarray, i: int) -> int:
    while parents[i] != i:
        parents[i] = parents[parents[i]]
        i = parents[i]
    return i


@kernel
def _draw(
    row: np.ndarray,
    radius: float,
    half_depth: float,
    steps: np.ndarray,
    spacing: np.ndarray,
    picture: np.ndarray,
) -> None:
    z, y, x = int(row[_Z]) * steps[0], int(row[_Y]) * steps[1], int(row[_X]) * steps[2]
    c, b, a = (
        half_depth / spacing[0] * steps[0],
        radius / spacing[1] * steps[1],
        radius / spacing[2] * steps[2],
    )
    for k in range(max(z - int(c), 0), min(z + int(c) + 1, picture.shape[0])):
        for j in range(max(y - int(b), 0), min(y + int(b) + 1, picture.shape[1])):
            for i in range(max(x - int(a), 0), min(x + int(a) + 1, picture.shape[2])):
                if ((k - z) / c) ** 2 + ((j - y) / b) ** 2 + ((i - x) / a) ** 2 <= 1:
                    picture[k, j, i] = True
