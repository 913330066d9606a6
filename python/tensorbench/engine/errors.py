# SPDX-License-Identifier: GPL-3.0-or-later
"""How an exception reaches the user."""

from __future__ import annotations

import os
import traceback

FOLDER = os.path.dirname(__file__)


class ContractError(Exception):
    """The user's script, config or files are at fault. Shown after their name, without a traceback."""


class RecordError(Exception):
    """A record of a data set is at fault. The message follows its place: "line 7 has no text"."""


class ForkError(Exception):
    """Carries what describe() gave for an exception in a forked process."""


def describe(error: BaseException) -> dict[str, str]:
    """The traceback starts at the first frame outside this package."""
    if isinstance(error, ForkError):
        return dict(error.args[0])
    if isinstance(error, ContractError):
        return {"error": str(error), "traceback": ""}
    frames = error.__traceback__
    while frames and os.path.dirname(frames.tb_frame.f_code.co_filename) == FOLDER:
        frames = frames.tb_next
    if frames is None and not isinstance(error, SyntaxError):
        frames = error.__traceback__
    first_line = str(error).partition("\n")[0]
    return {
        "error": f"{type(error).__name__}: {first_line}",
        "traceback": "".join(traceback.format_exception(type(error), error, frames)).rstrip(),
    }
