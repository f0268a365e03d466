"""The units' values, made ready to be permuted."""

import numpy as np

from voxlex.stats.design import Design


def contrasts(design: Design, values: np.ndarray) -> np.ndarray:
    """Average values (samples, features) by unit, and make the units as alike as the null hypothesis says.

    What no relabelling can move is removed. Means of few samples, which are noisier, are scaled down. Blocks
    of different widths are brought to one spread, so that a few lone groups cannot drown many pairs. No step
    depends on the arrangement, and in a balanced design none changes the p-value.
    """
    means = design.means(values)
    noise = _sample_variance(design, values, means)
    rounding = 8 * np.finfo(means.dtype).eps * _largest(means, (0,))
    widths = np.empty(len(means), np.int64)
    for block in design.blocks:
        # Where all groups hold the same classes, labels move only within groups.
        within = block.shape[1] > 1 and len(design.label_sets(block)) == 1
        axes = (1,) if within else (0, 1)
        part = of_block(means, block)
        part -= part.mean(axis=axes, keepdims=True, dtype=np.float64)
        part[..., _largest(part, (0, 1)) <= rounding] = 0
        if np.ptp(design.sizes[block]) and noise and part.any():
            _equalise(part, noise / design.sizes[block], axes)
        if len(design.blocks) > 1:
            means[block] = part
        widths[block] = block.shape[1]
    squares = np.einsum("ij,ij->i", means, means)
    spread = np.sqrt(np.bincount(widths, squares) / np.bincount(widths).clip(1))
    means /= np.where(spread > 0, spread, 1).astype(means.dtype)[widths, None]
    return means


def of_block(values: np.ndarray, block: np.ndarray) -> np.ndarray:
    """The units' values as (groups, classes, features), without a copy if the block is the whole study."""
    return values.reshape(*block.shape, -1) if block.size == len(values) else values[block]


def _largest(values: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    return np.maximum(values.max(axis=axes), -values.min(axis=axes))


def _sample_variance(design: Design, values: np.ndarray, means: np.ndarray) -> float:
    """The variance of samples about their unit's mean, summed over the features."""
    shared = np.flatnonzero(design.sizes[design.unit_of_sample] > 1)
    chunks = np.array_split(shared, 1 + len(shared) // 512)
    squares = sum(((values[rows] - means[design.unit_of_sample[rows]]) ** 2).sum() for rows in chunks)
    return float(squares / max(1, (design.sizes - 1).sum()))


def _equalise(part: np.ndarray, sampling: np.ndarray, axes: tuple[int, ...]) -> None:
    """Divide centred units (groups, classes, features) by their expected spreads, in place.

    A unit's variance is its own `sampling` variance plus what all units share. Without this step, a few small
    groups against many large ones are too often called different.
    """
    centred_together = np.prod([part.shape[axis] for axis in axes])
    total = np.einsum("gcf,gcf->gc", part, part).mean() * centred_together / (centred_together - 1)
    precision = (1 / (max(total - sampling.mean(), 0) + sampling))[..., None].astype(part.dtype)
    part -= (part * precision).sum(axis=axes, keepdims=True) / precision.sum(axis=axes, keepdims=True)
    part *= np.sqrt(precision * total)
    part -= part.mean(axis=axes, keepdims=True)
