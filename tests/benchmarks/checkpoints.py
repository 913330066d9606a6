"""Times `inspect` on a 4 GB checkpoint, in turn with the usual way to do the job.

    python tests/benchmarks/checkpoints.py

Needs 9 GB in TMPDIR. The files are in the page cache, and every figure is the best of its runs.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import load_file

BIN = Path(__file__).resolve().parents[2] / "build" / "bin"


def program(*words):
    return lambda: subprocess.run(list(map(str, words)), check=True, capture_output=True)


def inspect(*words):
    return program(BIN / "tensorbench", "inspect", *words)


def clocks():
    return np.array([time.perf_counter(), sum(os.times()[:4])])


def race(title, runs, contestants):
    times = {name: [] for name in contestants}
    for _ in range(runs):
        for name, work in contestants.items():
            start = clocks()
            work()
            times[name].append(tuple(clocks() - start))
    print(title, flush=True)
    for name, measured in times.items():
        print("  {:24}{:8.3f} s, {:.2f} s of CPU".format(name, *min(measured)), flush=True)


def torch_statistics(path):
    for tensor in load_file(path).values():
        values = tensor.float()
        values.aminmax(), values.mean(), values.std(), values.isfinite().sum(), values.count_nonzero()


def prepare(folder):
    """Files of 4.1 GB and 0.4 GB, unless an earlier run left them."""
    block = torch.randn(2048, 3328).bfloat16()
    torch.save({f"layers.{i // 10}.w{i % 10}": block for i in range(300)}, folder / "tied.pt")
    steps = {
        "model.safetensors": inspect(folder / "tied.pt", "--export", folder / "model.safetensors"),
        "small.safetensors": inspect(
            folder / "tied.pt", "--filter", "w0", "--export", folder / "small.safetensors"
        ),
        "model.pt": program(
            BIN / "formats_driver", "rewrite", folder / "model.safetensors", folder / "model.pt"
        ),
    }
    for name, step in steps.items():
        if not (folder / name).exists():
            step()


def checkpoint_races(folder):
    pickled, large, small, copy = (
        folder / name for name in ("model.pt", "model.safetensors", "small.safetensors", "copy")
    )
    load = f"import torch; torch.load({str(pickled)!r}, mmap=True, weights_only=True)"
    listings = {"safetensors": inspect(large), "torch file": inspect(pickled)}
    race(
        "List 4.1 GB, whole process",
        2,
        listings | {"torch.load(mmap=True)": program(sys.executable, "-c", load)},
    )
    race(
        "Statistics of 0.4 GB, one thread",
        2,
        {"inspect": inspect(small, "--stats"), "PyTorch": lambda: torch_statistics(small)},
    )
    writers = {
        "safetensors": inspect(small, "--export", copy, "--force"),
        "torch file": program(BIN / "formats_driver", "rewrite", small, copy),
        "dd": program("dd", f"if={small}", f"of={copy}", "bs=1M", "conv=fsync"),
    }
    race("Write and flush 0.4 GB", 2, writers)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="keeps the files for another run")
    options = parser.parse_args()
    torch.set_num_threads(1)
    with tempfile.TemporaryDirectory() as temporary:
        prepare(options.folder or Path(temporary))
        checkpoint_races(options.folder or Path(temporary))


if __name__ == "__main__":
    main()
