# SPDX-License-Identifier: GPL-3.0-or-later
"""The two training steps of a memory trial, with their phases and layers marked."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Hashable, Iterator
from typing import Any
from unittest import mock

from .script import Instance, OptimizerFactory, Script, seed_everything

# isort: split
import torch
from torch import nn

Request = dict[str, Any]

OPTIMIZERS: dict[str, OptimizerFactory] = {
    "adamw": torch.optim.AdamW,
    "adamw-fused": lambda parameters: torch.optim.AdamW(parameters, fused=True),
    "sgd": lambda parameters: torch.optim.SGD(parameters, lr=1e-3),
    "momentum": lambda parameters: torch.optim.SGD(parameters, lr=1e-3, momentum=0.9),
}


class Trace:
    """Allocations and releases, in the form that core/memory/trace/trace.h describes."""

    def __init__(self) -> None:
        self.events: list[int] = []
        self.spans: list[tuple[int, str, str]] = []
        self.flops = 0.0
        self.alive: dict[Hashable, int] = {}
        self._blocks = 0

    def allocate(self, key: Hashable, size: int) -> None:
        self.free(key)  # Its release went unseen, on another thread.
        if size > 0:
            self.alive[key] = self._blocks
            self._blocks += 1
            self.events.append(size)

    def free(self, key: Hashable) -> None:
        if (block := self.alive.pop(key, None)) is not None:
            self.events.append(~block)

    def enter(self, phase: str, layer: str) -> None:
        self.spans.append((len(self.events), phase, layer))


class Steps:
    """Finds the phases by hooks, so a script's own train_step needs no change."""

    COUNT = 2  # The optimizer's state appears only in the first.

    def __init__(
        self, script: Script, request: Request, device: str, mark: Callable[[str, str], None]
    ) -> None:
        self.request = request
        self.phase = "build"
        self._script = script
        self._device = device
        self._mark = mark
        self._batch: Any = None
        self._names: dict[int, str] = {}
        self._layers: list[str] = []

    @contextlib.contextmanager
    def built(self) -> Iterator[None]:
        seed_everything(self.request["seed"])
        self.instance = Instance(
            self._script, self.request["config"], self._device, self.request["precision"]
        )
        self.instance.make_optimizer(OPTIMIZERS[self.request["optimizer"]])
        for path, root in self.instance.modules().items():
            self._names.update((id(module), name) for name, module in root.named_modules(prefix=path))
        with (
            nn.modules.module.register_module_forward_pre_hook(self._enter_module),
            nn.modules.module.register_module_forward_hook(self._leave_module, always_call=True),
            mock.patch.object(torch.autograd, "backward", self._marked(torch.autograd.backward)),
        ):
            yield

    def make_batch(self) -> None:
        self._batch = None
        self._enter("input")
        self._batch = self.instance.make_batch(self.request["batch"])
        if (tokens := self.request.get("tokens")) and not self._script.defines("make_batch"):
            # Row by row, so that the copy adds nothing to the peak.
            for row, ids in enumerate(self._batch):
                first = row * len(ids)
                ids.copy_(torch.tensor([tokens[(first + i) % len(tokens)] for i in range(len(ids))]))

    def step(self) -> None:
        self._enter("forward")
        self.instance.train_step(self._batch)

    def reply(self, trace: Trace, seconds: float = 0) -> dict[str, Any]:
        parameters = self.instance.named_parameters().items()
        return {
            "samples_are_tokens": not self._script.defines("make_batch"),
            "trace": {
                "events": list(trace.events),
                "spans": trace.spans,
                "parameter_bytes": [
                    (name, value.numel() * value.element_size()) for name, value in parameters
                ],
                "flops": trace.flops,
                "seconds": seconds,
            },
        }

    def _enter(self, phase: str) -> None:
        self.phase = phase
        layer = self._layers[-1] if self._layers else ""
        if phase == "backward" and self._layers:
            phase = "recompute"
        self._mark(phase, layer)

    def _enter_module(self, module: nn.Module, *_: Any) -> None:
        if self.phase != "input":
            self._layers.append(self._names.get(id(module)) or type(module).__name__)
            self._enter("backward" if self.phase == "backward" else "forward")

    def _leave_module(self, *_: Any) -> None:
        if self._layers:
            self._layers.pop()
            self._enter(self.phase)

    def _marked(self, backward: Callable[..., None]) -> Callable[..., None]:
        def marked(*arguments: Any, **options: Any) -> None:
            nested = self.phase == "backward"
            self._enter("backward")
            backward(*arguments, **options)
            if not nested:
                self._enter("optimizer")

        return marked
