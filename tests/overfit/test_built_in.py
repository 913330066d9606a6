"""The reference test, and the built-in models."""

import json
import re
import runpy
from pathlib import Path

import pytest
import torch
import transformers
from support import rows

SIZES = {"vocab_size": 64, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
LLAMA = {**SIZES, "num_key_value_heads": 1, "intermediate_size": 64}
CONFIGS = {
    "llama": {"model_type": "llama", **LLAMA, "tie_word_embeddings": True, "pad_token_id": 0},
    "qwen2": {"model_type": "qwen2", **LLAMA},
    "qwen3": {"model_type": "qwen3", **LLAMA, "head_dim": 16},
    "gpt2": {
        "model_type": "gpt2",
        "vocab_size": 64,
        "n_embd": 32,
        "n_layer": 2,
        "n_head": 2,
        "n_positions": 32,
    },
}


def results(report):
    return {row["name"]: row["result"] for row in rows(report, "checks")}


@pytest.fixture(scope="module")
def default(tensorbench):
    return tensorbench.report("overfit")


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    """Weights that start far from the uniform loss, as trained ones do."""
    torch.manual_seed(0)
    model = transformers.LlamaForCausalLM(transformers.LlamaConfig(**LLAMA))
    model.lm_head.weight.data *= 30
    folder = tmp_path_factory.mktemp("llama")
    model.save_pretrained(folder)
    return folder, model


def test_the_reference_run_follows_plain_pytorch(default):
    expected, matched = runpy.run_path(str(Path(__file__).parent / "scripts/reference.py"))["train"]()
    losses = [row["loss"] for row in rows(default, "losses")]
    assert len(losses) == 200
    assert losses == pytest.approx(expected, rel=1e-2)
    assert losses[:10] == pytest.approx(expected[:10], rel=1e-5)
    assert default["summary"]["start_loss"] == losses[0]
    assert default["summary"]["final_loss"] == losses[-1]
    assert default["summary"]["matched"] == default["summary"]["tokens"] == matched == 27


def test_the_reference_model_passes_every_check(default):
    assert list(results(default).values()) == ["pass"] * 12
    assert all(row["evidence"] and row["advice"] for row in rows(default, "checks"))


def test_the_charts_show_the_run(default):
    charts = {chart["id"]: chart for chart in default["charts"]}
    assert charts["loss"]["options"]["y_log"]
    assert charts["loss"]["options"]["guides"][0]["y"] == 0.05
    assert {charts["tokens"]["kind"], charts["checks"]["kind"]} == {"tokens", "checklist"}
    assert "".join(row["token"] for row in rows(default, "tokens")) == "ello tiny transformer world"
    layers = {row["layer"] for row in rows(default, "gradient_norms")}
    assert layers == {"model.embed_tokens", "model.layers.0", "model.layers.1", "model.norm", "lm_head"}


def test_log_every_prints_each_interval_and_the_last_step(tensorbench, default):
    output = tensorbench.run("overfit", "--log-every", 20).stdout
    losses = [row["loss"] for row in rows(default, "losses")]
    expected = [f"step {step:3}: loss = {losses[step]:.6f}" for step in (*range(0, 200, 20), 199)]
    assert re.findall(r"^step .*", output, re.MULTILINE) == expected
    assert output.startswith("overfit: vocab=16 seq=27 params=21664\n")
    assert "overfit: greedy match 27/27\n" in output


def test_the_sweep_starts_every_rate_from_the_same_weights(tensorbench, default):
    report = tensorbench.report("overfit", "--sweep", "--steps", 30, status=1)
    curves = {}
    for row in rows(report, "sweep"):
        curves.setdefault(row["lr"], []).append(row["loss"])
    assert list(curves) == [0.01, 0.03, 0.1, 0.3, 0.9, 3]
    assert {curve[0] for curve in curves.values()} == {default["summary"]["start_loss"]}
    assert curves[0.3] == [row["loss"] for row in rows(default, "losses")][:30]
    assert curves[0.01][-1] > curves[0.1][-1]


def test_too_few_steps_fail_and_mark_the_wrong_tokens(tensorbench):
    report = tensorbench.report("overfit", "--steps", 3, status=1)
    tokens = rows(report, "tokens")
    assert report["summary"]["matched"] == sum(row["correct"] for row in tokens) < 27
    assert all(row["correct"] == (row["token"] == row["predicted"]) for row in tokens)
    assert [name for name, result in results(report).items() if result == "fail"] == ["generation"]


def test_divergence_is_reported_with_its_step(tensorbench):
    report = tensorbench.report("overfit", "--lr", 1e30, status=1)
    finite = next(row for row in rows(report, "checks") if row["name"] == "finite")
    assert finite["result"] == "fail"
    assert f"step {len(rows(report, 'losses')) - 1}" in finite["evidence"]


def test_a_token_is_a_character_not_a_byte(tensorbench):
    report = tensorbench.report("overfit", "--text", "añb→語🙂")
    assert [row["token"] for row in rows(report, "tokens")] == list("ñb→語🙂")


@pytest.mark.parametrize("family", CONFIGS)
def test_a_fresh_model_of_each_family_is_healthy(tensorbench, tmp_path, family):
    config = tmp_path / "config.json"
    config.write_text(json.dumps(CONFIGS[family]))
    report = tensorbench.report("overfit", config)
    assert set(results(report).values()) == {"pass"}
    assert report["summary"]["optimizer"] == "Adam"
    assert f"Adam at {report['summary']['lr']}" in report["answer"]


def test_a_checkpoint_starts_from_its_own_weights(tensorbench, checkpoint, warm_python):
    folder, model = checkpoint
    text = "hello tiny transformer world"
    ids = torch.tensor([[sorted(set(text)).index(character) for character in text]])
    expected = model(ids, labels=ids).loss.item()
    script = folder.parent / "llama.py"
    script.write_text(
        "from transformers import LlamaConfig, LlamaForCausalLM\n"
        "def build(config): return LlamaForCausalLM(LlamaConfig(**config))\n"
    )
    for flags in ((), ("--script", script, "--python", warm_python, "--steps", 60)):
        report = tensorbench.report("overfit", folder, *flags)
        assert report["summary"]["start_loss"] == pytest.approx(expected, abs=1e-4)
        assert [name for name, result in results(report).items() if result != "pass"] == ["initial_loss"]


def test_a_freshly_grown_checkpoint_is_healthy(tensorbench, checkpoint, tmp_path):
    flags = ("--layers", 3, "--width", 48, "--heads", 3, "--kv-heads", 3)
    grown = tensorbench.report("grow", "--base", checkpoint[0], "--ckpt", tmp_path / "grown", *flags)
    report = tensorbench.report("overfit", grown["summary"]["output"])
    assert [name for name, result in results(report).items() if result != "pass"] == ["initial_loss"]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--text", "aaaa"), "two different characters"),
        (("--text", "\ufeff\r\n\n"), "two different characters"),
        (("--text", "ab" * 3000), "at most 4096"),
        (("--override", "vocab_size=5"), "only 5 tokens"),
        (("--override", "num_hidden_layers=1000", "hidden_size=16384"), "smaller"),
    ],
)
def test_what_cannot_be_tested_is_refused(tensorbench, flags, message):
    assert message in tensorbench.refusal("overfit", *flags)
