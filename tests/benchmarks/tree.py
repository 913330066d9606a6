"""Runs `tree --optimize` beside cotengra and omeco, one thread each, for the same time.

    python tests/benchmarks/tree.py NETWORK.json... [--seconds 10] [--omeco-python PYTHON]

Prints log10 multiply-adds, as cotengra counts them for each contestant's path, and the time used.
omeco has no wheel for every Python, so it runs in the interpreter that --omeco-python names.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

PROGRAM = Path(__file__).resolve().parents[2] / "build" / "bin" / "tensorbench"


def read_network(file):
    network = json.loads(Path(file).read_text())
    return network["inputs"], network["output"], network["size_dict"]


def tensorbench(file, options):
    with tempfile.TemporaryDirectory() as folder:
        saved = Path(folder) / "tree.json"
        flags = ["--optimize", str(options.seconds), "--threads", "1", "--save", saved]
        subprocess.run([PROGRAM, "tree", file, *flags], check=True, capture_output=True)
        return {"path": json.loads(saved.read_text())["path"]}


def cotengra_hyper(file, options):
    """Greedy and kahypar trials, each followed by subtree reconfiguration."""
    import cotengra

    optimizer = cotengra.HyperOptimizer(
        methods=["greedy", "kahypar"],
        max_time=options.seconds,
        max_repeats=10**9,
        reconf_opts={},
        parallel=False,
    )
    return {"path": optimizer.search(*read_network(file)).get_path()}


def cotengrust_greedy(file, options):
    """Random greedy trials in Rust for most of the time, then subtree reconfiguration of the best."""
    import cotengra

    network = read_network(file)
    optimizer = cotengra.RandomGreedyOptimizer(max_repeats=16, accel=True, parallel=False)
    end = time.perf_counter() + 0.9 * options.seconds
    while time.perf_counter() < end:
        optimizer.ssa_path(*network)
    return {"path": optimizer.search(*network).subtree_reconfigure().get_path()}


def omeco_annealing(file, options):
    command = [options.omeco_python, __file__, file, "--seconds", str(options.seconds), "--as-omeco"]
    environment = {**os.environ, "RAYON_NUM_THREADS": "1"}
    return {"ssa_path": json.loads(subprocess.check_output(command, env=environment))}


def run_omeco(file, seconds):
    """TreeSA with no limit on the width. It takes no time limit, so a short run sizes the long ones."""
    import omeco

    inputs, output, sizes = read_network(file)
    numbers = {label: number for number, label in enumerate(sizes)}
    terms = [[numbers[label] for label in term] for term in inputs]
    network = terms, [numbers[label] for label in output], dict(enumerate(sizes.values()))
    score = omeco.ScoreFunction(sc_weight=0.0)
    end = time.perf_counter() + seconds
    trees = []
    iterations = 2
    while iterations > 0:
        start = time.perf_counter()
        trees.append(omeco.optimize_code(*network, omeco.TreeSA(ntrials=1, niters=iterations, score=score)))
        now = time.perf_counter()
        iterations = int(iterations * min(end - now, seconds / 2) / (now - start))
    best = min(trees, key=lambda tree: tree.complexity(terms, network[2]).tc)

    path = []

    def number_of(node):
        if "tensor_index" in node:
            return node["tensor_index"]
        path.append([number_of(operand) for operand in node["args"]])
        return len(inputs) + len(path) - 1

    sys.setrecursionlimit(10 * len(inputs) + 1000)
    number_of(best.to_dict())
    return path


CONTESTANTS = {run.__name__: run for run in (tensorbench, cotengra_hyper, cotengrust_greedy, omeco_annealing)}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="+")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--only", nargs="+", choices=CONTESTANTS, default=list(CONTESTANTS))
    parser.add_argument("--omeco-python", default=sys.executable)
    parser.add_argument("--as-omeco", action="store_true", help=argparse.SUPPRESS)
    options = parser.parse_args()
    if options.as_omeco:
        print(json.dumps(run_omeco(options.networks[0], options.seconds)))
        return

    import cotengra

    for file in options.networks:
        for name in options.only:
            start, processor_start = time.perf_counter(), sum(os.times()[:4])
            path = CONTESTANTS[name](file, options)
            used = (
                f"{time.perf_counter() - start:5.1f} s, {sum(os.times()[:4]) - processor_start:5.1f} s of CPU"
            )
            cost = cotengra.ContractionTree.from_path(*read_network(file), **path).total_flops(log=10)
            print(f"{Path(file).stem:22} {name:18} {cost:7.3f} {used}", flush=True)


if __name__ == "__main__":
    main()
