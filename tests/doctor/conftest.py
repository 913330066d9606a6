"""A copy of the program whose checks get their results from stand_in_worker.py, on a mock driver."""

import json
import shlex
import shutil
import sys
from importlib.metadata import version
from pathlib import Path

import pytest
from mock_driver import RTX_4090, mock_driver, smi_script
from support import BUILD, PROGRAM, Tensorbench


@pytest.fixture(scope="session")
def stand_in_program(tmp_path_factory):
    """Workers start as bin/tensorbench. The first one runs doctor itself, so it is real."""
    root = tmp_path_factory.mktemp("stand_in")
    for name in ("lib", "share"):
        (root / name).symlink_to(BUILD / name)
    (root / "bin").mkdir()
    program = shutil.copy(PROGRAM, root / "bin" / "real")
    worker = shlex.join([sys.executable, "-S", str(Path(__file__).with_name("stand_in_worker.py"))])
    (root / "bin" / "tensorbench").write_text(
        f'#!/bin/sh\n[ -z "$IN_DOCTOR" ] || exec {worker}\n'
        f'IN_DOCTOR=1 exec {shlex.quote(str(program))} "$@"\n'
    )
    (root / "bin" / "tensorbench").chmod(0o755)
    # Only its versions are asked for, and a real interpreter would take most of a test's time.
    (root / "bin" / "python").write_text("#!/bin/sh\nprintf 'torch\\ntransformers\\n'\n")
    (root / "bin" / "python").chmod(0o755)
    # The stand-in loads no LibTorch, so these files do for the CUDA 13.0 build.
    for name, text in {
        "lib/libtorch_cpu.so": "",
        "version.py": "cuda = '13.0'",
        "include/ATen/cuda/CUDAConfig.h": '#define NVCC_FLAGS_EXTRA "arch=compute_75,code=compute_75"',
        "include/torch/headeronly/version.h": f'"{version("torch").partition("+")[0]}"',
    }.items():
        (root / "torch" / name).parent.mkdir(parents=True, exist_ok=True)
        (root / "torch" / name).write_text(text)
    return Tensorbench(program)


class StandInCard:
    """Sizes are in MiB. `others` is what other programs hold, or a pair: before and after the measurement."""

    def __init__(self, program, folder):
        self.program, self.folder = program, folder
        self.cards_file = folder / "tensorbench" / "cards.yaml"
        self.version = program.run("--version").stdout.split()[-1]

    def environment(self, cards=(RTX_4090,), driver=580, lists_processes=True, others=0, env=(), **card):
        before, after = others if isinstance(others, tuple) else (others, others)
        card = {"memory": 24090, "context": 450, "is_exclusive": False, "others": after, **card}
        (self.folder / "card.json").write_text(json.dumps(card | {"version": self.version}))
        (self.folder / "process").unlink(missing_ok=True)
        own = f'echo "GPU-1, $(cat "$STAND_IN/process"), {card["context"] + 400}"' if lists_processes else ":"
        used = f'[ -e "$STAND_IN/process" ] && echo "GPU-1, {after}" || echo "GPU-1, {before}"'
        smi = (
            f'case $1 in\n*compute-apps*) echo "GPU-1, 1, {after}"; {own}; exit;;\n'
            f'*memory.used*) echo "GPU-0, 0"; {used}; exit;;\nesac\n'
        )
        return {
            **mock_driver(driver, *cards, smi=smi + smi_script(driver, cards, 0)),
            "STAND_IN": str(self.folder),
            "XDG_CONFIG_HOME": str(self.folder),
            "VIRTUAL_ENV": str(self.program.program.parent.parent),
            "TORCH_ROOT": str(self.program.program.parent.parent / "torch"),
            **dict(env),
        }

    def run(self, *flags, status=0, **card):
        return self.program.run("doctor", "--gpu", *flags, status=status, env=self.environment(**card))

    def report(self, *flags, **card):
        return json.loads(self.run(*flags, "--json", "-", **card).stdout)

    def jobs(self):
        return [json.loads(line) for line in (self.folder / "jobs.jsonl").read_text().splitlines()]


@pytest.fixture
def card(stand_in_program, tmp_path, monkeypatch):
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    return StandInCard(stand_in_program, tmp_path)
