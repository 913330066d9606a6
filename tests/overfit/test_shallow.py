"""Shallow copies of large models, and the models of libraries that are not language models."""

import peft
import pytest
import torch
import transformers
from support import rows

BRIEF = ("--steps", 2, "--skip", "generation", "gradient_check", "causality")


def tensor_names(report):
    return [row["name"] for row in rows(report, "tensors")]


def parameters_of(config):
    with torch.device("meta"):
        return transformers.AutoModelForCausalLM.from_config(config).num_parameters()


def test_a_config_beyond_memory_is_checked_as_a_shallow_copy_and_the_answer_says_so(tensorbench, tmp_path):
    sizes = {"num_hidden_layers": 2, "num_attention_heads": 4, "num_key_value_heads": 2, "hidden_size": 64}
    whole = transformers.LlamaConfig(num_hidden_layers=1000, num_attention_heads=256, num_key_value_heads=8)
    whole.save_pretrained(tmp_path)
    report = tensorbench.report("overfit", tmp_path)
    summary = report["summary"]
    assert (summary["shallow"], summary["engine"], summary["checks_passed"]) == (True, "native", 12)
    assert summary["full_parameters"] == parameters_of(whole)
    assert summary["parameters"] == parameters_of(
        transformers.LlamaConfig(vocab_size=1024, intermediate_size=512, **sizes)
    )
    assert "shallow copy with fresh weights" in report["answer"] and "does not fit" in report["answer"]


def test_a_large_model_that_fits_stays_whole_and_is_offered_a_copy(tensorbench, tmp_path):
    config = transformers.GPT2Config(vocab_size=160_000, n_embd=128, n_layer=1, n_head=2)
    config.save_pretrained(tmp_path)
    report = tensorbench.report(
        "overfit", tmp_path, "--text", "abc", *BRIEF, "batch_independence", status=(0, 1)
    )
    assert (report["summary"]["shallow"], report["summary"]["parameters"]) == (False, parameters_of(config))
    assert "--shallow" in report["text"]


def test_the_copy_keeps_a_layer_of_every_kind(tensorbench, tmp_path):
    config = transformers.Qwen3MoeConfig(mlp_only_layers=[0, 1], head_dim=16, eos_token_id=151_645)
    config.quantization_config = {"quant_method": "fp8"}
    config.save_pretrained(tmp_path)
    report = tensorbench.report("overfit", tmp_path, "--shallow", *BRIEF, status=(0, 1))
    assert (report["summary"]["full_parameters"], report["summary"]["checks_failed"]) == (
        parameters_of(config),
        0,
    )
    assert "num_hidden_layers 24 → 3" in report["summary"]["shallow_changes"]
    assert {"model.layers.1.mlp.up_proj.weight", "model.layers.2.mlp.gate.weight"} < set(tensor_names(report))


@pytest.mark.parametrize(
    ("config", "task"),
    [
        (transformers.ViTConfig(num_labels=10), "image"),
        (transformers.T5Config(decoder_start_token_id=0), "seq2seq"),
        (transformers.Dinov2Config(num_labels=10), "image"),
        (transformers.ResNetConfig(num_labels=10), "image"),
    ],
    ids=["vit", "t5", "unused mask token", "resnet"],
)
def test_other_tasks_raise_no_alarm(tensorbench, tmp_path, config, task):
    config.save_pretrained(tmp_path)
    report = tensorbench.report(
        "overfit", tmp_path, "--shallow", "--batch-size", 2, "--seed", 1, "--text", "abcdef"
    )
    assert report["answer"].startswith("No fault found") and report["summary"]["checks_passed"] == 8
    assert f"its task is {task}" in rows(report, "checks")[0]["evidence"]


def test_an_adapter_goes_on_the_copy_and_its_run_ends_once_every_token_matches(tensorbench, tmp_path):
    sizes = {"hidden_size": 64, "intermediate_size": 64, "num_attention_heads": 2, "num_hidden_layers": 3}
    base = transformers.LlamaForCausalLM(transformers.LlamaConfig(vocab_size=20, **sizes))
    base.save_pretrained(tmp_path / "base")
    base.name_or_path = str(tmp_path / "base")
    peft.get_peft_model(base, peft.LoraConfig(target_modules="all-linear")).save_pretrained(
        tmp_path / "adapter"
    )
    report = tensorbench.report("overfit", tmp_path / "adapter", "--shallow", "--text", "abcdef")
    trained = [row["name"] for row in rows(report, "tensors") if row["trainable"]]
    assert len(trained) == 2 * 7 * 2 and all(".lora_" in name for name in trained)
    (run,) = rows(report, "runs")
    assert run["steps"] < 100 and run["final_loss"] > 0.05


def test_a_copy_whose_few_trainable_weights_cannot_memorise_is_not_blamed(diagnose):
    report, checks = diagnose("quiet", "depth=3", "variant=frozen", flags=("--shallow",))
    assert report["answer"].startswith("No fault found: the model learns")
    assert report["summary"]["matched"] < 27 and "tokens match" in report["warnings"][0]
    assert checks["generation"]["result"] == "skipped" and len(rows(report, "runs")) == 1


def test_a_scripts_stack_is_cut_and_its_bug_is_still_found(diagnose):
    report, checks = diagnose("quiet", "depth=12", "variant=dropout", flags=("--shallow", *BRIEF), status=1)
    assert report["summary"]["shallow_changes"] == ["blocks 12 → 2"]
    assert {name.split(".")[1] for name in tensor_names(report) if "blocks" in name} == {"0", "1"}
    assert checks["determinism"]["result"] == "fail"


def test_shallow_says_when_there_is_nothing_to_cut(diagnose):
    report, _ = diagnose("quiet", flags=("--shallow", *BRIEF), status=1)
    assert not report["summary"]["shallow"] and "nothing to cut" in report["warnings"][0]


def test_an_adapter_too_small_to_memorise_the_text_is_no_fault(tensorbench, tmp_path):
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 4, "num_hidden_layers": 2}
    base = transformers.LlamaForCausalLM(
        transformers.LlamaConfig(vocab_size=300, initializer_range=0.2, **sizes)
    )
    base.save_pretrained(tmp_path / "base")
    base.name_or_path = str(tmp_path / "base")
    peft.get_peft_model(base, peft.LoraConfig(r=1, target_modules=["v_proj"])).save_pretrained(
        tmp_path / "adapter"
    )
    report = tensorbench.report("overfit", tmp_path / "adapter")
    assert "No fault found: the model learns" in report["answer"]
    assert any("trains only" in warning for warning in report["warnings"])
