"""Formats the C++, or checks it: clang-format on every file, clang-tidy on those that changed."""

from __future__ import annotations

import argparse
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from scripts.layout import BUILD, ENV, ROOT

FOLDERS = ["bench", "examples", "include", "src", "tests"]
INCLUDE_ROOTS = ["include", "src", "tests"]
# A change to one of these can change the verdict on any file.
SETTINGS = {ROOT / ".clang-tidy", ROOT / "environment.yml"}


def git(*arguments: str) -> list[str] | None:
    """The lines that git prints, or None if it fails or is missing."""
    try:
        done = subprocess.run(["git", *arguments], cwd=ROOT, capture_output=True, text=True)
    except FileNotFoundError:
        return None
    return done.stdout.splitlines() if done.returncode == 0 else None


def changed_files(base: str) -> set[Path]:
    """What differs from where this branch left `base`, or main. Empty if there is no such base."""
    for name in [base] if base else ["origin/main", "main"]:
        fork = git("merge-base", "HEAD", name)
        if fork:
            edited = git("diff", "--name-only", fork[0]) or []
            new = git("ls-files", "--others", "--exclude-standard") or []
            return {ROOT / name for name in edited + new}
    return set()


def affected(files: list[Path], changed: set[Path]) -> set[Path]:
    """The changed files, and those that include one of them, however indirectly."""
    includes = {
        file: {
            folder / name
            for name in re.findall(r'^#include ["<](.+?)[">]', file.read_text(), re.MULTILINE)
            for folder in [file.parent, *(ROOT / root for root in INCLUDE_ROOTS)]
        }
        for file in files
    }
    reached = set(changed)
    while more := {file for file in files if includes[file] & reached} - reached:
        reached |= more
    return reached


def tidy(source: Path) -> bool:
    command = [ENV / "bin/clang-tidy", "-p", BUILD, "--quiet", source]
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    if done.returncode != 0:
        print(done.stdout + done.stderr, flush=True)
    return done.returncode == 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["check", "format"])
    parser.add_argument("--base", default="", help="the commit to compare with; by default, main")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()

    files = [
        file
        for folder in FOLDERS
        for file in sorted((ROOT / folder).rglob("*"))
        if file.suffix in (".cc", ".h")
    ]
    mode = ["-i"] if args.action == "format" else ["--dry-run", "--Werror"]
    status = subprocess.call([ENV / "bin/clang-format", *mode, *files])
    if status != 0 or args.action == "format":
        return status

    changed = changed_files(args.base)
    chosen = affected(files, changed) if changed and not changed & SETTINGS else files
    sources = [file for file in files if file.suffix == ".cc" and file in chosen]
    print(f"clang-tidy: {len(sources)} files", flush=True)
    with ThreadPoolExecutor(args.jobs) as pool:
        return list(pool.map(tidy, sources)).count(False) > 0


if __name__ == "__main__":
    sys.exit(main())
