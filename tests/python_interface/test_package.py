"""Importing the package, finding its programs, and the console scripts."""

import ast
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from support import PROGRAM, ROOT

SOURCE = ROOT / "python/tensorbench"


def python(*arguments, path=None, **variables):
    environment = {**os.environ, **variables, **({"PYTHONPATH": str(path)} if path else {})}
    return subprocess.run([sys.executable, *arguments], env=environment, capture_output=True, text=True)


def install(folder, programs=None, script='echo "$0"'):
    """Copies the package into `folder`, with stand-ins for the programs."""
    shutil.copytree(SOURCE, Path(folder, "tensorbench"), ignore=shutil.ignore_patterns("engine"))
    for program in map(Path, programs or []):
        program.parent.mkdir(parents=True, exist_ok=True)
        program.write_text(f"#!/bin/sh\n{script}\n")
        program.chmod(0o755)


def test_importing_loads_nothing_else():
    code = "import sys; before = set(sys.modules); import tensorbench; print(set(sys.modules) - before)"
    assert python("-c", code).stdout == "{'tensorbench'}\n"


def test_it_needs_no_other_package():
    code = "from tensorbench import *; print(TreeOptimizer()(['ab', 'b'], 'a', {'a': 2, 'b': 2}))"
    assert python("-S", "-c", code).stdout == "[(0, 1)]\n"


def test_the_syntax_is_that_of_python_3_9():
    for file in SOURCE.glob("*.py"):
        assert ast.parse(file.read_text(), feature_version=(3, 9)).body


def test_the_version_is_the_projects():
    version = re.search(r"project\(Tensorbench VERSION (\S+)", (ROOT / "CMakeLists.txt").read_text())[1]
    assert python("-c", "import tensorbench; print(tensorbench.__version__)").stdout == version + "\n"


@pytest.mark.parametrize(
    ("folder", "programs"),
    [
        ("site", "site/tensorbench/_installed/bin"),
        ("my prefix/lib/tensorbench/python", "my prefix/bin"),
        ("checkout/python", "checkout/build/bin"),
    ],
)
def test_each_layout_finds_its_own_program(tmp_path, folder, programs):
    install(folder, [f"{programs}/tensorbench"])
    Path("checkout").mkdir(exist_ok=True)
    Path("checkout/CMakeLists.txt").touch()
    Path("link").symlink_to(folder)
    for path in (folder, "link"):
        found = python("-m", "tensorbench", path=path).stdout.strip()
        assert Path(found).resolve() == (tmp_path / programs / "tensorbench").resolve()


def test_a_build_tree_wins_over_the_checkout_that_it_links_to(tmp_path):
    install("python", ["build/bin/tensorbench", "other/bin/tensorbench"])
    Path("CMakeLists.txt").touch()
    Path("other/lib/tensorbench").mkdir(parents=True)
    Path("other/lib/tensorbench/python").symlink_to(tmp_path / "python")
    found = python("-m", "tensorbench", path="other/lib/tensorbench/python").stdout
    assert found.endswith("/other/bin/tensorbench\n")


def test_a_missing_program_is_named():
    install("site")
    on_path = {"path": "site", "PATH": str(PROGRAM.parent)}
    script = python("-m", "tensorbench", **on_path)
    assert script.returncode == 3 and re.fullmatch(r"error: .*bin/tensorbench is missing.*\n", script.stderr)
    code = "import tensorbench; print(hasattr(tensorbench, '__version__')); tensorbench.run('tree')"
    call = python("-c", code, **on_path)
    assert call.stdout == "False\n" and re.search("tensorbench.RunFailed: .* is missing", call.stderr)


def test_a_program_that_cannot_start_is_no_failed_check():
    install("site", ["site/tensorbench/_installed/bin/tensorbench"], "echo GLIBC not found >&2; exit 1")
    call = python("-c", "import tensorbench; tensorbench.run('tree')", path="site")
    assert call.stderr.endswith("tensorbench.RunFailed: GLIBC not found\n")


def test_the_window_gets_its_arguments_and_gives_its_status():
    programs = [f"site/tensorbench/_installed/bin/{name}" for name in ("tensorbench", "tensorbench-gui")]
    install("site", programs, 'printf "%s|" "${0##*/}" "$@"; exit 7')
    code = "from tensorbench.__main__ import window; window()"
    result = python("-c", code, "a b", "", "-c", path="site")
    assert (result.returncode, result.stdout) == (7, "tensorbench-gui|a b||-c|")
    os.remove(programs[1])
    assert "has no window" in python("-c", code, path="site").stderr


@pytest.mark.parametrize(
    "given", [{}, {"LC_CTYPE": "C"}, {"LC_CTYPE": "C.UTF-8"}, {"TENSORBENCH_PYTHON": "x"}]
)
def test_the_program_gets_the_users_environment(given):
    install("site", ["site/tensorbench/_installed/bin/tensorbench"], "exec /usr/bin/env")
    environment = {"PYTHONPATH": "site", **given}
    printed = subprocess.check_output([sys.executable, "-m", "tensorbench"], env=environment, text=True)
    seen = dict(line.split("=", 1) for line in printed.splitlines())
    assert seen.get("LC_CTYPE") == given.get("LC_CTYPE")
    assert seen["TENSORBENCH_PYTHON"] == given.get("TENSORBENCH_PYTHON", sys.executable)


def test_a_run_offers_its_interpreter():
    install("site", ["site/tensorbench/_installed/bin/tensorbench"], 'printf %s "$TENSORBENCH_PYTHON" > seen')
    python("-c", "import tensorbench; tensorbench.run('tree')", path="site")
    assert Path("seen").read_text() == sys.executable


@pytest.mark.parametrize(("name", "number"), [("PIPE", 13), ("XFSZ", 25)])
def test_the_program_does_not_inherit_ignored_signals(name, number):
    install("site", ["site/tensorbench/_installed/bin/tensorbench"], f"ulimit -c 0; kill -{name} $$")
    assert python("-m", "tensorbench", path="site").returncode == -number
