"""The widget that applies a saved model to the open image."""

from functools import partial
from typing import Any

import napari
import numpy as np
from napari.layers import Image, Labels, Layer
from qtpy.QtCore import QTimer
from qtpy.QtWidgets import QComboBox, QDoubleSpinBox, QFileDialog, QFormLayout, QPushButton, QVBoxLayout

from voxlex.api.viewing import SampleView, apply_model
from voxlex.core.errors import VoxlexError
from voxlex.model.model import Model
from voxlex.model.storage import load_model
from voxlex.napari.layers import Placement, overlay_layers
from voxlex.napari.panel import OURS, Panel, plain_label

_OVERLAYS = ("map", "blobs")


class LayerChoice(QComboBox):
    """A list of layers. It shows its default until the user picks one, and then keeps to that."""

    def __init__(self) -> None:
        super().__init__()
        self._picked: list[Layer | None] = []
        self.activated.connect(self._remember)

    def offer(self, layers: list[Layer | None], *, default: int) -> None:
        self.clear()
        for layer in layers:
            self.addItem("none" if layer is None else layer.name, layer)
        places = [place for place, layer in enumerate(layers) if layer in self._picked]
        self.setCurrentIndex(places[0] if places else min(default, len(layers) - 1))

    def _remember(self) -> None:
        self._picked = [self.currentData()]


class ModelApplier(Panel):
    """One image layer for each of the model's channels, a mask if there is one, and the voxel size."""

    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.model: Model | None = None
        self.channels: list[LayerChoice] = []
        self.sizes: list[QDoubleSpinBox] = []
        self.region: LayerChoice | None = None
        self._sized: Layer | None = None
        self._applied_to: Layer | None = None
        self._form = QFormLayout()
        self.button = QPushButton("Apply", enabled=False, clicked=self._apply)
        layout = QVBoxLayout(self)
        layout.addWidget(QPushButton("Open a model…", clicked=self._choose_model))
        layout.addLayout(self._form)
        layout.addWidget(self.button)
        layout.addWidget(self.caption)
        layout.addStretch()
        for event in ("inserted", "removed", "renamed"):
            getattr(self.viewer.layers.events, event).connect(self._list_layers)
        self.viewer.layers.events.removed.connect(self._check_later)

    def open(self, path: str) -> None:
        """Load a model file, or the model of a run's folder."""
        self.work(f"Opening {path}…", partial(_load_checked, path), self._use)

    def _choose_model(self) -> None:
        if path := QFileDialog.getOpenFileName(self, "A saved model", filter="voxlex models (*.voxlex)")[0]:
            self.open(path)

    def _use(self, model: Model) -> None:
        plan = model.plan
        self.model, self.channels, self.sizes, self._sized = model, [], [], None
        while self._form.rowCount():
            self._form.removeRow(0)
        several = len(plan.channels) > 1 and not plan.rgb
        for name in [f"Channel {name}" for name in plan.channels] if several else ["Image"]:
            self.channels.append(LayerChoice())
            self._form.addRow(plain_label(name), self.channels[-1])
        self.region = LayerChoice()
        self._form.addRow("Mask", self.region)
        for axis in ("zyx" if plan.volumetric else "yx") if plan.calibrated else "":
            self.sizes.append(
                QDoubleSpinBox(decimals=5, maximum=1e4, suffix=" µm", specialValueText="unknown")
            )
            self._form.addRow(f"Voxel {axis}", self.sizes[-1])
        self.channels[0].activated.connect(self._read_sizes)
        self._list_layers()
        self.button.setEnabled(True)
        self.caption.setText(f"Recipe {model.recipe.name}; classes: {', '.join(model.classes)}.")

    def _list_layers(self, *_: Any) -> None:
        if self.model is None or self.region is None:
            return
        layers = [layer for layer in self.viewer.layers if layer.metadata.get(OURS) not in _OVERLAYS]
        images = [layer for layer in layers if isinstance(layer, Image) and layer.rgb == self.model.plan.rgb]
        masks = [layer for layer in layers if isinstance(layer, Labels)]
        for place, choice in enumerate(self.channels):
            choice.offer(images, default=place)
        self.region.offer([*masks, None] if self.model.plan.masked else [None, *masks], default=0)
        self._read_sizes()

    def _read_sizes(self, *_: Any) -> None:
        """Take the voxel size from a newly chosen layer. A scale of 1 without units says nothing."""
        layer = self.channels[0].currentData()
        if layer is None or layer is self._sized:
            return
        self._sized = layer
        for box, step, unit in zip(self.sizes[::-1], layer.scale[::-1], layer.units[::-1], strict=False):
            if unit.is_compatible_with("µm"):
                box.setValue((step * unit).to("µm").magnitude)
            else:
                box.setValue(step if (layer.scale[-2:] != 1).any() else 0)

    def _apply(self) -> None:
        try:
            task, place = self._request()
        except VoxlexError as error:
            self._fail(error)
        else:
            self.replace_layers([])
            self._applied_to = self.channels[0].currentData()
            self.work("Working…", task, partial(self._show, place))

    def _request(self) -> tuple[partial[SampleView], Placement]:
        assert self.model is not None and self.region is not None
        plan, axes = self.model.plan, 3 if self.model.plan.volumetric else 2
        images, mask = [choice.currentData() for choice in self.channels], self.region.currentData()
        if None in images:
            raise VoxlexError(f"The model takes {'a colour' if plan.rgb else 'a grey'} image. Open one.")
        if len(set(images)) < len(images):
            raise VoxlexError("Each channel needs a layer of its own. Split the image into channels.")
        if any(layer.ndim < axes for layer in images):
            raise VoxlexError("The model was trained on 3D images, and this layer is 2D. Open a stack.")
        if not all(box.value() for box in self.sizes):
            raise VoxlexError("The model works in µm, and the layer has no scale. Type the voxel size.")

        channels = [self._pixels(layer, axes) for layer in images]
        if plan.rgb:
            channels = [channels[0][..., colour] for colour in range(3)]
        inside = None if mask is None else self._pixels(mask, axes)
        if mask is not None and mask.show_selected_label:
            inside = inside == mask.selected_label
        spacing = [box.value() for box in self.sizes] or None
        task = partial(apply_model, self.model, channels, mask=inside, spacing=spacing)
        return task, Placement.of_layer(images[0], self._steps(images[0], axes))

    def _steps(self, layer: Layer, axes: int) -> tuple[int, ...]:
        """Where the sliders stand on a layer's first axes, such as time, which the model does not take."""
        count = max(layer.ndim - axes, 0)
        steps = np.rint(layer.world_to_data(self.viewer.dims.point)[:count])
        return tuple(steps.clip(0, np.array(layer.data.shape[:count]) - 1).astype(int).tolist())

    def _pixels(self, layer: Layer, axes: int) -> Any:
        return (layer.data[0] if layer.multiscale else layer.data)[self._steps(layer, axes)]

    def _show(self, place: Placement, view: SampleView) -> None:
        layers = [] if view.overlay is None else overlay_layers(view.overlay, place)
        for layer in layers:
            layer.name = f"applied: {layer.name}"
        self.replace_layers(layers)
        self.caption.setText("\n".join(view.caption))
        self._drop_orphans()

    def _check_later(self, *_: Any) -> None:
        QTimer.singleShot(
            0, self._drop_orphans
        )  # The list of layers must not change while it reports a change.

    def _drop_orphans(self) -> None:
        """Evidence must not outlive its image, or it would pass for that of the next."""
        if self.layers and self._applied_to not in self.viewer.layers:
            self.replace_layers([])
            self.caption.clear()


def _load_checked(path: str) -> Model:
    model = load_model(path)
    model.recipe.check()
    return model
