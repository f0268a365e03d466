"""Each version of a descriptor gives the same bags for good, since saved models depend on them.

If a pin fails, raise the descriptor's default `version`, keep the old behaviour under the old number, and add
the pins that the new version's failing tests print. Never change a pin.
"""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import ndimage
from support.textures import ellipsoid
from support.tiny_vgg import write_tiny_vgg

from voxlex.core.errors import VoxlexError
from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.descriptors import DESCRIPTORS
from voxlex.descriptors.shape import Morphometry

PINS = Path(__file__).with_name("pins.json")
SHAPES = {"2D": (1, 64, 72), "3D": (12, 36, 40)}
# Settings that reach constants which the defaults do not.
VARIANTS = {
    "sift-hog": {"angles": "spherical", "patch": "cube", "scaling": "asinh"},
    "srp": {"normalisation": "weber", "isotropic": True},
    "sift3d": {"points": "keypoints"},
    "betti": {"grid": "per-image"},
}
# Another CPU rounds differently, which moves a few votes to the next bin.
TOLERANCE = 1e-3


def sample(name, shape):
    """Noise of three grain sizes. `RandomState` is frozen, whereas a `Generator`'s stream may change."""
    noise = np.random.RandomState(0).normal(size=(3, *shape))
    grains = [ndimage.gaussian_filter(one, sigma) for one, sigma in zip(noise, (0.7, 1.5, 3), strict=True)]
    image = np.rint(100 * np.exp(0.25 * sum(grain / grain.std() for grain in grains))).astype(np.float32)
    data, mask = image[None], ellipsoid(shape, np.multiply(shape, 0.55))
    if name == "jets":  # It scales a channel with a quiet background by another rule.
        data, mask = np.stack([image, np.maximum(image, 100) + 0.5 * noise[0]], dtype=np.float32), None
    plan = Plan(
        channels=("1", "2")[: len(data)],
        volumetric=shape[0] > 1,
        spacing=(1.5, 1.0, 1.0),
        object_size=32,
        shape=shape,
        masked=mask is not None,
    )
    return Volume(data, mask, plan.spacing), plan


def summarise(bag):
    """The bag's shape, the logarithms of its sizes, and random projections that any column moves."""
    size = np.abs(bag.descriptors).mean(dtype=np.float64)
    rows = np.arcsinh(bag.descriptors / (0.1 * size))  # So that faint columns count too.
    moments = np.r_[rows.mean(axis=0), rows.std(axis=0)]
    projections = np.random.RandomState(0).normal(size=(4, len(moments))) @ moments / np.linalg.norm(moments)
    places = np.log1p([*bag.centres.mean(axis=0), bag.radii.mean(), *bag.aspect[:2]])
    return [*rows.shape, *np.r_[np.log(size), projections, places].round(5).tolist()]


def cases():
    for name in DESCRIPTORS.entries:
        marks = [pytest.mark.extras] if name.startswith("vgg") else []
        variants = {"default": {}} | ({"variant": VARIANTS[name]} if name in VARIANTS else {})
        for version in range(1, DESCRIPTORS.create(name).version + 1):
            for variant, settings in variants.items():
                for dimensions, shape in SHAPES.items():
                    key = f"{name} {version} {variant} {dimensions}"
                    yield pytest.param(key, name, settings | {"version": version}, shape, id=key, marks=marks)


@pytest.mark.parametrize(("key", "name", "settings", "shape"), list(cases()))
def test_each_version_gives_its_pinned_values(key, name, settings, shape, tmp_path):
    if name.startswith("vgg"):
        settings = settings | {"weights": write_tiny_vgg(tmp_path), "planes": 2}
    found = summarise(DESCRIPTORS.create(name, settings).describe(*sample(name, shape)))
    pins = json.loads(PINS.read_text("utf-8"))
    assert key in pins, f'Add to {PINS.name}: "{key}": {found}'
    np.testing.assert_allclose(found, pins[key], rtol=0, atol=TOLERANCE)


def test_every_version_has_pins_and_no_pinned_version_is_gone():
    assert {case.id for case in cases()} == set(json.loads(PINS.read_text("utf-8")))


class Retuned(Morphometry):
    version: int = 2


def test_a_descriptor_takes_its_own_and_earlier_versions_only(monkeypatch):
    monkeypatch.setitem(DESCRIPTORS.entries, "retuned", f"{__name__}:Retuned")
    assert DESCRIPTORS.create("retuned").model_dump()["version"] == 2
    assert DESCRIPTORS.create("retuned", {"version": 1}).model_dump()["version"] == 1
    with pytest.raises(
        VoxlexError, match=r"'retuned' cannot take version = 3\. It comes from a newer voxlex"
    ):
        DESCRIPTORS.create("retuned", {"version": 3})
    with pytest.raises(VoxlexError, match="start at 1"):
        DESCRIPTORS.create("retuned", {"version": 0})
