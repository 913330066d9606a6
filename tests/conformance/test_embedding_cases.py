import json
import re

import pytest
from support import rows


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


def test_one_trace_in_three_forms_has_the_same_lookups(tensorbench, cases):
    def replay(name):
        flags = ["--trace", cases / "traces" / name, "--warmup-runs", 0, "--test-runs", 1]
        return tensorbench.report("embed", "--shapes-file", cases / "shapes" / "named_tables.csv", *flags)

    packed, jagged, hashed = map(replay, ["zipf_tuple.pt.gz", "zipf_values_lengths.pt", "zipf_hashed_ids.pt"])
    assert rows(packed, "cache") == rows(jagged, "cache") == rows(hashed, "cache")
    assert [
        (need["table"], need["lookups"], need["distinct_rows"]) for need in rows(packed, "cache_sizes")
    ] == [
        ("user_id", 4096, 1803),
        ("item_id", 4096, 1774),
        ("click_history", 130270, 34382),
        ("country", 4096, 200),
    ]
    assert any("hashed" in warning for warning in hashed["warnings"])


def test_fractional_pooling(tensorbench, cases):
    report = tensorbench.report(
        "embed", "--shapes-file", cases / "shapes" / "fractional_pooling.csv", "--iters", 5
    )
    assert [(table["name"], table["bag_size"]) for table in rows(report, "tables")] == [
        ("user_id", 1),
        ("click_history", 37.6),
        ("rare", 0.3),
    ]
