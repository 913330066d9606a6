# SPDX-License-Identifier: GPL-3.0-or-later
"""Remembers the shapes that operators return on fake tensors. Layers and steps repeat, and making a result
from its shape takes a tenth of the time of FakeTensorMode's own cache."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import FakeTensor, FakeTensorMode

from .known_values import written_arguments

META = torch.device("meta")
#: A window keeps its engine for hours.
MOST_RESULTS = 50_000
PLAIN = (int, float, bool, str, type(None), torch.dtype, torch.device, torch.layout, torch.memory_format)


class Uncacheable(Exception):
    """An argument is neither a plain fake tensor nor a plain value."""


class Result(NamedTuple):
    shape: torch.Size
    strides: tuple[int, ...]
    dtype: torch.dtype
    device: torch.device
    #: The input whose memory it shares, or -1; whether it is that very tensor; and its offset from it.
    source: int
    is_source: bool
    offset: int


class OperatorCache:
    def __init__(self, fake_mode: FakeTensorMode) -> None:
        self.fake_mode = fake_mode
        self.results: dict[Any, tuple[type | None, list[Result | None]]] = {}

    def call(self, func: Any, run: Callable[..., Any], args: Any, kwargs: Any, inputs: list[Tensor]) -> Any:
        """Returns run(*args, **kwargs), and fills `inputs` with the tensors among those."""
        try:
            key = (func, torch.get_default_dtype(), *kwargs, describe((*args, *kwargs.values()), inputs))
        except Uncacheable:
            inputs[:] = [x for x in torch.utils._pytree.tree_leaves((args, kwargs)) if isinstance(x, Tensor)]
            return run(*args, **kwargs)
        if (known := self.results.get(key)) is not None:
            container, results = known
            made = [result and self.make(result, inputs) for result in results]
            return container(made) if container else made[0]
        # An optimizer's update of a list of tensors has nothing to return, and checking each takes long.
        if func.__name__.startswith(("_foreach_", "_fused_")) and not func._schema.returns:
            return None
        if len(self.results) > MOST_RESULTS:
            self.results.clear()
        output = run(*args, **kwargs)
        container = type(output) if isinstance(output, (tuple, list)) else None
        outputs = output if container else [output]
        may_reshape = torch.Tag.inplace_view in func.tags or any(i for i, _ in written_arguments(func))
        if container in (tuple, list, None) and not may_reshape and all(map(is_plain, outputs)):
            self.results[key] = container, [None if x is None else result_of(x, inputs) for x in outputs]
        return output

    def make(self, result: Result, inputs: list[Tensor]) -> Tensor:
        if result.is_source:
            return inputs[result.source]
        with torch._C._DisableTorchDispatch():
            meta = torch.empty_strided(result.shape, result.strides, dtype=result.dtype, device=META)
            if result.source >= 0:
                source = inputs[result.source]
                offset = source.storage_offset() + result.offset
                meta.set_(source.untyped_storage(), offset, result.shape, result.strides)
            return FakeTensor(self.fake_mode, meta, result.device)


def is_plain(value: Any) -> bool:
    return value is None or (
        type(value) is FakeTensor
        and value.constant is None
        and value.layout == torch.strided
        and not value.dtype.is_complex
    )


def describe(values: Any, inputs: list[Tensor]) -> tuple[Any, ...]:
    parts: list[Any] = []
    for value in values:
        kind = type(value)
        if kind in PLAIN:
            parts += kind, value
        elif kind in (list, tuple, torch.Size):
            parts.append(describe(value, inputs))
        elif is_plain(value):
            inputs.append(value)
            parts += value.shape, value.stride(), value.storage_offset(), value.dtype, value.fake_device
        else:
            raise Uncacheable
    return tuple(parts)


def result_of(output: FakeTensor, inputs: list[Tensor]) -> Result:
    storage = output.untyped_storage()
    shared = [index for index, tensor in enumerate(inputs) if tensor.untyped_storage() is storage]
    source = shared[0] if shared else -1
    offset = int(output.storage_offset() - inputs[source].storage_offset()) if shared else 0
    is_source = bool(shared) and output is inputs[source]
    return Result(output.shape, output.stride(), output.dtype, output.fake_device, source, is_source, offset)
