# SPDX-License-Identifier: GPL-3.0-or-later
"""The NVIDIA driver and cards of this machine. core/base/gpus.cpp does the same once it has been compiled."""

import contextlib
import ctypes
import os
import re
import shutil
import subprocess
from dataclasses import dataclass, field
from pathlib import Path

from builds import OLDEST_DRIVERS

STUB_LIBRARY, NO_DEVICE = 34, 100  # CUresult
CAPABILITY_MAJOR, CAPABILITY_MINOR = 75, 76  # CUdevice_attribute


@dataclass(frozen=True)
class Card:
    name: str
    capability: int | None

    def __str__(self) -> str:
        return f"{self.name} (compute capability {self.capability / 10})" if self.capability else self.name


@dataclass
class Machine:
    cards: list[Card] = field(default_factory=list)
    cuda_major: int | None = None
    release: str = ""
    #: The message of a driver that does not work.
    fault: str = ""

    @property
    def driver(self) -> str:
        if self.release:
            return f"driver {self.release}"
        return f"a driver for CUDA {self.cuda_major}" if self.cuda_major else "a driver of an unknown version"


def ask_library() -> Machine:
    machine = Machine()
    # The library may be missing, or lack a function.
    with contextlib.suppress(OSError, AttributeError):
        cuda = ctypes.CDLL("libcuda.so.1")
        status = cuda.cuInit(0)
        if status == STUB_LIBRARY:
            return machine
        number, device, major, minor = (ctypes.c_int() for _ in range(4))
        cuda.cuDriverGetVersion(ctypes.byref(number))
        machine.cuda_major = number.value // 1000 or None
        if status not in (0, NO_DEVICE):
            machine.fault = f"cuInit fails with error {status}"
        if status != 0 or cuda.cuDeviceGetCount(ctypes.byref(number)) != 0:
            return machine
        for index in range(number.value):
            name = ctypes.create_string_buffer(256)
            cuda.cuDeviceGet(ctypes.byref(device), index)
            cuda.cuDeviceGetName(name, len(name) - 1, device)
            cuda.cuDeviceGetAttribute(ctypes.byref(major), CAPABILITY_MAJOR, device)
            cuda.cuDeviceGetAttribute(ctypes.byref(minor), CAPABILITY_MINOR, device)
            capability = 10 * major.value + minor.value
            machine.cards.append(Card(name.value.decode(errors="replace"), capability or None))
    return machine


def ask_smi(fields: str = "name,memory.total,driver_version,compute_cap") -> Machine:
    if not shutil.which("nvidia-smi"):
        return Machine()
    command = ["nvidia-smi", f"--query-gpu={fields}", "--format=csv,noheader"]
    try:
        # It hangs when a card has fallen off the bus.
        run = subprocess.run(command, input="", capture_output=True, text=True, errors="replace", timeout=30)
    except (OSError, subprocess.TimeoutExpired):
        return Machine(fault="nvidia-smi gives no answer")
    machine = Machine()
    # A field may be "[N/A]", so each is known by its form.
    for line in run.stdout.splitlines():
        if release := re.search(r", *(\d{3}\.[\d.]+)", line):
            capability = re.search(r", *(\d\d?)\.(\d) *(,|$)", line)
            name = line.partition(",")[0].strip()
            machine.cards.append(Card(name, int(capability[1] + capability[2]) if capability else None))
            machine.release = release[1]
    output = " ".join((run.stdout + run.stderr).split())
    if run.returncode != 0 and not machine.cards and "No devices were found" not in output:
        if "compute_cap" in output and "compute_cap" in fields:  # Old drivers refuse that field.
            return ask_smi(fields.removesuffix(",compute_cap"))
        machine.fault = f'nvidia-smi says "{output}"' if output else "nvidia-smi fails"
        if release := re.search(r"library version: (\d{3}\.[\d.]+)", output):
            machine.release = release[1]
    if machine.release:
        majors = [major for major, oldest in OLDEST_DRIVERS.items() if int(machine.release[:3]) >= oldest]
        machine.cuda_major = max(majors, default=min(OLDEST_DRIVERS) - 1)
    return machine


def bus_has_no_card() -> bool:
    """False where the bus cannot be read, as in some sandboxes, and under WSL, whose cards are not on it."""
    devices = Path(os.environ.get("TENSORBENCH_PCI_DEVICES") or "/sys/bus/pci/devices")
    try:
        vendors = [(device / "vendor").read_text().strip() for device in devices.iterdir()]
    except OSError:
        return False
    return bool(vendors) and "0x10de" not in vendors and not os.path.exists("/dev/dxg")


def read_machine() -> Machine:
    # The installation is for every card, whichever of them this shell shows.
    os.environ.pop("CUDA_VISIBLE_DEVICES", None)
    library, smi = ask_library(), ask_smi()
    # A cluster's login and CPU nodes often have the driver's files, which fail there for want of a card.
    has_no_card = not smi.cards and bus_has_no_card()
    return Machine(
        cards=library.cards or smi.cards,
        # With NVIDIA's forward compatibility package, the library is newer than what nvidia-smi reports.
        cuda_major=library.cuda_major or smi.cuda_major,
        release=smi.release,
        fault="" if library.cards or has_no_card else smi.fault or library.fault,
    )


def cluster_sign() -> str:
    """What suggests that jobs from this machine run on other machines' GPUs. Empty if nothing does."""
    variable = next(filter(os.environ.get, ("SLURM_JOB_ID", "SLURM_CLUSTER_NAME", "SLURM_CONF")), "")
    if slurm := shutil.which("sbatch") or shutil.which("srun"):
        with contextlib.suppress(OSError, subprocess.TimeoutExpired):
            command = [os.path.join(os.path.dirname(slurm), "sinfo"), "--noheader", "--format=%G"]
            sinfo = subprocess.run(command, input="", capture_output=True, text=True, timeout=10)
            has_no_gpus = set(sinfo.stdout.split()) == {"(null)"}
            # A workstation may have Slurm's programs and no cluster.
            if has_no_gpus or ("configuration source" in sinfo.stderr and not variable):
                return ""
        return "Slurm"
    return "Slurm" if variable else next(filter(shutil.which, ("qsub", "bsub", "condor_submit")), "")
