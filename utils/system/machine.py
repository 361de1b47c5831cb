"""The CPUs and memory that this process may use, a container's limits included."""

import ctypes
import math
import os
import platform
import time
from collections.abc import Iterator
from pathlib import Path

import psutil

CGROUPS = Path("/sys/fs/cgroup")
OWN_CGROUPS = Path("/proc/self/cgroup")
CPU_COUNT_VARIABLE = "PYTHON_CPU_COUNT"  # Python's own limit, from version 3.13.
_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # From malloc.h.

process_is_ours = False  # The command line sets it. Under the Python API the process is the user's.


def is_x86() -> bool:
    return platform.machine().lower() in ("x86_64", "amd64")


def cpu_count() -> int:
    counts = [len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()]
    if (share := os.environ.get(CPU_COUNT_VARIABLE, "")).isdecimal():
        counts.append(int(share))
    for group in _cgroups("cpu"):
        quota = _numbers(group / "cpu.max") or [
            *_numbers(group / "cpu.cfs_quota_us"),
            *_numbers(group / "cpu.cfs_period_us"),
        ]
        if len(quota) == 2:  # No limit reads "max" or -1.
            counts.append(math.ceil(quota[0] / quota[1]))
    return min(count or 1 for count in counts)


def available_memory() -> int:
    amounts = [int(psutil.virtual_memory().available)]
    for group in _cgroups("memory"):
        limit = _numbers(group / "memory.max") or _numbers(group / "memory.limit_in_bytes")
        if limit:
            # The page cache gives way, so only anonymous memory counts as used.
            words = _words(group / "memory.stat")
            stats = dict(zip(words[::2], words[1::2], strict=False))
            amounts.append(limit[0] - int(stats.get("anon") or stats.get("total_rss") or 0))
    return max(0, min(amounts))


def keep_freed_memory() -> None:
    """By default glibc gives each large tensor's memory back to the kernel, and the next update
    spends a quarter of its time having those pages zeroed again."""
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)  # The most that it allows.
        libc.mallopt(_M_TRIM_THRESHOLD, 256 * 2**20)


def seconds_since_launch() -> float:
    return time.time() - psutil.Process().create_time()


class LoadMeter:
    """This process's CPU, memory and speed, over windows of at least a second."""

    def __init__(self, step: int) -> None:
        self._process = psutil.Process()
        self._process.cpu_percent()
        self._since, self._step = time.monotonic(), step
        self._reading: dict[str, float] = {}

    def read(self, step: int) -> dict[str, float]:
        seconds = time.monotonic() - self._since
        if seconds >= 1 or not self._reading:
            self._reading = {
                "cpu_percent": self._process.cpu_percent(),
                "memory_mb": round(self._process.memory_info().rss / 1e6, 1),
                "steps_per_second": round((step - self._step) / max(seconds, 1e-6), 1),
            }
            self._since, self._step = time.monotonic(), step
        return self._reading


def _cgroups(controller: str) -> Iterator[Path]:
    """This process's groups and their ancestors, under cgroup v2 and v1."""
    for line in _words(OWN_CGROUPS):
        controllers, _, own = line.partition(":")[2].partition(":")
        if not controllers or controller in controllers.split(","):
            path = Path(own.lstrip("/"))
            yield from (CGROUPS / controllers / part for part in (path, *path.parents))


def _words(path: Path) -> list[str]:
    try:
        return path.read_text().split()
    except OSError:
        return []


def _numbers(path: Path) -> list[int]:
    return [int(word) for word in _words(path) if word.isdigit()]
