"""The widget that lists a result's samples and shows the chosen one."""

from functools import partial
from typing import Any

import napari
import numpy as np
from qtpy.QtCore import Qt
from qtpy.QtWidgets import (
    QCheckBox,
    QComboBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QPushButton,
)

from voxlex.api.viewing import SampleView, SavedSamples
from voxlex.napari.layers import view_layers
from voxlex.napari.panel import Panel


class ResultBrowser(Panel):
    def __init__(self, napari_viewer: napari.Viewer) -> None:
        super().__init__(napari_viewer)
        self.saved: SavedSamples | None = None
        self._shown: str | None = None
        choose = QPushButton("Open a result…", clicked=self._choose_folder)
        self.search = QLineEdit(placeholderText="Filter by id, label or prediction", textChanged=self._filter)
        self.mistakes = QCheckBox("Mistakes only", toggled=self._filter)
        self.samples = QListWidget(uniformItemSizes=True, currentRowChanged=self._load)
        self.samples.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.samples.setTextElideMode(Qt.TextElideMode.ElideLeft)  # Ids differ at their ends.
        self.toward = QComboBox(currentIndexChanged=self._load)
        layout = QFormLayout(self)
        for widget in (choose, self.search, self.mistakes, self.samples):
            layout.addRow(widget)
        layout.addRow("Evidence for", self.toward)
        layout.addRow(self.caption)

    def browse(self, saved: SavedSamples) -> None:
        """List a result's samples, and show the first."""
        self.saved = self._shown = None
        self.toward.clear()
        self.toward.addItem("the decision", None)
        for name in saved.classes:
            self.toward.addItem(name, name)
        self.toward.setEnabled(saved.has_maps)
        self.samples.clear()
        self.samples.addItems(
            [f"{row.id}\n    {row.label or 'no label'} → {row.predicted}" for row in saved.rows.itertuples()]
        )
        self.saved = saved
        self._filter()
        self.samples.setCurrentRow(0)

    def _choose_folder(self) -> None:
        if folder := QFileDialog.getExistingDirectory(self, "The output folder of run, predict or demo"):
            self.work(f"Opening {folder}…", partial(SavedSamples, folder), self.browse)

    def _filter(self, *_: Any) -> None:
        if self.saved is None:
            return
        rows, text = self.saved.rows, self.search.text().casefold()
        for row, wrong in enumerate((rows["label"] != "") & (rows["label"] != rows["predicted"])):
            item = self.samples.item(row)
            item.setHidden(text not in item.text().casefold() or (self.mistakes.isChecked() and not wrong))

    def _load(self, *_: Any) -> None:
        if self.saved is not None and (row := self.samples.currentRow()) >= 0:
            self.work("Reading…", partial(self.saved.view, row, self.toward.currentData()), self._show)

    def _fail(self, error: Exception) -> None:
        self.replace_layers([])  # The last sample must not pass for the one that is now selected.
        self._shown = None
        super()._fail(error)

    def _show(self, view: SampleView) -> None:
        viewer, camera = self.viewer, self.viewer.scene.camera
        same_sample = view.sample.id == self._shown
        point, centre, zoom = viewer.dims.point, camera.center, camera.zoom
        self.replace_layers(view_layers(view))
        self.caption.setText("\n".join(view.caption))
        self._shown = view.sample.id
        image = self.layers[0]
        viewer.layers.selection.active = image
        if same_sample:
            viewer.dims.point, camera.center, camera.zoom = point, centre, zoom
        else:
            middle = image.data_to_world(np.array(view.sample.shape[-image.ndim :]) // 2)
            viewer.dims.set_point(range(-image.ndim, 0), middle)
            viewer.reset_view()
