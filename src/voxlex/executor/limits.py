"""How many cores and how much memory this job or container may use."""

import os
from functools import cache
from pathlib import Path

import psutil


@cache
def cpu_limit() -> int:
    from joblib import cpu_count  # It heeds CPU affinity and container quotas.

    return min(cpu_count(), _slurm("CPUS_PER_TASK") or 2**16)


@cache
def memory_limit() -> int:
    """In bytes."""
    limits = [
        psutil.virtual_memory().total,
        *cgroup_limits(Path("/proc/self/cgroup"), Path("/sys/fs/cgroup")),
    ]
    cores = _slurm("CPUS_PER_TASK") or _slurm("CPUS_ON_NODE") or 1
    if megabytes := _slurm("MEM_PER_NODE") or _slurm("MEM_PER_CPU") * cores:
        limits.append(megabytes * 2**20)
    return min(limits)


def _slurm(name: str) -> int:
    return int(os.environ.get(f"SLURM_{name}") or 0)


def cgroup_limits(membership: Path, root: Path) -> list[int]:
    """The memory limits of this process's control group and its ancestors, in cgroup versions 1 and 2."""
    limits = []
    for line in membership.read_text().splitlines() if membership.exists() else []:
        _, controllers, group = line.split(":", 2)
        folder, name = (root / "memory", "memory.limit_in_bytes") if controllers else (root, "memory.max")
        if controllers and "memory" not in controllers.split(","):
            continue
        relative = Path(group.lstrip("/"))
        for file in (folder / ancestor / name for ancestor in (relative, *relative.parents)):
            if file.is_file() and (text := file.read_text().strip()).isdigit():
                limits.append(int(text))
    return limits
