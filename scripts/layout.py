"""Where things are in a checkout, and how its downloads are kept whole."""

from __future__ import annotations

import fcntl
import shutil
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path
from typing import Callable, Iterator

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build"
BIN = BUILD / "bin"
DEPS = (ROOT / ".deps").resolve()
ENV = DEPS / "env"
VENV = DEPS / "venv"


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps other processes from setting up `folder` at the same time."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    with open(folder.with_name(f".{folder.name}.lock"), "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def ensure(folder: Path, recipe: str, create: Callable[[Path], object]) -> Path:
    """Has `create` fill `folder`, unless it has finished doing so for the same `recipe`.

    Environments cannot be moved into place, so a stamp beside the folder tells a whole one from
    what an interrupted run left. A folder with no stamp is the user's own, and is used as it is.
    """
    stamp = folder.with_name(f".{folder.name}.recipe")
    with locked(folder):
        if folder.exists() and (not stamp.exists() or stamp.read_text() == recipe):
            return folder
        stamp.write_text("unfinished")
        if folder.exists():
            shutil.rmtree(folder)
        create(folder)
        stamp.write_text(recipe)
    return folder


def pip(python: str | Path, *arguments: str | Path) -> None:
    command = [python, "-m", "pip", "--quiet", "--disable-pip-version-check", *arguments]
    subprocess.run(command, check=True, stdout=sys.stderr)
