"""Colour deconvolution (Ruifrok and Johnston 2001), which makes a stained picture bright where it is dark."""

from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from voxlex.core.plan import Plan
from voxlex.core.volume import Volume

STAINS = ("blue nuclear stain", "pink stain", "orange-brown stain")
# The red, green and blue optical densities of haematoxylin, eosin and DAB.
DENSITIES = np.array([(0.65, 0.70, 0.29), (0.07, 0.99, 0.11), (0.27, 0.57, 0.78)])
_UNMIXING = (-np.linalg.inv(DENSITIES).T / np.log(10)).astype(np.float32)
_DARKEST = 1 / 50  # Of white. The logarithm of anything darker is mostly noise.
_KEPT: WeakKeyDictionary[Volume, Volume] = WeakKeyDictionary()


def is_stained(plan: Plan) -> bool:
    return plan.rgb and len(plan.channels) == 3


def stain_plan(plan: Plan) -> Plan:
    return replace(plan, channels=STAINS, rgb=False) if is_stained(plan) else plan


def in_stains(volume: Volume, plan: Plan) -> Volume:
    """A colour picture as the optical density of each stain. Any other volume stays as it is."""
    if not is_stained(plan):
        return volume
    if volume not in _KEPT:
        _KEPT[volume] = _unmixed(volume)
    return _KEPT[volume]


def _unmixed(volume: Volume) -> Volume:
    white = np.float32(max(volume.census.values.max(), 1e-30))
    logarithms = np.log(np.maximum(volume.data / white, np.float32(_DARKEST))).reshape(3, -1)
    return replace(volume, data=(_UNMIXING @ logarithms).reshape(volume.data.shape), whole=None)
