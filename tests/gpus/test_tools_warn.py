"""Every tool says when it passes over a GPU. These need the default build of LibTorch, for CUDA 13."""

import os
from pathlib import Path

import numpy
import pytest
import torch
from mock_driver import A100, T4, V100, mock_driver
from support import HAS_CUDA_13_BUILD, RESOURCES

pytestmark = pytest.mark.skipif(not HAS_CUDA_13_BUILD, reason="needs the CUDA 13 build")

MODEL = RESOURCES / "examples/tiny-llama"
TEXT = ["--data", "tokens.npy", "--seq", 16, "--batch-size", 1, "--n-batches", 1]
SCRIPT = """
import torch

def build(config):
    return torch.nn.Embedding(config["vocab_size"], config["vocab_size"])
"""
COMMANDS = {
    "batch": ["batch", MODEL, "--seq", 16, "--mode", "predict", "--batches", 1],
    "eval": ["eval", MODEL, *TEXT],
    "script": ["eval", MODEL / "config.json", "--script", "model.py", *TEXT],
    "overfit": ["overfit", MODEL, "--steps", 2],
    "grow": ["grow", MODEL, "--layers", 6, "--verify", *TEXT, "--ckpt", "grown"],
    "tree": ["tree", "network.json", "--contract"],
    "embed": ["embed", "--shapes", "[[100, 8]]", "--iters", 1],
}


@pytest.fixture(autouse=True)
def inputs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network = '{"inputs": [["a", "b"], ["b"]], "output": ["a"], "size_dict": {"a": 2, "b": 2}}'
    (tmp_path / "network.json").write_text(network)
    numpy.save(tmp_path / "tokens.npy", numpy.arange(200, dtype=numpy.uint16) % 50)
    (tmp_path / "model.py").write_text(SCRIPT)


def gpu_warnings(report):
    return [text for text in report["warnings"] if text.startswith("This runs on")]


@pytest.mark.parametrize("tool", COMMANDS)
def test_auto_warns_once_of_a_driver_that_is_too_old(tensorbench, tool):
    report = tensorbench.report(*COMMANDS[tool], "--device", "auto", env=mock_driver(535, T4), status=(0, 1))
    [warning] = gpu_warnings(report)
    assert report["environment"]["device"].startswith("cpu")
    for part in ("Tesla T4", "535.183.01", "580 or newer", "tensorbench setup", "CUDA 12.6"):
        assert part in warning


@pytest.mark.parametrize("tool", ["batch", "script", "embed"])
def test_a_demanded_card_without_kernels_is_refused(tensorbench, tool):
    message = tensorbench.refusal(*COMMANDS[tool], "--device", "cuda", env=mock_driver(580, V100))
    assert "no kernels for compute capability 7.0" in message and "tensorbench setup" in message


@pytest.mark.parametrize(
    ("tool", "cards"), [("eval", [V100, A100]), ("script", [V100, A100]), ("script", [A100])]
)
def test_a_suitable_card_on_which_cuda_does_not_start_is_reported(tensorbench, tool, cards):
    [warning] = gpu_warnings(tensorbench.report(*COMMANDS[tool], env=mock_driver(580, *cards)))
    assert "A100" in warning and "could not start CUDA" in warning


@pytest.mark.parametrize("tool", ["eval", "script"])
def test_asking_for_no_gpu_gets_no_warning(tensorbench, tool):
    machine = mock_driver(535, T4)
    assert not gpu_warnings(tensorbench.report(*COMMANDS[tool], "--device", "cpu", env=machine))
    assert not gpu_warnings(tensorbench.report(*COMMANDS[tool], env={**machine, "CUDA_VISIBLE_DEVICES": ""}))


@pytest.mark.parametrize(
    ("command", "status"), [(COMMANDS["script"], 0), ([*COMMANDS["batch"], "--lora", 4], 2)]
)
def test_the_python_engine_is_judged_by_its_own_build(tensorbench, tmp_path, cold_python, command, status):
    real, own = Path(torch.__file__).parent, tmp_path / "own/torch"
    own.mkdir(parents=True)
    for name in set(os.listdir(real)) - {"version.py", "__pycache__"}:
        (own / name).symlink_to(real / name)
    (own.parent / "nvidia").symlink_to(real.parent / "nvidia")
    (own / "version.py").write_text((real / "version.py").read_text().replace("= '13.", "= '14."))
    machine = {**mock_driver(580, A100), "PYTHONPATH": own.parent}
    # torchvision refuses this relabelled PyTorch, which ends batch after it has chosen its device.
    [warning] = gpu_warnings(tensorbench.report(*command, env=machine, status=status))
    assert f"build of PyTorch in {own} needs a newer driver" in warning
    assert "Replace it with the CUDA 13.0 build" in warning


def test_a_training_command_is_told_of_a_broken_driver(tensorbench):
    command = ["batch", "--command", "true {batch}", "--device", "cuda"]
    assert "driver does not work" in tensorbench.refusal(*command, env=mock_driver(580, T4, status=803))
