"""Full and read-only disks, inputs that change while they are open, and exports that land on an input."""

import json
import os
import subprocess

import pytest
import torch
from safetensors.torch import save_file
from support import HAS_WINDOW, PROGRAM, RESOURCES, rows

EXAMPLES = RESOURCES / "examples"
OWN_MOUNTS = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]
# Each writes to disk/out.
WRITERS = {
    "export": ["inspect", EXAMPLES / "tiny-llama", "--export"],
    "tree": ["tree", EXAMPLES / "tree" / "circuit.json", "--save"],
    "sample": ["embed", "--shapes", "9 4", "--iters", "1", "--save-sample"],
    "json": ["inspect", EXAMPLES / "tiny-llama", "--json"],
    "pdf": ["inspect", EXAMPLES / "tiny-llama", "--pdf"],
    "job": ["inspect", EXAMPLES / "tiny-llama", "--save-job"],
    "csv": ["inspect", EXAMPLES / "tiny-llama", "--csv"],
    "grow": ["grow", "--base", EXAMPLES / "tiny-llama", "--layers", "9", "--ckpt"],
}
FAULTS = {
    "full": ("head -c 99999 /dev/zero >disk/filler 2>/dev/null", ("No space left", "its disk has 0 B free")),
    "read-only": ("mount -o remount,ro disk", ("Read-only file system",)),
}


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("writer", WRITERS)
def test_a_disk_that_takes_nothing_keeps_what_it_had(tmp_path, writer, fault):
    (tmp_path / "disk").mkdir()
    mount = "mount -t tmpfs -o size=64k tmpfs disk"
    if subprocess.run([*OWN_MOUNTS, "sh", "-c", mount], cwd=tmp_path).returncode != 0:
        pytest.skip("this system lets no test mount a file system")
    if writer == "pdf" and not HAS_WINDOW:
        pytest.skip("needs Qt")
    earlier = {"csv": "disk/out/summary.csv", "grow": "disk/out/config.json"}.get(writer, "disk/out")
    cause, messages = FAULTS[fault]
    steps = f"""{mount}; mkdir -p $(dirname {earlier}); echo earlier >{earlier}; {cause}
        "$@" disk/out --force; status=$?; cp -r disk after; exit $status"""
    command = [*OWN_MOUNTS, "sh", "-c", steps, "sh", PROGRAM, *WRITERS[writer]]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)

    assert result.returncode in ((2, 3) if fault == "full" else (2,)), result.stderr
    assert "disk/out" in result.stderr and any(message in result.stderr for message in messages)
    left = [path for path in (tmp_path / "after").rglob("*") if path.is_file() and path.name != "filler"]
    assert [path.read_text() for path in left] == ["earlier\n"]


def test_a_log_that_cannot_grow_ends_the_run(tensorbench):
    result = tensorbench.run("embed", "--shapes", "9 4", "--iters", 1, "--output", "/dev/full", status=3)
    assert "Is the disk full?" in result.stderr


def export_with_interruption(tmp_path, given, interrupt):
    """An export to a pipe holds the job, with its input open, until the pipe is read."""
    (tmp_path / "model").mkdir()
    save_file({"w": torch.ones(4 << 20)}, tmp_path / "model" / "model.safetensors")
    os.mkfifo(tmp_path / "pipe")
    command = [PROGRAM, "inspect", given, "--export", "pipe", "--json", "-"]
    with subprocess.Popen(command, cwd=tmp_path, stdout=subprocess.PIPE) as program:
        with open(tmp_path / "pipe", "rb") as pipe:
            interrupt(tmp_path / "model" / "model.safetensors")
            pipe.read()
        return json.load(program.stdout)


@pytest.mark.parametrize("given", ["model", "model/model.safetensors"])
def test_an_input_that_is_cut_short_is_named_and_the_rows_are_kept(tmp_path, given):
    report = export_with_interruption(tmp_path, given, lambda path: os.truncate(path, 100))
    assert report["status"] == "failed" and len(rows(report, "tensors")) == 1
    assert report["error"].startswith(
        "model/model.safetensors was cut short while it was open, from 16 MiB to 100 B"
    )


def test_an_input_that_is_saved_over_gets_a_warning(tmp_path):
    def save_over(path):
        with open(path, "r+b") as file:
            file.seek(-4, os.SEEK_END)
            file.write(bytes(4))
        os.utime(path, (1, 1))  # The clock of a file system is coarse.

    report = export_with_interruption(tmp_path, "model/model.safetensors", save_over)
    assert report["status"] == "ok" and "was written to while it was open" in report["warnings"][0]


def test_an_input_that_is_replaced_by_renaming_is_read_as_it_was(tmp_path):
    def replace(path):
        (tmp_path / "new").write_text("other")
        (tmp_path / "new").replace(path)

    report = export_with_interruption(tmp_path, "model/model.safetensors", replace)
    assert (report["status"], report["warnings"]) == ("ok", [])


def test_csv_files_spare_the_shapes_beside_them(tensorbench, tmp_path):
    (tmp_path / "shapes.csv").write_text("name,rows,dim\nuser,9,4\n")
    tensorbench.run("embed", "--shapes-file", "shapes.csv", "--dry-run", "--csv", ".", cwd=tmp_path)
    assert (tmp_path / "shapes.csv").read_text() == "name,rows,dim\nuser,9,4\n"
    assert (tmp_path / "shapes-table.csv").read_text().splitlines()[1] == "9,4,,user"


def test_a_report_never_replaces_a_part_of_the_model_or_its_job(tensorbench, model):
    assert "overwritten" in tensorbench.refusal("inspect", model, "--json", model / "config.json")
    assert "overwritten" in tensorbench.refusal(
        "inspect", model / "model.safetensors", "--json", model / "config.json"
    )
    (model / "larger.yaml").write_text("num_hidden_layers: 9")
    larger = "--config", model / "larger.yaml", "--json", model / "larger.yaml"
    assert "overwritten" in tensorbench.refusal("grow", "--base", model, "--plan", *larger)
    tensorbench.run("inspect", model, "--save-job", model / "job.yaml")
    assert "overwritten" in tensorbench.refusal("run", model / "job.yaml", "--json", model / "job.yaml")
    for _ in range(2):
        tensorbench.run("run", model / "job.yaml", "--json", model / "report.json")
