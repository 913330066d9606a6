"""People train these configs with transformers, so the built-in step must need the same memory."""

import itertools

import pytest
from memory_oracle import OPTIMIZERS, small_config, transformers_peak

# Vocabulary, sequence and batch that put the peak in a layer, in the loss and in the update.
SHAPES = [(64, 64, 6), (1024, 32, 4), (4096, 8, 1)]
FAMILIES = ["llama", "qwen2", "qwen3", "gpt2"]
# Shapes and optimizers rotate through the grid, which tests/benchmarks/batch.py runs in full.
CASES = [
    (*settings, list(OPTIMIZERS)[(index + index // 6) % 4], SHAPES[(index + index // 6) % 3])
    for index, settings in enumerate(itertools.product(FAMILIES, ["fp32", "amp", "bf16"], ["on", "off"]))
]


@pytest.mark.parametrize(("family", "precision", "checkpointing", "optimizer", "shape"), CASES)
def test_peak_is_within_five_percent(
    tensorbench, config_file, family, precision, checkpointing, optimizer, shape
):
    vocabulary, seq, batch = shape
    config = small_config(family, vocabulary)
    flags = f"--batches {batch} --seq {seq} --precision {precision} --optimizer {optimizer} --mode predict"
    flags += f" --grad-checkpoint {checkpointing} --device cpu --threads 1"
    ours = tensorbench.report("batch", config_file(config), *flags.split())["summary"]
    theirs = transformers_peak(config, batch, seq, precision, optimizer, checkpointing)
    assert ours["prediction_method"] == "dry_run"
    assert ours["peak_bytes"] == pytest.approx(theirs, rel=0.05)
