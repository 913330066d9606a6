"""Asks one `tensorbench worker` several questions, as the window does for its previews."""

import json
import subprocess
import time

from support import PROGRAM

LISTS = ("batches", "lora_targets", "override")


def parameters_of(flags):
    """["--seq", "8", "--fused-loss"] as the parameters of a job."""
    values = {}
    for word in map(str, flags):
        if word.startswith("--"):
            name = word[2:].replace("-", "_")
            values[name] = []
        else:
            values[name].append(json.loads(word) if word.replace(".", "", 1).isdigit() else word)
    return {name: given if name in LISTS else given[0] if given else True for name, given in values.items()}


class WarmWorker:
    def __init__(self):
        self.process = subprocess.Popen(
            [PROGRAM, "worker"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
        )
        self.events = map(json.loads, filter(str.strip, self.process.stdout))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.stdin.close()
        self.process.wait()

    def send(self, **message):
        print(json.dumps(message), file=self.process.stdin, flush=True)

    def batch(self, model, *flags):
        """The summary, with the job's "status", "error", "answer", "log", and "seconds" until its answer."""
        self.send(message="run", tool="batch", parameters={"model": str(model), **parameters_of(flags)})
        return self.outcome()

    def outcome(self):
        start, result = time.monotonic(), {"log": []}
        for event in self.events:
            kind = event["event"]
            if kind == "summary":
                result[event["key"]] = event["value"]
            elif kind == "headline":
                result[event["column"]["name"]] = event["value"]
            elif kind == "answer":
                result |= {"answer": event["text"], "seconds": time.monotonic() - start}
            elif kind in ("log", "warning"):
                result["log"].append(event["text"])
            elif kind == "finished":
                return result | {"status": event["status"], "error": event["error"]}
        raise RuntimeError("the worker ended")
