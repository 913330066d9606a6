"""What release 0.1.0 offered keeps working, and what it stored opens whole."""

import csv
import json
import os
import shutil

import pytest
import yaml
from released.stored import FOLDER, commands, keys_of, restricted
from support import BUILD, HAS_WINDOW

COMMANDS = commands()
REPORTS = sorted([*FOLDER.glob("reports/*.json"), *FOLDER.glob("window/history/*.json")])
FLAGS = [json.loads(line) for line in (FOLDER / "flags.jsonl").read_text().splitlines()]
# The figures that depend on neither the machine nor the clock.
FIGURES = {
    *("parameter_count", "parameters", "parameters_before", "parameters_after", "tensor_count"),
    *("val_loss", "loss_before", "loss_after", "matched", "tensors", "large", "room"),
}


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    shutil.copytree(FOLDER / "inputs", tmp_path / "inputs")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TENSORBENCH_PLUGIN_PATH", str(BUILD / "test-plugins-released"))


def stored_report(name):
    return json.loads((FOLDER / "reports" / f"{name}.json").read_text())


def saved_parameters(tensorbench, *arguments):
    tensorbench.run(*arguments, "--save-job", "saved.yaml")
    with open("saved.yaml") as file:
        return yaml.safe_load(file)["parameters"]


@pytest.mark.parametrize("tool", sorted({command.split()[0] for command, _ in FLAGS}))
def test_flags_and_defaults_keep_their_values(tensorbench, tool):
    for command, expected in FLAGS:
        if command.split()[0] == tool:
            saved = saved_parameters(tensorbench, *command.split())
            for name, value in expected.items():
                if str(value).startswith("/"):  # A job may hold a path in either form.
                    assert os.path.abspath(saved[name]) == value.replace("/home/user", os.getcwd()), command
                else:
                    assert saved.get(name) == value, (command, name)


@pytest.mark.parametrize("name", COMMANDS)
def test_a_job_keeps_its_status_keys_and_figures(tensorbench, name):
    status, arguments = COMMANDS[name]
    job = shutil.copy(FOLDER / "jobs" / f"{name}.yaml", "job.yaml")
    assert saved_parameters(tensorbench, "run", job) == saved_parameters(tensorbench, *arguments)
    result = tensorbench.run("run", job, "--json", "-", status=status)
    if status != 2:
        then, now = stored_report(name), json.loads(result.stdout)
        assert keys_of(then) - keys_of(now) == set()
        assert (now["format"], now["tool"], now["status"]) == (then["format"], then["tool"], then["status"])
        for key in FIGURES & then["summary"].keys():
            assert now["summary"][key] == pytest.approx(then["summary"][key], abs=1e-4), key


@pytest.mark.parametrize("path", REPORTS, ids=lambda path: path.stem)
def test_a_report_opens_whole(tensorbench, path):
    stored = json.loads(path.read_text())
    assert restricted(tensorbench.report("report", path, "--csv", "tables"), stored) == stored
    for name, table in stored["tables"].items():
        with open(f"tables/{name}.csv", newline="", encoding="utf-8-sig") as file:
            assert len(list(csv.reader(file))) == 1 + len(table["rows"])


@pytest.mark.skipif(not HAS_WINDOW, reason="needs Qt")
def test_an_old_report_is_compared_with_a_new_one(tensorbench, tmp_path):
    tensorbench.run(*COMMANDS["tree"][1], "--json", "new.json")
    tensorbench.run("report", FOLDER / "reports/tree.json", "new.json", "--pdf", "both.pdf")
    assert (tmp_path / "both.pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("flags", [[], ["--without-header"]], ids=["rebuilt", "not rebuilt"])
def test_a_plugin_gives_the_same_report(tensorbench, flags):
    then, now = stored_report("squares"), tensorbench.report("squares", *flags)
    for key in ("status", "answer", "warnings", "summary", "headlines", "charts", "text", "log", "tables"):
        assert restricted(now[key], then[key]) == then[key]
    assert now["environment"]["interface"] == 1
