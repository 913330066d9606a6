"""Other programs' networks, paths and arrays."""

import collections
import json
import pickle

import cotengra
import numpy as np
import pytest
import torch
from contraction.samples import QUICK, network_file, pickled, random_tree, tangled_network
from support import rows

INPUTS, OUTPUT, SIZES = CHAIN = ["ab", "bc", "cd", "de"], "ae", {"a": 2, "b": 30, "c": 3, "d": 20, "e": 5}
EQUATION = "ab,bc,cd,de->ae"
SHAPES = [[SIZES[label] for label in term] for term in INPUTS]
PATH, SSA_PATH = [[1, 2], [0, 2], [0, 1]], [[1, 2], [0, 4], [3, 5]]
FLOPS = cotengra.ContractionTree.from_path(*CHAIN, path=PATH).total_flops()
NUMBERED = {"ixs": [[1, 2], [2, 3], [3, 4], [4, 5]], "iy": [1, 5]}
NUMBERED_SIZES = dict(enumerate(SIZES.values(), 1))
Instance = collections.namedtuple("Instance", "format_string tensors paths result_sum")


def json_file(folder, document):
    (folder / "network.json").write_text(json.dumps(document))
    return folder / "network.json"


def nested(first):
    """omeco's writejson, which holds no sizes."""
    a, b, c, d = ({"isleaf": True, "tensorindex": first + number} for number in range(4))
    tree = {"isleaf": False, "args": [d, {"isleaf": False, "args": [a, {"isleaf": False, "args": [b, c]}]}]}
    return {
        "label-type": "Char",
        "inputs": [list(term) for term in INPUTS],
        "output": ["a", "e"],
        "tree": tree,
    }


@pytest.mark.parametrize("write", [json_file, pickled])
@pytest.mark.parametrize(
    "document",
    [
        NUMBERED | {"sizes": NUMBERED_SIZES, "path": PATH, "name": "chain"},
        {"einsum": NUMBERED, "size": NUMBERED_SIZES, "ssa_path": SSA_PATH},
        {"format_string": EQUATION, "shapes": SHAPES, "path": PATH, "ssa_path": SSA_PATH},
        {"eq": EQUATION, "size_dict": SIZES, "ssa_path": [[1], [4, 2], [0, 5], [3, 6]]},
        {"inputs": INPUTS, "output": OUTPUT, "shapes": SHAPES, "path": PATH, "size": 12.5, "slices": 1},
        nested(0) | {"size_dict": SIZES},
    ],
)
def test_each_layout_gives_its_path(tensorbench, tmp_path, write, document):
    report = tensorbench.report("tree", write(tmp_path, document))
    assert (report["summary"]["flops"], report["summary"]["path_source"]) == (FLOPS, "file")
    assert report["warnings"] == []


@pytest.mark.parametrize("first", [0, 1], ids=["Rust", "Julia"])
def test_a_nested_tree_takes_its_sizes_from_the_flag(tensorbench, tmp_path, first):
    path = json_file(tmp_path, nested(first) | {"slices": ["c"]})
    assert "--shapes" in tensorbench.refusal("tree", path)
    for sizes, typed in [(SIZES, "a=2 b=30 c=3 d=20 e=5"), (SIZES, SHAPES), (dict.fromkeys(SIZES, 4), 4)]:
        tree = cotengra.ContractionTree.from_path(INPUTS, OUTPUT, sizes, path=PATH).remove_ind("c")
        summary = tensorbench.report("tree", path, "--shapes", typed)["summary"]
        assert (summary["flops"], summary["slices"]) == (tree.total_flops(), tree.nslices)
    assert "has its own" in tensorbench.refusal("tree", network_file(tmp_path, CHAIN), "--shapes", 4)


@pytest.mark.parametrize("seed", [0, 5, 10])
def test_an_ssa_path_costs_what_cotengra_says(tensorbench, tmp_path, seed):
    tree = random_tree(seed, tensors=30)
    path = network_file(tmp_path, tangled_network(seed, 30), ssa_path=tree.get_ssa_path())
    assert tensorbench.report("tree", path)["summary"]["flops"] == tree.total_flops()


@pytest.mark.parametrize(
    "extra",
    [
        {"contraction_path": PATH},
        {"order": ["b", "c", "d"]},
        {"tree": [[0, 1], [2, 3]]},
        {"indices_to_slice": ["b"]},
        {"path": PATH, "ssa_path": [[0, 1], [2, 3], [4, 5]]},
    ],
)
def test_an_order_that_is_not_used_gets_a_warning(tensorbench, tmp_path, extra):
    (warning,) = tensorbench.report("tree", network_file(tmp_path, CHAIN, **extra))["warnings"]
    assert f"'{list(extra)[-1]}' was not used" in warning


def test_a_step_of_many_operands_is_split_at_the_best_order(tensorbench, tmp_path):
    sizes = dict.fromkeys("abcdef", 8) | dict.fromkeys("ghij", 4)
    network = ["ij", "abc", "def", "adg", "beh", "cfi"], "ghj", sizes
    report = tensorbench.report("tree", network_file(tmp_path, network, path=[[1, 2, 3, 4, 5], [0, 1]]))
    best = cotengra.array_contract_tree(network[0][1:], "ghi", sizes, optimize="optimal-outer")
    assert report["summary"]["flops"] == best.total_flops() + 4**4
    assert "more than two operands" in report["warnings"][0]

    count = 3000
    chain = [[at, at + 1] for at in range(count)], [0, count], dict.fromkeys(range(count + 1), 2)
    shuffled = [*range(0, count, 2), *range(1, count, 2)]
    summary = tensorbench.report("tree", network_file(tmp_path, chain, path=[shuffled]))["summary"]
    assert summary["flops"] == 8 * (count - 1)


@pytest.mark.parametrize(
    ("equation", "shapes", "flops", "written"),
    [
        ("a→,→b->ab", "2x3 3x4", 24, 8),
        ("a→,→b", "2x3 3x4", 24, 8),
        ("a→,ab", "2x3 2x4", 24, 12),
        ("ab,bc→ac", "2x3 3x4", 24, 8),
        ("…b,bc→…c", "5x2x3 3x4", 120, 40),
        ("a…,…b->ab", "a=2 …=3 b=4", 24, 8),
        ("××,×÷->÷", "×=2 ÷=3", 6, 3),
    ],
)
def test_a_symbol_is_syntax_only_where_that_makes_sense(tensorbench, equation, shapes, flops, written):
    (step,) = rows(tensorbench.report("tree", "--equation", equation, "--shapes", shapes), "ops")
    assert (step["flops"], step["output_bytes"]) == (flops, 8 * written)


def test_every_generated_symbol_is_an_index(tensorbench, tmp_path):
    def chain(symbols):
        return ",".join(map("".join, zip(symbols, symbols[1:], strict=False))), [(2, 2)] * (len(symbols) - 1)

    equation, shapes = chain([cotengra.get_symbol(number) for number in range(9000)])
    typed = tensorbench.run("tree", "--equation", equation, "--shapes", "2x2 " * len(shapes)).stdout
    assert f"shape=(1, 2, 2, 2) count={len(shapes) - 1} " in typed
    # The Einsum Benchmark's symbols run through the surrogates.
    equation, shapes = chain([chr(code) for code in range(192, 66_000)])
    stored = tensorbench.run("tree", pickled(tmp_path, (equation, shapes))).stdout
    assert f"shape=(1, 2, 2, 2) count={len(shapes) - 1} " in stored


def varied_arrays():
    """The operands of "abc,cd,de,e,,->ab", in every layout that NumPy stores."""
    draw = np.random.default_rng(0)
    return [
        draw.normal(size=(4, 2, 3)).transpose(1, 2, 0),
        np.asfortranarray(draw.normal(size=(4, 5)) + 1j * draw.normal(size=(4, 5))).astype(">c16"),
        draw.integers(-9, 9, (5, 3), np.int16),
        np.array([True, False, True]),
        np.complex128(2 - 1j),
        0.5,
    ]


@pytest.mark.parametrize("protocol", [2, 5])
def test_an_einsum_benchmark_instance_brings_its_paths_and_values(tensorbench, tmp_path, protocol):
    equation, arrays = "abc,cd,de,e,,->ab", varied_arrays()
    paths = [[(0, 1)] * 5, [(2, 3), (1, 4), (0, 3), (0, 1), (0, 1)]]
    metas = tuple((path, 4.0, 2.5, 1.0, 1.0) for path in paths)
    instance = Instance(equation, arrays, metas, 0) if protocol == 5 else (equation, arrays, metas, 0)
    result = tmp_path / "result.pt"
    report = tensorbench.report(
        "tree", pickled(tmp_path, instance, protocol), "--save-result", result, *QUICK
    )
    trees = [cotengra.einsum_tree(equation, *map(np.shape, arrays), optimize=path) for path in paths]
    assert [10 ** row["log10_flops"] for row in rows(report, "trees")] == pytest.approx(
        [tree.total_flops() for tree in trees]
    )
    np.testing.assert_allclose(torch.load(result)["result"], np.einsum(equation, *arrays))
    assert report["summary"]["values"] == "file"


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed, None])
def test_tensors_from_numpy(tensorbench, tmp_path, save):
    equation, arrays = "abc,cd,de,e,,->ab", varied_arrays()
    path, result = tmp_path / "inputs.npz", tmp_path / "result.pt"
    if save:
        save(path, **{f"arr_{number}": arrays[number] for number in reversed(range(6))})
    else:
        path = pickled(tmp_path, (equation, arrays))
    shapes = [np.shape(array) for array in arrays]
    tensorbench.run(
        "tree", "--equation", equation, "--shapes", shapes, "--tensors", path, "--save-result", result, *QUICK
    )
    np.testing.assert_allclose(torch.load(result)["result"], np.einsum(equation, *arrays))


def test_an_archive_of_objects_is_refused(tensorbench, tmp_path):
    np.savez(tmp_path / "inputs.npz", np.array([None, 1]))
    arguments = "--equation", "a", "--shapes", 2, "--tensors", tmp_path / "inputs.npz"
    assert "'arr_0' has NumPy's type '|O'" in tensorbench.refusal("tree", *arguments)


def test_the_tuple_of_cotengras_generators(tensorbench, tmp_path):
    network = tuple(cotengra.utils.rand_equation(8, 3, n_out=2, seed=1))
    best = cotengra.array_contract_tree(*network[:2], network[3], optimize="optimal-outer")
    summary = tensorbench.report("tree", pickled(tmp_path, network), "--optimize", 9)["summary"]
    assert summary["flops"] == best.total_flops()


@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (("ab,bc", [np.ones((2, 3)), "text"]), "tensor 1 is not a NumPy array"),
        (("ab,bc", [(2, 3), (4, 5)]), "index 'b' has size 4"),
        (("ab,bc", [(2, 3), (3, 0)]), "size of index 'c'"),
        (("ab,bc", [(2, 3), (3, 4)], [(0, 2)]), "step 0 of the path"),
        (([[1], ["1"]], [], {1: 2, "1": 3}), "two keys are both written 1"),
        (([[[0] * 1000] * 1000] * 1000, [], {}), "limit of 8000000 values"),
        ({"eq": "a,a,a", "size_dict": {"a": 2}, "ssa_path": [[0, 1], [0, 3]]}, "unused tensors"),
        ({"inputs": ["a", "ab"], "output": "", "shapes": [[2], [3, 3]]}, "index 'a' has size 3"),
    ],
)
def test_bad_networks_of_other_programs(tensorbench, tmp_path, value, cause):
    (tmp_path / "theirs.pkl").write_bytes(pickle.dumps(value))
    message = tensorbench.refusal("tree", tmp_path / "theirs.pkl")
    assert "theirs.pkl" in message and cause in message
