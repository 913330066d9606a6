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
    assert with_result(report, "pass") == {"gradient_coverage", "parameters_move", "gradient_check", "finite"}
