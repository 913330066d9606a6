"""Times `tensorbench overfit`, checks included, against the bare test in PyTorch, whole process against
whole process. The target is at most half. Usage: python overfit.py [ROUNDS]"""

import os
import statistics
import subprocess
import sys
import time
from pathlib import Path

TESTS = Path(__file__).resolve().parent.parent
sys.path.insert(0, str(TESTS))
from support import PROGRAM  # noqa: E402

ROUNDS = int(sys.argv[1]) if len(sys.argv) > 1 else 7
BARE = [sys.executable, TESTS / "overfit/scripts/reference.py"]
RUNS = {
    "tensorbench overfit": ([PROGRAM, "overfit"], {}),
    "PyTorch": (BARE, {}),
    "PyTorch, one thread": (BARE, {"OMP_NUM_THREADS": "1"}),
}


def seconds(command, environment):
    start = time.perf_counter()
    subprocess.run(command, env={**os.environ, **environment}, check=True, capture_output=True)
    return time.perf_counter() - start


def main():
    rounds = [[seconds(*run) for run in RUNS.values()] for _ in range(1 + ROUNDS)][1:]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for name, median in zip(RUNS, medians, strict=True):
        print(f"{name:22}{median:6.2f} s")
    ratio = medians[0] / min(medians[1:])
    print(f"{'ratio to the faster':22}{ratio:6.2f}")
    return ratio <= 0.5


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
