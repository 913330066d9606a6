"""`batch` and `plan` as pip installs them: with the user's own PyTorch, and no LibTorch."""

import json
import os
import pty
import shutil
import subprocess
import venv
from pathlib import Path

import pytest
import torch
from mock_driver import RTX_5090, T4, mock_driver
from support import BUILD, PROGRAM, Tensorbench, rows

LLAMA = {
    "model_type": "llama",
    "vocab_size": 512,
    "hidden_size": 128,
    "intermediate_size": 256,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
}
CARD = ["--target", "rtx-4090", "--seq", 128, "--batches", 4]
PYTHON = ["--engine", "python"]
FIGURES = ("engine", "max_batch", "peak_bytes", "parameter_count")
FAKE_TORCH = """
from types import SimpleNamespace
from unittest.mock import MagicMock

ones, nn, float16, cuda = MagicMock(), MagicMock(), None, MagicMock()
device = lambda name: SimpleNamespace(index=0)
cuda.is_available.return_value, cuda.device_count.return_value = {starts}, 1
cuda.get_device_name.return_value, cuda.get_device_capability.return_value = "Tesla T4", (7, 5)
cuda.mem_get_info.return_value, cuda.memory_reserved.return_value = (15 << 30, 16 << 30), 0
"""


@pytest.fixture
def light(tmp_path, monkeypatch):
    """The program, away from the build's LibTorch. The tests' active environment does not show its own."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "data"))
    for name in ("TORCH_ROOT", "CONDA_PREFIX", "TENSORBENCH_PYTHON"):
        monkeypatch.delenv(name, raising=False)
    (tmp_path / "llama.json").write_text(json.dumps(LLAMA))
    for folder in ("bin", "lib/tensorbench", "share"):
        (tmp_path / folder).mkdir(parents=True)
    for part in ("lib/tensorbench/plugins", "lib/tensorbench/python", "share/tensorbench"):
        (tmp_path / part).symlink_to(BUILD / part)
    return Tensorbench(shutil.copy(PROGRAM, tmp_path / "bin"))


def environment_with(folder, **versions):
    """A virtual environment whose libraries are empty, and only state these versions."""
    venv.create(folder, symlinks=True)
    packages = next(folder.glob("lib/python*/site-packages"))
    for name, version in versions.items():
        (packages / name).mkdir()
        (packages / name / "__init__.py").touch()
        (info := packages / f"{name}-{version}.dist-info").mkdir()
        (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n")
    return packages


def figures(report):
    return [report["summary"][key] for key in FIGURES]


@pytest.mark.parametrize("module", ["batch/batch.so", "plan/plan.so"])
def test_the_modules_do_not_link_libtorch(module):
    needed = subprocess.check_output(["readelf", "-d", BUILD / "lib/tensorbench/plugins" / module], text=True)
    assert "libc.so" in needed and "libtorch" not in needed and "libc10" not in needed


@pytest.mark.parametrize(
    "flags",
    [
        CARD,
        [*CARD, "--lora", 8, "--quantize", "nf4"],
        ["--device", "cpu", "--seq", 16, "--batches", 2, "--memory-limit", "1GB"],
    ],
    ids=["card", "qlora", "trial"],
)
def test_auto_answers_as_the_python_engine_does(light, tensorbench, flags):
    report = light.report("batch", "llama.json", *flags)
    assert figures(report) == figures(tensorbench.report("batch", "llama.json", *flags, *PYTHON))
    assert report["summary"]["engine"] == "python" and not report["warnings"]
    assert report["environment"]["torch"].partition("+")[0] == torch.__version__.partition("+")[0]
    assert {"interpreter", "python", "transformers", "peft"} <= set(report["environment"])


def test_plan_answers_as_the_python_engine_does(light, tensorbench):
    command = "plan", "llama.json", "--targets", "rtx-4090", "--seqs", 128, "--methods", "full"
    report = light.report(*command)
    assert report["summary"]["engine"] == "python"
    (cell,), (expected,) = rows(report, "options"), rows(tensorbench.report(*command, *PYTHON), "options")
    assert {**cell, "flags": cell["flags"] + " --engine python"} == expected


def test_what_only_the_native_engine_does_gets_the_remedy(light, tmp_path):
    message = light.refusal("batch", "llama.json", *CARD, "--engine", "native")
    assert "tensorbench setup" in message and "leave out --engine" in message
    sizes = {"d_model": 32, "n_blocks": 2, "vocab_size": 64, "basis_n": 4, "basis_b": 8, "mlp_ratio": 2}
    (tmp_path / "liquid.json").write_text(json.dumps(sizes))
    message = light.refusal("batch", "liquid.json", *CARD)
    assert "TinyLiquid" in message and "tensorbench setup" in message


def test_a_terminal_is_offered_no_download(light):
    ours, theirs = pty.openpty()
    os.write(ours, b"n\n")
    command = [light.program, "batch", "llama.json", *map(str, CARD), "--quiet"]
    subprocess.run(command, stdin=theirs, stderr=theirs, stdout=subprocess.DEVNULL, check=True, timeout=900)
    os.write(theirs, b"end")
    shown = b""
    while not shown.endswith(b"end"):
        shown += os.read(ours, 1 << 16)
    assert b"Download" not in shown


def test_a_libtorch_that_cannot_be_loaded_gives_way_with_a_warning(light, tmp_path):
    (tmp_path / "torch/lib").mkdir(parents=True)
    (tmp_path / "torch/lib/libtorch_cpu.so").touch()
    (tmp_path / "torch/include").symlink_to(BUILD / "lib/tensorbench/libtorch/include")
    report = light.report("batch", "llama.json", *CARD, env={"TORCH_ROOT": tmp_path / "torch"})
    assert report["summary"]["engine"] == "python"
    assert "LibTorch cannot be loaded" in report["warnings"][0]


def test_the_host_interpreters_pytorch_serves_as_libtorch_wherever_it_is(light, tmp_path):
    packages = environment_with(tmp_path / "env")
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere/torch").symlink_to(Path(torch.__file__).parent)
    (packages / "more.pth").write_text(str(tmp_path / "elsewhere"))
    if (BUILD / "lib/tensorbench/libtorch").resolve() != Path(torch.__file__).parent.resolve():
        pytest.skip("the build has another LibTorch")
    report = light.report("batch", "llama.json", *CARD, env={"TENSORBENCH_PYTHON": tmp_path / "env"})
    assert report["summary"]["engine"] == "native"


def test_the_host_interpreter_comes_after_the_flag_and_before_the_active_one(light, tmp_path, warm_python):
    (tmp_path / "host").symlink_to(warm_python)
    (tmp_path / "named").symlink_to(warm_python)
    command, env = ("batch", "llama.json", *CARD, *PYTHON), {"TENSORBENCH_PYTHON": "./host"}
    assert light.report(*command, env=env)["environment"]["interpreter"].endswith("/host")
    report = light.report(*command, "--python", "./named", env=env)
    assert report["environment"]["interpreter"].endswith("/named")
    assert "Give TENSORBENCH_PYTHON" in light.refusal(*command, env={"TENSORBENCH_PYTHON": "./none"})


@pytest.mark.parametrize(
    ("versions", "finding", "requirement"),
    [
        ({"torch": "2.7.1", "transformers": "4.9.2"}, "transformers 4.9.2 where 4.56", "transformers>=4.56"),
        ({"torch": "2.4.1+cu121", "transformers": "5.0.0rc1"}, "torch 2.4.1+cu121 where 2.5", "torch>=2.5"),
        ({"torch": "2.10.0a0"}, "no transformers", "transformers>=4.56"),
    ],
)
def test_a_library_that_is_too_old_is_named(light, tmp_path, versions, finding, requirement):
    environment_with(tmp_path / "env", **versions)
    env = {"TENSORBENCH_PYTHON": tmp_path / "env", "VIRTUAL_ENV": tmp_path / "env"}
    message = light.refusal("batch", "gpt2", "--target", "t4", env=env)
    assert f"{tmp_path}/env/bin/python has {finding}" in message
    assert f"-m pip install '{requirement}'`" in message


def test_doctor_is_content_with_an_installation_by_pip(light, tmp_path):
    environment_with(tmp_path / "env", torch="2.7.1", transformers="4.57.6", timm="1.0.0")
    env = {"TENSORBENCH_PYTHON": tmp_path / "env", "CUDA_VISIBLE_DEVICES": ""}
    lines = dict(line.split(maxsplit=1) for line in light.run("doctor", env=env).stdout.splitlines())
    assert lines["batch"] == lines["plan"] == "ready, through Python"
    assert "tensorbench setup" in lines["eval"] and "tensorbench setup" in lines["overfit"]
    assert "torch 2.7.1 and transformers 4.57.6" in lines["Python"]
    assert "peft" in lines["Python"] and "timm" not in lines["Python"]

    environment_with(tmp_path / "bare")
    env |= {"TENSORBENCH_PYTHON": tmp_path / "bare", "VIRTUAL_ENV": tmp_path / "bare"}
    findings = light.run("doctor", env=env, status=1).stdout
    assert "has no torch" in findings and "through Python" not in findings


@pytest.mark.skipif(bool(shutil.which("nvidia-smi")), reason="a real driver would show through the mock")
def test_the_users_own_pytorch_decides_whether_a_gpu_can_be_used(light, tmp_path, monkeypatch):
    """These PyTorchs only describe a build and a card. An empty transformers ends each run soon after."""
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    package = environment_with(tmp_path / "env", torch="2.7.1", transformers="5.0.0") / "torch"
    (package / "version.py").write_text("cuda = '12.6'\n")
    (package / "include/ATen/cuda").mkdir(parents=True)
    flags = "-gencode;arch=compute_75,code=sm_75"
    (package / "include/ATen/cuda/CUDAConfig.h").write_text(f'#define NVCC_FLAGS_EXTRA "{flags}"\n')

    def report(card, *flags, starts=True):
        (package / "__init__.py").write_text(FAKE_TORCH.format(starts=starts))
        env = {**mock_driver(570, card), "TENSORBENCH_PYTHON": tmp_path / "env"}
        return light.report("batch", "llama.json", "--mode", "predict", *flags, env=env, status=2)

    assert report(T4)["environment"]["device"] == "cuda:0 (Tesla T4)"
    (warning,) = report(RTX_5090)["warnings"]
    assert str(package) in warning and "no kernels for compute capability 12.0" in warning
    failed = report(T4, starts=False)
    assert "could not start CUDA" in failed["warnings"][0]
    assert failed["environment"]["device"].startswith("cpu")

    monkeypatch.setenv("PYTORCH_CUDA_ALLOC_CONF", "expandable_segments:True")
    assert "predictions follow only --allocator default" in report(T4)["warnings"][0]
    assert report(T4, "--allocator", "expandable")["warnings"] == []


def test_the_trace_cache_follows_the_versions_even_where_the_files_times_do_not(tmp_path):
    packages = environment_with(tmp_path / "env", torch="2.7.1", transformers="4.57.6")
    code = "from tensorbench.engine.reply_cache import ReplyCache as C; print(C('transformers').path_of({}))"
    env = {**os.environ, "PYTHONPATH": str(BUILD / "lib/tensorbench/python")}
    command = [tmp_path / "env/bin/python", "-B", "-c", code]
    first = subprocess.check_output(command, env=env)
    assert subprocess.check_output(command, env=env) == first
    (packages / "transformers-4.57.6.dist-info").rename(packages / "transformers-5.0.0.dist-info")
    assert subprocess.check_output(command, env=env) != first


def test_weights_are_tied_where_transformers_leaves_that_out_on_the_meta_device(tensorbench, tmp_path):
    """As release 5.0 does."""
    (tmp_path / "config.json").write_text(json.dumps({**LLAMA, "tie_word_embeddings": True}))
    script = tmp_path / "model.py"
    source = "from transformers import LlamaForCausalLM as L\n"
    source += f"build = lambda _: L.from_pretrained('{tmp_path}')\n"
    peaks = []
    for patch in ("", "L.init_weights = lambda self: None\n"):
        script.write_text(source + patch)
        peaks.append(tensorbench.report("batch", "--script", script, *CARD)["summary"]["peak_bytes"])
    assert peaks[0] == peaks[1]


def script_with(folder, config, has_peft):
    script = folder / f"model_{has_peft}.py"
    script.write_text(
        "import sys, transformers\n"
        + ("" if has_peft else "sys.modules['peft'] = None\n")
        + "def build(config):\n"
        + f"    settings = transformers.AutoConfig.for_model(**{config}, use_cache=False)\n"
        + "    model = transformers.AutoModelForCausalLM.from_config(settings)\n"
        + "    if config['grad_checkpoint']:\n"
        + "        model.gradient_checkpointing_enable()\n"
        + "    return model\n"
    )
    return "batch", "--script", script, *CARD, "--lora", 8


@pytest.mark.parametrize(
    ("config", "flags"),
    [
        (LLAMA, ["--lora-dropout", 0.1]),
        (LLAMA, ["--quantize", "nf4", "--grad-checkpoint", "on"]),
        ({"model_type": "gpt2", "n_embd": 64, "n_layer": 2, "n_head": 2}, ["--lora-targets", "c_attn"]),
    ],
)
def test_lora_without_peft_allocates_as_with_it(tensorbench, tmp_path, config, flags):
    real, imitated = (
        tensorbench.report(*script_with(tmp_path, config, has), *flags) for has in (True, False)
    )
    assert imitated["summary"]["peak_bytes"] == real["summary"]["peak_bytes"]
    assert rows(imitated, "breakdown") == rows(real, "breakdown")


def test_a_lora_that_needs_peft_names_the_command(tensorbench, tmp_path):
    message = tensorbench.refusal(*script_with(tmp_path, LLAMA, False), "--lora-targets", "embed_tokens")
    assert "-m pip install --upgrade peft" in message


@pytest.mark.parametrize("variable", ["OMP_NUM_THREADS", "MKL_NUM_THREADS"])
def test_the_default_threads_heed_pytorchs_variables(tensorbench, monkeypatch, variable):
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    command = "batch", "gpt2", "--target", "cpu", "--mode", "predict", *CARD[2:]
    assert tensorbench.report(*command, env={variable: 1})["environment"]["device"].endswith(", 1 thread)")
