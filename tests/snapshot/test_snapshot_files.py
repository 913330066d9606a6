"""Snapshots as PyTorch's releases and settings write them, and files that cannot be explained."""

import pickle
import random

import pytest
from simulated_gpu import MIB, ExpandableGpu, Gpu, saved, simulate, train, with_frames
from support import RESOURCES, rows

HOW_TO_RECORD = "torch.cuda.memory._record_memory_history("
EXAMPLE = RESOURCES / "examples" / "memory" / "simulated-leak.pickle"


def peaks(report):
    return report["summary"]["peak_bytes"], report["summary"]["reserved_bytes"]


def churn(gpu, seed, streams=1):
    """Random allocations, with frees that complete late and a cache that is emptied."""
    draw = random.Random(seed)
    live, pending = [], []
    for _ in range(400):
        stack = simulate.in_loop(draw.randrange(1, 9))
        choice = draw.random()
        if choice < 0.45 or not live:
            live.append(gpu.malloc(int(2 ** draw.uniform(2, 27)), stack, draw.randrange(streams)))
        elif choice < 0.7:
            gpu.free([live.pop(draw.randrange(len(live)))], stack)
        elif choice < 0.85:
            pending.append(live.pop())
            gpu.request_free(pending[-1], stack)
        elif choice < 0.97 and pending:
            gpu.complete_free(pending.pop(0), stack)
        else:
            gpu.empty_cache()
    return gpu


@pytest.mark.parametrize("max_entries", [None, 301, 50])
@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(("kind", "streams"), [(Gpu, 1), (Gpu, 3), (ExpandableGpu, 1)])
def test_the_peaks_are_those_of_the_simulation(explain, kind, streams, seed, max_entries):
    gpu = churn(kind(1 << 40, max_entries), seed, streams)
    report = explain(gpu)
    assert peaks(report) == gpu.peaks()
    assert report["summary"]["final_reserved_bytes"] == gpu.reserved()
    assert report["summary"]["allocations"] == sum(event["action"] == "alloc" for event in gpu.history)
    assert report["summary"]["expandable_segments"] == (kind is ExpandableGpu)
    assert ["before the history begins" in text for text in report["warnings"]] == [True] * bool(max_entries)

    blocks = rows(report, "blocks")
    for event, (live, _) in enumerate(gpu.levels[-len(gpu.history) :], 1):
        alive = [b["bytes"] for b in blocks if b["allocated_at"] <= event < (b["freed_at"] or 10**9)]
        assert sum(alive) == live


def test_a_block_counts_until_another_stream_is_done_with_it(explain):
    gpu = Gpu()
    first = gpu.malloc(100 * MIB, simulate.in_loop(1))
    gpu.request_free(first, ())
    gpu.malloc(60 * MIB, simulate.in_loop(2))
    gpu.complete_free(first, ())
    report = explain(gpu)
    assert (report["summary"]["peak_bytes"], report["summary"]["awaiting_free_bytes"]) == (
        160 * MIB,
        100 * MIB,
    )
    assert "waiting for another stream" in report["answer"]


@pytest.mark.parametrize("skipped", ["free_requested", "free_completed"])
def test_either_kind_of_free_may_be_skipped(explain, skipped):
    gpu = train(Gpu(), 2)
    snapshot = gpu.snapshot()
    snapshot["device_traces"] = [[event for event in gpu.history if event["action"] != skipped]]
    report = explain(snapshot)
    assert (peaks(report), report["warnings"]) == (gpu.peaks(), [])


def test_a_history_without_frees_is_doubted(explain):
    gpu = train(Gpu(), 2)
    snapshot = gpu.snapshot()
    snapshot["device_traces"] = [[event for event in gpu.history if not event["action"].startswith("free")]]
    assert "figures may be wrong" in " ".join(explain(snapshot)["warnings"])


@pytest.mark.parametrize("protocol", range(6))
def test_every_pickle_protocol(tensorbench, tmp_path, protocol):
    gpu = train(Gpu(max_entries=200), 2)
    expected = tensorbench.report("memory", saved(tmp_path, gpu))
    path = saved(tmp_path, gpu, protocol)
    report = tensorbench.report("memory", path)
    assert (report["summary"], report["tables"]) == (expected["summary"], expected["tables"])
    for tool in ("inspect", "tree"):
        assert "`tensorbench memory`" in tensorbench.refusal(tool, path)


def test_the_format_of_pytorch_2_0(explain):
    gpu = train(Gpu(max_entries=100), 2)
    expected = explain(gpu)
    for event in gpu.history:
        del event["time_us"]
    for block in (block for segment in gpu.segments for block in segment["blocks"]):
        use = {
            "addr": block.pop("address"),
            "real_size": block.pop("requested_size"),
            "frames": block.pop("frames"),
        }
        block["history"] = [use]
    report = explain({"segments": gpu.segments, "device_traces": [list(gpu.history)]})
    assert (peaks(report), rows(report, "holders")) == (gpu.peaks(), rows(expected, "holders"))


def test_addresses_above_63_bits(explain):
    gpu = Gpu()
    gpu.next_address = 0xFF00_0000_0000_0000
    assert peaks(explain(train(gpu, 2))) == gpu.peaks()


def on_two_devices(first, second):
    for segment in second.segments:
        segment["device"] = 2
    return {
        "segments": first.segments + second.segments,
        "device_traces": [list(first.history), [], list(second.history)],
    }


def test_a_device_is_never_chosen_in_silence(tensorbench, explain, tmp_path):
    small, large = train(Gpu(), 1, layers=1), train(Gpu(), 1, layers=3)
    snapshot = on_two_devices(small, large)
    report = explain(snapshot)
    assert peaks(report) == large.peaks() and report["answer"].startswith("cuda:2: ")
    assert "cuda:2, which used the most" in report["warnings"][0]
    assert [row["peak_bytes"] for row in rows(report, "devices")] == [small.peaks()[0], large.peaks()[0]]
    assert [offer["parameters"] for offer in report["offers"]] == [{"device": "cuda:0"}]
    for name in ("0", "CUDA:0"):
        report = explain(snapshot, "--device", name)
        assert (peaks(report), report["warnings"]) == (small.peaks(), [])
    assert "It has cuda:0, cuda:2" in tensorbench.refusal("memory", saved(tmp_path, snapshot), "--device", 1)

    small.capacity = small.reserved()
    small.fail(1 << 35)
    assert "cuda:0, which ran out of memory" in explain(on_two_devices(small, large))["warnings"][0]


@pytest.mark.parametrize("form", [lambda segments: {"segments": segments, "device_traces": [[]]}, list])
def test_a_snapshot_without_history(tensorbench, tmp_path, form):
    gpu = train(Gpu(), 1)
    path = saved(tmp_path, form(gpu.segments))
    message = tensorbench.refusal("memory", path)
    assert "no history" in message and HOW_TO_RECORD in message and "--final-state" in message
    report = tensorbench.report("memory", path, "--final-state")
    assert peaks(report) == (gpu.live, gpu.reserved())
    assert [row["role"] for row in rows(report, "holders")] == ["optimizer", "weights"]


def one_event(**event):
    return pickle.dumps({"segments": [], "device_traces": [[event]]})


UNUSABLE = {
    "truncated": EXAMPLE.read_bytes()[:50_000],
    "is empty": b"",
    "not a memory snapshot": pickle.dumps({"weights": [1.0]}),
    "is JSON": b'{"traceEvents": []}',
    "`tensorbench inspect`": b"PK\3\4",
    "no GPU memory": pickle.dumps({"segments": [], "device_traces": [[]]}),
    "has no 'action'": one_event(),
    "has no 'addr'": one_event(action="alloc", size=4),
    "'size' is missing": one_event(action="alloc", addr=512, size=-4),
    "limit of 2^59 bytes": one_event(action="alloc", addr=512, size=2**62),
    "not a dict": one_event(action="alloc", addr=512, size=4, frames=["a.py:1"]),
    "limit of 256 devices": pickle.dumps({"segments": [{"device": 256}]}),
    "limit of 8 million": pickle.dumps(
        {"segments": [{"total_size": 0, "blocks": [{"size": 0}] * 3000}] * 3000}
    ),
}


@pytest.mark.parametrize("cause", UNUSABLE)
def test_an_unusable_file_gets_the_cause(tensorbench, tmp_path, cause):
    (tmp_path / "bad.pickle").write_bytes(UNUSABLE[cause])
    message = tensorbench.refusal("memory", tmp_path / "bad.pickle")
    assert cause in message and "bad.pickle" in message
    assert HOW_TO_RECORD in message or "max_entries" in message


def test_missing_stacks_and_unknown_events_are_reported(explain):
    gpu = train(Gpu(), 2)
    gpu.record("teleport", 0, 0, ())
    report = explain(with_frames(gpu.snapshot(), lambda _: []))
    assert peaks(report) == gpu.peaks()
    assert "'teleport'" in report["warnings"][0] and "no stacks" in report["warnings"][1]
    assert {row["role"] for row in rows(report, "peak_tensors")} == {"unknown"}


def test_a_terminal_run_leaves_out_the_timeline(tensorbench):
    assert "blocks" not in tensorbench.report("memory", EXAMPLE, "--text-only")["tables"]
    assert "model.py:59 forward" in tensorbench.run("memory", EXAMPLE).stdout


def test_the_example_is_what_its_script_writes():
    assert pickle.loads(EXAMPLE.read_bytes()) == simulate.leaking_run()
