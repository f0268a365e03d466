"""The window of `voxlex view`."""

import napari
from qtpy.QtCore import QTimer

from voxlex.api.viewing import SavedSamples
from voxlex.model.storage import MODEL_FILE
from voxlex.napari.applier import ModelApplier
from voxlex.napari.browser import ResultBrowser


def open_window(saved: SavedSamples) -> napari.Viewer:
    """A viewer with the result's samples and, if it has one, its model. `napari.run` keeps it open."""
    viewer, folder = napari.Viewer(title=f"voxlex: {saved.result.folder}"), saved.result.folder
    viewer.canvas.overlays.scale_bar.visible = True
    browser, applier = ResultBrowser(viewer), ModelApplier(viewer)
    samples = viewer.window.add_dock_widget(browser, name="Samples")
    viewer.window.add_dock_widget(applier, name="Apply a model", tabify=True)
    QTimer.singleShot(0, samples.raise_)  # Tabs can be raised only once the window is laid out.
    browser.browse(saved)
    if (folder / MODEL_FILE).exists():
        applier.open(str(folder))
    return viewer
