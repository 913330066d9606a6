"""What an output may replace, CSV folders, signals, and standard output."""

import csv
import json
import os
import resource
import shutil
import signal
import struct
import subprocess
from pathlib import Path

import pytest
from support import HAS_LIBTORCH, HAS_WINDOW, PROGRAM, RESOURCES, is_running, wait_until

MODEL = RESOURCES / "examples" / "tiny-llama"
NETWORK = RESOURCES / "examples" / "tree" / "circuit.json"
EMBED = ["embed", "--shapes", "9 4", "--iters", 1]
PRODUCT = ["tree", "--equation", "ab,bc->ac", "--shapes", "2x3", "3x4"]
WRITERS = {
    "json": ["stunt", "--json"],
    "pdf": ["stunt", "--pdf"],
    "job": ["stunt", "--note", "a: #b", "--save-job"],
    "tree": [*PRODUCT, "--save"],
    "result": [*PRODUCT, "--time-budget", 0.1, "--threads", 1, "--save-result"],
    "sample": [*EMBED, "--save-sample"],
    "timings": [*EMBED, "--output"],
    "export": ["inspect", MODEL, "--export"],
}
needs_window = pytest.mark.skipif(not HAS_WINDOW, reason="needs Qt")


def safetensors(*names):
    spans = {name: [i, i + 1] for i, name in enumerate(names)}
    header = json.dumps({name: {"dtype": "U8", "shape": [1], "data_offsets": spans[name]} for name in names})
    return struct.pack("<Q", len(header)) + header.encode() + bytes(len(names))


# For each writer, the user's own file that is most like its output.
LOOKALIKES = {
    "json": b'{"tool": "hammer", "status": "ok"}',
    "pdf": b"%PDF-1.4\n1 0 obj\n<< /Creator (LaTeX) /Title (Tensorbench) >>",
    "job": b"format: 1\ntool: stunt\nparameters:\n  # The best so far.\n  count: 3\n",
    "tree": b'{"inputs": [["a"], ["a"]], "output": [], "size_dict": {"a": 2}, "path": [[0, 1]]}',
    "result": safetensors("result", "weight"),
    "sample": safetensors("indices", "offsets"),
    "timings": b"Monday's best:\nIteration 0: BW: 9.00 GB/s, Time: 1us\n",
    "export": safetensors("weight"),
}


def files_in(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def children_of(pid):
    found = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True)
    return [int(word) for word in found.stdout.split()]


@pytest.mark.parametrize("writer", WRITERS)
def test_an_output_replaces_only_its_own_kind(tensorbench, tmp_path, writer):
    if writer == "pdf" and not HAS_WINDOW:
        pytest.skip("needs Qt")
    out = tmp_path / "out"
    command = [*WRITERS[writer], out]
    out.touch(0o640)
    tensorbench.run(*command)
    # An export is a checkpoint like any other.
    tensorbench.run(*command, status=2 if writer == "export" else 0)
    for content in (LOOKALIKES[writer], (MODEL / "config.json").read_bytes(), b"\x80\x02}."):
        out.write_bytes(content)
        assert "--force" in tensorbench.refusal(*command)
        assert out.read_bytes() == content
    tensorbench.run(*command, "--force")
    assert out.read_bytes() != content and out.stat().st_mode & 0o777 == 0o640
    out.chmod(0o444)
    assert "read-only" in tensorbench.refusal(*command, "--force")


def test_a_reformatted_report_is_still_a_report(tensorbench, tmp_path):
    (tmp_path / "r").write_text(json.dumps(tensorbench.report("stunt"), sort_keys=True))
    tensorbench.run("stunt", "--count", 9, "--json", tmp_path / "r")
    assert json.loads((tmp_path / "r").read_text())["parameters"]["count"] == 9


def test_a_dry_run_checks_no_output(tensorbench):
    tensorbench.run(*EMBED, "--dry-run", "--output", MODEL / "config.json")


@pytest.mark.parametrize(
    "flags",
    [
        "--save a --json ./a",
        "--save a --json link",
        "--save a --save-job a",
        "--json a --csv a",
        "--csv a --save a/summary.csv",
        "--save a --save-result a",
    ],
)
def test_two_outputs_need_two_names(tensorbench, tmp_path, flags):
    (tmp_path / "link").symlink_to("a")
    assert "would both write" in tensorbench.refusal(*PRODUCT, *flags.split(), "--force", cwd=tmp_path)
    assert not (tmp_path / "a").exists()


def test_a_device_takes_any_number_of_outputs(tensorbench):
    tensorbench.run(*PRODUCT, "--save", os.devnull, "--json", os.devnull)


@pytest.mark.parametrize("flag", ["--json", "--export"])
def test_no_part_of_a_model_is_replaced(tensorbench, tmp_path, flag):
    snapshot = tmp_path / "cache" / "snapshots" / "abc"
    shutil.copytree(MODEL, tmp_path / "cache" / "blobs")
    snapshot.mkdir(parents=True)
    for file in (tmp_path / "cache" / "blobs").iterdir():
        (snapshot / file.name).symlink_to(file)
    shutil.copytree(MODEL, tmp_path / "run" / "checkpoint-9")
    (tmp_path / "hard").hardlink_to(tmp_path / "run" / "checkpoint-9" / "model.safetensors")
    before = files_in(tmp_path)
    for model, file in [
        ("cache", "cache/blobs/model.safetensors"),
        ("cache", "cache/snapshots/abc/config.json"),
        ("run", "run/checkpoint-9/config.json"),
        ("run", "hard"),
    ]:
        refusal = tensorbench.refusal("inspect", model, flag, file, "--force", cwd=tmp_path)
        assert "never overwritten" in refusal
    assert files_in(tmp_path) == before


def test_a_file_that_only_the_tool_knows_of_is_not_replaced(tensorbench, tmp_path):
    (tmp_path / "inner").mkdir()
    part = tmp_path / "inner" / "part.txt"
    part.write_text("precious")
    assert "was opened during this run" in tensorbench.refusal("stunt", tmp_path, "--json", part, "--force")
    assert part.read_text() == "precious"


def test_a_file_that_appears_during_the_run_is_not_replaced(lingering, tmp_path):
    program, _ = lingering("--act", "wait", "--csv", tmp_path, "--force")
    (tmp_path / "summary.csv").write_text("precious")
    program.terminate()
    assert program.wait() == 2 and (tmp_path / "summary.csv").read_text() == "precious"


def test_a_job_file_obeys_the_rule(tensorbench, tmp_path):
    job, mine = tmp_path / "job.yaml", tmp_path / "mine"
    job.write_text(f"tool: tree\nparameters: {{file: {NETWORK}, save: mine}}")
    mine.write_text("precious")
    assert "--force" in tensorbench.refusal("run", job)
    tensorbench.run("run", job, "--force")
    assert "path" in json.loads(mine.read_text())

    job.write_text(f"tool: tree\nparameters: {{file: {NETWORK}, force: true}}")
    assert "--force" in tensorbench.refusal("run", job, "--json", mine)
    job.write_text(f"tool: tree\nparameters: {{file: {NETWORK}, force: true, save: job.yaml}}")
    assert "never overwritten" in tensorbench.refusal("run", job)


def test_a_report_spares_what_its_run_read(tensorbench, tmp_path):
    (tmp_path / "input").write_text("precious")
    tensorbench.run("stunt", "input", "--json", "r.json", cwd=tmp_path)
    for name in ("input", "r.json"):
        refusal = tensorbench.refusal("report", "r.json", "--json", name, "--force", cwd=tmp_path)
        assert "never overwritten" in refusal


def test_a_csv_folder_holds_one_run(tensorbench, tmp_path):
    used, fresh = tmp_path / "used", tmp_path / "fresh"
    tensorbench.run("inspect", MODEL, "--stats", "--csv", used)
    (used / "notes.csv").write_text("mine")
    with open(used / "statistics.csv", "a") as edited:
        edited.write("my remark\n")
    assert "statistics.csv is not from this run" in tensorbench.run("stunt", "--csv", used).stderr
    tensorbench.run("stunt", "--count", 7, "--csv", fresh)
    assert set(files_in(used)) == {*files_in(fresh), "notes.csv", "statistics.csv"}
    with open(fresh / "run-parameters.csv", newline="") as file:
        assert ["parameter", "count", "7"] in list(csv.reader(file))


def test_a_csv_folder_spares_the_users_tables(tensorbench, tmp_path):
    (tmp_path / "cells.csv").write_text("name,value\nmine,1\n")
    for _ in range(2):
        assert "cells-table.csv" in tensorbench.run("stunt", "--csv", tmp_path).stderr
    assert set(files_in(tmp_path)) == {"cells.csv", "cells-table.csv", "summary.csv", "run-parameters.csv"}
    assert (tmp_path / "cells.csv").read_text() == "name,value\nmine,1\n"
    (tmp_path / "summary.csv").write_text("month,total\n")
    assert "--force" in tensorbench.refusal("stunt", "--csv", tmp_path)


def test_a_csv_folder_from_the_first_release_is_replaced(tensorbench, tmp_path):
    (tmp_path / "summary.csv").write_text("key,value\npeak_bytes,1\n")
    (tmp_path / "cells.csv").write_text("name,value\nold,1\n")
    assert tensorbench.run("stunt", "--quiet", "--csv", tmp_path).stderr == ""
    assert "old" not in (tmp_path / "cells.csv").read_text()


def test_a_csv_export_that_fails_changes_no_file(tensorbench, tmp_path):
    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))

    tensorbench.run("stunt", "--csv", tmp_path)
    before = files_in(tmp_path)
    tensorbench.run("inspect", MODEL, "--csv", tmp_path, status=3, preexec_fn=limit_files)
    assert files_in(tmp_path) == before


@pytest.mark.parametrize(("everyone", "status"), [(True, 130), (False, 3)])
def test_sigterm_keeps_the_best_tree_and_the_export(tmp_path, everyone, status):
    command = [PROGRAM, "tree", NETWORK, "--optimize", "600", "--threads", "1", "--save", "t", "--json", "r"]
    with subprocess.Popen(
        command, cwd=tmp_path, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    ) as program:
        assert any(b"This will take" in line for line in program.stderr)
        [worker] = children_of(program.pid)
        if everyone:
            program.terminate()
        os.kill(worker, signal.SIGTERM)
        while everyone and program.poll() is None:
            program.terminate()
        assert program.wait() == status
    assert json.loads((tmp_path / "t").read_text())["path"]
    assert json.loads((tmp_path / "r").read_text())["tables"]["search"]["rows"]


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_job_that_must_be_killed_leaves_no_partial_folder(lingering, tmp_path, stop):
    program, _ = lingering("--act", "hang", "--out", tmp_path / "out")
    assert list(tmp_path.iterdir())
    program.send_signal(stop)
    program.wait()
    if stop == signal.SIGKILL:
        wait_until(lambda: not list(tmp_path.iterdir()))
    assert not list(tmp_path.iterdir())


@pytest.mark.skipif(not HAS_LIBTORCH, reason="needs LibTorch")
def test_a_killed_grow_leaves_no_partial_folder(tmp_path):
    training = ["--train-steps", "1e9", "--train-data", __file__, "--batch-size", "1", "--seq", "8"]
    command = [PROGRAM, "grow", "--base", MODEL, "--layers", "9", "--ckpt", tmp_path / "out", *training]
    with subprocess.Popen([*command, "--verify", "--n-batches", "1e6", "--threads", "1"]) as program:
        wait_until(lambda: program.poll() is not None or list(tmp_path.glob(".*/config.json")))
        os.kill(children_of(program.pid)[0], signal.SIGKILL)
    assert program.returncode == 3 and not list(tmp_path.iterdir())


@needs_window
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL, signal.SIGTERM])
def test_the_pdf_renderer_ends_with_the_command(tensorbench, tmp_path, stop):
    tensorbench.run("stunt", "--json", tmp_path / "r")
    os.mkfifo(tmp_path / "pipe")  # Holds the renderer until it is read.
    with subprocess.Popen([PROGRAM, "report", tmp_path / "r", "--pdf", tmp_path / "pipe"]) as program:
        wait_until(lambda: children_of(program.pid))
        [renderer] = children_of(program.pid)
        program.send_signal(stop)
        if stop == signal.SIGTERM:
            assert (tmp_path / "pipe").read_bytes().startswith(b"%PDF")
    assert program.returncode == (-stop if stop == signal.SIGKILL else 130)
    wait_until(lambda: not is_running(renderer))


@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
@pytest.mark.parametrize("command", ["--version", "stunt --json r", "stunt --json -"])
def test_a_failed_write_to_standard_output_is_an_error(tmp_path, command, redirection):
    result = subprocess.run(["sh", "-c", f'"$0" {command} {redirection}', PROGRAM], cwd=tmp_path)
    assert result.returncode == 3
    if command.endswith(" r"):
        assert json.loads((tmp_path / "r").read_text())["status"] == "ok"


def test_a_reader_may_close_the_pipe_early():
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer) as pipe:
        assert subprocess.run([PROGRAM, "stunt"], stdout=pipe).returncode == 0


def test_standard_output_may_be_named_as_the_report(tmp_path):
    with open(tmp_path / "r", "w") as file:
        subprocess.run([PROGRAM, "stunt", "--json", "/dev/stdout"], stdout=file, check=True)
    assert json.loads((tmp_path / "r").read_text())["status"] == "ok"


def test_a_long_log_keeps_its_start_and_its_end(tensorbench):
    log = tensorbench.report("stunt", "--act", "flood", "--count", 11_000)["log"]
    assert "line 0" in log and "line 10999" in log and "line 10500" not in log
    assert "[802 lines are left out]" in log and max(map(len, log)) < 4100


def test_file_names_do_not_steer_the_terminal(tensorbench, tmp_path):
    name = Path("a\x1b]0;title\x07\nb")
    tensorbench.run("stunt", "--json", name, cwd=tmp_path)
    shown = tensorbench.run("report", name, name, cwd=tmp_path).stdout
    assert shown.startswith("==> a ]0;title \\nb <==\n")
    assert "\x1b" not in tensorbench.refusal("report", name, "--json", name, cwd=tmp_path)
