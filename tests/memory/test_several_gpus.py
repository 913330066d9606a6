"""Sharding, against ZeRO's arithmetic and against PyTorch's own FSDP2 on a fake process group."""

import pytest
from memory_oracle import small_config
from support import rows

LLAMA = small_config("llama", 1024) | {"hidden_size": 512, "intermediate_size": 2048, "num_hidden_layers": 6}
QUESTION = ["--target", "a100-80gb", "--seq", 512, "--precision", "bf16", "--engine", "python"]
FSDP2 = """
import pathlib, torch, transformers
from torch.distributed.fsdp import fully_shard

torch.distributed.init_process_group("nccl")

def build(config):
    settings = transformers.AutoConfig.from_pretrained(pathlib.Path(__file__).parent, use_cache=False)
    with torch.device("meta"):
        model = transformers.AutoModelForCausalLM.from_config(settings, dtype=torch.bfloat16)
    model.activation_checkpointing_enable()
    for layer in model.model.layers:
        fully_shard(layer)
    return fully_shard(model).to_empty(device="cuda")

def loss(model, batch):
    return model(input_ids=batch[:, :-1], labels=batch[:, :-1])
"""


@pytest.mark.parametrize(("shard", "weights", "state"), [("ddp", 2, 4), ("zero2", 2, 1), ("fsdp", 0.5, 1)])
def test_bytes_for_each_parameter_on_four_gpus(tensorbench, config_file, shard, weights, state):
    flags = ["--target", "a100-80gb", "--precision", "bf16", "--gpus", 4, "--shard", shard, "--batches", 1]
    report = tensorbench.report("batch", "llama-3.2-1b", *flags)
    count, step = report["summary"]["parameter_count"], rows(report, "timeline")
    assert step[-1]["weights_bytes"] == pytest.approx(weights * count, rel=0.001)
    assert step[-1]["optimizer_bytes"] == pytest.approx(state * count, rel=0.001)
    if shard == "ddp":
        # The buckets are a second copy of the gradients.
        assert max(moment["gradients_bytes"] for moment in step) == pytest.approx(4 * count, rel=0.001)


@pytest.mark.parametrize("batch", [1, 8])
def test_fsdp_is_that_of_pytorch(tensorbench, config_file, tmp_path, batch):
    path, script = config_file(LLAMA), tmp_path / "sharded.py"
    script.write_text(FSDP2)
    flags = [*QUESTION, "--gpus", 4, "--batches", batch]
    modelled = tensorbench.report("batch", path, *flags, "--shard", "fsdp")
    traced = tensorbench.report("batch", "--script", script, *flags)
    assert "own sharding over 4 GPUs" in traced["answer"]
    assert modelled["summary"]["peak_bytes"] == pytest.approx(traced["summary"]["peak_bytes"], rel=0.03)


def test_a_global_batch_is_split_over_the_gpus(tensorbench):
    flags = ["--target", "a100-80gb", "--seq", 1024, "--gpus", 8]
    summary = tensorbench.report("batch", "gpt2", *flags, "--global-batch", 4096)["summary"]
    assert summary["micro_batch"] * summary["accumulation_steps"] * 8 == 4096
    assert "does not divide among 8 GPUs" in tensorbench.refusal(
        "batch", "gpt2", *flags, "--global-batch", 100
    )
