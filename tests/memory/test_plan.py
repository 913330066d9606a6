# SPDX-License-Identifier: GPL-3.0-or-later
"""`plan`: each cell must be the answer of `batch`."""

import json
import os
import shlex
import subprocess

import pytest
from support import ROOT, rows
from warm_worker import WarmWorker

#: One layer traces quickly, and the large vocabulary fills real cards.
WIDE = {
    "model_type": "llama",
    "vocab_size": 128256,
    "hidden_size": 2048,
    "intermediate_size": 4096,
    "num_hidden_layers": 1,
    "num_attention_heads": 16,
    "num_key_value_heads": 4,
    "max_position_embeddings": 32768,
}
VIT = {
    "model_type": "vit",
    "architectures": ["ViTForImageClassification"],
    "num_hidden_layers": 1,
    "image_size": 64,
}
FULL = ("--methods", "full")


@pytest.fixture(scope="module")
def wide(tmp_path_factory):
    path = tmp_path_factory.mktemp("plan") / "config.json"
    path.write_text(json.dumps(WIDE))
    return path


@pytest.fixture(scope="module")
def worker():
    with WarmWorker() as running:
        yield running


@pytest.fixture(scope="module")
def grid(tensorbench, wide):
    prices = ("--prices", "T4=$0.35,h100 = 2.5")
    return tensorbench.report("plan", wide, "--targets", "t4", "rtx-4090", "h100", *prices)


def cells(report):
    return {(row["target"], row["method"]): row for row in rows(report, "options")}


def assert_batch_agrees(worker, model, report, items="tokens"):
    for row in rows(report, "options"):
        answer = worker.batch(model, *shlex.split(row["flags"]))
        assert answer["max_batch"] == row["max_batch"], row
        assert answer.get(f"estimated_{items}_per_second") == row[f"{items}_per_second"], row


def test_each_cell_is_what_batch_answers(worker, wide, grid):
    assert list(cells(grid)) == [
        (c, m) for c in ("t4", "rtx-4090", "h100") for m in ("full", "lora", "qlora")
    ]
    assert all(row["max_batch"] > 0 and row["seq"] == 2048 for row in rows(grid, "options"))
    assert_batch_agrees(worker, wide, grid)


def test_a_card_without_bf16_gets_fp16(grid):
    assert [cells(grid)["t4", method]["flags"] for method in ("full", "lora", "qlora")] == [
        "--target t4 --seq 2048 --precision amp-fp16",
        "--target t4 --seq 2048 --lora 16 --precision fp16",
        "--target t4 --seq 2048 --lora 16 --quantize nf4 --precision amp-fp16",
    ]


def test_the_longest_sequence_fits_and_the_next_step_does_not(worker, wide, grid):
    def fits(row, seq, *flags):
        return worker.batch(wide, *shlex.split(row["flags"]), "--seq", seq, "--batches", 1, *flags)[
            "max_batch"
        ]

    quantised, full = cells(grid)["t4", "qlora"], cells(grid)["rtx-4090", "full"]
    assert fits(quantised, quantised["longest_seq"]) and fits(full, full["longest_seq"])
    sixteenth = 1 << (full["longest_seq"].bit_length() - 5)
    assert not fits(full, full["longest_seq"] + sixteenth, "--engine", "native")
    assert cells(grid)["h100", "lora"]["longest_seq"] == WIDE["max_position_embeddings"]


def test_prices_give_costs_and_the_recommendation(grid):
    costs = {}
    for (card, method), row in cells(grid).items():
        if price := {"t4": 0.35, "h100": 2.5}.get(card):
            hours = 1e6 / row["tokens_per_second"] / 3600
            assert row["cost_per_million"] == pytest.approx(hours * price)
            costs[card, method] = hours * price
        else:
            assert row["cost_per_million"] is None
    summary = grid["summary"]
    assert (summary["recommended_target"], summary["recommended_method"]) == min(costs, key=costs.get)
    assert "cheapest at your prices, at about $" in grid["answer"]


def test_several_lengths_and_gpus(tensorbench, worker, wide):
    flags = ("--targets", "4090", "--seqs", 512, 1024, "--gpus", 1, 4, "--optimizer", "adamw-fused")
    report = tensorbench.report("plan", wide, *FULL, *flags)
    options = rows(report, "options")
    assert [(row["seq"], row["gpus"]) for row in options] == [(512, 1), (512, 4), (1024, 1), (1024, 4)]
    assert len(report["charts"]) == 4
    assert_batch_agrees(worker, wide, report)
    for shard in ("ddp", "zero2", "fsdp"):
        other = worker.batch(wide, *shlex.split(options[1]["flags"]), "--shard", shard)
        assert other["estimated_tokens_per_second"] < 1.05 * options[1]["tokens_per_second"]


def test_cells_arrive_one_by_one(worker, wide):
    parameters = {"model": str(wide), "methods": ["full"], "targets": ["l4", "a10", "l40s"]}
    worker.send(message="run", tool="plan", parameters=parameters)
    counts = []
    for event in worker.events:
        if event["event"] == "rows":
            counts.append(len(event["rows"]))
        if event["event"] == "finished":
            break
    assert {1, 2, 3} <= set(counts) and counts == sorted(counts)


def test_a_warm_process_follows_a_changed_price_and_config(worker, config_file):
    def answer(config, price):
        parameters = {"model": str(config_file(config)), "methods": "full", "targets": "l4", "prices": price}
        worker.send(message="run", tool="plan", parameters=parameters)
        return worker.outcome()

    first, dearer = answer(WIDE, "l4=1"), answer(WIDE, "l4=100")
    assert first["answer"] != dearer["answer"] and first["recommended_batch"] == dearer["recommended_batch"]
    assert answer({**WIDE, "vocab_size": 1000}, "l4=1")["recommended_batch"] > first["recommended_batch"]


def test_the_terminal_shows_a_grid_and_says_why_cells_cannot_work(tensorbench, wide):
    flags = ("--targets", "t4", "rtx-3070", "l4", "--attention", "flash", "--engine", "python")
    lines = tensorbench.run("plan", wide, *FULL, *flags).stdout.splitlines()
    assert lines[0] == "2048 tokens a sample on one GPU"
    assert lines[1].split() == ["Card", "Full:", "batch", "tokens/s", "longest"]
    assert lines[2].split() == ["T4", "[1]"]
    assert "needs over" in lines[3] and lines[4].endswith("Full: Recommended")
    assert "[1] FlashAttention needs a GPU of compute capability 8.0" in lines[5]


def test_where_nothing_fits(tensorbench):
    report = tensorbench.report("plan", "llama-3.1-70b", *FULL, "--targets", "h100", "b200")
    assert [row["max_batch"] for row in rows(report, "options")] == [0, 0]
    assert report["answer"].startswith("Nothing fits. The nearest is full training on one B200")


def test_a_model_of_images_counts_samples(tensorbench, worker, config_file):
    model = config_file(VIT)
    report = tensorbench.report("plan", model, *FULL, "--targets", "l4", "--seqs", 64)
    (row,) = rows(report, "options")
    assert row["seq"] is None and row["tokens_per_second"] is None and row["samples_per_second"] > 0
    assert any("--seqs has no effect" in warning for warning in report["warnings"])
    assert_batch_agrees(worker, model, report, "samples")


def test_unused_positions_are_not_offered(tensorbench, config_file):
    roberta = {"model_type": "roberta", "architectures": ["RobertaForMaskedLM"], "num_hidden_layers": 1}
    model = config_file({**roberta, "max_position_embeddings": 514})
    (row,) = rows(tensorbench.report("plan", model, *FULL, "--targets", "l4"), "options")
    assert row["seq"] == row["longest_seq"] == 512


def test_a_quantised_model_has_only_qlora(tensorbench, config_file):
    quantised = {"quant_method": "bitsandbytes", "load_in_4bit": True, "bnb_4bit_use_double_quant": True}
    model = config_file({**WIDE, "quantization_config": quantised})
    assert "only QLoRA" in tensorbench.refusal("plan", model, "--methods", "full", "lora")


@pytest.mark.parametrize("seq", [256, 200])
def test_cards_share_a_trace_only_where_it_is_the_same(tensorbench, wide, tmp_path, seq):
    def predict(card, cache):
        flags = ("--target", card, "--lora", 8, "--seq", seq, "--batches", 2)
        report = tensorbench.report("batch", wide, *flags, env={"XDG_CACHE_HOME": tmp_path / cache})
        return report["tables"], len(list((tmp_path / cache).rglob("*")))

    _, before = predict("a100-80gb", "shared")
    tables, after = predict("h100", "shared")
    assert tables == predict("h100", "own")[0]
    assert (after == before) == (seq == 256)


def test_a_fork_can_trace_after_its_parent_has(warm_python, tmp_path):
    script = tmp_path / "forks.py"
    script.write_text(
        "import torch\n"
        "from tensorbench.engine.memory import in_fork, prepare_for_forks\n"
        "def trace():\n"
        "    with torch._subclasses.FakeTensorMode():\n"
        "        torch.ones(2, requires_grad=True).sum().backward()\n"
        "    return {'traced': True}\n"
        "prepare_for_forks()\n"
        "assert trace() == in_fork(trace)\n"
    )
    (tmp_path / "tensorbench").symlink_to(ROOT / "python" / "tensorbench")
    subprocess.run([warm_python, script], check=True, env={**os.environ, "CUDA_VISIBLE_DEVICES": ""})


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--targets a100", "--targets: 'a100' could be several cards"),
        ("--targets gpu", "--targets: there is no card 'gpu'"),
        ("--prices h100", "h100=2.50"),
        ("--prices h100=2,50", "decimal point"),
        ("--prices h100=2,50 t4=1", "decimal point"),
        ("--prices h100=-1", "above zero"),
        ("--prices h100=1 h100-80gb=2", "two prices"),
        ("--prices h100=$1 t4=1€", "one currency"),
        ("--prices h101=1", "--prices: there is no card 'h101'"),
        ("--seqs 2000", "learned only 1024 positions"),
    ],
)
def test_refusals(worker, flags, message):
    name, *values = flags.split()
    worker.send(message="run", tool="plan", parameters={"model": "gpt2", name[2:]: values})
    outcome = worker.outcome()
    assert outcome["status"] == "bad_input" and message in outcome["error"]


def test_plan_and_batch_in_one_process_do_not_disturb_each_other(wide):
    """Both load the native engine's module, which gives kernels to LibTorch."""
    flags = "--target", "h100", "--seq", 2048, "--mode", "predict"
    with WarmWorker() as worker:
        first = worker.batch(wide, *flags)
        worker.send(message="run", tool="plan", parameters={"model": str(wide), "methods": ["full"]})
        assert worker.outcome()["status"] == "ok"
        again = worker.batch(wide, *flags)
    for key in ("max_batch", "peak_bytes", "estimated_tokens_per_second"):
        assert again[key] == first[key]
