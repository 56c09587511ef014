"""How many of the machine's cores are ours."""

import math
import os
from contextlib import suppress
from pathlib import Path


def available_cores(cgroups: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores that this process may use, within its container's quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # versions 2 and 1
        with suppress(OSError, ValueError):  # no such file, or a quota of "max"
            quota, period = (int(word) for name in files for word in (cgroups / name).read_text().split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return cores
