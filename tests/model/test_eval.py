import json
import math
import shutil

import pytest
import torch
import transformers
import yaml
from model_oracles import (
    EXAMPLE,
    LIQUID_SCRIPT,
    LLAMA,
    SMALL_WINDOWS,
    VOCABULARY,
    load_model,
    make_model,
    save_liquid,
    token_losses,
    window_losses,
    window_starts,
    write_tokens,
)
from support import RESOURCES, rows
from tokenizers import Tokenizer


@pytest.fixture
def tokens(tmp_path):
    return write_tokens(tmp_path / "valid.bin")


@pytest.fixture
def losses(tensorbench, tmp_path, tokens):
    def evaluate(model, *flags):
        report = tensorbench.report("eval", model, "--data", tmp_path / "valid.bin", *flags)
        return [row["loss"] for row in rows(report, "windows")]

    return evaluate


def rope(kind, **settings):
    return {"rope_parameters": {"rope_type": kind, "rope_theta": 500.0, **settings}}


SHORT = {"original_max_position_embeddings": 16}
VARIANTS = {
    "biases": ("llama", {"attention_bias": True, "mlp_bias": True, "hidden_act": "gelu", "head_dim": 10}),
    "linear": ("llama", {"tie_word_embeddings": True, **rope("linear", factor=3.0)}),
    "dynamic": ("llama", {"max_position_embeddings": 16, **rope("dynamic", factor=2.0)}),
    "llama3": ("llama", rope("llama3", factor=8.0, low_freq_factor=0.3, high_freq_factor=2.0, **SHORT)),
    "yarn": ("qwen2", rope("yarn", factor=4.0, beta_fast=2.0, beta_slow=0.1, **SHORT)),
    "longrope": (
        "llama",
        rope("longrope", short_factor=[1.0] * 4, long_factor=[1.0, 2.0, 3.0, 5.0], **SHORT),
    ),
    "qwen3": ("qwen3", {"attention_bias": True}),
    "gpt2": ("gpt2", {"vocab_size": 50000}),
    "gpt2_scaled": ("gpt2", {"scale_attn_by_inverse_layer_idx": True, "tie_word_embeddings": False}),
}


@pytest.mark.parametrize("variant", VARIANTS)
def test_losses_equal_transformers(variant, losses, tokens, tmp_path):
    family, settings = VARIANTS[variant]
    model = make_model(family, **settings)
    model.save_pretrained(tmp_path / "model")
    assert losses(tmp_path / "model", *SMALL_WINDOWS) == pytest.approx(window_losses(model, tokens), abs=1e-5)


@pytest.mark.parametrize(
    ("family", "settings"),
    [
        ("llama", {"intermediate_size": 1312, "attention_bias": True}),
        ("gpt2", {"n_embd": 48, "n_head": 4, "n_inner": 1312}),
    ],
)
def test_products_of_several_blocks_with_ragged_edges(tensorbench, tmp_path, family, settings):
    model = make_model(family, **settings)
    model.save_pretrained(tmp_path / "model")
    tokens = write_tokens(tmp_path / "valid.bin")
    flags = ("--batch-size", 1, "--seq", 47, "--n-batches", 1, "--threads", 3)
    report = tensorbench.report("eval", "model", "--data", "valid.bin", *flags, cwd=tmp_path)
    start = window_starts(tokens, 1, 47, 1)[0]
    assert [row["loss"] for row in rows(report, "token_losses")[1:]] == pytest.approx(
        token_losses(model, tokens[start : start + 48]), abs=2e-5
    )


def test_old_spellings_and_names_without_their_prefix(losses, tokens, tmp_path):
    model = make_model("llama", tie_word_embeddings=True, **rope("linear", factor=3.0))
    config = {**LLAMA, "architectures": ["LlamaForCausalLM"], "vocab_size": VOCABULARY}
    config |= {
        "tie_word_embeddings": True,
        "rope_theta": 500,
        "rope_scaling": {"type": "linear", "factor": 3},
    }
    (tmp_path / "config.json").write_text(json.dumps(config))
    buffer = {"layers.0.self_attn.rotary_emb.inv_freq": torch.ones(4)}
    torch.save(model.model.state_dict() | buffer, tmp_path / "pytorch_model.bin")
    assert losses(tmp_path, *SMALL_WINDOWS) == pytest.approx(window_losses(model, tokens), abs=1e-5)


def test_windows_are_pythons_and_stay_within_the_data(tensorbench, tokens, tmp_path):
    model = make_model("llama")
    model.save_pretrained(tmp_path / "model")
    flags = ("--data", tmp_path / "valid.bin", "--batch-size", 50, "--seq", 32, "--n-batches", 6)
    windows = rows(tensorbench.report("eval", tmp_path / "model", *flags), "windows")
    starts = window_starts(tokens, 50, 32, 6)
    assert len(tokens) - 50 * 32 - 1 in starts
    assert [row["start"] for row in windows] == starts
    assert [row["loss"] for row in windows] == pytest.approx(
        window_losses(model, tokens, 50, 32, 6), abs=1e-5
    )


def test_tiny_liquid_warns_unless_the_class_is_the_users(tensorbench, tokens, tmp_path):
    model = save_liquid(tmp_path / "liquid.pt", tower_d=32, tower_blocks=1)
    expected = sum(window_losses(model, tokens)) / 2
    command = ("eval", tmp_path / "liquid.pt", "--data", tmp_path / "valid.bin", *SMALL_WINDOWS)
    built_in, scripted = tensorbench.report(*command), tensorbench.report(*command, "--script", LIQUID_SCRIPT)
    assert built_in["summary"]["val_loss"] == pytest.approx(expected, abs=1e-5)
    assert scripted["summary"]["val_loss"] == pytest.approx(expected, abs=1e-5)
    assert "forward pass is unknown" in built_in["warnings"][0]
    assert not scripted["warnings"]


def test_the_sample_text_stands_in_for_data(tensorbench):
    report = tensorbench.report("eval", EXAMPLE)
    assert "sample text" in report["warnings"][0]
    ids = (
        Tokenizer.from_file(str(EXAMPLE / "tokenizer.json"))
        .encode((RESOURCES / "sample.txt").read_text())
        .ids
    )
    first = torch.tensor([ids[:257]])
    expected = load_model(EXAMPLE)(first, labels=first).loss.item()
    assert rows(report, "windows")[0]["loss"] == pytest.approx(expected, abs=1e-4)


def test_a_doubtful_or_unused_tokenizer_is_named(tensorbench, tokens, tmp_path):
    model = shutil.copytree(EXAMPLE, tmp_path / "runs" / "model")
    stranger = (model / "tokenizer.json").rename(tmp_path / "tokenizer.json")

    def warnings(data, *flags):
        return tensorbench.report("eval", model, "--data", data, *SMALL_WINDOWS, *flags)["warnings"]

    assert str(stranger) in warnings(RESOURCES / "sample.txt")[0]
    assert (
        warnings(RESOURCES / "sample.txt", "--tokenizer", stranger) == warnings(tmp_path / "valid.bin") == []
    )
    assert "--tokenizer has no effect" in warnings(tmp_path / "valid.bin", "--tokenizer", stranger)[0]


def test_a_preset_with_overrides_gets_fresh_weights(tensorbench):
    overrides = ("num_hidden_layers=1", "hidden_size=32", "intermediate_size=32", "vocab_size=1e3")
    report = tensorbench.report("eval", "Qwen3-0.6B", *SMALL_WINDOWS, "--override", *overrides)
    assert report["summary"]["val_loss"] == pytest.approx(math.log(1000), abs=0.1)
    assert "freshly initialised" in report["warnings"][0]
    assert "random weights, not the Hub's model" in report["answer"]


@pytest.mark.parametrize(
    ("preset", "parameters"),
    [("gpt2", 124_439_808), ("smollm2-135m", 134_515_008), ("llama-3.1-8b", 8_030_261_248)]
    + [("llama-3.2-1b", 1_235_814_400), ("qwen2.5-0.5b", 494_032_768), ("qwen3-0.6b", 596_049_920)],
)
def test_presets_have_their_published_sizes(preset, parameters):
    settings = yaml.safe_load((RESOURCES / "presets" / f"{preset}.yaml").read_text())
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(transformers.AutoConfig.for_model(**settings))
    assert model.num_parameters() == parameters


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("model_type=mixtral", "mixtral"),
        ("use_sliding_window=true", "use_sliding_window"),
        ("hidden_act=mish", "hidden_act"),
        ("partial_rotary_factor=0.5", "partial_rotary_factor"),
        ("rope_parameters.rope_type=spiral", "spiral"),
        ("rope_parameters.mrope_section=[1, 3]", "mrope_section"),
        ("num_key_value_heads=4", "a divisor of the 6 heads"),
        ("hidden_size=-1", "a whole number"),
        ("hiden_size=8", "Did you mean 'hidden_size'"),
        ("num_hidden_layers=2", "no place for model.layers.2"),
        ("num_hidden_layers=4", "there is no tensor model.layers.3"),
        ("intermediate_size=8", "[96, 48] where the config implies [8, 48]"),
    ],
)
def test_what_cannot_be_honoured_is_refused_by_name(tensorbench, override, message):
    assert message in tensorbench.refusal("eval", EXAMPLE, "--engine", "native", "--override", override)


def test_other_bad_input(tensorbench, tokens, tmp_path):
    assert "Did you mean 'gpt2-medium'" in tensorbench.refusal("eval", "gpt2-mdium")
    huge = ("--override", "num_hidden_layers=10000", "--device", "cpu")
    assert "of memory is free" in tensorbench.refusal("eval", "llama-3.1-70b", *huge)
    assert "no such setting" in tensorbench.refusal("overfit", "--override", "n_layers=5")
    assert "--seq 1024" in tensorbench.refusal("eval", "gpt2", "--seq", 2000)


def test_a_token_file_shorter_than_a_window_is_scored(tensorbench, tokens, tmp_path):
    assert tensorbench.report("eval", EXAMPLE, "--data", tmp_path / "valid.bin")["summary"]["tokens"] == 2999
