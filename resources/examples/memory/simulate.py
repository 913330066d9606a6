"""Writes simulated-leak.pickle: python simulate.py

No GPU made that file. This script imitates PyTorch's caching allocator and the allocations of a small
transformer's training loop, and saves them in the format of torch.cuda.memory._dump_snapshot(). The loop
keeps every step's logits, until the card is full.
"""

import pickle
from collections import deque
from functools import cache
from pathlib import Path
from typing import Any

MIB = 1 << 20
Record = dict[str, Any]
Stack = tuple[Record, ...]


class OutOfMemory(Exception):
    pass


def round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


class Allocator:
    """The default caching allocator of one device. It keeps its state in the form that a snapshot has."""

    def __init__(self, capacity: int, max_entries: int | None = None) -> None:
        self.capacity = capacity
        self.segments: list[Record] = []
        self.history: deque[Record] = deque(maxlen=max_entries)
        self.annotations: list[Record] = []
        self.owners: dict[int, tuple[Record, Record]] = {}
        self.next_address = 0x7F00_0000_0000
        self.clock = 0

    def reserved(self) -> int:
        return sum(segment["total_size"] for segment in self.segments)

    def record(self, action: str, size: int, stream: int, stack: Stack, **more: Any) -> None:
        self.clock += 10
        event = {"action": action, "size": size, "stream": stream, "time_us": self.clock}
        self.history.append(event | more | {"frames": list(stack)})

    def annotate(self, name: str, stage: str) -> None:
        self.clock += 10
        self.annotations.append({"stage": stage, "name": name, "device": 0, "time_us": self.clock})

    def empty_cache(self, stack: Stack = ()) -> None:
        for segment in list(self.segments):
            if all(block["state"] == "inactive" for block in segment["blocks"]):
                self.segments.remove(segment)
                self.record(
                    "segment_free", segment["total_size"], segment["stream"], stack, addr=segment["address"]
                )

    def new_segment(self, size: int, kind: str, stream: int, stack: Stack) -> Record:
        total = 2 * MIB if size <= MIB else 20 * MIB if size < 10 * MIB else round_up(size, 2 * MIB)
        if self.reserved() + total > self.capacity:
            self.empty_cache(stack)
        if self.reserved() + total > self.capacity:
            self.record("oom", size, stream, stack, device_free=self.capacity - self.reserved())
            raise OutOfMemory
        address, self.next_address = self.next_address, self.next_address + total
        self.record("segment_alloc", total, stream, stack, addr=address)
        segment = {
            "device": 0,
            "address": address,
            "total_size": total,
            "stream": stream,
            "segment_type": kind,
        }
        self.segments.append(segment | {"blocks": [unused(address, total)]})
        return self.segments[-1]

    def malloc(self, requested: int, stack: Stack, stream: int = 0) -> int:
        size = round_up(requested, 512)
        kind = "small" if size <= MIB else "large"
        fitting = [
            (segment, block)
            for segment in self.segments
            if (segment["stream"], segment["segment_type"]) == (stream, kind)
            for block in segment["blocks"]
            if block["state"] == "inactive" and block["size"] >= size
        ]
        if fitting:
            segment, block = min(fitting, key=lambda pair: (pair[1]["size"], pair[1]["address"]))
        else:
            segment = self.new_segment(size, kind, stream, stack)
            block = segment["blocks"][0]
        address: int = block["address"]
        if (rest := block["size"] - size) > (0 if kind == "small" else MIB):
            segment["blocks"].insert(segment["blocks"].index(block) + 1, unused(address + size, rest))
            block["size"] = size
        block.update(state="active_allocated", requested_size=requested, frames=list(stack))
        self.owners[address] = segment, block
        self.record("alloc", requested, stream, stack, addr=address)
        return address

    def request_free(self, address: int, stack: Stack) -> None:
        segment, block = self.owners[address]
        block["state"] = "active_pending_free"
        self.record("free_requested", block["requested_size"], segment["stream"], stack, addr=address)

    def complete_free(self, address: int, stack: Stack) -> None:
        segment, block = self.owners.pop(address)
        self.record("free_completed", block["requested_size"], segment["stream"], stack, addr=address)
        block.update(unused(address, block["size"]))
        merged: list[Record] = []
        for each in segment["blocks"]:
            if merged and merged[-1]["state"] == each["state"] == "inactive":
                merged[-1]["size"] += each["size"]
            else:
                merged.append(each)
        segment["blocks"] = merged

    def free(self, addresses: list[int], stack: Stack) -> None:
        """Frees the blocks, and empties the list."""
        while addresses:
            self.request_free(addresses[-1], stack)
            self.complete_free(addresses.pop(), stack)

    def snapshot(self) -> Record:
        return {
            "segments": self.segments,
            "device_traces": [list(self.history)],
            "external_annotations": self.annotations,
        }


def unused(address: int, size: int) -> Record:
    return {"address": address, "size": size, "requested_size": 0, "state": "inactive", "frames": []}


@cache
def frame(file: str, line: int, name: str) -> Stack:
    return ({"filename": file, "line": line, "name": name},)


def in_torch(file: str, line: int, name: str) -> Stack:
    return frame(f"/simulated/site-packages/torch/{file}", line, name)


def in_loop(line: int) -> Stack:
    return frame("/simulated/train.py", line, "train")


def in_module(line: int) -> Stack:
    return frame("/simulated/model.py", line, "forward") + in_torch(
        "nn/modules/module.py", 1790, "_call_impl"
    )


def in_backward(node: str) -> Stack:
    return frame("??", 0, f"torch::autograd::generated::{node}::apply()") + frame(
        "??", 0, "torch::autograd::Engine::evaluate_function()"
    )


class Training:
    """The allocations of a transformer in fp32 with AdamW. Stacks list the innermost frame first."""

    # For each part of a layer: its line, and the MiB of its weights and of its output.
    PARTS = ((31, 12, 48), (33, 4, 16), (36, 16, 64), (38, 16, 16))
    HEAD_WEIGHTS, LOGITS = 64 * MIB, 256 * MIB

    def __init__(self, gpu: Allocator, layers: int = 4) -> None:
        self.gpu = gpu
        self.parts = self.PARTS * layers
        self.sizes = [weights * MIB for _, weights, _ in self.parts] + [self.HEAD_WEIGHTS]
        moving = in_torch("nn/modules/module.py", 930, "_apply") + in_loop(12)
        self.weights = [gpu.malloc(size, moving) for size in self.sizes]
        self.gradients: list[int] = []
        self.state: list[int] = []

    def forward(self) -> tuple[list[int], int]:
        """Returns what is kept for the backward pass, and the logits."""
        kept = [self.gpu.malloc(32768, in_loop(18))]
        for line, _, output in self.parts:
            stack = in_module(line) + in_module(57) + in_loop(19)
            scratch = [self.gpu.malloc(8 * MIB, stack)]
            kept.append(self.gpu.malloc(output * MIB, stack))
            self.gpu.free(scratch, stack)
        logits = self.gpu.malloc(self.LOGITS, in_module(59) + in_loop(19))
        kept.append(
            self.gpu.malloc(self.LOGITS, in_torch("nn/functional.py", 3500, "cross_entropy") + in_loop(20))
        )
        return kept, logits

    def backward(self, kept: list[int]) -> None:
        flowing = [self.gpu.malloc(self.LOGITS, in_backward("LogSoftmaxBackward0"))]
        stack = in_backward("MmBackward0")
        for size in reversed(self.sizes):
            self.gradients.append(self.gpu.malloc(size, stack))
            incoming, flowing = flowing, [self.gpu.malloc(16 * MIB, stack)]
            self.gpu.free([*incoming, kept.pop()], stack)
        self.gpu.free(flowing + kept, stack)

    def update(self) -> None:
        step = in_torch("optim/optimizer.py", 533, "wrapper") + in_loop(22)
        self.gpu.annotate("Optimizer.step#AdamW.step", "START")
        if not self.state:
            creating = in_torch("optim/adam.py", 176, "_init_group") + step
            self.state = [self.gpu.malloc(size, creating) for size in self.sizes * 2]
        working = in_torch("optim/adam.py", 770, "_multi_tensor_adam") + step
        self.gpu.free([self.gpu.malloc(size, working) for size in self.sizes], step)
        self.gpu.annotate("Optimizer.step#AdamW.step", "END")
        self.gpu.free(self.gradients, in_torch("optim/optimizer.py", 1030, "zero_grad") + in_loop(23))

    def step(self) -> int:
        """Returns the logits, which the caller must free."""
        kept, logits = self.forward()
        self.backward(kept)
        self.update()
        return logits


def leaking_run() -> Record:
    gpu = Allocator(capacity=3328 * MIB)
    training = Training(gpu)
    try:
        while True:
            training.step()
    except OutOfMemory:
        return gpu.snapshot()


if __name__ == "__main__":
    Path(__file__).with_name("simulated-leak.pickle").write_bytes(pickle.dumps(leaking_run(), protocol=4))
