"""The batch tool on the conformance scripts and checkpoints."""

import pytest
from support import rows


def test_gpt2_small_meets_its_published_a100_figure(tensorbench, cases):
    flags = "--override vocab_size=50257 --mode predict --target a100-80gb --batches 8 --seq 1024"
    flags += " --precision bf16 --grad-checkpoint off"
    report = tensorbench.report("batch", "--script", cases / "scripts/gpt2_small.py", *flags.split())
    assert rows(report, "trials")[0]["reserved_bytes"] / 2**30 == pytest.approx(5.9004, rel=0.05)


@pytest.mark.parametrize(
    "model",
    [
        "scripts/clip_trainer.py",
        "models/gpt2",
        "models/qwen2_untied_bf16_sharded",
        "models/tinyliquid_tower.pt",
    ],
)
def test_the_limit_is_confirmed_in_four_trials(tensorbench, cases, model):
    subject = ["--script", cases / model] if model.endswith(".py") else [cases / model, "--seq", 64]
    report = tensorbench.report("batch", *subject, "--memory-limit", "24MiB", "--device", "cpu")
    fits = {row["batch"]: row["fits"] for row in rows(report, "trials") if row["source"] == "measured"}
    best = report["summary"]["max_batch"]
    assert len(fits) <= 4
    assert fits[best] and fits[report["summary"]["recommended_batch"]] and not fits[best + 1]
