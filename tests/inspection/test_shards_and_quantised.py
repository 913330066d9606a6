"""Rank files, distributed checkpoints and quantised weights. saved/make.py writes most of them."""

import shutil
from pathlib import Path

import pytest
import torch
from safetensors.torch import load_file, save_file
from support import rows

SAVED = Path(__file__).with_name("saved")
WHOLE = load_file(SAVED / "distributed.expected.safetensors")


def shapes(report):
    return {row["path"]: row["shape"] for row in rows(report, "tensors")}


def shapes_of(tensors):
    return {name: list(tensor.shape) for name, tensor in tensors.items()}


def test_a_rank_file_has_the_real_names_and_says_that_it_is_a_shard(tensorbench, exported):
    report = tensorbench.report("inspect", SAVED / "dtensor_rank1.pt")
    local = {name: WHOLE[name][3:] for name in ("0.weight", "0.bias")} | {
        "columns": WHOLE["columns"][..., 3:]
    }
    local |= {name: WHOLE[name][1:] for name in ("1.weight", "1.bias")}  # This rank has none of these.
    summary = report["summary"]
    assert shapes(report) == shapes_of(WHOLE)
    assert {row["path"]: row["shard_shape"] for row in rows(report, "tensors")} == shapes_of(local)
    assert (summary["parameters"], summary["parameters_in_file"], summary["tied_tensors"]) == (71, 26, 0)
    assert "one shard of 2" in report["warnings"][0] and "one rank's shard" in report["answer"]
    torch.testing.assert_close(exported(SAVED / "dtensor_rank1.pt"), local, rtol=0, atol=0)


def test_the_older_sharded_tensor(tensorbench):
    report = tensorbench.report("inspect", SAVED / "sharded_rank1.pt")
    (row,) = rows(report, "tensors")
    assert (row["path"], row["shape"], row["shard_shape"]) == ("weight", [4, 6], [2, 6])
    assert "one shard of 2" in report["warnings"][0]


@pytest.mark.parametrize("given", ["", ".metadata", "__1_0.distcp"])
def test_a_distributed_checkpoint_is_listed_whole(tensorbench, given):
    report = tensorbench.report("inspect", SAVED / "distributed" / given)
    assert (report["summary"]["format"], report["summary"]["parameters"]) == ("torch_distributed", 71)
    assert shapes(report)["optimizer.state.0.weight.exp_avg"] == [5, 6] and not report["warnings"]
    metadata = dict(report["tables"]["metadata"]["rows"])
    assert (metadata["step"], metadata["optimizer.param_groups.0.betas"]) == (7, [0.9, 0.999])


def test_the_chunks_of_a_distributed_checkpoint_are_joined(exported):
    torch.testing.assert_close(exported(SAVED / "distributed", "--weights-only"), WHOLE, rtol=0, atol=0)


def test_an_incomplete_distributed_checkpoint(tensorbench, tmp_path):
    folder = shutil.copytree(SAVED / "distributed", tmp_path / "step-7")
    (folder / "__1_0.distcp").unlink()
    report = tensorbench.report("inspect", tmp_path, "--stats", "--weights-only")
    assert shapes(report) == shapes_of(WHOLE)
    assert "1 of the 2 files" in report["warnings"][0] and "cannot be read" in report["answer"]
    assert "is missing" in tensorbench.refusal("inspect", folder, "--export", tmp_path / "out.safetensors")
    (folder / "__1_0.distcp").write_bytes(b"PK")
    assert "__1_0.distcp is truncated" in tensorbench.refusal("inspect", folder)
    (folder / ".metadata").unlink()
    assert "without its hidden file .metadata" in tensorbench.refusal("inspect", folder)


@pytest.mark.parametrize("name", ["torchao.pt", "torchao.safetensors"])
def test_torchao_weights_have_their_real_names_and_values(tensorbench, exported, name):
    expected = load_file(SAVED / "torchao.expected.safetensors")
    report = tensorbench.report("inspect", SAVED / name)
    assert shapes(report) == shapes_of(expected) and report["summary"]["parameters"] == 3 * 16 * 33
    types = {row["path"]: row["dtype"] for row in rows(report, "tensors")}
    assert (types["int8.weight"], types["float8.weight"]) == ("int8", "float8_e4m3fn")
    assert "is a quantised model" in report["warnings"][0]
    torch.testing.assert_close(exported(SAVED / name), expected, rtol=0, atol=0)


def test_packed_torchao_weights_are_listed_and_exported_as_stored(tensorbench, exported):
    report = tensorbench.report("inspect", SAVED / "torchao_packed.pt")
    (row,) = rows(report, "tensors")
    assert (row["path"], row["dtype"], row["shape"], row["bytes"]) == (
        "fc.weight",
        "NVFP4Tensor",
        [4, 32],
        72,
    )
    assert "quantised" in report["warnings"][0]
    assert shapes_of(exported(SAVED / "torchao_packed.pt")) == {
        "fc.weight.qdata": [4, 16],
        "fc.weight.scale": [4, 2],
    }


def test_four_bit_floats_in_safetensors(tensorbench, exported, tmp_path):
    codes = torch.arange(16, dtype=torch.uint8)
    packed = (codes[0::2] | codes[1::2] << 4).reshape(2, 4).view(torch.float4_e2m1fn_x2)
    save_file({"w": packed}, tmp_path / "m.safetensors")
    (row,) = rows(tensorbench.report("inspect", tmp_path / "m.safetensors"), "tensors")
    assert (row["dtype"], row["shape"], row["bytes"]) == ("float4_e2m1fn", [2, 8], 8)
    magnitudes = torch.tensor([0, 0.5, 1, 1.5, 2, 3, 4, 6])  # E2M1, from the OCP Microscaling specification.
    assert torch.equal(exported(tmp_path / "m.safetensors")["w"], torch.stack([magnitudes, -magnitudes]))
