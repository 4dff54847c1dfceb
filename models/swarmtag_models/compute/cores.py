import math
import os
from pathlib import Path

QUOTA = Path("/sys/fs/cgroup/cpu.max")  # "max PERIOD", or a container's "QUOTA PERIOD"


def allowed_cores() -> int:
    """How many CPUs this process may use, which a scheduler or a container may have cut."""
    cores = os.process_cpu_count() or 1
    quota, period = QUOTA.read_text().split() if QUOTA.exists() else ("max", "")
    return cores if quota == "max" else min(cores, math.ceil(int(quota) / int(period)))
