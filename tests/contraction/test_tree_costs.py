"""Costs against cotengra's, and every way to give a network."""

import math
import pickle

import cotengra
import numpy as np
import pytest
from contraction.samples import lattice, load_saved, network_file, pickled, random_tree
from support import rows

CHAIN = (["ab", "bc", "cd"], "ad", {"a": 2, "b": 3, "c": 4, "d": 5})


@pytest.mark.parametrize("seed", range(30))
def test_costs_equal_cotengras_and_survive_saving(tensorbench, tmp_path, seed):
    tree = random_tree(seed)
    saved = tmp_path / "saved.json"
    report = tensorbench.report("tree", pickled(tmp_path, tree, seed % 4 + 2), "--save", saved)
    steps = rows(report, "ops")
    nodes = [parent for parent, _, _ in tree.traverse()]
    assert [step["flops"] for step in steps] == [tree.get_flops(node) for node in nodes]
    assert [step["output_bytes"] for step in steps] == [8 * tree.get_size(node) for node in nodes]
    assert steps[-1]["subtree_flops"] == steps[-1]["cumulative_flops"] == tree.total_flops() // tree.nslices
    assert report["summary"]["slices"] == tree.nslices
    assert report["summary"]["log2_width"] == pytest.approx(tree.contraction_width())
    assert report["summary"]["flops"] == tree.total_flops() == load_saved(saved).total_flops()
    assert rows(tensorbench.report("tree", saved), "ops") == steps


def test_listing(tensorbench, tmp_path):
    path = network_file(tmp_path, CHAIN, path=[[0, 1], [1, 0]])
    assert tensorbench.run("tree", path.name, "--top", 1, cwd=tmp_path).stdout.splitlines() == [
        "tree=network.json index=0",
        "summary slices=1 contractions=2 counts={'mm': 2}",
        "per_slice log10_flops=1.806 log10_write=1.255 log2_max_output=3.322 max_output_gib=7.45058e-08",
        "all_slices log10_flops=1.806 log10_write=1.255",
        "",
        "top_1_ops_by_flops",
        "op=1 kind=mm flops=4.000000e+01 out=1.000000e+01 matmul=(1, 2, 4, 5) ranks=(2,2->2) "
        "lhs=(2, 4) rhs=(4, 5)",
        "",
        "top_1_matmul_shapes_by_flops",
        "shape=(1, 2, 4, 5) count=1 flops=4.000000e+01 output=1.000000e+01",
        "",
        "top_1_matmul_shapes_by_count",
        "shape=(1, 2, 3, 4) count=1 flops=2.400000e+01 output=8.000000e+00",
    ]


def test_text_only_leaves_out_the_tables_and_nothing_else(tensorbench, tmp_path):
    path = network_file(tmp_path, CHAIN)
    whole, brief = tensorbench.report("tree", path), tensorbench.report("tree", path, "--text-only")
    assert (set(whole["tables"]), set(brief["tables"])) == ({"ops", "shapes", "network", "path"}, set())
    assert brief["summary"] == whole["summary"]


def test_live_memory_counts_inputs_operands_and_transposed_copies(tensorbench, tmp_path):
    network = (["abc", "bd", "de"], "ace", {"a": 2, "b": 3, "c": 5, "d": 7, "e": 11})
    path = network_file(tmp_path, network, path=[[0, 1], [1, 0]])
    report = tensorbench.report("tree", path, "--dtype", "float32")
    inputs, copy_of_abc, acd, ace = 30 + 21 + 77, 30, 70, 110
    live = [4 * (inputs + copy_of_abc + acd), 4 * (inputs + acd + ace)]
    assert [step["live_bytes"] for step in rows(report, "ops")] == live
    assert report["summary"]["peak_bytes"] == max(live)
    assert report["summary"]["real_flops"] == 2 * (210 + 770)


def test_several_trees_and_the_overhead_of_slicing(tensorbench, tmp_path):
    whole = cotengra.array_contract_tree(*lattice(5, 5), optimize="greedy")
    sliced = whole.slice(target_slices=8)
    report = tensorbench.report("tree", pickled(tmp_path, {"trees": [whole, "junk", sliced]}), "--index", -1)
    costs = {row["index"]: row["log10_flops"] for row in rows(report, "trees")}
    assert costs == pytest.approx({0: whole.total_flops(log=10), 2: sliced.total_flops(log=10)})
    assert "tree 1" in report["warnings"][0]
    assert report["summary"]["slicing_overhead"] == pytest.approx(sliced.total_flops() / whole.total_flops())


def test_labels_that_print_alike_stay_apart(tensorbench, tmp_path):
    first, second = chr(0xD800), chr(0xD801)  # Neither is valid Unicode.
    sizes = {1: 2, "1": 3, (1, "a"): np.int64(5), first: 7, second: 11}
    inputs = [(1, "1", first), ("1", (1, "a"), second), ((1, "a"), 1)]
    tree = cotengra.ContractionTree.from_path(inputs, (first, second), sizes, path=[(0, 1), (0, 1)])
    saved = tmp_path / "saved.json"
    report = tensorbench.report("tree", pickled(tmp_path, tree), "--save", saved)
    assert report["summary"]["flops"] == tree.total_flops() == load_saved(saved).total_flops()


def test_costs_beyond_a_double_stay_exact(tensorbench, tmp_path):
    labels = [f"i{number}" for number in range(700)]
    path = network_file(tmp_path, ([labels, labels], [], dict.fromkeys(labels, 3)))
    summary = tensorbench.report("tree", path)["summary"]
    assert int(summary["flops"]) == 3**700
    assert summary["log10_flops"] == pytest.approx(700 * math.log10(3))
    assert "flops=9.657802e+333" in tensorbench.run("tree", path).stdout


def test_a_chain_of_50000_tensors(tensorbench, tmp_path):
    count = 50_000
    network = ([[at, at + 1] for at in range(count)], [0, count], dict.fromkeys(range(count + 1), 2))
    deepest = [[0, 1]] + [[left - 1, 0] for left in range(count - 1, 1, -1)]
    path = network_file(tmp_path, network, path=deepest)
    output = tensorbench.run("tree", path, "--optimize", 0.2, "--save", tmp_path / "saved.json").stdout
    assert f"contractions={count - 1} " in output
    assert f"shape=(1, 2, 2, 2) count={count - 1} " in output


@pytest.mark.parametrize(
    ("equation", "typed", "shapes"),
    [
        ("ab,bc->ac", ["2x3", "3x4"], [(2, 3), (3, 4)]),
        ("ab, bc -> ac", ["[(2, 3), (3, 4)]"], [(2, 3), (3, 4)]),
        ("ab,bc", ["2,3", "3,4"], [(2, 3), (3, 4)]),
        ("ab,bc", ["[[2, 3], [3, 4]]"], [(2, 3), (3, 4)]),
        ("ab,bc", ["[2, 3], [3, 4]"], [(2, 3), (3, 4)]),
        (",a->a", ["[[], [6]]"], [(), (6,)]),
        ("ab,bc", ["2 x 3, 3 x 4"], [(2, 3), (3, 4)]),
        ("ab,bc->ac", ["a=2,", "b=3", "c = 4"], [(2, 3), (3, 4)]),
        ("...ab,...bc", ["7x5x2x3", "1x3x4"], [(7, 5, 2, 3), (1, 3, 4)]),
        (",a->a", ["()", "(6,)"], [(), (6,)]),
    ],
)
def test_equations(tensorbench, equation, typed, shapes):
    result = np.einsum(equation, *map(np.ones, shapes))
    (step,) = rows(tensorbench.report("tree", "--equation", equation, "--shapes", *typed), "ops")
    assert (step["flops"], step["output_bytes"]) == (result.sum(), 8 * result.size)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "Give either a file"),
        (["--equation", "ab,bc", "--shapes", "2x3"], "needs 2 and 1 is given"),
        (["--equation", "ab,bc", "--shapes", "2x3", "4x5"], "index 'b' has size 4"),
        (["--equation", "ab,bc", "--shapes", "2x3", "3"], "rank 1"),
        (["--equation", "ab->z", "--shapes", "2x3"], "index 'z'"),
        (["--equation", "a1", "--shapes", "2x3"], "'1' cannot be an index"),
        (["--equation", "ab", "--shapes", "2x0"], "'0' is not a size"),
    ],
)
def test_bad_equations(tensorbench, arguments, cause):
    assert cause in tensorbench.refusal("tree", *arguments)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"size_dict": {"a": 2}}, "index 'b' has no size"),
        ({"size_dict": CHAIN[2] | {"c": 2.5}}, "size of index 'c'"),
        ({"inputs": []}, "no tensors"),
        ({"output": "aa"}, "repeated"),
        ({"path": [[0, 1]]}, "leaves 2 tensors"),
        ({"path": [[0, 1], [0, 2]]}, "step 1 of the path"),
        ({"sliced": ["z"]}, "'z' is in no tensor"),
        ({"sliced": ["b", "b"]}, "sliced twice"),
    ],
)
def test_bad_networks(tensorbench, tmp_path, change, cause):
    message = tensorbench.refusal("tree", network_file(tmp_path, CHAIN, **change))
    assert "network.json" in message
    assert cause in message


def test_bad_pickles(tensorbench, tmp_path):
    tree = random_tree(0)
    assert "--index from -1 to 0" in tensorbench.refusal("tree", pickled(tmp_path, tree), "--index", 1)
    assert "no 'trees'" in tensorbench.refusal("tree", pickled(tmp_path, {"tree": tree}))
    assert "not a contraction tree" in tensorbench.refusal("tree", pickled(tmp_path, [3]))
    (tmp_path / "cut.pkl").write_bytes(pickle.dumps(tree)[:-40])
    assert "cut.pkl" in tensorbench.refusal("tree", tmp_path / "cut.pkl")
    tree.children[tree.root] = (tree.root, 0)
    assert "twice" in tensorbench.refusal("tree", pickled(tmp_path, tree))
    del tree.children[tree.root]
    assert "does not contract all" in tensorbench.refusal("tree", pickled(tmp_path, tree))


def test_the_input_is_never_overwritten(tensorbench, tmp_path):
    path = network_file(tmp_path, CHAIN)
    before = path.read_text()
    tensorbench.refusal("tree", path, "--save", path)
    assert path.read_text() == before
