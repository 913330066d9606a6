"""--optimize and --max-width, with every result costed again by cotengra."""

import itertools
import os
import signal
import subprocess

import cotengra
import pytest
from contraction.samples import lattice, load_saved, network_file, pickled, random_tree, tangled_network
from support import RESOURCES, rows, wait_until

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


@pytest.mark.parametrize("stop", ["interrupt", "kill the job"])
def test_a_day_long_search_that_is_stopped_keeps_its_gains(tensorbench, tmp_path, stop):
    saved, report = tmp_path / "saved.json", tmp_path / "report.json"
    given = tensorbench.report("tree", CIRCUIT)["summary"]["flops"]
    flags = ["--optimize", "86400", "--threads", "1", "--save", saved, "--json", report]
    with subprocess.Popen(
        [tensorbench.program, "tree", CIRCUIT, *flags], stdout=subprocess.DEVNULL
    ) as process:
        try:
            wait_until(lambda: saved.exists() and load_saved(saved).total_flops() < given / 2)
            if stop == "kill the job":
                (job,) = subprocess.check_output(["pgrep", "-P", str(process.pid)]).split()
                os.kill(int(job), signal.SIGKILL)
                process.wait(30)
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(30) == (130 if stop == "interrupt" else 3)
    assert load_saved(saved).total_flops() < given / 2
    assert tensorbench.report("tree", report)["summary"]["flops"] < given / 2


@pytest.mark.parametrize("flags", [[], ["--max-width", 9, "--threads", 3]])
def test_a_budget_in_moves_repeats_its_tree(tensorbench, tmp_path, flags):
    path = network_file(tmp_path, lattice(12, 12))
    first, again, other = (
        tensorbench.report("tree", path, "--moves", "1M", "--seed", seed, *flags) for seed in (1, 1, 2)
    )
    assert first["tables"]["path"] == again["tables"]["path"] != other["tables"]["path"]
    assert first["tables"].get("slices") == again["tables"].get("slices")
    assert first["summary"]["log10_flops"] < first["summary"]["log10_flops_before"]
    assert "one of the two" in tensorbench.refusal("tree", path, "--moves", 9, "--optimize", 9)


def test_a_candidate_beyond_the_limits_does_not_end_the_search(tensorbench, tmp_path):
    """A sweep along the strip's long side makes intermediates with thousands of axes."""
    length = 2500
    inputs = [
        [f"h{row},{at}" for at in (column - 1, column) if 0 <= at < length - 1]
        + [f"v{at},{column}" for at in (row - 1, row) if 0 <= at < 7]
        for row in range(8)
        for column in range(length)
    ]
    path = network_file(tmp_path, (inputs, [], {label: 2 for term in inputs for label in term}))
    summary = tensorbench.report("tree", path, "--moves", "20M", "--text-only")["summary"]
    assert summary["log10_flops"] < summary["log10_flops_before"]
