"""Biology, or the way the images were taken?"""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import combinations, product
from typing import Any

import numpy as np

from voxlex.checks.artefacts import artefacts_for
from voxlex.checks.beyond import Beyond, Shift, beyond_size_and_brightness
from voxlex.checks.finding import Technical
from voxlex.checks.probing import ALIKE, DOUBT, Probe, Response, is_credible, search, shares
from voxlex.checks.subset import capped, choose, cut_out, is_cut_out
from voxlex.checks.witnesses import Witnesses, take
from voxlex.core.plan import Plan
from voxlex.core.text import ALPHA
from voxlex.core.volume import Volume
from voxlex.measures.acquisition import edge_sharpness, graininess
from voxlex.stats.linear import LinearModel, squared_distances

Spread = Callable[[Callable[[Any], Any], Sequence[Any]], Iterable[Any]]
"""Like the built-in `map`, perhaps on several threads."""

# Shares of the difference. Probes only resemble real artefacts, so they leave a part even of those.
NEARLY_ALL, MUCH, PART = 0.7, 0.4, 0.2
TRACE = 0.4  # A squared distance between classes, in variances of the samples within a class.
FILTERED = 0.8
DIMMER = {"noise": 0.9, "bit depth": 0.7}  # Brightness this much lower can itself be the cause.


def check_technical(
    vectors: np.ndarray,
    labels: np.ndarray,
    groups: np.ndarray,
    *,
    plan: Plan,
    read: Callable[[int], Volume],
    encode: Callable[[Volume], np.ndarray],
    sizes: np.ndarray,
    brightness: np.ndarray,
    recorded: Mapping[str, Sequence[str]],
    spread: Spread = map,
    seed: int = 0,
) -> Technical:
    """Ask whether imaging artefacts account for a difference that the study's test has found.

    Artefacts are added to samples of the two classes that differ most, as strongly as the acquisition
    measures allow. They account for the difference if they reproduce nearly all of it, or much of it and
    what they leave is only a trace or not significant.

    Parameters
    ----------
    vectors
        (samples, features), made without looking at the labels.
    labels, groups
        (samples,) integers from 0.
    read, encode
        From a sample's index to its pixels, or a window of them; and from pixels to a vector like `vectors`.
    sizes, brightness
        (samples,), and (samples, channels) the means inside the mask.
    recorded
        What the files say, such as "file type": one text a sample.
    """
    model = LinearModel(vectors, labels, groups).pooled()
    distances = squared_distances(model.products())
    pair, *others = sorted(combinations(range(len(distances)), 2), key=lambda each: -distances[each])
    chosen = choose(labels, model.groups, pair, seed)
    volumes = list(spread(lambda index: capped(read(index)), chosen.tolist()))
    responses, witnesses = _probe(
        model, chosen, volumes, pair, plan=plan, encode=encode, spread=spread, seed=seed
    )

    responses = [response for response in responses if is_credible(response, model, pair)]
    parts = shares(responses, model, pair)
    share = float(np.clip(parts.sum(), 0, 1))
    used = [response for response, part in zip(responses, parts, strict=True) if part > 0.01]
    left = model.without_directions(np.concatenate([each.moves.means() for each in used])) if used else model
    left_test = left.only(pair).test(seed)
    scatter = np.mean([vectors[chosen[labels[chosen] == label]].var(axis=0).sum() for label in pair])
    trace = (1 - share) * distances[pair] <= TRACE * scatter
    unmistakable = any(response.unmistakable for response in used)
    enough, ample = (PART, MUCH) if unmistakable else (MUCH, NEARLY_ALL)
    explained = share >= (enough if trace or left_test.smallest_p <= ALPHA < left_test.p_value else ample)
    other_pair = _other_difference(left, model, responses, others, seed) if explained else None

    beyond = beyond_size_and_brightness(
        vectors, labels, groups, sizes=sizes, brightness=brightness, seed=seed
    )
    measures, cause, affected = witnesses.shifts(), None, None
    if share >= enough or (share >= PART and any(each.likeness >= ALIKE for each in used)):
        cause, probe = _name_cause(responses, model, pair, beyond, _smoothed(measures, pair))
        affected, own = probe.target, probe.artefact.witnesses[0].name
        measures = tuple(sorted(measures, key=lambda shift: shift.name != own))
    brightness_only = explained and not other_pair and cause == "exposure"
    first, second = (int(chosen[witnesses.typical(label)]) for label in pair)
    return Technical(
        accounted=explained and not other_pair and not brightness_only,
        pair=pair,
        examples=(first, second),
        share=share,
        cause=cause,
        affected=affected,
        measures=measures,
        recorded=_recorded_with_label(recorded, model, seed),
        left_p_value=left_test.p_value,
        other_pair=other_pair,
        brightness_only=brightness_only,
        beyond=replace(beyond, answer="not beyond", p_value=None) if brightness_only else beyond,
    )


def _probe(
    model: LinearModel,
    chosen: np.ndarray,
    volumes: list[Volume],
    pair: tuple[int, int],
    *,
    plan: Plan,
    encode: Callable[[Volume], np.ndarray],
    spread: Spread,
    seed: int,
) -> tuple[list[Response], Witnesses]:
    """Measure the chosen samples, and probe the first few of each class."""
    labels, groups = model.labels[chosen], model.groups[chosen]
    stored_cut = np.array(list(spread(is_cut_out, volumes)))
    # Zeros around the masks of one class must not pass for sharper edges.
    cut = any(stored_cut[labels == label].mean() > 0.2 for label in pair)
    alike = partial(cut_out, white=plan.rgb) if cut else lambda volume: volume
    volumes = list(spread(alike, volumes))
    values = np.array(list(spread(partial(take, plan=plan), volumes)))
    witnesses = Witnesses(values, labels, groups, seed)
    unchanged: dict[int, np.ndarray] = {}

    def apply(task: tuple[Probe, int]) -> tuple[np.ndarray, np.ndarray]:
        probe, place = task
        changed = alike(probe.artefact(volumes[place], probe.strengths, np.random.default_rng([seed, place])))
        return encode(changed) - unchanged[place], take(changed, plan)

    def respond(probes: Sequence[Probe], count: int) -> list[Response]:
        places = [np.flatnonzero(labels == probe.source)[:count] for probe in probes]
        new = sorted(set(np.concatenate(places).tolist()) - set(unchanged))
        unchanged.update(zip(new, spread(encode, [volumes[place] for place in new]), strict=True))
        results = iter(
            spread(
                apply, [(probe, place) for probe, own in zip(probes, places, strict=True) for place in own]
            )
        )
        responses = []
        for probe, own in zip(probes, places, strict=True):
            moves, after = map(np.array, zip(*(next(results) for _ in own), strict=True))
            change = witnesses.change(values[own], after, pair)
            responses.append(Response(probe, LinearModel(moves, 0 * own, groups[own]), change))
        return responses

    gaps = {way: witnesses.gap(*way) for way in (pair, pair[::-1])}
    probes = [
        Probe(artefact, source, target, gaps[source, target], np.ones(values.shape[2]))
        for artefact, (source, target) in product(artefacts_for(plan), gaps)
    ]
    return search([probe for probe in probes if probe.plausible], model, respond), witnesses


def _smoothed(measures: Sequence[Shift], pair: tuple[int, int]) -> int | None:
    """The class whose noise has been filtered, while the other's is as the camera left it."""
    for shift in measures:
        lower, higher = sorted(pair, key=shift.means.__getitem__)
        if shift.name == graininess.name and shift.means[lower] < FILTERED * shift.means[higher]:
            return lower
    return None


def _name_cause(
    responses: Sequence[Response],
    model: LinearModel,
    pair: tuple[int, int],
    beyond: Beyond,
    smoothed: int | None,
) -> tuple[str, Probe]:
    """Blur in one class and noise in the other move the pattern alike, so the measures count as much."""
    alone = {response: min(1, shares([response], model, pair)[0]) for response in responses}
    for response in responses:
        probe = response.probe
        if (probe.artefact.cause, probe.target) == ("blur", smoothed) and alone[response] >= 0.5 * max(
            alone.values()
        ):
            return "blur", probe
    for response in responses:
        probe = response.probe
        ratio = DIMMER.get(probe.artefact.cause)
        dimmer = ratio and any(
            each.means[probe.target] < ratio * each.means[probe.source] for each in beyond.brightness
        )
        if dimmer and alone[response] >= 0.75 * max(alone.values()):
            return "exposure", probe

    def weight(response: Response) -> float:
        artefact = response.probe.artefact
        # Blatant artefacts have marks of their own, and noise does not soften an edge.
        marked = artefact.blatant or (artefact.cause == "blur" and response.seen(edge_sharpness) > DOUBT)
        return alone[response] + response.likeness + 0.2 * marked

    probe = max(responses, key=weight).probe
    return probe.artefact.cause, probe


def _other_difference(
    left: LinearModel,
    model: LinearModel,
    responses: Sequence[Response],
    pairs: Sequence[tuple[int, int]],
    seed: int,
) -> tuple[int, int] | None:
    """The furthest of the pairs that the probes do not account for, if it differs."""
    unexplained = [pair for pair in pairs if shares(responses, model, pair).sum() < MUCH]
    if not unexplained:
        return None
    test = left.only(unexplained[0]).test(seed)
    return (
        unexplained[0] if test.p_value <= min(ALPHA, max(ALPHA / len(unexplained), test.smallest_p)) else None
    )


def _recorded_with_label(
    recorded: Mapping[str, Sequence[str]], model: LinearModel, seed: int
) -> dict[str, tuple[str, ...]]:
    found = {}
    for name, texts in recorded.items():
        values = np.asarray(texts)
        usual = tuple(
            Counter(values[model.labels == label].tolist()).most_common(1)[0][0]
            for label in model.design.classes
        )
        marks = (values[:, None] == np.unique(usual)).astype(float)
        if len(set(usual)) > 1 and replace(model, values=marks).test(seed).p_value <= ALPHA:
            found[name] = usual
    return found
