# SPDX-License-Identifier: GPL-3.0-or-later
"""How long `plan` takes to fill its default grid: `python tests/benchmarks/plan.py [MODEL]`."""

import os
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from batch_speed import IMPORTS, run
from warm_worker import WarmWorker

MOST_SECONDS = 20


def fill(worker, **parameters):
    """The seconds until every cell has its batch size, and until the end."""
    start, arrivals = time.monotonic(), {}
    worker.send(message="run", tool="plan", parameters=parameters)
    for event in worker.events:
        if event["event"] == "rows":
            arrivals.setdefault(len(event["rows"]), time.monotonic() - start)
        if event["event"] == "finished":
            assert event["status"] == "ok", event["error"]
            return arrivals[max(arrivals)], time.monotonic() - start
    raise RuntimeError("the worker ended")


def main(model="llama-3.1-8b"):
    imports, _ = run(sys.executable, "-c", IMPORTS)
    print(f"Python's imports alone take {imports:.1f} s. The load is {os.getloadavg()[0]:.1f}.\n")
    print("| Start | All batch sizes, s | Whole grid, s | Over the imports |\n|---|--:|--:|--:|")

    def show(name, times):
        print(f"| {name} | {times[0]:.1f} | {times[1]:.1f} | {times[1] / imports:.2f} |", flush=True)
        return times[1]

    with WarmWorker() as worker:
        cold = show("Cold", fill(worker, model=model))
        show("Another length, in the window", fill(worker, model=model, seqs=[4096]))
        show("A price, in the window", fill(worker, model=model, seqs=[4096], prices=["h100=2"]))
    with WarmWorker() as worker:
        show("From the cache of traces", fill(worker, model=model))
    print(f"\nThe target of {MOST_SECONDS} s from cold is {'met' if cold < MOST_SECONDS else 'missed'}.")
    return int(cold >= MOST_SECONDS)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty_cache:
        os.environ.setdefault("HF_HOME", os.path.expanduser("~/.cache/huggingface"))
        os.environ["XDG_CACHE_HOME"] = empty_cache
        sys.exit(main(*sys.argv[1:]))
