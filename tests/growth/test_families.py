"""The families that only transformers runs, in the forms in which their checkpoints are found."""

import itertools
import json

import pytest
import torch
import transformers
from growth.checks import IDS, assert_alive, assert_unchanged, train
from model_oracles import DEFAULTS, VOCABULARY, load_model, logits_of, make_model, scramble
from safetensors.torch import load_file, save_file

FAMILIES = ["mistral", "phi3", "gemma2", "gemma3_text", "mixtral", "qwen3_moe"]
SLIDING, FULL = "sliding_attention", "full_attention"
LONG_ROPE = {"type": "longrope", "short_factor": [1.0, 1.5, 2.0], "long_factor": [2.0, 3.0, 4.0]}


def edit_config(folder, without=(), **settings):
    config = json.loads((folder / "config.json").read_text()) | settings
    kept = {key: value for key, value in config.items() if key not in without}
    (folder / "config.json").write_text(json.dumps(kept))


def check_growth(grow, tmp_path, *flags):
    report = grow("base", *flags)
    base, grown = load_model(tmp_path / "base"), load_model(tmp_path / "grown")
    assert report["summary"]["parameters_before"] == base.num_parameters() < grown.num_parameters()
    assert report["summary"]["parameters_after"] == grown.num_parameters()
    assert_unchanged(base, grown)
    return report, grown


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(
    ("tied", "dtype", "flags"),
    [
        (True, torch.float32, "--layers 5 --placement interleave"),
        (False, torch.float32, "--width 64 --heads 8 --kv-heads 4 --mlp 104"),
        (True, torch.bfloat16, "--width 72 --layers 3"),
    ],
)
def test_every_family_is_unchanged_and_alive(grow, tmp_path, family, tied, dtype, flags):
    model = make_model(family, tie_word_embeddings=tied).to(dtype)
    model.save_pretrained(tmp_path / "base", max_shard_size="40KB")
    _, grown = check_growth(grow, tmp_path, *flags.split())
    assert_alive(grown)


@pytest.mark.parametrize(
    ("family", "settings", "edits"),
    [
        ("mistral", {"head_dim": 10}, {"without": ["rope_parameters", "sliding_window"], "rope_theta": 500}),
        ("mistral", {}, {"head_dim": None}),
        ("ministral", {"layer_types": [FULL, SLIDING]}, {}),
        ("ministral", {"layer_types": [FULL, SLIDING]}, {"model_type": "mistral"}),
        (
            "qwen2",
            {"use_sliding_window": True, "sliding_window": 8, "max_window_layers": 1},
            {"without": ["layer_types"]},
        ),
        (
            "phi3",
            {},
            {
                "without": ["rope_parameters"],
                "rope_scaling": LONG_ROPE,
                "partial_rotary_factor": 0.75,
                "original_max_position_embeddings": 16,
            },
        ),
        ("gemma2", {"attention_bias": True}, {"without": ["layer_types", "tie_word_embeddings"]}),
        ("gemma3_text", {}, {"without": ["layer_types", "rope_parameters"], "rope_local_base_freq": 50}),
        ("gemma3_text", {}, {"without": ["sliding_window_pattern"], "layer_types": [FULL, SLIDING]}),
        ("mixtral", {}, {"without": ["head_dim", "rms_norm_eps"]}),
        ("qwen3_moe", {"attention_bias": True}, {"without": ["num_local_experts"], "num_experts": 4}),
        ("qwen3_moe", {"mlp_only_layers": [1], "norm_topk_prob": True}, {}),
        ("qwen3_moe", {"decoder_sparse_step": 2}, {}),
    ],
)
def test_old_spellings_and_settings_by_layer(grow, tmp_path, family, settings, edits):
    make_model(family, **settings).save_pretrained(tmp_path / "base")
    edit_config(tmp_path / "base", **edits)
    check_growth(grow, tmp_path, "--width", 72, "--layers", 5, "--placement", "interleave")


@pytest.mark.parametrize(
    ("flags", "new", "keeps_pattern"),
    [
        ("--layers 7", [4, 5, 6], True),
        ("--layers 8 --placement interleave", [2, 3, 6, 7], True),
        ("--layers 7 --placement interleave", [2, 4, 6], False),
    ],
)
def test_new_layers_are_reported_and_keep_the_pattern_of_windows(grow, tmp_path, flags, new, keeps_pattern):
    base = make_model("gemma2", num_hidden_layers=4)
    base.save_pretrained(tmp_path / "base")
    report, grown = check_growth(grow, tmp_path, *flags.split())
    assert report["summary"]["new_layers"] == new
    old = [layer for index, layer in enumerate(grown.model.layers) if index not in new]
    for before, after in zip(base.model.layers, old, strict=True):
        torch.testing.assert_close(before.state_dict(), after.state_dict(), rtol=0, atol=0)
    usual = transformers.Gemma2Config(num_hidden_layers=len(grown.model.layers)).layer_types
    assert (grown.config.layer_types == usual) == keeps_pattern
    assert any("llama.cpp" in warning for warning in report["warnings"]) != keeps_pattern


def test_a_halved_gemma_gain_is_not_rounded(grow, tmp_path):
    make_model("gemma3_text").bfloat16().save_pretrained(tmp_path / "base")
    check_growth(grow, tmp_path, "--width", 4 * 48)


def test_a_new_gemma_layer_starts_gently(grow, tmp_path):
    make_model("gemma2", rms_norm_eps=1e-6).save_pretrained(tmp_path / "base")
    _, grown = check_growth(grow, tmp_path, "--layers", 3)
    before = logits_of(grown, IDS)
    train(grown, torch.optim.Adam(grown.model.layers[2].parameters(), lr=1e-4), 2)
    assert 0 < (logits_of(grown, IDS) - before).abs().max() < 0.01


def test_llama_cpp_scales_attention_by_depth(grow, tmp_path):
    make_model("gemma2", head_dim=12).save_pretrained(tmp_path / "base")
    assert "llama.cpp" in grow("base", "--plan", "--layers", 46)["warnings"][0]
    assert grow("base", "--plan", "--layers", 47)["warnings"] == []


@pytest.mark.parametrize("family", ["mixtral", "qwen3_moe"])
def test_fused_experts_stay_fused(grow, tmp_path, family):
    model = make_model(family).bfloat16()
    model.config.save_pretrained(tmp_path / "base")
    save_file(model.state_dict(), tmp_path / "base" / "model.safetensors")
    _, grown = check_growth(grow, tmp_path, "--width", 72, "--layers", 3)
    grown.load_state_dict(load_file(tmp_path / "grown" / "model.safetensors"), strict=True)
    assert_alive(grown)


@pytest.mark.parametrize("has_module_names", [False, True])
def test_gemma3_keeps_its_vision_tower(grow, tmp_path, has_module_names):
    text = {**DEFAULTS["gemma3_text"], "vocab_size": VOCABULARY + 1}
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = transformers.Gemma3Config(
        text_config=text,
        vision_config={**vision, "image_size": 8, "patch_size": 4},
        mm_tokens_per_image=4,
        image_token_index=VOCABULARY,
    )
    base = scramble(transformers.Gemma3ForConditionalGeneration(config))
    base.save_pretrained(tmp_path / "base", save_original_format=not has_module_names)
    (tmp_path / "base" / "preprocessor_config.json").write_text("{}")
    _, grown = check_growth(grow, tmp_path, "--width", 72, "--layers", 3)
    ids = torch.cat([torch.full((1, 4), VOCABULARY), IDS[:1]], dim=1)
    inputs = {"input_ids": ids, "pixel_values": torch.randn(1, 3, 8, 8)}
    torch.testing.assert_close(grown(**inputs).logits, base(**inputs).logits, rtol=0, atol=1e-4)
    assert (tmp_path / "grown" / "preprocessor_config.json").exists()


def test_a_models_own_code_is_left_out_with_a_warning(grow, tmp_path):
    make_model("phi3").save_pretrained(tmp_path / "base")
    edit_config(tmp_path / "base", auto_map={"AutoConfig": "configuration_phi3.Phi3Config"})
    report, _ = check_growth(grow, tmp_path, "--layers", 3)
    assert "its own code" in report["warnings"][0]
    assert "auto_map" not in json.loads((tmp_path / "grown" / "config.json").read_text())


@pytest.mark.parametrize(
    ("family", "mixture", "without", "flags"),
    [
        ("llama", "mixtral", [], ""),
        ("llama", "mixtral", ["rope_parameters", "rms_norm_eps", "head_dim"], "--width 64 --layers 3"),
        ("mistral", "mixtral", [], "--mlp 88"),
        ("qwen3", "qwen3_moe", [], ""),
        ("qwen3", "qwen3_moe", ["layer_types"], "--width 72 --layers 4 --placement interleave"),
    ],
)
def test_a_dense_model_becomes_a_mixture(grow, tmp_path, family, mixture, without, flags):
    make_model(family, tie_word_embeddings=True).bfloat16().save_pretrained(tmp_path / "base")
    edit_config(tmp_path / "base", without)
    _, grown = check_growth(grow, tmp_path, "--experts", 4, *flags.split())
    assert (grown.config.model_type, grown.config.num_local_experts) == (mixture, 4)
    assert_alive(grown)
    for layer in grown.model.layers:
        for first, second in itertools.combinations(layer.mlp.experts.gate_up_proj, 2):
            assert (first - second).abs().max() > 1e-6

    # vLLM and llama.cpp read the experts one by one, as transformers saves them.
    grown.save_pretrained(tmp_path / "saved")
    ours, theirs = (load_file(tmp_path / name / "model.safetensors") for name in ("grown", "saved"))
    assert ours.keys() == theirs.keys()


def test_experts_that_the_grouped_kernel_refuses_get_a_warning(grow, tmp_path):
    make_model("mixtral").save_pretrained(tmp_path / "base")
    assert "multiples of 8" in grow("base", "--plan", "--mlp", 90)["warnings"][0]


def test_a_target_config_may_be_the_mixture(grow, tmp_path):
    make_model("qwen3").save_pretrained(tmp_path / "base")
    target = {"model_type": "qwen3_moe", "num_experts": 3, "moe_intermediate_size": 96}
    (tmp_path / "target.json").write_text(json.dumps(target))
    _, grown = check_growth(grow, tmp_path, "--config", tmp_path / "target.json")
    assert grown.model.layers[0].mlp.experts.down_proj.shape == (3, 48, 96)


@pytest.mark.parametrize(
    ("family", "settings", "edits", "flags", "reason"),
    [
        ("gemma2", {}, {}, "--experts 4", "takes a Llama, a Mistral or a Qwen3"),
        ("mixtral", {}, {}, "--experts 8", "has 4 experts"),
        ("llama", {"attention_bias": True}, {}, "--experts 4", "has biases"),
        ("qwen3", {}, {"layer_types": [FULL, SLIDING]}, "--experts 4", "sliding window"),
        ("llama", {}, {}, "--experts 1000 --layers 1000", "experts in all"),
        ("mistral", {}, {"model_type": "olmo2"}, "--layers 3", "cannot be grown. These can: llama, mistral"),
        ("mistral", {}, {"architectures": ["MistralForSequenceClassification"]}, "--layers 3", "only causal"),
        ("mistral", {}, {}, "--layers 3 --override rms_norm_esp=0.1", "Did you mean 'rms_norm_eps'?"),
        ("gemma2", {}, {"layer_types": [FULL]}, "--layers 3", "each of the 2 layers"),
        ("mixtral", {}, {"num_local_experts": 3}, "--layers 3", "disagree with the config"),
    ],
)
def test_what_cannot_be_grown_is_refused(tensorbench, tmp_path, family, settings, edits, flags, reason):
    make_model(family, **settings).save_pretrained(tmp_path)
    edit_config(tmp_path, **edits)
    assert reason in tensorbench.refusal("grow", tmp_path, "--plan", *flags.split())
