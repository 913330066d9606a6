# SPDX-License-Identifier: GPL-3.0-or-later
"""The training steps of a memory trial, with their phases and layers marked."""

from __future__ import annotations

import contextlib
import functools
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch import nn

from .batches import Batches
from .instance import Instance, seed_everything
from .loops import Loop
from .nested import find_within
from .optimizers import IdleOptimizers
from .recipe import Recipe
from .source import Source
from .step_optimizers import make_optimizer
from .trace import WORK, Trace

Request = dict[str, Any]


class Steps:
    """Finds the phases by hooks, so a script's own train_step needs no change."""

    #: How long to wait for an optimizer that steps only now and then.
    MOST_CALLS = 64

    def __init__(
        self, source: Source, request: Request, device: str, mark: Callable[[str, str], None]
    ) -> None:
        self.request = request
        self.phase = "build"
        self.source = source
        self._device = device
        self._mark = mark
        self._batch: Any = None
        self._batches: Batches | None = None
        self._names: dict[int, str] = {}
        self._layers: list[str] = []
        #: The modules whose forward pass is running. One that is no part of the model has its caller's path.
        self.paths: list[str] = []

    @contextlib.contextmanager
    def built(self) -> Iterator[None]:
        seed_everything(self.request["seed"])
        existing = [found for _, found in find_within(self.source.globals, torch.optim.Optimizer)]
        with IdleOptimizers(existing) as self._idle:
            recipe = Recipe.of(self.request)
            mark = functools.partial(self._mark, "build")
            self.instance = Instance(self.source, self.request["config"], self._device, recipe, mark)
            if recipe.phase == "train":
                name, model = self.request["optimizer"], self.instance.model
                self.instance.make_optimizer(functools.partial(make_optimizer, name, recipe, model))
            self._loop = Loop(self.instance)
            with self._hooked():
                yield

    @contextlib.contextmanager
    def _hooked(self) -> Iterator[None]:
        for path, root in self.instance.modules().items():
            self._names.update((id(module), name) for name, module in root.named_modules(prefix=path))
        with (
            nn.modules.module.register_module_forward_pre_hook(self._enter_module),
            nn.modules.module.register_module_forward_hook(self._leave_module, always_call=True),
            mock.patch.object(torch.autograd, "backward", self._marked(torch.autograd.backward)),
        ):
            yield

    def calls(self) -> Iterator[None]:
        """Makes a batch and yields, for each call of step().

        An optimizer's state appears in its first step. So the calls go on until every optimizer has stepped,
        and then for as long again.
        """
        if self.source.defines("make_batch") and not self.source.is_library:
            self._enter("survey")
            self._batches = Batches(self.instance.draw_batch, self.request["batch"], self.request["survey"])
        count = 0
        while count == 0 or (self.instance.has_own_step and self._idle.names() and count < self.MOST_CALLS):
            count += 1
            self._make_batch()
            yield
        self._never_stepped = self._idle.names() if self.instance.has_own_step else []
        for _ in range(0 if self._never_stepped else count):
            self._make_batch()
            yield

    def _make_batch(self) -> None:
        self._batch = None
        self._enter("input")
        self._loop.begin_step()
        WORK.clear()
        if self._batches:
            self._batch = self.instance.place(self._batches.take())
            return
        self._batch = self.instance.make_batch(self.request["batch"])
        if (tokens := self.request.get("tokens")) and not self.source.defines("make_batch"):
            # Row by row, so that the copy adds nothing to the peak.
            for row, ids in enumerate(self._batch):
                first = row * len(ids)
                ids.copy_(torch.tensor([tokens[(first + i) % len(tokens)] for i in range(len(ids))]))

    def step(self) -> None:
        self._enter("forward")
        self._loop.step(self._batch)

    def reply(self, trace: Trace, seconds: float = 0) -> dict[str, Any]:
        parameters = self.instance.named_parameters().items()
        batches = self._batches
        return {
            "defines": list(self.source.functions),
            "idle_optimizers": self._never_stepped,
            "varied_batches": [batches.draws, batches.shapes] if batches and batches.varies else None,
            "survey_fault": batches.fault if batches else "",
            "own_ranks": own_ranks(self.instance),
            "trace": {
                **trace.document(),
                "parameter_bytes": [(name, getattr(x, "_local_tensor", x).nbytes) for name, x in parameters],
                "preallocated_bytes": self.instance.preallocated_bytes,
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
        if self.phase not in ("input", "survey"):
            self._layers.append(self._names.get(id(module)) or type(module).__name__)
            self.paths.append(
                self._layers[-1] if id(module) in self._names or not self.paths else self.paths[-1]
            )
            self._enter("backward" if self.phase == "backward" else "forward")

    def _leave_module(self, *_: Any) -> None:
        if self._layers:
            self._layers.pop()
            self.paths.pop()
            self._enter(self.phase)

    def _marked(self, backward: Callable[..., None]) -> Callable[..., None]:
        def marked(*arguments: Any, **options: Any) -> None:
            nested = self.phase == "backward"
            self._enter("backward")
            backward(*arguments, **options)
            if not nested:
                self._enter("optimizer")

        return marked


def own_ranks(instance: Instance) -> int:
    """The number of ranks over which the script spreads its model itself, or zero."""
    kinds = [type(part) for module in instance.modules().values() for part in module.modules()]
    kinds += map(type, instance.named_parameters().values())
    marks = ("DTensor", "FullyShardedDataParallel", "DistributedDataParallel")
    return torch.distributed.get_world_size() if any(kind.__name__ in marks for kind in kinds) else 0
