"""Snapshots from real GPUs."""

import json

from support import rows


def test_snapshot_cases(tensorbench, cases):
    folder = cases / "snapshots"
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        report = tensorbench.report("memory", folder / name)
        assert {key: report["summary"][key] for key in expected} == expected, name
        assert len(rows(report, "peak_tensors")) == 25
        assert not report["summary"]["growth_bytes_per_step"]
        assert all("before the history begins" in warning for warning in report["warnings"])
