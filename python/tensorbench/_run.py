# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs a tool."""

from __future__ import annotations

import os

from ._call import call
from ._errors import warn
from ._report import Report


def run(
    tool: str,
    /,
    *,
    on: str | None = None,
    json: str | os.PathLike[str] | None = None,
    csv: str | os.PathLike[str] | None = None,
    pdf: str | os.PathLike[str] | None = None,
    full_tables: bool = False,
    force: bool = False,
    **parameters: object,
) -> Report:
    """Runs a tool as the command line does, and returns the report that `--json` would write.

    `memory_limit="24GB"` is the flag `--memory-limit 24GB`, and None leaves a parameter out. `on` names a
    remote target. `json`, `csv` and `pdf` export the report, and `force` lets outputs replace other files.

    Raises CheckFailed, BadInput, RunFailed or Stopped, with the results so far in their `report`. Ctrl-C
    stops the job, and its KeyboardInterrupt has a `report` too. Warnings are issued as ToolWarning.
    """
    flags = [] if on is None else ["--on", on]
    for flag, path in (("--json", json), ("--csv", csv), ("--pdf", pdf)):
        if path is not None:
            flags += [flag, os.path.expanduser(os.fsdecode(path))]
    for name, is_on in (("full_tables", full_tables), ("force", force)):
        if is_on not in (True, False, None):
            raise TypeError(f"{name} must be True or False, not {is_on!r}.")
        if is_on:
            flags.append("--" + name.replace("_", "-"))
    return call(tool, parameters, flags, warn)
