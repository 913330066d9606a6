"""The tokenizer against `tokenizers`, and token files against NumPy."""

import json
import random

import numpy as np
import pytest
import torch
from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, trainers
from tokenizers import pre_tokenizers as pre

FRAGMENTS = [
    *[
        "the",
        " cat",
        " sat",
        "The",
        " they",
        "'s",
        "'LL",
        "'ſ",
        "n't",
        "0",
        "12",
        "34567",
        "½",
        "Ⅷ",
        "٣",
        "_",
    ],
    *[
        " ",
        "  ",
        "\n",
        "\r\n",
        "\t",
        "\u00a0",
        "\u180e",
        "\u2003",
        "\x85",
        "\x1c",
        "\0",
        ".",
        "...",
        "!?",
        "/",
    ],
    *["é", "e\u0301", "\u0323", "ﬁ", "Å", "한", "\u1112\u1161", "模型", "、", "ひら", "😀", "\u200d", "мир"],
    *["<|end|>", "<|end|>x", "<|", "<mask>", "word", "café", "cafe\u0301"],
]


def split_words(digits):
    words = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{L}\p{N}]?\p{L}+|"
    rest = r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    return Regex(words + digits + rest)


def then_bytes(*steps, use_regex=False):
    return pre.Sequence([*steps, pre.ByteLevel(add_prefix_space=False, use_regex=use_regex)])


VARIANTS = {
    "gpt2": (None, pre.ByteLevel(add_prefix_space=False), {}),
    "prefix_space": (None, pre.ByteLevel(add_prefix_space=True), {}),
    "llama3": (None, then_bytes(pre.Split(split_words(r"\p{N}{1,3}"), "isolated")), {"ignore_merges": True}),
    "qwen": (normalizers.NFC(), then_bytes(pre.Split(split_words(r"\p{N}"), "isolated")), {}),
    "smollm2": (None, then_bytes(pre.Digits(individual_digits=True), use_regex=True), {}),
    "inverted": (None, then_bytes(pre.Split(Regex(r"\p{Han}+|\S+"), "removed", invert=True)), {}),
    "literal": (
        normalizers.Sequence([normalizers.NFKC()]),
        then_bytes(pre.Split(".", "removed"), pre.Digits()),
        {},
    ),
}


def random_texts(seed, count):
    rng = random.Random(seed)
    return ["".join(rng.choices(FRAGMENTS, k=rng.randint(0, 40))) for _ in range(count)]


def train(variant):
    normalizer, pre_tokenizer, options = VARIANTS[variant]
    tokenizer = Tokenizer(models.BPE(**options))
    tokenizer.normalizer = normalizer
    tokenizer.pre_tokenizer = pre_tokenizer
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=600,
        initial_alphabet=pre.ByteLevel.alphabet(),
        special_tokens=["<|end|>"],
        show_progress=False,
    )
    tokenizer.train_from_iterator(random_texts(0, 300), trainer)
    tokenizer.add_special_tokens(["<|end|>x", AddedToken("<mask>", lstrip=True, rstrip=True)])
    tokenizer.add_tokens([AddedToken("word", single_word=True), AddedToken("café", normalized=True)])
    return json.loads(tokenizer.to_str())


def assert_same_ids(driver, folder, description):
    (folder / "tokenizer.json").write_text(json.dumps(description))
    texts = [*random_texts(1, 400), "", "the" * 5000, " " * 5000 + "x"]
    (folder / "texts.json").write_text(json.dumps(texts))
    oracle = Tokenizer.from_file(str(folder / "tokenizer.json"))
    for text, found in zip(
        texts, driver.result("encode", folder / "tokenizer.json", folder / "texts.json"), strict=True
    ):
        ids = oracle.encode(text, add_special_tokens=False).ids
        assert found["ids"] == ids, repr(text)
        assert found["text"] == oracle.decode(ids, skip_special_tokens=False), repr(text)


@pytest.mark.parametrize("variant", VARIANTS)
def test_same_ids_as_tokenizers(driver, tmp_path, variant):
    description = train(variant)
    assert_same_ids(driver, tmp_path, description)
    # The older spelling; and with merges missing, ignore_merges matters.
    description["model"]["merges"] = [" ".join(pair) for pair in description["model"]["merges"][::2]]
    assert_same_ids(driver, tmp_path, description)


@pytest.mark.parametrize(
    "unknown", [{}, {"unk_token": "<|end|>"}, {"unk_token": "<|end|>", "fuse_unk": True}]
)
def test_bytes_without_a_token(driver, tmp_path, unknown):
    description = train("gpt2")
    model = description["model"] | unknown
    model["vocab"]["unused"] = model["vocab"].pop("Ā")
    model["merges"] = [pair for pair in model["merges"] if "Ā" not in pair]
    assert_same_ids(driver, tmp_path, description | {"model": model})


@pytest.mark.parametrize(
    ("part", "change", "name"),
    [
        ("model", {"type": "Unigram"}, "Unigram"),
        ("model", {"byte_fallback": True}, "byte_fallback"),
        ("model", {"dropout": 0.1}, "dropout"),
        ("model", {"end_of_word_suffix": "</w>"}, "end_of_word_suffix"),
        ("model", {"merges": ["no such"]}, "'no' and 'such'"),
        ("normalizer", {"type": "Lowercase"}, "Lowercase"),
        ("pre_tokenizer", {"type": "Metaspace"}, "Metaspace"),
        ("pre_tokenizer", {"type": "Digits"}, "ByteLevel"),
        ("pre_tokenizer", {"type": "Split", "behavior": "MergedWithNext"}, "MergedWithNext"),
        ("pre_tokenizer", {"type": "Split", "behavior": "Isolated", "pattern": {"Regex": "[a&&b]"}}, "&&"),
    ],
)
def test_other_tokenizers_are_refused_by_name(driver, tmp_path, part, change, name):
    description = train("gpt2")
    description[part] = (description[part] or {}) | change
    (tmp_path / "tokenizer.json").write_text(json.dumps(description))
    assert name in driver.refusal("encode", tmp_path / "tokenizer.json", "unused")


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
    (tmp_path / "tokenizer.json").write_text(json.dumps(train("gpt2")))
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
