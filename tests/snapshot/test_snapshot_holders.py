"""Who holds the memory, what it is for, and what grows."""

import random
from collections import Counter, deque

import pytest
from simulated_gpu import MIB, Gpu, simulate, train, with_frames
from support import rows

frame, in_loop, in_module, in_torch = simulate.frame, simulate.in_loop, simulate.in_module, simulate.in_torch


def native(name):
    return frame("??", 0, name)


def library(file, line, name):
    return frame(f"/venv/lib/python3.12/site-packages/{file}", line, name)


def path_of(report, block):
    frames, labels, index = rows(report, "frames"), [], block["frame"]
    while index is not None:
        labels.insert(0, frames[index]["label"])
        index = frames[index]["parent"]
    return labels


def test_the_users_frame_is_found_among_cpp_and_library_frames(explain):
    gpu = Gpu()
    stack = (
        native("torch::unwind::unwind()")
        + frame("CUDACachingAllocator.cpp", 0, "c10::cuda::CUDACachingAllocator::malloc(unsigned long)")
        + native("at::_ops::addmm::call(at::Tensor const&)")
        + native("at::_ops::linear::call(at::Tensor const&)")
        + library("einops/einops.py", 939, "einsum")
        + native("_PyEval_EvalFrameDefault")
        + in_module(39)
        + frame("C:\\work\\train.py", 7, "<module>")
    )
    gpu.malloc(30 * MIB, stack)
    gpu.malloc(20 * MIB, library("transformers/modeling_llama.py", 155, "forward") + in_loop(9))
    report = explain(gpu)
    assert [(row["holder"], row["bytes"], row["file"]) for row in rows(report, "holders")] == [
        ("model.py:39 forward", 30 * MIB, "/simulated/model.py"),
        ("train.py:9 train > modeling_llama.py:155 forward", 20 * MIB, "/simulated/train.py"),
    ]
    assert "model.py:39 forward (30 MiB" in report["answer"]
    block = rows(report, "blocks")[0]
    assert path_of(report, block) == [
        "train.py:7 <module>",
        "model.py:39 forward",
        "einops/einops.py:939 einsum",
    ]
    assert block["operator"] == "linear"


def python_only(frames):
    return [each for each in frames if each["filename"].endswith(".py")]


def inside_a_closure(frames):
    """As in Lightning, where the optimizer calls the forward pass."""
    if not python_only(frames) or any("optim" in each["filename"] for each in frames):
        return frames
    return frames + list(
        library("lightning/automatic.py", 140, "closure") + in_torch("optim/adam.py", 220, "step")
    )


@pytest.mark.parametrize("change", [list, python_only, inside_a_closure])
def test_roles_and_phases_of_a_training_loop(explain, change):
    gpu = Gpu()
    training = simulate.Training(gpu, layers=2)
    for _ in range(3):
        gpu.free([training.step()], in_loop(24))
    report = explain(with_frames(gpu.snapshot(), change))
    totals = Counter()
    for block in rows(report, "blocks"):
        totals[block["role"]] += block["bytes"]
    weights = sum(training.sizes)
    assert (totals["weights"], totals["optimizer"], totals["gradients"]) == (
        weights,
        2 * weights,
        3 * weights,
    )
    assert totals["activations"] == 3 * (sum(part[2] for part in training.parts) * MIB + 2 * training.LOGITS)
    spans = [(span["level"], span["label"]) for span in rows(report, "spans")]
    phases = [(0, "forward"), (0, "backward"), (0, "optimizer")]
    assert spans == phases * 3 + [(1, "Optimizer.step#AdamW.step")] * 3


def test_older_blocks_are_named_by_what_the_snapshot_knows(explain):
    gpu = Gpu()
    gpu.malloc(50 * MIB, ())
    replaced = gpu.malloc(40 * MIB, ())
    gpu.malloc(30 * MIB, in_loop(3))
    gpu.history.clear()
    gpu.free([gpu.malloc(20 * MIB, in_loop(4)), replaced], in_loop(5))
    assert [(row["holder"], row["bytes"] // MIB) for row in rows(explain(gpu), "holders")] == [
        ("blocks older than the history", 50),
        ("older blocks, freed in train.py:5 train", 40),
        ("train.py:3 train", 30),
        ("train.py:4 train", 20),
    ]


def test_metadata_and_categories_name_tensors(explain):
    gpu = Gpu()
    gpu.malloc(30 * MIB, in_loop(1))
    gpu.history[-1] |= {"user_metadata": "kv cache", "category": "activation"}
    address = gpu.malloc(20 * MIB, in_loop(2))
    gpu.record("annotate", 0, 0, (), addr=address, user_metadata="<b>teacher</b>")
    gpu.malloc(10 * MIB, in_loop(3))
    assert [list(row.values()) for row in rows(explain(gpu), "peak_tensors")] == [
        ["kv cache", "activations", 30 * MIB],
        ["<b>teacher</b>", "unknown", 20 * MIB],
        ["train.py:3 train", "unknown", 10 * MIB],
    ]


def growth(report):
    return [(row["holder"], row["bytes_per_step"]) for row in rows(report, "growth")]


def loop_with(extra, steps, max_entries=None):
    gpu = Gpu(max_entries=max_entries)
    training = simulate.Training(gpu, layers=1)
    for step in range(steps):
        gpu.free([training.step()], in_loop(24))
        extra(gpu, step)
    return gpu


def unrecognisable(frames):
    return [{"filename": "loop.py", "line": each["line"], "name": "run"} for each in frames if each["line"]]


def without_stacks(frames):
    return []


@pytest.mark.parametrize("change", [list, python_only, unrecognisable, without_stacks])
@pytest.mark.parametrize(("steps", "max_entries"), [(3, None), (4, None), (12, 500)])
def test_a_leak_is_found_and_optimizer_state_is_not_one(explain, steps, max_entries, change):
    healthy = explain(with_frames(loop_with(lambda *_: None, steps, max_entries).snapshot(), change))
    assert (growth(healthy), healthy["summary"]["growth_bytes_per_step"]) == ([], 0)
    assert "Nothing accumulates" in healthy["answer"]

    gpu = loop_with(lambda gpu, _: gpu.malloc(3 * MIB, in_loop(30)), steps, max_entries)
    report = explain(with_frames(gpu.snapshot(), change))
    holder = {unrecognisable: "loop.py:30 run", without_stacks: "blocks without a stack"}.get(
        change, "train.py:30 train"
    )
    assert growth(report) == [(holder, 3 * MIB)]
    assert f"grows by 3 MiB a step, from {holder}" in report["answer"]


def test_two_steps_are_too_few_to_judge(explain):
    report = explain(loop_with(lambda gpu, _: gpu.malloc(3 * MIB, in_loop(30)), 2))
    assert report["summary"]["growth_bytes_per_step"] is None and "Growth was not checked" in report["answer"]


def test_a_leak_in_every_fourth_step(explain):
    gpu = loop_with(lambda gpu, step: step % 4 or gpu.malloc(8 * MIB, in_loop(30)), 16)
    assert growth(explain(gpu)) == [("train.py:30 train", 2 * MIB)]


def test_a_large_older_block_that_is_freed_once_hides_no_leak(explain):
    older = []

    def extra(gpu, step):
        gpu.malloc(MIB, in_loop(30))
        if step == 0:
            older.append(gpu.malloc(500 * MIB, ()))
            gpu.history.clear()
        if step == 4:
            gpu.free(older, in_loop(31))

    assert growth(explain(loop_with(extra, 8))) == [("train.py:30 train", MIB)]


def keeping(count, size_at):
    """Allocates in each step, and keeps the last few."""
    kept = deque()

    def extra(gpu, step):
        kept.append(gpu.malloc(size_at(step), in_loop(30)))
        if len(kept) > count:
            gpu.free([kept.popleft()], in_loop(31))

    return extra


def test_one_tensor_that_is_concatenated_grows(explain):
    gpu = loop_with(keeping(1, lambda step: (step + 1) * MIB), 8)
    assert growth(explain(gpu)) == [("train.py:30 train", MIB)]


@pytest.mark.parametrize(
    ("count", "size_at", "steps", "max_entries"),
    [
        (4, lambda _: MIB, 10, None),
        (10, lambda _: MIB, 20, 500),
        (1, lambda step: random.Random(step).randrange(1, 9) * MIB, 12, None),
    ],
    ids=["a queue that fills", "a queue longer than the history", "batches of varying length"],
)
def test_bounded_memory_is_no_leak(explain, count, size_at, steps, max_entries):
    assert growth(explain(loop_with(keeping(count, size_at), steps, max_entries))) == []


def test_a_leak_in_a_loop_without_a_backward_pass(explain):
    gpu = Gpu()
    training = simulate.Training(gpu, layers=3)
    for _ in range(6):
        gpu.free(training.forward()[0], in_loop(24))
    report = explain(gpu)
    assert (growth(report), report["summary"]["steps"]) == ([("model.py:59 forward", training.LOGITS)], 6)


@pytest.mark.parametrize("change", [list, without_stacks])
def test_the_layers_of_one_pass_are_not_steps(explain, change):
    gpu = Gpu()
    simulate.Training(gpu, layers=8).forward()
    assert explain(with_frames(gpu.snapshot(), change))["summary"]["steps"] is None
    report = explain(with_frames(train(Gpu(), 1, layers=8).snapshot(), change))
    assert report["summary"]["growth_bytes_per_step"] is None
