# SPDX-License-Identifier: GPL-3.0-or-later
"""Follows a forward pass through its layers and its calls to PyTorch."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.overrides import TorchFunctionMode

from .nested import tensors_in

#: These read a tensor's shape or type, not its values.
DESCRIPTIONS = ("__get__", "__len__", "size", "dim", "numel")


class CallWatch(TorchFunctionMode):
    """A subclass overrides entering(), leaving() or calling(). Its own calls to PyTorch are not followed."""

    def __init__(self, layers: dict[str, nn.Module]) -> None:
        super().__init__()
        self.layers = layers
        self.running: list[str] = []
        self._hooks = contextlib.ExitStack()

    def entering(self, name: str, inputs: list[Tensor]) -> None:
        """Before `name` is added to `running`."""

    def leaving(self, name: str, result: Any) -> Any:
        """Returns a replacement for the layer's result, or None."""

    def calling(self, function: str, args: Any, kwargs: dict[str, Any]) -> None: ...

    def __enter__(self) -> Any:
        for name, layer in self.layers.items():
            if not isinstance(layer, torch.jit.ScriptModule):
                before, after = (functools.partial(hook, name) for hook in (self._before, self._after))
                self._hooks.enter_context(layer.register_forward_pre_hook(before, with_kwargs=True))
                self._hooks.enter_context(layer.register_forward_hook(after))
        return super().__enter__()

    def __exit__(self, *error: Any) -> None:
        self._hooks.close()
        super().__exit__(*error)

    def _before(self, name: str, _layer: nn.Module, args: Any, kwargs: Any) -> None:
        with torch._C.DisableTorchFunction():
            self.entering(name, tensors_in((args, kwargs)))
        self.running.append(name)

    def _after(self, name: str, _layer: nn.Module, _args: Any, result: Any) -> Any:
        self.running.pop()
        with torch._C.DisableTorchFunction():
            return self.leaving(name, result)

    def __torch_function__(
        self, func: Callable[..., Any], types: Any, args: Any = (), kwargs: dict[str, Any] | None = None
    ) -> Any:
        if (name := getattr(func, "__name__", "")) not in DESCRIPTIONS:
            self.calling(name, args, kwargs or {})
        return func(*args, **(kwargs or {}))
