# SPDX-License-Identifier: GPL-3.0-or-later
"""Answers the C++ side's requests, one line of JSON each.

A request is {"method": "service.name", "arguments": {...}}. Libraries are imported only when a request needs
them, so that encoding a text or fetching a config does not wait for PyTorch.
"""

from __future__ import annotations

import contextlib
import faulthandler
import functools
import gc
import importlib
import io
import json
import math
import os
import select
import signal
import sys
import threading
import warnings
from collections.abc import Iterator
from typing import Any, TextIO

from .errors import describe
from .reply_cache import LIBRARIES, METHODS, ReplyCache

REPLY_MARK = "tensorbench-reply "


class Services:
    def __init__(self, origin: str) -> None:
        """`origin` is "transformers", "timm", or a script's absolute path."""
        self.origin = origin
        self.opened: dict[str, Any] = {}

    @functools.cached_property
    def source(self) -> Any:
        if self.origin == "timm":
            from .timm_source import TimmSource

            return TimmSource()
        if self.origin == "transformers":
            from .transformers_source import TransformersSource

            return TransformersSource()
        from .source import Script

        # As under `python SCRIPT`. PyTorch is already imported, so the script's siblings cannot hide it.
        sys.path[0] = os.path.dirname(os.path.realpath(self.origin))
        sys.argv = [self.origin]
        return Script(self.origin)

    def get(self, name: str) -> Any:
        if name == "source":
            return self.source
        if name not in self.opened:
            service = importlib.import_module(f".{name}", __package__).Service
            self.opened[name] = service(self.source) if name in ("model", "memory") else service()
        return self.opened[name]

    def answer(self, request: dict[str, Any]) -> Any:
        service, _, name = request["method"].partition(".")
        is_sizing = self.origin in LIBRARIES and request["method"] in METHODS
        with collecting_afterwards() if is_sizing else contextlib.nullcontext():
            return getattr(self.get(service), name)(**request["arguments"])


@contextlib.contextmanager
def collecting_afterwards() -> Iterator[None]:
    """Scanning the libraries' million objects again and again would take a fifth of the time."""
    gc.disable()
    try:
        yield
    finally:
        gc.collect()
        gc.freeze()
        gc.enable()


def take_streams() -> tuple[TextIO, TextIO]:
    """Keeps the pipes for the protocol. The script reads nothing, and what it prints goes to the log."""
    requests = open(os.dup(0), encoding="utf-8")  # noqa: SIM115
    replies = open(os.dup(1), "w", encoding="utf-8")  # noqa: SIM115
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)
    os.dup2(2, 1)
    sys.stdout, sys.stderr = (
        io.TextIOWrapper(
            io.FileIO(number, "w", closefd=False), "utf-8", "backslashreplace", write_through=True
        )
        for number in (1, 2)
    )
    return requests, replies


def end() -> None:
    """Ends this process, and any workers that the script started."""
    if os.getpgrp() == os.getpid():
        os.killpg(0, signal.SIGKILL)
    os._exit(0)


def end_with_caller(requests: TextIO) -> None:
    """Ends this process when the request pipe closes, as it does when the caller is killed."""
    watch = select.poll()
    watch.register(requests, select.POLLHUP)
    watch.poll()
    end()


def portable(value: Any) -> Any:
    """JSON has no NaN or infinity, and the caller reads only valid UTF-8."""
    if isinstance(value, float) and not math.isfinite(value):
        return str(value)
    if isinstance(value, str):
        return value.encode("utf-8", "replace").decode()
    if isinstance(value, dict):
        return {key: portable(item) for key, item in value.items()}
    if isinstance(value, (list, tuple)):
        return [portable(item) for item in value]
    return value


def serve(origin: str) -> None:
    requests, replies = take_streams()
    threading.Thread(target=end_with_caller, args=(requests,), daemon=True).start()
    faulthandler.enable()
    warnings.filterwarnings("ignore", "Failed to initialize NumPy")
    services = Services(origin)
    cache = ReplyCache(origin)
    for line in requests:
        request = json.loads(line)
        reply: dict[str, Any]
        try:
            reply = {"result": cache.answer(request, services.answer)}
        except BaseException as error:  # sys.exit() in a script is its failure too.
            reply = describe(error)
        with contextlib.suppress(BrokenPipeError):
            print(REPLY_MARK + json.dumps(portable(reply)), file=replies, flush=True)
    end()
