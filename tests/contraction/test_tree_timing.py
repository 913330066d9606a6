"""--time and --contract. Values are checked against torch.einsum; times only for their consistency."""

import subprocess

import pytest
import torch
from contraction.samples import QUICK, lattice, network_file, pickled, random_tree
from safetensors.torch import load_file
from support import BUILD, rows


def einsum(tree, tensors):
    """A projected index keeps one value."""
    operands = []
    for term, whole in zip(tree.inputs, tensors, strict=True):
        values = [getattr(tree.sliced_inds.get(label), "project", None) for label in term]
        operands.append(whole[tuple(slice(None) if at is None else slice(at, at + 1) for at in values)])
    return torch.einsum(",".join(map("".join, tree.inputs)) + "->" + "".join(tree.output), *operands)


@pytest.mark.parametrize("seed", [0, 1, 2, 3, 14, 15, 18, 19])
def test_the_value_equals_torch_einsums(tensorbench, tmp_path, seed):
    tree = random_tree(seed)
    torch.manual_seed(seed)
    dtype = torch.complex128 if seed % 2 else torch.float64
    tensors = [torch.randn([tree.size_dict[label] for label in term], dtype=dtype) for term in tree.inputs]
    torch.save(tensors, tmp_path / "inputs.pt")
    files = ["--tensors", tmp_path / "inputs.pt", "--save-result", tmp_path / "result.pt"]
    report = tensorbench.report("tree", pickled(tmp_path, tree), *files, *QUICK)
    torch.testing.assert_close(torch.load(tmp_path / "result.pt")["result"], einsum(tree, tensors))
    assert report["summary"]["relative_error"] < 1e-10


def test_the_results_extension_chooses_its_format_in_any_letter_case(tensorbench, tmp_path):
    path = network_file(tmp_path, (["ab", "bc"], "ac", {"a": 2, "b": 3, "c": 4}))
    tensorbench.run("tree", path, "--contract", "--save-result", tmp_path / "R.SAFETENSORS", *QUICK)
    assert load_file(tmp_path / "R.SAFETENSORS")["result"].shape == (2, 4)


def test_an_optimized_and_sliced_tree_has_the_same_value(tensorbench, tmp_path):
    path = network_file(tmp_path, lattice(7, 7))
    arguments = ["tree", path, "--contract", "--dtype", "float64", *QUICK]
    plain = tensorbench.report(*arguments)["summary"]
    sliced = tensorbench.report(*arguments, "--optimize", 0.3, "--max-width", 6)["summary"]
    assert sliced["slices"] > 1
    assert sliced["result_real"] == pytest.approx(plain["result_real"], rel=1e-9)


def test_a_tree_too_large_to_run_is_extrapolated_and_not_contracted(tensorbench):
    equation = ["--equation", "abc,bd->acd", "--shapes", "a=1e6", "b=1e5", "c=3", "d=1e4"]
    report = tensorbench.report("tree", *equation, "--time", "--memory-limit", "64MiB", *QUICK)
    (row,) = rows(report, "times")
    assert row["source"] != "measured"
    assert row["transpose_seconds"] > 0
    assert report["summary"]["extrapolated_fraction"] == pytest.approx(1)
    assert report["summary"]["estimated_seconds"] == pytest.approx(row["seconds"])
    assert row["flops_per_second"] == pytest.approx(8 * 3e15 / row["matmul_seconds"])
    assert "--max-memory" in tensorbench.refusal("tree", *equation, "--contract", *QUICK)


def test_tensors_of_the_wrong_shape(tensorbench, tmp_path):
    torch.save([torch.ones(2, 3), torch.ones(4, 3)], tmp_path / "inputs.pt")
    equation = ["--equation", "ab,bc", "--shapes", "2x3", "3x4"]
    assert "input 1 needs [3, 4]" in tensorbench.refusal(
        "tree", *equation, "--tensors", tmp_path / "inputs.pt"
    )


def test_the_plain_module_does_not_link_libtorch():
    module = BUILD / "lib" / "tensorbench" / "plugins" / "tree" / "tree.so"
    libraries = subprocess.run(["ldd", module], capture_output=True, text=True, check=True)
    assert "libstdc++" in libraries.stdout
    assert "torch" not in libraries.stdout
