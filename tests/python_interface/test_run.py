"""tensorbench.run gives what the command line gives."""

import json
import os
import pickle
import shutil
import subprocess
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import tensorbench as tb
from support import HAS_LIBTORCH, HAS_WINDOW, PROGRAM, RESOURCES, rows

pytestmark = pytest.mark.filterwarnings("error::UserWarning")
TINY_LLAMA = RESOURCES / "examples/tiny-llama"
SNAPSHOT = RESOURCES / "examples/memory/simulated-leak.pickle"


def untimed(report):
    return {key: value for key, value in report.items() if key not in ("started", "seconds")}


@pytest.mark.parametrize(
    ("tool", "parameters", "words"),
    [
        ("inspect", {"checkpoint": TINY_LLAMA, "stats": True}, [TINY_LLAMA, "--stats"]),
        ("memory", {"snapshot": SNAPSHOT, "card_memory": 2**34}, [SNAPSHOT, "--card-memory", "16GiB"]),
        (
            "tree",
            {"equation": "ab,bc,cd->ad", "shapes": ["8x64", "64x512", "512x4"], "target": "h100"},
            ["--equation", "ab,bc,cd->ad", "--shapes", "8x64", "64x512", "512x4", "--target", "h100"],
        ),
    ],
)
@pytest.mark.filterwarnings("ignore::tensorbench.ToolWarning")
def test_the_report_is_the_command_lines(tensorbench, capfd, tool, parameters, words):
    report = tb.run(tool, **parameters)
    assert untimed(report) == untimed(tensorbench.report(tool, *words))
    assert list(report) == list(tb.Report.__annotations__)
    assert capfd.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("name", "value", "expected"),
    [
        ("count", np.int64(-4), -4),
        ("count", "300M", 300_000_000),
        ("count", None, 3),
        ("rate", np.float32(0.25), 0.25),
        ("rate", 0.1 + 0.2, 0.1 + 0.2),
        ("rate", 0, 0),
        ("limit", "24 GiB", 24 * 2**30),
        ("limit", 12345, 12345),
        ("limit", 24e9, 24 * 10**9),
        ("tidy", False, False),
        ("tidy", np.False_, False),
        ("switch", True, "on"),
        ("switch", False, "off"),
        ("sizes", (1, np.int32(2)), [1, 2]),
        ("sizes", np.array([4, 8]), [4, 8]),
        ("sizes", range(1, 3), [1, 2]),
        ("sizes", map(abs, [-1, 2]), [1, 2]),
        ("sizes", 7, [7]),
        ("note", "--count", "--count"),
        ("note", "007", "007"),
        ("note", ' a, "b"\n$(c) é🙂 ', ' a, "b"\n$(c) é🙂 '),
        pytest.param("note", "x" * 200_000, "x" * 200_000, id="longer than an argument may be"),
        ("override", ["-x", "[a,b]", "a=1, 2", "--", "p q"], ["-x", "[a,b]", "a=1, 2", "--", "p q"]),
        ("override", {"a": {"b": np.int8(1)}, "c": "x y", "d": None}, ["a.b=1", 'c="x y"', "d=null"]),
    ],
)
def test_a_value_arrives_intact(name, value, expected):
    assert tb.run("stunt", **{name: value})["parameters"][name] == expected


@pytest.mark.parametrize("shapes", [[(2, 3), (3, 4)], np.array([[2, 3], [3, 4]]), {"a": 2, "b": 3, "c": 4}])
def test_shapes_as_python_writes_them(shapes):
    assert tb.run("tree", equation="ab,bc->ac", shapes=shapes)["summary"]["flops"] == 24


@pytest.mark.parametrize("kind", [list, np.array])
def test_embedding_tables_as_python_writes_them(kind):
    report = tb.run("embed", shapes=kind([(1000, 16), (200, 8)]), dry_run=True)
    assert report["tables"] == tb.run("embed", shapes="1000,16\n200,8", dry_run=True)["tables"]


@pytest.mark.parametrize("kind", [str, Path, os.fsencode])
def test_paths_are_relative_to_the_callers_folder(kind):
    Path("-a, b.txt").write_text("here")
    assert tb.run("stunt", file=kind("-a, b.txt"))["summary"]["content"] == "here"
    tb.run("tree", equation="a,a->", shapes="a=2", save=kind("-tree.json"), json=kind("-report.json"))
    assert sorted(os.listdir()) == ["-a, b.txt", "-report.json", "-tree.json"]


@pytest.mark.parametrize(
    ("tool", "parameters", "message"),
    [
        ("trea", {}, "tree"),
        ("worker", {}, "worker"),
        ("setup", {}, "Run `tensorbench setup` in a terminal"),
        ("doctor", {}, "Add --gpu"),
        ("stunt", {"cuont": 1}, "stunt has no parameter 'cuont'. Did you mean 'count'?"),
        ("stunt", {"save_job": "job.yaml"}, "no parameter 'save_job'"),
        ("stunt", {"count": [1, 2]}, "holds several values"),
        ("stunt", {"count": 1.5}, "not a whole number"),
        ("stunt", {"count": True}, "not a whole number"),
        ("stunt", {"count": 10**30}, "--count"),
        ("stunt", {"rate": float("nan")}, "not a number"),
        ("stunt", {"file": b"\xff"}, "not UTF-8"),
        ("inspect", {}, "is missing"),
    ],
)
def test_bad_parameters_get_the_programs_message(tool, parameters, message):
    with pytest.raises(tb.BadInput) as caught:
        tb.run(tool, **parameters)
    assert message in str(caught.value) and not str(caught.value).startswith("error")
    assert caught.value.report is None


@pytest.mark.parametrize(
    "parameters", [{"note": object()}, {"note": np.float32}, {"sizes": [1j]}, {"force": "no"}]
)
def test_a_value_without_a_meaning_names_its_parameter(parameters):
    with pytest.raises(TypeError, match=next(iter(parameters))):
        tb.run("stunt", **parameters)


@pytest.mark.parametrize(
    ("act", "kind", "status", "message"),
    [
        ("fail_check", tb.CheckFailed, "check_failed", "it wobbles"),
        ("refuse", tb.BadInput, "bad_input", "not like this"),
        ("throw", tb.RunFailed, "failed", "it broke"),
        ("crash", tb.RunFailed, "failed", "signal 9"),
    ],
)
def test_an_error_carries_the_results_so_far(act, kind, status, message):
    with pytest.raises(kind, match=message) as caught:
        tb.run("stunt", act=act)
    for error in (caught.value, pickle.loads(pickle.dumps(caught.value))):
        assert type(error) is kind and str(error) == error.report["error"]
        assert error.report["status"] == status and len(rows(error.report, "cells")) == 3


def test_warnings_point_at_the_call_and_stay_in_the_report():
    with pytest.warns(tb.ToolWarning) as caught:
        report = tb.run("tree", equation="a,a->", shapes="a=2", seed=5, full_tables=True)
    assert len(report["warnings"]) == 1 and "--seed has no effect" in report["warnings"][0]
    expected = [*report["warnings"], "--full-tables has no effect without --pdf."]
    assert [str(warning.message) for warning in caught] == expected
    assert {warning.filename for warning in caught} == {__file__}


def test_exports():
    report = tb.run("stunt", json="report.json", csv=Path("my tables"))
    assert json.loads(Path("report.json").read_text()) == report
    assert Path("my tables/cells.csv").exists()
    assert tb.run("report", file="report.json", csv="again") == report
    assert Path("again/cells.csv").read_text() == Path("my tables/cells.csv").read_text()
    assert untimed(tb.run("run", file="report.json")) == untimed(report)


@pytest.mark.skipif(not HAS_WINDOW, reason="needs Qt")
def test_a_pdf():
    tb.run("stunt", pdf="report.pdf", full_tables=True)
    assert Path("report.pdf").read_bytes().startswith(b"%PDF")


def test_an_export_replaces_another_file_only_by_force():
    Path("notes").write_text("mine")
    with pytest.raises(tb.BadInput, match="notes already exists"):
        tb.run("stunt", json="notes")
    assert Path("notes").read_text() == "mine"
    assert tb.run("stunt", json="notes", force=True) == json.loads(Path("notes").read_text())


def test_a_failed_export_keeps_the_result():
    with pytest.raises(tb.RunFailed, match="/dev/full") as caught:
        tb.run("stunt", json="/dev/full")
    assert caught.value.report["status"] == "ok"


def test_on_names_the_machine_and_target_the_card(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("PATH", f"{tmp_path}:{os.environ['PATH']}")
    Path("tensorbench").mkdir()
    Path("tensorbench/targets.yaml").write_text("far: {slurm: true}")
    Path("srun").write_text(f'#!/bin/sh\n: > started\nexec "{PROGRAM}" worker\n')
    Path("srun").chmod(0o755)
    report = tb.run("tree", equation="a,a->", shapes="a=2", target="h100", on="far")
    assert (report["environment"]["target"], report["parameters"]["target"]) == ("far", "h100")
    assert Path("started").exists()


@pytest.mark.skipif(not HAS_LIBTORCH, reason="needs LibTorch")
def test_a_given_default_wins_over_a_training_config(tensorbench, monkeypatch, warm_python):
    monkeypatch.setenv("TENSORBENCH_PYTHON", str(warm_python))
    shutil.copy(TINY_LLAMA / "config.json", "config.json")
    Path("train.yaml").write_text("base_model: config.json\nsequence_len: 32\noptimizer: adafactor\n")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", tb.ToolWarning)
        report = tb.run("batch", model="train.yaml", target="rtx-4090", optimizer="adamw", advice=False)
    expected = tensorbench.report(
        "batch", "train.yaml", "--target", "rtx-4090", "--optimizer", "adamw", "--no-advice"
    )
    assert report["parameters"]["not_from_config"] == ["optimizer"]
    assert (report["parameters"], report["answer"]) == (expected["parameters"], expected["answer"])


def test_threads_get_their_own_reports():
    with ThreadPoolExecutor(4) as pool:
        reports = pool.map(lambda count: tb.run("stunt", count=count), range(12))
    assert [report["parameters"]["count"] for report in reports] == list(range(12))


def test_the_callers_input_is_left_alone():
    code = "import tensorbench; tensorbench.run('stunt'); print(input())"
    assert subprocess.check_output([sys.executable, "-c", code], input="mine", text=True) == "mine\n"
