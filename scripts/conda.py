"""Creates environments from conda-forge, with whichever installer the machine has."""

from __future__ import annotations

import os
import re
import shutil
import subprocess
import sys
import tempfile
import venv
from importlib.util import find_spec
from pathlib import Path

from scripts.layout import DEPS, ROOT, ensure, pip

CHANNEL = "conda-forge"
RATTLER = "py-rattler==0.30.2"


def project_packages() -> list[str]:
    """The dependencies in environment.yml. A fresh machine has no YAML parser."""
    listed = (ROOT / "environment.yml").read_text().partition("\ndependencies:")[2]
    return re.findall(r"^\s+- +([^\s#]+)", listed, re.MULTILINE)


def ensure_environment(prefix: Path, packages: list[str]) -> Path:
    return ensure(prefix, "\n".join(sorted(packages)), lambda _: _create(prefix, packages))


def _create(prefix: Path, packages: list[str]) -> None:
    print(f"Installing {len(packages)} packages from {CHANNEL} into {prefix}", file=sys.stderr)
    # A shell that was set up for one of these knows it as a function, and its path as a variable.
    candidates = ["micromamba", "mamba", os.getenv("MAMBA_EXE"), "conda", os.getenv("CONDA_EXE")]
    installer = next((name for name in candidates if name and shutil.which(name)), None)
    if installer:
        command = [installer, "create", "--yes", "--quiet", "--prefix", str(prefix)]
        command += ["--override-channels", "--channel", CHANNEL]
        variables = {}
    else:
        command = [sys.executable, "-m", "scripts.rattler_install", CHANNEL, str(prefix)]
        variables = {"PYTHONPATH": str(ensure(DEPS / "rattler", RATTLER, _install_rattler))}
    subprocess.run(
        command + packages, check=True, cwd=ROOT, env={**os.environ, **variables}, stdout=sys.stderr
    )


def _install_rattler(folder: Path) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        python = sys.executable
        if not find_spec("pip"):
            if not find_spec("ensurepip"):
                sys.exit(
                    "Cannot fetch the toolchain: found no micromamba, mamba or conda, and "
                    f"{python} has no pip. Install one of them (on Debian: python3-pip)."
                )
            venv.create(scratch, with_pip=True)
            python = f"{scratch}/bin/python"
        pip(python, "install", "--no-user", "--target", folder, RATTLER)
