"""What every benchmark case is given. A case is a function from `Bench` to `report.Line`s."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from bench import measure
from tests.peers.frazil import Frazil


@dataclass(frozen=True)
class Bench:
    events: int  # Reference events in the usual input. Other inputs are sized in proportion.
    runs: int
    scratch: Path  # The case's own folder, which is removed afterwards.

    def empty_folder(self, name: str) -> Path:
        """A folder in `scratch`, without what an earlier run left there."""
        folder = self.scratch / name
        shutil.rmtree(folder, ignore_errors=True)
        folder.mkdir()
        return folder


def ingest(warehouse: Path, events: int, *arguments: str | Path) -> measure.Usage:
    """Measures `frazil ingest ARGUMENTS`, which must put `events` rows wholly in their columns."""
    usage, output = measure.run(Frazil(warehouse).command("--json", "ingest", *arguments))
    summary = json.loads(output)
    counts = {key: summary[key] for key in ("events", "rescued_values", "dead_letters")}
    expected = {"events": events, "rescued_values": 0, "dead_letters": 0}
    check_same("ingest's summary", counts, expected)
    return usage


def check_same(what: str, found: object, expected: object) -> None:
    """A wrong answer has no speed."""
    if found != expected:
        raise RuntimeError(f"{what}: found {found}, expected {expected}")
