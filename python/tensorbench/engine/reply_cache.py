# SPDX-License-Identifier: GPL-3.0-or-later
"""Keeps the dry runs of libraries' models on disk, so that a repeated question imports nothing."""

from __future__ import annotations

import contextlib
import functools
import hashlib
import importlib.util
import json
import os
import sys
import warnings
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

Request = dict[str, Any]

METHODS = ("source.defaults", "source.describe", "memory.dry_run")
LIBRARIES = ("torch", "transformers", "peft", "timm")
#: Past this many files, the half that was used least recently is removed.
MOST_FILES = 4000


class ReplyCache:
    def __init__(self, origin: str) -> None:
        self.origin = origin
        home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")
        self.folder = Path(home, "tensorbench", "traces")

    def answer(self, request: Request, compute: Callable[[Request], Any]) -> Any:
        """The argument `upcoming` holds the arguments of a likely next request, which a second core takes."""
        upcoming = request["arguments"].pop("upcoming", None)
        if not self.is_repeatable(request):
            return compute(request)
        path = self.path_of(request)
        # A file that is missing, damaged or half written is computed again.
        with contextlib.suppress(OSError, zlib.error):
            result = json.loads(zlib.decompress(path.read_bytes()))
            path.touch()
            return result
        with self.answering_meanwhile(upcoming and {**request, "arguments": upcoming}, compute):
            result = compute(request)
        with contextlib.suppress(OSError):
            self.folder.mkdir(parents=True, exist_ok=True)
            content = zlib.compress(json.dumps(result).encode(), 1)
            for answered in {path, *map(self.path_of, for_alike_cards(request, result))}:
                answered.write_bytes(content)
            self.trim()
        return result

    @contextlib.contextmanager
    def answering_meanwhile(
        self, request: Request | None, compute: Callable[[Request], Any]
    ) -> Iterator[None]:
        """In a fork, once PyTorch is imported. If the fork fails, the request is computed in its turn."""
        if not request or "torch" not in sys.modules or len(os.sched_getaffinity(0)) == 1:
            yield
            return
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", ".*use of fork", DeprecationWarning)
            child = os.fork()
        if child == 0:
            try:
                sys.modules["torch"].set_num_threads(1)  # OpenMP's threads do not survive a fork.
                self.answer(request, compute)
            finally:
                os._exit(0)
        try:
            yield
        finally:
            os.waitpid(child, 0)

    def path_of(self, request: Request) -> Path:
        key = json.dumps([self.origin, installed_code(), request], sort_keys=True)
        return self.folder / hashlib.sha256(key.encode()).hexdigest()

    def is_repeatable(self, request: Request) -> bool:
        """A script, a model's own code and a library in a working copy may change at any time."""
        if request["method"] not in METHODS or self.origin not in LIBRARIES:
            return False
        arguments = request["arguments"]
        return not arguments.get("request", arguments)["config"].get("code") and installed_code() is not None

    def trim(self) -> None:
        if len(names := os.listdir(self.folder)) > MOST_FILES:
            oldest_first = sorted((self.folder / name for name in names), key=os.path.getmtime)
            for path in oldest_first[: MOST_FILES // 2]:
                path.unlink(missing_ok=True)


def for_alike_cards(request: Request, result: dict[str, Any]) -> Iterator[Request]:
    """The requests for other cards that a dry run's result answers too."""
    for capability in result.get("alike_capabilities", []):
        changed = {**request["arguments"]["request"], "capability": capability}
        yield {**request, "arguments": {**request["arguments"], "request": changed}}


@functools.cache
def installed_code() -> list[Any] | None:
    """Changes whenever a library or this engine is installed anew. None if a library is a working copy."""
    files = [
        Path(spec.origin) for name in LIBRARIES if (spec := importlib.util.find_spec(name)) and spec.origin
    ]
    if not all(file.parent.parent.name.endswith("-packages") for file in files):
        return None
    # Some installers and images give every file the same time, so the versions count too.
    versions = sorted(
        info.name for file in files for info in file.parent.parent.glob(f"{file.parent.name}-*-info")
    )
    files += sorted(file for file in Path(__file__).parent.iterdir() if file.is_file())
    return [*versions, *((str(file), file.stat().st_mtime_ns) for file in files)]
