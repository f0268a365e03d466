"""Each channel's share of the evidence: how much of it is lost when that channel is another sample's."""

from dataclasses import replace

import numpy as np

from voxlex.features.sources import Bags
from voxlex.model.evidence import against_others
from voxlex.model.model import Model
from voxlex.model.validation import Validation

MAX_SAMPLES = 60


def channel_shares(validation: Validation) -> dict[str, float]:
    """Shares that add up to 1, by channel name; empty with one channel or where none can be told apart.

    Words mix the channels, so the decision cannot be split among them as it is among points. Instead, one
    channel's values in a held-out sample are replaced by those of a sample of another class.
    """
    described, labels, folds = validation.described, validation.labels, validation.folds
    channels = described.plan.channel_labels
    origins = {source.key: source.column_channels(described.plan) for source in validation.models[0].sources}
    if len(channels) < 2 or all(columns is None for columns in origins.values()):
        return {}

    def losses(index: int) -> np.ndarray:
        model, label, bags = validation.model_of(index), labels[index], dict(described.bags[index])
        random = np.random.default_rng([validation.seed, index])
        # A model is fitted to its training samples' noise too, so a held-out donor is the fairer one.
        others = labels != label
        unseen = others & (folds == folds[index])
        donor = dict(described.bags[random.choice(np.flatnonzero(unseen if unseen.any() else others))])
        swaps = (_swapped(bags, donor, origins, channel, random) for channel in range(len(channels)))
        margin = against_others(validation.scores[index])[label]
        return margin - np.array([_margin(model, swap, label) for swap in swaps])

    chosen = np.random.default_rng(validation.seed).permutation(len(labels))[:MAX_SAMPLES]
    lost = np.maximum(np.mean(list(described.map(losses, chosen)), axis=0), 0)
    names = [
        name if channels.count(name) == 1 else f"{name} ({place + 1})" for place, name in enumerate(channels)
    ]
    return dict(zip(names, (lost / lost.sum()).tolist(), strict=True)) if lost.any() else {}


def _margin(model: Model, bags: Bags, label: int) -> float:
    return against_others(model.scores(model.encoding.vector(bags)[None]))[0, label]


def _swapped(
    bags: Bags, donor: Bags, origins: dict[str, np.ndarray | None], channel: int, random: np.random.Generator
) -> Bags:
    swapped = dict(bags)
    for key, columns in origins.items():
        own, foreign = bags[key].descriptors, donor[key].descriptors
        if columns is not None and len(foreign):
            rows = foreign[random.integers(len(foreign), size=len(own))]
            swapped[key] = replace(bags[key], descriptors=np.where(columns == channel, rows, own))
    return swapped
