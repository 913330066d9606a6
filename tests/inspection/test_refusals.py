"""Wrong and damaged checkpoints are named for what they are, and do no harm."""

import gzip
import json
import os
import pickle
from zlib import crc32

import pytest
import torch
from raw_checkpoints import entry, safetensors, saved, with_view, zipped
from safetensors.torch import save, save_file
from support import cap_memory, rows

WEIGHTS = {"w": torch.ones(1000)}
BAD_FILES = [
    ("Git LFS", lambda: b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 5\n"),
    ("HTML", lambda: b"\n<!DOCTYPE html><title>Not found</title>"),
    ("HTML", lambda: b"<!-- proxy -->\n<html>"),
    ("error message", lambda: b"Entry not found"),
    ("error message", lambda: b"404 - Not Found"),
    ("GGUF", lambda: b"GGUF\3\0\0\0" + bytes(50)),
    ("ONNX", lambda: b"\x08\x08\x12\x07pytorch\x1a\x052.1.0:\x00"),
    ("TorchScript", lambda: zipped({"m/data.pkl": b"", "m/constants.pkl": b"", "m/code/a.py": b""})),
    ("gzip", lambda: gzip.compress(saved(WEIGHTS))),
    ("npz", lambda: zipped({"a.npy": b""})),
    ("plain pickle", lambda: pickle.dumps({"a": 1})),
    ("empty", lambda: b""),
    ("unfinished download", lambda: bytes(5000)),
    ("not a checkpoint", lambda: b"Some words that are no model."),
    ("big-endian", lambda: zipped({"a/data.pkl": b"N.", "a/byteorder": b"big"})),
    ("truncated", lambda: saved(WEIGHTS)[:3000]),
    ("truncated", lambda: saved(WEIGHTS, _use_new_zipfile_serialization=False)[:3000]),
    ("truncated", lambda: save(WEIGHTS)[:3000]),
    ("truncated", lambda: save(WEIGHTS)[:30]),
    ("outside its storage", lambda: with_view(1, (4,), (1,))),
    ("outside its storage", lambda: with_view(-1, (1,), (1,))),
    ("outside its storage", lambda: with_view(3, (2,), (-1,))),
    ("outside its storage", lambda: with_view(0, (5,), (2**62,))),
    ("outside its storage", lambda: with_view(0, (2, 2), (1,))),
    (
        "does not inflate",
        lambda: zipped({"a/data.pkl": b"N."}, 8).replace(crc32(b"N.").to_bytes(4, "little"), b"crc!"),
    ),
    ("lacks the entry", lambda: with_view(0, (4,), (1,), key="../0")),
    ("needs 16 bytes", lambda: safetensors({"a": entry([4], 0, 8)}, 8)),
    ("overlaps", lambda: safetensors({"a": entry([2], 0, 8), "b": entry([2], 4, 12)}, 12)),
    ("'Q4'", lambda: safetensors({"a": entry([2], 0, 8, "Q4")}, 8)),
    ("valid dtype, shape", lambda: safetensors({"a": entry([-2], 0, 8)}, 8)),
]


@pytest.mark.parametrize(("cause", "content"), BAD_FILES, ids=[cause for cause, _ in BAD_FILES])
def test_bad_files(tensorbench, tmp_path, cause, content):
    (tmp_path / "model.bin").write_bytes(content())
    message = tensorbench.refusal("inspect", tmp_path / "model.bin", preexec_fn=cap_memory)
    assert "model.bin" in message and cause in message.replace(str(tmp_path), "")


def test_the_view_that_bad_ones_are_made_from_is_valid(tensorbench, tmp_path):
    (tmp_path / "model.bin").write_bytes(with_view(1, (3,), (1,)))
    assert rows(tensorbench.report("inspect", tmp_path / "model.bin"), "tensors")[0]["shape"] == [3]


def test_nothing_that_a_pickle_names_is_run(tensorbench, tmp_path):
    class Command:
        def __reduce__(self):
            return os.system, (f"touch {tmp_path}/ran",)

    torch.save({"command": Command(), "=1+1": torch.ones(1)}, tmp_path / "model.pt")
    report = tensorbench.report("inspect", tmp_path / "model.pt")
    assert rows(report, "metadata")[0]["value"].startswith("posix.system(")
    assert rows(report, "tensors")[0]["path"] == "=1+1"
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("shard", "cause"),
    [
        ("../other.safetensors", "outside its folder"),
        ("sub/../../other.safetensors", "outside its folder"),
        ("{root}/other.safetensors", "outside its folder"),
        ("link/other.safetensors", "outside its folder"),
        ("gone.safetensors", "gone.safetensors is missing"),
        ("older.safetensors", "lacks the tensor 'w'"),
    ],
)
def test_bad_indexes(tensorbench, tmp_path, shard, cause):
    folder = tmp_path / "model"
    (folder / "sub").mkdir(parents=True)
    (folder / "link").symlink_to(tmp_path)
    save_file(WEIGHTS, tmp_path / "other.safetensors")
    save_file({"v": torch.ones(1)}, folder / "older.safetensors")
    (folder / "model.safetensors.index.json").write_text(
        json.dumps({"weight_map": {"w": shard.format(root=tmp_path)}})
    )
    assert cause in tensorbench.refusal("inspect", folder)


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ({}, "holds no checkpoint"),
        ({"model.safetensors.incomplete": b"x"}, "unfinished download"),
        ({"model-00001-of-00002.safetensors": b"x"}, "no model.safetensors.index.json"),
        ({"model.gguf": b"GGUF\3"}, "GGUF model"),
        ({"a.pt": b"x", "b.pt": b"x"}, "a.pt, b.pt"),
        ({"consolidated.00.pth": b"x", "consolidated.01.pth": b"x"}, "2 checkpoints"),
    ],
)
def test_bad_folders(tensorbench, tmp_path, files, cause):
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    assert cause in tensorbench.refusal("inspect", tmp_path)


@pytest.mark.parametrize(
    ("name", "config", "kind"),
    [
        ("q_proj.lora_A.weight", {}, "LoRA adapter"),
        ("q_proj.qweight", {}, "quantised model"),
        ("q_proj.weight", {"quantization_config": {"quant_method": "fp8"}}, "quantised model (fp8)"),
    ],
)
def test_adapters_and_quantised_models_open_with_a_warning(tensorbench, tmp_path, name, config, kind):
    save_file({name: torch.ones(2)}, tmp_path / "model.safetensors")
    (tmp_path / "config.json").write_text(json.dumps(config))
    assert kind in tensorbench.report("inspect", tmp_path)["warnings"][0]
