"""Every pickled tree with its right output, and every network with cotengra's greedy result."""

import csv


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
