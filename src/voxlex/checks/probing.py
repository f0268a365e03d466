"""Finding the artefacts that, at the strength which the measures show, turn one class into another."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from voxlex.checks.artefacts import Artefact
from voxlex.checks.witnesses import ACQUISITION
from voxlex.measures import Measure
from voxlex.stats.linear import LinearModel, squared_distances

# In each round: how many probes are left, and on how many samples each is tried.
ROUNDS = ((None, 2), (6, 3), (4, 6))
DOUBT = 2.0  # Standard errors by which a measure's gap may be wrong.
SLACK = (
    1.5  # A real artefact is not quite the probe, and may move the pattern this much more for its measure.
)
EVIDENT = 3.5  # Standard errors by which a blatant artefact's measure must differ for it to be tried.
ALIKE = 0.8  # A likeness at which the measures point to that artefact.
_NONE = 1e-6
_STEP = 3.0
_RIDGE = 0.03


@dataclass(frozen=True, eq=False)
class Probe:
    """An artefact, added to samples of the class `source` to make them like those of `target`.

    `gap` (measures, channels) is how the target's acquisition differs, in standard errors.
    """

    artefact: Artefact
    source: int
    target: int
    gap: np.ndarray
    strengths: np.ndarray

    @property
    def witness(self) -> int:
        """The row of `gap` that tells the strength."""
        return ACQUISITION.index(self.artefact.witnesses[0])

    @property
    def plausible(self) -> bool:
        seen = (self.artefact.sign * self.gap[self.witness]).max()
        return bool(seen > (EVIDENT if self.artefact.blatant else -DOUBT))


@dataclass(frozen=True, eq=False)
class Response:
    """How a probe moved some samples' vectors, and their measures in the units of `Probe.gap`."""

    probe: Probe
    moves: LinearModel
    change: np.ndarray

    def seen(self, witness: Measure) -> float:
        """By how many standard errors a measure differs in the way that the probe moves it."""
        place = ACQUISITION.index(witness)
        return float(self.probe.gap[place] @ self.change[place]) / self.made(witness)

    def made(self, witness: Measure) -> float:
        """By how many the probe moves it."""
        return max(float(np.linalg.norm(self.change[ACQUISITION.index(witness)])), _NONE)

    @property
    def refuted(self) -> bool:
        """Whether a measure that this artefact would clearly have moved is as it was."""
        witnesses = self.probe.artefact.witnesses[1:]
        return any(self.seen(each) < min(DOUBT, self.made(each) - 1.5 * DOUBT) for each in witnesses)

    @property
    def limit(self) -> float:
        """How many times this probe the measures allow."""
        most = min((self.seen(each) + DOUBT) / self.made(each) for each in self.probe.artefact.witnesses)
        return max(_NONE, SLACK * most * (self.likeness >= 0))

    @property
    def likeness(self) -> float:
        """The cosine between what the probe does to all measures and how the classes differ in them."""
        made, seen = (
            np.sign(z) * np.sqrt((np.abs(z) - DOUBT).clip(0)) for z in (self.change, self.probe.gap)
        )
        return float((made * seen).sum() / max(np.linalg.norm(made) * np.linalg.norm(seen), 1e-12))

    @property
    def unmistakable(self) -> bool:
        """Whether the measures alone show the artefact. Black pixels do not: a sparse stain has them too."""
        artefact = self.probe.artefact
        marked = artefact.blatant and artefact.cause != "background"
        return marked and self.likeness >= ALIKE and self.seen(artefact.witnesses[0]) >= 20

    def tuned(self, wanted: float) -> Probe:
        """The probe at `wanted` times its strength, or as near to that as each channel's measure allows."""
        probe = self.probe
        change, gap = self.change[probe.witness], probe.gap[probe.witness]
        size, seen = np.abs(change).clip(1e-6), gap * np.sign(change)
        factors = np.clip(wanted, (seen - DOUBT) / size, (seen + DOUBT) / size)
        spared = (factors < 1 / _STEP) & (seen < DOUBT) & (np.abs(gap).max() > 3 * DOUBT)
        return replace(probe, strengths=probe.strengths * factors.clip(1 / _STEP, _STEP) * ~spared)


def search(
    probes: Sequence[Probe], model: LinearModel, respond: Callable[[Sequence[Probe], int], list[Response]]
) -> list[Response]:
    """Try all probes on a few samples, and the best on more, each time nearer to the strength that fits."""
    means = model.means()

    def judged(response: Response) -> tuple[float, Probe]:
        probe, products = response.probe, model.products(response.moves)
        gap = np.linalg.norm(means[probe.target] - means[probe.source]) + 1e-12
        move = np.linalg.norm(response.moves.means()) + 1e-12
        cosine = (products[-1, probe.target] - products[-1, probe.source]) / gap / move
        seen = response.seen(probe.artefact.witnesses[0]) > DOUBT
        score = cosine * min(1, response.limit * move / gap) ** 0.5 + 0.3 * seen * response.likeness
        return score, response.tuned(gap / move)

    responses: list[Response] = []
    for kept, samples in ROUNDS:
        if responses:
            probes = [probe for _, probe in sorted(map(judged, responses), key=lambda pair: -pair[0])[:kept]]
        responses = respond(probes, samples)
    return responses


def is_credible(response: Response, model: LinearModel, pair: tuple[int, int]) -> bool:
    """Enough probes together resemble anything, so one counts only as far as the measures speak for it.

    This is what keeps smoother chromatin, which leaves the edge as it was, from passing for defocus.
    """
    alone, artefact, likeness = shares([response], model, pair)[0], response.probe.artefact, response.likeness
    seen = response.seen(artefact.witnesses[0])
    if response.refuted:
        return False
    if artefact.cause == "contrast":
        # A stain that gathers or spreads looks much like a curve, so more is asked.
        return likeness >= ALIKE or (seen >= 3 and alone >= 0.65)
    if seen < 3 and likeness < ALIKE:
        blind = response.made(artefact.witnesses[0]) < 2.5
        return alone >= (0.6 if blind else 0.75)
    return alone >= 0.5 or likeness >= ALIKE / 2 or seen >= 10


def shares(responses: Sequence[Response], model: LinearModel, pair: tuple[int, int]) -> np.ndarray:
    """The part of the squared distance from one class to another that each response accounts for."""
    from scipy.optimize import lsq_linear

    if not responses:
        return np.zeros(0)
    classes, (first, second) = len(model.design.classes), pair
    products = model.products(*(response.moves for response in responses))
    distance = squared_distances(products)[pair]
    along = products[classes:, second] - products[classes:, first]
    # A probe was made for one pair of classes. Between any others it may act either way.
    ways = {pair: 1, pair[::-1]: -1}
    signs = np.array(
        [
            ways.get((each.probe.source, each.probe.target), np.sign(toward))
            for each, toward in zip(responses, along, strict=True)
        ]
    )
    # Products of a few samples' moves are noisy, and a direction must not be credited for seeming short.
    scatter = [_RIDGE * np.square(response.moves.rows).sum(axis=1).mean() for response in responses]
    values, axes = np.linalg.eigh(products[classes:, classes:] * np.outer(signs, signs))
    values = values.clip(0) + np.mean(scatter) + 1e-12
    root, aim = (axes * np.sqrt(values)).T, axes.T @ (signs * along) / np.sqrt(values)
    amounts = lsq_linear(root, aim, (0, [response.limit for response in responses]), method="bvls").x
    return amounts * (root.T @ (2 * aim - root @ amounts)) / max(distance, 1e-12)
