# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the programs that belong to this package, and prepares their environment."""

from __future__ import annotations

import os
import sys

# Without pathlib, which would double the start-up time of the console scripts.
_PACKAGE = os.path.dirname(os.path.abspath(__file__))
_IN_PREFIX = "/lib/tensorbench/python/tensorbench"
_IN_CHECKOUT = "/python/tensorbench"


def _program_folder() -> str:
    # A build tree links to the checkout's package, so the path counts before its links are followed.
    for package in (_PACKAGE, os.path.realpath(_PACKAGE)):
        checkout = package.removesuffix(_IN_CHECKOUT)
        if os.path.isdir(f"{package}/_installed"):
            break
        if package.endswith(_IN_PREFIX):
            return package.removesuffix(_IN_PREFIX) + "/bin"
        if os.path.isfile(f"{checkout}/CMakeLists.txt"):
            return f"{checkout}/build/bin"
    return f"{package}/_installed/bin"


def find_program(name: str = "tensorbench") -> str:
    """PATH is not searched, because a program there may be of another release."""
    folder = _program_folder()
    if os.path.isfile(f"{folder}/{name}"):
        return f"{folder}/{name}"
    if os.path.isfile(f"{folder}/tensorbench"):
        raise FileNotFoundError(
            f"This installation has no window: {folder} lacks {name}. The `tensorbench` command works "
            "without it. The manual's installation.md says how to get the window."
        )
    raise FileNotFoundError(
        f"The program {folder}/{name} is missing. In a checkout, build it with "
        "`packaging/run.sh --build-only`. Otherwise install Tensorbench again."
    )


def program_environment() -> dict[str, str]:
    environment = dict(os.environ)
    if sys.executable and not environment.get("TENSORBENCH_PYTHON"):
        environment["TENSORBENCH_PYTHON"] = sys.executable
    # In the C locale Python sets LC_CTYPE to one of these (PEP 538), and ssh would pass that on.
    if environment.get("LC_CTYPE") in ("C.UTF-8", "C.utf8", "UTF-8"):
        try:
            with open("/proc/self/environ", "rb") as file:
                at_start = os.fsdecode(file.read()).split("\0")
        except OSError:
            return environment
        del environment["LC_CTYPE"]
        for entry in at_start:
            if entry.startswith("LC_CTYPE="):
                environment["LC_CTYPE"] = entry.removeprefix("LC_CTYPE=")
    return environment


def program_version() -> str:
    """Raises AttributeError, since debuggers and loggers ask every module for a `__version__`."""
    import subprocess

    try:
        command = [find_program(), "--version"]
        return subprocess.check_output(command, stdin=subprocess.DEVNULL, text=True).split()[-1]
    except (OSError, subprocess.CalledProcessError) as error:
        raise AttributeError(f"tensorbench.__version__ comes from the program. {error}") from None
