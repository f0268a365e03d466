"""Nucleus against cytoplasm. In a field, each is the mean of the middle half of the cells."""

import math
from functools import partial

import numpy as np

from voxlex.core.channels import dna_channel
from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.measures.compartment_zones import CORE, EDGE, OUTER, RIM, zones_of
from voxlex.measures.registry import Overlay, measure
from voxlex.measures.stains import is_stained

# A cell with less of a channel than this share of the upper quartile does not express it.
LEAST_SIGNAL = 0.25
MOST_RATIO = 100
NO_NUCLEUS = "no nucleus was found, or the mask is itself a nucleus"


def has_nuclei(plan: Plan) -> bool:
    return plan.nucleus_masks or (plan.masked if is_stained(plan) else dna_channel(plan.channels) is not None)


def _has_compartments(plan: Plan) -> bool:
    """A DNA stain alone leaves no other channel to measure."""
    return has_nuclei(plan) and (plan.nucleus_masks or len(plan.channels) > 1)


def _showing(zone: int) -> Overlay:
    def overlay(volume: Volume, plan: Plan, channels: tuple[int, ...]) -> np.ndarray:
        found = zones_of(volume, plan)
        return found.picture(found.zones == zone)

    return overlay


def _nuclei(volume: Volume, plan: Plan, channels: tuple[int, ...]) -> np.ndarray:
    zones = zones_of(volume, plan)
    return zones.picture(zones.nuclei > 0)


def _middle_mean(values: np.ndarray) -> float:
    cut = len(values) // 4
    return float(np.sort(values)[cut : len(values) - cut].mean()) if len(values) else math.nan


def _share(part: np.ndarray, rest: np.ndarray) -> np.ndarray:
    """(channels,) from two levels (channels, cells). Unlike a ratio it is bounded, so it averages well."""
    totals = part + rest
    if totals.shape[1] == 1:
        return (part / totals)[:, 0]
    shares = []
    for own, total in zip(part, totals, strict=True):
        found = total[total > 0]
        kept = total > LEAST_SIGNAL * (np.percentile(found, 75) if len(found) else 0)
        shares.append(_middle_mean(own[kept] / total[kept]))
    return np.array(shares)


def _ratio(share: np.ndarray) -> np.ndarray:
    return np.clip(share / (1 - share), 1 / MOST_RATIO, MOST_RATIO)


compartment = partial(
    measure,
    "compartment",
    missing=f"{NO_NUCLEUS}; or the cytoplasm is too thin; or the outside was blanked; or the channel is "
    "blank, transmitted light or the nuclei's own stain",
    applies=_has_compartments,
    whole=True,
)
nuclear = partial(
    compartment,
    higher="more of {channel} in the nucleus",
    lower="less of {channel} in the nucleus",
    overlay=_nuclei,
)


@nuclear(
    "nuclear share",
    definition="The mean above background in the nucleus, over the sum of that and the cytoplasm's. It is "
    "0.5 where they are equally bright.",
)
def nuclear_share(volume: Volume, plan: Plan) -> np.ndarray:
    zones = zones_of(volume, plan)
    return _share(zones.level(CORE), zones.level(*zones.cytoplasm))


@nuclear(
    "nucleus to cytoplasm",
    definition="The mean above background in the nucleus over that in the cytoplasm, from 0.01 to 100.",
)
def nucleus_to_cytoplasm(volume: Volume, plan: Plan) -> np.ndarray:
    return _ratio(nuclear_share(volume, plan))


@nuclear(
    "raw nuclear share",
    definition="The nuclear share of the values as stored. The background draws it towards 0.5.",
    applies=lambda plan: plan.masked and _has_compartments(plan),
    stands_in_for=nuclear_share,
)
def raw_nuclear_share(volume: Volume, plan: Plan) -> np.ndarray:
    zones = zones_of(volume, plan)
    return _share(zones.level(CORE, raw=True), zones.level(*zones.cytoplasm, raw=True))


@compartment(
    "perinuclear ratio",
    definition="The mean above background in a ring around the nucleus over that in the cytoplasm beyond.",
    higher="more of {channel} gathered around the nucleus",
    lower="less of {channel} gathered around the nucleus",
    overlay=_showing(RIM),
)
def perinuclear_ratio(volume: Volume, plan: Plan) -> np.ndarray:
    zones = zones_of(volume, plan)
    return _ratio(_share(zones.level(RIM), zones.level(OUTER)))


@compartment(
    "nuclear envelope ratio",
    definition="The mean above background on the nuclear outline over that of its two sides.",
    higher="more of {channel} at the nuclear envelope",
    lower="less of {channel} at the nuclear envelope",
    overlay=_showing(EDGE),
)
def nuclear_envelope_ratio(volume: Volume, plan: Plan) -> np.ndarray:
    zones = zones_of(volume, plan)
    return _ratio(_share(zones.level(EDGE), (zones.level(CORE) + zones.level(RIM)) / 2))


size = partial(measure, "size", per_channel=False, missing=NO_NUCLEUS, overlay=_nuclei, whole=True)


@size(
    "nuclear size",
    unit="{size}",
    definition="The area or volume of a cell's nucleus, with all its lobes.",
    higher="larger nuclei",
    lower="smaller nuclei",
    applies=has_nuclei,
)
def nuclear_size(volume: Volume, plan: Plan) -> float:
    zones = zones_of(volume, plan)
    return _middle_mean(zones.sizes[zones.measured]) * float(np.prod(volume.spacing[plan.axes]))


@size(
    "nucleus to cell size",
    definition="The share of the cell's area or volume that its nucleus takes up.",
    higher="a larger nucleus for their size",
    lower="a smaller nucleus for their size",
    applies=lambda plan: plan.masked and has_nuclei(plan),
)
def nucleus_to_cell_size(volume: Volume, plan: Plan) -> float:
    zones = zones_of(volume, plan)
    return (
        _middle_mean(zones.sizes[zones.measured]) / np.count_nonzero(volume.inside)
        if zones.masked
        else math.nan
    )
