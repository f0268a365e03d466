import os
import time
from functools import partial

import numpy as np
import pytest
from support.cells import SPACING, cell, cells, write_study

import voxlex
from voxlex.assays.profiling import Profiling
from voxlex.classifiers import CLASSIFIERS
from voxlex.features import cache as cache_module
from voxlex.features import describing, store
from voxlex.features.cache import Cache
from voxlex.io.maps import write_image


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("VOXLEX_CACHE", str(tmp_path / "cache"))
    return Cache(tmp_path / "cache")


@pytest.fixture
def describe(tmp_path, cache, monkeypatch):
    """Describes a study, and gives the ids that were really described and everyone's descriptors."""
    real, ids = store.describe_sample, []
    monkeypatch.setattr(
        store, "describe_sample", lambda sample, *rest: ids.append(sample.id) or real(sample, *rest)
    )

    def describe(sheet, recipe="default", **options):
        ids.clear()
        described = Profiling(sheet, options, recipe).described
        return sorted(ids), [
            [bags[key].descriptors.tobytes() for key in sorted(bags)] for bags in described.bags
        ]

    return describe


def test_only_what_changed_is_described_again(describe, tmp_path):
    images, labels = cells(2)
    sheet = write_study(tmp_path, images[:3], labels[:3], masks=True)
    ids, first = describe(sheet)
    assert len(ids) == 3 and describe(sheet, seed=5) == ([], first)
    assert describe(write_study(tmp_path, images, labels, masks=True))[0] == ["cell03.ome.tif"]

    stamp = (tmp_path / "cell01.ome.tif").stat()
    write_image(tmp_path / "cell01.ome.tif", cell("fine", 9), axes="ZYX", spacing=SPACING)
    os.utime(tmp_path / "cell01.ome.tif", ns=(stamp.st_atime_ns, stamp.st_mtime_ns))
    mask = np.flip(voxlex.read_image(tmp_path / "cell02_mask.ome.tif").data[0, 0])
    write_image(tmp_path / "cell02_mask.ome.tif", mask, axes="ZYX", spacing=SPACING)
    assert describe(sheet)[0] == ["cell01.ome.tif", "cell02.ome.tif"]


def test_other_settings_or_code_never_meet_an_old_entry(describe, tmp_path, monkeypatch):
    sheet = write_study(tmp_path, *cells(1))
    describe(sheet)
    assert len(describe(sheet, spacing=(1, 0.25, 0.25))[0]) == len(describe(sheet, "sift-hog")[0]) == 2
    monkeypatch.setattr(cache_module, "code_version", lambda: "9.9")
    assert len(describe(sheet)[0]) == 2


def test_a_damaged_entry_is_recomputed(describe, cache, tmp_path):
    sheet, random = write_study(tmp_path, *cells(1)), np.random.default_rng(0)
    _, first = describe(sheet)
    for trial in range(40):
        for path in cache.entries.glob("*/*"):
            damaged = bytearray(path.read_bytes())
            damaged[random.integers(-300, 300) if trial % 2 else random.integers(len(damaged))] ^= (
                1 << random.integers(8)
            )
            path.write_bytes(damaged[: len(damaged) // 2] if trial == 0 else damaged)
        assert describe(sheet)[1] == first


def test_bags_that_do_not_fit_in_memory_are_read_back_or_made_again(describe, cache, tmp_path, monkeypatch):
    sheet = write_study(tmp_path, *cells(1))
    _, first = describe(sheet)
    monkeypatch.setattr(describing, "KEPT_BYTES", 0)
    assert describe(sheet) == ([], first)
    described = Profiling(sheet, {}).described
    cache.clear()
    assert described.bags[0][min(described.bags[0])].descriptors.tobytes() == first[0][0]


def test_a_slow_fit_is_recalled_only_for_the_same_data(cache, monkeypatch):
    monkeypatch.setattr(cache_module, "SLOW_FIT_SECONDS", 0)
    fit = partial(CLASSIFIERS.create("logistic").fit, groups=np.arange(8), seed=0)
    vectors, labels = np.random.default_rng(0).normal(size=(8, 3)), np.arange(8) % 2
    first = cache.remember(partial(fit, vectors, labels))
    np.testing.assert_array_equal(
        cache.remember(partial(fit, vectors.copy(), labels))["weights"], first["weights"]
    )
    assert cache.usage()[0] == 1
    assert not np.array_equal(cache.remember(partial(fit, vectors, 1 - labels))["weights"], first["weights"])


def test_the_cache_moves_and_clears_without_touching_other_files(cache, tmp_path):
    cache.save("abc", {"values": np.arange(3)})
    (tmp_path / "cache/mine.txt").write_text("mine")
    cache.move_to(tmp_path / "elsewhere")
    assert cache.usage() == (0, 0) and (tmp_path / "cache/mine.txt").exists()
    assert Cache(tmp_path / "elsewhere").load("abc")["values"].tolist() == [0, 1, 2]


def test_a_cache_that_cannot_be_written_does_not_stop_a_run(describe, tmp_path, caplog):
    (tmp_path / "cache").write_text("a file, not a folder")
    assert len(describe(write_study(tmp_path, *cells(1)))[1]) == 2
    assert "VOXLEX_CACHE" in caplog.text


def test_entries_unused_for_a_month_are_deleted(cache, describe, tmp_path):
    for key, days in {"aa": 31, "bb": 29}.items():
        cache.save(key, {"value": np.ones(1)})
        os.utime(next(cache.entries.rglob(f"{key}.npz")), (time.time() - days * 86_400,) * 2)
    describe(write_study(tmp_path, *cells(1)))
    assert cache.load("aa") is None and cache.load("bb")
