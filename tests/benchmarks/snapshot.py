"""Times `memory` on a simulated snapshot of a million events, in turn with Python's pickle.load.

    python tests/benchmarks/snapshot.py [FILE]

FILE is written if it does not exist. As in PyTorch's snapshots, each event has a list of about 60 frames, and
the frames are shared. The target is 5 s with the timeline. Every figure is the best of three runs.
"""

import os
import pickle
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from simulated_gpu import Gpu, simulate  # noqa: E402
from support import PROGRAM  # noqa: E402

EVENTS = 1_000_000
TARGET_SECONDS = 5


def write_snapshot(path):
    gpu = Gpu()
    training = simulate.Training(gpu, layers=24)
    for _ in range(4):
        start = len(gpu.history)
        gpu.free([training.step()], simulate.in_loop(24))
    # The last step leaves the allocator as it found it, so it can be repeated.
    events = list(gpu.history)
    step = events[start:]
    events += step * -(-(EVENTS - len(events)) // len(step))
    stacks = [
        [
            simulate.frame("??", 0, f"at::native::kernel_{kernel}_{depth}(at::Tensor const&)")[0]
            for depth in range(56)
        ]
        for kernel in range(101)
    ]
    trace = []
    for number, event in enumerate(events):
        # The two events of a free share one list.
        if event["action"] != "free_completed":
            frames = stacks[number % len(step) % len(stacks)] + event["frames"]
        trace.append(
            event
            | {
                "frames": frames,
                "time_us": 1783874495854988 + number,
                "compile_context": "N/a".upper(),
                "user_metadata": "",
            }
        )
    with path.open("wb") as file:
        pickle.dump({"segments": gpu.segments, "device_traces": [trace]}, file)


def seconds(*command):
    """On the clock, and of the processors."""
    start, busy = time.perf_counter(), sum(os.times()[2:4])
    subprocess.run(command, check=True, capture_output=True)
    return time.perf_counter() - start, sum(os.times()[2:4]) - busy


def main(folder):
    path = Path(sys.argv[1]) if len(sys.argv) > 1 else folder / "snapshot.pickle"
    if not path.exists():
        write_snapshot(path)
    load = "import gc, os, pickle, sys; gc.disable(); _ = pickle.load(open(sys.argv[1], 'rb')); os._exit(0)"
    commands = {
        "memory": [PROGRAM, "memory", path],
        "memory --json, with the timeline": [PROGRAM, "memory", path, "--json", folder / "report.json"],
        "pickle.load alone": [sys.executable, "-c", load, path],
    }
    rounds = [[seconds(*command) for command in commands.values()] for _ in range(3)]
    best = [min(times) for times in zip(*rounds, strict=True)]
    print(f"{path.stat().st_size / 1e6:.0f} MB")
    for name, (clock, processor) in zip(commands, best, strict=True):
        print(f"{name:36}{clock:6.2f} s, {processor:.2f} s of CPU")
    return best[1][0] < TARGET_SECONDS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch)) else 1)
