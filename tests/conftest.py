"""Fixtures for the tests that drive the built programs."""

import os
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest
from support import HAS_LIBTORCH, Tensorbench

# Elsewhere, a test is skipped when the program says that it lacks the module.
collect_ignore = [] if HAS_LIBTORCH else ["gpus", "memory", "model", "overfit", "packaging"]


def pytest_configure(config):
    """Starts one warm interpreter for all workers, and makes it the active environment of every test."""
    if hasattr(config, "workerinput"):
        return
    # Not under tmp_path, because the path of a Unix socket is limited to about a hundred bytes.
    folder = tempfile.TemporaryDirectory()
    config.add_cleanup(folder.cleanup)
    # Traces are cached apart from the user's. Downloads from the Hub are not.
    user_cache = os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")
    os.environ.setdefault("HF_HOME", str(Path(user_cache, "huggingface")))
    os.environ["XDG_CACHE_HOME"] = folder.name
    stand_in = str(Path(__file__).with_name("warm_python.py"))
    program = Path(folder.name, "bin", "python")
    program.parent.mkdir()
    client = shlex.join([sys.executable, "-S", stand_in, "run", folder.name])
    program.write_text(f'#!/bin/sh\nexec {client} "$@"\n')
    program.chmod(0o755)
    server = subprocess.Popen(
        [sys.executable, "-u", stand_in, "serve", folder.name],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "OMP_NUM_THREADS": "1"},  # OpenMP's threads do not survive a fork.
    )
    config.add_cleanup(server.kill)
    assert server.stdout.readline() == b"ready\n"
    os.environ["VIRTUAL_ENV"] = folder.name


@pytest.fixture(scope="session")
def warm_python():
    """The interpreter that tests get by default, with PyTorch and transformers already imported."""
    return Path(os.environ["VIRTUAL_ENV"], "bin", "python")


@pytest.fixture
def cold_python(monkeypatch):
    """Makes a new interpreter the default, for tests of what Python imports or how its process ends."""
    monkeypatch.setenv("VIRTUAL_ENV", sys.prefix)
    return Path(sys.executable)


@pytest.fixture(scope="session")
def tensorbench():
    return Tensorbench()


@pytest.fixture(scope="session")
def cases():
    """The folder of conformance cases, which is not part of the project."""
    folder = os.environ.get("TENSORBENCH_CASES")
    if not folder:
        pytest.skip("TENSORBENCH_CASES is not set")
    return Path(folder)
