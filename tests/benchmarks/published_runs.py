"""`batch` against runs on real GPUs: `python tests/benchmarks/published_runs.py RUNS.json [ID_PART...]`.

Each run has an id, a grade, a model, its config, the flags that describe it, and what was measured.
"""

import collections
import json
import statistics
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from warm_worker import WarmWorker

FIGURES = {
    "allocated_bytes": "peak_bytes",
    "reserved_bytes": "reserved_bytes",
    "tokens_per_second": "estimated_tokens_per_second",
    "samples_per_second": "estimated_samples_per_second",
}


def compare(run, predicted, errors, verdicts):
    """Adds the run's errors and verdicts, and returns them as text."""
    measured, cells = run["measured"], []
    group = f"{run['grade']}, {run['id'].partition('-')[0]}"

    def judge(question, is_right):
        verdicts[question].append(is_right)
        cells.append("" if is_right else f"WRONG: {question}")

    for key, ours in FIGURES.items():
        if key in measured and ours in predicted:
            errors[group, key].append(predicted[ours] / measured[key] - 1)
            cells.append(f"{key.partition('_')[0]} {errors[group, key][-1]:+.2%}")
    if "context_bytes" in measured:
        whole = predicted["reserved_bytes"] + predicted["context_bytes"]
        errors[group, "process"].append(whole / (measured["reserved_bytes"] + measured["context_bytes"]) - 1)
    for peer, percent in run.get("peer_error_percent", {}).items():
        errors[group, f"({peer})"].append(percent / 100)
    if "fits" in measured:
        question = "a run that fitted fits" if measured["fits"] else "a run that failed does not fit"
        judge(question, (predicted["max_batch"] > 0) == measured["fits"])
    if "largest_that_ran" in measured:
        ran, failed = measured["largest_that_ran"], measured["smallest_that_failed"] or float("inf")
        cells.append(f"{predicted['max_batch']} for [{ran}, {failed})")
        judge("the maximum is in the bracket", ran <= predicted["max_batch"] < failed)
        judge("the recommendation did not fail", predicted["recommended_batch"] < failed)
    return "  ".join(filter(None, cells))


def main(path, *parts):
    errors, verdicts = collections.defaultdict(list), collections.defaultdict(list)
    with WarmWorker() as worker, tempfile.TemporaryDirectory() as folder:
        for run in json.loads(Path(path).read_text()):
            if not run.get("flags") or not any(part in run["id"] for part in parts or [""]):
                continue
            config = Path(folder, "config.json")
            config.write_text(json.dumps(run.get("config")))
            predicted = worker.batch(config if "config" in run else run["model"], *run["flags"])
            print(run["id"], predicted["error"] or compare(run, predicted, errors, verdicts), flush=True)
    print("\n| Runs | Figure | Count | Mean error | Median | Worst |\n|---|---|--:|--:|--:|--:|")
    for (group, figure), values in errors.items():
        sizes = list(map(abs, values))
        print(
            f"| {group} | {figure} | {len(sizes)} | {statistics.mean(sizes):.2%} "
            f"| {statistics.median(sizes):.2%} | {max(values, key=abs):+.2%} |"
        )
    for question, answers in verdicts.items():
        print(f"{question}: {sum(answers)} of {len(answers)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
