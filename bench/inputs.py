"""Benchmark inputs, generated once and kept under build/."""

import subprocess
import sys
from collections.abc import Callable
from datetime import timedelta
from pathlib import Path
from typing import BinaryIO

from bench.events import START
from scripts.layout import BUILD, ROOT, ensure


def reference_events(count: int) -> Path:
    """A JSON Lines file of `count` events from events.py."""
    return _generated(f"events-{count}", "bench.events", "--events", str(count))


def shaped_events(shape: str, count: int) -> Path:
    """A JSON Lines file of `count` events of one of the shapes in shapes.py."""
    return _generated(f"{shape}-{count}", "bench.shapes", shape, "--events", str(count))


def repeated_events(count: int, times: int) -> Path:
    """`count` reference events `times` over, each time two days later.

    Generating as many would take a hundred times longer.
    """
    original = reference_events(count)

    def day(offset: int) -> bytes:
        return f'"ts":"{START + timedelta(days=offset):%Y-%m-%d}'.encode()

    def write(output: BinaryIO) -> None:
        for shift in range(0, 2 * times, 2):
            with original.open("rb") as source:
                while lines := b"".join(source.readlines(1 << 24)):
                    # Late events fall on the day before the start.
                    output.write(lines.replace(day(0), day(shift)).replace(day(-1), day(shift - 1)))

    return _cached(f"events-{count}-times-{times}", write)


def _generated(name: str, *module_and_arguments: str) -> Path:
    command = [sys.executable, "-X", "utf8", "-m", *module_and_arguments]
    return _cached(
        name, lambda output: subprocess.run(command, stdout=output, cwd=ROOT, check=True)
    )


def _cached(name: str, write: Callable[[BinaryIO], object]) -> Path:
    def create(folder: Path) -> None:
        print(f"Generating {folder}", file=sys.stderr)
        folder.mkdir()
        with (folder / "events.jsonl").open("wb") as output:
            write(output)

    generators = "".join((ROOT / "bench" / file).read_text() for file in ("events.py", "shapes.py"))
    return ensure(BUILD / "bench-inputs" / name, generators, create) / "events.jsonl"
