"""Predictions against figures that others measured on real GPUs and published.

- fitcheck: Anassbzdd/fitcheck, data/measurements (MIT). A T4, with PyTorch 2.14, transformers 5.17 and peft.
- fms: foundation-model-stack/fms-acceleration, scripts/benchmarks/refs/a100_80gb.csv (Apache-2.0).
- timm: huggingface/pytorch-image-models, results/benchmark-train-amp-nchw-pt112-cu113-rtx3090.csv
  (Apache-2.0).
"""

import pytest
from warm_worker import WarmWorker

MIB = 1 << 20
FITCHECK = "--target t4 --precision fp16 --loop step --lora-targets q_proj k_proj v_proj o_proj"
FMS = "--target a100-80gb --seq 4096 --precision bf16 --attention flash"
TIMM = "--target rtx-3090 --precision amp-fp16 --optimizer momentum --grad-checkpoint off --attention eager"
MISTRAL_7B = {
    "model_type": "mistral",
    "hidden_size": 4096,
    "intermediate_size": 14336,
    "num_hidden_layers": 32,
    "num_attention_heads": 32,
    "num_key_value_heads": 8,
    "vocab_size": 32000,
}


@pytest.fixture(scope="module")
def ask():
    with WarmWorker() as worker:

        def run(model, flags):
            result = worker.batch(model, *flags.split())
            assert not result["error"]
            return result

        yield run


@pytest.mark.parametrize(
    ("flags", "allocated", "reserved"),
    [
        ("--attention sdpa --seq 1024", 3287.8, 3532),
        ("--attention eager --seq 2048", 6616.1, 7662),
        ("--attention sdpa --seq 2048 --quantize nf4", 3895.9, 4750),
    ],
)
def test_lora_and_qlora_on_a_t4(ask, flags, allocated, reserved):
    result = ask("tinyllama-1.1b", f"{FITCHECK} --lora 32 --batches 2 {flags}")
    assert result["peak_bytes"] == pytest.approx(allocated * MIB, rel=0.005)
    assert result["reserved_bytes"] == pytest.approx(reserved * MIB, rel=0.03)


@pytest.mark.parametrize(("model", "largest"), [("llama-3.2-1b", 5), ("qwen2.5-7b", 1)])
def test_the_largest_qlora_batch_on_a_t4(ask, model, largest):
    result = ask(model, f"{FITCHECK} --lora 16 --quantize nf4 --seq 1024 --batches {largest} {largest + 1}")
    assert result["max_batch"] == largest


@pytest.mark.parametrize(
    ("flags", "allocated"), [("--batches 8", 69080), ("--batches 4 --gpus 2 --shard fsdp", 34548)]
)
def test_full_training_on_a100s(ask, config_file, flags, allocated):
    result = ask(config_file(MISTRAL_7B), f"{FMS} {flags}")
    assert result["peak_bytes"] == pytest.approx(allocated * MIB, rel=0.01)


def test_lora_under_fsdp_on_a100s(ask, config_file):
    lora = "--lora 16 --lora-targets q_proj k_proj v_proj o_proj --lora-dropout 0.1"
    result = ask(config_file(MISTRAL_7B), f"{FMS} {lora} --batches 4 --gpus 2 --shard fsdp")
    assert result["peak_bytes"] == pytest.approx(20943 * MIB, rel=0.03)


def test_the_speed_on_an_a100(ask, config_file):
    result = ask(config_file(MISTRAL_7B), f"{FMS} --batches 8")
    assert result["estimated_tokens_per_second"] == pytest.approx(3143, rel=0.2)


@pytest.mark.parametrize(
    ("name", "ran", "failed"), [("vit_small_patch16_224", 384, 512), ("vgg16", 384, 512)]
)
def test_image_classifiers_on_an_rtx_3090(ask, name, ran, failed):
    assert ran <= ask(f"timm:{name}", TIMM)["max_batch"] < failed
