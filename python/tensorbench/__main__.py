# SPDX-License-Identifier: GPL-3.0-or-later
"""The console scripts `tensorbench` and `tensorbench-gui`. Each replaces this process with its program."""

import os
import signal
import sys

from ._installation import find_program, program_environment

_FAILED = 3


def _become(name: str) -> None:
    # Python ignores these signals, and a program would inherit that.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        program = find_program(name)
        os.execve(program, [program, *sys.argv[1:]], program_environment())
    except OSError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(_FAILED)


def main() -> None:
    _become("tensorbench")


def window() -> None:
    _become("tensorbench-gui")


if __name__ == "__main__":
    main()
