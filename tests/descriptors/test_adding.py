"""A new descriptor is one class and one line of registration, and everything else then works."""

import numpy as np
import pytest
from support.cells import quick_run, write_study

import voxlex
from voxlex.descriptors import DESCRIPTORS
from voxlex.descriptors.base import Descriptor


class Steps(Descriptor):
    """How far each voxel of a lattice is from its neighbour along x."""

    stride: int = 2

    def describe(self, volume, plan):
        steps = np.abs(np.gradient(volume.data[0], axis=2))[..., :: self.stride]
        places = np.argwhere(volume.inside[..., :: self.stride])
        centres = (places * (1, 1, self.stride)).astype(np.float32)
        return voxlex.Bag(steps[*places.T][:, None], centres, np.ones(len(places), np.float32))

    def methods(self):
        return "Steps between neighbours were measured."


def test_a_toy_descriptor_gets_settings_maps_a_report_and_a_saved_model(tmp_path, monkeypatch):
    monkeypatch.setitem(DESCRIPTORS.entries, "steps", f"{__name__}:Steps")
    recipe, sheet = tmp_path / "toy.toml", write_study(tmp_path, masks=True)
    recipe.write_text('[[blocks]]\ndescriptor = { name = "steps", stride = 3 }\nencoder = "kmeans"\n')
    result = quick_run(sheet, tmp_path / "out", recipe=recipe)
    assert result.balanced_accuracy == 1
    assert "Steps between neighbours" in result.report.read_text("utf-8")
    predicted = voxlex.predict(result.folder, sheet, tmp_path / "new")
    row = predicted.predictions.iloc[0]
    total = row["baseline"] + voxlex.read_image(predicted.folder / row["map"]).data.sum()
    assert (row["predicted"], total) == (row["label"], pytest.approx(row["decision"], abs=1e-4))
