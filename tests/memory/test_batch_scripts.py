"""The batch tool on model scripts."""

import runpy

import pytest
import torch
from memory_oracle import peak_bytes
from support import RESOURCES, rows

TEMPLATE = RESOURCES / "examples/batch/template.py"

TRAINER = """
import torch

class Trainer:
    def __init__(self):
        self.net = torch.nn.Sequential(torch.nn.Linear(64, 512), torch.nn.ReLU(), torch.nn.Linear(512, 64))
        self.optimizer = torch.optim.SGD(self.net.parameters(), lr=0.1)

def build(config):
    data = config["data"]
    print("given", data["root"], data["frames"], config["n_sup"], config["grad_checkpoint"])
    return Trainer()

def make_batch(size, config):
    return 1 + torch.rand(size, config["data"]["frames"], 64)

def train_step(trainer, batch):
    hoard = torch.empty(HOARD)
    trainer.net(batch[batch.sum(-1) > 0]).square().mean().backward()
    trainer.optimizer.step()
    trainer.optimizer.zero_grad()
"""

ON_CUDA = """
import torch
from torch.nn.functional import scaled_dot_product_attention

def build(config):
    return torch.nn.Linear(64, 64).cuda()

def make_batch(size, config):
    return torch.ones(size, 4, 4096, 64, device="cuda:0")

def loss(model, batch):
    with torch.autocast("cuda", torch.bfloat16):
        x = model(batch)
        return scaled_dot_product_attention(x, x, x, dropout_p=0.1).sum()
"""


@pytest.fixture
def script(tmp_path):
    def write(source):
        (tmp_path / "model.py").write_text(source)
        return ["batch", "--script", tmp_path / "model.py", "--device", "cpu", "--threads", 1]

    return write


def measured(report):
    return {row["batch"]: row for row in rows(report, "trials") if row["source"] == "measured"}


def test_the_template_is_traced_and_confirmed(tensorbench, script):
    report = tensorbench.report(*script(TEMPLATE.read_text()), "--memory-limit", "24MiB", "--seq", 64)
    summary = report["summary"]
    assert summary["prediction_method"] == "dry_run"
    assert len(measured(report)) <= 4
    assert not measured(report)[summary["max_batch"] + 1]["fits"]
    assert "blocks.1.3" in {row["layer"] for row in rows(report, "layers")}

    def train():
        functions, config = runpy.run_path(TEMPLATE), {"seq": 64, "grad_checkpoint": True}
        model = functions["build"](config)
        optimizer = torch.optim.AdamW(model.parameters())
        for _ in range(2):
            functions["loss"](model, functions["make_batch"](summary["max_batch"], config)).backward()
            optimizer.step()
            optimizer.zero_grad()

    assert summary["peak_bytes"] == pytest.approx(peak_bytes(train), rel=0.001)


def test_an_untraceable_trainer_is_extrapolated(tensorbench, script, tmp_path):
    flags = ["--memory-limit", "8MiB", "--root", tmp_path, "--n-sup", 7, "--override", "data.frames=20"]
    report = tensorbench.report(*script(TRAINER.replace("HOARD", "0")), *flags)
    summary = report["summary"]
    assert summary["prediction_method"] == "extrapolated"
    assert "extrapolated" in report["warnings"][0]
    assert summary["predicted_max_batch"] == summary["max_batch"]
    assert len(measured(report)) == 3
    assert f"given {tmp_path} 20 7 True" in report["log"]


def test_a_wrong_prediction_falls_back_to_bisection(tensorbench, script, tmp_path):
    source = TRAINER.replace("HOARD", "1 << 34 if len(batch) > 11 else 0")
    report = tensorbench.report(
        *script(source), "--memory-limit", "8MiB", "--root", tmp_path, "--override", "data.frames=20"
    )
    assert report["summary"]["predicted_max_batch"] > 20
    assert report["summary"]["max_batch"] == 11
    assert measured(report)[12]["note"] == "out of memory"


def test_a_script_that_names_cuda_gets_its_fused_attention(tensorbench, script):
    summary = tensorbench.report(*script(ON_CUDA), "--target", "l4", "--batches", 8)["summary"]
    batch, scores = 8 * 4 * 4096 * 64 * 4, 8 * 4 * 4096 * 4096 * 2
    assert summary["prediction_method"] == "dry_run"
    assert 3 * batch < summary["peak_bytes"] < scores / 4


def test_a_traceback_is_shown_whole(tensorbench, script):
    source = "def inner():\n    raise KeyError('lost')\n\ndef build(config):\n    inner()\n"
    message = tensorbench.refusal(*script(source), "--batches", 1)
    assert all(
        part in message for part in ("Traceback", "line 5, in build", "line 2, in inner", "KeyError: 'lost'")
    )
