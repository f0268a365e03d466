"""A real scheduler and real workers, all on the loopback address."""

import os
import shutil
import socket
import subprocess
import sys
import threading
import time
from contextlib import contextmanager
from pathlib import Path

import numpy as np
import pytest
from support.cells import cells, quick_run, write_study

import voxlex
from voxlex.executor.cluster import Cluster
from voxlex.features.cache import Cache
from voxlex.io.maps import write_image

pytestmark = pytest.mark.extras
HOST = "127.0.0.1"


def free_port():
    with socket.create_server((HOST, 0)) as server:
        return server.getsockname()[1]


@contextmanager
def dask(*arguments, **environment):
    command = [sys.executable, "-m", "dask", *arguments, "--host", HOST, "--dashboard-address", f"{HOST}:0"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL, env=os.environ | environment) as process:
        try:
            yield process
        finally:
            process.kill()


def worker(client, **environment):
    return dask("worker", client.scheduler.address, "--nthreads", "1", "--no-nanny", **environment)


@pytest.fixture(scope="module")
def client():
    from distributed import Client

    port = free_port()
    with (
        dask("scheduler", "--port", str(port)),
        Client(f"tcp://{HOST}:{port}", timeout=120) as client,
        worker(client),
    ):
        client.wait_for_workers(1, timeout=120)
        yield client


def test_the_dashboard_answers(client):
    from urllib.request import ProxyHandler, build_opener

    assert client.dashboard_link.startswith(f"http://{HOST}:")
    with build_opener(ProxyHandler({})).open(client.dashboard_link, timeout=60) as page:
        assert b"bokeh" in page.read().lower()


def test_killing_a_worker_loses_nothing_and_the_result_equals_the_local_one(client, tmp_path, monkeypatch):
    sheet = write_study(tmp_path, *cells(30, shape=(16, 64, 64)))
    local = quick_run(sheet, tmp_path / "local")
    monkeypatch.setenv("VOXLEX_CACHE", str(tmp_path / "cache"))
    with worker(client) as doomed:
        client.wait_for_workers(2, timeout=120)
        entries, entries_at_kill = Cache(tmp_path / "cache").entries, []

        def kill_once_under_way():
            deadline = time.monotonic() + 120
            while not any(entries.glob("*/*.npz")) and time.monotonic() < deadline:
                time.sleep(0.002)
            doomed.kill()
            entries_at_kill.append(len(list(entries.glob("*/*.npz"))))

        killer = threading.Thread(target=kill_once_under_way)
        killer.start()
        remote = quick_run(sheet, tmp_path / "remote", scheduler=client.scheduler.address)
        killer.join()
    assert 0 < entries_at_kill[0] < 120
    assert remote.predictions.equals(local.predictions)
    assert executed(client) > 0


def test_a_worker_that_cannot_see_the_files_is_named(client, tmp_path):
    with pytest.raises(voxlex.VoxlexError, match=rf"worker tcp://{HOST}.* cannot see .*elsewhere"):
        Cluster(client).check([tmp_path / "elsewhere/a.tif"])


def test_a_worker_with_another_version_is_named(client, tmp_path):
    other = shutil.copytree(
        Path(voxlex.__file__).parent, tmp_path / "other/voxlex", ignore=shutil.ignore_patterns("__pycache__")
    )
    (other / "__init__.py").write_text(
        (other / "__init__.py").read_text().replace(voxlex.__version__, "0.0.1")
    )
    with worker(client, PYTHONPATH=str(other.parent)):
        client.wait_for_workers(2, timeout=120)
        with pytest.raises(voxlex.VoxlexError, match=rf"worker tcp://{HOST}.* has voxlex 0.0.1"):
            quick_run(write_study(tmp_path), tmp_path / "out", scheduler=client)


def test_an_unreachable_scheduler_is_named(tmp_path):
    address = f"tcp://{HOST}:{free_port()}"
    with pytest.raises(voxlex.VoxlexError, match=f"{address} cannot be reached"):
        quick_run(write_study(tmp_path), tmp_path / "out", scheduler=address)


def test_workers_take_slice_patterns_and_fields_segmented_here(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    y, x = np.indices((40, 40))
    for number, (image, label) in enumerate(zip(*cells(2, shape=(4, 40, 40)), strict=True)):
        for z, plane in enumerate(image * ((y - 20) ** 2 + (x - 20) ** 2 < 150) + 50):
            write_image(tmp_path / f"in/{label}/{number}_z{z}.tif", plane, axes="YX")
    options, before = {"slice_pattern": "*_z{z}.tif", "segment": True}, executed(client)
    remote = quick_run("in", "remote", scheduler=client, **options)
    assert executed(client) - before == remote.n_samples == 4
    monkeypatch.setenv("VOXLEX_CACHE", str(tmp_path / "cache"))
    assert remote.predictions.equals(quick_run("in", "local", **options).predictions)


@pytest.mark.parametrize("shared", [True, False])
def test_workers_fill_the_store_themselves_if_they_see_it(shared, client, tmp_path, monkeypatch):
    saved, save = [], Cache.save
    monkeypatch.setenv("VOXLEX_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(Cache, "save", lambda *given: saved.append(1) or save(*given))
    if not shared:  # As when each machine has its own folder of that name.
        monkeypatch.setattr(Cache, "_read_identity", lambda cache: b"another machine's")
    sheet, before = write_study(tmp_path, *cells(2)), executed(client)
    for _ in range(2):
        assert len(voxlex.analyse(sheet, scheduler=client).described.bags) == 4
    assert (len(saved), executed(client) - before) == (
        0 if shared else 3 * 4,
        4,
    )  # Statistics, bag, measures.


def executed(client):
    return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())
