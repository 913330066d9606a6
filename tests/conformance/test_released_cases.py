"""The commands, reports, jobs and history of release 0.1.0."""

import json
import os
import shutil
import subprocess

from released.stored import keys_of, restricted
from support import PROGRAM


def test_commands_keep_their_exit_statuses(cases, warm_python, tmp_path):
    for name in ("inputs", "reports", "jobs"):
        shutil.copytree(cases / "released" / name, tmp_path / name)
    (tmp_path / "out").mkdir()
    (tmp_path / "shared").mkdir()
    (tmp_path / "shared/cases").symlink_to(cases.resolve())
    environment = {**os.environ, "PATH": f"{PROGRAM.parent}:{os.environ['PATH']}"}
    lines = (cases / "released/commands.txt").read_text().splitlines()
    changed = []
    for status, command in (line.split("\t") for line in lines if line and not line.startswith("#")):
        command = command.replace("~/.local/share/tensorbench/venv", str(warm_python))
        options = {"cwd": tmp_path, "env": environment, "stdin": subprocess.DEVNULL, "timeout": 900}
        result = subprocess.run(["bash", "-c", command], capture_output=True, text=True, **options)
        if result.returncode != int(status):
            changed.append(f"{result.returncode}, not {status}: {command}\n{result.stderr}")
    assert not changed, "\n".join(changed)

    for path in (tmp_path / "reports").iterdir():
        then, now = (json.loads(file.read_text()) for file in (path, tmp_path / "out" / path.name))
        assert keys_of(then) - keys_of(now) == set(), path.name


def test_reports_and_history_open_whole(tensorbench, cases):
    paths = [*cases.glob("released/reports/*.json"), *cases.glob("released/window/history/*.json")]
    assert paths
    for path in paths:
        stored = json.loads(path.read_text())
        assert restricted(tensorbench.report("report", path), stored) == stored, path.name
