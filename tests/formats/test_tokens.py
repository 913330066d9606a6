"""Texts against `tokenizers`, and token files against NumPy."""

import json
import random

import numpy as np
import pytest
import torch
from tokenizers import Regex, Tokenizer, models, normalizers, trainers
from tokenizers import pre_tokenizers as pre

FRAGMENTS = [
    "the",
    " cat",
    " sat",
    "'s",
    "12",
    "34567",
    " ",
    "  ",
    "\n",
    "\t",
    "...",
    "é",
    "模型",
    "😀",
    "<s>",
]
LLAMA3_WORDS = Regex(
    r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}{1,3}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
)
# The normalizer and the pre-tokenizer. Llama 2 merges across words, and marks the start of the text.
VARIANTS = {
    "gpt2": (None, pre.ByteLevel(add_prefix_space=False)),
    "llama3": (
        None,
        pre.Sequence([pre.Split(LLAMA3_WORDS, "isolated"), pre.ByteLevel(False, use_regex=False)]),
    ),
    "llama2": (normalizers.Sequence([normalizers.Prepend("▁"), normalizers.Replace(" ", "▁")]), None),
    "mistral": (None, pre.Metaspace(prepend_scheme="first", split=False)),
}


def random_text(seed, fragments):
    return "".join(random.Random(seed).choices(FRAGMENTS, k=fragments))


def train(variant):
    tokenizer = Tokenizer(models.BPE(byte_fallback=variant in ("llama2", "mistral")))
    tokenizer.normalizer, tokenizer.pre_tokenizer = VARIANTS[variant]
    trainer = trainers.BpeTrainer(
        vocab_size=600, initial_alphabet=pre.ByteLevel.alphabet(), special_tokens=["<s>"], show_progress=False
    )
    tokenizer.train_from_iterator([random_text(seed, 40) for seed in range(200)], trainer)
    return tokenizer


def ids_of(driver, folder, tokenizer, text):
    tokenizer.save(str(folder / "tokenizer.json"))
    (folder / "text.txt").write_text(text)
    return driver.result("data", folder / "text.txt", 1000, "auto", 1, folder)["ids"]


@pytest.mark.parametrize("variant", VARIANTS)
def test_a_text_of_several_pieces_has_the_ids_of_the_whole(driver, tmp_path, variant):
    tokenizer = train(variant)
    # The digits span the first cut. Where their tokens end depends on where they began.
    text = random_text(1, 120_000)[:255_001] + "1234567" * 2000 + random_text(2, 160_000)
    assert ids_of(driver, tmp_path, tokenizer, text) == tokenizer.encode(text).ids


def test_saved_truncation_padding_and_dropout_are_not_applied(driver, tmp_path):
    tokenizer, text = train("gpt2"), random_text(1, 300)
    expected = tokenizer.encode(text).ids
    tokenizer.enable_truncation(8)
    tokenizer.enable_padding(length=5000)
    tokenizer.model.dropout = 0.5
    assert ids_of(driver, tmp_path, tokenizer, text) == expected


def test_encoding_does_not_import_pytorch(driver, tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise SystemExit('imported')")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    tokenizer = train("gpt2")
    assert ids_of(driver, tmp_path, tokenizer, "the cat") == tokenizer.encode("the cat").ids


def test_a_damaged_tokenizer_is_named(driver, tmp_path):
    (tmp_path / "tokenizer.json").write_text(json.dumps({"model": {"type": "Spiral"}}))
    (tmp_path / "text.txt").write_text("the cat")
    message = driver.refusal("data", tmp_path / "text.txt", 1000, "auto", 1, tmp_path)
    assert "tokenizer.json: the tokenizers library cannot use it" in message


@pytest.mark.parametrize(
    ("dtype", "vocabulary"),
    [
        ("uint16", 4),
        ("uint16", 65),
        ("uint16", 50257),
        ("uint32", 4),
        ("uint32", 384),
        ("uint32", 151936),
        ("int64", 384),
    ],
)
def test_the_width_of_ids_is_detected(driver, tmp_path, dtype, vocabulary):
    ids = np.random.default_rng(0).integers(vocabulary, size=20_000).astype(dtype)
    ids.tofile(tmp_path / "ids.bin")
    found = driver.result("data", tmp_path / "ids.bin", vocabulary, "auto", 1)
    assert found == {"description": f"20000 {dtype} tokens", "ids": ids.tolist()}


def test_the_width_can_be_stated(driver, tmp_path):
    np.array([5, 0] * 50, "uint16").tofile(tmp_path / "ids.bin")
    assert driver.result("data", tmp_path / "ids.bin", 9, "uint16", 1)["ids"] == [5, 0] * 50


def test_ids_with_headers(driver, tmp_path):
    ids = np.arange(3000, dtype="uint16") % 300
    np.save(tmp_path / "ids.npy", ids.astype("int32").reshape(30, 100))
    torch.save(torch.tensor(ids.tolist()), tmp_path / "ids.pt")
    (tmp_path / "shard.bin").write_bytes(
        np.array([20240520, 1, 3000] + [0] * 253, "int32").tobytes() + ids.tobytes()
    )
    for name in ("ids.npy", "ids.pt", "shard.bin"):
        assert driver.result("data", tmp_path / name, 300, "auto", 1)["ids"] == ids.tolist()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", ["текст 1.TXT", "corpus"])
def test_text_as_people_save_it(driver, tmp_path, encoding, name):
    text = "The café sat.\n\n模型 12\n" * 20
    train("gpt2").save(str(tmp_path / "tokenizer.json"))
    (tmp_path / name).write_text(text, encoding=encoding, newline="\r\n")
    found = driver.result("data", tmp_path / name, 1000, "auto", 1, tmp_path / "tokenizer.json")
    assert found["ids"] == Tokenizer.from_file(str(tmp_path / "tokenizer.json")).encode(text).ids


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (np.array([*range(300), 400], "uint16").tobytes(), "id 400 at position 300"),
        (np.array([*range(300), 65541], "uint32").tobytes(), "id 65541 at position 300"),
        (np.arange(50, dtype="uint16").tobytes(), "shorter than one window"),
        (np.arange(300, dtype="uint16").tobytes()[:-1], "truncated"),
        (np.arange(300, dtype="uint32").tobytes()[:-2], "truncated"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"Some words.", "--tokenizer"),
        (b"", "empty"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_wrong_data_is_named(driver, tmp_path, content, cause):
    (tmp_path / "data.bin").write_bytes(content)
    message = driver.refusal("data", tmp_path / "data.bin", 384, "auto", 100)
    assert "data.bin" in message and cause in message
