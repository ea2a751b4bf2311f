"""Creates a conda environment with py-rattler. Usage: CHANNEL PREFIX PACKAGE..."""

from __future__ import annotations

import asyncio
import sys

import rattler


async def create(channel: str, prefix: str, *packages: str) -> None:
    records = await rattler.solve(
        [channel], packages, virtual_packages=rattler.VirtualPackage.detect()
    )
    await rattler.install(records, prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(create(*sys.argv[1:]))
