"""The vector kernels of other processors, in emulators. These tests compile them, and so run on request."""

import os
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
EMULATED = Path(__file__).parent / "emulated"
KERNELS = [
    ROOT / "core/embedding/kernels" / name
    for name in (
        "kernel_portable.cpp",
        "kernel_vector.cpp",
        "row_stream.cpp",
        "../training/update_kernel.cpp",
    )
]
FLAGS = ["-std=c++20", "-O2", "-DNDEBUG", "-static", f"-I{ROOT}"]
BOCHS_SETTINGS = """
cpu: model=corei7_skylake_x, reset_on_triple_fault=0
romimage: file=firmware.bin
pci: enabled=0
display_library: term
sound: driver=dummy
speaker: enabled=0
port_e9_hack: enabled=1
panic: action=fatal
log: bochs.log
"""

pytestmark = pytest.mark.skipif(
    not os.environ.get("TENSORBENCH_EMULATE"),
    reason="Set TENSORBENCH_EMULATE=1, with g++-aarch64-linux-gnu, qemu-user, bochs and bochs-term installed",
)


@pytest.fixture
def run(tmp_path):
    def in_scratch_folder(*command, check=True, **options):
        return subprocess.run(
            command, cwd=tmp_path, check=check, stdout=subprocess.PIPE, text=True, timeout=1200, **options
        ).stdout

    return in_scratch_folder


def test_neon_under_qemu(run):
    run("aarch64-linux-gnu-g++", *FLAGS, EMULATED / "neon_sweep.cpp", *KERNELS, "-o", "sweep")
    assert run("qemu-aarch64", "sweep") == "all kernels are right\n"


def test_avx512_under_bochs(run, tmp_path):
    bare = ["-nostdlib", "-fno-exceptions", "-fno-math-errno", "-fno-stack-protector", "-U_FORTIFY_SOURCE"]
    layout = "-Wl,-Ttext=0x200000,--entry=start,--build-id=none"
    run("g++", *FLAGS, *bare, layout, EMULATED / "avx512_sweep.cpp", *KERNELS, "-o", "sweep")
    entry = int.from_bytes((tmp_path / "sweep").read_bytes()[24:32], "little")
    run("objcopy", "-O", "binary", "--remove-section=.note*", "sweep", "sweep.bin")
    run("gcc", "-c", f"-DENTRY={entry}", EMULATED / "firmware.S")
    run("objcopy", "-O", "binary", "--only-section=.text", "firmware.o", "firmware.bin")
    (tmp_path / "bochsrc").write_text(BOCHS_SETTINGS)
    # Debian's Bochs starts in its debugger. It ends with an error when the firmware stops it.
    output = run("bochs", "-q", input="continue\nquit\n", check=False, env=os.environ | {"TERM": "vt100"})
    assert "all kernels are right" in output, output
