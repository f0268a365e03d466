"""How far each condition of a screen lies from its own batches' controls, and whether that is chance."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from voxlex.core.errors import VoxlexError, some_of
from voxlex.core.text import ALPHA
from voxlex.stats.design import means_by
from voxlex.stats.permutation import PermutationTest, permutation_test

FEWEST_REPLICATES = 2
FIRST_PERMUTATIONS = 999
# Once this many labellings beat the true one, more would only add digits to a p-value that is no hit.
ENOUGH_AS_LARGE = 50


def check_screen(labels: Sequence[str], batches: Sequence[str], control: str) -> None:
    """Raise `VoxlexError` unless there is a control, in every batch, and something to compare with it."""
    names = sorted(set(labels))
    if control not in names:
        raise VoxlexError(
            f"The control '{control}' is not a label. The labels are: {some_of(names, most=200)}."
        )
    if len(names) == 1:
        raise VoxlexError(f"There is no condition but the control '{control}'. Add the treated images.")
    controlled = {batch for label, batch in zip(labels, batches, strict=True) if label == control}
    if bare := sorted(set(batches) - controlled):
        raise VoxlexError(
            *(
                f"The batch '{batch}' has no controls ('{control}'), so its own drift cannot be removed. Add "
                "its controls, or leave the batch out."
                for batch in bare
            )
        )


class Layout:
    """A screen reduced to replicates: all the samples of one condition in one group.

    Parameters
    ----------
    labels, groups, batches
        (samples,) integers from 0. Every batch holds the control.
    control
        The control's label.

    Attributes
    ----------
    labels, groups, samples
        (replicates,) each one's condition, group and count of samples.
    replicate_of_sample
        (samples,)
    shares
        (replicates, batches) how much of each lies in each batch. A group that was imaged in several batches
        is still one replicate.
    paired
        Whether every group holds its own controls, and so serves as the batch.
    """

    def __init__(self, labels: np.ndarray, groups: np.ndarray, batches: np.ndarray, *, control: int) -> None:
        self.control = control
        sittings = np.unique(np.column_stack([groups, batches]), axis=0, return_inverse=True)[1]
        self.paired = bool(np.isin(sittings, sittings[labels == control]).all())
        batches = sittings if self.paired else batches
        keys = np.column_stack([labels, groups, batches])
        parts, self._part_of_sample = np.unique(keys, axis=0, return_inverse=True)
        replicates, self._replicate_of_part = np.unique(parts[:, :2], axis=0, return_inverse=True)
        self._batch_of_part, self._control_parts = parts[:, 2], parts[:, 0] == control
        self.labels, self.groups = replicates.T
        self.replicate_of_sample = self._replicate_of_part[self._part_of_sample]
        self.samples = np.bincount(self.replicate_of_sample)
        self.shares = np.zeros((len(replicates), batches.max() + 1))
        self.shares[self._replicate_of_part, self._batch_of_part] = 1
        self.shares /= self.shares.sum(axis=1, keepdims=True)

    @cached_property
    def controls_in_batch(self) -> np.ndarray:
        return np.bincount(self._batch_of_part[self._control_parts])

    @cached_property
    def strata(self) -> np.ndarray:
        """Replicates that lie in the same batches had the same controls subtracted, and may swap labels."""
        return np.unique(self.shares > 0, axis=0, return_inverse=True)[1]

    def normalise(self, values: np.ndarray) -> np.ndarray:
        """Pool values (samples, features) by replicate, less the mean of the controls in the same batch."""
        parts = means_by(values, self._part_of_sample)
        controls = means_by(parts[self._control_parts], self._batch_of_part[self._control_parts])
        return means_by(parts - controls[self._batch_of_part], self._replicate_of_part)


@dataclass(frozen=True, eq=False)
class Profiles:
    """The replicates' vectors, each less the mean of its controls.

    Features are not scaled by the controls' spread: that would make the controls look tighter than any other
    replicates, and let features that happen to be flat in them dominate.
    """

    layout: Layout
    vectors: np.ndarray

    def members(self, label: int) -> np.ndarray:
        return np.flatnonzero(self.layout.labels == label)

    @cached_property
    def noise(self) -> float:
        """The mean squared distance of a replicate from its condition's true mean.

        It is taken from the controls. Where no batch has two, it is taken from the other conditions: within
        batches if possible, and else across them, where each replicate also bears the noise of its control.
        """
        layout = self.layout
        treated = layout.labels != layout.control
        for chosen, keys, sources in (
            (~treated, layout.strata, 1),
            (treated, layout.labels * len(treated) + layout.strata, 1),
            (treated, layout.labels, 2),
        ):
            vectors, sets = self.vectors[chosen], np.unique(keys[chosen], return_inverse=True)[1]
            squares = float(((vectors - means_by(vectors, sets)[sets]) ** 2).sum())
            if squares > 1e-20 * (self.vectors**2).sum():  # More than rounding.
                return squares / (len(sets) - sets.max() - 1) / sources
        return 1.0

    def squared_distance(self, label: int) -> float:
        """An unbiased estimate in units of `noise`, which does not favour conditions with few replicates.

        It is the mean product of different replicates, less what they share through the error of their
        controls' mean. Without an effect it is as often below zero as above.
        """
        members = self.members(label)
        own, shares = self.vectors[members], self.layout.shares[members]
        products = own @ own.T / self.noise - (shares / self.layout.controls_in_batch) @ shares.T
        if len(members) == 1:
            return float(products[0, 0] - 1)
        return float(products[~np.eye(len(members), dtype=bool)].mean())

    def replicate_distances(self) -> np.ndarray:
        """Each replicate's distance from the mean of the other controls. About 1 is typical of a control."""
        error = self.layout.shares**2 @ (1 / self.layout.controls_in_batch)
        expected = np.where(self.layout.labels == self.layout.control, 1 - error, 1 + error)
        squares = (self.vectors**2).sum(axis=1) / self.noise
        return np.sqrt(np.divide(squares, expected, out=np.full(len(squares), np.nan), where=expected > 1e-9))

    def test(self, label: int, *, most_permutations: int, seed: int) -> PermutationTest | None:
        """Exchange the condition's replicates with the controls of their batches. `None` if they are too few.

        Normalising shifts all that may be exchanged by one vector, which the test removes, so it stays exact.
        """
        layout = self.layout
        own, controls = self.members(label), self.members(layout.control)
        own = own[np.isin(layout.strata[own], layout.strata[controls])]
        controls = controls[np.isin(layout.strata[controls], layout.strata[own])]
        if min(len(own), len(controls)) < FEWEST_REPLICATES:
            return None
        rows = np.concatenate([controls, own])
        permutations = FIRST_PERMUTATIONS
        while True:
            test = permutation_test(
                self.vectors[rows],
                layout.labels[rows],
                layout.groups[rows],
                strata=layout.strata[rows],
                permutations=permutations,
                seed=seed,
            )
            if (
                test.exact
                or test.p_value * test.arrangements >= ENOUGH_AS_LARGE
                or permutations >= most_permutations
            ):
                return test
            permutations = min(10 * permutations + 9, most_permutations)

    @cached_property
    def directions(self) -> np.ndarray:
        return unit_rows(self.vectors)

    def mean_average_precision(self, label: int) -> float:
        """How well each replicate finds the condition's others among the controls, by cosine similarity.

        After Kalinin et al., Nat Commun 16:5181 (2025). NaN without two replicates and a control to rank.
        """
        own, controls = (self.directions[self.members(one)] for one in (label, self.layout.control))
        controls = controls[controls.any(axis=1)]
        if len(own) < 2 or not len(controls):
            return np.nan
        found = np.arange(1, len(own))
        precisions = []
        for place, query in enumerate(own):
            fellows = np.sort(np.delete(own @ query, place))[::-1]
            controls_before = len(controls) - np.searchsorted(np.sort(controls @ query), fellows)
            precisions.append((found / (found + controls_before)).mean())
        return float(np.mean(precisions))


def most_permutations(conditions: int) -> int:
    """Enough for the p-value of a lone hit to fall ten times below what the false discovery rate asks."""
    return max(9999, round(10 * conditions / ALPHA))


def unit_rows(vectors: np.ndarray) -> np.ndarray:
    lengths = np.linalg.norm(vectors, axis=1, keepdims=True)
    return np.divide(vectors, lengths, out=np.zeros_like(vectors), where=lengths > 0)
