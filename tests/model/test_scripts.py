"""How a model script is hosted."""

import os
import signal
import subprocess
import sys
import time
import venv
from pathlib import Path

import pytest
import torch
from support import PROGRAM

MODEL = """
from torch import nn

def build(config):
    return nn.Sequential(nn.Embedding(config["vocab_size"], 16), nn.Linear(16, config["vocab_size"]))
"""
# Each character has one successor, so a model without attention can learn it.
QUICK = ("--text", "abcdef", "--steps", 30, "--lr", 0.1, "--threads", 1)


def write(path, text):
    path.write_text(text)
    return path


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except (FileNotFoundError, ProcessLookupError):
        return False


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_script_runs_as_it_would_under_python_and_leaves_nothing(tensorbench, tmp_path):
    folder = tmp_path / "my модели"
    folder.mkdir()
    write(folder / "model.py", MODEL)  # The engine has a module of this name too.
    script = write(
        folder / "train me.py",
        "import os, sys, model\n"
        "def build(config):\n"
        "    print('config', sorted(config.items()))\n"
        "    os.write(1, b'raw \\xff bytes\\n')\n"
        "    assert sys.stdin.read() == '' and len(sys.argv) == 1\n"
        "    return model.build(config)\n"
        "if __name__ == '__main__':\n"
        "    raise SystemExit('the main block ran')\n",
    )
    result = tensorbench.run(
        "overfit", "--script", script, *QUICK, "--override", "data.size=3", errors="replace"
    )
    assert (
        "[('data', {'size': 3}), ('grad_checkpoint', False), ('seq', 5), ('vocab_size', 6)]" in result.stderr
    )
    assert "raw" in result.stderr
    assert "config" not in result.stdout
    assert {path.name for path in folder.iterdir()} == {"model.py", "train me.py"}


def test_a_traceback_is_shown_whole(tensorbench, tmp_path):
    script = write(
        tmp_path / "s.py", "def inner(config):\n    return config['nope']\nbuild = lambda c: inner(c)\n"
    )
    message = tensorbench.refusal("overfit", "--script", script)
    for part in ("Traceback (most recent", "line 3, in <lambda>", "line 2, in inner", "KeyError: 'nope'"):
        assert part in message


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("def build(:\n", "SyntaxError"),
        ("x = 1\n", "there is no build(config)"),
        ("def build(config): pass\n", "returned NoneType"),
        ("import sys\nsys.exit(0)\n", "SystemExit"),
        (MODEL + "def loss(model, batch): return model(batch)\n", "Return a tensor of one number"),
        ("import torch\ndef build(config): return torch.nn.Identity()\n", "Return logits of shape"),
    ],
)
def test_a_broken_contract_is_explained(tensorbench, tmp_path, source, message):
    script = write(tmp_path / "broken.py", source)
    refusal = tensorbench.refusal("overfit", "--script", script)
    assert message in refusal
    assert "broken.py" in refusal


def test_a_script_saved_as_utf16_runs(tensorbench, tmp_path):
    script = tmp_path / "s.py"
    script.write_bytes(MODEL.replace("\n", "\r\n").encode("utf-16"))
    assert tensorbench.report("overfit", "--script", script, *QUICK)["summary"]["matched"] == 5


def test_a_dead_interpreter_is_a_failed_run(tensorbench, tmp_path, cold_python):
    script = write(tmp_path / "s.py", "import os\nprint('last words')\nos.kill(os.getpid(), 9)\n")
    message = tensorbench.run("overfit", "--script", script, "--quiet", status=3).stderr
    assert "signal 9" in message
    assert "last words" in message


def test_the_active_interpreter_is_taken_only_if_it_has_pytorch(tensorbench, tmp_path):
    environment = tmp_path / "env"
    venv.create(environment, symlinks=True)
    script = write(tmp_path / "s.py", "import sys\nraise RuntimeError(f'prefix={sys.prefix};')\n")
    assert "not a Python with PyTorch" in tensorbench.refusal(
        "overfit", "--script", script, "--python", environment
    )
    assert "no such interpreter" in tensorbench.refusal(
        "overfit", "--script", script, "--python", tmp_path / "no"
    )
    active = {"VIRTUAL_ENV": environment}
    assert f"prefix={environment};" not in tensorbench.refusal("overfit", "--script", script, env=active)

    packages = next(environment.glob("lib/python*/site-packages"))
    write(packages / "torch.pth", str(Path(torch.__file__).parent.parent))
    assert f"prefix={environment};" in tensorbench.refusal("overfit", "--script", script, env=active)


def test_numpy_is_not_needed(tensorbench, tmp_path):
    write(tmp_path / "numpy.py", "raise ModuleNotFoundError(\"No module named 'numpy'\")\n")
    script = write(tmp_path / "s.py", MODEL)
    flags = ("--script", script, "--python", sys.executable, *QUICK)
    assert (
        tensorbench.report("overfit", *flags, env={"PYTHONPATH": tmp_path})["summary"]["checks_passed"] == 12
    )


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_stopping_the_job_ends_the_script_and_its_workers(tmp_path, cold_python, stop):
    pids = tmp_path / "pids"
    script = write(
        tmp_path / "s.py",
        "import os, subprocess, time\n"
        "worker = subprocess.Popen(['sleep', '300'])\n"
        f"open({str(pids)!r}, 'w').write(f'{{os.getpid()}} {{worker.pid}}')\n"
        "time.sleep(300)\n",
    )
    job = subprocess.Popen([PROGRAM, "overfit", "--script", script], stderr=subprocess.DEVNULL)
    try:
        wait_until(lambda: pids.exists() and pids.read_text())
        os.kill(job.pid, stop)
        assert job.wait(30) == (130 if stop == signal.SIGINT else -stop)
        wait_until(lambda: not any(is_running(pid) for pid in pids.read_text().split()))
    finally:
        job.kill()
