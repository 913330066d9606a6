# SPDX-License-Identifier: GPL-3.0-or-later
"""Hosts a model script for Tensorbench: `python probe.py SCRIPT`. Needs only PyTorch.

A request is a line of JSON, {"method": "module.name", "arguments": {...}}. It calls `name` on the
`Service` of the module beside this file, which is made from the `Script` on first use.
"""

from __future__ import annotations

import contextlib
import faulthandler
import importlib
import importlib.machinery
import io
import json
import math
import os
import select
import signal
import site
import sys
import threading
import traceback
import types
from typing import Any, TextIO

FOLDER = os.path.dirname(os.path.realpath(__file__))
PACKAGE = "tensorbench_probe"
REPLY_MARK = "tensorbench-reply "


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
    """A caller that was killed cannot stop us, but its end of the pipe closes."""
    watch = select.poll()
    watch.register(requests, select.POLLHUP)
    watch.poll()
    end()


def cache_only_libraries() -> None:
    """No __pycache__ appears in the user's project. Python's -B would do that too, but then a PyTorch that
    was installed without bytecode would be compiled afresh, for seconds, on every run."""
    libraries = tuple(os.path.join(folder, "") for folder in site.getsitepackages())
    loader: Any = importlib.machinery.SourceFileLoader
    write = loader.set_data

    def write_if_library(self: Any, path: str, *args: Any, **kwargs: Any) -> None:
        if path.startswith(libraries) and not path.startswith(FOLDER):
            write(self, path, *args, **kwargs)

    loader.set_data = write_if_library
    os.environ["PYTHONDONTWRITEBYTECODE"] = "1"  # For the workers that the script starts.


def arrange_imports(script: str) -> None:
    """The script's siblings import as under `python SCRIPT`. Ours take a package, so no name can clash."""
    package = types.ModuleType(PACKAGE)
    package.__path__ = [FOLDER]
    sys.modules[PACKAGE] = package
    sys.path[:] = [entry for entry in sys.path if os.path.realpath(entry) != FOLDER]
    importlib.import_module(f"{PACKAGE}.script")
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    sys.argv = [script]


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


def describe(error: BaseException) -> dict[str, str]:
    """The traceback starts at the first frame that is not ours."""
    if isinstance(error, sys.modules[f"{PACKAGE}.script"].ContractError):
        return {"error": str(error), "traceback": ""}
    frames = error.__traceback__
    while frames and frames.tb_frame.f_code.co_filename.startswith((FOLDER + os.sep, __file__)):
        frames = frames.tb_next
    if frames is None and not isinstance(error, SyntaxError):
        frames = error.__traceback__
    first_line = str(error).partition("\n")[0]
    return {
        "error": f"{type(error).__name__}: {first_line}",
        "traceback": "".join(traceback.format_exception(type(error), error, frames)).rstrip(),
    }


def serve(path: str) -> None:
    requests, replies = take_streams()
    threading.Thread(target=end_with_caller, args=(requests,), daemon=True).start()
    faulthandler.enable()
    cache_only_libraries()
    arrange_imports(path)
    script = sys.modules[f"{PACKAGE}.script"].Script(path)
    services: dict[str, Any] = {}
    for line in requests:
        request = json.loads(line)
        module, _, name = request["method"].partition(".")
        reply: dict[str, Any]
        try:
            if module not in services:
                services[module] = importlib.import_module(f"{PACKAGE}.{module}").Service(script)
            reply = {"result": getattr(services[module], name)(**request["arguments"])}
        except BaseException as error:  # sys.exit() in a script is its failure too.
            reply = describe(error)
        with contextlib.suppress(BrokenPipeError):
            print(REPLY_MARK + json.dumps(portable(reply)), file=replies, flush=True)
    end()


if __name__ == "__main__":
    serve(sys.argv[1])
