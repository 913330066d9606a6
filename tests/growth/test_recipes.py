"""Grown checkpoints, reloaded by transformers and PyTorch, compute what their bases did and can learn."""

import json
import random

import pytest
import torch
from growth.checks import assert_alive, assert_unchanged
from model_oracles import load_liquid, load_model, make_model, save_liquid
from safetensors.torch import load_file


@pytest.mark.parametrize(
    ("family", "settings", "flags"),
    [
        ("llama", {"tie_word_embeddings": True}, "--width 64"),
        ("llama", {"attention_bias": True, "mlp_bias": True}, "--width 72 --layers 5 --placement interleave"),
        ("llama", {}, "--heads 8 --kv-heads 4"),
        ("llama", {}, "--kv-heads 6"),
        ("llama", {}, "--parameters 200k"),
        ("qwen2", {}, "--width 50 --layers 3 --mlp 81"),
        ("qwen3", {"attention_bias": True}, "--width 80 --layers 7"),
        ("gpt2", {}, "--width 56 --layers 3"),
        ("gpt2", {"tie_word_embeddings": False, "n_inner": 50}, "--heads 6 --mlp 77"),
        ("gpt2", {"scale_attn_by_inverse_layer_idx": True}, "--mode depth --layers 4"),
    ],
)
def test_transformers_are_unchanged_and_alive(grow, tmp_path, family, settings, flags):
    base = make_model(family, **settings)
    base.save_pretrained(tmp_path / "base")
    summary = grow("base", *flags.split())["summary"]
    grown = load_model(summary["output"])
    assert summary["parameters_before"] == base.num_parameters() < grown.num_parameters()
    assert summary["parameters_after"] == grown.num_parameters()
    assert_unchanged(base, grown)
    assert_alive(grown)


@pytest.mark.parametrize("seed", range(16))
def test_random_shapes_are_exact(grow, tmp_path, seed):
    draw = random.Random(seed).randint
    kv_heads, group, new_group = draw(1, 3), draw(1, 4), draw(1, 5)
    new_kv_heads = kv_heads * -(-group // new_group) + draw(0, 2)
    heads, new_heads = kv_heads * group, new_kv_heads * new_group
    width = heads * draw(3, 8)
    new_width = new_heads * (width // new_heads + draw(1, 4))
    base = make_model(
        ("llama", "qwen2", "qwen3")[seed % 3],
        hidden_size=width,
        num_attention_heads=heads,
        num_key_value_heads=kv_heads,
        head_dim=2 * draw(1, 5),
        tie_word_embeddings=bool(draw(0, 1)),
    )
    base.save_pretrained(tmp_path / "base")
    sizes = ("--width", new_width, "--heads", new_heads, "--kv-heads", new_kv_heads, "--layers", draw(2, 5))
    report = grow("base", *sizes, "--placement", ("append", "interleave")[seed % 2])
    assert_unchanged(base, load_model(report["summary"]["output"]))


@pytest.mark.parametrize("seed", range(8))
def test_random_gpt2_shapes_are_exact(grow, tmp_path, seed):
    draw = random.Random(seed).randint
    heads, head_size, inner = draw(1, 4), draw(2, 7), draw(5, 40)
    base = make_model(
        "gpt2", n_embd=heads * head_size, n_head=heads, n_inner=inner, tie_word_embeddings=seed < 4
    )
    base.save_pretrained(tmp_path / "base")
    sizes = "--width", (heads + draw(1, 5)) * head_size, "--mlp", inner + draw(0, 30), "--layers", draw(2, 5)
    assert_unchanged(base, load_model(grow("base", *sizes)["summary"]["output"]))


@pytest.mark.parametrize("seed", range(8))
def test_random_tiny_liquid_shapes_are_exact(grow, tmp_path, seed):
    draw = random.Random(seed).randint
    width, ratio = 2 * draw(3, 12), draw(1, 3)
    base = save_liquid(
        tmp_path / "base.pt", d_model=width, mlp_ratio=ratio, basis_n=draw(1, 4), basis_b=draw(1, 4)
    )
    report = grow("base.pt", "--width", width + 2 * draw(1, 20), "--layers", draw(2, 5))
    assert_unchanged(base, load_liquid(report["summary"]["output"]))


@pytest.mark.parametrize("family", ["llama", "qwen2", "qwen3"])
def test_bfloat16_stays_exact_and_small(grow, tmp_path, family):
    make_model(family).to(torch.bfloat16).save_pretrained(tmp_path / "base")
    grow("base", "--width", 64)
    assert_unchanged(load_model(tmp_path / "base"), load_model(tmp_path / "grown"))
    for name, tensor in load_file(tmp_path / "grown" / "model.safetensors").items():
        is_rescaled = "norm.weight" in name or (family == "qwen3" and "v_proj" in name)
        assert is_rescaled or tensor.dtype == torch.bfloat16, name


def test_a_chosen_type_holds_for_every_tensor(grow, tmp_path):
    make_model("gpt2").save_pretrained(tmp_path / "base")
    report = grow("base", "--width", 48, "--dtype", "bfloat16")
    assert {each.dtype for each in load_file(tmp_path / "grown" / "model.safetensors").values()} == {
        torch.bfloat16
    }
    assert json.loads((tmp_path / "grown" / "config.json").read_text())["dtype"] == "bfloat16"
    assert "16 bits" in report["warnings"][0]


TOWER = {"tower_d": 32, "tower_blocks": 1}


@pytest.mark.parametrize(
    ("settings", "flags", "name"),
    [
        ({}, "--mode depth --layers 5", "model_grown.pt"),
        ({}, "--mode width --width 38 --mlp 114", "model_grown.pt"),
        ({}, "--width 250", "model_grown.pt"),
        ({"rope_theta": None}, "--width 48", "model_grown.pt"),
        ({"norm_eps": 1e-2, **TOWER}, "--width 32 --layers 3", "model_grown.pt"),
        ({}, "--mode tower --tower-width 40 --tower-layers 2 --layers 3", "model_final.pt"),
        ({"norm_eps": 1e-2, **TOWER}, "--tower-width 50 --tower-layers 3", "model_final.pt"),
        (TOWER, "--width 30 --tower-width 64", "model_final.pt"),
    ],
)
def test_tiny_liquid_is_unchanged_and_alive(grow, tmp_path, settings, flags, name):
    base = save_liquid(tmp_path / "base.pt", custom={"sizes": (1, 2)}, **settings)
    assert grow("base.pt", *flags.split())["summary"]["output"] == str(tmp_path / "grown" / name)
    grown = load_liquid(tmp_path / "grown" / name)
    assert_unchanged(base, grown)
    assert_alive(grown)

    before, after = (torch.load(path) for path in (tmp_path / "base.pt", tmp_path / "grown" / name))
    assert (after["step"], after["best_val"]) == (0, float("inf"))
    assert after["config"]["custom"] == {"sizes": (1, 2)}
    assert set(after["config"]) - set(before["config"]) <= set(TOWER)


def test_the_default_adds_blocks_until_nearest_13m(tensorbench, tmp_path):
    (tmp_path / "ckpt" / "nlp_full").mkdir(parents=True)
    sizes = {"vocab_size": 8192, "d_model": 320, "n_blocks": 6, "basis_n": 16}
    save_liquid(tmp_path / "ckpt" / "nlp_full" / "step_100.pt", **sizes)
    summary = tensorbench.report("grow", cwd=tmp_path)["summary"]
    assert summary["output"] == "ckpt/tiny13m_grown/model_grown.pt"
    assert torch.load(tmp_path / summary["output"])["config"]["n_blocks"] == 12
    assert round(summary["parameters_after"] / 1e6, 2) == 12.95
