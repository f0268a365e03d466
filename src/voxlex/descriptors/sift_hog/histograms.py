"""Histograms of how each voxel's gradient differs from those of its 26 neighbours."""

import math
from itertools import product
from typing import Literal

import numpy as np

from voxlex.core.jit import kernel

Angles = Literal["local", "spherical"]

TURN_BINS, SPREAD_BINS, ALONG_BINS = 8, 8, 4
POLAR_BINS, AZIMUTH_BINS = 18, 36
BINS = {"local": TURN_BINS * SPREAD_BINS * ALONG_BINS, "spherical": POLAR_BINS * AZIMUTH_BINS}

FLAT = 1e-5
"""A gradient this small against the intensity range is rounding. It has no direction, and no vote."""

_F = np.float32


class GradientField:
    """The gradients of one octave, ready to be histogrammed in patches.

    Parameters
    ----------
    image, inside
        ZYX intensities, and which voxels may vote.
    steps
        The voxel's sides.
    """

    def __init__(self, image: np.ndarray, inside: np.ndarray, steps: np.ndarray, *, angles: Angles) -> None:
        self.image, self.inside, self.angles = image, inside, angles
        # A rim without gradients spares the voting loops any test for the image's edge.
        self.rim = (np.array(image.shape) > 1).astype(np.int64)
        self.field = np.zeros((*(image.shape + 2 * self.rim), 4), _F)
        _fill_gradients(image, (0.5 / steps).astype(_F), self.rim, self.field)
        if angles == "spherical":
            z, y, x, _ = self.field.reshape(-1, 4).T
            z[:], y[:] = np.arccos(z.clip(-1, 1)), np.arctan2(y, x)
        moves = [move for move in product(*(range(-r, r + 1) for r in self.rim)) if any(move)]
        self.moves = np.array(moves, np.int64).reshape(-1, 3)
        lengths = self.moves * steps
        self.directions = (lengths / np.linalg.norm(lengths, axis=1, keepdims=True)).astype(_F)

    def histograms(self, points: np.ndarray, patch: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Sum the votes of a patch, given as offsets (m, 3), around each voxel (n, 3).

        Returns the sums (n, bins), and the share of each patch's voxels in the image that are in the mask.
        """
        sums = np.zeros((len(points), BINS[self.angles]), _F)
        gradients = self.image, self.inside, self.field, self.rim, self.moves, self.directions
        voxels = np.ascontiguousarray(points), np.ascontiguousarray(patch)
        return sums, _vote(*gradients, *voxels, self.angles == "spherical", sums)


@kernel
def _fill_gradients(image: np.ndarray, scales: np.ndarray, rim: np.ndarray, field: np.ndarray) -> None:
    """Write each voxel's unit gradient (z, y, x) and its magnitude, by central differences."""
    depth, height, width = image.shape
    padded = np.empty(width + 2, _F)
    parts = np.empty((4, width), _F)
    for z in range(depth):
        for y in range(height):
            up, down = image[z, max(y - 1, 0)], image[z, min(y + 1, height - 1)]
            front, back = image[max(z - 1, 0), y], image[min(z + 1, depth - 1), y]
            for x in range(width):
                padded[x + 1] = image[z, y, x]
            padded[0], padded[width + 1] = padded[1], padded[width]
            scale_z, scale_y, scale_x = scales[0], scales[1], scales[2]
            for x in range(width):
                gz, gy = (back[x] - front[x]) * scale_z, (down[x] - up[x]) * scale_y
                gx = (padded[x + 2] - padded[x]) * scale_x
                size = math.sqrt(gz * gz + gy * gy + gx * gx)
                inverse = _F(1) / size if size > _F(FLAT) else _F(0)
                parts[0, x], parts[1, x], parts[2, x] = gz * inverse, gy * inverse, gx * inverse
                parts[3, x] = size if size > _F(FLAT) else _F(0)
            row = field[z + rim[0], y + rim[1], rim[2] :]
            for x in range(width):
                for part in range(4):
                    row[x, part] = parts[part, x]


@kernel
def _vote(
    image: np.ndarray,
    inside: np.ndarray,
    field: np.ndarray,
    rim: np.ndarray,
    moves: np.ndarray,
    directions: np.ndarray,
    points: np.ndarray,
    patch: np.ndarray,
    spherical: bool,
    sums: np.ndarray,
) -> np.ndarray:
    # Gathering, binning and adding are separate loops, so that the costly middle one vectorises.
    depth, height, width = image.shape
    rows, columns = field.shape[1], field.shape[2]
    flat = field.reshape(-1)
    voters = np.empty(len(patch), np.int64)
    own, other = np.empty((4, len(patch)), _F), np.empty((4, len(patch)), _F)
    gains, weights = np.empty(len(patch), _F), np.empty(len(patch), _F)
    bins, coverage = np.empty(len(patch), np.int32), np.empty(len(points))
    for point in range(len(points)):
        count = in_image = 0
        for i in range(len(patch)):
            z, y = points[point, 0] + patch[i, 0], points[point, 1] + patch[i, 1]
            x = points[point, 2] + patch[i, 2]
            if 0 <= z < depth and 0 <= y < height and 0 <= x < width:
                in_image += 1
                if inside[z, y, x]:
                    voters[count] = 4 * (((z + rim[0]) * rows + y + rim[1]) * columns + x + rim[2])
                    gains[count] = _F(1) + max(_local_mean(image, z, y, x), _F(0))
                    count += 1
        coverage[point] = count / in_image
        _gather(flat, voters, 0, count, own)
        histogram = sums[point]
        for k in range(len(moves)):
            shift = 4 * ((moves[k, 0] * rows + moves[k, 1]) * columns + moves[k, 2])
            _gather(flat, voters, shift, count, other)
            if spherical:
                _spherical_bins(own, other, count, bins)
            else:
                _local_bins(own, other, directions[k], count, bins)
            _weigh(own[3], other[3], gains, count, weights)
            for i in range(count):
                histogram[np.uint32(bins[i])] += weights[i]
    return coverage


@kernel
def _local_mean(image: np.ndarray, z: int, y: int, x: int) -> np.float32:
    """The mean of a 3×3×3 block, with the image's edge repeated."""
    depth, height, width = image.shape
    left, middle, right = np.uint64(max(x - 1, 0)), np.uint64(x), np.uint64(min(x + 1, width - 1))
    total = _F(0)
    for i in range(-1, 2):
        for j in range(-1, 2):
            plane, row = np.uint64(min(max(z + i, 0), depth - 1)), np.uint64(min(max(y + j, 0), height - 1))
            total += image[plane, row, left] + image[plane, row, middle] + image[plane, row, right]
    return total / _F(27)


@kernel
def _gather(flat: np.ndarray, voters: np.ndarray, shift: int, count: int, out: np.ndarray) -> None:
    for i in range(count):
        for part in range(4):
            out[part, i] = flat[np.uint64(voters[i] + shift + part)]


@kernel
def _bin(share: float, bins: int) -> np.int32:
    """The bin of a value from 0 to 1. Anything else, NaN too, lands in an end bin."""
    place = share * _F(bins)
    place = place if place > _F(0) else _F(0)
    return np.int32(place if place < _F(bins - 1) else _F(bins - 1))


@kernel
def _local_bins(u: np.ndarray, v: np.ndarray, d: np.ndarray, count: int, bins: np.ndarray) -> None:
    """Bin three angles between two unit gradients and the direction from one voxel to the other."""
    dz, dy, dx = d[0], d[1], d[2]
    for i in range(count):
        cosine = u[0, i] * v[0, i] + u[1, i] * v[1, i] + u[2, i] * v[2, i]
        u_along = u[0, i] * dz + u[1, i] * dy + u[2, i] * dx
        v_along = v[0, i] * dz + v[1, i] * dy + v[2, i] * dx
        # Square roots make the bins finer where the gradient changes little, as it mostly does.
        turn = math.sqrt(abs(_F(1) - cosine) * _F(0.5))
        spread = v_along - u_along
        spread = _F(0.5) + math.copysign(math.sqrt(abs(spread) * _F(0.125)), spread)
        along = abs(u_along + v_along) * _F(0.5)
        bins[i] = (_bin(turn, TURN_BINS) * SPREAD_BINS + _bin(spread, SPREAD_BINS)) * ALONG_BINS + _bin(
            along, ALONG_BINS
        )


@kernel
def _spherical_bins(u: np.ndarray, v: np.ndarray, count: int, bins: np.ndarray) -> None:
    """Bin the differences of polar angle and of azimuth, wrapped to a half turn and a whole one."""
    for i in range(count):
        polar, azimuth = (u[0, i] - v[0, i]) / _F(math.pi), (u[1, i] - v[1, i]) / _F(2 * math.pi)
        polar += _F(polar < 0)
        azimuth += _F(azimuth < 0)
        bins[i] = _bin(polar, POLAR_BINS) * AZIMUTH_BINS + _bin(azimuth, AZIMUTH_BINS)


@kernel
def _weigh(own: np.ndarray, other: np.ndarray, gains: np.ndarray, count: int, weights: np.ndarray) -> None:
    """arctan(own / other) × gain, as π/4 plus a polynomial in (own − other) / (own + other), to 1e-4."""
    for i in range(count):
        t = (own[i] - other[i]) / (own[i] + other[i])
        s = t * t
        angle = _F(math.pi / 4) + t * (
            _F(0.999215) + s * (_F(-0.321182) + s * (_F(0.146277) - s * _F(0.038993)))
        )
        weights[i] = angle * gains[i] if (own[i] > 0) & (other[i] > 0) else _F(0)
