import io
import json
import zipfile

import numpy as np
import pytest
from support.cells import cells

import voxlex


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.voxlex"
    voxlex.save_model(voxlex.Classifier().fit(*cells(3)).model_, path)
    return path


def rewritten(saved, path, changes):
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(path, "w") as target:
        for name in source.namelist():
            target.writestr(name, changes.get(name, source.read(name)))
    return path


def test_a_model_is_json_and_plain_arrays_and_is_saved_again_unchanged(saved, tmp_path):
    with zipfile.ZipFile(saved) as archive:
        assert {name.rpartition(".")[2] for name in archive.namelist()} == {"json", "npy"}
    voxlex.save_model(voxlex.load_model(saved), tmp_path / "again.voxlex")
    assert (tmp_path / "again.voxlex").read_bytes() == saved.read_bytes()


def test_a_newer_format_asks_for_an_upgrade(saved, tmp_path):
    newer = rewritten(saved, tmp_path / "newer.voxlex", {"model.json": json.dumps({"format": 3})})
    with pytest.raises(voxlex.VoxlexError, match=r"newer.voxlex.*Upgrade"):
        voxlex.load_model(newer)


def test_an_array_of_objects_is_not_unpickled(saved, tmp_path):
    buffer = io.BytesIO()
    np.save(buffer, np.array([{}], object))
    with pytest.raises(voxlex.VoxlexError, match="damaged"):
        voxlex.load_model(
            rewritten(saved, tmp_path / "odd.voxlex", {"training/centre.npy": buffer.getvalue()})
        )


def test_damage_anywhere_is_refused_or_harmless(saved, tmp_path):
    whole, random, refused = saved.read_bytes(), np.random.default_rng(0), 0
    for trial in range(200):
        damaged = bytearray(whole[: random.integers(len(whole))] if trial % 10 == 0 else whole)
        # The directory at the end of a zip has no checksum of its own.
        place = random.integers(len(damaged)) if trial % 2 == 0 else -random.integers(1, 1500)
        damaged[place] ^= 1 << random.integers(8)
        (tmp_path / "damaged.voxlex").write_bytes(damaged)
        try:
            voxlex.save_model(voxlex.load_model(tmp_path / "damaged.voxlex"), tmp_path / "again.voxlex")
        except voxlex.VoxlexError as error:
            refused += "damaged.voxlex" in str(error)
        else:
            assert (tmp_path / "again.voxlex").read_bytes() == whole
    assert refused > 100
