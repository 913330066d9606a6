"""Remote runs, against a real sshd and a real Slurm."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from pathlib import Path

import pytest
from job.servers import LOOPBACK, free_port, slurm_cluster, slurm_output, ssh_server
from support import BUILD, PROGRAM, RESOURCES, is_running, rows, wait_until

AWKWARD = 'it\'s a "name" $(touch pwned); `x`'


@pytest.fixture(scope="module")
def folder():
    # Short, because the path of a Unix socket is limited to about a hundred bytes.
    with tempfile.TemporaryDirectory() as name:
        yield Path(name)


@pytest.fixture(scope="module")
def ssh(folder):
    environment = {"TENSORBENCH_PLUGIN_PATH": BUILD / "test-plugins", "SLURM_CONF": folder / "slurm.conf"}
    with ssh_server(folder, environment) as options:
        yield {"host": LOOPBACK, "ssh_options": options}


@pytest.fixture(scope="module")
def slurm(folder):
    with slurm_cluster(folder):
        yield {"slurm": True}


@pytest.fixture
def define(folder, tmp_path, monkeypatch):
    """Defines the target `far`."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.setenv("SLURM_CONF", str(folder / "slurm.conf"))
    (tmp_path / "tensorbench").mkdir()

    def write(settings, **more):
        target = {"program": str(PROGRAM), **settings, **more}
        (tmp_path / "tensorbench" / "targets.yaml").write_text(json.dumps({"far": target}))

    return write


@pytest.fixture(params=["ssh", "slurm", "ssh+slurm"])
def route(request):
    return {
        key: value
        for part in request.param.split("+")
        for key, value in request.getfixturevalue(part).items()
    }


def script(path, body):
    path.write_text(f"#!/bin/sh\n{body}\n")
    path.chmod(0o755)
    return str(path)


def test_a_job_runs_there_with_its_inputs_past_a_banner(tensorbench, define, route, tmp_path):
    banner = """echo '{"event": "finished"}'; printf 'Last login: never'"""
    define(route, program=script(tmp_path / AWKWARD, f'{banner}; exec {shlex.quote(str(PROGRAM))} "$@"'))
    (tmp_path / "in" / AWKWARD / "inner").mkdir(parents=True)
    (tmp_path / "in" / AWKWARD / "inner" / "part.txt").write_text("sent along")
    report = tensorbench.report("stunt", AWKWARD, "--note", AWKWARD, "--on", "far", cwd=tmp_path / "in")
    assert report["summary"]["content"] == "sent along"
    assert report["environment"]["target"] == "far"
    assert "Last login: never" in report["log"]
    assert report["tables"] == tensorbench.report("stunt")["tables"]
    assert not list(tmp_path.rglob("pwned")) and not (Path.home() / "pwned").exists()


def sent(report):
    return {line.split()[1] for line in report["log"] if line.startswith("Sending ")}


def test_only_what_the_job_reads_is_sent(tensorbench, define, ssh, tmp_path):
    define(ssh)
    model = shutil.copytree(RESOURCES / "examples" / "tiny-llama", tmp_path / "run" / "checkpoint-2")
    wanted = {f"run/checkpoint-2/{file.name}" for file in model.iterdir()}
    shutil.copytree(model, tmp_path / "run" / "checkpoint-1")
    for name in (".env", ".git/config", "notes.txt", "optimizer.pt", "modeling.py"):
        (model / name).parent.mkdir(exist_ok=True)
        (model / name).write_text("private")
    files = {
        "larger.yaml": "num_hidden_layers: 9",
        "words.json": "{}",
        "code/train.py": "import layers\nfrom parts.attention import Attention  # import secrets",
        "code/layers.py": "import norms, torch",
        "code/norms.py": "",
        "code/parts/attention.py": "",
    }
    for name, text in {**files, "code/secrets.py": "", "code/parts/notes.txt": ""}.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    flags = ["--config", "larger.yaml", "--tokenizer", "words.json", "--script", "code/train.py", "--plan"]
    report = tensorbench.report("grow", "--base", "run", *flags, "--on", "far", cwd=tmp_path)
    assert sent(report) == {*wanted, *files} and "9 layers" in report["answer"]


def test_a_folder_of_data_is_sent_without_its_hidden_files(tensorbench, define, ssh, tmp_path):
    # A login that starts tmux or a shell would refuse any other command.
    (tmp_path / "config").write_text("RemoteCommand false\n")
    define(ssh, ssh_options=[*ssh["ssh_options"], "-F", str(tmp_path / "config")])
    for name in ("inner/part.txt", ".env", ".git/config"):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text("content")
    assert sent(tensorbench.report("stunt", "in", "--on", "far", cwd=tmp_path)) == {"in/inner/part.txt"}


def test_an_output_on_the_target_obeys_the_rule(tensorbench, define, ssh, tmp_path):
    define(ssh)
    mine = tmp_path / "mine"
    mine.write_text("precious")
    command = ["tree", "--equation", "a,a->", "--shapes", 2, 2, "--save", mine, "--on", "far"]
    assert "--force" in tensorbench.refusal(*command)
    tensorbench.run(*command, "--force")
    assert "never overwritten" in tensorbench.refusal("tree", mine, "--save", mine, "--on", "far")


def test_a_large_input_is_named_and_not_sent(tensorbench, define, ssh, tmp_path):
    define(ssh)
    (tmp_path / "big" / "inner").mkdir(parents=True)
    (tmp_path / "big" / "inner" / "part.txt").write_text("read in place")
    (tmp_path / "big" / "weights").write_bytes(bytes(17 << 20))
    report = tensorbench.report("stunt", tmp_path / "big", "--on", "far")
    assert report["summary"]["content"] == "read in place"
    assert any("read from that path" in line for line in report["log"])


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_the_remote_job_ends_with_its_caller(lingering, define, route, stop):
    define(route)
    program, pids = lingering("--act", "hang", "--on", "far")
    program.send_signal(stop)
    assert program.wait() == (130 if stop == signal.SIGINT else -stop)
    wait_until(lambda: not any(map(is_running, pids)))


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
@pytest.mark.parametrize("route", ["slurm", "ssh+slurm"], indirect=True)
def test_a_queued_job_leaves_the_queue_with_its_caller(define, route, folder, stop):
    def queued():
        return slurm_output(folder / "slurm.conf", "squeue", "-h", "-p", "closed")

    define(route, srun_options=["--partition=closed"])
    with subprocess.Popen([PROGRAM, "stunt", "--on", "far", "--quiet"]) as program:
        try:
            wait_until(queued)
        finally:
            program.send_signal(stop)
    wait_until(lambda: not queued())


def test_a_lost_connection_keeps_the_rows(lingering, define, ssh):
    define(ssh)
    program, pids = lingering("--act", "wait", "--on", "far")
    children = subprocess.check_output(["pgrep", "-P", str(program.pid)])
    os.kill(int(children), signal.SIGKILL)
    report = json.loads(program.stdout.read())
    assert program.wait() == 3
    assert "connection to 'far' was lost" in report["error"] and len(rows(report, "cells")) == 3
    wait_until(lambda: not any(map(is_running, pids)))


def test_a_missing_program_is_named(tensorbench, define, route):
    define(route, program="/nowhere/tensorbench")
    message = tensorbench.run("stunt", "--on", "far", "--quiet", status=3).stderr
    assert "did not start on 'far'" in message and "/nowhere/tensorbench" in message


def test_an_srun_that_fails_at_once_never_hangs_the_job(tensorbench, define, tmp_path):
    """The shell around srun is still starting its other half, so this is a race. It is run many times."""
    (tmp_path / "srun").symlink_to(shutil.which("false"))
    define({"slurm": True})
    path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    for _ in range(100):
        assert "did not start" in tensorbench.run("stunt", "--on", "far", status=3, env=path).stderr


def test_a_mismatched_program_is_refused(tensorbench, define, ssh, tmp_path):
    hello = json.dumps({"event": "hello", "protocol": 99, "version": "9.0.0"})
    define(ssh, program=script(tmp_path / "later", f"echo '{hello}'; cat"))
    assert "has Tensorbench 9.0.0" in tensorbench.refusal("stunt", "--on", "far")


def test_a_refused_connection_is_named(tensorbench, define, ssh):
    define(ssh, ssh_options=["-F", "none", "-p", free_port()])
    assert "Connection refused" in tensorbench.run("stunt", "--on", "far", "--quiet", status=3).stderr


def test_a_mistyped_target_or_key_is_named(tensorbench, define):
    define({"host": LOOPBACK})
    assert "Did you mean 'far'?" in tensorbench.refusal("stunt", "--on", "fra")
    define({"hots": LOOPBACK})
    assert "Did you mean 'host'?" in tensorbench.refusal("stunt", "--on", "far")
