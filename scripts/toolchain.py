"""Fetches what the build needs: the environment in environment.yml, and DuckDB's headers."""

from __future__ import annotations

import subprocess
import sys
import tarfile
import tempfile
from pathlib import Path

from scripts.conda import ensure_environment, project_packages
from scripts.layout import DEPS, ENV, ensure, pip

# The SHA-256 of DuckDB's source distribution on PyPI, by version.
DUCKDB_HASHES = {"1.5.1": "b370d1620a34a4538ef66524fcee9de8171fa263c701036a92bc0b4c1f2f9c6d"}

# Where each folder of headers goes: the engine's own, and those that its Parquet reader needs.
DUCKDB_HEADERS = {
    "src/include": "include",
    "extension/parquet/include": "parquet",
    "third_party/fastpforlib": "parquet",
    "third_party/parquet": "parquet",
    "third_party/thrift": "parquet",
}


def fetch_duckdb_headers(version: str, folder: Path) -> None:
    """conda-forge's libduckdb comes without the headers that extend the engine."""
    print(f"Fetching the headers of DuckDB {version} into {folder}", file=sys.stderr)
    with tempfile.TemporaryDirectory() as scratch:
        requirement = Path(scratch, "requirement.txt")
        requirement.write_text(f"duckdb=={version} --hash=sha256:{DUCKDB_HASHES[version]}")
        download = ["download", "--no-deps", "--no-binary=duckdb", "--dest", scratch]
        pip(ENV / "bin/python", *download, "--requirement", requirement)

        with tarfile.open(f"{scratch}/duckdb-{version}.tar.gz") as archive:
            for member in archive:
                for place, target in DUCKDB_HEADERS.items():
                    prefix = f"duckdb-{version}/external/duckdb/{place}/"
                    source = member.name.startswith(prefix) and archive.extractfile(member)
                    if source:
                        header = folder / target / member.name[len(prefix) :]
                        header.parent.mkdir(parents=True, exist_ok=True)
                        header.write_bytes(source.read())


def main() -> None:
    packages = project_packages()
    (version,) = (name.partition("=")[2] for name in packages if name.startswith("libduckdb="))
    if version not in DUCKDB_HASHES:
        sys.exit(f"environment.yml asks for DuckDB {version}. Add its hash to {__file__}.")
    try:
        ensure_environment(ENV, packages)
        recipe = f"{version} {DUCKDB_HEADERS}"
        ensure(DEPS / "duckdb", recipe, lambda folder: fetch_duckdb_headers(version, folder))
    except subprocess.CalledProcessError:
        sys.exit("Could not fetch the toolchain: see above. Run make again to retry.")
    except KeyboardInterrupt:
        sys.exit("Interrupted. Run make again to finish the set-up.")


if __name__ == "__main__":
    main()
