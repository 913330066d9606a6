"""Writes the inputs that fuzzing starts from: make_seeds.py FOLDER"""

import argparse
import io
import pickle
import sys
import zipfile
from pathlib import Path

import numpy as np
import torch
from safetensors.torch import save
from tokenizers import AddedToken, Regex, Tokenizer, models, normalizers, pre_tokenizers, trainers

GRID = torch.arange(6.0).reshape(2, 3)
PLAIN = [
    {1: (2**70, -1.5, None), "é": {b"x", True}},
    argparse.Namespace(a=np.int16(3)),
    np.eye(2),
    np.str_("a"),
]
OBJECTS = [
    {"model": {"module.a": GRID, "module.b": GRID.T[1:]}, "config": {"betas": (0.9, 0.95)}},
    {"fp8": GRID.to(torch.float8_e5m2), "conj": GRID.cfloat().conj(), "sparse": GRID.to_sparse()},
    torch.nn.Sequential(torch.nn.Linear(1, 1)),
]


def saved(value, **options):
    stream = io.BytesIO()
    torch.save(value, stream, **options)
    return stream.getvalue()


def deflated(archive):
    stream = io.BytesIO()
    with (
        zipfile.ZipFile(io.BytesIO(archive)) as source,
        zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as packed,
    ):
        for name in source.namelist():
            packed.writestr(name, source.read(name))
    return stream.getvalue()


def tokenizer_seed(*steps):
    text = "It's 12 cafe\u0301s <s> word, 模 aaa\n"
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer = normalizers.NFC()
    tokenizer.pre_tokenizer = pre_tokenizers.Sequence([*steps, pre_tokenizers.ByteLevel()])
    tokenizer.train_from_iterator([text], trainers.BpeTrainer(vocab_size=35, show_progress=False))
    tokenizer.add_tokens([AddedToken("<s>", lstrip=True, rstrip=True), AddedToken("word", single_word=True)])
    return f"{tokenizer.to_str()}\0{text}".encode()


def main():
    archives = [saved(value) for value in OBJECTS]
    seeds = {
        "pickle": [pickle.dumps(PLAIN, protocol) for protocol in range(6)]
        + [zipfile.ZipFile(io.BytesIO(archive)).read("archive/data.pkl") for archive in archives],
        "torch": [*archives, deflated(archives[0]), saved(OBJECTS[0], _use_new_zipfile_serialization=False)],
        "safetensors": [save({"a": GRID, "b": GRID.half(), "c": torch.ones(0, 2)}, {"format": "pt"})],
        "tokenizer": [
            tokenizer_seed(pre_tokenizers.Digits()),
            tokenizer_seed(pre_tokenizers.Split(Regex(r"[^\s\p{L}]?\p{L}+|\s+(?!\S)"), "isolated")),
        ],
    }
    for target, inputs in seeds.items():
        folder = Path(sys.argv[1]) / target
        folder.mkdir(parents=True, exist_ok=True)
        for number, content in enumerate(inputs):
            (folder / f"seed{number}").write_bytes(content)


if __name__ == "__main__":
    main()
