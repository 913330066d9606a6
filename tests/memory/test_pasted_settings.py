"""The settings to paste are run in the libraries that they are for."""

import json
import os
import shlex

import pytest
import torch
import transformers
import yaml
from memory_oracle import peak_bytes, small_config
from support import rows

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    """Stored in bf16, which from_pretrained keeps unless it is told otherwise."""
    folder = tmp_path_factory.mktemp("model")
    config = transformers.AutoConfig.for_model(**small_config("llama", 512))
    transformers.AutoModelForCausalLM.from_config(config, dtype=torch.bfloat16).save_pretrained(folder)
    return folder


@pytest.fixture
def pasted(tensorbench, model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(os, "environ", os.environ.copy())

    def run(flags, subject=model):
        report = tensorbench.report("batch", subject, "--seq", 32, *flags.split())
        return dict(report["tables"]["accumulation"]["rows"]), report

    return run


def executed(program, **names):
    exec(program, names)
    return names


def for_this_cpu(program):
    return program.replace(
        "TrainingArguments(", "TrainingArguments(use_cpu=True, max_steps=1, save_strategy='no',"
    )


def test_trainer_takes_a_step_with_the_recipe(pasted):
    flags = (
        "--target l4 --batches 2 --global-batch 6 --lora 4 --lora-targets q_proj up_proj --lora-dropout 0.1"
    )
    flags += " --precision amp --optimizer adafactor --attention eager --allocator expandable --paste trainer"
    settings, report = pasted(flags)
    assert report["text"] == settings["Trainer"]
    names = executed(for_this_cpu(settings["Trainer"]))
    samples = [{"input_ids": ids, "labels": ids} for ids in torch.randint(512, (12, 32))]
    trainer = transformers.Trainer(names["model"], names["arguments"], train_dataset=samples)
    assert trainer.train().metrics["epoch"] == 0.5

    model = trainer.model
    trained = {name: weight for name, weight in model.named_parameters() if weight.requires_grad}
    assert {name.split(".")[-4] for name in trained} == {"q_proj", "up_proj"}
    assert {min(weight.shape) for weight in trained.values()} == {4}
    assert model.peft_config["default"].lora_dropout == 0.1
    assert (model.dtype, trainer.accelerator.mixed_precision) == (torch.float32, "bf16")
    assert model.is_activation_checkpointing and model.config._attn_implementation == "eager"
    assert isinstance(trainer.optimizer.optimizer, transformers.Adafactor)
    assert os.environ["PYTORCH_CUDA_ALLOC_CONF"] == "expandable_segments:True"


def test_the_settings_for_qlora_on_several_gpus_construct(pasted):
    flags = "--target a100-40gb --batches 2 --global-batch 16 --gpus 2 --shard fsdp --lora 4"
    settings, _ = pasted(
        flags + " --quantize nf4-double --optimizer adamw-8bit --fused-loss --attention flash"
    )
    compile(settings["Trainer"] + settings["PyTorch"], "pasted", "exec")
    loading = eval(
        f"dict({settings['from_pretrained']})",
        {"torch": torch, "BitsAndBytesConfig": transformers.BitsAndBytesConfig},
    )
    bits = loading["quantization_config"]
    assert (bits.quantization_method(), bits.bnb_4bit_use_double_quant) == ("nf4", True)
    assert loading["dtype"] == bits.bnb_4bit_compute_dtype == bits.bnb_4bit_quant_storage == torch.bfloat16

    arguments = transformers.TrainingArguments(use_cpu=True, **eval(f"dict({settings['transformers']})"))
    assert arguments.fsdp_plugin_args["reshard_after_forward"] and arguments.use_liger_kernel
    assert arguments.accelerator_config.gradient_accumulation_kwargs == {"sync_each_batch": True}
    assert (arguments.optim, arguments.gradient_accumulation_steps) == ("adamw_bnb_8bit", 4)
    parser = transformers.HfArgumentParser(transformers.TrainingArguments)
    (parsed,) = parser.parse_args_into_dataclasses(shlex.split(settings["command line"] + " --use_cpu"))
    assert parsed.fsdp_plugin_args == arguments.fsdp_plugin_args
    assert parsed.accelerator_config == arguments.accelerator_config


@pytest.mark.parametrize(
    "recipe", ["--precision fp32 --optimizer momentum", "--lora 4 --precision amp --grad-checkpoint off"]
)
def test_the_plain_loop_takes_the_predicted_memory(pasted, recipe):
    settings, report = pasted(f"--device cpu --mode predict --batches 16 {recipe}")
    assert "batch_size=16" in settings["PyTorch"]
    loader = [{"input_ids": ids, "labels": ids} for ids in torch.randint(512, (2, 16, 32))]
    os.environ["HF_DEACTIVATE_ASYNC_LOAD"] = "1"  # The profiler does not see other threads.
    peak = peak_bytes(lambda: executed(settings["PyTorch"], loader=loader))
    assert peak == pytest.approx(report["summary"]["peak_bytes"], rel=0.02)


def test_a_classifier_trains_its_head(pasted, tmp_path):
    shape = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 16}
    transformers.BertForSequenceClassification(
        transformers.BertConfig(vocab_size=64, **shape)
    ).save_pretrained("bert")
    settings, _ = pasted("--target l4 --batches 2 --lora 2", tmp_path / "bert")
    model = executed(for_this_cpu(settings["Trainer"]))["model"]
    assert model.classifier.weight.requires_grad
    assert "Axolotl" not in settings


def test_the_axolotl_config_reads_back_as_the_recipe(tensorbench, pasted, tmp_path):
    recipe = {"--lora": "4", "--lora-dropout": "0.1", "--quantize": "nf4", "--optimizer": "adamw-8bit"}
    recipe |= {
        "--attention": "eager",
        "--precision": "amp-fp16",
        "--shard": "zero2",
        "--grad-checkpoint": "on",
    }
    flags = " ".join(f"{flag} {value}" for flag, value in recipe.items())
    settings, _ = pasted(f"--target t4 --batches 2 --gpus 2 --fused-loss {flags}")
    assert yaml.safe_load(settings["Axolotl"])["micro_batch_size"] == 2
    (tmp_path / "pasted.yml").write_text(settings["Axolotl"])
    report = tensorbench.report("batch", "pasted.yml", "--target", "t4", "--batches", 2, "--gpus", 2)
    read = {row["flag"]: row["value"] for row in rows(report, "training_config")}
    assert read.items() >= (recipe | {"--seq": "32", "--fused-loss": "true"}).items()


def test_a_model_without_weights_and_a_batch_that_does_not_fit(tensorbench):
    assert "has no weights" in tensorbench.run("batch", "gpt2", "--target", "l4", "--paste", "pytorch").stdout
    report = tensorbench.report("batch", "gpt2", "--target", "l4", "--batches", 9999, "--paste", "axolotl")
    assert report["text"] == ""
    assert "--paste has nothing to print" in json.dumps(report["warnings"])
