"""The plugin in a real window. Without a desktop, run these under `xvfb-run -a`."""

import os
import sys
import threading
import time

import numpy as np
import pytest
from support.cells import SPACING, cell, cells, quick_run, write_study

import voxlex
from voxlex.api.viewing import SavedSamples, apply_model
from voxlex.features import tiling

pytestmark = [
    pytest.mark.extras,
    pytest.mark.skipif(sys.platform == "linux" and "DISPLAY" not in os.environ, reason="needs a display"),
    pytest.mark.filterwarnings(
        "ignore::pydantic.PydanticDeprecatedSince20"
    ),  # Raised by napari's own models.
]


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("project")
    return quick_run(write_study(folder / "study", masks=True), folder / "out", recipe="sift-hog").folder


@pytest.fixture(scope="module")
def window(out):
    from voxlex.napari.window import open_window

    viewer = open_window(SavedSamples(out))
    yield viewer
    viewer.close()


@pytest.fixture
def viewer(window):
    settle(window)
    window.layers.clear()
    return window


def panels(viewer):
    return viewer.window.dock_widgets["Samples"], viewer.window.dock_widgets["Apply a model"]


def settle(viewer):
    from qtpy.QtWidgets import QApplication

    deadline = time.monotonic() + 300
    while QApplication.processEvents() or any(panel.busy for panel in panels(viewer)):
        assert time.monotonic() < deadline
        time.sleep(0.005)
    QApplication.processEvents()


def browse(viewer, out, row=0):
    browser, _ = panels(viewer)
    browser.browse(SavedSamples(out))
    browser.samples.setCurrentRow(row)
    settle(viewer)
    return browser


def open_model(viewer, out):
    _, applier = panels(viewer)
    applier.open(str(out))
    settle(viewer)
    return applier


def press_apply(viewer):
    _, applier = panels(viewer)
    applier.button.click()
    settle(viewer)
    return applier.caption.text()


def test_napari_finds_both_widgets_through_the_entry_point(viewer):
    for name in ("Browse a result", "Apply a model"):
        dock, widget = viewer.window.add_plugin_dock_widget("voxlex", name)
        assert type(widget) in map(type, panels(viewer))
        viewer.window.remove_dock_widget(dock)


def test_a_sample_is_drawn_at_its_scale_with_signed_evidence(viewer, out):
    browser = browse(viewer, out, row=7)
    assert [layer.name for layer in viewer.layers] == [
        "image",
        "evidence for fine",
        "keypoints",
        "blobs",
        "mask",
    ]
    assert all(
        tuple(layer.scale) == SPACING and str(layer.units[0]) == "micrometer" for layer in viewer.layers
    )
    np.testing.assert_array_equal(viewer.layers["image"].data, cell("fine", 7))
    assert browser.samples.count() == 12 and "cell07" in browser.caption.text()

    def warmth():
        pixels = viewer.screenshot(flash=False).astype(float)
        return (pixels[..., 0] - pixels[..., 2]).mean()

    viewer.layers["blobs"].visible = False
    orange = warmth()
    viewer.dims.set_current_step(0, 3)
    browser.toward.setCurrentText("coarse")
    settle(viewer)
    assert orange > 0 > warmth()
    assert viewer.dims.current_step[0] == 3 and not viewer.layers["blobs"].visible
    viewer.layers["blobs"].visible = True


def test_the_list_filters_and_the_last_choice_wins(viewer, out):
    browser = browse(viewer, out)
    for row in (3, 5, 9):
        browser.samples.setCurrentRow(row)
    settle(viewer)
    np.testing.assert_array_equal(viewer.layers["image"].data, cell("fine", 9))

    def listed():
        return [row for row in range(12) if not browser.samples.item(row).isHidden()]

    browser.search.setText("CELL1")
    assert listed() == [10, 11]
    browser.search.clear()
    browser.saved.rows["predicted"] = browser.saved.rows["label"].mask(np.arange(12) == 4, "fine")
    browser.mistakes.click()
    assert listed() == [4]
    browser.mistakes.click()


def test_a_large_sample_is_shown_lazily(viewer, out, monkeypatch):
    browse(viewer, out)
    whole = viewer.layers["evidence for fine"].data
    monkeypatch.setattr(tiling, "TILE_VALUES", 100)
    browse(viewer, out)
    lazy = viewer.layers["evidence for fine"].data
    assert not isinstance(lazy, np.ndarray)
    np.testing.assert_allclose(lazy[2], whole[2], atol=1e-6)


def test_the_window_lives_while_a_model_maps_the_frame_on_screen(viewer, out, monkeypatch):
    from qtpy.QtCore import QTimer

    released = threading.Event()

    def held_back(*arguments, **options):
        assert released.wait(60)  # Only a running event loop releases it.
        return apply_model(*arguments, **options)

    monkeypatch.setattr("voxlex.napari.applier.apply_model", held_back)
    frames = np.stack([cell("coarse", 50), cell("fine", 51)])
    image = viewer.add_image(frames, scale=(10, *SPACING), translate=(0, 1, 2, 3))
    viewer.dims.set_current_step(0, 1)
    open_model(viewer, out)
    QTimer.singleShot(0, released.set)
    assert "Predicted: fine" in press_apply(viewer)
    layer = viewer.layers["applied: evidence for fine"]
    expected = apply_model(voxlex.load_model(out), frames[1:], spacing=SPACING).overlay.map
    np.testing.assert_array_equal(layer.data[0], expected)
    assert tuple(layer.translate) == (10, 1, 2, 3) and tuple(layer.scale) == (10, *SPACING)

    viewer.layers.remove(image)
    settle(viewer)
    assert not viewer.layers


def test_problems_are_told_in_the_widget(viewer, out):
    assert "no model" in open_model(viewer, out / "nothing").caption.text()
    applier = open_model(viewer, out)
    assert "Open one" in press_apply(viewer)
    viewer.add_image(cell("fine", 0))
    assert "Type the voxel size" in press_apply(viewer)
    for box, size in zip(applier.sizes, SPACING, strict=True):
        box.setValue(size)
    viewer.add_labels(np.ones((8, 5, 5), int))
    assert "must agree" in press_apply(viewer)


@pytest.mark.parametrize("axes", ["YXS", "CYX"])
def test_colour_and_two_channel_pictures_are_shown_and_applied(viewer, tmp_path, axes):
    images, labels = cells(4, shape=(3 if axes == "YXS" else 2, 32, 40))
    if axes == "YXS":
        from PIL import Image

        for number, (image, label) in enumerate(zip(images, labels, strict=True)):
            (tmp_path / "in" / label).mkdir(parents=True, exist_ok=True)
            picture = Image.fromarray(np.dstack(image // 8).astype(np.uint8))
            picture.save(tmp_path / "in" / label / f"{number}.png")
        study = tmp_path / "in"
    else:
        study = write_study(tmp_path / "in", images, labels, axes=axes, channels=("<b>DNA", "actin"))
    browse(viewer, quick_run(study, tmp_path / "out").folder)
    expected = ["image"] if axes == "YXS" else ["<b>DNA", "actin"]
    assert [layer.name for layer in viewer.layers[:-3]] == expected and viewer.dims.ndim == 2
    open_model(viewer, tmp_path / "out")
    assert "Predicted: coarse" in press_apply(viewer)
    assert viewer.layers["applied: evidence for fine"].data.shape == (32, 40)
