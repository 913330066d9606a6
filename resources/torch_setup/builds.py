# SPDX-License-Identifier: GPL-3.0-or-later
"""The table in torch_builds.json, which core/base/torch_build.cpp reads too."""

import json
import platform
from dataclasses import dataclass
from pathlib import Path
from typing import Any

RESOURCES = Path(__file__).resolve().parent.parent
TABLE = json.loads((RESOURCES / "torch_builds.json").read_text())
OLDEST_DRIVERS = {int(major): int(release) for major, release in TABLE["oldest_driver_for_cuda"].items()}


@dataclass(frozen=True)
class Build:
    tag: str
    cuda: str = ""
    #: Compute capabilities, 86 for 8.6. None for a build that is not in the table.
    kernels: list[int] | None = None
    download_gb: float = 0

    @property
    def name(self) -> str:
        return f"CUDA {self.cuda}" if self.cuda else "CPU"

    @property
    def cuda_major(self) -> int:
        return int(self.cuda.partition(".")[0] or 0)

    def has_kernels_for(self, capability: int | None) -> bool:
        """Machine code runs on the later cards of its own generation. What is unknown is no obstacle."""
        if capability is None or self.kernels is None:
            return bool(self.cuda)
        return any(code // 10 == capability // 10 and code <= capability for code in self.kernels)

    def suits_driver(self, cuda_major: int | None) -> bool:
        """A driver runs every release of CUDA up to the end of its own major version."""
        return cuda_major is None or cuda_major >= self.cuda_major


def published_build(entry: dict[str, Any]) -> Build:
    kernels = entry.get("kernels", {}).get(platform.machine(), [])
    return Build(entry["tag"], entry.get("cuda", ""), kernels, entry["download_gb"])


def build_of_tag(tag: str) -> Build:
    return BUILDS.get(tag) or Build(tag, f"{tag[2:-1]}.{tag[-1]}")


#: The preferred build comes first.
BUILDS = {entry["tag"]: published_build(entry) for entry in TABLE["builds"]}
CUDA_BUILDS = [build for build in BUILDS.values() if build.cuda]
CPU = BUILDS["cpu"]
#: The wheel on PyPI.
DEFAULT = BUILDS[TABLE["default"]]
