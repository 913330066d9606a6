"""The cause of an out-of-memory event, and whether expandable segments would have helped."""

import contextlib

import pytest
from simulated_gpu import MIB, ExpandableGpu, Gpu, OutOfMemory, saved, simulate, train
from support import rows

STACK = simulate.in_loop(7)


def verdict(report):
    return report["summary"]["out_of_memory_cause"], report["summary"]["expandable_segments_helps"]


def pin_segments(gpu):
    """Leaves a block of 40 MiB in each of five segments of 200 MiB."""
    gpu.free([gpu.malloc(200 * MIB, STACK) for _ in range(5)], STACK)
    fillers = []
    for _ in range(5):
        gpu.malloc(40 * MIB, STACK)
        fillers.append(gpu.malloc(160 * MIB, STACK))
    gpu.free(fillers, STACK)
    return gpu


@pytest.mark.parametrize("request_mib", [180, 400, 780, 820, 1000])
def test_the_replay_agrees_with_a_simulated_expandable_allocator(explain, request_mib):
    gpu = pin_segments(Gpu(1010 * MIB))
    gpu.fail(request_mib * MIB, STACK)
    other = pin_segments(ExpandableGpu(1010 * MIB))
    with contextlib.suppress(OutOfMemory):
        other.malloc(request_mib * MIB, STACK)
    helps = other.history[-1]["action"] == "alloc"
    assert helps == (request_mib < 810)

    report = explain(gpu)
    assert verdict(report) == ("fragmentation" if helps else "live_tensors", helps)
    assert ("would have helped" if helps else "would not have helped") in report["answer"]
    assert "in train.py:7 train." in report["answer"]
    (row,) = rows(report, "out_of_memory")
    sizes = [
        row[f"{name}_bytes"] / MIB
        for name in ("live", "reserved", "device_free", "largest_free", "expandable")
    ]
    assert sizes == [200, 1000, 10, 160, 200 + request_mib]


def scatter(gpu):
    """Leaves 2 MiB in use on every page of 20 MiB."""
    gpu.free([gpu.malloc(1000 * MIB, STACK)], STACK)
    pairs = [(gpu.malloc(2 * MIB, STACK), gpu.malloc(18 * MIB, STACK)) for _ in range(50)]
    gpu.free([filler for _, filler in pairs], STACK)
    gpu.fail(100 * MIB, STACK)
    return gpu


def test_fragmentation_within_pages_is_not_helped(explain):
    assert verdict(explain(scatter(Gpu(1010 * MIB)))) == ("fragmentation", False)
    report = explain(scatter(ExpandableGpu(1010 * MIB)))
    assert verdict(report) == ("fragmentation", None) and "already on" in report["answer"]


def test_the_cache_of_another_stream(explain):
    gpu = Gpu(1010 * MIB)
    gpu.free([gpu.malloc(1000 * MIB, STACK, stream=1)], STACK)
    gpu.malloc(40 * MIB, STACK, stream=1)
    gpu.fail(100 * MIB, STACK)
    report = explain(gpu)
    assert verdict(report) == ("fragmentation", True) and "another stream's" in report["answer"]


def test_a_process_that_took_memory_during_the_run(explain):
    gpu = train(Gpu(4000 * MIB), 2)
    gpu.empty_cache()
    gpu.capacity = gpu.reserved() + 100 * MIB
    gpu.fail(400 * MIB, STACK)
    assert verdict(explain(gpu)) == ("other_processes", False)


def test_the_cards_memory_reveals_other_processes(tensorbench, explain, tmp_path):
    gpu = Gpu(4096 * MIB)
    gpu.malloc(4000 * MIB, STACK)
    gpu.fail(500 * MIB, STACK)
    report = explain(gpu)
    assert verdict(report) == ("live_tensors", False) and "4 GiB that PyTorch could get" in report["answer"]
    assert verdict(explain(gpu, "--card-memory", "4.6GiB")) == ("live_tensors", False)
    report = explain(gpu, "--card-memory", "24GiB")
    assert verdict(report) == ("other_processes", False) and "20 GiB was held outside" in report["answer"]
    assert "at least 4 GiB" in tensorbench.refusal("memory", saved(tmp_path, gpu), "--card-memory", "2GiB")


def test_memory_outside_is_named_beside_fragmentation(explain):
    report = explain(scatter(Gpu(1010 * MIB)), "--card-memory", "24GiB")
    assert verdict(report)[0] == "fragmentation" and "23 GiB of the card was held outside" in report["answer"]


def test_one_oversized_request_is_not_blamed_on_the_others(explain):
    gpu = pin_segments(Gpu(1010 * MIB))
    gpu.fail(2000 * MIB, STACK)
    answer = explain(gpu)["answer"]
    assert "That one tensor is larger" in answer and "Live tensors caused" not in answer


def test_blocks_of_a_loop_that_are_freed_before_the_failure_are_no_leak(explain):
    gpu = Gpu(1010 * MIB)
    kept = []
    for _ in range(8):
        gpu.free([gpu.malloc(20 * MIB, STACK)], STACK)
        kept.append(gpu.malloc(100 * MIB, simulate.in_loop(8)))
    gpu.free(kept, STACK)
    gpu.fail(2000 * MIB, STACK)
    assert "Nothing accumulates" in explain(gpu)["answer"]


def test_a_limit_on_the_process(explain):
    gpu = Gpu(1000 * MIB)
    gpu.malloc(900 * MIB, STACK)
    gpu.fail(200 * MIB, STACK)
    gpu.history[-1]["device_free"] = 20_000 * MIB
    report = explain(gpu)
    assert verdict(report) == ("limit", None) and "set_per_process_memory_fraction" in report["answer"]


def test_events_in_the_middle_are_judged_by_the_state_at_their_time(explain):
    gpu = pin_segments(Gpu(1010 * MIB))
    gpu.fail(400 * MIB, STACK)
    gpu.fail(1 << 50, STACK)
    gpu.free(list(gpu.owners), STACK)
    gpu.malloc(900 * MIB, STACK)
    report = explain(gpu)
    assert [
        (row["cause"], row["live_bytes"], row["largest_free_bytes"]) for row in rows(report, "out_of_memory")
    ] == [
        ("fragmentation", 200 * MIB, 160 * MIB),
        ("live_tensors", 200 * MIB, 160 * MIB),
    ]
    assert "2 times" in report["answer"] and "and then went on" in report["answer"]


def test_frees_after_the_exception_do_not_change_the_verdict(explain):
    gpu = pin_segments(Gpu(1010 * MIB, max_entries=20))
    gpu.fail(900 * MIB, STACK)
    gpu.free(list(gpu.owners), STACK)
    gpu.empty_cache()
    report = explain(gpu)
    assert verdict(report) == ("live_tensors", False) and "went on" not in report["answer"]
    assert "packs those blocks" in report["warnings"][0]
