"""Models of transformers open with no script, and the two engines agree where both apply."""

import json
import shutil
import venv

import pytest
import torch
import transformers
from memory_oracle import small_config, transformers_peak
from model_oracles import EXAMPLE, LLAMA, SMALL_WINDOWS, VOCABULARY, make_model, window_losses, write_tokens
from support import rows

FAMILIES = ["mistral", "gemma2", "mixtral"]
GEMMA3 = {
    "model_type": "gemma3",
    "architectures": ["Gemma3ForConditionalGeneration"],
    "text_config": {**LLAMA, "vocab_size": VOCABULARY, "head_dim": 8, "layer_types": ["full_attention"] * 2},
    "vision_config": {
        "hidden_size": 8,
        "intermediate_size": 8,
        "num_hidden_layers": 1,
        "num_attention_heads": 1,
    },
}
OWN_CODE = """
import pathlib, torch, transformers
pathlib.Path(MARK).touch()

class OwnConfig(transformers.LlamaConfig):
    model_type = "own"

class OwnModel(transformers.LlamaForCausalLM):
    config_class = OwnConfig

    def forward(self, *arguments, **options):
        output = super().forward(*arguments, **options)
        output.logits = torch.zeros_like(output.logits)
        return output
"""


@pytest.fixture
def tokens(tmp_path):
    return write_tokens(tmp_path / "valid.bin")


@pytest.fixture
def evaluate(tensorbench, tmp_path, tokens):
    return lambda model, *flags: tensorbench.report(
        "eval", model, "--data", tmp_path / "valid.bin", *SMALL_WINDOWS, *flags
    )


def losses(report):
    return [row["loss"] for row in rows(report, "windows")]


def saved(folder, family, **settings):
    model = make_model(family, **settings)
    model.save_pretrained(folder / family)
    return model, folder / family


def write_config(folder, config):
    (folder / "config.json").write_text(json.dumps(config))
    return folder / "config.json"


def change_config(folder, **changes):
    write_config(folder, json.loads((folder / "config.json").read_text()) | changes)


@pytest.mark.parametrize("family", FAMILIES)
def test_losses_equal_transformers(evaluate, tokens, tmp_path, family):
    model, folder = saved(tmp_path, family)
    report = evaluate(folder)
    assert (report["summary"]["engine"], report["warnings"]) == ("python", [])
    assert losses(report) == pytest.approx(window_losses(model, tokens), abs=1e-5)


def test_a_training_checkpoint_with_its_config_inside_opens(evaluate, tokens, tmp_path):
    model = make_model("mistral").bfloat16()
    weights = {f"module.{name}": value for name, value in model.state_dict().items()}
    torch.save({"config": json.loads(model.config.to_json_string()), "model": weights}, tmp_path / "last.pt")
    reference = make_model("mistral")
    reference.load_state_dict(model.state_dict())
    assert losses(evaluate(tmp_path / "last.pt")) == pytest.approx(window_losses(reference, tokens), abs=1e-5)


@pytest.mark.parametrize("family", ["llama", "qwen2", "qwen3", "gpt2"])
def test_the_engines_agree_on_the_loss(evaluate, tmp_path, family):
    _, folder = saved(tmp_path, family)
    native, python = evaluate(folder), evaluate(folder, "--engine", "python")
    assert (native["summary"]["engine"], python["summary"]["engine"]) == ("native", "python")
    assert losses(python) == pytest.approx(losses(native), abs=1e-4)


@pytest.mark.parametrize(
    ("model", "flags"),
    [
        ("llama-3.2-1b", "--target a100-80gb --seq 8192 --precision bf16 --grad-checkpoint off"),
        ("llama-3.2-1b", "--target h100-80gb --seq 2048 --precision amp --override vocab_size=2048"),
        ("qwen2.5-0.5b", "--target t4 --seq 512 --precision fp32 --optimizer momentum"),
        ("qwen3-0.6b", "--target rtx-4090 --seq 1024 --grad-checkpoint off --override vocab_size=2048"),
        (
            "smollm2-135m",
            "--target l4 --seq 2048 --precision bf16 --optimizer adamw-fused --override vocab_size=512",
        ),
        ("gpt2", "--target a100-40gb --seq 1024 --precision amp --grad-checkpoint off"),
    ],
)
def test_the_engines_agree_on_a_gpus_memory(tensorbench, model, flags):
    depth = "n_layer=2" if model == "gpt2" else "num_hidden_layers=2"
    command = ("batch", model, "--batches", 2, *flags.split(), "--override", depth, "--engine")
    native, python = (tensorbench.report(*command, engine)["summary"] for engine in ("native", "python"))
    assert (python["prediction_method"], python["parameter_count"]) == ("dry_run", native["parameter_count"])
    assert python["peak_bytes"] == pytest.approx(native["peak_bytes"], rel=0.005)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_predicted_peak_is_that_of_real_steps(tensorbench, tmp_path, family):
    config = small_config(family, 256) | {"sliding_window": 32}
    flags = ("--batches", 3, "--seq", 64, "--device", "cpu", "--threads", 1, "--mode", "auto")
    report = tensorbench.report("batch", write_config(tmp_path, config), *flags)
    peaks = {row["source"]: row["peak_bytes"] for row in rows(report, "trials")}
    assert report["summary"]["prediction_method"] == "dry_run"
    assert peaks["measured"] == pytest.approx(
        transformers_peak(config, 3, 64, "fp32", "adamw", "on"), rel=0.01
    )
    assert peaks["predicted"] == pytest.approx(peaks["measured"], rel=0.01)


@pytest.mark.parametrize("family", FAMILIES)
def test_overfit_finds_no_fault(tensorbench, tmp_path, family):
    _, folder = saved(tmp_path, family)
    report = tensorbench.report("overfit", folder, "--text", "hello world", "--steps", 60, "--threads", 1)
    results = {row["name"]: row["result"] for row in rows(report, "checks")}
    assert results.pop("initial_loss") == "skipped"
    assert set(results.values()) == {"pass"}


def test_an_image_tower_is_not_blamed_for_getting_no_gradient(tensorbench, tmp_path):
    flags = (
        "--text",
        "hello",
        "--steps",
        40,
        "--threads",
        1,
        "--override",
        "text_config.num_hidden_layers=1",
    )
    report = tensorbench.report("overfit", write_config(tmp_path, GEMMA3), *flags)
    assert report["summary"]["checks_passed"] == 12
    assert "only text" in report["warnings"][0]


@pytest.mark.parametrize(
    "config",
    [
        {"model_type": "mistral", **LLAMA, "rope_scaling": {"type": "dynamic", "factor": 2.0}},
        {"model_type": "mistral", **LLAMA, "attn_implementation": "flash_attention_2"},
        {"model_type": "mistral", **LLAMA, "_attn_implementation_internal": "someone/kernel"},
        {"model_type": "mamba2", "hidden_size": 32, "num_hidden_layers": 1, "num_heads": 4, "head_dim": 16}
        | {"n_groups": 1, "time_step_limit": [0.0, float("inf")]},
    ],
    ids=["dynamic RoPE", "flash", "Hub kernel", "infinity"],
)
def test_configs_as_published_are_traced(tensorbench, tmp_path, config):
    flags = ("--target", "l4", "--batches", 2, "--seq", 16)
    report = tensorbench.report("batch", write_config(tmp_path, config), *flags)
    assert report["summary"]["prediction_method"] == "dry_run"
    assert ("names a kernel" in str(report["warnings"])) == ("_implementation" in str(config))


def test_growth_is_verified_by_transformers(tensorbench, tokens, tmp_path):
    model, folder = saved(tmp_path, "llama")
    flags = (
        "--layers",
        3,
        "--verify",
        "--engine",
        "python",
        "--data",
        tmp_path / "valid.bin",
        *SMALL_WINDOWS,
    )
    summary = tensorbench.report("grow", "--base", folder, "--ckpt", tmp_path / "grown", *flags)["summary"]
    assert (summary["engine"], summary["dead_tensors"]) == ("python", 0)
    assert summary["loss_after"] == pytest.approx(sum(window_losses(model, tokens)) / 2, abs=1e-4)


def test_a_typed_config_may_use_any_case_and_notation(tensorbench, tmp_path):
    (tmp_path / "model.yaml").write_text(
        "Model_Type: Gemma2\nHIDDEN_SIZE: 32.0\nintermediate_size: 64\nnum_hidden_layers: 2\n"
        "vocab_size: 1e3\nrms_norm_eps: '1e-5'\nlayer_types: [sliding_attention, full_attention]\n"
    )
    flags = ("--target", "t4", "--batches", 2, "--seq", 16, "--override", "num_hidden_layers=1")
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 1, "vocab_size": 1000}
    expected = transformers.Gemma2ForCausalLM(transformers.Gemma2Config(**sizes)).num_parameters()
    assert (
        tensorbench.report("batch", tmp_path / "model.yaml", *flags)["summary"]["parameter_count"] == expected
    )


@pytest.mark.parametrize(
    ("config", "flags", "message"),
    [
        ({"model_type": "mistral", "hiden_size": 8}, "", "Did you mean 'hidden_size'"),
        ({"model_type": "mistral"}, "--override num_hiden_layers=2", "Did you mean 'num_hidden_layers'"),
        ({"model_type": "mistral"}, "--engine native", "Use --engine python"),
        ({"model_type": "mistral", "num_hidden_layers": 2, "vocab_size": 10**9}, "", "of memory is free"),
        ({"model_type": "mistral", "quantization_config": {"bits": 4}}, "", "quantised"),
        ({"model_type": "spiral"}, "", 'does not know the model_type "spiral"'),
        ({"model_type": "opt", "max_position_embeddings": 128}, "", "--seq 128"),
        ({"model_type": "bert"}, "", "not a causal language model"),
        ({"model_type": "whisper"}, "", "not a causal language model"),
        ({"model_type": "llama", "architectures": ["LlamaForSequenceClassification"]}, "", "not a causal"),
        ({"model_type": "gpt2", "architectures": ["GPT2DoubleHeadsModel"]}, "", "not a causal"),
        ({"model_type": "bloom", "n_embed": 64}, "--override hidden_size=128", "has no effect"),
        (GEMMA3, "--override text_config.hiden_size=8", "Did you mean 'text_config.hidden_size'"),
        (GEMMA3, "--override num_hidden_layers=1", "Did you mean 'text_config.num_hidden_layers'"),
        ({"peft_type": "LORA", "r": 8}, "", "adapter"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_run_is_refused_by_name(tensorbench, tmp_path, config, flags, message):
    assert message in tensorbench.refusal("eval", write_config(tmp_path, config), *flags.split())


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("num_hidden_layers=3", "no tensor model.layers.2"),
        ("intermediate_size=8", "[48, 80] where the config"),
    ],
)
def test_weights_must_agree_with_their_config(tensorbench, tmp_path, override, message):
    _, folder = saved(tmp_path, "mistral")
    assert message in tensorbench.refusal("eval", folder, "--override", override)


def test_weights_that_are_left_over_get_a_warning(evaluate, tmp_path):
    _, folder = saved(tmp_path, "mistral")
    assert (
        "no place for 9 of the tensors"
        in evaluate(folder, "--override", "num_hidden_layers=1")["warnings"][0]
    )


def test_a_models_own_code_runs_only_on_request(tensorbench, evaluate, tokens, tmp_path, monkeypatch):
    model, folder = saved(tmp_path, "llama")
    mark = tmp_path / "ran"
    source = OWN_CODE.replace("MARK", repr(str(mark)))
    for name in ("own.py", "tokenizers.py", "transformers.py", "json.py"):
        (folder / name).write_text(source)
    monkeypatch.chdir(folder)
    change_config(folder, auto_map={"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.OwnModel"})
    report = evaluate(".")
    assert losses(report) == pytest.approx(window_losses(model, tokens), abs=1e-5)
    assert "own code, which was not run" in report["warnings"][0]

    change_config(folder, model_type="own")
    assert "--trust-remote-code" in tensorbench.refusal("eval", ".")
    assert not mark.exists()

    monkeypatch.setenv("HF_MODULES_CACHE", str(tmp_path / "modules"))
    uniform = torch.tensor(float(VOCABULARY)).log().item()
    assert losses(evaluate(".", "--trust-remote-code")) == pytest.approx([uniform] * 2)


def test_a_python_without_the_libraries_is_passed_over_or_refused(
    tensorbench, evaluate, tmp_path, monkeypatch
):
    venv.create(tmp_path / "bare", symlinks=True)
    config = write_config(tmp_path, {"model_type": "mistral", "vocab_size": VOCABULARY, **LLAMA})
    assert "transformers 5 or newer" in tensorbench.refusal("eval", config, "--python", tmp_path / "bare")
    monkeypatch.setenv("VIRTUAL_ENV", str(tmp_path / "bare"))
    assert "bytes serve as token ids" not in str(
        tensorbench.report("eval", EXAMPLE, *SMALL_WINDOWS)["warnings"]
    )


@pytest.mark.parametrize("tool", ["eval", "overfit"])
def test_every_tool_refuses_an_adapter_that_a_script_has_no_place_for(tensorbench, tmp_path, tool):
    model, folder = saved(tmp_path, "llama")
    weights = model.state_dict() | {"model.layers.0.mlp.up_proj.lora_A.weight": torch.ones(2, 48)}
    (folder / "model.safetensors").unlink()
    torch.save(weights, folder / "pytorch_model.bin")
    script = tmp_path / "llama.py"
    script.write_text(
        "from transformers import LlamaConfig, LlamaForCausalLM\n"
        "build = lambda config: LlamaForCausalLM(LlamaConfig.from_dict(config))\n"
    )
    for flags in (("--script", script), ("--engine", "python"), ()):
        assert "LoRA adapter" in tensorbench.refusal(tool, folder, *flags)


@pytest.mark.parametrize("content", [b"version https://git-lfs.github.com/spec/v1\n", b"\xff" * 8, b"", None])
def test_batch_needs_no_usable_weights(tensorbench, tmp_path, content):
    shutil.copy(EXAMPLE / "config.json", tmp_path)
    if content is None:
        (tmp_path / "model.safetensors.index.json").write_text('{"weight_map": {"a": "gone.safetensors"}}')
    else:
        (tmp_path / "model.safetensors").write_bytes(content)
    flags = ("--target", "l4", "--batches", 2, "--seq", 16)
    report = tensorbench.report("batch", tmp_path, *flags)
    assert report["summary"] == tensorbench.report("batch", EXAMPLE, *flags)["summary"]
    assert "Only the config is used" in report["warnings"][0]
    tensorbench.refusal("eval", tmp_path)
