"""Installs one of pyproject.toml's dependency groups into .deps/venv. Usage: GROUP"""

import platform
import sys
import tomllib
import venv
from pathlib import Path

from scripts.layout import ENV, ROOT, VENV, ensure, locked, pip

# A wheel would load the machine's own C++ runtime, which may be too old for the libraries that
# this Python loads after it. So the environment's goes first, whenever the interpreter starts.
LOAD_RUNTIME = f"import ctypes; ctypes.CDLL({str(ENV / 'lib/libstdc++.so.6')!r})\n"


def create(folder: Path) -> None:
    venv.create(folder, symlinks=True, with_pip=True)
    (packages,) = folder.glob("lib/python*/site-packages")
    (packages / "cxx_runtime.pth").write_text(LOAD_RUNTIME)


def install(group: str) -> None:
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"][group]
    recipe = "\n".join(requirements)
    ensure(VENV, f"{platform.python_version()}\n{LOAD_RUNTIME}", create)

    stamp = VENV / f".{group}.recipe"
    with locked(VENV):
        if stamp.exists() and stamp.read_text() == recipe:
            return
        print(f"Installing the {group} packages into {VENV}", file=sys.stderr)
        # A package that pip was interrupted in may look installed.
        repair = ["--ignore-installed"] if stamp.exists() and not stamp.read_text() else []
        stamp.write_text("")
        pip(VENV / "bin/python", "install", *repair, *requirements)
        stamp.write_text(recipe)


if __name__ == "__main__":
    install(sys.argv[1])
