"""Roles, steps and leaks, on the stacks and lifetimes of real PyTorch training on the CPU."""

import re
import traceback
import weakref
from collections import Counter

import pytest
import torch
from simulated_gpu import Gpu, simulate
from support import rows
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves
from torch.utils.checkpoint import checkpoint


def python_stack():
    """As a GPU records it, where the backward pass has a thread of its own."""
    stack = ()
    for frame, line in traceback.walk_stack(None):
        code = frame.f_code
        if code.co_name == "_engine_run_backward":
            break
        is_recorder = code.co_name in ("python_stack", "__torch_dispatch__", "release")
        if not is_recorder and not re.search(r"/_dynamo/|/_compile\.py|/weakref\.py", code.co_filename):
            stack += simulate.frame(code.co_filename, line, code.co_name)
    return stack


class Recorder(TorchDispatchMode):
    """Allocates each new storage on a simulated GPU."""

    def __init__(self):
        super().__init__()
        self.gpu = Gpu()
        self.addresses = {}

    def __torch_dispatch__(self, operator, types, arguments=(), options=None):
        result = operator(*arguments, **(options or {}))
        for tensor in tree_leaves(result):
            storage = tensor.untyped_storage() if isinstance(tensor, torch.Tensor) else None
            # Scalars, such as Adam's step count, stay on the host.
            if storage is not None and storage.nbytes() > 8 and id(storage) not in self.addresses:
                self.addresses[id(storage)] = self.gpu.malloc(storage.nbytes(), python_stack())
                weakref.finalize(storage, self.release, id(storage))
        return result

    def release(self, key):
        self.gpu.free([self.addresses.pop(key)], python_stack())


class Model(torch.nn.Module):
    def __init__(self, recomputes):
        super().__init__()
        self.recomputes = recomputes
        self.layers = torch.nn.ModuleList(
            torch.nn.Sequential(torch.nn.Linear(32, 32), torch.nn.GELU()) for _ in range(4)
        )

    def forward(self, hidden):
        for layer in self.layers:
            hidden = checkpoint(layer, hidden, use_reentrant=False) if self.recomputes else layer(hidden)
        return hidden


@pytest.mark.parametrize("leaks", [False, True])
@pytest.mark.parametrize(("recomputes", "micro_batches"), [(False, 1), (True, 1), (False, 3)])
def test_a_training_loop(explain, recomputes, micro_batches, leaks):
    outputs = []
    with Recorder() as recorder:
        model = Model(recomputes)
        optimizer = torch.optim.AdamW(model.parameters(), foreach=True)
        for _ in range(4):
            for _ in range(micro_batches):
                output = model(torch.randn(50, 32))
                output.square().mean().backward()
                if leaks:
                    outputs.append(output.detach())
            torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()
            optimizer.zero_grad()
    report = explain(recorder.gpu)

    weights = sum(parameter.nbytes for parameter in model.parameters())
    totals = Counter()
    for block in rows(report, "blocks"):
        totals[block["role"]] += block["bytes"]
    assert (totals["weights"], totals["optimizer"], totals["gradients"]) == (
        weights,
        2 * weights,
        4 * weights,
    )
    assert report["summary"]["steps"] == 4 * micro_batches
    assert report["summary"]["growth_bytes_per_step"] == leaks * output.nbytes
    assert [row["file"] for row in rows(report, "growth")] == [__file__] * leaks
