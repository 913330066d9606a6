"""Every tool names a wrong file for what it is, wherever the file is given."""

import json
import shutil

import numpy as np
import pytest
import torch
from raw_checkpoints import zipped
from safetensors.torch import load_file, save_file
from support import RESOURCES

EXAMPLE = RESOURCES / "examples" / "tiny-llama"
POINTER = b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n"
WRONG_FILES = {
    "Git LFS pointer": POINTER,
    "HTML page": b"\r\n<!DOCTYPE html>\n<title>Sign in: 401</title>",
    "GGUF model": b"GGUF\3\0\0\0" + bytes(50),
    "ONNX model": b"\x08\x08\x12\x07pytorch\x1a\x052.1.0:\x00",
}
PLACES = [
    "inspect FILE",
    "inspect MODEL --compare FILE",
    "tree FILE",
    "memory FILE",
    "embed --shapes-file FILE",
    "embed --shapes 9,4 --trace FILE",
    "grow --plan --base FILE",
    "grow --plan --base MODEL --config FILE",
    "batch FILE",
    "overfit FILE",
    "eval MODEL --data FILE",
    "eval MODEL --tokenizer FILE",
    "run FILE",
    "report FILE",
]
MODEL_TOOLS = [
    "grow --plan --layers 9 --base",
    "eval --n-batches 1",
    "overfit --steps 1",
    "batch --mode predict --seq 8",
]


@pytest.mark.parametrize("place", PLACES)
def test_in_every_place(tensorbench, tmp_path, place):
    path = tmp_path / "download"
    for kind, content in WRONG_FILES.items():
        path.write_bytes(content)
        message = tensorbench.refusal(
            *({"FILE": path, "MODEL": EXAMPLE}.get(word, word) for word in place.split())
        )
        assert kind in message and str(path) in message


def replace_weights(model, name, content):
    (model / "model.safetensors").unlink()
    (model / name).write_bytes(content)


def change_weights(model, change):
    save_file(change(load_file(model / "model.safetensors")), model / "changed")
    (model / "changed").replace(model / "model.safetensors")


def change_config(model, **changes):
    (model / "config.json").write_text(json.dumps(json.loads((model / "config.json").read_text()) | changes))


WEIGHTS = (EXAMPLE / "model.safetensors").read_bytes()
INDEX = json.dumps({"weight_map": {"w": "model-00002-of-00002.safetensors"}}).encode()
SCRIPTED = zipped({"m/data.pkl": b"", "m/constants.pkl": b""})
BROKEN_MODELS = [
    ("Git LFS pointer", lambda model: replace_weights(model, "model.safetensors", POINTER)),
    ("config.json is a Git LFS pointer", lambda model: (model / "config.json").write_bytes(POINTER)),
    ("unfinished download", lambda model: replace_weights(model, "model.safetensors", WEIGHTS[:-9])),
    (
        "unfinished download",
        lambda model: replace_weights(model, "model.safetensors.incomplete", WEIGHTS[:99]),
    ),
    (
        "00002.safetensors is missing",
        lambda model: replace_weights(model, "model.safetensors.index.json", INDEX),
    ),
    ("GGUF model", lambda model: replace_weights(model, "model.gguf", WRONG_FILES["GGUF model"])),
    ("TorchScript", lambda model: replace_weights(model, "model.pt", SCRIPTED)),
    ("LoRA adapter", lambda model: change_weights(model, lambda _: {"q.lora_A.weight": torch.ones(2)})),
    ("quantised", lambda model: change_config(model, quantization_config={"quant_method": "awq"})),
    (
        "quantised",
        lambda model: change_weights(model, lambda old: {k: v.to(torch.int8) for k, v in old.items()}),
    ),
    ("disagree with the config", lambda model: change_config(model, intermediate_size=7)),
]


@pytest.mark.parametrize(("cause", "damage"), BROKEN_MODELS, ids=[cause for cause, _ in BROKEN_MODELS])
@pytest.mark.parametrize("tool", MODEL_TOOLS, ids=lambda tool: tool.split()[0])
def test_a_broken_model_in_every_tool(tensorbench, model, tool, cause, damage):
    damage(model)
    # batch has no use for weights, so it goes on, with a warning, wherever it has a config to go by.
    status = (0, 2) if tool.startswith("batch") else 2
    assert cause in tensorbench.run(*tool.split(), model, status=status).stderr.replace(str(model), "")


BEYOND, SHORT = ("beyond the model's vocabulary", [300, 60_000] * 9000), ("shorter than one", [300] * 9)
VERIFY = "grow --verify --layers 9 --ckpt grown --base"


# batch repeats its tokens, since their values do not change the memory.
@pytest.mark.parametrize(
    ("tool", "fault"),
    [("eval", BEYOND), (VERIFY, BEYOND), (VERIFY, SHORT), ("batch", BEYOND)],
)
def test_wrong_tokens_in_every_tool(tensorbench, tmp_path, tool, fault):
    cause, ids = fault
    np.array(ids, "uint16").tofile(tmp_path / "valid.bin")
    assert cause in tensorbench.refusal(
        *tool.split(), EXAMPLE, "--seq", 16, "--data", "valid.bin", cwd=tmp_path
    )
    assert not (tmp_path / "grown").exists()


@pytest.mark.parametrize("tool", ["inspect", *MODEL_TOOLS[:2], MODEL_TOOLS[3]])
def test_a_hugging_face_cache_opens_in_every_tool(tensorbench, tmp_path, tool):
    entry = tmp_path / "models--me--tiny"
    for folder in ("blobs", "refs", "snapshots/abc"):
        (entry / folder).mkdir(parents=True)
    (entry / "refs" / "main").write_text("abc")
    for number, file in enumerate(EXAMPLE.iterdir()):
        shutil.copy(file, entry / "blobs" / str(number))
        (entry / "snapshots" / "abc" / file.name).symlink_to(f"../../blobs/{number}")

    def figures(path):
        summary = tensorbench.report(*tool.split(), path)["summary"]
        return {
            key: summary[key]
            for key in ("parameters", "parameters_after", "val_loss", "parameter_count")
            if key in summary
        }

    assert figures(entry) == figures(entry / "snapshots" / "abc") == figures(EXAMPLE) != {}


@pytest.mark.parametrize("text", ["404,16\n", "# " + "x" * 254 + "mustard\n404,16\n", "GGUF sizes\n404,16\n"])
def test_a_right_file_that_resembles_a_wrong_one_opens(tensorbench, tmp_path, text):
    (tmp_path / "shapes.csv").write_text(text)
    report = tensorbench.report("embed", "--dry-run", "--shapes-file", tmp_path / "shapes.csv")
    assert report["tables"]["shapes"]["rows"] == [[404, 16, None]]
