"""Installs one of pyproject.toml's dependency groups into .deps/venv. Usage: GROUP"""

import platform
import sys
import tomllib
import venv

from scripts.layout import ROOT, VENV, ensure, locked, pip


def install(group: str) -> None:
    requirements = tomllib.loads((ROOT / "pyproject.toml").read_text())["dependency-groups"][group]
    recipe = "\n".join(requirements)
    python = f"{sys.base_prefix} {platform.python_version()}"
    ensure(VENV, python, lambda folder: venv.create(folder, symlinks=True, with_pip=True))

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
