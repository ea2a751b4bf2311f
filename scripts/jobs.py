"""Prints how many compilers to run at once: one for each core, as far as memory allows."""

import os
import re
from pathlib import Path

# What a file that includes DuckDB takes to compile.
BYTES_PER_JOB = 1536 << 20


def available_bytes() -> int:
    (kib,) = re.findall(r"MemAvailable:\s*(\d+)", Path("/proc/meminfo").read_text())
    container = Path("/sys/fs/cgroup/memory.max")
    limit = container.read_text().strip() if container.exists() else "max"
    return int(kib) << 10 if limit == "max" else min(int(kib) << 10, int(limit))


if __name__ == "__main__":
    print(max(1, min(len(os.sched_getaffinity(0)), available_bytes() // BYTES_PER_JOB)))
