"""batch --save-snapshot, read by PyTorch's own viewer and by the rules of its allocator."""

import pickle

import pytest
from support import rows
from torch.cuda import _memory_viz

RESERVING, RELEASING = ("segment_alloc", "segment_map"), ("segment_free", "segment_unmap")


def replay(snapshot):
    """Checks every address, and returns the peaks of allocated and reserved memory."""
    blocks, segments, allocated, reserved, peaks = {}, [], 0, 0, (0, 0)
    for entry in snapshot["device_traces"][0]:
        action, start, end = entry["action"], entry["addr"], entry["addr"] + entry["size"]
        covered = sum(max(min(end, last) - max(start, first), 0) for first, last in segments)
        if action in RESERVING:
            assert covered == 0
            segments.append((start, end))
            reserved += end - start
        elif action in ("alloc", *RELEASING):
            assert covered == end - start
            assert not any(first < end and start < last for first, last in blocks.items())
        if action in RELEASING:
            parts = (part for a, b in segments for part in ((a, min(b, start)), (max(a, end), b)))
            segments = [(first, last) for first, last in parts if first < last]
            reserved -= end - start
        elif action == "alloc":
            blocks[start] = end
            allocated += end - start
        elif action == "free_completed":
            assert blocks.pop(start) == end
            allocated -= end - start
        peaks = max(peaks[0], allocated), max(peaks[1], reserved)
    final = [block for segment in snapshot["segments"] for block in segment["blocks"]]
    assert {x["address"]: x["address"] + x["size"] for x in final if x["state"] != "inactive"} == blocks
    assert sum(segment["total_size"] for segment in snapshot["segments"]) == reserved
    return peaks


@pytest.mark.parametrize(
    "flags",
    [
        "--target t4 --precision fp32 --memory-limit 1GiB",
        "--target t4 --precision fp32 --memory-limit 1GiB --allocator expandable",
        "--device cpu --mode predict --memory-limit 200MiB",
    ],
    ids=["default", "expandable", "cpu"],
)
def test_pytorch_reads_the_prediction(tensorbench, small_llama, tmp_path, flags):
    path = tmp_path / "step.pickle"
    summary = tensorbench.report("batch", small_llama, *flags.split(), "--save-snapshot", path)["summary"]
    snapshot = pickle.loads(path.read_bytes())
    allocated, reserved = replay(snapshot)
    assert allocated == summary["peak_bytes"]
    if "expandable" in flags:
        assert all(segment["is_expandable"] for segment in snapshot["segments"])
        assert allocated < reserved <= summary["reserved_bytes"]
    else:
        assert reserved == summary.get("reserved_bytes", allocated)

    assert f"segments: {len(snapshot['segments'])}" in _memory_viz.segsum(snapshot)
    assert "# free completed for" in _memory_viz.trace(snapshot)
    assert "Active Memory Timeline" in _memory_viz.trace_plot(snapshot)
    assert "Allocator State History" in _memory_viz.segment_plot(snapshot)
    stacks = _memory_viz.memory(snapshot, format_flamegraph=str)
    assert "module:0:model.layers.1;module:0:model.layers.1.mlp;" in stacks
    assert "tensor:0:model.layers.1.mlp.up_proj.weight exp_avg float32[" in stacks

    read = tensorbench.report("memory", path)
    assert (read["summary"]["peak_bytes"], read["summary"]["reserved_bytes"]) == (allocated, reserved)
    assert {"weights", "activations"} <= {block["role"] for block in rows(read, "blocks")}
    assert read["warnings"] == []


def test_only_a_saved_prediction_is_replaced(tensorbench, small_llama, tmp_path):
    path = tmp_path / "step.pickle"
    command = ["batch", small_llama, "--target", "l4", "--save-snapshot", path, "--batches"]
    recorded = pickle.dumps({"segments": [], "device_traces": [[]]}, 2)
    path.write_bytes(recorded)
    assert "--force" in tensorbench.refusal(*command, 1)
    assert path.read_bytes() == recorded
    tensorbench.run(*command, 1, "--force")
    tensorbench.run(*command, 3)
    assert "batch 3" in pickle.loads(path.read_bytes())["tensorbench"]
