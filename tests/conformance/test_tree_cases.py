"""Every pickled tree with its right output, and every network with cotengra's greedy result."""

import csv

import pytest


def table(path):
    with path.open(newline="") as file:
        return list(csv.DictReader(file, delimiter="\t"))


def test_pickled_trees(tensorbench, cases):
    folder = cases / "trees"
    for case in table(folder / "manifest.tsv"):
        result = tensorbench.run("tree", case["file"], *case["args"].split(), cwd=folder)
        assert result.stdout == (folder / case["right_output"]).read_text(), case["file"]


def test_networks_improve_on_greedy(tensorbench, cases):
    folder = cases / "networks"
    for case in table(folder / "baselines.tsv"):
        if case["method"] == "greedy":
            report = tensorbench.report("tree", folder / f"{case['network']}.json", "--optimize", 1)
            assert report["summary"]["log10_flops"] < float(case["log10_flops"]), case["network"]


def test_a_random_circuit_has_quimbs_amplitude(tensorbench, cases):
    flags = "--contract", "--time-budget", 0.1, "--threads", 1, "--moves", "2M"
    summary = tensorbench.report("tree", cases / "networks" / "rqc_25q_d12.qasm", *flags)["summary"]
    assert [summary["result_real"], summary["result_imaginary"]] == pytest.approx(
        [-2.07471e-05, -8.1358e-06], abs=1e-10
    )
