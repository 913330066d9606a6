"""Past a limit a file is refused within 2 GB, and within the limits a small file gives a small result."""

import json
import pickle
import shutil

import pytest
import torch
from contraction.samples import random_tree
from raw_checkpoints import saved
from robustness.oversized import OVERSIZED, TOKENIZER, job, many_keys, prepare
from safetensors.torch import save_file
from support import BUILD, Tensorbench, cap_memory, rows


@pytest.mark.parametrize(
    ("cause", "command", "make"), OVERSIZED, ids=[f"{c.split()[0]}: {w}" for w, c, _ in OVERSIZED]
)
def test_a_file_past_a_limit_is_refused(tmp_path, cause, command, make):
    program, arguments = prepare(tmp_path, command, make())
    message = Tensorbench(BUILD / "bin" / program).refusal(*arguments, preexec_fn=cap_memory)
    shutil.rmtree(tmp_path)
    assert cause in message and len(message) < 1000


def test_a_long_name_is_not_repeated_for_every_row(tensorbench, tmp_path):
    tensor = torch.ones(1)
    (tmp_path / "model.pt").write_bytes(saved({"x" * 10**6: tensor} | dict.fromkeys(range(5000), tensor)))
    (tmp_path / "config.json").write_text(json.dumps({"y" * 10**6: many_keys(5000)}))
    report = tensorbench.report("inspect", tmp_path / "model.pt", preexec_fn=cap_memory)
    assert (len(rows(report, "tensors")), len(rows(report, "metadata"))) == (5001, 5000)
    assert len(json.dumps(report)) < 10**7


def test_an_index_that_spells_one_shard_many_ways_reads_it_once(tensorbench, tmp_path):
    save_file({str(n): torch.ones(1) for n in range(200)}, tmp_path / "shard")
    spellings = {str(n): "./" * n + "shard" for n in range(200)}
    (tmp_path / "model.safetensors.index.json").write_text(json.dumps({"weight_map": spellings}))
    summary = tensorbench.report("inspect", tmp_path)["summary"]
    assert (summary["tensor_count"], summary["file_bytes"]) == (200, (tmp_path / "shard").stat().st_size)


def test_a_tree_that_is_repeated_by_reference_is_listed_in_part(tensorbench, tmp_path):
    tree = random_tree(1)
    tree.size_dict = tree.size_dict | many_keys(100_000)
    (tmp_path / "trees.pkl").write_bytes(pickle.dumps([tree] * 1000))
    report = tensorbench.report("tree", tmp_path / "trees.pkl", preexec_fn=cap_memory)
    assert report["summary"]["flops"] == tree.total_flops()
    assert f"Only the first {len(rows(report, 'trees'))} trees" in report["warnings"][0]


def test_deep_json_inside_a_job_is_only_text(tensorbench, tmp_path):
    (tmp_path / "job.json").write_text(job(override="[" * 500_000 + "]" * 500_000))
    tensorbench.run("run", tmp_path / "job.json", "--save-job", tmp_path / "again.yaml")
    assert (tmp_path / "again.yaml").read_text().count("[") == 500_001


def splitting(pattern):
    split = {"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}
    return {"pre_tokenizer": split}


@pytest.mark.parametrize(
    ("change", "text", "cause"),
    [
        (splitting("(a+)+[bc]"), "a" * 100, "cannot use it"),
        (splitting("(a|aa)+[bc]"), ("a" * 26 + " ") * 3000, "limit on time"),
    ],
    ids=["exponential", "just under the library's limit"],
)
def test_a_tokenizer_cannot_make_a_text_take_hours(tmp_path, change, text, cause):
    (tmp_path / "tokenizer.json").write_text(json.dumps(TOKENIZER | change))
    (tmp_path / "text").write_text(text)
    arguments = "data", tmp_path / "text", 999_999, "text", 1, tmp_path / "tokenizer.json"
    assert cause in Tensorbench(BUILD / "bin" / "formats_driver").refusal(*arguments)
