"""What a file says is shown, and never run, drawn as markup, or obeyed by a terminal or a spreadsheet."""

import csv
import json
import os
import pickle
import subprocess

import pytest
import torch
from safetensors.torch import save_file
from support import HAS_WINDOW, PROGRAM

NAMES = ["=1+1", " @SUM(A1)", "<b>x", "<img src=x>&amp;"]


def test_names_are_plain_in_csv_and_pdf(tensorbench, tmp_path):
    save_file({name: torch.ones(1) for name in NAMES}, tmp_path / "<i>m.safetensors")
    pdf = ["--pdf", tmp_path / "out.pdf"] if HAS_WINDOW else []
    tensorbench.run("inspect", tmp_path / "<i>m.safetensors", "--stats", "--csv", tmp_path, *pdf)
    for table in ("tensors", "statistics", "layers"):
        with open(tmp_path / f"{table}.csv", newline="") as file:
            assert {row[0] for row in list(csv.reader(file))[1:]} == {"'=1+1", "' @SUM(A1)", *NAMES[2:]}
    if HAS_WINDOW:
        text = subprocess.check_output(["pdftotext", tmp_path / "out.pdf", "-"], text=True)
        assert all(name.strip() in text for name in [*NAMES, "<i>m.safetensors"])


def test_a_tree_that_names_os_system_runs_nothing(tensorbench, tmp_path):
    class Command:
        def __reduce__(self):
            return os.system, (f"touch {tmp_path}/ran",)

    (tmp_path / "tree.pkl").write_bytes(pickle.dumps(Command()))
    assert "posix.system has no 'inputs'" in tensorbench.refusal("tree", tmp_path / "tree.pkl")
    assert not (tmp_path / "ran").exists()


def test_no_file_steers_the_terminal(tensorbench, tmp_path):
    text = "\x1b]0;title\x07\x1b[2J\x9b1m\rword"
    fields = {"answer": text, "error": text, "text": text, "warnings": [text]}
    (tmp_path / "report.json").write_text(
        json.dumps({"format": 1, "tool": "x", "status": "failed", **fields})
    )
    (tmp_path / "job.json").write_text(json.dumps({"tool": "tree", "parameters": {"file": text}}))
    (tmp_path / "other.json").write_text(json.dumps({"tool": text}))
    for command, file in [("report", "report.json"), ("run", "job.json"), ("run", "other.json")]:
        shown = subprocess.run([PROGRAM, command, tmp_path / file], capture_output=True)
        printed = (shown.stdout + shown.stderr).decode()
        assert "word" in printed and printed.replace("\n", "").isprintable()


def test_a_tables_name_gives_a_csv_file_inside_the_folder(tensorbench, tmp_path):
    tables = dict.fromkeys(["../out", ".profile\0"], {"columns": [{"name": "a"}], "rows": [[1]]})
    (tmp_path / "report.json").write_text(
        json.dumps({"format": 1, "tool": "x", "status": "ok", "tables": tables})
    )
    tensorbench.run("report", tmp_path / "report.json", "--csv", tmp_path / "new")
    written = {str(path.relative_to(tmp_path)) for path in tmp_path.rglob("*") if path.is_file()}
    assert written == {
        "report.json",
        "new/.._out.csv",
        "new/.profile_.csv",
        "new/summary.csv",
        "new/run-parameters.csv",
    }


@pytest.mark.parametrize("name", ["it's $(touch ran)", '`touch ran`; "x"\n& *'])
def test_a_printed_command_runs_nothing_but_itself(tensorbench, tmp_path, name):
    (tmp_path / name).write_text("9 4")
    flags = "--shapes-file", name, "--test-runs", 1, "--iters", 1, "--dry-run"
    command = tensorbench.run("embed", *flags, cwd=tmp_path).stdout.partition("\n\n")[0]
    path = f"{PROGRAM.parent}:{os.environ['PATH']}"
    printed = subprocess.check_output(
        ["sh", "-c", command + " --json -"], cwd=tmp_path, env=os.environ | {"PATH": path}
    )
    assert json.loads(printed)["parameters"]["shapes_file"] == name
    assert not (tmp_path / "ran").exists()
