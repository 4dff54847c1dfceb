import math
import os
from pathlib import Path

QUOTA = Path("/sys/fs/cgroup/cpu.max")  # "max PERIOD", or a container's "QUOTA PERIOD"


def allowed_cores() -> int:
    """How many CPUs this process may use, which a scheduler or a container may have cut."""
    if not hasattr(os, "sched_getaffinity"):  # macOS
        return os.cpu_count() or 1
    cores = len(os.sched_getaffinity(0))
    quota, period = QUOTA.read_text().split() if QUOTA.exists() else ("max", "")
    return cores if quota == "max" else min(cores, math.ceil(int(quota) / int(period)))
