"""The linear model of a study: one row for each replicate and condition, with nuisances projected out."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from voxlex.stats.design import Design
from voxlex.stats.permutation import PermutationTest, explained_shares, permutation_test

MOST_GROUPS = 64
PERMUTATIONS = 1999


@dataclass(frozen=True, eq=False)
class LinearModel:
    """Values of samples, and the design that they are tested in.

    Attributes
    ----------
    values
        (samples, columns), made without looking at the labels.
    labels, groups
        (samples,) integers from 0.
    """

    values: np.ndarray
    labels: np.ndarray
    groups: np.ndarray

    @cached_property
    def design(self) -> Design:
        return Design(self.labels, self.groups)

    @cached_property
    def rows(self) -> np.ndarray:
        """(units, columns) the mean of each replicate and condition."""
        return self.design.means(self.values)

    def pooled(self) -> Self:
        """The same study with groups of equal classes merged, so that no test grows with their number."""
        design = self.design
        if design.groups.max() < MOST_GROUPS:
            return self
        held = np.zeros((design.groups.max() + 1, len(design.classes)), bool)
        held[design.groups, design.labels] = True
        kinds = np.unique(held, axis=0, return_inverse=True)[1]
        each = max(8, MOST_GROUPS // (kinds.max() + 1))
        turns = np.argsort(np.argsort(kinds, kind="stable")) % each
        merged = np.unique(kinds * each + turns, return_inverse=True)[1]
        return replace(self, groups=merged[design.groups][design.unit_of_sample])

    def only(self, classes: Sequence[int]) -> Self:
        kept = np.isin(self.labels, classes)
        return replace(self, values=self.values[kept], labels=self.labels[kept], groups=self.groups[kept])

    def without_directions(self, directions: np.ndarray) -> Self:
        """Remove from every sample whatever lies in the span of directions (n, columns)."""
        basis = np.linalg.qr(directions.T)[0].astype(self.values.dtype)
        return replace(self, values=self.values - (self.values @ basis) @ basis.T)

    def without_covariates(self, covariates: np.ndarray) -> Self:
        """Remove what covariates (samples, n) predict, by least squares on the samples and without labels.

        A group that holds several classes has an intercept of its own, since it is compared with itself.
        """
        groups = self.design.groups[self.design.unit_of_sample]
        pairs = np.where(np.bincount(self.design.groups)[groups] > 1, groups, -1)
        own = Design(np.zeros_like(pairs), pairs)
        centred = covariates - own.means(covariates)[own.unit_of_sample]
        slopes = np.linalg.pinv(centred, rtol=1e-6).astype(self.values.dtype) @ self.values
        return replace(self, values=self.values - centred.astype(self.values.dtype) @ slopes)

    def products(self, *others: "LinearModel") -> np.ndarray:
        """The Gram matrix of the class means of this model and then of the others, which share its groups.

        Products within one group measure its noise and are left out, unless there is no other.
        """
        models = (self, *others)
        rows = np.concatenate([model.rows for model in models])
        firsts = np.cumsum([0, *(len(model.design.classes) for model in models)])
        sets = np.concatenate(
            [each.design.labels + first for each, first in zip(models, firsts, strict=False)]
        )
        groups = np.concatenate([model.design.means(model.groups) for model in models])
        members = (sets == np.arange(firsts[-1])[:, None]).astype(float)
        gram, apart = rows @ rows.T, groups[:, None] != groups
        counts, sizes = members @ apart @ members.T, members.sum(axis=1)
        unbiased = members @ (gram * apart) @ members.T / counts.clip(1)
        return np.where(counts > 0, unbiased, members @ gram @ members.T / np.outer(sizes, sizes))

    def means(self) -> np.ndarray:
        """(classes, columns) the mean of each class's replicates."""
        return np.array(
            [self.rows[self.design.labels == k].mean(axis=0) for k in range(len(self.design.classes))]
        )

    def standard_errors(self, contrast: np.ndarray) -> np.ndarray:
        """(columns,) of `contrast @ means()`, from how much the replicates scatter."""
        design = self.design
        weights = contrast / np.sqrt(design.replicates * (design.replicates - 1).clip(1))
        scatter = np.zeros((design.groups.max() + 1, self.values.shape[1]))
        np.add.at(
            scatter, design.groups, weights[design.labels, None] * (self.rows - self.means()[design.labels])
        )
        return np.linalg.norm(scatter, axis=0)

    def test(self, seed: int) -> PermutationTest:
        """Whether the classes' mean rows differ."""
        return permutation_test(self.values, self.labels, self.groups, seed=seed, permutations=PERMUTATIONS)

    def test_columns(self, seed: int) -> tuple[np.ndarray, np.ndarray]:
        """Each column's p-value, alone and allowing for their number (Westfall and Young's step-down)."""
        design, explained = self.design, explained_shares(self.design, self.values)
        observed = explained(design.labels[None])[0] - 1e-9
        drawn = np.concatenate([*map(explained, design.arrangements(PERMUTATIONS, seed=seed, batch=256))])
        order = np.argsort(observed)
        stepped = (np.maximum.accumulate(drawn[:, order], axis=1) >= observed[order]).mean(axis=0)
        adjusted = np.maximum.accumulate(stepped[::-1])[::-1][np.argsort(order)]
        return (drawn >= observed).mean(axis=0), adjusted


def squared_distances(products: np.ndarray) -> np.ndarray:
    """Between every two of the vectors that have this Gram matrix."""
    return np.add.outer(products.diagonal(), products.diagonal()) - 2 * products
