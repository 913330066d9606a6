"""The batch tool on built-in models."""

import itertools
import json
import re
import subprocess

import pytest
from support import rows

MIB = 1 << 20
GIB = 1 << 30
ROLES = ["weights", "gradients", "optimizer", "activations", "temporaries"]


def trials(report, source):
    return {row["batch"]: row for row in rows(report, "trials") if row["source"] == source}


@pytest.fixture(scope="module")
def on_cpu(tensorbench, small_llama):
    def run(flags):
        return tensorbench.report("batch", small_llama, *f"--device cpu --threads 1 --seq 32 {flags}".split())

    return run


@pytest.fixture(scope="module")
def searched(on_cpu):
    return on_cpu("--memory-limit 26MiB")


def test_the_prediction_is_confirmed_in_three_trials(searched):
    summary, measured = searched["summary"], trials(searched, "measured")
    best = summary["max_batch"]
    assert (summary["outcome"], summary["source"]) == ("found", "measured")
    assert best > 2
    assert summary["recommended_batch"] == int(0.85 * best)
    assert {batch: row["fits"] for batch, row in measured.items()} == {
        best: True,
        best + 1: False,
        summary["recommended_batch"]: True,
    }
    assert measured[best]["peak_bytes"] <= 26 * MIB < measured[best + 1]["peak_bytes"]
    assert trials(searched, "predicted")[best]["peak_bytes"] == pytest.approx(summary["peak_bytes"], rel=0.01)
    assert summary["tokens_per_second"] == pytest.approx(best * 32 / measured[best]["seconds_per_step"])


def test_bisection_agrees_and_failed_trials_spoil_nothing(on_cpu, searched):
    report = on_cpu("--memory-limit 26MiB --mode measure")
    assert report["summary"]["max_batch"] == searched["summary"]["max_batch"]
    assert report["summary"]["peak_bytes"] == searched["summary"]["peak_bytes"]
    assert list(trials(report, "measured"))[:3] == [1, 2, 4]
    assert not trials(report, "predicted")


def test_the_peak_is_explained(searched):
    summary = searched["summary"]
    weights = 4 * summary["parameter_count"]
    peak = next(row for row in rows(searched, "breakdown") if row["batch"] == summary["max_batch"])
    assert sum(peak[f"{role}_bytes"] for role in ROLES) == summary["peak_bytes"]
    assert (peak["weights_bytes"], peak["optimizer_bytes"]) == (weights, 2 * weights)

    timeline = rows(searched, "timeline")
    assert max(row["total_bytes"] for row in timeline) == summary["peak_bytes"]
    assert max(row["gradients_bytes"] for row in timeline) == weights
    assert {"forward", "backward", "recompute", "optimizer"} <= {row["phase"] for row in timeline}

    layers = {row["layer"]: row for row in rows(searched, "layers")}
    assert sum(row["weights_bytes"] for row in layers.values()) == weights
    tokens = summary["max_batch"] * 32
    assert layers["model.layers.1"]["activations_bytes"] == tokens * 128 * 4
    assert layers["loss"]["activations_bytes"] >= tokens * 2048 * 4


def test_a_list_stops_at_the_first_failure(on_cpu):
    report = on_cpu("--memory-limit 26MiB --batches 2 64 1 128")
    assert [(row["batch"], row["fits"]) for row in rows(report, "trials")] == [
        (1, True),
        (2, True),
        (64, False),
    ]
    assert (report["summary"]["max_batch"], report["summary"]["recommended_batch"]) == (2, 2)


def test_the_ceiling_is_not_a_limit(on_cpu):
    summary = on_cpu("--memory-limit 1GiB --max-batch 5 --mode predict")["summary"]
    assert (summary["outcome"], summary["max_batch"]) == ("ceiling_reached", 5)


def test_nothing_fits_names_settings_that_really_do(on_cpu):
    report = on_cpu("--memory-limit 12MiB")
    assert (report["summary"]["outcome"], report["summary"]["max_batch"]) == ("nothing_fits", 0)
    assert report["summary"]["peak_bytes"] == pytest.approx(
        on_cpu("--batches 1")["summary"]["peak_bytes"], rel=0.01
    )
    remedy = next(row["flags"] for row in rows(report, "remedies") if row["fits"])
    assert remedy in report["answer"]
    assert on_cpu(f"--memory-limit 12MiB --batches 1 {remedy}")["summary"]["max_batch"] == 1


def test_a_limit_beyond_the_machine_is_lowered_for_real_trials(on_cpu):
    report = on_cpu("--memory-limit 900TB --batches 1")
    assert report["summary"]["limit_bytes"] < 900e12
    assert "more than is free" in report["warnings"][0]


def test_data_fills_the_batches(on_cpu, tmp_path):
    (tmp_path / "ids.bin").write_bytes(bytes([1, 0, 255, 7] * 10))
    report = on_cpu(f"--batches 2 --data {tmp_path}/ids.bin --data-format uint16")
    assert report["summary"]["max_batch"] == 2
    assert "ids.bin" in report["environment"]["data"]


def test_a_card_needs_no_gpu_and_no_weights(tensorbench):
    flags = [
        "batch",
        "llama-3.1-8b",
        "--target",
        "H100 80GB",
        "--precision",
        "bf16",
        "--optimizer",
        "adamw-fused",
    ]
    report = tensorbench.report(*flags, "--seq", 1024)
    summary, predicted = report["summary"], trials(report, "predicted")
    assert not trials(report, "measured")
    assert summary["parameter_count"] == 8_030_261_248
    assert 8 * summary["parameter_count"] < summary["peak_bytes"] < summary["reserved_bytes"]
    for row in predicted.values():
        assert row["fits"] == (row["reserved_bytes"] + row["context_bytes"] <= summary["limit_bytes"])
    assert not predicted[summary["max_batch"] + 1]["fits"]

    lengths = {row["seq"]: row["max_batch"] for row in rows(report, "sequence_lengths")}
    assert lengths[1024] == summary["max_batch"]
    assert lengths[256] > lengths[512] > lengths[1024] > lengths[4096]


def test_a_global_batch_is_split_exactly(tensorbench):
    report = tensorbench.report("batch", "gpt2", "--target", "rtx-4090", "--seq", 1024, "--global-batch", 480)
    micro, steps = report["summary"]["micro_batch"], report["summary"]["accumulation_steps"]
    assert micro * steps == 480
    assert report["summary"]["recommended_batch"] / 2 < micro <= report["summary"]["recommended_batch"]
    assert f"per_device_train_batch_size={micro}, gradient_accumulation_steps={steps}" in report["answer"]


def test_the_users_cards_add_to_the_shipped_ones(tensorbench, small_llama, tmp_path):
    cards = tmp_path / "tensorbench/cards.yaml"
    cards.parent.mkdir()
    cards.write_text("mine: {memory: 2 GiB}\nT4: {context: 1 GiB}\n")
    flags = ["batch", small_llama, "--batches", 1, "--target"]
    env = {"XDG_CONFIG_HOME": tmp_path}
    assert tensorbench.report(*flags, "mine", env=env)["summary"]["limit_bytes"] == 2 * GIB
    changed = tensorbench.report(*flags, "t4", env=env)["summary"]
    assert changed["context_bytes"] == GIB
    assert changed["limit_bytes"] > 14 * GIB

    cards.write_text("mine: {memory: 24}\n")
    assert re.search("cards.yaml.*mine.*24 GiB", tensorbench.refusal(*flags, "mine", env=env))


def test_a_limit_below_the_context_is_drawn_at_zero(tensorbench, small_llama):
    flags = "--target", "l4", "--seq", 32, "--engine", "native", "--memory-limit", "96MiB"
    report = tensorbench.report("batch", small_llama, *flags)
    assert report["summary"]["context_bytes"] > 96 * MIB and report["summary"]["max_batch"] == 0
    guides = {chart["id"]: chart["options"].get("guides") for chart in report["charts"]}
    for chart in ("peak", "breakdown", "timeline"):
        assert guides[chart] == [{"label": "No room: the context fills the limit", "y": 0}]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("", "no model"),
        ("gpt2 --target a100-80g", "a100-80gb"),
        ("gpt2 --target gpu", "--memory-limit"),
        ("gpt2 --target t4 --mode measure", "cannot be measured"),
        ("gpt2 --seq 2048", "1024"),
        ("llama-3.2-1b --target t4 --seq 1000000 --batches 1000000000", "smaller batch"),
    ],
)
def test_bad_input_is_named(tensorbench, flags, message):
    assert message in tensorbench.refusal("batch", *flags.split())


def test_a_warm_worker_gives_each_preview_afresh(tensorbench, small_llama):
    def preview(worker, **settings):
        parameters = {"model": str(small_llama), "mode": "predict", "memory_limit": GIB, **settings}
        print(
            json.dumps({"message": "run", "tool": "batch", "parameters": parameters}),
            file=worker.stdin,
            flush=True,
        )
        replies = map(json.loads, filter(str.strip, worker.stdout))
        events = itertools.takewhile(lambda event: event["event"] != "finished", replies)
        return [event["text"] for event in events if event["event"] == "answer"]

    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([tensorbench.program, "worker"], **pipes) as worker:
        first = preview(worker, target="cpu")
        assert not preview(worker, target="no-such-card")
        assert preview(worker, target="l4", precision="bf16") not in ([], first)
        assert preview(worker, target="cpu") == first != []
