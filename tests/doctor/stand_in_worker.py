"""Answers doctor's jobs as a healthy card would, or with one fault. It runs in place of `tensorbench worker`.

The folder $STAND_IN holds card.json, which describes the card and names the fault. Each job is added to its
jobs.jsonl.
"""

import json
import os
import signal
import sys
from pathlib import Path

FOLDER = Path(os.environ["STAND_IN"])
CARD = json.loads((FOLDER / "card.json").read_text())
MIB = 1 << 20
RESERVED = 400 * MIB


def send(event, **fields):
    print(json.dumps({"event": event, **fields}), flush=True)


def send_table(name, rows):
    send("table", name=name, columns=[{"name": key} for key in rows[0]])
    send("rows", table=name, rows=[list(row.values()) for row in rows])


def doctor(_, fault):
    # For the mock of nvidia-smi, which lists this process while it lives.
    (FOLDER / "process").write_text(str(os.getpid()))
    used = (CARD["context"] + CARD["others"]) * MIB + RESERVED
    return {
        "values": 9216,
        "wrong_values": int(fault == "wrong value"),
        "has_trained": fault != "full",
        "total_bytes": CARD["memory"] * MIB,
        "free_bytes": CARD["memory"] * MIB - used,
        "reserved_bytes": RESERVED,
        "is_exclusive": CARD["is_exclusive"],
        "uuid": "GPU-1",
        "process": os.getpid(),
    }


def batch(job, fault):
    trial = {
        "fits": True,
        "peak_bytes": 600 * MIB,
        "reserved_bytes": 700 * MIB,
        "seconds_per_step": 0.1,
        "note": "",
    }
    short = dict.fromkeys(trial) | {"fits": False, "note": "out of memory"}
    predicted, measured = trial | {"source": "predicted"}, trial | {"source": "measured"}
    if job["memory_limit"] and job["batches"][0] > 2:
        measured |= {"no out of memory": {}, "limit not enforced": {"fits": False}}.get(fault, short)
        measured["note"] = "killed by the system for its memory" if fault == "killed" else measured["note"]
    elif fault in ("does not fit", "full"):
        measured |= short
        predicted["fits"] = fault != "full"
    for key in ("peak_bytes", "reserved_bytes"):
        predicted[key] = round(predicted[key] * CARD.get(key, 1))
    send_table("trials", [predicted] if fault == "no trial" else [predicted, measured])
    method = "extrapolated" if fault == "extrapolated" else "dry_run"
    return {"prediction_method": method, "limit_bytes": 900 * MIB, "context_bytes": 400 * MIB}


def embed(job, fault):
    send("environment", key="embedding_kernel", value="avx2" if fault == "fallback kernel" else "cuda")
    rows = [{"precision": name, "max_abs_error": 0.004} for name in job["weights_precision"]]
    if fault == "not compared":
        rows[-1]["max_abs_error"] = None
    send_table("configurations", rows)
    if fault == "wrong rival":
        send("warning", text="int4: the output of pytorch differs from the plain reference by up to 3")
    return {}


def on_card(job, key, value):
    """The CPU's value, or what the card gives instead."""
    return value if job["device"] == "cpu" else CARD.get(key, value)


def tree(job, _):
    imaginary = on_card(job, "result_imaginary", -0.6)
    return {
        "result_real": 0.8,
        "result_imaginary": imaginary,
        "relative_error": on_card(job, "relative_error", 1e-7),
    }


TOOLS = {
    "doctor": doctor,
    "batch": batch,
    "embed": embed,
    "tree": tree,
    "eval": lambda job, _: {"val_loss": on_card(job, "val_loss", 1.2)},
    "overfit": lambda job, _: {
        "final_loss": on_card(job, "final_loss", 0.004),
        "threshold": 0.05,
        "checks_passed": 12,
    },
}


def answer(tool, job):
    with (FOLDER / "jobs.jsonl").open("a") as jobs:
        jobs.write(json.dumps({"tool": tool, "parameters": job, "environment": sorted(os.environ)}) + "\n")
    fault = CARD.get("fault") if CARD.get("faulty_tool") == tool else None
    if fault == "crash":
        print(CARD.get("last_words", "CUDA error: an illegal instruction"), file=sys.stderr, flush=True)
        os.kill(os.getpid(), signal.SIGKILL)
    if fault == "hang":
        send("progress", fraction=-1, message="Trial 1")
        (FOLDER / "hanging").write_text(str(os.getpid()))
        sys.stdin.read()  # It ignores the request to stop, and ends with its input as a worker does.
    if fault == "refusal":
        return send("finished", status="bad_input", error="This needs a library.")
    if fault == "own check":
        send("check_failed", text="The tool's own check failed.")
    if fault != "silence":
        device = "cpu (Some processor)" if fault == "on the cpu" else job["device"]
        send("environment", key="device", value=device)
        engine = "native" if fault == "other engine" else job.get("engine")
        for key, value in {"engine": engine, **TOOLS[tool](job, fault)}.items():
            send("summary", key=key, value=value)
    send("finished", status="ok")


send("hello", protocol=1, version=CARD["version"])
for line in sys.stdin:
    if (message := json.loads(line))["message"] == "run":
        answer(message["tool"], message["parameters"])
