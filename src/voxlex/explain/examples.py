"""The samples that are shown, and their pictures."""

from collections.abc import Callable, Iterable, Sequence
from itertools import chain

import numpy as np

from voxlex.core.text import shorten
from voxlex.explain.loading import PICTURE_SIDE, load_sample
from voxlex.imaging.pictures import Picture, Stack, stack
from voxlex.model.evidence import against_others
from voxlex.model.scored import Scored

EXAMPLES_A_CLASS = 3
MAPS_A_CLASS = 12
MOST_CLASSES = 24
MOST_TYPICAL = 12
NAME_LENGTH = 23
Ranks = Callable[[int, int], list[int]]


def evenly(count: int, most: int) -> list[int]:
    """At most `most` indices, spread evenly over `count`."""
    taken = min(count, most)
    return [(2 * step + 1) * count // (2 * taken) for step in range(taken)]


def end_to_end(count: int, most: int) -> list[int]:
    return np.unique(np.linspace(0, count - 1, most).round().astype(int)).tolist()


def leading(count: int, most: int) -> list[int]:
    return list(range(min(count, most)))


def choose_examples(
    merit: np.ndarray, kinds: np.ndarray, count: int, ranks: Ranks = evenly
) -> dict[int, list[int]]:
    """Of each kind, samples from more to less merit. Even steps see to it that none is cherry-picked."""
    order = np.argsort(-merit, kind="stable")
    ranked = {kind: order[kinds[order] == kind] for kind in np.unique(kinds).tolist()}
    return {kind: own[ranks(len(own), count)].tolist() for kind, own in ranked.items()}


def class_examples(scored: Scored, count: int, ranks: Ranks = evenly) -> dict[int, list[int]]:
    """Samples of each class, from more to less sure."""
    margins = against_others(scored.scores)[np.arange(len(scored.labels)), scored.labels]
    return choose_examples(margins, scored.labels, count, ranks)


def typical_samples(scored: Scored, most: int = MOST_TYPICAL) -> list[int]:
    """Equally many samples of each class, as far as there is room."""
    each = min(EXAMPLES_A_CLASS, max(1, most // len(scored.classes)))
    return list(chain(*class_examples(scored, each).values()))[:most]


def class_galleries(scored: Scored) -> dict[str, list[Picture]]:
    chosen = list(class_examples(scored, EXAMPLES_A_CLASS).items())[:MOST_CLASSES]
    return {scored.classes[label]: pictures_with_maps(scored, indices) for label, indices in chosen}


def pictures_with_maps(
    scored: Scored, indices: Iterable[int], caption: Callable[[int], str] | None = None
) -> list[Picture]:
    """Each sample plain and under its map, whose `caption` is by default what the model called it."""

    def pictures(index: int) -> Sequence[Picture]:
        sample, loaded = scored.described.samples[index], load_sample(scored.described, index)
        name = sample.id if len(sample.id) <= NAME_LENGTH else f"…{sample.id[1 - NAME_LENGTH :]}"
        name += f"\nlabelled {shorten(sample.label)}" if sample.label else ""
        chances = scored.probabilities[index]
        call = f"called {shorten(scored.classes[chances.argmax()])}\nprobability {chances.max():.2f}"
        if not scored.has_maps:
            return [loaded.picture(size=PICTURE_SIDE, caption=f"{name}\n{call}")]
        layers = (name, None), (caption(index) if caption else call, loaded.paint(scored.evidence(index)))
        return [loaded.picture(size=PICTURE_SIDE, evidence=painted, caption=text) for text, painted in layers]

    return list(chain(*scored.described.map(pictures, indices)))


def example_stacks(scored: Scored) -> list[Stack]:
    described, classes, plan = scored.described, scored.classes, scored.described.plan

    def build(index: int) -> Stack:
        sample, loaded, evidence = (
            described.samples[index],
            load_sample(described, index),
            scored.evidence(index),
        )
        shown, name = shorten(classes[evidence.shown]), f"{sample.label}: {sample.id}"
        legend = f"for {shorten(classes[0])}" if len(classes) == 2 else f"against {shown}", f"for {shown}"
        return stack(
            loaded.volume, loaded.paint(evidence), name=name, legend=legend, rgb=plan.rgb, unit=plan.unit
        )

    return list(described.map(build, typical_samples(scored)))
