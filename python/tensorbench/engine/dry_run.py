# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs the steps on fake CPU tensors, which have shapes and no data, and records their storages."""

from __future__ import annotations

import contextlib
import io
import logging
import sys
import weakref
from collections.abc import Callable
from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn
from torch._subclasses import fake_tensor
from torch.utils._python_dispatch import TorchDispatchMode, _disable_current_modes

from . import cuda_operators
from .steps import Steps, Trace

aten = torch.ops.aten

# oneDNN copies these operators' operands into layouts of its own, which no meta kernel shows.
OPAQUE_ON_CPU = (aten.convolution.default, aten.mkldnn_rnn_layer.default)
PRODUCTS = (aten.mm.default, aten.addmm.default, aten.bmm.default, aten.baddbmm.default)
NEEDS_DATA = (fake_tensor.DataDependentOutputException, fake_tensor.DynamicOutputShapeException)


class Untraceable(Exception):
    """The message completes "The step cannot be traced"."""


class Tracer:
    def __init__(self, capability: float | None) -> None:
        """Given a compute capability, it traces the operators of such a GPU."""
        self.for_gpu = capability is not None
        self.fake_mode = fake_tensor.FakeTensorMode(allow_non_fake_inputs=True)
        self.replacements = cuda_operators.install(capability) if capability is not None else None
        # It logs each operator that fails, and here that is an expected outcome.
        logging.getLogger(fake_tensor.__name__).setLevel(logging.CRITICAL)

    def run(self, steps: Steps, trace: Trace) -> None:
        with contextlib.ExitStack() as stack:
            stack.enter_context(mock.patch.object(torch.utils, "swap_tensors", replace_data))
            if self.for_gpu:
                stack.enter_context(cuda_operators.as_on_gpu())
            stack.enter_context(self.fake_mode)
            storages = stack.enter_context(Storages(steps, trace, self.for_gpu))
            stack.enter_context(steps.built())
            if not all(map(fake_tensor.is_fake, steps.instance.named_parameters().values())):
                raise Untraceable("its weights are not made in build")
            stack.enter_context(without_false_packing(storages))
            # Any loss that the script prints here is a made-up number.
            stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
            for _ in steps.calls():
                steps.step()


def without_false_packing(storages: Storages) -> contextlib.AbstractContextManager[Any]:
    """transformers cannot read fake positions, so it assumes packed sequences, builds a mask, and leaves the
    flash kernel. Positions that come straight from arange() are one sequence."""
    masking = sys.modules.get("transformers.masking_utils")
    if (original := getattr(masking, "find_packed_sequence_indices", None)) is None:
        return contextlib.nullcontext()
    return mock.patch.object(
        masking,
        "find_packed_sequence_indices",
        lambda positions: None if positions.untyped_storage() in storages.ranges else original(positions),
    )


def build_on_meta(construct: Callable[[], nn.Module]) -> nn.Module:
    """Builds on the meta device, where constructors draw no values, and then swaps in fake tensors."""
    with _disable_current_modes(), torch.device("meta"):
        model = construct()
    fakes: dict[Tensor, Tensor] = {}  # Tied tensors get one fake.
    for layer in model.modules():
        holders: list[dict[str, Any]] = [layer._parameters, layer._buffers, vars(layer)]
        for holder in holders:
            for name, value in holder.items():
                if isinstance(value, Tensor) and value.is_meta:
                    if value not in fakes:
                        fake = torch.empty(value.shape, dtype=value.dtype)
                        is_parameter = isinstance(value, nn.Parameter)
                        fakes[value] = nn.Parameter(fake, value.requires_grad) if is_parameter else fake
                    holder[name] = fakes[value]
    return model


def grouped_product(left: Tensor, right: Tensor, offsets: Any = None, *_args: Any, **_kwargs: Any) -> Tensor:
    """The result of _grouped_mm, whose own meta kernel refuses float32 although the real ones take it."""
    groups = [len(left if offsets is None else offsets)] if left.dim() == right.dim() else []
    return left.new_empty([*groups, left.shape[-2], right.shape[-1]])


def replace_data(parameter: Tensor, converted: Tensor) -> None:
    """Module.to() swaps fake parameters, which fails since their mode holds weak references to them."""
    parameter.data = converted.data


class Storages(TorchDispatchMode):
    """Notes each new storage that an operator returns, and its release."""

    def __init__(self, steps: Steps, trace: Trace, for_gpu: bool) -> None:
        super().__init__()
        self.steps, self.trace, self.for_gpu = steps, trace, for_gpu
        #: The results of arange(), also after a number is added.
        self.ranges: weakref.WeakSet[torch.UntypedStorage] = weakref.WeakSet()

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in OPAQUE_ON_CPU and not self.for_gpu:
            raise Untraceable(
                "a CPU's convolutions and recurrent layers use memory that only a real run shows"
            )
        try:
            result = (grouped_product if func is aten._grouped_mm.default else func)(*args, **(kwargs or {}))
        except NEEDS_DATA:
            # After the backward pass, a number that is read is for a log.
            is_number = func is aten._local_scalar_dense.default and args[0].is_floating_point()
            if is_number and self.steps.phase == "optimizer":
                return 1.0
            raise Untraceable(f"it depends on a tensor's values, in {func}") from None
        for output in result if isinstance(result, (tuple, list)) else (result,):
            if isinstance(output, fake_tensor.FakeTensor):
                self.note(output.untyped_storage())
        is_shift = func is aten.add.Tensor and isinstance(args[1], int) and isinstance(args[0], Tensor)
        if func.overloadpacket is aten.arange or (is_shift and args[0].untyped_storage() in self.ranges):
            self.ranges.add(result.untyped_storage())
        if func in PRODUCTS:
            self.trace.flops += 2 * result.numel() * args[-1].shape[-2]
        if self.for_gpu:
            self.note_scratch(cuda_operators.scratch_bytes(func, args))
        return result

    def note(self, storage: torch.UntypedStorage) -> None:
        if id(storage) not in self.trace.alive:
            self.trace.allocate(id(storage), storage.nbytes())
            weakref.finalize(storage, self.trace.free, id(storage)).atexit = False

    def note_scratch(self, sizes: list[int]) -> None:
        for index, size in enumerate(sizes):
            self.trace.allocate(("scratch", index), size)
        for index in range(len(sizes)):
            self.trace.free(("scratch", index))
