"""--minimize, --target and --max-memory, against cotengra's counts and the process's own memory."""

import json
import math
import os
import subprocess
import sys

import cotengra
import pytest
from contraction.samples import (
    QUICK,
    lattice,
    load_saved,
    network_file,
    pickled,
    random_tree,
    tangled_network,
)
from contraction.test_tree_search import CIRCUIT, every_path
from support import HAS_LIBTORCH, IS_SANITIZED, rows

# A process inherits its parent's peak, so a small parent starts it.
PRINT_PEAK = """import resource, subprocess, sys
subprocess.run(sys.argv[1:], check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"""


@pytest.mark.parametrize("seed", range(4))
def test_write_is_minimal_for_a_small_network(tensorbench, tmp_path, seed):
    network, saved = tangled_network(seed, tensors=5), tmp_path / "saved.json"
    least = min(
        cotengra.ContractionTree.from_path(*network, path=path).total_write() for path in every_path(5)
    )
    flags = "--minimize", "write", "--optimize", 3600, "--save", saved
    assert tensorbench.report("tree", network_file(tmp_path, network), *flags)["summary"]["optimal"]
    assert load_saved(saved).total_write() == least


def test_each_objective_wins_by_its_own_measure(tensorbench, tmp_path):
    reports, trees = {}, {}
    for objective in ("flops", "write", "time"):
        saved = tmp_path / f"{objective}.json"
        flags = "--minimize", objective, "--moves", "5M", "--save", saved
        reports[objective] = tensorbench.report("tree", CIRCUIT, *flags)
        trees[objective] = load_saved(saved)
    assert trees["flops"].total_flops() < min(trees["write"].total_flops(), trees["time"].total_flops())
    assert max(trees["write"].total_write(), trees["time"].total_write()) < trees["flops"].total_write() / 2
    seconds = {objective: report["summary"]["predicted_seconds"] for objective, report in reports.items()}
    assert seconds["time"] < min(seconds["write"], seconds["flops"] / 3)
    assert rows(reports["time"], "search")[-1]["predicted_seconds"] == pytest.approx(seconds["time"])
    assert "faster: a predicted" in reports["time"]["answer"] and not reports["time"]["warnings"]

    slower = tensorbench.report("tree", tmp_path / "time.json", "--moves", "5M")
    assert [warning for warning in slower["warnings"] if "--minimize time" in warning]


def test_a_budget_in_moves_repeats_a_fast_tree_within_memory(tensorbench, tmp_path):
    flags = (
        network_file(tmp_path, lattice(12, 12)),
        "--minimize",
        "time",
        "--max-memory",
        "64KiB",
        "--moves",
        "1M",
    )
    first, again = (tensorbench.report("tree", *flags)["tables"] for _ in range(2))
    assert (first["path"], first["slices"]) == (again["path"], again["slices"])


def test_a_small_network_does_not_use_up_a_long_search_for_time(tensorbench):
    chain = "--equation", "ab,bc,cd->ad", "--shapes", "4000x8", "8x4000", "4000x8"
    summary = tensorbench.report("tree", *chain, "--minimize", "time", "--optimize", 86400)["summary"]
    assert summary["flops"] == 2 * 8 * 8 * 4000


def test_a_card_is_timed_by_its_published_peaks(tensorbench):
    def seconds(equation, *shapes, dtype="float32"):
        flags = "--equation", equation, "--shapes", *shapes, "--dtype", dtype, "--target", "a100-80gb"
        return tensorbench.report("tree", *flags)["summary"]["predicted_seconds"]

    square = "ab,bc->ac", "20000x20000", "20000x20000"
    assert 1 < seconds(*square) / (2 * 20000**3 / 19.5e12) < 1.5
    assert 1 < seconds(*square, dtype="bfloat16") / (2 * 20000**3 / 312e12) < 1.5
    in_order = seconds("abc,c->ab", "20000x20000x4", "4")
    assert 1 < in_order / (4 * 5 * 20000**2 / 2039e9) < 1.5
    assert seconds("acb,c->ab", "20000x4x20000", "4") > 1.5 * in_order


def test_a_card_that_is_unknown_or_too_small_is_named(tensorbench):
    product = "tree", "--equation", "ab,bc->ac", "--shapes", "100000x8", "8x100000"
    assert "Did you mean 'a100-80gb'" in tensorbench.refusal(*product, "--target", "a100-80gbb")
    (warning,) = tensorbench.report(*product, "--target", "4090")["warnings"]
    assert "--max-memory" in warning


@pytest.mark.parametrize("seed", range(9))
def test_the_peak_keeps_to_the_limit(tensorbench, tmp_path, seed):
    given = random_tree(seed, tensors=20 + 5 * seed)
    path, saved = pickled(tmp_path, given), tmp_path / "saved.json"
    inputs = sum(math.prod(given.size_dict[label] for label in term) for term in given.inputs)
    limit = 8 * (inputs + 100 + 50 * seed)
    flags = "--max-memory", limit, "--minimize", ("flops", "write", "time")[seed % 3], "--save", saved
    sliced = tensorbench.report("tree", path, *flags)["summary"]
    searched = tensorbench.report("tree", path, *flags, "--moves", "300k")["summary"]
    assert max(sliced["peak_bytes"], searched["peak_bytes"]) <= limit
    assert load_saved(saved).total_flops() == int(searched["flops"])
    assert tensorbench.report("tree", saved)["summary"]["peak_bytes"] == searched["peak_bytes"]
    assert seed % 3 or int(searched["flops"]) <= int(sliced["flops"])


def test_inputs_are_sliced_where_their_transposes_pass_the_limit(tensorbench):
    dot = "tree", "--equation", "abc,cba->", "--shapes", "a=64", "b=32", "c=16"
    inputs = 2 * 8 * 64 * 32 * 16
    whole = tensorbench.report(*dot, "--contract", *QUICK)["summary"]
    sliced = tensorbench.report(*dot, "--max-memory", inputs + 20000, "--contract", *QUICK)["summary"]
    assert sliced["peak_bytes"] <= inputs + 20000 < whole["peak_bytes"]
    assert sliced["result_real"] == pytest.approx(whole["result_real"], abs=1e-4)
    assert "take 512 KiB" in tensorbench.refusal(*dot, "--max-memory", inputs - 1)


def test_the_curve_of_memory_against_cost(tensorbench, tmp_path):
    limit = 64 << 10
    path = network_file(tmp_path, lattice(14, 14))
    report = tensorbench.report("tree", path, "--max-memory", "64KiB", "--moves", "2M")
    curve = rows(report, "trade_off")
    (chosen,) = (point for point in curve if point["chosen"])
    assert chosen["peak_bytes"] == report["summary"]["peak_bytes"]
    assert chosen["log10_flops"] == min(
        point["log10_flops"] for point in curve if point["peak_bytes"] <= limit
    )
    assert curve[0]["peak_bytes"] < chosen["peak_bytes"] <= limit < curve[-1]["peak_bytes"]
    costs = [point["log10_flops"] for point in curve]
    assert costs == sorted(costs, reverse=True)
    assert "trade_off" in [chart["id"] for chart in report["charts"]]


@pytest.mark.skipif(
    IS_SANITIZED or not HAS_LIBTORCH, reason="needs LibTorch, and memory that is really freed"
)
def test_a_real_contraction_stays_within_the_limit(tensorbench, tmp_path):
    def peak_of_process(side, *flags):
        """Freed blocks go back to the system at once, so that the resident size follows the tensors."""
        network = [["a", "b"], ["c", "d"], ["b", "d"], ["a", "c"]], [], dict.fromkeys("abcd", side)
        path = network_file(tmp_path, network, path=[[0, 1], [0, 2], [0, 1]])
        report = tmp_path / "report.json"
        command = [tensorbench.program, "tree", path, "--contract", *QUICK, *flags, "--json", report]
        environment = {**os.environ, "MALLOC_MMAP_THRESHOLD_": "65536"}
        launcher = [sys.executable, "-S", "-c", PRINT_PEAK]
        kibibytes = subprocess.check_output([*launcher, *map(str, command)], env=environment).split()[-1]
        return int(kibibytes) << 10, json.loads(report.read_text())["summary"]

    libraries, _ = peak_of_process(2, "--memory-limit", "1MiB")
    whole, expected = peak_of_process(64, "--memory-limit", "300MiB")
    limited, summary = peak_of_process(64, "--memory-limit", "80MiB", "--max-memory", "80MiB")
    assert limited - libraries < 80 << 20 < (whole - libraries) / 2
    assert summary["result_real"] == pytest.approx(expected["result_real"], abs=1e-3)
