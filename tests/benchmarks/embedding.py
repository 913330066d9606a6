"""Races the embedding kernels against FBGEMM's on the given shapes.

    python tests/benchmarks/embedding.py SHAPES... [--threads 2] [other flags of embed]

With --operator, it instead times fbgemm_gpu's table-batched operator beside LibTorch's copy of its kernels.
"""

import argparse
import json
import statistics
import sys
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from support import Tensorbench, rows  # noqa: E402

PRECISIONS = ["fp16", "int8", "int4"]
BATCHES_AND_BAGS = [(32, 13), (2048, 20)]


def compare(shapes, precision, batch, bag, flags):
    sizes = ["--weights-precision", precision, "--batch-size", batch, "--bag-size", bag]
    return Tensorbench().report(
        "embed", "--shapes-file", shapes, "--compare", "--warmup-runs", 1, *sizes, *flags
    )


def race(files, flags):
    print("| Shapes | Precision | Batch/bag | Ours, µs | × FBGEMM | × PyTorch | Of the limit |")
    ratios, fills = [], []
    for shapes in files:
        for precision in PRECISIONS:
            for batch, bag in BATCHES_AND_BAGS:
                report = compare(shapes, precision, batch, bag, flags)
                summary = report["summary"]
                ratios.append(
                    [summary[key] for key in ("speedup_vs_fbgemm", "speedup_vs_pytorch", "fraction_of_limit")]
                )
                fills.append(summary["fill_seconds"] / summary["table_bytes"] * 1e9)
                ours = rows(report, "comparison")[0]["median_seconds"] * 1e6
                cells = [
                    shapes.stem,
                    precision,
                    f"{batch}/{bag}",
                    f"{ours:.0f}",
                    *(f"{r:.2f}" for r in ratios[-1]),
                ]
                print("|", " | ".join(cells), "|", flush=True)
    print(
        "Geometric means:",
        *(f"{statistics.geometric_mean(column):.2f}" for column in zip(*ratios, strict=True)),
    )
    print(f"Filling a GB: median {statistics.median(fills):.2f} s, slowest {max(fills):.2f} s")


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


def cross_check(files, flags):
    batch, bag = BATCHES_AND_BAGS[-1]
    for shapes in files:
        for precision in PRECISIONS:
            # PyTorch's allocator gives the operator small pages.
            report = compare(shapes, precision, batch, bag, ["--huge-pages", "off", *flags])
            times = {row["kernel"]: row["median_seconds"] for row in rows(report, "comparison")}
            times["operator"] = operator_seconds(json.loads(shapes.read_text()), precision, batch, bag)
            print(
                shapes.stem, precision, *(f"{name} {seconds * 1e3:.1f} ms" for name, seconds in times.items())
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("shapes", type=Path, nargs="+")
    parser.add_argument("--operator", action="store_true")
    arguments, other_flags = parser.parse_known_args()
    (cross_check if arguments.operator else race)(arguments.shapes, other_flags)
