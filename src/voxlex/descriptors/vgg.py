"""Rana et al.'s deep baselines: features of a VGG-16 trained on ImageNet, plane by plane."""

from functools import cache
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal

import numpy as np
from pydantic import Field

from voxlex.core.bag import Bag
from voxlex.core.citations import RANA
from voxlex.core.errors import VoxlexError, require
from voxlex.core.plan import Plan
from voxlex.core.volume import Volume
from voxlex.descriptors.base import Descriptor
from voxlex.descriptors.picture import PICTURE_SIZE, WHITE, EightBit, to_picture
from voxlex.networks import require_torch

REPOSITORY = "timm/vgg16.tv_in1k"
FILE = "model.safetensors"
CELL = 16  # Pixels between two outputs of the last convolution.


class _Vgg(Descriptor):
    """A colour picture is seen in colour. Other channels are each seen as grey, and their features joined.

    Attributes
    ----------
    weights
        "timm/vgg16.tv_in1k", which is downloaded once, or a folder that holds its model.safetensors.
    planes
        At most this many planes of a stack, evenly spread over the mask's depth.
    """

    weights: str = REPOSITORY
    planes: Annotated[int, Field(ge=1)] | Literal["all"] = "all"

    joint: ClassVar[bool] = True
    any_grid: ClassVar[bool] = True
    needs_intensity_range: ClassVar[bool] = True
    citations: ClassVar[tuple[str, ...]] = (RANA,)

    def check(self) -> None:
        self._network()

    def _network(self) -> dict[str, Any]:
        require_torch("VGG-16")
        require("safetensors", extra="deep", purpose="VGG-16")
        from voxlex.networks.vgg import load

        path = _download() if self.weights == REPOSITORY else Path(self.weights).expanduser() / FILE
        if not path.is_file():
            raise VoxlexError(
                f"There is no {FILE} in '{self.weights}'. Set `weights` to a folder that holds it, or to "
                f'"{REPOSITORY}" to download it.'
            )
        return load(path.resolve())

    def _inputs(self, volume: Volume, plan: Plan) -> tuple[np.ndarray, EightBit, list[np.ndarray]]:
        """The chosen planes, their pictures, and the network's inputs: plane by plane, then by channel."""
        planes = np.flatnonzero(volume.inside.any(axis=(1, 2)))
        if self.planes != "all" and self.planes < len(planes):
            planes = planes[(2 * np.arange(self.planes) + 1) * len(planes) // (2 * self.planes)]
        mask = None if volume.mask is None else volume.mask[planes]
        picture = to_picture(Volume(volume.data[:, planes], mask), plan)
        shown = picture.data.clip(0, WHITE) / WHITE * (True if picture.mask is None else picture.mask)
        by_plane = shown.swapaxes(0, 1)
        greys = (np.broadcast_to(grey, (3, *grey.shape)) for plane in by_plane for grey in plane)
        return planes, picture, list(by_plane if plan.rgb else greys)

    def _methods(self, features: str) -> str:
        planes = "Each plane" if self.planes == "all" else f"Each of up to {self.planes} planes"
        return (
            f"{planes} was resized to {PICTURE_SIZE} × {PICTURE_SIZE} pixels and passed through VGG-16 "
            f"trained on ImageNet, and {features}."
        )


class VggConvolution(_Vgg):
    """The 14 × 14 vectors of the last convolution in each plane, wherever they touch the mask."""

    def describe(self, volume: Volume, plan: Plan) -> Bag:
        network = self._network()
        from voxlex.networks.vgg import apply, convolutions

        planes, picture, inputs = self._inputs(volume, plan)
        depth, side = len(planes), PICTURE_SIZE // CELL
        features = apply(convolutions, network, inputs).reshape(depth, -1, side, side)
        kept = np.ones((depth, side, side), bool)
        if picture.mask is not None:
            kept = picture.mask.reshape(depth, side, CELL, side, CELL).max(axis=(2, 4))
        z, y, x = np.nonzero(kept)
        centres = np.column_stack([z, (y + 0.5) * CELL - 0.5, (x + 0.5) * CELL - 0.5])
        bag = picture.bag(features[z, :, y, x], centres, np.full(len(z), CELL))
        bag.centres[:, 0] = planes[z]
        return bag

    def methods(self) -> str:
        return self._methods("the vectors of the last convolution were taken as local descriptors")


class VggDense(_Vgg):
    """The penultimate dense layer, averaged over the planes and scaled to unit length."""

    local: ClassVar[bool] = False

    def describe(self, volume: Volume, plan: Plan) -> Bag:
        network = self._network()
        from voxlex.networks.vgg import apply, dense

        planes, _, inputs = self._inputs(volume, plan)
        vector = apply(dense, network, inputs).reshape(len(planes), -1).mean(axis=0)
        return Bag.of_whole(vector / (np.linalg.norm(vector) or 1))

    def methods(self) -> str:
        return self._methods(
            "the penultimate dense layer was averaged over the planes and scaled to unit length"
        )


@cache
def _download() -> Path:
    hub = require("huggingface_hub", extra="deep", purpose="Downloading VGG-16")
    if isinstance(kept := hub.try_to_load_from_cache(REPOSITORY, FILE), str):
        return Path(kept)
    try:
        return Path(hub.hf_hub_download(REPOSITORY, FILE))
    except Exception as error:  # The HTTP client's errors and the hub's share no other base.
        raise VoxlexError(
            f"VGG-16's weights could not be downloaded ({type(error).__name__}). Check the connection, or "
            f"fetch https://huggingface.co/{REPOSITORY}/resolve/main/{FILE} elsewhere and set the "
            "descriptor's `weights` to its folder."
        ) from error
