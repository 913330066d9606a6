"""Seeded random content, written by PyTorch or Python and read back by them after it has been through us."""

import json
import random

import pytest
import torch
import yaml
from safetensors.torch import load_file
from support import BUILD, Tensorbench

DTYPES = [torch.float64, torch.float32, torch.float16, torch.bfloat16, torch.int8, torch.int64, torch.bool]
LETTERS = "ab 01eE.,:#-'\"\\/[]{}*&!%@`=\t\n\u00a0é模😀"


def random_view(draw):
    shape = [draw.randint(1, 5) for _ in range(draw.randint(0, 4))]
    tensor = (
        (9 * torch.randn(shape)).to(draw.choice(DTYPES)).permute(draw.sample(range(len(shape)), len(shape)))
    )
    tensor = tensor[tuple(slice(draw.randint(0, 2), None, draw.randint(1, 3)) for _ in shape)]
    return tensor.expand(3, *tensor.shape) if draw.random() < 0.2 else tensor


@pytest.mark.parametrize("seed", range(8))
def test_checkpoints(tensorbench, tmp_path, seed):
    draw = random.Random(seed)
    torch.manual_seed(seed)
    tensors = {f"{number}{random_text(draw)}": random_view(draw) for number in range(100, 200)}
    torch.save(
        tensors, tmp_path / "a.pt", pickle_protocol=2 + seed % 4, _use_new_zipfile_serialization=seed < 4
    )
    tensorbench.run("inspect", tmp_path / "a.pt", "--export", tmp_path / "b.safetensors")
    Tensorbench(BUILD / "bin" / "formats_driver").run(
        "rewrite", tmp_path / "b.safetensors", tmp_path / "c.pt"
    )
    rewritten = torch.load(tmp_path / "c.pt")
    assert rewritten.pop("format") == "pt"  # The metadata that transformers wants of a safetensors file.
    for copy in (load_file(tmp_path / "b.safetensors"), rewritten):
        torch.testing.assert_close(copy, tensors, rtol=0, atol=0)


def random_text(draw):
    # yaml-cpp 0.7 drops blank lines at the end of a string in single quotes.
    return "".join(draw.choices(LETTERS, k=draw.randint(0, 8))).rstrip("\n")


def random_value(draw, depth):
    if depth == 0 or draw.random() < 0.3:
        scalars = [
            None,
            True,
            draw.randint(-(2**53), 2**53),
            draw.gauss(0, 1) * 10.0 ** draw.randint(-30, 30),
        ]
        return draw.choice([*scalars, "x" + random_text(draw)])
    items = [random_value(draw, depth - 1) for _ in range(draw.randint(0, 4))]
    items += items[:1]  # PyYAML writes this one as an alias.
    return items if draw.random() < 0.5 else {"k" + random_text(draw): item for item in items}


WRITERS = {
    "json": lambda value: json.dumps(value, indent="\t"),
    "yaml": lambda value: yaml.safe_dump(value, allow_unicode=True, width=30),
    "flow": lambda value: yaml.safe_dump(value, allow_unicode=True, default_flow_style=True),
}


@pytest.mark.parametrize("writer", WRITERS)
def test_documents(tensorbench, tmp_path, writer):
    draw = random.Random(writer)
    summary = {str(number): random_value(draw, 4) for number in range(300)}
    (tmp_path / "report").write_text(
        WRITERS[writer]({"format": 1, "tool": "x", "status": "ok", "summary": summary})
    )
    assert tensorbench.report("report", tmp_path / "report")["summary"] == summary


@pytest.mark.parametrize("seed", range(8))
def test_job_files(tensorbench, tmp_path, seed):
    draw = random.Random(seed)
    given = {
        "text": "x" + random_text(draw) + random_text(draw),
        "override": ["k=" + random_text(draw) for _ in range(20)],
        "lr": draw.random() * 10.0 ** draw.randint(-9, -1),
        "seed": draw.randint(0, 2**31),
    }
    (tmp_path / "0").write_text(json.dumps({"tool": "overfit", "parameters": given}))
    for number in (1, 2):
        tensorbench.run("run", tmp_path / str(number - 1), "--save-job", tmp_path / str(number))
    saved = yaml.safe_load((tmp_path / "2").read_text())["parameters"]
    assert {key: saved[key] for key in given} | {"lr": float(saved["lr"])} == given
