"""Every checkpoint case, with the values that PyTorch read from it."""

import json

import pytest
from support import rows

ERRORS = {"git_lfs_pointer": "Git LFS pointer", "truncated": "is truncated"}


def check_tensors(report, case):
    listed = {row["path"]: row for row in rows(report, "tensors")}
    measured = {row["path"]: row for row in rows(report, "statistics")}
    assert sorted(listed) == sorted(tensor["path"] for tensor in case["tensors"])
    for tensor in case["tensors"]:
        found = listed[tensor["path"]] | measured[tensor["path"]]
        assert (found["dtype"], found["shape"]) == (tensor["dtype"], tensor["shape"])
        for key in {"sum", "weighted_sum", "sum_imag"} & set(tensor):
            expected = pytest.approx(float(tensor[key]), abs=1e-9, rel=1e-12, nan_ok=True)
            assert float(found[key]) == expected, (tensor["path"], key)


def test_checkpoint_cases(tensorbench, cases, tmp_path):
    folder = cases / "checkpoints"
    for name, case in json.loads((folder / "expected.json").read_text())["files"].items():
        print(name)
        if "error" in case:
            assert ERRORS[case["error"]] in tensorbench.refusal("inspect", folder / name)
            continue
        export = tmp_path / f"{name}.safetensors"
        report = tensorbench.report("inspect", folder / name, "--stats", "--export", export)
        check_tensors(report, case)
        summary = report["summary"]
        assert (summary["format"], summary["tensor_count"]) == (case["format"], case["tensor_count"])
        assert summary["weights_root"] == case.get("weights_root", "")
        assert summary["wrapper_prefix"] == case.get("strip_prefix", "")
        if "unique_elements" in case:
            assert summary["unique_elements"] == case["unique_elements"]
        metadata = {row["key"]: row["value"] for row in rows(report, "metadata")}
        for key, value in case.get("metadata", {}).items():
            assert metadata[key] == value

        if all(tensor["dtype"] != "complex128" for tensor in case["tensors"]):
            check_tensors(tensorbench.report("inspect", export, "--stats"), case)
