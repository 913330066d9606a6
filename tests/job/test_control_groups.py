"""The memory that a job may use, with made-up control group files in a mount namespace of the test's own."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support import PROGRAM

OWN_MOUNTS = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() else [])]


@pytest.mark.parametrize(
    ("controller", "limit_file"), [("memory", "memory.limit_in_bytes"), ("", "memory.max")], ids=["v1", "v2"]
)
def test_the_limit_is_that_of_the_jobs_own_group(tmp_path, controller, limit_file):
    lines = [line.split(":", 2) for line in Path("/proc/self/cgroup").read_text().splitlines()]
    groups = [path for _, controllers, path in lines if controller in controllers.split(",")]
    mount = f"mount --bind {tmp_path} /sys/fs/cgroup"
    if not groups or subprocess.run([*OWN_MOUNTS, "sh", "-c", mount]).returncode != 0:
        pytest.skip("this system lacks that version of control groups, or lets no test mount")
    own = tmp_path / controller / groups[0].lstrip("/")
    own.mkdir(parents=True, exist_ok=True)
    (tmp_path / controller / limit_file).write_text(f"{2**62}\n")
    (own / limit_file).write_text(f"{2**29}\n")
    command = [*OWN_MOUNTS, "sh", "-c", f'{mount} && "$0" stunt --json -', PROGRAM]
    report = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)
    assert report["environment"]["memory_bytes"] == 2**29
