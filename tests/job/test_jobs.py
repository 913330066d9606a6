"""Job files, cancelling, and plugins that are broken."""

import json
import shutil
import signal

import pytest
from support import BUILD, RESOURCES, is_running, rows, wait_until


def test_a_saved_job_repeats_the_run_from_any_folder(tensorbench, tmp_path):
    (tmp_path / "daten é 模型.txt").write_text("content")
    flags = ["stunt", "daten é 模型.txt", "--note", "007: 'a' \"b\" #c\nd", "--rate", "0.1", "--no-tidy"]
    flags += ["--sizes", "1", "2", "--override", "a=b c", "--limit", "24g"]
    direct = tensorbench.report(*flags, cwd=tmp_path)
    tensorbench.run(*flags, "--save-job", "job.yaml", cwd=tmp_path)
    repeated = tensorbench.report("run", tmp_path / "job.yaml", cwd="/")
    assert repeated["parameters"] == {**direct["parameters"], "file": str(tmp_path / "daten é 模型.txt")}
    assert repeated["summary"] == direct["summary"]


def test_a_saved_job_moves_with_its_project(tensorbench, tmp_path):
    old = tmp_path / "old"
    shutil.copytree(RESOURCES / "examples" / "tiny-llama", old / "models" / "base")
    (old / "larger.yaml").write_text("num_hidden_layers: 9")
    flags = ["--base", old / "models" / "base", "--config", "larger.yaml", "--ckpt", "out"]
    tensorbench.run("grow", *flags, "--save-job", "jobs/grow.yaml", cwd=old)
    new = old.rename(tmp_path / "new")
    (tmp_path / "larger.yaml").write_text("num_hidden_layers: 7")
    assert tensorbench.report("run", "new/jobs/grow.yaml", cwd=tmp_path)["warnings"] == []
    assert json.loads((new / "out" / "config.json").read_text())["num_hidden_layers"] == 9


def test_a_saved_job_keeps_other_paths_and_names_as_they_are(tensorbench, tmp_path):
    (tmp_path / "deep" / "jobs").mkdir(parents=True)
    (tmp_path / "link").symlink_to("deep/jobs")
    (tmp_path / "input").write_text("content")
    for given, job, saved in [
        ("input", "job.yaml", "input"),
        ("org/name", "deep/job.yaml", "org/name"),
        ("input", "link/job.yaml", tmp_path / "input"),
        ("/proc/version", "job.yaml", "/proc/version"),
    ]:
        tensorbench.run("stunt", given, "--save-job", job, cwd=tmp_path)
        assert f'  file: "{saved}"\n' in (tmp_path / job).read_text()


def test_a_path_is_looked_for_beside_the_job_and_then_in_the_working_folder(tensorbench, tmp_path):
    (tmp_path / "jobs").mkdir()
    (tmp_path / "jobs" / "job.yaml").write_text("tool: stunt\nparameters: {file: input}")
    (tmp_path / "input").write_text("here")
    report = tensorbench.report("run", "jobs/job.yaml", cwd=tmp_path)
    assert report["summary"]["content"] == "here" and "working folder" in report["warnings"][0]
    (tmp_path / "jobs" / "input").write_text("beside")
    report = tensorbench.report("run", "jobs/job.yaml", cwd=tmp_path)
    assert (report["summary"]["content"], report["warnings"]) == ("beside", [])


def test_run_repeats_a_report(tensorbench, tmp_path):
    (tmp_path / "input").write_text("first")
    tensorbench.run("stunt", "input", "--sizes", 1, 2, "--no-tidy", "--json", "out/r.json", cwd=tmp_path)
    (tmp_path / "input").write_text("second")
    again = tensorbench.report("run", "out/r.json", cwd=tmp_path)
    assert again["parameters"] == json.loads((tmp_path / "out" / "r.json").read_text())["parameters"]
    assert again["summary"]["content"] == "second"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        "# mine\r\ntool: stunt\r\n\r\nparameters:\r\n  file: é.txt\r\n  Count: 1e3\r\n  switch: true\r\n"
        "  override: {a: {b: 1}}\r\n",
        '{"tool": "STUNT", // mine\n"parameters": {"file": "é.txt", "count": 1000.0, "switch": "on",'
        ' "override": ["a.b=1",],},}',
    ],
    ids=["yaml", "json"],
)
def test_job_files_open_as_people_save_them(tensorbench, tmp_path, text, encoding):
    (tmp_path / "é.txt").write_text("beside the job")
    (tmp_path / "job").write_bytes(text.encode(encoding))
    report = tensorbench.report("run", tmp_path / "job")
    assert [report["parameters"][key] for key in ("count", "switch", "override")] == [1000, "on", ["a.b=1"]]
    assert report["summary"]["content"] == "beside the job"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("tool: stunt\nparamters: {}", "Did you mean 'parameters'?"),
        ("tool: stunt\nparameters: {cont: 1}", "Did you mean 'count'?"),
        ("tool: stunt\nparameters: [1]", "'key: value' pairs"),
        ("format: 2\ntool: stunt", "later release"),
        ("tool: stunt\nparameters:\n  a: [1\n", "line"),
        ("", "empty"),
        ("tool: stunt\nparameters: {}\nParameters: {count: 1}", "given twice"),
        ("tool: stunt\nparameters: {count: 1, Count: 2}", "two values"),
        ('{"tool": "stunt", "parameters": {}},\n"count": 1}', "line 1"),
        ("tol: stunt", "Did you mean 'tool'?"),
        ("format: 1e30\ntool: stunt", "whole number"),
        ("tool: stunt\nparameters:\n  count: 1\n\trate: 2", "line 4, 'rate: 2': it is indented with a tab"),
    ],
)
def test_a_faulty_job_file_is_named(tensorbench, tmp_path, text, message):
    (tmp_path / "job.yaml").write_text(text)
    refusal = tensorbench.refusal("run", tmp_path / "job.yaml")
    assert message in refusal and "job.yaml" in refusal


@pytest.mark.parametrize("act", ["wait", "hang"])
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_cancelling_keeps_the_rows_and_leaves_no_process(lingering, act, stop):
    program, pids = lingering("--act", act)
    program.send_signal(stop)
    report = json.loads(program.stdout.read())
    assert (program.wait(), report["status"], len(rows(report, "cells"))) == (130, "cancelled", 3)
    wait_until(lambda: not any(map(is_running, pids)))


@pytest.mark.parametrize("act", ["wait", "hang"])
def test_killing_the_program_leaves_no_process(lingering, act):
    program, pids = lingering("--act", act)
    assert all(map(is_running, pids))
    program.kill()
    wait_until(lambda: not any(map(is_running, pids)))


@pytest.mark.parametrize(
    ("manifest", "message"),
    [
        ("name: odd\nparameters: [{name: a, type: intger}]", "Did you mean 'integer'?"),
        ("name: odd\nparameters: [{name: a, type: integer, slider: [8, 2]}]", "two positive ends"),
        ("name: odd\nparameters: [{name: a, clears_example: [b]}]", "'a' clears 'b', which is not a"),
        ("name: odd\ngroups: {Main: [a]}", "the group 'Main' lists 'a', which is not a"),
        ("name: odd\ntimed: [not a]", "'timed' names 'a', which is not a"),
        ("name: odd\ninterface: 2", "Update Tensorbench"),
        ("name: odd", "odd.so is missing"),
        ("name: report", "already is a command"),
    ],
)
def test_a_broken_plugin_is_reported_and_skipped(tensorbench, tmp_path, manifest, message):
    shutil.copytree(BUILD / "test-plugins" / "stunt", tmp_path / "stunt")
    (tmp_path / "odd").mkdir()
    (tmp_path / "odd" / "tool.yaml").write_text(manifest)
    result = tensorbench.run("--help", env={"TENSORBENCH_PLUGIN_PATH": tmp_path})
    assert message in result.stderr
    assert "stunt" in result.stdout and "odd" not in result.stdout


def test_a_module_that_cannot_load_is_named(tensorbench, tmp_path):
    (tmp_path / "tool.yaml").write_text("name: odd")
    (tmp_path / "odd.so").write_text("not a library")
    environment = {"TENSORBENCH_PLUGIN_PATH": tmp_path}
    assert "cannot be loaded" in tensorbench.refusal("odd", env=environment)
    assert "cannot be loaded" in tensorbench.run("doctor", status=1, env=environment).stdout
