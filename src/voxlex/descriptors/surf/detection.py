"""Blobs as maxima of the determinant of a box-filter Hessian."""

import numpy as np

from voxlex.core.jit import kernel
from voxlex.imaging.arrays import DIRECTIONS

OCTAVES = 4
LAYERS = 4
_SCALE_PER_LOBE = 1.2 / 3  # A filter of side 9, three lobes of 3, stands for σ 1.2.


def integral_image(plane: np.ndarray) -> np.ndarray:
    """Entry (y, x) is the float64 sum of `plane[:y, :x]`."""
    table = np.zeros((plane.shape[0] + 1, plane.shape[1] + 1))
    plane.cumsum(axis=0, dtype=np.float64).cumsum(axis=1, out=table[1:, 1:])
    return table


def find_blobs(plane: np.ndarray, threshold: float) -> np.ndarray:
    """(n, 3): the y, x and scale of each blob above the threshold, refined between samples."""
    # Coarse octaves are sampled outwards from the middle, so that a turned picture meets the same grid.
    # Along an even side the middle lies between two pixels, which are averaged to put a pixel there.
    centred = plane if plane.shape[0] % 2 else (plane[1:] + plane[:-1]) / 2
    centred = centred if plane.shape[1] % 2 else (centred[:, 1:] + centred[:, :-1]) / 2
    tables = [integral_image(plane)] + [integral_image(centred)] * (OCTAVES - 1)

    blobs = []
    for octave, table in enumerate(tables):
        step, shape = 2**octave, np.array(table.shape) - 1
        first = shape // 2 % step
        lobes = 2 * step * np.arange(1, LAYERS + 1) + 1
        responses = np.full((LAYERS, *((shape - 1 - first) // step + 1)), np.nan)
        for lobe, layer in zip(lobes, responses, strict=True):
            fill_responses(table, lobe, first, step, layer)
        layers, y, x = _refined_peaks(responses, threshold).T
        origin = first + (plane.shape - shape) / 2
        scales = _SCALE_PER_LOBE * (lobes[0] + 2 * step * layers)
        blobs.append(np.stack([origin[0] + step * y, origin[1] + step * x, scales], axis=1))
    return np.concatenate(blobs)


def _refined_peaks(responses: np.ndarray, threshold: float) -> np.ndarray:
    """(n, 3) maxima in (layer, y, x), each moved to the top of the quadratic through its neighbours."""
    strong = np.zeros(responses.shape, bool)
    strong[1:-1, 1:-1, 1:-1] = responses[1:-1, 1:-1, 1:-1] > threshold
    values, points, moves = responses.ravel(), np.flatnonzero(strong), np.array(strong.strides)
    # Of equal neighbours the first wins, or a blob midway between two pixels would be lost.
    # A neighbour where the filter does not fit is NaN, and fails either test.
    for half in (moves[2:], moves[1:2], DIRECTIONS @ moves):  # x and y leave few for the full test.
        here, later = values[points], half[:, None]
        points = points[((here > values[points - later]) & (here >= values[points + later])).all(axis=0)]

    def at(move: np.ndarray | int) -> np.ndarray:
        return values[np.add.outer(points, move)]

    ahead, behind = at(moves), at(-moves)
    both, against = np.add.outer(moves, moves), np.subtract.outer(moves, moves)
    both[range(3), range(3)] = 0
    hessians = (at(both) + at(-both) - at(against) - at(-against)) / 4
    hessians[:, range(3), range(3)] = ahead + behind - 2 * at(0)[:, None]
    solvable = np.linalg.det(hessians) != 0
    shifts = -np.linalg.solve(hessians[solvable], (ahead - behind)[solvable, :, None] / 2)[..., 0]
    refined = np.stack(np.unravel_index(points[solvable], strong.shape), axis=1) + shifts
    return refined[(np.abs(shifts) <= 1).all(axis=1)]


@kernel
def fill_responses(table: np.ndarray, lobe: int, first: np.ndarray, step: int, out: np.ndarray) -> None:
    """Dxx·Dyy − 0.81·Dxy² at every `step`th pixel from `first`, wherever the filter fits in the picture."""
    height, width = table.shape[0] - 1, table.shape[1] - 1
    outer, inner, across = 3 * lobe // 2, lobe // 2, lobe - 1
    per_lobe, per_square = 1 / (lobe * (2 * lobe - 1)), 1 / lobe**2
    for i in range(out.shape[0]):
        y = first[0] + i * step
        for j in range(out.shape[1]):
            x = first[1] + j * step
            if outer <= y < height - outer and outer <= x < width - outer:
                xx = _box(table, y - across, y + across, x - outer, x + outer)
                xx -= 3 * _box(table, y - across, y + across, x - inner, x + inner)
                yy = _box(table, y - outer, y + outer, x - across, x + across)
                yy -= 3 * _box(table, y - inner, y + inner, x - across, x + across)
                xy = _box(table, y - lobe, y - 1, x - lobe, x - 1) + _box(
                    table, y + 1, y + lobe, x + 1, x + lobe
                )
                xy -= _box(table, y - lobe, y - 1, x + 1, x + lobe) + _box(
                    table, y + 1, y + lobe, x - lobe, x - 1
                )
                out[i, j] = xx * yy * per_lobe**2 - 0.81 * (xy * per_square) ** 2


@kernel
def _box(table: np.ndarray, top: int, bottom: int, left: int, right: int) -> float:
    """The sum of a rectangle, both ends included."""
    y0, y1, x0, x1 = np.uint64(top), np.uint64(bottom + 1), np.uint64(left), np.uint64(right + 1)
    return table[y1, x1] - table[y0, x1] - table[y1, x0] + table[y0, x0]
