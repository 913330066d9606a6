"""Recipes that cannot work say why, and advice holds when it is followed."""

import pytest
from memory_oracle import small_config
from support import rows
from warm_worker import WarmWorker

LOADS_WEIGHTS = """
import pathlib, torch, transformers

def build(config):
    model = transformers.AutoModelForCausalLM.from_pretrained(pathlib.Path(__file__).parent)
    torch.nn.init.trunc_normal_(model.lm_head.weight, std=0.02)
    model.rates = [rate.item() for rate in torch.linspace(0, 0.1, 4)]
    return model
"""
READS_VALUES = """
import torch

def build(config):
    return torch.nn.Sequential(*(torch.nn.Linear(WIDTH, WIDTH) for _ in range(4)))

def make_batch(size, config):
    return torch.randn(size, WIDTH)

def loss(model, batch):
    result = model(batch)
    return result[result > 0].sum()
"""


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--target t4 --quantize nf4", "Add --lora 16"),
        ("--target t4 --attention flash --precision amp-fp16", "compute capability 8.0"),
        ("--target l4 --attention flash --precision fp32", "only in 16 bits"),
        ("--target l4 --lora 8 --lora-targets q_proj", "Its linear layers are c_attn"),
        ("--target l4 --lora 8 --quantize int8 --gpus 2 --shard fsdp", "Use --quantize nf4"),
        ("--target l4 --task speech", "--task causal-lm or classify"),
        ("--target l4 --lora 8 --engine native", "Leave out --engine"),
        ("--device cpu --gpus 2", "Name a card with --target"),
    ],
)
def test_a_recipe_that_cannot_work_says_why(tensorbench, flags, cause):
    assert cause in tensorbench.refusal("batch", "distilgpt2", *flags.split())


def test_bf16_on_a_t4_gets_a_warning(tensorbench):
    report = tensorbench.report("batch", "distilgpt2", "--target", "t4", "--precision", "bf16")
    assert "no bf16 arithmetic" in report["warnings"][0]


def test_every_remedy_for_llama_8b_on_an_rtx_4090_holds(tensorbench):
    question = ["--target", "rtx-4090", "--seq", 1024]
    remedies = rows(tensorbench.report("batch", "llama-3.1-8b", *question), "remedies")
    assert any("--lora" in remedy["flags"] for remedy in remedies)
    assert any("--quantize" in remedy["flags"] for remedy in remedies)
    with WarmWorker() as worker:
        for remedy in remedies:
            flags = [*question, *remedy["flags"].split(), "--batches", remedy["max_batch"]]
            assert worker.batch("llama-3.1-8b", *flags)["max_batch"] == remedy["max_batch"] > 0, remedy


def test_advice_puts_the_same_result_first_and_then_the_fastest(tensorbench, config_file):
    flags = ["--target", "l4", "--memory-limit", "1GiB", "--advice"]
    remedies = rows(tensorbench.report("batch", config_file(small_config("llama", 1024)), *flags), "remedies")
    effects = ["the same", "differs by rounding", "differs"]
    order = [(effects.index(remedy["result"]), -remedy["estimated_tokens_per_second"]) for remedy in remedies]
    assert order == sorted(order)
    assert {effect for effect, _ in order} == {0, 1, 2}


def test_a_constructor_that_loads_and_reads_weights_is_traced(tensorbench, config_file, tmp_path):
    path, script = config_file(small_config("llama", 1024)), tmp_path / "model.py"
    script.write_text(LOADS_WEIGHTS)
    flags = ["--target", "l4", "--batches", 2, "--grad-checkpoint", "off"]
    loaded = tensorbench.report("batch", "--script", script, *flags)
    assert loaded["summary"]["prediction_method"] == "dry_run"
    weights = 4 * tensorbench.report("batch", path, *flags)["summary"]["parameter_count"]
    assert rows(loaded, "breakdown")[0]["weights_bytes"] == pytest.approx(weights, rel=0.01)


def test_an_extrapolated_answer_says_so(tensorbench, tmp_path):
    (script := tmp_path / "model.py").write_text(READS_VALUES.replace("WIDTH", "64"))
    assert (
        "is extrapolated to fit"
        in tensorbench.report("batch", "--script", script, "--target", "l4")["answer"]
    )


def test_a_failed_trace_starts_no_large_real_run(tensorbench, tmp_path):
    (script := tmp_path / "model.py").write_text(READS_VALUES.replace("WIDTH", "40000"))
    assert (
        "run this on the card"
        in tensorbench.run("batch", "--script", script, "--target", "h200", status=3).stderr
    )


@pytest.mark.parametrize(
    ("flags", "caution"),
    [
        ("--target l4 --global-batch 997", "larger divisors"),
        ("--target h100 --gpus 64", "linked as fast as in one machine"),
        ("--target 4090 --memory-limit 48GiB", "more than the 23.5 GiB that the RTX 4090 has"),
    ],
)
def test_an_answer_names_what_could_mislead(tensorbench, flags, caution):
    report = tensorbench.report("batch", "distilgpt2", *flags.split())
    assert caution in " ".join([report["answer"], *report["warnings"]])


def test_a_recommendation_without_headroom_says_so(tensorbench):
    question = ["batch", "distilgpt2", "--target", "l4", "--seq", 1024]
    two = tensorbench.report(*question, "--batches", 2)["summary"]
    limit = two["reserved_bytes"] + two["context_bytes"]
    assert (
        "Train with 2. That is within 5%" in tensorbench.report(*question, "--memory-limit", limit)["answer"]
    )


def test_a_class_with_other_heads_is_not_taken_for_a_known_one(tensorbench, config_file):
    path = config_file({"model_type": "t5", "architectures": ["T5EncoderModel"]})
    assert "Give batch --task seq2seq" in tensorbench.refusal("batch", path, "--target", "l4")
