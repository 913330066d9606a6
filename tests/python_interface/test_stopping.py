"""However a call ends, its job ends, and what it found is kept."""

import os
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import pytest
from support import is_running, wait_until

PRELUDE = """
import signal, sys, threading, tensorbench
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGUSR1, lambda *_: sys.exit())

def job():
    try:
        tensorbench.run("stunt", act=sys.argv[1], json="report.json")
    except BaseException as error:
        report = getattr(error, "report", None)
        print(type(error).__name__, report and (report["status"], len(report["tables"]["cells"]["rows"])))
"""
IN_A_THREAD = "signal.signal(signal.SIGINT, lambda *_: None); threading.Thread(target=job).start()"


def descendants(pid):
    found = []
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            if int(stat.read_text().rpartition(")")[2].split()[1]) == pid:
                found += [int(stat.parent.name), *descendants(int(stat.parent.name))]
    return found


@pytest.fixture
def start():
    """Gives a Python process whose job lingers, and the ids of the program, its worker and a helper."""
    started = []

    def begin(act="wait", code="job()"):
        command = [sys.executable, "-c", PRELUDE + code, act]
        caller = subprocess.Popen(command, stdout=subprocess.PIPE, text=True, start_new_session=True)
        started.append(caller)
        wait_until(lambda: len(descendants(caller.pid)) == 3)
        return caller, descendants(caller.pid)

    yield begin
    for caller in started:
        caller.kill()
        caller.communicate()


def last_words(caller, processes):
    said = caller.communicate(timeout=60)[0].strip()
    wait_until(lambda: not any(map(is_running, processes)))
    return said


@pytest.mark.parametrize("act", ["wait", "hang"])
@pytest.mark.parametrize("send", [os.kill, os.killpg], ids=["to Python alone", "from a terminal"])
def test_ctrl_c_stays_a_keyboard_interrupt(start, send, act):
    caller, processes = start(act)
    send(caller.pid, signal.SIGINT)
    assert last_words(caller, processes) == "KeyboardInterrupt ('cancelled', 3)"
    assert os.listdir() == ["report.json"]


def test_ctrl_c_stops_the_job_of_a_thread(start):
    caller, processes = start(code=IN_A_THREAD)
    os.killpg(caller.pid, signal.SIGINT)
    assert last_words(caller, processes) == "Stopped ('cancelled', 3)"


@pytest.mark.parametrize(
    ("number", "expected"), [(signal.SIGTERM, "Stopped ('cancelled', 3)"), (signal.SIGKILL, "RunFailed None")]
)
def test_a_signal_to_the_program(start, number, expected):
    caller, processes = start()
    os.kill(processes[0], number)
    assert last_words(caller, processes) == expected


@pytest.mark.parametrize(("number", "expected"), [(signal.SIGUSR1, "SystemExit None"), (signal.SIGKILL, "")])
def test_the_job_ends_with_its_caller(start, number, expected):
    caller, processes = start()
    caller.send_signal(number)
    assert last_words(caller, processes) == expected
    assert os.listdir() == ["report.json"]
