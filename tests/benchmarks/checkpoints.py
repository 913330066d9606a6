"""Times `inspect` on a 4 GB checkpoint, and the tokenizer, each in turn with the usual way to do the job.

    python tests/benchmarks/checkpoints.py [--tokenizer tokenizer.json --text FILE]

Needs 13 GB in TMPDIR. The files are in the page cache, and every figure is the best of its runs.
"""

import argparse
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import torch
from safetensors.torch import load_file
from tokenizers import Tokenizer

BIN = Path(__file__).resolve().parents[2] / "build" / "bin"


def program(*words):
    return lambda: subprocess.run(list(map(str, words)), check=True, capture_output=True)


def inspect(*words):
    return program(BIN / "tensorbench", "inspect", *words)


def race(title, runs, contestants):
    best = dict.fromkeys(contestants, float("inf"))
    for _ in range(runs):
        for name, work in contestants.items():
            start = time.perf_counter()
            work()
            best[name] = min(best[name], time.perf_counter() - start)
    print(f"{title}: " + ", ".join(f"{name} {seconds:.3f} s" for name, seconds in best.items()), flush=True)


def torch_statistics(path):
    for tensor in load_file(path).values():
        values = tensor.float()
        values.aminmax(), values.mean(), values.std(), values.isfinite().sum(), values.count_nonzero()


def checkpoint_races(folder):
    pickled, exported, copy = folder / "model.pt", folder / "model.safetensors", folder / "copy"
    block = torch.randn(2048, 3328).bfloat16()
    torch.save({f"layers.{i // 10}.w{i % 10}": block for i in range(300)}, folder / "tied.pt")
    inspect(folder / "tied.pt", "--export", exported)()

    def fresh(work):
        return lambda: (work(), copy.unlink())

    race(
        "write 4 GB and flush",
        1,
        {
            "safetensors": fresh(inspect(exported, "--export", copy)),
            "torch file": program(BIN / "formats_driver", "rewrite", exported, pickled),
            "dd": fresh(program("dd", f"if={exported}", f"of={copy}", "bs=1M", "conv=fsync")),
        },
    )
    load = f"import torch; torch.load({str(pickled)!r}, mmap=True, weights_only=True)"
    listings = {"safetensors": inspect(exported), "torch file": inspect(pickled)}
    race(
        "list 4 GB, whole process",
        2,
        listings | {"torch.load(mmap=True)": program(sys.executable, "-c", load)},
    )
    race(
        "statistics of 4 GB, one thread",
        1,
        {"inspect": inspect(exported, "--stats"), "PyTorch": lambda: torch_statistics(exported)},
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tokenizer")
    parser.add_argument("--text", type=Path)
    options = parser.parse_args()
    torch.set_num_threads(1)
    if options.tokenizer:
        ours = program(BIN / "formats_driver", "data", options.text, 2**22, "text", 1, options.tokenizer)
        race(
            f"load the tokenizer and encode {options.text.stat().st_size / 1e6:.1f} MB",
            2,
            {
                "Tensorbench": ours,
                "tokenizers": lambda: Tokenizer.from_file(options.tokenizer).encode(options.text.read_text()),
            },
        )
        return
    with tempfile.TemporaryDirectory() as folder:
        checkpoint_races(Path(folder))


if __name__ == "__main__":
    main()
