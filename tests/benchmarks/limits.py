"""Times the refusal of each oversized file under a 2 GB cap, and each reader at 1 and at 10 times a size.

    python tests/benchmarks/limits.py [refusals | growth]

Times are of the whole program, the best of three runs. Memory is the peak of its largest process.
"""

import json
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

import cotengra
import torch
from raw_checkpoints import entry, safetensors, saved
from robustness import oversized
from robustness.oversized import OVERSIZED, in_order, many_keys, network, prepare
from support import BUILD, cap_memory


def measure(folder, command, content, status):
    program, arguments = prepare(folder, command, content)
    # A child of this process would count this one's memory as its own.
    words = ["/usr/bin/time", "-o", folder / "memory", "-qf", "%M", BUILD / "bin" / program, *arguments]
    times = []
    for _ in range(3):
        start = time.perf_counter()
        result = subprocess.run(
            words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, preexec_fn=cap_memory
        )
        times.append(time.perf_counter() - start)
        assert result.returncode == status, result.stderr
    return min(times), int((folder / "memory").read_text()) / 1024


def refusals(folder):
    for cause, command, make in OVERSIZED:
        seconds, mebibytes = measure(folder, command, make(), status=2)
        print(f"{command.split()[0]:16}{cause:32}{seconds:6.2f} s {mebibytes:6.0f} MiB", flush=True)


def chain(count):
    return [[n, n + 1] for n in range(count)]


def pickled_chain(count):
    inputs = [[cotengra.get_symbol(n) for n in term] for term in chain(count)]
    sizes = {label: 2 for term in inputs for label in term}
    path = [(0, 1)] * (count - 1)
    return pickle.dumps(cotengra.ContractionTree.from_path(inputs, [], sizes, path=path))


def header(count):
    return safetensors({f"layers.{n}.weight": entry([1], 4 * n, 4 * n + 4) for n in range(count)}, 4 * count)


def table(count):
    rows = [[n, n / 7, f"name{n}"] for n in range(count)]
    return oversized.report(tables={"t": {"columns": [{"name": name} for name in "abc"], "rows": rows}})


EXPORT = " --json -"
READERS = [
    ("safetensors, tensors", 10_000, oversized.INSPECT + EXPORT, header),
    (
        "torch file, tensors",
        10_000,
        oversized.INSPECT + EXPORT,
        lambda count: saved({f"layers.{n}.weight": torch.ones(1) for n in range(count)}),
    ),
    ("torch file, metadata keys", 50_000, oversized.INSPECT + EXPORT, lambda count: saved(many_keys(count))),
    (
        "token file, ids",
        3_000_000,
        "formats_driver data FILE 65536 auto 1",
        lambda count: b"\1\2\3\4" * (count // 2),
    ),
    ("pickled tree, tensors", 2_000, oversized.TREE + EXPORT, pickled_chain),
    (
        "JSON tree, tensors",
        10_000,
        oversized.TREE + EXPORT,
        lambda count: network(chain(count), path=in_order(count)),
    ),
    ("JSON network, tensors", 10_000, oversized.TREE + EXPORT, lambda count: network(chain(count))),
    (
        "CSV shapes, tables",
        2_000,
        oversized.SHAPES + EXPORT,
        lambda count: "rows,dim\n" + "1000,16\n" * count,
    ),
    (
        "YAML shapes, tables",
        2_000,
        oversized.SHAPES + EXPORT,
        lambda count: "- {rows: 1000, dim: 16}\n" * count,
    ),
    (
        "config, labels",
        20_000,
        oversized.CONFIG,
        lambda count: json.dumps({"num_hidden_layers": 9, "id2label": many_keys(count)}),
    ),
    ("report, rows", 100_000, oversized.REPORT + EXPORT, table),
]


def growth(folder):
    for name, size, command, make in READERS:
        (seconds, memory), (later, more) = (
            measure(folder, command, make(n), status=0) for n in (size, 10 * size)
        )
        print(
            f"{name:28}{size:9}: {seconds:5.2f} s {memory:4.0f} MiB   ten times: "
            f"{later:5.2f} s {more:4.0f} MiB   {later / seconds:4.1f}x {more / memory:4.1f}x",
            flush=True,
        )


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        for part in sys.argv[1:] or ["refusals", "growth"]:
            {"refusals": refusals, "growth": growth}[part](Path(temporary))
