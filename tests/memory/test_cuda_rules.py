"""The rules for CUDA that both engines read, against PyTorch's own."""

import json
import re
from pathlib import Path

import pytest
import torch
from support import ROOT

RULES = json.loads((ROOT / "python/tensorbench/engine/cuda_rules.json").read_text())
MACROS = {
    "lower_precision": "LOWER_PRECISION_FP",
    "float32": "FP32",
    "float32_result": "FP32_SET_OPT_DTYPE",
    "widest": "PROMOTE",
}
FAILING = """
import torch

def build(config):
    return torch.nn.Linear(4, 4)

def make_batch(size, config):
    return torch.ones(size, 4)

def loss(model, batch):
    raise RuntimeError("CUDA error: {}")
"""


@pytest.mark.parametrize("policy", MACROS)
def test_the_autocast_lists_are_those_of_pytorchs_header(policy):
    header = (Path(torch.__file__).parent / "include/ATen/autocast_mode.h").read_text()
    macro = re.search(rf"#define AT_FORALL_{MACROS[policy]}\(_\)(.*?)\n\n", header, re.S)[1]
    operators = [name.replace(", ", ".") for name in re.findall(r"_\(([\w, ]+)\)", macro)]
    assert RULES["autocast"][policy] == operators


def test_only_a_failed_allocation_means_that_a_small_batch_does_not_fit(tensorbench, tmp_path):
    script = tmp_path / "model.py"
    flags = ["batch", "--script", script, "--batches", 2, "--device", "cpu"]
    script.write_text(FAILING.format("CUBLAS_STATUS_EXECUTION_FAILED"))
    assert "CUBLAS_STATUS_EXECUTION_FAILED" in tensorbench.refusal(*flags)
    script.write_text(FAILING.format("CUBLAS_STATUS_ALLOC_FAILED"))
    assert tensorbench.report(*flags, status=(0, 1))["summary"]["outcome"] == "nothing_fits"


# Measured by tests/benchmarks/gpu.py on an H100 80GB HBM3, with PyTorch 2.11.0, CUDA 13.0 and cuDNN 9.19.
@pytest.mark.parametrize(
    ("model", "allocated", "reserved"),
    [
        ("gpt2-medium", 4_893_060_608, 5_731_516_416),
        ("llama-3.2-1b", 14_123_988_480, 19_792_920_576),
        ("qwen3-0.6b", 11_380_420_096, 12_824_084_480),
    ],
)
def test_predictions_match_peaks_measured_on_an_h100(tensorbench, model, allocated, reserved):
    flags = "--target h100-80gb --batches 4 --seq 1024 --precision bf16"
    summary = tensorbench.report("batch", model, *flags.split())["summary"]
    assert summary["peak_bytes"] == pytest.approx(allocated, rel=0.002)
    assert summary["reserved_bytes"] == pytest.approx(reserved, rel=0.01)
