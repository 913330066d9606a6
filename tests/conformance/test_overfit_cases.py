"""Trained models and users' scripts raise no false alarm."""

import pytest
from support import rows


def with_result(report, result):
    return {row["name"] for row in rows(report, "checks") if row["result"] == result}


@pytest.mark.parametrize(
    "model", ["gpt2", "llama_gqa_tied", "qwen2_untied_bf16_sharded", "tinyliquid.pt", "tinyliquid_tower.pt"]
)
def test_a_trained_model_is_healthy(tensorbench, cases, model):
    report = tensorbench.report("overfit", cases / "models" / model)
    assert with_result(report, "skipped") == {"initial_loss"}
    assert report["summary"]["matched"] == 27


def test_a_trainer_object_is_checked_as_far_as_it_can_be(tensorbench, cases):
    report = tensorbench.report("overfit", "--script", cases / "scripts/clip_trainer.py", "--steps", 40)
    assert with_result(report, "pass") == {
        "gradient_coverage",
        "parameters_move",
        "gradient_check",
        "finite",
        "registration",
        "determinism",
    }


@pytest.mark.parametrize(
    ("script", "bug", "status", "finding"),
    [
        ("gpt", "clean", 0, "No fault found"),
        ("gpt", "plain_list", 1, "registration fails"),
        ("gpt", "dropout_eval", 1, "determinism fails"),
        ("gpt", "double_softmax", 1, "single_softmax fails"),
        ("gpt", "shared", 0, "one layer is used several times"),
        ("cnn", "clean", 0, "No fault found"),
        ("cnn", "double_softmax", 1, "single_softmax fails"),
        ("cnn", "const_labels", 0, "labels are constant"),
        ("cnn", "mix", 1, "batch_independence fails"),
        ("cnn", "softmax_dim0", 1, "batch_independence fails"),
    ],
)
def test_a_planted_bug_is_named(tensorbench, cases, script, bug, status, finding):
    flags = ("--script", cases / f"scripts/planted_{script}.py", "--steps", 40, "--lr", 0.01)
    assert (
        finding in tensorbench.report("overfit", *flags, "--override", f"bug={bug}", status=status)["answer"]
    )
