"""What the blocks of a prediction are said to hold, against a real step in PyTorch."""

import collections
import itertools
import json
import math

import pytest
import torch
import transformers
from memory_oracle import small_config
from support import rows
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

BATCH, SEQ = 5, 24
ON_CPU = f"--device cpu --mode predict --threads 1 --seq {SEQ} --batches {BATCH}"
ON_CARD = f"--target a100-80gb --seq {SEQ} --batches {BATCH}"


class RealStep(TorchDispatchMode):
    """Notes the new tensors of one step. A backward node's module is found by walking the graph."""

    def __init__(self, config, precision):
        super().__init__()
        settings = transformers.AutoConfig.for_model(**config, use_cache=False)
        self.model = transformers.AutoModelForCausalLM.from_config(settings).train()
        self.made, self.running, self.claimed = [], [""], set()
        for path, module in self.model.named_modules():
            module.register_forward_pre_hook(lambda _, *x, path=path: self.enter(path, x), with_kwargs=True)
            module.register_forward_hook(lambda _, __, output: self.claim(self.running.pop(), output))
        ids = torch.randint(config["vocab_size"], (BATCH, SEQ))
        with self:
            with torch.autocast("cpu", torch.bfloat16, enabled=precision == "amp"):
                loss = self.model(ids, labels=ids).loss
            loss.backward()

    def enter(self, path, inputs):
        self.claim(self.running[-1], inputs)
        self.running.append(path)

    def claim(self, path, tensors):
        nodes = [getattr(tensor, "grad_fn", None) for tensor in tree_leaves(tensors)]
        while nodes:
            if (node := nodes.pop()) is not None and node not in self.claimed:
                self.claimed.add(node)
                node.register_prehook(lambda _: self.running.__setitem__(0, path))
                nodes += [source for source, _ in node.next_functions]

    def __torch_dispatch__(self, func, types, args=(), kwargs=None):
        result = func(*args, **(kwargs or {}))
        old = {x.untyped_storage().data_ptr() for x in tree_leaves((args, kwargs)) if torch.is_tensor(x)}
        for x in tree_leaves(result):
            if torch.is_tensor(x) and x.untyped_storage().data_ptr() not in old:
                dtype = str(x.dtype).removeprefix("torch.")
                self.made.append((self.running[-1], func.overloadpacket.__name__, x.shape, dtype))
        return result


def kind_of(module, operator, shape, dtype):
    """A gradient loses its summed axes, and the engines name two nested operators differently."""
    operator = {"empty_like": "dropout", "_safe_softmax": "_softmax"}.get(operator, operator)
    return module, operator, tuple(size for size in shape if size != 1 or operator != "sum"), dtype


def blocks_of(report):
    """The rows of `blocks`, each with the path of its module."""
    paths = []
    for frame in rows(report, "frames"):
        paths.append(
            frame["label"] if frame["parent"] is None else f"{paths[frame['parent']]}.{frame['label']}"
        )
    return [{**block, "module": paths[block["frame"]]} for block in rows(report, "blocks")]


def peak_of(blocks):
    changes = [(block["allocated_at"], block["bytes"]) for block in blocks]
    changes += [(block["freed_at"], -block["bytes"]) for block in blocks if block["freed_at"] is not None]
    return max(itertools.accumulate(change for _, change in sorted(changes)))


def assert_consistent(report):
    blocks = blocks_of(report)
    assert peak_of(blocks) == report["summary"]["peak_bytes"]
    for block in blocks:
        assert block["name"] and block["role"]
        if block["shape"]:
            size = math.prod(json.loads(block["shape"])) * getattr(torch, block["dtype"]).itemsize
            assert size == block["bytes"], block
    return blocks


@pytest.fixture
def predict(tensorbench, config_file):
    return lambda config, flags: tensorbench.report("batch", config_file(config), *flags.split())


@pytest.mark.parametrize(
    ("engine", "family", "layers", "precision"),
    [("native", "qwen3", 2, "fp32"), ("native", "gpt2", 2, "amp"), ("python", "llama", 12, "amp")],
)
def test_blocks_are_those_of_a_real_step(predict, engine, family, layers, precision):
    config = small_config(family, 96, width=32, layers=layers)
    report = predict(config, f"{ON_CPU} --engine {engine} --precision {precision} --grad-checkpoint off")
    assert "all are traced" not in str(report["log"])
    blocks, real = assert_consistent(report), RealStep(config, precision)

    parameters = {name: str(list(value.shape)) for name, value in real.model.named_parameters()}
    state = {
        f"{name} {key}": shape for name, shape in parameters.items() for key in ("exp_avg", "exp_avg_sq")
    }
    for role, expected in (("weights", parameters), ("gradients", parameters), ("optimizer", state)):
        found = {block["name"]: block for block in blocks if block["role"] == role}
        assert {name: found[name]["shape"] for name in expected} == expected
        assert all(found[name]["module"] == name.rpartition(".")[0] for name in expected)

    stack = "transformer.h." if family == "gpt2" else "model.layers."
    made = collections.Counter(kind_of(*x) for x in real.made if x[0].startswith(stack))
    predicted = collections.Counter(
        kind_of(block["module"], block["operator"], json.loads(block["shape"]), block["dtype"])
        for block in blocks
        if block["module"].startswith(stack)
        and block["role"] not in ("weights", "optimizer")
        and block["shape"]
    )
    assert made.total() > 100
    if engine == "python":
        assert predicted == made
    else:
        # A dispatch mode makes autograd add gradients out of place, and does not see scratch memory.
        assert {operator for _, operator, *_ in made - predicted} == {"add"}
        kept = (
            block for block in blocks if block["module"].startswith(stack) and block["role"] == "activations"
        )
        assert all(
            kind_of(x["module"], x["operator"], json.loads(x["shape"]), x["dtype"]) in made for x in kept
        )


@pytest.mark.parametrize("engine", ["native", "python"])
def test_a_card_adds_overhead_spans_and_reserved_memory(predict, engine):
    report = predict(small_config("llama", 96, width=32, layers=12), f"{ON_CARD} --engine {engine}")
    blocks, summary = assert_consistent(report), report["summary"]
    overhead = [block for block in blocks if block["role"] == "overhead"]
    assert sorted(block["name"] for block in overhead) == 2 * ["cuBLAS workspace"] + [
        "rounding by the allocator"
    ]
    assert min(block["bytes"] for block in overhead) < 512 * len(blocks)
    assert all(block["shape"] and block["operator"] for block in blocks if block["role"] == "activations")
    assert {"scaled_dot_product_attention", "scaled_dot_product_attention_backward"} == {
        block["operator"] for block in blocks if "attention" in block["operator"]
    }
    assert max(level["bytes"] for level in rows(report, "reserved")) == summary["reserved_bytes"]

    spans = rows(report, "spans")
    assert [x["label"] for x in spans if x["level"] == 0] == ["input", "forward", "backward", "optimizer"]
    layers = [f"model.layers.{number}" for number in range(12)]
    assert [span["label"] for span in spans if span["label"] in layers] == layers + layers[::-1]
    numbered = [frame["label"] for frame in rows(report, "frames") if frame["label"].isdigit()]
    assert numbered == [str(number) for number in range(12)]

    charts = {chart["id"]: chart for chart in report["charts"]}
    assert charts["timeline"]["kind"] == "memory"
    assert (
        charts["timeline"]["options"]["guides"][0]["y"] == summary["limit_bytes"] - summary["context_bytes"]
    )
    assert all(
        charts[name]["title"].endswith(f"at batch {BATCH} (predicted)") for name in ("timeline", "layers")
    )


def test_equal_layers_and_tensors_are_in_natural_order(predict):
    report = predict(small_config("llama", 96, width=32, layers=12), f"{ON_CARD} --optimizer sgd")
    names = [row["layer"] for row in rows(report, "layers")]
    assert [name for name in names if "layers" in name] == [f"model.layers.{number}" for number in range(12)]


@pytest.mark.parametrize(("shard", "shape"), [("fsdp", "[48, 32]"), ("zero2", "")])
def test_a_shard_has_its_own_shape_and_type(predict, shard, shape):
    """On two GPUs, an fp32 shard has as many bytes as the whole 16-bit tensor that was traced."""
    report = predict(
        small_config("llama", 96, width=32), f"{ON_CARD} --gpus 2 --shard {shard} --precision amp"
    )
    blocks = assert_consistent(report)
    state = next(block for block in blocks if block["name"] == "model.layers.1.mlp.up_proj.weight exp_avg")
    assert (state["shape"], state["dtype"], state["bytes"]) == (shape, "float32", 48 * 32 * 4)
    gathered = {block["module"] for block in blocks if block["name"] == "gathered weights"}
    assert ("model.layers.1" in gathered) == (shard == "fsdp")


def test_qlora_keeps_its_layers_apart(predict):
    report = predict(small_config("llama", 96, width=32, layers=12), f"{ON_CARD} --lora 4 --quantize nf4")
    blocks = assert_consistent(report)
    unpacked = collections.Counter(
        (block["module"], block["shape"]) for block in blocks if block["operator"] == "dequantize"
    )
    counts = {unpacked[f"model.layers.{number}.mlp.up_proj.base_layer", "[96, 32]"] for number in range(12)}
    assert len(counts) == 1 and counts != {0}


def test_a_measured_step_is_described_by_its_dry_run(predict):
    flags = f"--device cpu --threads 1 --seq {SEQ} --batches {BATCH}"
    report = predict(small_config("llama", 96, width=32), flags)
    assert report["summary"]["source"] == "measured"
    blocks = assert_consistent(report)
    described = sum(block["bytes"] for block in blocks if block["shape"])
    assert described > 0.9 * sum(block["bytes"] for block in blocks)


def test_text_only_leaves_out_the_step(tensorbench, small_llama):
    report = tensorbench.report("batch", small_llama, *ON_CARD.split(), "--text-only")
    assert "trials" in report["tables"]
    assert not {"timeline", "blocks", "layers", "peak_tensors"} & set(report["tables"])
