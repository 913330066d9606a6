"""A report holds its tree."""

import json
import pickle

import cotengra
import pytest
from contraction.samples import lattice, network_file, pickled, random_tree
from support import ROOT, rows


@pytest.mark.parametrize("seed", [0, 1, 3, 14])
def test_a_report_opens_as_the_same_tree(tensorbench, tmp_path, seed):
    tree, report = random_tree(seed, tensors=20), tmp_path / "report.json"
    tensorbench.run("tree", pickled(tmp_path, tree), "--json", report, "--save", tmp_path / "first.json")
    again = tensorbench.report("tree", report, "--save", tmp_path / "again.json")
    assert (again["summary"]["flops"], again["warnings"]) == (tree.total_flops(), [])
    first, second = (json.loads((tmp_path / name).read_text()) for name in ("first.json", "again.json"))
    assert first == second


def test_a_search_goes_on_from_a_report(tensorbench, tmp_path):
    network, report = lattice(8, 8), tmp_path / "report.json"
    flags = "--moves", "200k", "--max-width", 6
    tensorbench.run("tree", network_file(tmp_path, network), *flags, "--text-only", "--json", report)
    first = json.loads(report.read_text())
    tree = cotengra.ContractionTree.from_path(*network, path=first["tables"]["path"]["rows"])
    for row in rows(first, "slices"):
        tree.remove_ind_(row["label"])
    assert tree.total_flops() == first["summary"]["flops"]
    second = tensorbench.report("tree", report, *flags)["summary"]
    assert second["log10_flops"] <= second["log10_flops_before"] <= first["summary"]["log10_flops"]


def test_indices_that_are_not_valid_unicode_stay_distinct(tensorbench, tmp_path):
    (tmp_path / "odd.pkl").write_bytes(pickle.dumps(("\ud800\ud801,\ud801\ud802", [(2, 3), (3, 5)])))
    tensorbench.run("tree", tmp_path / "odd.pkl", "--json", tmp_path / "report.json")
    assert tensorbench.report("tree", tmp_path / "report.json")["summary"]["flops"] == 30


def test_a_step_shows_its_indices_and_its_input_tensors(tensorbench, tmp_path):
    network = ["ab", "cd", "bc", "de", "ef"], "af", dict.fromkeys("abcdef", 2)
    path = network_file(tmp_path, network, ssa_path=[[0, 2], [3, 4], [1, 6], [5, 7]])
    last = rows(tensorbench.report("tree", path), "ops")[-1]
    assert (last["indices"], last["lhs_tensors"], last["rhs_tensors"]) == ("a c, c f → a f", "0, 2", "1, 3–4")

    scalars = [[]] * 100, [], {}
    order = [*range(2, 100, 2), *range(1, 100, 2)]
    path = network_file(tmp_path, scalars, ssa_path=[[99 + at if at else 0, order[at]] for at in range(99)])
    step = rows(tensorbench.report("tree", path), "ops")[49]
    assert step["lhs_tensors"] == ", ".join(map(str, range(0, 32, 2))) + " and 34 more"


@pytest.mark.parametrize(
    ("name", "cause"), [("tree", "earlier release"), ("inspect", "a report of 'inspect'")]
)
def test_a_report_without_a_tree_is_refused(tensorbench, name, cause):
    assert cause in tensorbench.refusal("tree", ROOT / "tests" / "released" / "reports" / f"{name}.json")
