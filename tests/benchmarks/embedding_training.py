"""Races a training step against FBGEMM's training operator. Run it on an idle machine.

    python tests/benchmarks/embedding_training.py SHAPES... [--repair] [other flags of embed]

Each shapes file runs with both optimizers and precisions, one and two threads, and uniform and Zipf requests.
With --repair, FBGEMM's generated Adagrad code loses the SSE instructions on which Zen 2 stalls.
"""

import argparse
import shlex
import statistics
import sys
import tempfile
from collections import defaultdict
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from support import Tensorbench, rows  # noqa: E402

SETTINGS = {
    "--optimizer": "sgd,rowwise-adagrad",
    "--weights-precision": "fp32,fp16",
    "--threads": "1,2",
    "--batch-size": 256,
    "--bag-size": 20,
    "--max-rows": 500_000,
    "--warmup-runs": 0,
    "--test-runs": 3,
    "--iters": 5,
}
REQUESTS = {"uniform": 1, "Zipf 1.15": 1.15}


def repairing_python(folder):
    """An interpreter that runs the operator's host under repaired_fbgemm.py."""
    python = shlex.quote(sys.executable)
    wrapper = shlex.quote(str(Path(__file__).with_name("repaired_fbgemm.py")))
    program = Path(folder, "python")
    program.write_text(
        f'#!/bin/sh\n[ "$2" = -c ] && exec {python} "$@"\nshift\nexec {python} -B {wrapper} "$@"\n'
    )
    program.chmod(0o755)
    return program


def race(files, flags):
    settings = [word for flag, value in SETTINGS.items() if flag not in flags for word in (flag, value)]
    print("| Shapes | Requests | Case | Ours, µs | FBGEMM, µs | Dispatch, µs | × FBGEMM | Without dispatch |")
    ratios = defaultdict(list)
    for shapes in files:
        for requests, alpha in REQUESTS.items():
            command = ["embed", "--shapes-file", shapes, "--train", "--compare", "--alpha", alpha]
            report = Tensorbench().report(*command, *settings, *flags)
            for row in rows(report, "configurations"):
                parts = [
                    f"{each['forward_seconds'] * 1e6:.0f} + {each['backward_seconds'] * 1e6:.0f}"
                    for each in rows(report, "comparison")
                    if each["configuration"] == row["configuration"]
                ]
                pair = (row["speedup_vs_fbgemm"], row["speedup_without_dispatch"])
                ratios[row["precision"], row["optimizer"], row["threads"]].append(pair)
                dispatch = f"{row['fbgemm_dispatch_seconds'] * 1e6:.0f}"
                cells = [shapes.stem, requests, row["configuration"], *parts, dispatch]
                print("|", " | ".join([*cells, *(f"{ratio:.2f}" for ratio in pair)]), "|", flush=True)

    print("\n| Precision | Optimizer | Threads | Geometric mean | Lowest | Mean without dispatch |")
    for case, pairs in ratios.items():
        whole, without = zip(*pairs, strict=True)
        figures = [statistics.geometric_mean(whole), min(whole), statistics.geometric_mean(without)]
        print("|", " | ".join([*map(str, case), *(f"{figure:.2f}" for figure in figures)]), "|")
    print("FBGEMM's instruction set:", report["environment"]["fbgemm_instruction_set"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("shapes", type=Path, nargs="+")
    parser.add_argument("--repair", action="store_true")
    arguments, other_flags = parser.parse_known_args()
    with tempfile.TemporaryDirectory() as scratch:
        python = repairing_python(scratch) if arguments.repair else sys.executable
        race(arguments.shapes, [*other_flags, "--python", python])
