import subprocess

import pytest
from support import BUILD, PROGRAM


@pytest.fixture(autouse=True)
def stunt_plugin(monkeypatch):
    monkeypatch.setenv("TENSORBENCH_PLUGIN_PATH", str(BUILD / "test-plugins"))


@pytest.fixture
def lingering():
    """Starts a job that lingers. Gives the program, and the ids of its worker and that one's helper."""
    started = []

    def start(*arguments):
        command = [PROGRAM, "stunt", "--json", "-", *arguments]
        program = subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
        started.append(program)
        said = []
        for line in program.stderr:
            if line.startswith("lingering"):
                return program, [int(word) for word in line.split()[1:]]
            said.append(line)
        pytest.fail("".join(said))

    yield start
    for program in started:
        program.kill()
        program.communicate()
