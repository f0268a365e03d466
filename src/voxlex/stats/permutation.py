"""Do the conditions differ? A permutation test on label-free vectors, with groups as the replicates."""

from collections.abc import Callable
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
    """

    p_value: float
    smallest_p: float
    ranks_first: bool
    arrangements: int
    exact: bool
    design: Kind


def permutation_test(
    vectors: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    *,
    seed: int = 0,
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
    strata
        (samples,) integers, such as the plate. Labels are exchanged only within a stratum.
    permutations
        Use all arrangements if there are no more than this, else this many random ones. By default 9,999,
        or 999 in a study of over 500 groups.
    """
    design = Design(labels, groups, strata)
    statistic = _squared_distance(design, contrasts(design, vectors))
    return rank_labelling(design, statistic, seed=seed, permutations=permutations, width=vectors.shape[1])


def rank_labelling(
    design: Design, statistic: Statistic, *, seed: int, permutations: int | None = None, width: int = 1
) -> PermutationTest:
    """Rank the true labelling among the others, for a statistic that holds `width` values a class."""
    units = len(design.labels)
    limit = permutations or (9999 if units <= 500 else 999)
    batch = max(1, BATCH_VALUES // (len(design.classes) * max(units, min(width, GRAM_UNITS))))
    observed = statistic(design.labels[None])[0]
    tried = renamings = as_large = 0
    for arrangements in design.arrangements(limit, seed=seed, batch=batch):
        renamed = design.is_renaming(arrangements)
        tried += len(arrangements)
        renamings += int(renamed.sum())
        # The contrasts have unit spread, so a fixed tolerance catches ties that rounding has broken.
        as_large += int((renamed | (statistic(arrangements) >= observed - 1e-9 * (1 + abs(observed)))).sum())
    return PermutationTest(
        p_value=as_large / tried,
        smallest_p=renamings / tried,
        ranks_first=as_large == renamings < tried,
        arrangements=tried,
        exact=design.is_enumerable(limit),
        design=design.kind,
    )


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
