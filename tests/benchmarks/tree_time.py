"""Contracts the trees of `tree --minimize time` and of its rivals, in cotengra on PyTorch.

    python tests/benchmarks/tree_time.py [NETWORK.json...] [--seconds 10] [--rounds 3]

Prints each tree's processor time on one thread in complex64: the best of the rounds, in which the trees take
turns. The built-in networks are three circuits, a lattice and a random regular graph. cotengra's own search
needs kahypar, and gets --seconds of processor time. Ours gets the moves that take about as long, so that the
load of the machine favours neither.
"""

import argparse
import itertools
import json
import os
import statistics
import subprocess
import tempfile
import time
from pathlib import Path

import cotengra
import torch

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = ROOT / "build" / "bin" / "tensorbench"
MOVES_PER_SECOND = 16e6


def circuit(rows, columns, cycles):
    """One amplitude of a random circuit on a grid, with four patterns of two-qubit gates."""
    symbols = itertools.count()
    wires = {place: next(symbols) for place in itertools.product(range(rows), range(columns))}
    inputs = [[wire] for wire in wires.values()]
    for cycle in range(cycles):
        parity, down = divmod(cycle % 4, 2)
        for row, column in wires:
            pair = (row, column), (row + down, column + 1 - down)
            if pair[1] in wires and (row + column) % 2 == parity:
                incoming = [wires[place] for place in pair]
                wires.update({place: next(symbols) for place in pair})
                inputs.append(incoming + [wires[place] for place in pair])
    inputs += [[wire] for wire in wires.values()]
    return inputs, [], {label: 2 for term in inputs for label in term}


def read_network(file):
    network = json.loads(Path(file).read_text())
    return network["inputs"], network["output"], network["size_dict"]


def without_shapes(inputs, output, _shapes, sizes):
    return inputs, output, sizes


def with_symbols(inputs, output, sizes):
    """cotengra contracts only networks whose indices are single characters."""
    symbol = {label: cotengra.get_symbol(number) for number, label in enumerate(sizes)}
    terms = [[symbol[label] for label in term] for term in (*inputs, output)]
    return terms[:-1], terms[-1], {symbol[label]: int(size) for label, size in sizes.items()}


def built_in_networks():
    return {
        "circuit.json": read_network(ROOT / "resources" / "examples" / "tree" / "circuit.json"),
        "circuit 4x6, 16 cycles": circuit(4, 6, 16),
        "circuit 5x5, 14 cycles": circuit(5, 5, 14),
        "lattice 19x19": without_shapes(*cotengra.utils.lattice_equation((19, 19), d_min=2)),
        "3-regular, 150": without_shapes(*cotengra.utils.randreg_equation(150, 3, d_max=2, seed=0)),
    }


def search(network, objective, seconds):
    with tempfile.TemporaryDirectory() as folder:
        start = os.times().children_user
        given, saved = Path(folder) / "network.json", Path(folder) / "tree.json"
        given.write_text(json.dumps(dict(zip(("inputs", "output", "size_dict"), network, strict=True))))
        flags = ["--minimize", objective, "--moves", str(int(seconds * MOVES_PER_SECOND)), "--save", saved]
        subprocess.run([PROGRAM, "tree", given, *flags], check=True, capture_output=True)
        print(f"  searched for {objective} in {os.times().children_user - start:.1f} s", flush=True)
        return cotengra.ContractionTree.from_path(*network, path=json.loads(saved.read_text())["path"])


def cotengra_combo(network, seconds):
    optimizer = cotengra.HyperOptimizer(
        methods=["greedy", "kahypar"], minimize="combo", max_repeats=1, reconf_opts={}, parallel=False
    )
    end = time.process_time() + seconds
    while time.process_time() < end:
        tree = optimizer.search(*network)
    return tree


def contraction_seconds(tree, arrays):
    start = time.process_time()
    tree.contract(arrays)
    return time.process_time() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("networks", nargs="*")
    parser.add_argument("--seconds", type=float, default=10)
    parser.add_argument("--rounds", type=int, default=3)
    options = parser.parse_args()
    torch.set_num_threads(1)
    networks = built_in_networks() | {Path(file).name: read_network(file) for file in options.networks}
    gains = []
    for name, given in networks.items():
        inputs, _, sizes = network = with_symbols(*given)
        rival = cotengra_combo(network, options.seconds)
        flops = search(network, "flops", options.seconds)
        trees = {
            "time": search(network, "time", options.seconds),
            "flops": flops,
            "flops+combo": flops.subtree_reconfigure(minimize="combo"),
            "cotengra": rival,
        }
        # The scale keeps the values away from subnormal numbers, which are slow.
        shapes = [[sizes[label] for label in term] for term in inputs]
        arrays = [torch.randn(shape, dtype=torch.complex64) for shape in shapes]
        arrays = [array / array.norm() * array.numel() ** 0.25 for array in arrays]
        rounds = [
            [contraction_seconds(tree, arrays) for tree in trees.values()] for _ in range(options.rounds)
        ]
        best = dict(zip(trees, map(min, zip(*rounds, strict=True)), strict=True))
        gains.append(best["flops"] / best["time"])
        print(f"{name:24}", *(f"{kind} {seconds:.3f} s " for kind, seconds in best.items()), flush=True)
    print(f"geometric mean of flops over time: {statistics.geometric_mean(gains):.2f}")


if __name__ == "__main__":
    main()
