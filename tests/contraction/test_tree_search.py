"""--optimize and --max-width, with every result costed again by cotengra."""

import itertools
import json
import math
import signal
import subprocess

import cotengra
import pytest
from contraction.samples import lattice, load_saved, network_file, pickled, random_tree, tangled_network
from support import RESOURCES, rows

CIRCUIT = RESOURCES / "examples" / "tree" / "circuit.json"


def every_path(tensors):
    return itertools.product(*(itertools.combinations(range(left), 2) for left in range(tensors, 1, -1)))


@pytest.mark.parametrize("seed", range(6))
def test_small_networks_get_the_optimum_at_once(tensorbench, tmp_path, seed):
    network = tangled_network(seed, tensors=5)
    cheapest = min(
        cotengra.ContractionTree.from_path(*network, path=path).total_flops() for path in every_path(5)
    )
    summary = tensorbench.report("tree", network_file(tmp_path, network), "--optimize", 3600)["summary"]
    assert (summary["flops"], summary["optimal"]) == (cheapest, True)


@pytest.mark.parametrize("seed", range(8))
def test_never_worse_and_within_the_width(tensorbench, tmp_path, seed):
    path = pickled(tmp_path, random_tree(seed, tensors=20 + 10 * seed))
    limit = ["--max-width", 2 * seed] if seed % 2 else []
    saved = tmp_path / "saved.json"
    before = tensorbench.report("tree", path, *limit)["summary"]
    after = tensorbench.report("tree", path, *limit, "--optimize", 0.2, "--save", saved)["summary"]
    tree = load_saved(saved)
    assert tree.total_flops() == int(after["flops"]) <= int(before["flops"])
    assert after["log10_flops_before"] == before["log10_flops"]
    if limit:
        assert max(before["log2_width"], tree.contraction_width()) <= 2 * seed + 1e-9


def test_beats_cotengras_greedy_and_plots_its_way(tensorbench, tmp_path):
    network = lattice(12, 12)
    report = tensorbench.report("tree", network_file(tmp_path, network), "--optimize", 1, "--threads", 2)
    greedy = cotengra.array_contract_tree(*network, optimize="greedy")
    assert report["summary"]["flops"] < greedy.total_flops()
    costs = [row["log10_flops"] for row in rows(report, "search")]
    assert costs == sorted(costs, reverse=True)
    assert costs[0] > costs[-1]


def test_a_network_too_large_to_anneal_whole(tensorbench, tmp_path):
    saved = tmp_path / "saved.json"
    path = network_file(tmp_path, lattice(38, 38))
    summary = tensorbench.report("tree", path, "--optimize", 1, "--max-width", 34, "--save", saved)["summary"]
    tree = load_saved(saved)
    assert tree.max_size() <= 2**34
    assert tree.total_flops() == int(summary["flops"])
    assert summary["log10_flops"] <= summary["log10_flops_before"]


def test_stopping_keeps_the_best_so_far(tensorbench, tmp_path):
    saved, report = tmp_path / "saved.json", tmp_path / "report.json"
    command = [tensorbench.program, "tree", CIRCUIT, "--optimize", "600", "--save", saved, "--json", report]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL) as process:
        with pytest.raises(subprocess.TimeoutExpired):
            process.wait(2)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 130
    summary = json.loads(report.read_text())["summary"]
    assert math.log10(load_saved(saved).total_flops()) == pytest.approx(summary["log10_flops"])
    assert summary["log10_flops"] < summary["log10_flops_before"]
