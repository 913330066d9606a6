"""PEFT adapters, against the model that peft itself trained and saved."""

import json
import shutil

import peft
import pytest
import torch
from model_oracles import SMALL_WINDOWS, VOCABULARY, make_model, window_losses, write_tokens

KINDS = {
    "lora": lambda: peft.LoraConfig(r=4, lora_alpha=12, target_modules="all-linear", task_type="CAUSAL_LM"),
    "dora": lambda: peft.LoraConfig(r=2, use_dora=True, use_rslora=True),
    "added tokens": lambda: peft.LoraConfig(r=2, modules_to_save=["embed_tokens", "lm_head"]),
    "prompt": lambda: peft.PromptTuningConfig(num_virtual_tokens=3, task_type="CAUSAL_LM"),
}


def save_adapter(folder, kind="lora"):
    """Writes `base` and `adapter`, and returns the adapted model."""
    model = make_model("llama")
    model.save_pretrained(folder / "base")
    model.name_or_path = model.config.name_or_path = str(folder / "base")
    if kind == "added tokens":
        model.resize_token_embeddings(VOCABULARY + 3, mean_resizing=False)
    adapted = peft.get_peft_model(model, KINDS[kind]())
    with torch.no_grad():
        for parameter in adapted.parameters():
            if parameter.requires_grad:
                parameter.add_(torch.randn_like(parameter) * 0.1)
    adapted.save_pretrained(folder / "adapter")
    return adapted.eval()


def change_adapter(folder, **changes):
    path = folder / "adapter_config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("kind", KINDS)
def test_an_adapter_is_evaluated_with_its_base(tensorbench, tmp_path, kind):
    model, tokens = save_adapter(tmp_path, kind), write_tokens(tmp_path / "ids.bin")
    report = tensorbench.report("eval", tmp_path / "adapter", "--data", tmp_path / "ids.bin", *SMALL_WINDOWS)
    expected = window_losses(lambda ids: model(ids).logits[:, -ids.shape[1] :], tokens)
    assert report["summary"]["val_loss"] == pytest.approx(sum(expected) / 2, abs=1e-5)
    assert report["environment"]["base_model"] == str(tmp_path / "base")


def test_a_trainers_folder_finds_a_base_that_is_named_from_where_training_ran(tensorbench, tmp_path):
    model, tokens = save_adapter(tmp_path), write_tokens(tmp_path / "ids.bin")
    change_adapter(tmp_path / "adapter", base_model_name_or_path="./base")
    for step in (5, 10):
        shutil.copytree(tmp_path / "adapter", tmp_path / "run" / f"checkpoint-{step}")
    report = tensorbench.report("eval", tmp_path / "run", "--data", tmp_path / "ids.bin", *SMALL_WINDOWS)
    assert report["summary"]["val_loss"] == pytest.approx(sum(window_losses(model, tokens)) / 2, abs=1e-5)
    assert "Took checkpoint-10" in report["warnings"][0]


def test_an_adapter_is_never_ignored(tensorbench, tmp_path):
    save_adapter(tmp_path)
    adapter, script = tmp_path / "adapter", tmp_path / "model.py"
    script.write_text("build = print\n")
    assert "is an adapter" in tensorbench.refusal("eval", adapter, "--engine", "native")
    assert "is an adapter" in tensorbench.refusal("eval", adapter, "--script", script)
    assert "is an adapter" in tensorbench.refusal("grow", "--base", adapter, "--ckpt", tmp_path / "grown")

    make_model("llama", num_hidden_layers=1).save_pretrained(tmp_path / "other")
    other_base = f"base_model_name_or_path={tmp_path / 'other'}"
    assert "does not fit its base" in tensorbench.refusal("eval", adapter, "--override", other_base)
    (adapter / "adapter_model.safetensors").unlink()
    assert "without its adapter_model" in tensorbench.refusal("eval", adapter)
    shutil.rmtree(tmp_path / "base")
    assert "base model does not open" in tensorbench.refusal("eval", adapter / "adapter_config.json")
