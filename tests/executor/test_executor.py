import threading
import time

import pytest

from voxlex import VoxlexError
from voxlex.executor import executor, limits
from voxlex.executor.executor import Executor
from voxlex.executor.limits import cgroup_limits
from voxlex.settings import Settings


def thread_names(pool, **options):
    return set(pool.map(lambda _: time.sleep(0.005) or threading.current_thread().name, range(12), **options))


def test_results_come_in_order_and_work_never_runs_far_ahead():
    started = []
    results = Executor(2).map(lambda item: started.append(item) or item * item, range(100))
    assert next(results) == 0 and len(started) <= 7
    assert list(results) == [item * item for item in range(1, 100)]


def test_fewer_threads_run_when_memory_is_short(monkeypatch):
    monkeypatch.setattr(executor, "memory_limit", lambda: 4 * 2**30)
    assert len(thread_names(Executor(4), bytes_each=2**30)) <= 2
    assert len(thread_names(Executor(4), bytes_each=2**34)) == 1


def test_limits_of_both_cgroup_versions_and_their_ancestors_are_found(tmp_path):
    files = {
        "slurm/memory.max": "4000",
        "slurm/job/memory.max": "max",
        "memory/docker/memory.limit_in_bytes": "3000",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    (tmp_path / "cgroup").write_text("0::/slurm/job\n3:cpu,cpuacct:/docker\n4:memory:/docker\n")
    assert cgroup_limits(tmp_path / "cgroup", tmp_path) == [4000, 3000]
    assert cgroup_limits(tmp_path / "absent", tmp_path) == []


def test_no_jobs_is_refused():
    with pytest.raises(VoxlexError, match="jobs = 0"):
        Settings.of("run", {"jobs": 0})


@pytest.mark.parametrize(
    ("variables", "megabytes"),
    [
        ({"MEM_PER_CPU": "100", "CPUS_PER_TASK": "3", "CPUS_ON_NODE": "6"}, 300),
        ({"MEM_PER_CPU": "100", "CPUS_ON_NODE": "2"}, 200),
        ({"MEM_PER_NODE": "150"}, 150),
    ],
)
def test_slurms_memory_is_heeded(variables, megabytes, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert limits.memory_limit.__wrapped__() == megabytes * 2**20
