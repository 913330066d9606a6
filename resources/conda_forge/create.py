"""Creates an environment from conda-forge where there is no conda: create.py FOLDER PACKAGE..."""

from __future__ import annotations

import asyncio
import sys

import rattler


async def create(folder: str, packages: list[str]) -> None:
    system = rattler.VirtualPackage.detect(rattler.VirtualPackageOverrides.from_env())
    records = await rattler.solve(["conda-forge"], packages, virtual_packages=system)
    await rattler.install(records, folder, show_progress=False)


if __name__ == "__main__":
    asyncio.run(create(sys.argv[1], sys.argv[2:]))
