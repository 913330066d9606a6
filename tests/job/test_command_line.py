"""Flags, exit statuses and exports, through a tool that does as it is told."""

import csv
import json
import resource
import shlex
import subprocess

import pytest
from support import HAS_WINDOW, rows


def test_results_go_to_standard_output_and_the_rest_to_standard_error(tensorbench):
    result = tensorbench.run("stunt")
    assert result.stdout.endswith("  Peak  3 MiB\n\nAll is well.\n")
    assert result.stderr == "stray output\n"
    assert tensorbench.run("stunt", "--quiet").stderr == ""


@pytest.mark.parametrize(
    ("act", "status", "name", "message"),
    [
        ("fail_check", 1, "check_failed", "it wobbles"),
        ("refuse", 2, "bad_input", "not like this"),
        ("throw", 3, "failed", "it broke"),
        ("crash", 3, "failed", "signal 9"),
        ("bad_row", 3, "failed", "2 cells"),
    ],
)
def test_each_ending_has_its_status_and_keeps_the_rows(tensorbench, act, status, name, message):
    result = tensorbench.run("stunt", "--act", act, "--json", "-", status=status)
    report = json.loads(result.stdout)
    assert (report["format"], report["tool"], report["status"]) == (1, "stunt", name)
    assert message in result.stderr and message in report["error"]
    assert len(rows(report, "cells")) == 3


@pytest.mark.parametrize(
    ("flags", "key", "value"),
    [
        ("--count 1e6", "count", 10**6),
        ("--count=1000000.0", "count", 10**6),
        ("--count 1.1M", "count", 1_100_000),
        ("--count -1", "count", -1),
        ("--count 1 --count 2", "count", 2),
        ("--limit 24GB", "limit", 24 * 10**9),
        ("--limit '24 GiB'", "limit", 24 * 2**30),
        ("--limit 24g", "limit", 24 * 2**30),
        ("--limit 1.5m", "limit", 3 * 2**19),
        ("--limit '24\u00a0GiB'", "limit", 24 * 2**30),
        ("--sizes 1 2,4 --count 1", "sizes", [1, 2, 4]),
        ("--sizes --count 1", "sizes", None),
        ("--override a=1 'b=[1, 2]' --override c=", "override", ["a=1", "b=[1, 2]", "c="]),
        ("--sizes '[1, 2,4]' 8", "sizes", [1, 2, 4, 8]),
        ("--sizes=[]", "sizes", None),
        ("--override '[a=1,b=[1, 2]]'", "override", ["a=1", "b=[1, 2]"]),
        ("--note '[a, b]'", "note", "[a, b]"),
        ("--note [[22]]", "note", "[[22]]"),
        ("--switch OFF", "switch", "off"),
        ("--no-tidy", "tidy", False),
    ],
)
def test_values_are_read_as_people_type_them(tensorbench, flags, key, value):
    assert tensorbench.report("stunt", *shlex.split(flags))["parameters"][key] == value


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("stunt --cuont 3", "Did you mean '--count'?"),
        ("stnut", "Did you mean 'stunt'?"),
        ("stunt --act behav", "Did you mean 'behave'?"),
        ("stunt first [x]", "'[x]' is one argument too many"),
        ("stunt --count 1.5", "not a whole number"),
        ("stunt --count 1e30", "not a whole number"),
        ("stunt --count -6", "The least is -5"),
        ("stunt --rate 0,5", "not a number"),
        ("stunt --sizes 512 1,024", "thousands mark"),
        ("stunt --rate nan", "not a number"),
        ("stunt --limit '24 apples'", "not a size"),
        ("stunt --count", "--count"),
        ("stunt one two", "'two' is one argument too many"),
        ("stunt nowhere.txt", "nowhere.txt: there is no such file"),
        ("stunt --json /", "is a folder"),
        ("stunt --csv /proc/version/tables", "is not a folder"),
        ("run", "missing"),
    ],
)
def test_bad_input_is_named(tensorbench, command, message):
    assert message in tensorbench.refusal(*shlex.split(command))


def test_every_tool_has_help(tensorbench):
    for tool in tensorbench.run("complete").stdout.split():
        assert "Usage: tensorbench" in tensorbench.run(tool, "--help").stdout


def test_json_spells_inexact_numbers_as_strings(tensorbench):
    values = [row["value"] for row in rows(tensorbench.report("stunt"), "cells")]
    assert values == [str(2**53 + 1), "inf", -0.5]


def test_csv_is_quoted_and_holds_no_formula(tensorbench, tmp_path):
    tensorbench.run("stunt", "--csv", tmp_path / "new" / "tables")
    with open(tmp_path / "new" / "tables" / "cells.csv", newline="") as file:
        assert list(csv.reader(file)) == [
            ["name", "value"],
            ["'=1+1", str(2**53 + 1)],
            ['a,"b"\nc', "inf"],
            ["<b>x", "-0.5"],
        ]


def test_pdf_needs_no_display_and_shows_text_as_text(tensorbench, tmp_path):
    if not HAS_WINDOW:
        assert "tensorbench-gui" in tensorbench.refusal("stunt", "--pdf", tmp_path / "out.pdf")
        return
    tensorbench.run("stunt", "--pdf", tmp_path / "out.pdf", env={"DISPLAY": ""})
    text = subprocess.check_output(["pdftotext", tmp_path / "out.pdf", "-"], text=True)
    assert "All is well." in text and "<b>x" in text


def test_a_saved_report_opens_whole(tensorbench, tmp_path):
    first = tensorbench.run("stunt", "--act", "fail_check", "--json", tmp_path / "a.json", status=1)
    again = tensorbench.run("report", tmp_path / "a.json", "--json", tmp_path / "b.json")
    assert again.stdout == first.stdout
    assert (tmp_path / "b.json").read_text() == (tmp_path / "a.json").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('{"format": 2, "tool": "stunt"}', "later release"),
        ('{"format": 1, "tool": "stunt", "status": "ok", "tables": {"t": {"rows": 1}}}', "damaged"),
        ('{"format": 1, "tool": "stu', "line 1"),
        ("[1, 2]", "not a Tensorbench report"),
        ("[" * 100_000, "200 levels of nesting"),
    ],
    ids=["later", "damaged", "cut", "other", "deep"],
)
def test_a_faulty_report_is_named(tensorbench, tmp_path, text, message):
    (tmp_path / "report.json").write_text(text)
    assert message in tensorbench.refusal("report", tmp_path / "report.json")


def test_an_export_never_replaces_an_input(tensorbench, tmp_path):
    (tmp_path / "input").write_text("precious")
    assert "overwritten" in tensorbench.refusal("stunt", "input", "--json", "./input", cwd=tmp_path)
    assert (tmp_path / "input").read_text() == "precious"


def test_a_failed_write_or_a_refused_job_keeps_the_earlier_export(tensorbench, tmp_path):
    export = tmp_path / "report.json"
    export.write_text("earlier")
    tensorbench.refusal("stunt", "--act", "refuse", "--json", export, "--force")
    result = tensorbench.run(
        "stunt",
        "--json",
        export,
        "--force",
        status=3,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99)),
    )
    assert "writing failed" in result.stderr and "All is well." in result.stdout
    assert [file.read_text() for file in tmp_path.iterdir()] == ["earlier"]
