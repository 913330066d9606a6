"""What the writers and conversions produce, as PyTorch and safetensors read it."""

import json
import zipfile

import pytest
import torch
from safetensors.torch import load_file

SMALL_FLOATS = ["float16", "bfloat16", "float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz"]


def every_code(name):
    dtype = getattr(torch, name)
    return torch.arange(256**dtype.itemsize).to([torch.uint8, torch.int16][dtype.itemsize - 1]).view(dtype)


@pytest.fixture
def convert(driver, tmp_path):
    def convert(tensor, name):
        torch.save({name: tensor}, tmp_path / "in.pt")
        driver.run("convert", tmp_path / "in.pt", tmp_path / "out.pt")
        return torch.load(tmp_path / "out.pt", weights_only=True)[name]

    return convert


@pytest.mark.parametrize("name", [*SMALL_FLOATS, "float8_e8m0fnu"])
def test_every_code_widens(convert, name):
    codes = every_code(name)
    torch.testing.assert_close(convert(codes, "float32"), codes.float(), rtol=0, atol=0, equal_nan=True)


@pytest.mark.parametrize("name", SMALL_FLOATS)
def test_narrowing_rounds_as_pytorch_does(convert, name):
    exact = every_code(name).double()
    exact = exact[exact.isfinite()].sort().values
    ties = ((exact[1:] + exact[:-1]) / 2).float()
    values = [exact.float(), ties, ties.nextafter(exact[1:].float()), ties.nextafter(exact[:-1].float())]
    if name in ("float16", "bfloat16", "float8_e5m2"):
        values.append(torch.tensor([61439, 61440, 65519, 65520, 3.4e38, torch.inf, -torch.inf]))
    values = torch.cat(values)
    expected = values.to(getattr(torch, name))
    assert torch.equal(convert(values, name).view(torch.uint8), expected.view(torch.uint8))
    assert convert(torch.tensor([torch.nan]), name).float().isnan().all()


def test_a_torch_file_keeps_weights_ties_and_python_types(driver, tmp_path):
    table = torch.randn(700, 500)
    weights = {
        "embed": table,
        "head": table,
        "turned": table.T,
        "none": torch.ones(0, 3),
        "模": torch.tensor(2),
    }
    weights["fp8"] = torch.randn(5).to(torch.float8_e4m3fn)
    extras = {
        "config": {"betas": (0.9, 0.95), "sizes": [1, (2, [])], "labels": {0: "a", "1": "b"}, "rope": None},
        "best_val": float("inf"),
        "counts": [-(2**40), 2**64 - 1, True, 1.0],
    }
    torch.save({**extras, "model": weights}, tmp_path / "in.pt")
    for name in ("a.pt", "b.pt"):
        driver.run("rewrite", tmp_path / "in.pt", tmp_path / name)
    assert (tmp_path / "a.pt").read_bytes() == (tmp_path / "b.pt").read_bytes()
    with zipfile.ZipFile(tmp_path / "a.pt") as archive:
        assert archive.testzip() is None

    for mmap in (False, True):
        loaded = torch.load(tmp_path / "a.pt", weights_only=True, mmap=mmap)
        model = loaded.pop("model")
        assert repr(loaded) == repr(extras)
        torch.testing.assert_close(model, weights, rtol=0, atol=0)
        assert model["embed"].data_ptr() == model["head"].data_ptr()
        assert model["turned"].data_ptr() % 64 == 0


def test_more_entries_than_a_plain_zip_holds(driver, tensorbench, tmp_path):
    count = 66_000
    header = {f"t{i}": {"dtype": "U8", "shape": [], "data_offsets": [i, i + 1]} for i in range(count)}
    text = json.dumps(header).encode()
    (tmp_path / "many.safetensors").write_bytes(len(text).to_bytes(8, "little") + text + b"\7" * count)
    driver.run("rewrite", tmp_path / "many.safetensors", tmp_path / "many.pt")
    with zipfile.ZipFile(tmp_path / "many.pt") as archive:
        assert archive.read(f"archive/data/{count - 1}") == b"\7"
    assert (
        tensorbench.report("inspect", tmp_path / "many.pt", "--filter", "t65999")["summary"]["tensor_count"]
        == count
    )


def test_shards_and_their_index(driver, tmp_path):
    weights = {f"layer.{i}": torch.randn(100).to([torch.float32, torch.bfloat16][i % 2]) for i in range(6)}
    torch.save(weights, tmp_path / "in.pt")
    driver.run("rewrite", tmp_path / "in.pt", tmp_path / "out", 600)
    index = json.loads((tmp_path / "out" / "model.safetensors.index.json").read_text())
    assert index["metadata"]["total_size"] == 1800
    assert sorted(set(index["weight_map"].values())) == [
        f"model-0000{i}-of-00003.safetensors" for i in (1, 2, 3)
    ]
    loaded = {name: load_file(tmp_path / "out" / shard)[name] for name, shard in index["weight_map"].items()}
    torch.testing.assert_close(loaded, weights, rtol=0, atol=0)
