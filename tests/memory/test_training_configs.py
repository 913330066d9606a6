"""Axolotl, LLaMA-Factory and TRL configs as the input of batch."""

import json

import pytest
import yaml
from memory_oracle import small_config
from support import RESOURCES, rows

CARD = ("--target", "a100-40gb")
AXOLOTL = "base_model: model\nflash_attention: true\n"
FACTORY = "model_name_or_path: model\nstage: sft\n"
TRL = "model_name_or_path: model\n"


@pytest.fixture
def config(tmp_path):
    """Writes a config one folder below a small model in bf16. Neither is in the working folder."""
    (tmp_path / "model").mkdir()
    model = small_config("llama", 512) | {"dtype": "bfloat16", "max_position_embeddings": 4096}
    (tmp_path / "model/config.json").write_text(json.dumps(model))
    (tmp_path / "runs").mkdir()

    def write(text):
        (tmp_path / "runs/train.yml").write_text(text, newline="")
        return tmp_path / "runs/train.yml"

    return write


def flags_of(report):
    return {row["flag"]: row["value"] for row in rows(report, "training_config") if row["flag"] != "MODEL"}


def effects_of(report):
    return {row["key"]: row["effect"] for row in rows(report, "unmodelled")}


# The expected values are those of each project's source, at the releases that docs/training-configs.md names.
@pytest.mark.parametrize(
    ("text", "trainer", "batch", "flags"),
    [
        (
            "base_model: model\nmodel_type: LlamaForCausalLM\n",
            "Axolotl",
            (1, 1),
            "--seq 512 --optimizer adamw-fused --grad-checkpoint off --allocator expandable --precision bf16",
        ),
        (
            AXOLOTL + "adapter: qlora\nload_in_4bit: yes\nlora_r: 4\nlora_target_modules: [q_proj, v_proj]\n"
            "sequence_len: 64\nmicro_batch_size: '2'\nbatch_size: 8\noptimizer: adamw_bnb_8bit\nfp16:\n",
            "Axolotl",
            (2, 4),
            "--lora 4 --lora-targets q_proj v_proj --quantize nf4-double --seq 64 --optimizer adamw-8bit "
            "--grad-checkpoint off --attention flash --allocator expandable --precision amp",
        ),
        (
            FACTORY + "bf16: true\n",
            "LLaMA-Factory",
            (8, 1),
            "--lora 8 --seq 2048 --optimizer adamw-fused --grad-checkpoint on --precision bf16",
        ),
        (
            FACTORY + "finetuning_type: full\nbf16: true\ndisable_gradient_checkpointing: true\n",
            "LLaMA-Factory",
            (8, 1),
            "--seq 2048 --optimizer adamw-fused --grad-checkpoint off --precision amp",
        ),
        (
            FACTORY + "finetuning_type: full\npure_bf16: true\ncutoff_len: 32\n",
            "LLaMA-Factory",
            (8, 1),
            "--seq 32 --optimizer adamw-fused --grad-checkpoint on --precision bf16",
        ),
        (
            TRL + "use_peft: true\nmax_length: 32\ngradient_accumulation_steps: 3\n",
            "TRL",
            (8, 3),
            "--lora 16 --lora-dropout 0.05 --lora-targets q_proj v_proj --seq 32 --optimizer adamw-fused "
            "--grad-checkpoint on --precision amp",
        ),
        (
            TRL + "lora_r: 4\nbf16: false\ngradient_checkpointing: off\noptim: sgd\n",
            "TRL",
            (8, 1),
            "--seq 1024 --optimizer sgd --grad-checkpoint off --precision fp32",
        ),
    ],
)
def test_keys_and_defaults(tensorbench, config, text, trainer, batch, flags):
    report = tensorbench.report("batch", config(text), *CARD, "--batches", 2)
    summary = report["summary"]
    assert " ".join(" ".join(pair) for pair in flags_of(report).items()) == flags
    assert (summary["trainer"], summary["config_batch"], summary["config_accumulation_steps"]) == (
        trainer,
        *batch,
    )
    assert summary["config_fits"] is True
    assert report["warnings"] == []


def test_the_checkpoints_type_where_its_config_names_none(tensorbench, config, tmp_path):
    def run(model):
        text = f"model_name_or_path: {model}\ndtype: auto\nmax_length: 32\nloss_type: dft\n"
        report = tensorbench.report("batch", config(text), *CARD, "--batches", 2)
        return report["summary"]["precision"], effects_of(report).get("dtype")

    (tmp_path / "bare.json").write_text(json.dumps(small_config("llama", 512)))
    assert run("smollm2-135m") == ("bf16", None)
    assert run("distilgpt2") == ("amp", None)
    assert run("bare.json") == ("amp", "less")


def test_the_layers_that_peft_chooses():
    from peft.utils import TRANSFORMERS_MODELS_TO_LORA_TARGET_MODULES_MAPPING as chosen

    listed = yaml.safe_load((RESOURCES / "training_configs.yaml").read_text())["peft_targets"]
    for families, layers in listed.items():
        for family in families.split():
            assert chosen[family] == layers, family


def test_the_verdict_turns_at_the_limit_and_counts_accumulation(tensorbench, config):
    def run(batch, steps=1):
        text = f"model_name_or_path: gpt2\nper_device_train_batch_size: {batch}\n"
        text += f"gradient_accumulation_steps: {steps}\n"
        return tensorbench.report("batch", config(text), "--target", "l4")

    flags = ("--target", "l4", "--seq", 1024, "--optimizer", "adamw-fused")
    plain = tensorbench.report("batch", "gpt2", *flags)["summary"]
    limit = plain["max_batch"]
    fitting, failing = run(limit), run(limit + 1)
    assert (fitting["summary"]["config_fits"], failing["summary"]["config_fits"]) == (True, False)
    assert fitting["summary"]["config_needed_bytes"] == plain["reserved_bytes"] + plain["context_bytes"]
    assert failing["answer"].startswith(
        f"This TRL config's per_device_train_batch_size of {limit + 1} is predicted not"
    )
    assert ["within 5%" in report["answer"] for report in (fitting, run(8))] == [True, False]
    gradients = 4 * plain["parameter_count"]
    more = run(8, 2)["summary"]["config_needed_bytes"] - run(8)["summary"]["config_needed_bytes"]
    assert more >= 0.9 * gradients


def test_fsdp_keeps_whole_gradients_between_micro_batches(tensorbench, config):
    text = "model_name_or_path: llama-3.2-1b\nfsdp: full_shard auto_wrap\ngradient_accumulation_steps: 2\n"
    syncing = "accelerator_config: {gradient_accumulation_kwargs: {sync_each_batch: true}}\n"
    whole, sharded = (
        tensorbench.report("batch", config(text + more), *CARD, "--gpus", 8, "--batches", 2)
        for more in ("", syncing)
    )
    more = whole["summary"]["config_needed_bytes"] - sharded["summary"]["config_needed_bytes"]
    assert more == pytest.approx((2 - 4 / 8) * whole["summary"]["parameter_count"], rel=0.001)
    assert "is for whole gradients" in whole["answer"]
    assert "is for whole gradients" not in sharded["answer"]


def test_real_trials_give_the_verdict_here(tensorbench, config):
    text = AXOLOTL + "bf16: false\nsequence_len: 32\nmicro_batch_size: 64\n"
    report = tensorbench.report("batch", config(text), "--device", "cpu", "--memory-limit", "4MiB")
    assert "micro_batch_size of 64 does not fit" in report["answer"]
    assert report["summary"]["source"] == "measured"


def test_flags_win_even_at_their_defaults(tensorbench, config, tmp_path):
    text = (
        AXOLOTL + "adapter: qlora\nload_in_4bit: true\nlora_r: 4\noptimizer: came_pytorch\nsequence_len: 64\n"
    )
    flags = "--seq 256 --grad-checkpoint on --optimizer adamw --attention sdpa --not-from-config lora"
    arguments = ("batch", config(text), *CARD, "--batches", 2, *flags.split())
    answer = tensorbench.report(*arguments)["answer"]
    assumed = "256 tokens a sample, sdpa attention, expandable segments, bf16 precision, "
    assumed += "the adamw optimizer and checkpointing on"
    assert assumed in answer
    assert "gives way to --seq, --optimizer, --grad-checkpoint, --attention." in answer
    tensorbench.run(*arguments, "--save-job", tmp_path / "job.yaml")
    assert tensorbench.report("run", tmp_path / "job.yaml")["answer"] == answer


def test_keys_that_are_not_modelled_are_listed(tensorbench, config):
    text = TRL + "loss_type: chunked_nll\npacking: true\nactivation_offloading: true\ntorch_compile: false\n"
    text += "label_smoothing_factor: 0.1\nmax_lenght: 9\nlearning_rate: 1e-5\n"
    text += "eval_strategy: no\nreport_to: wandb\n"
    text += "gradient_checkpointing_kwargs: {use_reentrant: false, every_n_layers: 2}\n"
    report = tensorbench.report("batch", config(text), *CARD, "--batches", 2)
    assert effects_of(report) == {
        "label_smoothing_factor": "more",
        "loss_type": "less",
        "packing": "more",
        "gradient_checkpointing_kwargs.every_n_layers": "more",
        "activation_offloading": "less",
        "max_lenght": "unknown",
    }
    assert all(key in report["answer"] for key in effects_of(report))
    assert "Did you mean 'max_length'?" in rows(report, "unmodelled")[-1]["why"]


def test_deepspeed_is_read_from_its_own_file(tensorbench, config, tmp_path):
    zero = {
        "zero_optimization": {
            "stage": 3,
            "offload_optimizer": {"device": "cpu"},
            "offload_param": {"device": "none"},
        }
    }
    (tmp_path / "zero2.json").write_text(json.dumps(zero))
    arguments = (
        "batch",
        config(AXOLOTL + "deepspeed: zero2.json\nmicro_batch_size: 2\n"),
        *CARD,
        "--batches",
        2,
    )
    report = tensorbench.report(*arguments, "--gpus", 4)
    assert (flags_of(report)["--shard"], report["summary"]["precision"]) == ("fsdp", "amp")
    assert effects_of(report) == {
        "deepspeed.zero_optimization.stage": "near",
        "deepspeed.zero_optimization.offload_optimizer.device": "less",
    }
    assert "global batch of 8" in report["answer"]

    (tmp_path / "zero2.json").unlink()
    report = tensorbench.report(*arguments)
    assert (flags_of(report)["--shard"], effects_of(report)["deepspeed"]) == ("zero2", "unknown")
    assert "give --gpus" in report["answer"]


def test_qlora_keeps_the_other_weights_in_16_bits(tensorbench, config, tmp_path):
    text = FACTORY + "quantization_bit: 4\nbf16: true\ncutoff_len: 16\n"
    flags = ["--lora", "8", "--quantize", "nf4-double", "--seq", "16", "--optimizer", "adamw-fused"]
    reports = [
        tensorbench.report("batch", *subject, *CARD, "--batches", 2)
        for subject in ([config(text)], [tmp_path / "model", *flags])
    ]
    half, upcast = (rows(report, "breakdown")[0]["weights_bytes"] for report in reports)
    embedding_and_norms = 512 * 64 + 5 * 64
    assert upcast - half == 2 * embedding_and_norms


def test_a_config_as_windows_saves_it_and_another_model(tensorbench, config):
    text = "\ufeff" + "base_model: absent/model  # gated\nbf16: True\nsequence_len: 1_024\n".replace(
        "\n", "\r\n"
    )
    report = tensorbench.report(
        "batch", config(text), *CARD, "--override", "base_model=gpt2", "n_layer=1", "--batches", 2
    )
    assert flags_of(report)["--seq"] == "1024"
    assert report["summary"]["parameter_count"] == 46_473_216


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (AXOLOTL + "rl: dpo\n", "with `rl: dpo`, it trains on pairs"),
        (FACTORY.replace("sft", "kto"), "with `stage: kto`, it trains on pairs"),
        (TRL + "num_generations: 8\n", "use --command"),
        (FACTORY + "export_dir: merged\n", "does not train"),
        (TRL + "max_length: null\n", "with --seq"),
        (TRL + "optim: galore_adamw\n", "--optimizer takes the key's place"),
        (AXOLOTL + "micro_batch_size: two\n", "micro_batch_size is 'two'"),
        (AXOLOTL + "sequence_len: [1, 2]\n", "sequence_len gives --seq"),
        ("base_model: ./absent\n", "--override base_model=MODEL takes a preset"),
        (AXOLOTL + "adapter: lora\n", "gives no lora_r"),
        (AXOLOTL + "deepspeed: mine.json\n", "names mine.json"),
        ("per_device_train_batch_size: 2\n", "--override model_name_or_path=MODEL"),
    ],
)
def test_refusals(tensorbench, config, text, message):
    refusal = tensorbench.refusal("batch", config(text), *CARD)
    assert message in refusal
    assert "train.yml" in refusal
