"""Steps that are not what they first seem, and answers that say what they rest on."""

import runpy
import shlex

import pytest
import torch
import transformers
from memory_oracle import peak_bytes

MIB = 1 << 20
MLP = """
import random, torch
from torch import nn

def build(config):
    return nn.Sequential(nn.Linear(16, 2048), NORM, nn.Linear(2048, 1))

def make_batch(size, config):
    return BATCH

def loss(model, batch):
    return model(batch).square().mean()
"""
TRAINER = """
import torch
from torch import nn

class Trainer:
    def __init__(self):
        self.nets = [nn.Sequential(nn.Linear(256, 256), nn.Linear(256, 256)) for _ in range(2)]
        self.optimizers = [torch.optim.AdamW(net.parameters()) for net in self.nets]
        self.calls = 0

def build(config):
    return Trainer()

def make_batch(size, config):
    return torch.randn(size, 32, 256)

def train_step(trainer, batch):
    trainer.calls += 1
    trainer.nets[1](trainer.nets[0](batch)).square().mean().backward()
    for optimizer, period in zip(trainer.optimizers, (1, PERIOD)):
        if trainer.calls % period == 0:
            optimizer.step()
            optimizer.zero_grad()
"""


def mlp(batch="torch.randn(size, 16)", norm="nn.ReLU()"):
    return MLP.replace("BATCH", batch).replace("NORM", norm)


@pytest.fixture
def batch(tensorbench, tmp_path):
    def run(source, flags, how=tensorbench.report, **options):
        (tmp_path / "model.py").write_text(source)
        return how("batch", "--script", tmp_path / "model.py", "--threads", 1, *flags.split(), **options)

    return run


def mlp_peak(script, make_batch):
    def train():
        functions = runpy.run_path(script)
        model = functions["build"]({})
        optimizer = torch.optim.AdamW(model.parameters())
        for _ in range(2):
            functions["loss"](model, make_batch()).backward()
            optimizer.step()
            optimizer.zero_grad()

    return peak_bytes(train)


@pytest.mark.parametrize(
    ("mode", "net"), [("predict", "net"), ("measure", "net"), ("predict", "self.nets[0]")]
)
def test_every_optimizer_gets_to_step(batch, tmp_path, mode, net):
    source = TRAINER.replace("PERIOD", "5").replace("AdamW(net.", f"AdamW({net}.")
    summary = batch(source, f"--device cpu --batches 8 --mode {mode}")["summary"]

    def train():
        functions = runpy.run_path(tmp_path / "model.py")
        trainer = functions["build"]({})
        for _ in range(20):
            functions["train_step"](trainer, functions["make_batch"](8, {}))

    assert summary["peak_bytes"] == pytest.approx(peak_bytes(train), rel=0.01)


def test_an_optimizer_that_never_steps_is_named(batch):
    report = batch(TRAINER.replace("PERIOD", "1000"), "--device cpu --batches 1 --precision bf16")
    assert "never stepped" in report["answer"]
    assert "(AdamW)" in report["warnings"][0]
    assert "--precision has no effect" in report["warnings"][1]


@pytest.mark.parametrize("mode", ["predict", "measure"])
def test_batches_that_vary_are_sized_for_the_largest(batch, tmp_path, mode):
    source = mlp("torch.randn(size, 90 if random.random() < 0.01 else random.randint(5, 20), 16)")
    report = batch(source, f"--device cpu --batches 2 --mode {mode}")
    expected = mlp_peak(tmp_path / "model.py", lambda: torch.randn(2, 90, 16))
    assert report["summary"]["peak_bytes"] == pytest.approx(expected, rel=0.01)
    assert ", 90, 16]" in report["warnings"][0]


@pytest.mark.parametrize("flags", ["--mode predict", "--mode measure --batches 16 64 128"])
def test_a_batch_that_stops_growing_ends_the_search(batch, flags):
    report = batch(mlp("torch.randn(50, 16)[:size]"), f"--device cpu --memory-limit 32MiB {flags}")
    assert (report["summary"]["max_batch"], report["summary"]["recommended_batch"]) == (50, 50)
    assert "stops growing at 50" in report["warnings"][0]


def test_a_size_that_is_rounded_is_no_end_but_one_that_is_ignored_is_refused(tensorbench, batch):
    assert (
        batch(mlp("torch.randn(size // 2 * 2, 16)"), "--device cpu --batches 9")["summary"]["max_batch"] == 9
    )
    assert "same batch" in batch(mlp("torch.randn(8, 16)"), "--device cpu --batches 9", tensorbench.refusal)


def test_a_loader_that_runs_out_during_the_survey_is_no_fault(batch):
    source = mlp("torch.randn(size, next(lengths), 16)") + "lengths = iter([4] * 10)\n"
    assert batch(source, "--device cpu --batches 4")["summary"]["max_batch"] == 4
    assert batch(source, "--target l4 --batches 4")["summary"]["prediction_method"] == "dry_run"


def test_a_step_that_cannot_take_one_sample_starts_at_two(batch, tmp_path):
    report = batch(mlp(norm="nn.BatchNorm1d(2048)"), "--device cpu --memory-limit 1MiB --mode measure")
    best = report["summary"]["max_batch"]
    peaks = [mlp_peak(tmp_path / "model.py", lambda n=n: torch.randn(n, 16)) for n in (best, best + 1)]
    assert peaks[0] <= MIB < peaks[1]
    assert "fails at batch 1" in report["warnings"][0]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ("assert len(batch) < 9, 'too many'", "AssertionError: too many"),
        ("batch = torch.stack([row.sin().cos().exp() for row in batch])", "take too long"),
    ],
)
def test_a_prediction_that_was_not_checked_says_so(batch, change, cause):
    source = mlp().replace("    return model(batch)", f"    {change}\n    return model(batch)")
    report = batch(source, "--target l4")
    assert "was not checked" in report["answer"]
    assert cause in report["warnings"][0]


def test_a_trial_that_is_killed_from_outside_is_no_verdict(tensorbench, batch):
    source = mlp("torch.randn(size, 16) if size < 3 else __import__('os').kill(__import__('os').getpid(), 9)")
    result = batch(source, "--device cpu --batches 2 3", tensorbench.run, status=3)
    assert "killed from outside" in result.stderr


def test_listed_sizes_that_fit_easily_are_recommended_whole(tensorbench):
    summary = tensorbench.report("batch", "gpt2", "--target", "l4", "--batches", 16, 32)["summary"]
    assert (summary["max_batch"], summary["recommended_batch"]) == (32, 32)
    tight = ("--target", "gpu", "--memory-limit", summary["reserved_bytes"] + 1024 * MIB)
    assert (
        tensorbench.report("batch", "gpt2", *tight, "--batches", 16, 32)["summary"]["recommended_batch"] == 27
    )


def test_the_answer_and_the_pasted_settings_state_the_assumptions(tensorbench, tmp_path):
    flags = ("--target", "l4", "--global-batch", 512, "--optimizer", "momentum", "--csv", tmp_path / "csv")
    result = tensorbench.run("batch", "gpt2", *flags)
    assert "256 tokens a sample, amp precision, the momentum optimizer and checkpointing on" in " ".join(
        result.stdout.split()
    )
    assert "Activations" in result.stdout

    report = tensorbench.report("batch", "gpt2", *flags)
    pasted = dict(report["tables"]["accumulation"]["rows"])
    assert pasted["transformers"] in report["answer"]
    assert pasted["from_pretrained"] == "dtype=torch.float32"
    keywords = transformers.TrainingArguments(use_cpu=True, **eval(f"dict({pasted['transformers']})"))
    (parsed,) = transformers.HfArgumentParser(transformers.TrainingArguments).parse_args_into_dataclasses(
        ["--use_cpu", *shlex.split(pasted["command line"])]
    )
    for arguments in (keywords, parsed):
        optimizer, options = transformers.Trainer.get_optimizer_cls_and_kwargs(arguments)
        assert (optimizer, options["momentum"]) == (torch.optim.SGD, 0.9)
        assert arguments.bf16 and arguments.activation_checkpointing
        assert arguments.per_device_train_batch_size * arguments.gradient_accumulation_steps == 512


def test_a_script_that_ignores_checkpointing_is_not_said_to_use_it(batch):
    assert "checkpointing off" in batch(mlp(), "--device cpu --batches 2")["answer"]


def test_a_length_beyond_the_models_positions_gets_a_warning(tensorbench):
    report = tensorbench.report("batch", "tinyllama-1.1b", "--target", "l4", "--batches", 1, "--seq", 4096)
    assert "longer than the 2048 positions" in report["warnings"][0]
