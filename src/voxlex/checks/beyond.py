"""Do size and brightness differ, and does the pattern differ once they are allowed for?"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
from scipy.special import softmax

from voxlex.core.text import ALPHA, p_text
from voxlex.stats.linear import LinearModel

Answer = Literal["beyond", "not beyond", "inseparable"]

SUSPECT = 0.2  # A covariate with a larger p-value is balanced, and allowing for it would only cost power.
SAMPLES_PER_TERM = 6
# The share of the labels' variance that the covariates leave. Of two normal classes, 0.5 is left when their
# means lie 2 SD apart, and 0.15 at nearly 5 SD.
AMPLE_OVERLAP, NO_OVERLAP = 0.5, 0.15


@dataclass(frozen=True)
class Shift:
    """A quantity that goes with the label.

    Attributes
    ----------
    channel
        `None` if it belongs to the whole sample.
    means
        Of each class's replicates.
    p_value
        By replicate, allowing for the number of quantities tested.
    """

    name: str
    channel: int | None
    means: tuple[float, ...]
    p_value: float

    def describe(self, classes: Sequence[str], channels: Sequence[str], unit: str = "") -> str:
        """Such as "noise in DNA is higher in 'b' than in 'a' (0.2 against 0.1; p = 0.002)"."""
        high, low = int(np.argmax(self.means)), int(np.argmin(self.means))
        where = "" if self.channel is None or len(channels) == 1 else f" in channel {channels[self.channel]}"
        values = " against ".join(f"{float(f'{self.means[k]:.3g}'):,g}" for k in (high, low))
        return (
            f"{self.name}{where} is higher in '{classes[high]}' than in '{classes[low]}' "
            f"({f'{values} {unit}'.strip()}; {p_text(self.p_value)})"
        )


@dataclass(frozen=True)
class Beyond:
    """The answer to the conditional question.

    Attributes
    ----------
    size, brightness
        Those that differ: the size or `None`, and the channels.
    p_value
        Of the pattern once they are allowed for; `None` where no test gave the answer.
    """

    answer: Answer
    size: Shift | None
    brightness: tuple[Shift, ...]
    p_value: float | None

    def sentences(
        self, classes: Sequence[str], channels: Sequence[str], size_unit: str, stated: Collection[str] = ()
    ) -> list[str]:
        """`stated` are families in which a named measure differs, so that they are not called alike."""
        found = [self.size.describe(classes, channels, size_unit)] if self.size else []
        found += [shift.describe(classes, channels) for shift in self.brightness]
        named = {"size": self.size, "brightness": self.brightness}
        if same := " or ".join(name for name, shifts in named.items() if not shifts and name not in stated):
            found.append(f"there is no evidence of a difference in {same}")
        them = " and ".join(name for name, shifts in named.items() if shifts) or "size and brightness"
        p = "" if self.p_value is None else f" ({p_text(self.p_value)})"
        answer = {
            "beyond": f"the pattern differs beyond {them}{p}",
            "not beyond": f"there is no evidence that the pattern differs beyond {them}{p}",
            "inseparable": f"the pattern cannot be separated from {them}: the conditions overlap too little "
            f"in {them} to compare like with like. That does not show that the pattern is the same",
        }[self.answer]
        return [f"{text[0].upper()}{text[1:]}." for text in (*found, answer)]


def beyond_size_and_brightness(
    vectors: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    *,
    sizes: np.ndarray,
    brightness: np.ndarray,
    seed: int = 0,
) -> Beyond:
    """Test size and brightness by replicate, and then the part of the pattern that they do not predict.

    Parameters
    ----------
    vectors
        (samples, features), made without looking at the labels.
    labels, groups
        (samples,) integers from 0.
    sizes, brightness
        (samples,), and (samples, channels) the means inside the mask.
    """
    model = LinearModel(vectors, labels, groups).pooled()
    raw = np.column_stack([sizes, brightness]).astype(np.float64)
    logs = np.where(raw.min(axis=0) > 0, np.log(raw.clip(1e-300)), raw)
    alone, adjusted = LinearModel(logs, labels, model.groups).test_columns(seed)
    means = LinearModel(raw, labels, groups).means().T.tolist()
    size, *channels = (
        Shift("brightness" if k else "size", k - 1 if k else None, tuple(means[k]), p) if p <= ALPHA else None
        for k, p in enumerate(adjusted.tolist())
    )
    shifts = size, tuple(filter(None, channels))

    terms = max(1, len(labels) // SAMPLES_PER_TERM)
    covariates = logs[:, np.argsort(alone, kind="stable")[: min(terms, np.count_nonzero(alone <= SUSPECT))]]
    covariates = (covariates - covariates.mean(axis=0)) / covariates.std(axis=0)
    overlaps = _overlaps(model, covariates)
    if overlaps.max() < NO_OVERLAP:
        return Beyond("inseparable", *shifts, None)
    curved = np.hstack([covariates, _propensities(model, covariates)])
    left = model.without_covariates(curved)
    # The covariates take with them part of the classes' chance difference, but not of the relabelled ones'.
    regained = overlaps.clip(NO_OVERLAP)[:, None] ** -0.5 - 1
    gaps = (regained * (left.means() - left.means().mean(axis=0))).astype(vectors.dtype)
    p_value = replace(left, values=left.values + gaps[labels]).test(seed).p_value
    if p_value > ALPHA and overlaps.min() < AMPLE_OVERLAP:
        return Beyond("inseparable", *shifts, None)
    return Beyond("beyond" if p_value <= ALPHA else "not beyond", *shifts, p_value)


def _propensities(model: LinearModel, covariates: np.ndarray) -> np.ndarray:
    """Each class's probability given the covariates, by linear discriminants (Rosenbaum and Rubin 1983).

    Removing it too makes the answer hold where the pattern depends on them in a curve.
    """
    means = np.array([covariates[model.labels == label].mean(axis=0) for label in model.design.classes])
    within = covariates - means[model.labels]
    slopes = np.linalg.pinv(within.T @ within / len(within)) @ means.T
    return softmax(
        covariates @ slopes - (means * slopes.T).sum(axis=1) / 2 + np.log(np.bincount(model.labels)), axis=1
    )[:, 1:]


def _overlaps(model: LinearModel, covariates: np.ndarray) -> np.ndarray:
    """(classes,) how much of each class's membership the covariates leave unexplained."""
    members = (model.labels[:, None] == model.design.classes).astype(float)
    left = replace(model, values=members).without_covariates(covariates).values
    return left.var(axis=0) / members.var(axis=0)
