"""Each remedy of batch holds when it is applied, as an offer and as flags."""

import json

import pytest
from memory_oracle import small_config
from support import rows
from warm_worker import WarmWorker

# The native engine spares these tests the start of Python.
NATIVE = ["--engine", "native"]


def follow(worker, report, offer):
    parameters = report["parameters"] | offer["parameters"]
    worker.send(message="run", tool="batch", parameters=parameters)
    return worker.outcome()


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        ("--target b200 --memory-limit 96MiB", "It should fit without --memory-limit."),
        ("--device cpu --mode predict --memory-limit 1MiB", "It should fit without --memory-limit"),
        ("--target small --memory-limit 96MiB", "and no --memory-limit"),
        ("--target small --memory-limit 600MiB --global-batch 3", "It should fit with"),
        ("--target old --batches 1 2", "It should fit with"),
    ],
)
def test_every_offered_remedy_holds(tensorbench, config_file, tmp_path, monkeypatch, flags, expected):
    (tmp_path / "tensorbench").mkdir()
    cards = {
        "small": {"memory": "610 MiB", "context": "590 MiB"},
        "old": {"memory": "594 MiB", "context": "590 MiB", "capability": 7.5},
    }
    (tmp_path / "tensorbench" / "cards.yaml").write_text(json.dumps(cards))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    question = ["batch", config_file(small_config("llama", 1024)), *NATIVE, *flags.split()]
    report = tensorbench.report(*question)
    assert report["summary"]["max_batch"] == 0
    assert expected in report["answer"]
    assert ": batch " in report["offers"][0]["title"]
    with WarmWorker() as worker:
        for offer in (offer for offer in report["offers"] if ": batch " in offer["title"]):
            outcome = follow(worker, report, offer)
            assert outcome["status"] == "ok", (offer, outcome["error"])
            promised = int(offer["title"].rpartition(" ")[2])
            # The memory that is free on this machine changes.
            assert outcome["max_batch"] == promised or ("cpu" in flags and outcome["max_batch"] > 0), offer
    for remedy in rows(report, "remedies"):
        summary = tensorbench.report(*question, *remedy["flags"].split())["summary"]
        assert (summary["max_batch"] > 0) == remedy["fits"], remedy


def test_a_remedy_that_is_a_default_wins_over_the_config(tensorbench, config_file, tmp_path):
    model = config_file(small_config("llama", 1024) | {"max_position_embeddings": 4096})
    config = tmp_path / "train.yml"
    config.write_text(
        f"base_model: {model}\nsequence_len: 4096\nmicro_batch_size: 1\ngradient_checkpointing: false\n"
    )
    question = ["batch", config, *NATIVE, "--target", "l4"]
    needed = tensorbench.report(*question)["summary"]["config_needed_bytes"]
    report = tensorbench.report(*question, "--memory-limit", needed - (12 << 20))
    offer = next(offer for offer in report["offers"] if "checkpointing on" in offer["title"])
    with WarmWorker() as worker:
        assert follow(worker, report, offer)["max_batch"] > 0


def test_advice_on_precision_needs_no_further_advice(tensorbench, config_file):
    model = config_file(small_config("llama", 1024))
    report = tensorbench.report("batch", model, "--target", "t4", "--precision", "bf16", *NATIVE)
    assert report["warnings"][0].endswith("Use --precision amp-fp16.")
    assert report["offers"][0] == {
        "title": "Use amp-fp16",
        "tool": "",
        "parameters": {"precision": "amp-fp16", "engine": None},
    }
