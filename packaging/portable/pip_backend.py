"""Lets `pip install` build a checkout or a git URL (PEP 517), by running package.sh."""

from __future__ import annotations

import os
import subprocess
import sys
from pathlib import Path


class UnsupportedOperation(Exception):
    """Tells a front end to build the wheel directly."""


def build_wheel(
    wheel_directory: str, config_settings: object = None, metadata_directory: object = None
) -> str:
    # pip isolates the build with these, which would also hide the packages of the Pythons that we start.
    hidden = ("PYTHONPATH", "PIP_BUILD_TRACKER")
    environment = {name: value for name, value in os.environ.items() if name not in hidden}
    environment.setdefault("TENSORBENCH_GUI", "OFF")
    environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), *os.get_exec_path()])
    command = ["bash", "packaging/package.sh", "--wheel", os.path.abspath(wheel_directory)]
    made = subprocess.run(command, env=environment, stdout=subprocess.PIPE, text=True)
    if made.returncode != 0:
        raise SystemExit("Building Tensorbench failed. The lines above say why.")
    return Path(made.stdout.strip()).name


def build_sdist(sdist_directory: str, config_settings: object = None) -> str:
    raise UnsupportedOperation("Tensorbench has no source distribution. Install the wheel, or a git URL.")
