"""Runs the command line as a user would."""

import json
import os
import re
import resource
import subprocess
import time
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
BUILD = Path(os.environ.get("TENSORBENCH_BUILD", ROOT / "build"))
PROGRAM = BUILD / "bin" / "tensorbench"
PACKAGES = BUILD / "lib" / "tensorbench" / "python"
RESOURCES = ROOT / "resources"
HAS_WINDOW = (BUILD / "bin" / "tensorbench-gui").exists()
HAS_LIBTORCH = (BUILD / "lib" / "tensorbench" / "libtorch").exists()
TORCH_VERSION_FILE = BUILD / "lib" / "tensorbench" / "libtorch" / "version.py"
HAS_CUDA_13_BUILD = TORCH_VERSION_FILE.exists() and "+cu13" in TORCH_VERSION_FILE.read_text()
IS_SANITIZED = PROGRAM.exists() and b"__asan_init" in PROGRAM.read_bytes()


class Tensorbench:
    def __init__(self, program=PROGRAM):
        self.program = program

    def run(self, *arguments, status=0, env=None, **options):
        """Runs to the end and asserts the exit status, or one of several."""
        result = subprocess.run(
            [self.program, *map(str, arguments)],
            capture_output=True,
            text=True,
            env={**os.environ, **{key: str(value) for key, value in (env or {}).items()}},
            timeout=900,
            **options,
        )
        # The job's own process fails apart from the program, and the test may be expecting a failure.
        assert "Sanitizer" not in result.stderr and ": runtime error: " not in result.stderr, result.stderr
        if not HAS_LIBTORCH and "this build cannot run that part" in result.stderr:
            pytest.skip("needs LibTorch")
        assert result.returncode in (status if isinstance(status, tuple) else [status]), (
            f"exit status {result.returncode}\n{result.stderr}"
        )
        return result

    def report(self, *arguments, **options):
        """Without embed's warning that the mean and the median differ, which depends on the load."""
        report = json.loads(self.run(*arguments, "--json", "-", **options).stdout)
        if arguments[0] == "embed":
            report["warnings"] = [text for text in report["warnings"] if not re.search("mean.*median", text)]
        return report

    def refusal(self, *arguments, **options):
        """The message for input that must be refused."""
        return self.run(*arguments, status=2, **options).stderr


def cap_memory():
    """For preexec_fn: 2 GB, for the program and for its job."""
    if not IS_SANITIZED:  # AddressSanitizer reserves terabytes.
        resource.setrlimit(resource.RLIMIT_AS, (2 * 10**9, 2 * 10**9))


def rows(report, table):
    """A report's table as a list of dicts."""
    names = [column["name"] for column in report["tables"][table]["columns"]]
    return [dict(zip(names, row, strict=True)) for row in report["tables"][table]["rows"]]


def wait_until(condition, seconds=60):
    """Waits for something that must happen. The limit only keeps a fault from hanging the tests."""
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.05)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False
