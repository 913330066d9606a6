"""Races the embedding kernels against FBGEMM's on the given shapes.

    python tests/benchmarks/embedding.py SHAPES... [--batch-size 256] [--bag-size 20] [other flags of embed]

Each file runs in fp16, int8 and int4, on one and on two threads. With --operator, it instead times
fbgemm_gpu's table-batched operator beside LibTorch's copy of its kernels.
"""

import argparse
import json
import os
import statistics
import sys
import time
from pathlib import Path

# Without this, the operator of fbgemm_gpu runs scalar code. It must be set before PyTorch is imported.
os.environ["TORCH_USE_RTLD_GLOBAL"] = "1"
sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from support import Tensorbench, rows  # noqa: E402

PRECISIONS = ["fp16", "int8", "int4"]
RUNS = ["--warmup-runs", 1, "--test-runs", 7, "--iters", 24]
# A case is out of cache if its tables are at least this large.
OUT_OF_CACHE_BYTES = 256 << 20


def compare(shapes, batch, bag, flags):
    sizes = ["--weights-precision", *PRECISIONS, "--batch-size", batch, "--bag-size", bag]
    return Tensorbench().report("embed", "--shapes-file", shapes, "--compare", *RUNS, *sizes, *flags)


def standings(report, configuration):
    """Our kernel, the gather, FBGEMM and PyTorch."""
    return [
        row for row in rows(report, "comparison") if row["configuration"] == configuration["configuration"]
    ]


def race(files, batch, bag, flags):
    print("| Shapes | Precision | Threads | Ours, µs | × FBGEMM | × PyTorch | Of the limit |")
    speedups, fractions, instruction_sets = [], [], set()
    for shapes in files:
        report = compare(shapes, batch, bag, ["--threads", 1, 2, *flags])
        sizes = {row["precision"]: row["table_bytes"] for row in rows(report, "precisions")}
        for case in rows(report, "configurations"):
            ours, gather, fbgemm, pytorch = standings(report, case)
            instruction_sets.add(f"ours {ours['instruction_set']}, FBGEMM {fbgemm['instruction_set']}")
            if fbgemm["instruction_set"] != "scalar":
                speedups.append(fbgemm["relative_time"])
            if sizes[case["precision"]] >= OUT_OF_CACHE_BYTES:
                fractions.append(gather["relative_time"])
            cells = [shapes.stem, case["precision"], case["threads"], f"{ours['median_seconds'] * 1e6:.0f}"]
            cells += [f"{rival['relative_time']:.2f}" for rival in (fbgemm, pytorch, gather)]
            print("|", " | ".join(map(str, cells)), "|", flush=True)
    print("Instruction sets:", "; ".join(sorted(instruction_sets)))
    for name, ratios in [("× FBGEMM", speedups), ("Of the limit, out of cache", fractions)]:
        if ratios:
            mean = statistics.geometric_mean(ratios)
            print(f"{name}: geometric mean {mean:.2f}, lowest {min(ratios):.2f}, in {len(ratios)} cases")


def operator_seconds(shapes, precision, batch, bag):
    import torch
    from fbgemm_gpu import split_table_batched_embeddings_ops_inference as fbgemm

    torch.set_num_threads(1)
    operator = fbgemm.IntNBitTableBatchedEmbeddingBagsCodegen(
        [("", e, d, fbgemm.SparseType(precision), fbgemm.EmbeddingLocation.HOST) for e, d in shapes],
        device="cpu",
        bounds_check_mode=fbgemm.BoundsCheckMode.NONE,
    )
    operator.initialize_weights()
    operator.weights_host.fill_(0x3C)
    offsets = torch.arange(len(shapes) * batch + 1, dtype=torch.int32) * bag
    requests = [
        torch.cat(
            [torch.randint(e, (batch, bag), dtype=torch.int32).sort().values.flatten() for e, _ in shapes]
        )
        for _ in range(15)
    ]
    times = []
    for indices in requests:
        start = time.perf_counter()
        operator(indices, offsets)
        times.append(time.perf_counter() - start)
    return statistics.median(times[3:])


def cross_check(files, batch, bag, flags):
    for shapes in files:
        # PyTorch's allocator gives the operator small pages.
        report = compare(shapes, batch, bag, ["--huge-pages", "off", *flags])
        for case in rows(report, "configurations"):
            precision = case["precision"]
            times = {row["kernel"]: row["median_seconds"] for row in standings(report, case)}
            times["operator"] = operator_seconds(json.loads(shapes.read_text()), precision, batch, bag)
            print(
                shapes.stem, precision, *(f"{name} {seconds * 1e6:.0f} µs" for name, seconds in times.items())
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("shapes", type=Path, nargs="+")
    parser.add_argument("--operator", action="store_true")
    parser.add_argument("--batch-size", type=int, default=256)
    parser.add_argument("--bag-size", type=int, default=20)
    arguments, other_flags = parser.parse_known_args()
    run = cross_check if arguments.operator else race
    run(arguments.shapes, arguments.batch_size, arguments.bag_size, other_flags)
