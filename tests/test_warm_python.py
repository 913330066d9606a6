"""The warm interpreter behaves as a new one does, since most script tests run on it."""

import os
import subprocess
import sys

import pytest
from support import is_running, wait_until

ECHO = "print(__name__, sys.argv, sys.path[0], os.getcwd(), os.environ['WORD'], input(), sys.prefix)"


@pytest.mark.parametrize("ending", ["", "sys.exit(5)", "sys.exit('why')", "os.kill(os.getpid(), 15)"])
def test_a_script_sees_and_leaves_the_same(warm_python, tmp_path, ending):
    (tmp_path / "script.py").write_text(f"import os, sys\n{ECHO}\n{ending}\n")
    options = {"cwd": tmp_path, "env": {**os.environ, "WORD": "é"}, "input": b"in\n", "capture_output": True}
    warm, cold = (
        subprocess.run([python, "-u", "script.py", "-B", "two words"], **options)
        for python in (warm_python, sys.executable)
    )
    assert (warm.returncode, warm.stdout, warm.stderr) == (cold.returncode, cold.stdout, cold.stderr)


@pytest.mark.parametrize(("variables", "is_warm"), [({}, True), ({"HF_HOME": "elsewhere"}, False)])
def test_a_variable_that_imports_read_gets_a_new_interpreter(warm_python, tmp_path, variables, is_warm):
    (tmp_path / "script.py").write_text("import sys\nprint('torch' in sys.modules)\n")
    printed = subprocess.check_output([warm_python, tmp_path / "script.py"], env={**os.environ, **variables})
    assert printed == f"{is_warm}\n".encode()


def test_killing_the_client_ends_the_script(warm_python, tmp_path):
    (tmp_path / "script.py").write_text("import os, time\nprint(os.getpid())\ntime.sleep(300)\n")
    with subprocess.Popen([warm_python, "-u", tmp_path / "script.py"], stdout=subprocess.PIPE) as client:
        script = int(client.stdout.readline())
        client.kill()
    wait_until(lambda: not is_running(script))
