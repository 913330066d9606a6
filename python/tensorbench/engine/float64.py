# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs a model in float64 even where its code asks for less, as transformers' norms and losses do.
One float32 rounding on the way would swamp a finite difference."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

NARROW = (torch.float32, torch.bfloat16, torch.float16)
CASTS = (Tensor.float, Tensor.bfloat16, Tensor.half)
#: These describe or alias the very tensor that they are given, so a widened copy would not do.
UNTOUCHED = ("__get__", "__set__", "__setitem__", "view")


def convert_to_float64(layers: Iterable[nn.Module]) -> None:
    torch.set_default_dtype(torch.float64)
    for layer in layers:
        for tensor in (*layer.parameters(recurse=False), *layer.buffers(recurse=False)):
            tensor.grad = None
            if tensor.dtype in NARROW:
                tensor.data = tensor.data.double()
            elif tensor.dtype == torch.complex64:
                tensor.data = tensor.data.to(torch.complex128)
        if isinstance(layer, (nn.Embedding, nn.EmbeddingBag)):
            # Both make the gradient differ from the derivative on purpose.
            layer.padding_idx, layer.scale_grad_by_freq = None, False


def widen(value: Any) -> Any:
    if isinstance(value, Tensor):
        return value.double() if value.dtype in NARROW else value
    if isinstance(value, torch.dtype):
        return torch.float64 if value in NARROW else value
    if type(value) in (list, tuple):
        return type(value)(widen(item) for item in value)
    return value


class Float64Mode(TorchFunctionMode):
    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        kwargs, name = kwargs or {}, getattr(func, "__name__", "")
        if func in CASTS:
            return args[0].double()
        if func is Tensor.backward and not hasattr(torch.autograd.backward, "__wrapped__"):
            return self.backward(args[0])
        if name in UNTOUCHED:
            return func(*args, **kwargs)
        in_place = name.endswith("_") and not name.endswith("__")
        arguments = (*args[:in_place], *widen(args[in_place:]))
        return func(
            *arguments, **{key: item if key == "out" else widen(item) for key, item in kwargs.items()}
        )

    def backward(self, loss: Tensor) -> None:
        """PyTorch's own call would leave this mode, and checkpointed layers would run again in float32."""
        seed = torch.ones_like(loss)
        with self:
            torch.autograd.Variable._execution_engine.run_backward(
                (loss,), (seed,), False, False, (), allow_unreachable=True, accumulate_grad=True
            )
