# SPDX-License-Identifier: GPL-3.0-or-later
"""Installs the build of PyTorch that suits this machine. install-libtorch.sh runs this."""

import argparse
import os
import sys
from pathlib import Path

from builds import BUILDS, DEFAULT, TABLE, Build
from choice import choose, coverage, warnings_for
from environment import Environment, IndexUnavailable, PipFailed
from machine import read_machine

INDEX = (os.environ.get("TENSORBENCH_TORCH_INDEX") or TABLE["index"]).rstrip("/")


def say(text: str) -> None:
    print(f"tensorbench: {text}", file=sys.stderr)


def demanded_build() -> Build | None:
    name = os.environ.get("TENSORBENCH_TORCH_BUILD", "").strip().lower()
    if name not in ("", "auto", *BUILDS):
        say(f"TENSORBENCH_TORCH_BUILD is '{name}'. Use auto, {', '.join(BUILDS)}.")
        sys.exit(2)
    return BUILDS.get(name)


def install_build(environment: Environment, build: Build) -> None:
    say(
        f"Installing the {build.name} build of PyTorch {environment.version} in {environment.folder} "
        f"(a download of about {build.download_gb} GB)."
    )
    environment.install_build(build, INDEX)


def set_up(environment: Environment, repair: bool) -> bool:
    """Returns false if the build that was asked for, by name or as a repair, could not be had."""
    demanded, installed, machine = demanded_build(), environment.installed_build(), read_machine()
    wanted, reason = (
        (demanded, f"You chose the build {demanded.tag}.") if demanded else choose(machine, installed)
    )
    if wanted == installed and environment.is_up_to_date() and not repair:
        return True

    build = wanted
    if wanted != installed:
        say(reason)
        try:
            install_build(environment, wanted)
        except IndexUnavailable:
            say(
                f"PyTorch's index, {INDEX}, cannot be reached or lacks the {wanted.name} build. "
                "TENSORBENCH_TORCH_INDEX can name a mirror."
            )
            if demanded:
                return False
            if installed and coverage(installed, machine) >= coverage(DEFAULT, machine):
                say(f"The {installed.name} build stays.")
                build = installed
            else:
                say("Using the default wheel instead, which also runs without a GPU.")
                build = DEFAULT
                install_build(environment, build)
    if build == installed and (repair or not environment.is_up_to_date()):
        say(f"Installing any libraries that {environment.folder} lacks.")
        environment.install_libraries()
    for warning in warnings_for(build, machine):
        say(f"Warning: {warning}")
    return not (repair and build == installed != wanted)


def main() -> int:
    parser = argparse.ArgumentParser(prog="install-libtorch.sh")
    parser.add_argument("folder", type=Path)
    parser.add_argument("version")
    parser.add_argument("--repair", action="store_true", help="ask pip even if the stamp says all is there")
    arguments = parser.parse_args()
    try:
        return 0 if set_up(Environment(arguments.folder, arguments.version), arguments.repair) else 1
    except PipFailed:
        say("pip failed. The lines above say why.")
        return 1
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
