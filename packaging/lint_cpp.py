# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs Clang's checks on the targets of build-lint: `lint_cpp.py CHECK,... [TARGET...]`.

`includes` compiles each file on its own, so that a missing include shows. It uses the newer fmt that
comes with LibTorch, whose headers include less of each other. `tidy` runs clang-tidy on each target.

Most of the time would go into parsing a few large headers, so those are precompiled. A file only gets
headers that it includes itself, directly or through ours, so the precompiled ones hide nothing.
"""

import functools
import json
import os
import re
import shlex
import subprocess
import sys
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
BUILD = ROOT / "build-lint"
# The cheapest first, each with other headers that are known to include it.
LARGE_HEADERS = {
    "fmt/format.h": [],
    "QString": ["QObject", "QColor", "QFont", "QPainter", "QWidget"],
    "QWidget": ["QLabel", "QListWidget", "QMainWindow", "qcustomplot.h"],
    "boost/multiprecision/cpp_int.hpp": [],
    "tensorbench/plugin.h": [],
    "ATen/core/Tensor.h": ["ATen/ATen.h"],
    "ATen/ATen.h": [],
}
FEWEST_FILES_TO_PRECOMPILE = 3
Headers = tuple[str, ...]


@functools.cache
def included(file: Path) -> frozenset[str]:
    """The names that a file includes, directly or through the project's own files."""
    names = set(re.findall(r'^#include [<"](.+)[>"]', file.read_text(), re.MULTILINE))
    return frozenset(names.union(*(included(ROOT / name) for name in names if (ROOT / name).is_file())))


def large_headers(file: Path) -> Headers:
    return tuple(name for name, others in LARGE_HEADERS.items() if included(file) & {name, *others})


def common_flags(commands: list[str]) -> list[str]:
    """The include folders and macros of all targets, since a precompiled header needs the same flags."""
    words = shlex.split(" ".join(commands).replace("-isystem ", "-isystem"))
    flags = dict.fromkeys(word for word in words if word.startswith(("-D", "-I", "-isystem", "-std")))
    return ["-fPIC", "-w", f"-isystem{BUILD}/newer-fmt", *flags]


def run(command: list[str]) -> bool:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        print(result.stdout, end="", flush=True)
    return result.returncode == 0


def precompile(wanted: list[Headers], flags: list[str]) -> dict[Headers, list[str]]:
    """Gives the flags that load each set of headers. A set builds on the largest of its subsets."""
    loaders: dict[Headers, list[str]] = {(): []}
    for headers in sorted(filter(None, wanted), key=len):
        source = BUILD / f"precompiled-{len(loaders)}.h"
        source.write_text("".join(f"#include <{header}>\n" for header in headers))
        options = ["-fpch-instantiate-templates", *best_loader(loaders, headers), "-o", f"{source}.pch"]
        subprocess.run(["clang++-22", *flags, *options, "-xc++-header", source], check=True)
        loaders[headers] = ["-include-pch", f"{source}.pch"]
    return loaders


def best_loader(loaders: dict[Headers, list[str]], headers: Headers) -> list[str]:
    subsets = (subset for subset in loaders if set(subset) <= set(headers))
    return loaders[max(subsets, key=lambda subset: [name in subset for name in reversed(LARGE_HEADERS)])]


def main(checks: list[str], targets: list[str]) -> bool:
    database = json.loads((BUILD / "compile_commands.json").read_text())
    database = [entry for entry in database if re.search(r"(?<!mocs_compilation)\.c(pp|xx)$", entry["file"])]
    flags = common_flags([entry["command"] for entry in database])
    units = {
        Path(entry["file"])
        for entry in database
        if not targets or any(f"/{target}.dir/" in entry["command"] for target in targets)
    }
    sources = {Path(name) for unit in units for name in (str(unit), *included(unit)) if name.endswith(".cpp")}
    sources = {source for source in sources if source.is_absolute() and not source.is_relative_to(BUILD)}
    uses = Counter(map(large_headers, sources))
    loaders = precompile([key for key, count in uses.items() if count >= FEWEST_FILES_TO_PRECOMPILE], flags)

    def flags_for(file: Path) -> list[str]:
        return [*flags, *best_loader(loaders, large_headers(file))]

    commands = []
    if "tidy" in checks:
        largest_first = sorted(units, key=lambda unit: -len(included(unit)))
        commands += [
            ["clang-tidy-22", "--quiet", str(unit), "--", *flags_for(unit)] for unit in largest_first
        ]
    if "includes" in checks:
        commands += [["clang++-22", "-fsyntax-only", str(file), *flags_for(file)] for file in sorted(sources)]
    with ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(run, commands)))


if __name__ == "__main__":
    sys.exit(not main(sys.argv[1].split(","), sys.argv[2:]))
