"""The figures of docs/batch-method.md: `python tests/benchmarks/batch.py [cpu] [gpu] [speed] [grid]`."""

import itertools
import json
import resource
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from support import Tensorbench

tensorbench = Tensorbench()
MIB, GIB = 2**20, 2**30

# The reserved GiB that were published for each stage of published_gpt2.py.
PUBLISHED = [
    ("fp32; attention, norm and GELU written out", "fp32", "adamw", 26.2617),
    ("no stored masks, fused AdamW", "fp32", "adamw-fused", 26.2422),
    ("bf16", "bf16", "adamw-fused", 13.7871),
    ("PyTorch's LayerNorm and GELU", "bf16", "adamw-fused", 11.5645),
    ("FlashAttention, one QKV matrix", "bf16", "adamw-fused", 5.9004),
]
# Family, precision, optimizer, checkpointing, and a shape: vocabulary, sequence and batch.
SAMPLES = [
    ("llama", "fp32", "adamw", "on", (1024, 128, 4)),
    ("llama", "bf16", "adamw-fused", "off", (64, 128, 4)),
    ("qwen2", "amp", "momentum", "on", (64, 128, 4)),
    ("qwen3", "amp", "adamw", "off", (1024, 128, 4)),
    ("qwen3", "bf16", "sgd", "on", (64, 128, 4)),
    ("gpt2", "fp32", "adamw", "off", (8192, 8, 1)),
    ("gpt2", "amp", "sgd", "on", (64, 128, 4)),
]


def summary(*arguments):
    return tensorbench.report("batch", *arguments)["summary"]


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)


def compare_on_cpu(cases):
    from memory_oracle import small_config, transformers_peak

    print_row("Model and settings", "Predicted, MiB", "Measured", "Error", "transformers", "Difference")
    for family, precision, optimizer, checkpointing, (vocabulary, seq, batch) in cases:
        config = small_config(family, vocabulary)
        flags = f"--batches {batch} --seq {seq} --precision {precision} --optimizer {optimizer} --device cpu"
        flags += f" --grad-checkpoint {checkpointing} --threads 1 --mode"
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "config.json")
            path.write_text(json.dumps(config))
            predicted, measured = (
                summary(path, *flags.split(), mode)["peak_bytes"] for mode in ("predict", "measure")
            )
        theirs = transformers_peak(config, batch, seq, precision, optimizer, checkpointing)
        print_row(
            f"{family}, {precision}, {optimizer}, checkpointing {checkpointing}",
            f"{predicted / MIB:.3f}",
            f"{measured / MIB:.3f}",
            f"{predicted / measured - 1:+.2%}",
            f"{theirs / MIB:.3f}",
            f"{measured / theirs - 1:+.2%}",
        )


def cpu():
    compare_on_cpu(SAMPLES)


def grid():
    from memory_oracle import OPTIMIZERS

    families, shapes = ["llama", "qwen2", "qwen3", "gpt2"], [(64, 64, 6), (1024, 32, 4), (4096, 8, 1)]
    compare_on_cpu(itertools.product(families, ["fp32", "amp", "bf16"], OPTIMIZERS, ["on", "off"], shapes))


def gpu():
    script = Path(__file__).with_name("published_gpt2.py")
    print_row("Changes, which accumulate", "Predicted, GiB", "Published", "Error")
    for stage, (title, precision, optimizer, published) in enumerate(PUBLISHED):
        flags = f"--target a100-80gb --batches 8 --seq 1024 --precision {precision} --optimizer {optimizer}"
        reserved = (
            summary("--script", script, "--override", f"stage={stage}", *flags.split())["reserved_bytes"]
            / GIB
        )
        print_row(title, f"{reserved:.2f}", f"{published:.2f}", f"{reserved / published - 1:+.1%}")


def speed():
    start = time.perf_counter()
    summary("llama-3.1-8b", "--target", "h200", "--precision", "bf16")
    seconds, usage = time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN)
    print(
        f"The whole search for Llama 3.1 8B: {seconds:.1f} s, "
        f"{usage.ru_utime + usage.ru_stime:.1f} s of CPU time, {usage.ru_maxrss / 1024:.0f} MiB"
    )


if __name__ == "__main__":
    for part in (speed, cpu, gpu, grid):
        if part.__name__ in (sys.argv[1:] or ["speed", "cpu", "gpu"]):
            part()
