"""Do the conditions differ? A permutation test on label-free vectors, with groups as the replicates."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from voxlex.stats.contrasts import contrasts, of_block
from voxlex.stats.design import Design, Kind

BATCH_VALUES = 2**22
GRAM_UNITS = 3000
DENSE_CLASSES = 16

Statistic = Callable[[np.ndarray], np.ndarray]
"""Takes labellings (n, units) to one value each. Larger means more different."""


@dataclass(frozen=True)
class PermutationTest:
    """The outcome of a permutation test.

    Attributes
    ----------
    smallest_p
        The p-value that even a perfect separation of these replicates would get.
    ranks_first
        Whether the true labelling separates the classes better than every other that was tried.
    arrangements, exact
        How many labellings were tried, and whether those are all that there are.
    design
        "unpaired" if each group holds one class, "paired" if each holds all, else "mixed".
    views
        The p-value of each view alone: of the vectors, and then of each set of measures.
    """

    p_value: float
    smallest_p: float
    ranks_first: bool
    arrangements: int
    exact: bool
    design: Kind
    views: tuple[float, ...]


def permutation_test(
    vectors: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    *,
    seed: int = 0,
    measures: Sequence[np.ndarray] = (),
    strata: np.ndarray | None = None,
    permutations: int | None = None,
) -> PermutationTest:
    """Test whether the classes' mean vectors differ.

    The vectors are averaged by group and class. For two classes the statistic is the mean product within
    one, plus that within the other, minus twice that between them, over products of different groups only:
    an unbiased estimate of the squared distance between the class means. For more classes it is summed over
    the pairs of classes, weighted by their numbers of groups.

    Parameters
    ----------
    vectors
        (samples, features), made without looking at the labels.
    labels, groups
        (samples,) integers. There must be two classes or more.
    measures
        Further views, each (samples, columns), whose statistic is that of the column which differs most.
    strata
        (samples,) integers, such as the plate. Labels are exchanged only within a stratum.
    permutations
        Use all arrangements if there are no more than this, else this many random ones. By default 9,999,
        or 999 in a study of over 500 groups.
    """
    design = Design(labels, groups, strata)
    views = [_squared_distance(design, contrasts(design, vectors))]
    views += [_largest_share(design, values) for values in measures]
    return rank_labelling(design, *views, seed=seed, permutations=permutations, width=vectors.shape[1])


def rank_labelling(
    design: Design, *views: Statistic, seed: int, permutations: int | None = None, width: int = 1
) -> PermutationTest:
    """Rank the true labelling among the others, for statistics that hold `width` values a class.

    Of several views each labelling is judged by that in which it ranks best, so the test stays exact.
    """
    units = len(design.labels)
    limit = permutations or (9999 if units <= 500 else 999)
    batch = max(1, BATCH_VALUES // (len(design.classes) * max(units, min(width, GRAM_UNITS))))
    batches = [
        (design.is_renaming(each), np.array([view(each) for view in views]))
        for each in design.arrangements(limit, seed=seed, batch=batch)
    ]
    renamed, drawn = (np.concatenate(parts, axis=-1) for parts in zip(*batches, strict=True))
    true = renamed.argmax()
    drawn[:, renamed] = drawn[:, [true]]
    # The contrasts have unit spread, so a fixed tolerance catches ties that rounding has broken.
    lowered = drawn - 1e-9 * (1 + np.abs(drawn))
    ranks = len(renamed) - np.array([*map(np.searchsorted, np.sort(drawn, axis=1), lowered)])
    # With few replicates each view has its own winner. That which stands out most in all comes first.
    leads = (drawn - drawn.mean(axis=1, keepdims=True)) / (drawn.std(axis=1, keepdims=True) + 1e-6)
    best = ranks.min(axis=0) - np.arctan(np.linalg.norm(leads.clip(0), axis=0)) / 2
    as_large = int(np.count_nonzero(best <= best[true] + 1e-9) if len(views) > 1 else ranks[0, true])
    return PermutationTest(
        p_value=as_large / len(renamed),
        smallest_p=float(renamed.mean()),
        ranks_first=bool(as_large == renamed.sum() < len(renamed)),
        arrangements=len(renamed),
        exact=design.is_enumerable(limit),
        design=design.kind,
        views=tuple((ranks[:, true] / len(renamed)).tolist()),
    )


def explained_shares(design: Design, values: np.ndarray) -> Callable[[np.ndarray], np.ndarray]:
    """From labellings (n, units) to how much of each column's variance between units they explain."""
    spread = values.std(axis=0)
    rows = contrasts(design, values / np.where(spread > 0, spread, 1))
    rows /= np.linalg.norm(rows, axis=0).clip(1e-12)

    def shares(arrangements: np.ndarray) -> np.ndarray:
        members = arrangements[:, None, :] == np.arange(len(design.classes))[:, None]
        sums = (members.reshape(-1, len(rows)) @ rows).reshape(*members.shape[:2], -1)
        return (np.square(sums) / design.replicates[:, None]).sum(axis=1)

    return shares


def _largest_share(design: Design, values: np.ndarray) -> Statistic:
    shares = explained_shares(design, values)
    return lambda arrangements: -np.log(1.001 - shares(arrangements).max(axis=1))


def _squared_distance(design: Design, vectors: np.ndarray) -> Statistic:
    classes, counts = len(design.classes), design.replicates
    class_products = _class_products(vectors, classes)
    # A group's products with itself measure its noise, not the classes, so they are left out. A class with
    # a single group has no other product, and keeps it.
    left, right, own = _own_products(design, vectors)
    lone = np.diag(counts == 1)
    pairs = np.outer(counts, counts)
    shared = np.bincount(design.labels[left] * classes + design.labels[right], minlength=classes**2)
    terms = np.where(lone, 1, pairs - shared.reshape(classes, classes)).clip(1)

    def statistic(arrangements: np.ndarray) -> np.ndarray:
        n = len(arrangements)
        places = (np.arange(n)[:, None] * classes + arrangements[:, left]) * classes + arrangements[:, right]
        excluded = np.bincount(places.ravel(), np.tile(own, n), n * classes**2).reshape(n, classes, classes)
        means = (class_products(arrangements) - excluded * ~lone) / terms
        within = np.einsum("nii->ni", means)
        return ((within[:, :, None] - means) * pairs).sum(axis=(1, 2)) / counts.sum()

    return statistic


def _own_products(design: Design, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Every ordered pair of units of one group, and the product of their vectors."""
    left = [np.repeat(block, block.shape[1], axis=1).ravel() for block in design.blocks]
    right = [np.tile(block, block.shape[1]).ravel() for block in design.blocks]
    parts = (of_block(vectors, block) for block in design.blocks)
    products = [np.einsum("gid,gjd->gij", part, part).ravel() for part in parts]
    return np.concatenate(left), np.concatenate(right), np.concatenate(products)


def _class_products(vectors: np.ndarray, classes: int) -> Callable[[np.ndarray], np.ndarray]:
    """A function from labellings (n, units) to the products (n, classes, classes) of the classes' sums."""
    from scipy import sparse

    units, features = vectors.shape
    through_gram = units <= min(features, GRAM_UNITS)
    operand = vectors @ vectors.T if through_gram else vectors

    def products(arrangements: np.ndarray) -> np.ndarray:
        n = len(arrangements)
        members = (arrangements[:, None, :] == np.arange(classes)[:, None]).astype(vectors.dtype)
        rows = members.reshape(-1, units)
        sums = ((rows if classes <= DENSE_CLASSES else sparse.csr_array(rows)) @ operand).reshape(
            n, classes, -1
        )
        return sums @ (members if through_gram else sums).transpose(0, 2, 1)

    return products
