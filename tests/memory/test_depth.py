"""A deep model's trace is extended from a shallow one's. A script's is never, so it is the oracle."""

import json

import pytest

SIZES = {
    "hidden_size": 64,
    "intermediate_size": 160,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "head_dim": 16,
    "vocab_size": 512,
    "num_hidden_layers": 9,
}
WHOLE = """
import json, pathlib, transformers

def build(config):
    values = json.loads(pathlib.Path(__file__).with_name("config.json").read_text())
    settings = transformers.AutoConfig.for_model(**values, use_cache=False)
    model = transformers.AutoModelForCausalLM.from_config(settings)
    if config["grad_checkpoint"]:
        model.activation_checkpointing_enable()
    return ADAPT

def loss(model, batch):
    return model(input_ids=batch[:, :-1], labels=batch[:, :-1])
"""
QUESTION = "--target a100-80gb --seq 64 --batches 3 --precision amp"
ALTERNATING = {"layer_types": ["sliding_attention", "full_attention"] * 6, "sliding_window": 16}


def sizes(report):
    return report["summary"]["peak_bytes"], report["summary"]["estimated_tokens_per_second"]


@pytest.mark.parametrize(
    ("config", "flags"),
    [
        ({"model_type": "llama"}, "--lora 4"),
        ({"model_type": "gemma2", "num_hidden_layers": 12, **ALTERNATING}, "--grad-checkpoint off"),
        ({"model_type": "qwen3_moe", "num_experts": 4, "num_experts_per_tok": 2, "mlp_only_layers": [0]}, ""),
    ],
    ids=["repeating", "alternating", "a dense first layer"],
)
def test_an_extended_trace_equals_a_whole_one(tensorbench, config_file, tmp_path, config, flags):
    path, script = config_file(SIZES | config), tmp_path / "whole.py"
    script.write_text(WHOLE.replace("ADAPT", "model"))
    extended = tensorbench.report("batch", path, *f"{QUESTION} {flags} --engine python".split())
    whole = tensorbench.report("batch", "--script", script, *f"{QUESTION} {flags}".split())
    assert "all are traced" not in str(extended["log"])
    assert sizes(extended) == pytest.approx(sizes(whole), rel=0.001)


@pytest.mark.parametrize(
    "choice",
    [
        {"target_modules": ["q_proj"], "layers_to_transform": [7, 8]},
        {"target_modules": ["q_proj"], "rank_pattern": {"layers.6.self_attn.q_proj": 64}},
        {"target_modules": r".*\.[5-8]\.mlp\.up_proj"},
    ],
    ids=["layers", "ranks", "pattern"],
)
def test_an_adapter_may_treat_late_layers_differently(tensorbench, config_file, tmp_path, choice):
    base, script, adapter = (
        config_file(SIZES | {"model_type": "llama"}),
        tmp_path / "whole.py",
        tmp_path / "adapter",
    )
    adapter.mkdir()
    stored = {"peft_type": "LORA", "r": 8, "base_model_name_or_path": str(base.parent), **choice}
    (adapter / "adapter_config.json").write_text(json.dumps(stored))
    adapt = f"peft.get_peft_model(model, peft.LoraConfig(r=8, **{choice!r}))"
    script.write_text("import peft" + WHOLE.replace("ADAPT", adapt))
    found = tensorbench.report("batch", adapter, *QUESTION.split())
    whole = tensorbench.report("batch", "--script", script, *QUESTION.split())
    assert sizes(found) == pytest.approx(sizes(whole), rel=0.001)


def test_a_failed_cut_is_logged(tensorbench, config_file):
    """Gemma 3n has a table with columns for each layer, so a cut changes more than its layers."""
    per_layer = {"vocab_size_per_layer_input": 512, "hidden_size_per_layer_input": 8, "laurel_rank": 4}
    alike = {"layer_types": ["full_attention"] * 6, "activation_sparsity_pattern": [0.0] * 6}
    config = {"model_type": "gemma3n_text", "num_hidden_layers": 6, "num_kv_shared_layers": 0}
    path = config_file(SIZES | config | per_layer | alike)
    for _ in ("computed", "from the cache"):
        report = tensorbench.report("batch", path, *QUESTION.split(), "--phase", "eval")
        assert sum("cannot be cut to fewer layers" in line for line in report["log"]) == 1
