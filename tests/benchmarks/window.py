"""Times the window's start, and its longest stalls with a million-point curve, a table of 100,000 rows, a
timeline of 500,000 blocks and a snapshot of a million events. The targets are 0.5 s for the start, 5 s to
open a timeline, and 100 ms for a stall. Needs Xvfb, and `cmake --build build -t window_stalls`."""

import mmap
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from snapshot import write_snapshot  # noqa: E402
from support import BUILD  # noqa: E402

ROUNDS = 7
WIDTH, HEIGHT = 1600, 1000


def seconds_to_first_paint(screen, environment):
    """From the launch until the empty, black screen has a light pixel in the window's job bar."""
    pixel = len(screen) - 4 * WIDTH * (HEIGHT - 850) + 4 * 900
    while screen[pixel] != 0:
        time.sleep(0.01)
    start = time.perf_counter()
    with subprocess.Popen([BUILD / "bin/tensorbench-gui"], env=environment) as window:
        while screen[pixel] == 0:
            assert window.poll() is None, "the window did not open"
            time.sleep(0.002)
        seconds = time.perf_counter() - start
        window.terminate()
    return seconds


def measure(home, display):
    environment = {**os.environ, "DISPLAY": display, "QT_QPA_PLATFORM": "xcb"}
    environment |= {f"XDG_{name}": home for name in ("DATA_HOME", "CONFIG_HOME", "RUNTIME_DIR")}
    with open(Path(home, "Xvfb_screen0"), "rb") as file:
        screen = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    start = statistics.median(seconds_to_first_paint(screen, environment) for _ in range(ROUNDS))
    print(f"{'start to first paint':34}{1000 * start:5.0f} ms")

    snapshot = Path(home, "snapshot.pickle")
    write_snapshot(snapshot)
    met = start < 0.5
    for subject in ([], ["blocks"], [snapshot]):
        output = subprocess.check_output([BUILD / "bin/window_stalls", *subject], env=environment, text=True)
        for name, milliseconds in (line.split("\t") for line in output.splitlines()):
            print(f"{name:34}{milliseconds:>5} ms")
            met &= int(milliseconds) < (5000 if name.endswith("time to open") else 100)
    return met


def main():
    with tempfile.TemporaryDirectory() as home:
        options = ["-displayfd", "1", "-noreset", "-screen", "0", f"{WIDTH}x{HEIGHT}x24", "-fbdir", home]
        with subprocess.Popen(["Xvfb", *options], stdout=subprocess.PIPE, text=True) as server:
            try:
                return measure(home, ":" + server.stdout.readline().strip())
            finally:
                server.terminate()


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
