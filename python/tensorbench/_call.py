# SPDX-License-Identifier: GPL-3.0-or-later
"""One call of `tensorbench --piped`: parameters go in as JSON, and a report or an exception comes out."""

from __future__ import annotations

import json
import os
import re
import reprlib
import signal
import subprocess
import tempfile
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import IO, Any

from ._errors import BadInput, CheckFailed, Error, RunFailed, Stopped
from ._installation import find_program, program_environment
from ._report import Report

_ERROR_OF_STATUS: dict[int, type[Error]] = {
    1: CheckFailed,
    2: BadInput,
    130: Stopped,
    # These end the program if they arrive before its job has begun.
    -signal.SIGINT: Stopped,
    -signal.SIGTERM: Stopped,
    -signal.SIGHUP: Stopped,
}


def _plain(value: Any, parameter: str) -> Any:
    """The value in JSON's types. What it means is for the program to decide."""
    # The arrays and scalars of NumPy, PyTorch and pandas.
    if hasattr(value, "tolist") and not isinstance(value, type):
        value = value.tolist()
    if value is None or isinstance(value, (str, int, float)):
        return value
    if isinstance(value, (bytes, os.PathLike)):
        return os.fsdecode(value)
    if isinstance(value, Mapping):
        return {_plain(key, parameter): _plain(item, parameter) for key, item in value.items()}
    # A file is an iterator too, but its lines are not what the caller means.
    if isinstance(value, (Collection, Iterator)) and not hasattr(value, "read"):
        return [_plain(item, parameter) for item in value]
    raise TypeError(
        f"{parameter} cannot take {reprlib.repr(value)}. Give text, a number, a bool, "
        "a path, or a list or dict of them."
    )


def _read_report(stream: IO[bytes]) -> Report | None:
    stream.seek(0)
    try:
        report: Report = json.load(stream)
    except ValueError:
        return None
    return report


def _read_messages(stream: IO[bytes], report: Report | None) -> tuple[list[str], list[str]]:
    """The warnings and the errors. Standard error adds those that no report holds, such as an export's."""
    stream.seek(0)
    text = stream.read().decode(errors="replace")
    warnings = list(report["warnings"]) if report else []
    for warning in warnings:
        text = text.replace(f"warning: {warning}\n", "", 1)
    errors = []
    for message in re.split(r"^(?=warning: |error: |check failed: |Cancelled)", text, flags=re.MULTILINE):
        if message.startswith("warning: "):
            warnings.append(message.removeprefix("warning: ").rstrip())
        elif message.strip():
            errors.append(re.sub("^(error|check failed): ", "", message).rstrip())
    return warnings, errors


def _stop(process: subprocess.Popen[bytes]) -> None:
    """Lets the job keep its results. A second Ctrl-C ends it at once."""
    try:
        process.terminate()
        process.wait()
    except KeyboardInterrupt:
        pass
    finally:
        process.kill()
        process.wait()


def call(
    tool: str, parameters: Mapping[str, object], flags: Sequence[str], warn: Callable[[str], None]
) -> Report:
    given = {name: _plain(value, name) for name, value in parameters.items() if value is not None}
    # Files and not pipes, so that an interruption can neither lose output nor block the program.
    with (
        tempfile.TemporaryFile() as stdin,
        tempfile.TemporaryFile() as stdout,
        tempfile.TemporaryFile() as stderr,
    ):
        stdin.write(json.dumps(given, ensure_ascii=False).encode(errors="surrogateescape"))
        stdin.seek(0)
        try:
            # It stays in our process group, so that Ctrl-C also stops the runs of other threads.
            process = subprocess.Popen(
                [find_program(), "--piped", tool, "--quiet", *flags],
                stdin=stdin,
                stdout=stdout,
                stderr=stderr,
                env=program_environment(),
            )
        except OSError as error:
            raise RunFailed(str(error)) from None
        try:
            status = process.wait()
        except BaseException as interruption:
            _stop(process)
            if isinstance(interruption, KeyboardInterrupt):
                vars(interruption)["report"] = _read_report(stdout)
            raise
        report = _read_report(stdout)
        warnings, errors = _read_messages(stderr, report)

    for warning in warnings:
        warn(warning)
    if status == 0 and report:
        return report
    kind = _ERROR_OF_STATUS.get(status, RunFailed)
    # The dynamic loader also exits with 1, for example when the C library is too old.
    if kind is CheckFailed and not report:
        kind = RunFailed
    if status < 0:
        errors.append(f"Tensorbench ended with signal {-status} ({signal.strsignal(-status)}).")
    fallback = "Cancelled." if kind is Stopped else f"Tensorbench ended with exit status {status}."
    raise kind("\n".join(errors) or fallback, report)
