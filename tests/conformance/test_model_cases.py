import json

import pytest
import torch
from model_oracles import load_liquid, load_model, logits_of
from support import rows

MODELS = ["llama_gqa_tied", "qwen2_untied_bf16_sharded", "gpt2", "tinyliquid.pt", "tinyliquid_tower.pt"]


@pytest.fixture(scope="module")
def expected(cases):
    return json.loads((cases / "models" / "expected.json").read_text())


@pytest.mark.parametrize("model", MODELS)
def test_losses(tensorbench, cases, expected, model):
    report = tensorbench.report("eval", cases / "models" / model, "--data", cases / "models" / "valid.bin")
    right = expected["models"][model]["script_default"]
    assert report["summary"]["val_loss"] == pytest.approx(right["val_loss"], abs=1e-4)
    assert [row["loss"] for row in rows(report, "windows")] == pytest.approx(right["per_window"], abs=1e-4)


@pytest.mark.parametrize("model", MODELS)
def test_growth(tensorbench, cases, expected, model, tmp_path):
    files = ("--base", cases / "models" / model, "--ckpt", tmp_path, "--data", cases / "models" / "valid.bin")
    windows = ("--batch-size", 4, "--seq", 32, "--n-batches", 8)
    summary = tensorbench.report("grow", *files, "--width", 64, "--layers", 3, "--verify", *windows)[
        "summary"
    ]
    right = expected["models"][model]
    assert summary["parameters_before"] == right["parameters"]
    assert summary["loss_after"] == pytest.approx(right["small"]["val_loss"], abs=1e-4)
    assert summary["max_logit_error"] < 1e-4
    assert summary["dead_tensors"] == 0
    grown = (load_liquid if model.endswith(".pt") else load_model)(summary["output"])
    logits = logits_of(grown, torch.tensor([expected["probe_ids"]]))[0, -1]
    assert logits.tolist() == pytest.approx(right["probe_last_position_logits"], abs=1e-4)
