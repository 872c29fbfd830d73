"""Refusing a job that cannot fit, before anything is allocated."""

from pathlib import Path

import psutil

from covary.errors import InputError

_ALWAYS_FITS = 2**27
_CONTAINER_LIMIT = Path("/sys/fs/cgroup/memory.max")


def usable_bytes() -> int:
    """Free memory, within any cap on this process or its container."""
    limits = [psutil.virtual_memory().available]
    if hasattr(psutil, "RLIMIT_AS"):
        process = psutil.Process()
        cap = process.rlimit(psutil.RLIMIT_AS)[0]
        if cap != psutil.RLIM_INFINITY:
            limits.append(cap - process.memory_info().vms)
        if _CONTAINER_LIMIT.exists() and (text := _CONTAINER_LIMIT.read_text().strip()).isdigit():
            limits.append(int(text) - process.memory_info().rss)
    return min(limits)


def require_memory(floats: float, job: str, way_out: str) -> None:
    needed = 8 * floats
    if needed > _ALWAYS_FITS and needed > 0.9 * (usable := usable_bytes()):
        raise InputError(
            f"{job} needs {needed / 1e9:,.1f} GB of memory, and {usable / 1e9:,.1f} GB are free. "
            f"{way_out}"
        )
