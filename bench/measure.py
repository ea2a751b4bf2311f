"""Measures the wall time, CPU time and peak memory of programs."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Usage:
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: float


def run(command: Sequence[str | Path]) -> tuple[Usage, str]:
    """Measures a whole program, start-up included. Also returns its standard output."""
    launcher = Path(__file__).with_name("launch.py")
    with tempfile.TemporaryFile() as report:
        done = subprocess.run(
            [sys.executable, "-I", "-S", launcher, str(report.fileno()), *command],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            pass_fds=[report.fileno()],
        )
        if done.returncode != 0:
            raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
        report.seek(0)
        return Usage(*map(float, report.read().split())), done.stdout


def watch(pid: int, work: Callable[[], object]) -> Usage:
    """Measures a running process, such as a warm JVM, for as long as `work` takes."""
    process = Path(f"/proc/{pid}")
    (process / "clear_refs").write_text("5")  # Resets the peak.
    cpu, wall = _cpu_seconds(process), time.perf_counter()
    work()
    cpu, wall = _cpu_seconds(process) - cpu, time.perf_counter() - wall
    (peak_kib,) = re.findall(r"VmHWM:\s*(\d+)", (process / "status").read_text())
    return Usage(wall, cpu, int(peak_kib) * 1024)


def in_turn(runs: int, *sides: Callable[[], Usage]) -> list[Usage]:
    """Each side's medians. Taking turns spreads the machine's noise evenly over the sides."""
    rounds = [[side() for side in sides] for _ in range(runs)]
    return [
        Usage(
            statistics.median(usage.wall_seconds for usage in usages),
            statistics.median(usage.cpu_seconds for usage in usages),
            statistics.median(usage.peak_bytes for usage in usages),
        )
        for usages in zip(*rounds, strict=True)
    ]


def _cpu_seconds(process: Path) -> float:
    fields = (process / "stat").read_text().rpartition(")")[2].split()
    user_ticks, system_ticks = fields[11:13]
    return (int(user_ticks) + int(system_ticks)) / os.sysconf("SC_CLK_TCK")
