"""The report, the log, sweeps and refusals."""

import json
import re
import shlex
import statistics

import pytest
import torch
from support import RESOURCES, rows

SHAPES = [[1000, 16], [50, 32], [7, 8]]


def test_the_defaults_and_fbgemms_result_lines(tensorbench, tmp_path):
    log = tmp_path / "new folder" / "log.txt"
    printed = tensorbench.run("embed", "--shapes", SHAPES, "--output", log).stdout
    assert printed.startswith(log.read_text())
    tail = (
        r"fp16 Forward, B: 32, E: 352.3333333333333, T: 3, D: 18.666666666666668, L: 13.0, W: False, "
        r"BW:  \d+\.\d\d GB/s, Time: \d+us, Memory Usage For Pruning: 0 GB\n"
    )
    heads = [f"Iteration {run}: " for run in range(10)] + ["Average of all iterations: "]
    assert re.fullmatch("".join(head + tail for head in heads), log.read_text())


def test_warm_up_runs_are_shown_and_not_counted(tensorbench):
    report = tensorbench.report("embed", "--shapes", SHAPES, "--warmup-runs", 2, "--test-runs", 3)
    runs, summary = rows(report, "runs"), report["summary"]
    assert [run["warmup"] for run in runs] == [True, True, False, False, False]
    assert summary["seconds_per_batch"] == pytest.approx(
        statistics.mean(r["seconds_per_batch"] for r in runs[2:])
    )
    assert summary["bandwidth_gbps"] == pytest.approx(
        summary["bytes_per_batch"] / summary["seconds_per_batch"] / 1e9
    )
    assert 0 < summary["max_abs_error"] < 0.01
    assert all(table["seconds_per_batch"] > 0 for table in rows(report, "tables"))


def test_the_headline_is_the_median_and_a_mean_far_from_it_gets_a_warning(tensorbench):
    report = json.loads(tensorbench.run("embed", "--shapes", SHAPES, "--json", "-").stdout)
    summary, median = report["summary"], rows(report, "comparison")[0]["median_seconds"]
    assert [tile["name"] for tile in report["headlines"][:2]] == ["median_seconds", "samples_per_second"]
    assert summary["median_seconds"] == median and "takes a median of" in report["answer"]
    assert summary["samples_per_second"] == pytest.approx(32 / median)
    assert summary["median_bytes_per_second"] == pytest.approx(summary["bytes_per_batch"] / median)
    assert summary["bytes_per_second"] == pytest.approx(summary["bandwidth_gbps"] * 1e9)
    is_skewed = not 1 / 1.25 <= summary["seconds_per_batch"] / median <= 1.25
    assert any("mean and the median" in warning for warning in report["warnings"]) == is_skewed


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ([], 2 * 32 * 32 + 2 * 32 * (13 + 2) * 16),
        (["--weights-precision", "INT4", "--output-dtype", "fp32"], 4 * 32 * 32 + 32 * (13 + 2) * 16 // 2),
        (["--weights-precision", "int2", "--pooling", "none"], 2.25 * 32 * (13 + 2) * 16),
    ],
)
def test_bytes_follow_fbgemms_formula(embed, flags, expected):
    assert embed([[100, 16], [100, 16, 2]], *flags)["summary"]["bytes_per_batch"] == expected


def test_an_int4_row_of_8_bytes_touches_72(embed):
    summary = embed([[4096, 16, 100]], "--weights-precision", "int4", "--batch-size", 500)["summary"]
    traffic = summary["cache_line_bytes_per_second"] * summary["seconds_per_batch"]
    assert (traffic - 4 * 50_000 - 4 * 501 - 2 * 500 * 16) / 50_000 == pytest.approx(72, abs=0.5)


def test_lists_run_as_a_sweep(embed):
    lists = [
        "--batch-size",
        "4,64",
        "--bag-size",
        1,
        9,
        "--weights-precision",
        "fp32,int8",
        "--threads",
        1,
        2,
    ]
    report = embed(SHAPES, *lists)
    results = rows(report, "configurations")
    assert len({(r["precision"], r["batch_size"], r["bag_size"], r["threads"]) for r in results}) == 16
    assert len({r["curve"] for r in results}) == 8
    assert all(0 < r["p50_seconds"] <= r["p99_seconds"] and r["limit_gbps"] > 0 for r in results)
    best = max(results, key=lambda r: r["batch_size"] / r["median_seconds"])
    for key in (
        "configuration",
        "samples_per_second",
        "median_seconds",
        "seconds_per_batch",
        "bandwidth_gbps",
    ):
        assert report["summary"][key] == best[key]
    assert best["configuration"] in report["answer"]
    for chart in report["charts"]:
        columns = {column["name"] for column in report["tables"][chart["table"]]["columns"]}
        assert {chart["x"], *chart["y"]} <= columns


def test_thousands_of_small_tables_pass_the_check(embed):
    # Together they leave a usual cache. A batch reads all of the first kind, and little of the second.
    report = embed([[100, 16, 13], [1000, 16, 1]] * 1000, "--iters", 1)
    assert len(rows(report, "tables")) == 2000 and 0 < report["summary"]["max_abs_error"] < 0.02


def test_tables_beyond_memory_are_refused_with_a_cap_that_works(tensorbench, embed):
    shapes = [[2_000_000_000, 1024], [100, 16]]
    limit = ["--memory-limit", "1500MB"]
    message = tensorbench.refusal("embed", "--shapes", shapes, *limit)
    assert re.search(r"need 3\.7\d? TiB", message)
    cap = int(re.search(r"--max-rows (\d+)", message)[1])
    report = tensorbench.report("embed", "--shapes", shapes, *limit, "--max-rows", cap, "--dry-run")
    assert not report["warnings"] and 0.2e9 < report["summary"]["table_bytes"] < 1.5e9
    assert [table["rows"] for table in rows(embed(shapes, "--max-rows", 500), "tables")] == [500, 100]


def test_a_dry_run_prints_a_command_that_runs_and_writes_nothing(tensorbench, tmp_path):
    log = tmp_path / "a log"
    lines = tensorbench.run("embed", "--shapes", SHAPES, "--output", log, "--dry-run").stdout.splitlines()
    assert lines[0] == "Command to be executed:" and not log.exists()
    tensorbench.run(*shlex.split(lines[1])[1:])
    assert log.exists()


def test_the_log_never_overwrites_the_shapes(tensorbench, tmp_path):
    path = tmp_path / "shapes.json"
    path.write_text("[[5, 4]]")
    assert "an input" in tensorbench.refusal("embed", "--shapes-file", path, "--output", path)
    assert path.read_text() == "[[5, 4]]"


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ([], "--shapes-file"),
        (["--shapes", "5 3", "--weights-precision", "int4"], "multiple of 2"),
        (["--shapes", "5 6", "--weights-precision", "int2"], "multiple of 4"),
        (["--shapes", SHAPES, "--pooling", "none"], "equal widths"),
        (["--shapes", "5 4", "--pooling", "none", "--weighted"], "pooled lookups only"),
        (["--shapes", SHAPES, "--bag-size-list", 1, 2], "3 tables"),
        (["--shapes", SHAPES, "--output-dtype", "int4"], "--benchmark-path"),
        (["--shapes", SHAPES, "--output-dtype", "int8", "--use-gpu", "--dry-run"], "GPU kernel"),
        (["--shapes", "5 4", "--output-dtype", "int8", "--pooling", "none"], "--weights-precision int8"),
        (["--shapes", SHAPES, "--batch-size", "1e8"], "32-bit"),
        (["--shapes", SHAPES, "--batch-size", "1e7", "--memory-limit", "1g"], "lower --batch-size"),
        (["--shapes", SHAPES, "--device", "cdua", "--dry-run"], "cuda"),
    ],
)
def test_what_cannot_run_is_refused(tensorbench, flags, cause):
    assert cause in tensorbench.refusal("embed", *flags)


@pytest.mark.skipif(torch.cuda.is_available(), reason="There is a GPU")
def test_without_a_gpu_use_gpu_is_refused_and_auto_takes_the_cpu(tensorbench, embed):
    assert "no CUDA GPU" in tensorbench.refusal("embed", "--shapes", SHAPES, "--use-gpu")
    assert embed(SHAPES, "--device", "auto")["environment"]["device"] == "cpu"


def test_the_example_runs_on_small_pages_too(tensorbench):
    shapes = RESOURCES / "examples" / "embed" / "recommender.csv"
    report = tensorbench.report("embed", "--shapes-file", shapes, "--huge-pages", "off", "--iters", 5)
    assert report["environment"]["huge_page_fraction"] == 0
    assert report["summary"]["max_abs_error"] < 0.02
