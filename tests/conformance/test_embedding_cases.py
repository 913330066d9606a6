import json
import re

import pytest


@pytest.mark.parametrize(
    ("name", "precision"), [("criteo_kaggle_d16.json", "fp16"), ("criteo_kaggle_mixed_2gb.json", "int4")]
)
def test_criteo(tensorbench, cases, name, precision):
    path = cases / "shapes" / name
    flags = [
        "--weights-precision",
        precision,
        "--compare",
        "--warmup-runs",
        1,
        "--test-runs",
        2,
        "--iters",
        20,
    ]
    report = tensorbench.report("embed", "--shapes-file", path, *flags)
    weight_bytes = {"fp16": 2, "int4": 0.5}[precision]
    expected = sum(2 * 32 * dim + weight_bytes * 32 * 13 * dim for _, dim in json.loads(path.read_text()))
    assert report["summary"]["bytes_per_batch"] == expected
    assert report["summary"]["max_abs_error"] < 0.01
    assert report["summary"]["speedup_vs_fbgemm"] > 0 and not report["warnings"]


def test_mlperf_is_refused_with_its_size_and_a_cap(tensorbench, cases):
    path = cases / "shapes" / "mlperf_dlrm_v2_d128.json"
    message = tensorbench.refusal("embed", "--shapes-file", path, "--memory-limit", "16g")
    assert re.search(r"\(5[23]\.\d GB\).*--max-rows \d+", message)
