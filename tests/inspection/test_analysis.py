"""Statistics, histograms, differences and export, against PyTorch."""

import json

import numpy as np
import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from support import rows


def by_path(report, table):
    return {row["path"]: row for row in rows(report, table)}


def test_statistics(tensorbench, tmp_path):
    torch.manual_seed(0)
    spoiled = torch.randn(9000)
    spoiled[[5, 4000, 8999]] = torch.tensor([torch.nan, torch.inf, -torch.inf])
    tensors = {
        "sparse": torch.randn(70, 71).relu().bfloat16().T,
        "offset": torch.randn(5003, dtype=torch.float64) + 1e6,
        "complex": torch.randn(3000, dtype=torch.complex64).conj(),
        "one": torch.tensor(-3),
        "spoiled": spoiled,
    }
    torch.save(tensors | {"none": torch.ones(0)}, tmp_path / "model.pt")
    report = tensorbench.report("inspect", tmp_path / "model.pt", "--stats")
    found = by_path(report, "statistics")
    for name, tensor in tensors.items():
        values = tensor.real.double().flatten()
        finite = values[values.isfinite()]
        expected = {
            "min": finite.min(),
            "max": finite.max(),
            "mean": finite.mean(),
            "std": finite.std(correction=0),
            "zeros": (values == 0).sum(),
            "nan": values.isnan().sum(),
            "inf": values.isinf().sum(),
            "sum": values.sum(),
            "weighted_sum": (values * torch.arange(1, len(values) + 1)).sum(),
        }
        for key, value in expected.items():
            assert float(found[name][key]) == pytest.approx(value.item(), rel=1e-9, nan_ok=True), (name, key)
    assert found["complex"]["sum_imag"] == pytest.approx(tensors["complex"].imag.double().sum().item())
    assert found["none"]["mean"] is None
    assert report["summary"]["non_finite_tensors"] == 1
    assert "'spoiled' has 1 NaN and 2 infinite" in report["warnings"][0]


def test_histograms(tensorbench, tmp_path):
    values = torch.randn(10_000, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    tensors = {
        "real": torch.cat([values, torch.tensor([torch.nan])]),
        "whole": torch.tensor([3, 1, 3]),
        "flat": torch.ones(4),
    }
    torch.save({"model": tensors}, tmp_path / "model.pt")

    def histogram(name):
        return tensorbench.report("inspect", tmp_path / "model.pt", "--tensor", name)["tables"]["histogram"][
            "rows"
        ]

    counts, edges = np.histogram(values.numpy(), 64)
    np.testing.assert_allclose(histogram("model.real"), np.stack([(edges[1:] + edges[:-1]) / 2, counts], 1))
    assert histogram("whole") == [[1, 1], [2, 0], [3, 2]]
    assert histogram("flat") == [[1, 4]]
    assert "'model.flat'" in tensorbench.refusal("inspect", tmp_path / "model.pt", "--tensor", "model.flot")


def test_layers_ties_and_filters(tensorbench, tmp_path):
    table = torch.ones(10, 4)
    weights = {
        "embed.weight": table,
        "head.weight": table,
        "h.2.a.weight": torch.ones(3),
        "h.2.b": torch.ones(4),
    }
    torch.save(weights | {"h.10.a.weight": table[1]}, tmp_path / "model.pt")
    report = tensorbench.report("inspect", tmp_path / "model.pt")
    assert (report["summary"]["tensor_count"], report["summary"]["parameters"]) == (5, 51)
    assert by_path(report, "tensors")["head.weight"]["tied_to"] == "embed.weight"
    assert report["tables"]["layers"]["rows"] == [["embed", 40, 160], ["h.2", 7, 28], ["h.10", 4, 16]]

    for pattern, paths in {
        "H.2": ["h.2.a.weight", "h.2.b"],
        "h.*.weight": ["h.2.a.weight", "h.10.a.weight"],
    }.items():
        assert (
            list(
                by_path(tensorbench.report("inspect", tmp_path / "model.pt", "--filter", pattern), "tensors")
            )
            == paths
        )
    assert "'nothing'" in tensorbench.refusal("inspect", tmp_path / "model.pt", "--filter", "nothing")


def test_differences(tensorbench, tmp_path):
    a = torch.randn(5000)
    b = a.bfloat16()
    nan = torch.tensor([torch.nan, 1])
    first = {
        "w": a,
        "nan": nan,
        "broke": torch.ones(2),
        "long": torch.tensor(2**60),
        "grown": torch.ones(2),
        "old": torch.ones(1),
    }
    second = {
        "w": b,
        "nan": nan,
        "broke": nan.clone(),
        "long": torch.tensor(2**60 + 1),
        "grown": torch.ones(3),
        "new": torch.ones(1),
    }
    torch.save(
        {"model": {"module." + name: tensor for name, tensor in first.items()}, "step": 1, "optimizer": [a]},
        tmp_path / "a.pt",
    )
    save_file(second, tmp_path / "b.safetensors")
    report = tensorbench.report("inspect", tmp_path / "a.pt", "--compare", tmp_path / "b.safetensors")
    found = by_path(report, "differences")
    assert {path: row["status"] for path, row in found.items()} == {
        "w": "changed",
        "nan": "same",
        "broke": "changed",
        "long": "changed",
        "grown": "shape_differs",
        "old": "only_in_first",
        "new": "only_in_second",
    }
    a, b = a.double(), b.double()
    assert found["w"]["changed_elements"] == (a != b).sum()
    assert found["w"]["max_abs_difference"] == (a - b).abs().max()
    assert found["w"]["relative_difference"] == pytest.approx(((a - b).norm() / a.norm()).item())
    assert found["w"]["cosine"] == pytest.approx(torch.cosine_similarity(a, b, 0).item(), abs=1e-12)
    assert found["broke"]["max_abs_difference"] == "inf"
    assert (report["summary"]["changed_tensors"], report["summary"]["unmatched_tensors"]) == (3, 3)
    assert report["tables"]["metadata_differences"]["rows"] == [["step", 1, "<absent>"]]


def test_export_keeps_metadata_and_types_that_safetensors_lacks(tensorbench, tmp_path):
    numbers = torch.randn(3, dtype=torch.complex128)
    torch.save({"z": numbers, "config": {"width": 4}}, tmp_path / "model.pt")
    report = tensorbench.report("inspect", tmp_path / "model.pt", "--export", tmp_path / "out.safetensors")
    assert "complex128" in report["warnings"][0]
    with safe_open(tmp_path / "out.safetensors", "pt") as file:
        assert torch.equal(torch.view_as_complex(file.get_tensor("z")), numbers)
        assert json.loads(file.metadata()["config"]) == {"width": 4}


def test_export_loses_no_file(tensorbench, tmp_path):
    source, earlier, link = (tmp_path / f"{name}.safetensors" for name in ("source", "earlier", "link"))
    save_file({"w": torch.ones(2)}, source)
    earlier.write_text("kept")
    link.symlink_to(source)
    assert "--force" in tensorbench.refusal("inspect", source, "--export", earlier)
    assert earlier.read_text() == "kept"
    for same in (source, link):
        assert "never overwritten" in tensorbench.refusal("inspect", source, "--export", same, "--force")
    tensorbench.run("inspect", source, "--export", earlier, "--force")
    assert list(load_file(earlier)) == ["w"]
