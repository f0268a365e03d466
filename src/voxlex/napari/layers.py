"""Samples and their evidence as napari layers."""

from dataclasses import dataclass
from itertools import cycle
from typing import Any, Self

import dask.array
import numpy as np
from napari.layers import Image, Labels, Layer, Points
from napari.utils import Colormap, DirectLabelColormap

from voxlex.api.viewing import Overlay, SampleView
from voxlex.core.image import Array
from voxlex.core.sample import Sample
from voxlex.imaging.pictures import NEGATIVE, POSITIVE
from voxlex.napari.panel import OURS

_CHANNEL_COLOURS = ("green", "magenta", "cyan", "yellow", "red", "blue")
_OVER = "translucent_no_depth"  # In 3D, no overlay may hide another.
_CHUNK = (1, 1024, 1024)
# Clear at zero, so that the image shows through wherever there is no evidence.
_EVIDENCE = Colormap(
    [f"{NEGATIVE}ff", f"{NEGATIVE}00", f"{POSITIVE}00", f"{POSITIVE}ff"],
    controls=[0, 0.499, 0.501, 1],
    name="voxlex evidence",
)


@dataclass(frozen=True)
class Placement:
    """Where a sample's grid lies among napari's axes.

    Attributes
    ----------
    axes
        How many of z, y and x are shown: 2 or 3. Any axes before them are one step long.
    transform
        The layer arguments `scale`, `translate` and `units`, and any other that moves a layer.
    """

    axes: int
    transform: dict[str, Any]

    @classmethod
    def of_sample(cls, sample: Sample) -> Self:
        axes = 3 if sample.shape[0] > 1 else 2
        lateral = sample.spacing[2] or sample.spacing[1]
        scale = np.array([size or lateral for size in sample.spacing] if lateral else [1.0] * 3)
        unit = "µm" if lateral else "pixel"
        transform = {
            "scale": scale,
            "translate": scale * sample.offset,
            "units": [unit] * 3,
            "axis_labels": list("zyx"),
        }
        return cls(axes, {name: values[-axes:] for name, values in transform.items()})

    @classmethod
    def of_layer(cls, layer: Layer, steps: tuple[int, ...]) -> Self:
        """The part of a layer that lies at the given steps of its first axes."""
        axes = layer.ndim - len(steps)
        start = layer.translate + layer.scale * (*steps, *[0] * axes)
        kept = {
            name: getattr(layer, name)
            for name in ("scale", "rotate", "shear", "affine", "units", "axis_labels")
        }
        return cls(axes, {**kept, "translate": start})

    @property
    def _leading(self) -> int:
        return len(self.transform["scale"]) - self.axes

    def array(self, zyx: Any) -> Any:
        """The first three axes are z, y and x."""
        return (zyx if self.axes == 3 else zyx[0])[(None,) * self._leading]

    def points(self, zyx: np.ndarray) -> np.ndarray:
        return np.pad(zyx[:, -self.axes :], [(0, 0), (self._leading, 0)])

    def options(self, kind: str, name: str = "") -> dict[str, Any]:
        return {"name": name or kind, "metadata": {OURS: kind}, **self.transform}


def view_layers(view: SampleView) -> list[Layer]:
    """From the bottom up: the channels, the evidence and the mask's outline."""
    sample, region, place = view.sample, view.region, Placement.of_sample(view.sample)
    data = _indexable(region.data)
    if sample.rgb and data.dtype == np.uint8:
        layers = [Image(place.array(data.transpose(1, 2, 3, 0)), rgb=True, **place.options("image"))]
    else:
        colours = ["red", "green", "blue"] if sample.rgb else _CHANNEL_COLOURS if len(data) > 1 else ["gray"]
        layers = [
            Image(
                place.array(channel),
                rgb=False,
                colormap=colour,
                blending="additive",
                contrast_limits=_range(channel, 0.1, 99.9),
                **place.options(f"channel {number + 1}" if len(data) > 1 else "image", name),
            )
            for number, (channel, name, colour) in enumerate(zip(data, sample.channel_names, cycle(colours)))
        ]
    if view.overlay is not None:
        layers += overlay_layers(view.overlay, place)
    if region.mask is not None:
        layers.append(_outlines(_indexable(region.mask).astype(np.uint8), "white", place, "mask"))
    return layers


def overlay_layers(overlay: Overlay, place: Placement) -> list[Layer]:
    """The signed map, the keypoints (hidden at first, since they can be dense) and the blobs."""
    painted = _indexable(overlay.map)
    limit = _range(abs(painted), 0, 99.8)[1]
    layers = [
        Image(
            place.array(painted),
            rgb=False,
            colormap=_EVIDENCE,
            contrast_limits=(-limit, limit),
            opacity=0.7,
            blending=_OVER,
            **place.options("map", f"evidence for {overlay.toward}"),
        ),
        Points(
            place.points(overlay.centres),
            size=2 * overlay.radii,
            features={"evidence": overlay.scores},
            face_color="transparent",
            border_color=np.where(overlay.scores > 0, POSITIVE, NEGATIVE).tolist() or POSITIVE,
            visible=False,
            blending=_OVER,
            **place.options("keypoints"),
        ),
    ]
    return layers if overlay.blobs is None else [*layers, _outlines(overlay.blobs, "yellow", place, "blobs")]


def _outlines(labels: Any, colour: str, place: Placement, kind: str) -> Labels:
    colormap = DirectLabelColormap(color_dict={None: colour, 0: "transparent"})
    layer = Labels(place.array(labels), colormap=colormap, opacity=0.4, blending=_OVER, **place.options(kind))
    layer.contour, layer.editable = 1, False
    return layer


def _indexable(array: Array) -> Any:
    """A lazy array as Dask's, of which napari reads only the plane on screen."""
    if isinstance(array, np.ndarray):
        return array
    chunks = (1,) * (len(array.shape) - 3) + _CHUNK
    return dask.array.from_array(array, chunks, name=False, fancy=False, meta=np.empty(0, array.dtype))


def _range(zyx: Any, *percents: float) -> tuple[float, float]:
    """Display limits. Those of a lazy array come from a patch of its middle plane."""
    if not isinstance(zyx, np.ndarray):
        zyx = np.asarray(zyx.blocks[tuple(count // 2 for count in zyx.numblocks)])
    values = zyx[np.isfinite(zyx) & (zyx != 0)].astype(np.float32)
    low, high = np.percentile(values, percents) if len(values) else (0, 1)
    return float(low), float(high if high > low else low + 1)
