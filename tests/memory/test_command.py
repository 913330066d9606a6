"""batch --command. Each real trial imports PyTorch anew, so most programs here do without it."""

import re
import signal
import subprocess
import sys

import pytest
from support import is_running, rows, wait_until

MIB = 1 << 20

# Its peak is in the second micro-batch of a step. A sample takes 1 MiB, and so do the weights.
TRAINING = """
import os, sys, torch
batch = int(sys.argv[1])
assert sys.modules["sitecustomize"].IS_THE_USERS
model = torch.nn.Linear(1 << 18, 1, bias=False)
optimizer = torch.optim.SGD(model.parameters(), lr=0)
for step in range(1000):
    for _ in range(2):
        model(torch.ones(batch, 1 << 18)).sum().backward()
    optimizer.step()
    optimizer.zero_grad()
    print(step, file=open("steps", "w"))
"""

# Leaves a process behind in a session of its own, as torchrun's workers are.
DETACHING = """
import os, subprocess, sys, time
child = subprocess.Popen(["sleep", "1000"], start_new_session=True)
with open("pids.tmp", "w") as file:
    print(os.getpid(), child.pid, file=file)
os.rename("pids.tmp", "pids")
"""


@pytest.fixture
def command(tmp_path, monkeypatch):
    """Writes a program, and gives the arguments that search with it."""
    monkeypatch.chdir(tmp_path)

    def write(source, launcher=sys.executable):
        (tmp_path / "train.py").write_text(source)
        return ["batch", "--device", "cpu", "--command", f"{launcher} train.py {{batch}}"]

    return write


def test_the_limit_of_an_unchanged_program_is_found(tensorbench, command, tmp_path):
    (tmp_path / "site").mkdir()
    (tmp_path / "site/sitecustomize.py").write_text("IS_THE_USERS = True")
    arguments = command(TRAINING, f"PYTHONPATH=site {sys.executable}")
    report = tensorbench.report(*arguments, "--memory-limit", "7.5MiB", "--global-batch", 12)
    summary = report["summary"]
    for trial in rows(report, "trials"):  # The weights, their gradient, the new gradient and the input.
        assert trial["peak_bytes"] == pytest.approx((3 + trial["batch"]) * MIB, abs=4096)
        assert trial["samples_per_second"] == pytest.approx(2 * trial["batch"] / trial["seconds_per_step"])
    assert (summary["max_batch"], summary["recommended_batch"], summary["source"]) == (4, 3, "measured")
    assert (summary["micro_batch"], summary["accumulation_steps"]) == (3, 4)
    assert (tmp_path / "steps").read_text() == "1\n"
    assert report["warnings"] == []


def test_the_ranks_of_torchrun_share_the_cpus_memory(tensorbench, command, tmp_path):
    source = TRAINING.replace("assert sys", "open(f'{os.getpid()}.pid', 'w')\n# ")
    source = source.replace("model =", "torch.distributed.init_process_group('gloo')\nmodel =")
    source = source.replace("    optimizer.step()", "    torch.distributed.barrier()\n    optimizer.step()")
    launcher = (
        f"{sys.executable} -m torch.distributed.run --standalone --local-addr 127.0.0.1 --nproc-per-node 2"
    )
    report = tensorbench.report(*command(source, launcher), "--batches", 5)
    assert report["summary"]["peak_bytes"] == pytest.approx(2 * 8 * MIB, abs=8192)
    assert "in each of its 2 processes" in report["answer"]
    assert [is_running(file.stem) for file in tmp_path.glob("*.pid")] == [False, False]


@pytest.mark.parametrize(
    "source",
    [
        "raise RuntimeError('CUDA out of memory. Tried to allocate 2.00 GiB')",
        "import os; os.close(2); bytearray(1 << 60)",
        "print('RuntimeError: CUDA error: CUBLAS_STATUS_ALLOC_FAILED')",
    ],
)
def test_a_lack_of_memory_does_not_fit(tensorbench, command, source):
    report = tensorbench.report(*command(source))
    assert report["summary"]["outcome"] == "nothing_fits"
    assert [trial["note"] for trial in rows(report, "trials")] == ["out of memory"]


@pytest.mark.parametrize(
    ("source", "launcher", "message"),
    [
        (
            "print('may run out of memory'); open('absent.csv')",
            "",
            "failed with FileNotFoundError.*absent.csv",
        ),
        ("print('usage: no such flag'); exit(2)", "", "exit status 2, and not for lack.*\n.*no such flag"),
        ("pass", "", r"ended without the step\(\) of a torch.optim.Optimizer.$"),
        ("pass", " -I", "No Python process of it loaded"),
        ("import os; os.kill(os.getpid(), 9)", "", "killed from outside"),
    ],
)
def test_other_failures_end_the_search(tensorbench, command, source, launcher, message):
    assert re.search(message, tensorbench.run(*command(source, sys.executable + launcher), status=3).stderr)


def test_a_program_that_never_steps_is_stopped(tensorbench, command):
    source = "import torch\nwhile True:\n    torch.ones(1, requires_grad=True).backward()"
    assert "1024 backward passes without" in tensorbench.run(*command(source), status=3).stderr
    waiting = command("import time; time.sleep(1000)")
    assert "raise --trial-seconds" in tensorbench.run(*waiting, "--trial-seconds", 0.2, status=3).stderr


def test_no_process_outlives_a_program_that_ends(tensorbench, command, tmp_path):
    tensorbench.run(*command(DETACHING), status=3)
    assert not any(map(is_running, (tmp_path / "pids").read_text().split()))


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_no_process_outlives_a_search_that_is_stopped(tensorbench, command, tmp_path, ending):
    with subprocess.Popen([tensorbench.program, *command(DETACHING + "time.sleep(1000)")]) as search:
        wait_until((tmp_path / "pids").exists)
        search.send_signal(ending)
    wait_until(lambda: not any(map(is_running, (tmp_path / "pids").read_text().split())))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--command", "python train.py"], "has no {batch}"),
        (["--command", "true {batch}", "--target", "t4"], "neither --target nor --mode predict"),
        (["--command", "true {batch}", "--device", "cuda:1"], "CUDA_VISIBLE_DEVICES"),
        (["gpt2", "--command", "true {batch}"], "without a model"),
    ],
)
def test_refusals(tensorbench, arguments, message):
    assert message in tensorbench.refusal("batch", *arguments)


def test_flags_of_a_recipe_get_a_warning(tensorbench, command):
    report = tensorbench.report(*command("raise MemoryError"), "--seq", 64)
    assert report["warnings"] == ["--seq has no effect with --command, so '64' was not used."]


def test_a_program_given_as_the_model_points_to_the_flags_for_it(tensorbench, command):
    command("print()")
    refusal = tensorbench.refusal("batch", "train.py")
    assert "--command 'python train.py --batch-size {batch}'" in refusal
    assert "--script train.py" in refusal
