"""A mock of NVIDIA's driver: a libcuda.so.1 and an nvidia-smi that describe cards, and run nothing.

tensorbench.run("doctor", env=mock_driver(535, T4), status=1)
"""

import functools
import os
import shlex
import subprocess
import tempfile
from pathlib import Path

K80 = ("Tesla K80", 37)
P100 = ("Tesla P100-PCIE-16GB", 60)
V100 = ("Tesla V100-SXM2-16GB", 70)
T4 = ("Tesla T4", 75)
A100 = ("NVIDIA A100-SXM4-40GB", 80)
RTX_4090 = ("NVIDIA GeForce RTX 4090", 89)
RTX_5090 = ("NVIDIA GeForce RTX 5090", 120)

#: The full release, and the version of CUDA that it reports.
DRIVERS = {
    470: ("470.256.02", 11040),
    525: ("525.147.05", 12000),
    535: ("535.183.01", 12020),
    550: ("550.163.01", 12040),
    570: ("570.133.07", 12080),
    580: ("580.95.05", 13000),
}
STUB, MISMATCH = 34, 803  # What cuInit returns.
#: nvidia-smi where the kernel's module is not loaded.
NO_MODULE = "echo 'NVIDIA-SMI has failed because it could not communicate with the NVIDIA driver.'; exit 9"


@functools.cache
def library_folder():
    """Removed when the tests end."""
    folder = tempfile.TemporaryDirectory()
    source = Path(__file__).with_suffix(".cpp")
    compiler = os.environ.get("CXX", "c++")
    subprocess.run([compiler, "-shared", "-fPIC", source, "-o", f"{folder.name}/libcuda.so.1"], check=True)
    return folder


def smi_script(driver, cards, status):
    release = DRIVERS[driver][0]
    if status == MISMATCH:
        return (
            "echo 'Failed to initialize NVML: Driver/library version mismatch'\n"
            f"echo 'NVML library version: {release.rpartition('.')[0]}'\nexit 18\n"
        )
    if not cards:
        return "echo 'No devices were found'\nexit 6\n"
    short = [f"{name}, 16384 MiB, {release}" for name, _ in cards]
    whole = [f"{line}, {capability / 10}" for line, (_, capability) in zip(short, cards, strict=True)]
    refusal = """echo 'Field "compute_cap" is not a valid field to query.'; exit 2"""
    with_capability = refusal if driver < 510 else f"printf '%s\\n' {shlex.join(whole)}"
    return f"case $1 in *compute_cap*) {with_capability};; *) printf '%s\\n' {shlex.join(short)};; esac\n"


def mock_driver(driver, *cards, status=0, library=True, smi=True):
    """The environment variables of a machine with this driver and these cards.

    `status` is what cuInit returns. `smi` may also be the text of a shell script.
    """
    root = library_folder().name
    environment = {"MOCK_CUDA_VERSION": str(DRIVERS[driver][1]), "MOCK_CUDA_STATUS": str(status)}
    for index, (name, capability) in enumerate(cards):
        environment[f"MOCK_CUDA_CARD_{index}"] = f"{capability} {name}"
    bus = environment["TENSORBENCH_PCI_DEVICES"] = tempfile.mkdtemp(dir=root)
    for index, vendor in enumerate(["0x8086"] + ["0x10de"] * len(cards)):
        Path(bus, f"0000:0{index}:00.0").mkdir()
        Path(bus, f"0000:0{index}:00.0/vendor").write_text(vendor + "\n")
    if library:
        environment["LD_LIBRARY_PATH"] = ":".join(filter(None, [root, os.environ.get("LD_LIBRARY_PATH")]))
    if smi:
        program = Path(tempfile.mkdtemp(dir=root), "nvidia-smi")
        program.write_text("#!/bin/sh\n" + (smi_script(driver, cards, status) if smi is True else smi))
        program.chmod(0o755)
        environment["PATH"] = f"{program.parent}:{os.environ['PATH']}"
    return environment
