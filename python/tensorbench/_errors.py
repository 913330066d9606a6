# SPDX-License-Identifier: GPL-3.0-or-later
"""The exceptions, one for each exit status of the program, and its warnings."""

from __future__ import annotations

import os
import sys
import warnings

from ._report import Report


class Error(Exception):
    """`report` holds what the run had found. It is None if no run began."""

    def __init__(self, message: str, report: Report | None = None) -> None:
        super().__init__(message)
        self.report = report


class CheckFailed(Error):
    """The run finished, and one of its checks failed. The report is whole."""

    report: Report


class BadInput(Error, ValueError):
    """A parameter or an input file was refused."""


class RunFailed(Error, RuntimeError):
    """The run or an export failed, or the program could not be started."""


class Stopped(Error):
    """A signal stopped the program, such as a scheduler's SIGTERM."""


class ToolWarning(UserWarning):
    """A warning that the command line would print."""


# Tracebacks and pickles then use the public names.
for _public in (Error, CheckFailed, BadInput, RunFailed, Stopped, ToolWarning):
    _public.__module__ = "tensorbench"


def warn(message: str) -> None:
    """Warns at the line that called into this package."""
    frame, level = sys._getframe(), 1
    while frame.f_back and os.path.dirname(frame.f_code.co_filename) == os.path.dirname(__file__):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ToolWarning, stacklevel=level)
