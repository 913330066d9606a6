# SPDX-License-Identifier: GPL-3.0-or-later
"""The optimizer for a script that has none, and a view of those that a script brings."""

from __future__ import annotations

import contextlib
import weakref
from typing import Any

import torch
from torch import Tensor, nn
from torch.optim.optimizer import register_optimizer_step_pre_hook

from .watch import preceded


class Adam:
    """torch.optim.Adam's arithmetic, on float32 copies of half-precision weights, which would round small
    updates away. It also spares the seconds that torch.optim takes to import the compiler."""

    BETAS = (0.9, 0.999)
    EPSILON = 1e-8

    def __init__(self, parameters: list[nn.Parameter], rate: float) -> None:
        self.param_groups: list[dict[str, Any]] = [{"params": parameters, "lr": rate}]
        self.state: dict[nn.Parameter, tuple[int, Tensor, Tensor, Tensor]] = {}

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for parameter in group["params"]:
            if parameter.grad is None:
                continue
            if parameter not in self.state:
                weights = parameter.detach().to(torch.promote_types(parameter.dtype, torch.float32))
                self.state[parameter] = (0, weights, torch.zeros_like(weights), torch.zeros_like(weights))
            steps, weights, mean, square = self.state[parameter]
            steps += 1
            self.state[parameter] = (steps, weights, mean, square)
            gradient = parameter.grad.to_dense().to(weights.dtype)
            mean.lerp_(gradient, 1 - self.BETAS[0])
            square.mul_(self.BETAS[1]).addcmul_(gradient, gradient.conj(), value=1 - self.BETAS[1])
            spread = square.sqrt().div_((1 - self.BETAS[1] ** steps) ** 0.5).add_(self.EPSILON)
            weights.addcdiv_(mean, spread, value=-group["lr"] / (1 - self.BETAS[0] ** steps))
            if weights.dtype != parameter.dtype:
                parameter.copy_(weights)


class OptimizerWatch:
    """Follows every optimizer that steps, wherever the script keeps it."""

    def __init__(self) -> None:
        self.reset()
        register_optimizer_step_pre_hook(self.before_step)

    def reset(self) -> None:
        self.rates: dict[int, float] = {}
        self.updated: set[int] = set()
        self.override: float | None = None
        self.following = False

    def follow(self, optimizers: list[Any], override: float | None) -> None:
        self.reset()
        self.following, self.override = True, override
        for optimizer in optimizers:
            self.note_rates(optimizer)

    def before_step(self, optimizer: Any, _args: Any, _kwargs: Any) -> None:
        if self.following:
            self.note_rates(optimizer)
            self.updated.update(id(p) for group in optimizer.param_groups for p in group["params"])

    def note_rates(self, optimizer: Any) -> None:
        """An override becomes the largest rate, and the groups keep their proportions."""
        groups = [group for group in optimizer.param_groups if group.get("lr") is not None]
        top = max((float(group["lr"]) for group in groups), default=0.0)
        for group in groups:
            if self.override is not None:
                group["lr"] = self.override * (float(group["lr"]) / top if top > 0 else 1.0)
            for parameter in group["params"]:
                self.rates[id(parameter)] = max(self.rates.get(id(parameter), 0.0), abs(float(group["lr"])))

    def rate_of(self, parameter: nn.Parameter) -> float | None:
        return self.rates.get(id(parameter), 0.0) if self.rates else None

    def top_rate(self) -> float | None:
        return max(self.rates.values(), default=None)

    def take_updated(self) -> set[int]:
        updated, self.updated = self.updated, set()
        return updated


class IdleOptimizers(contextlib.ExitStack):
    """Finds the optimizers that have not stepped yet, among those given and those made while it is open."""

    def __init__(self, existing: list[torch.optim.Optimizer]) -> None:
        super().__init__()
        self.optimizers = weakref.WeakSet(existing)
        self.stepped: weakref.WeakSet[torch.optim.Optimizer] = weakref.WeakSet()
        self.enter_context(preceded(torch.optim.Optimizer, "__init__", self.note_made))
        self.enter_context(register_optimizer_step_pre_hook(self.note_step))

    def note_made(self, optimizer: Any, *_args: Any, **_kwargs: Any) -> None:
        self.optimizers.add(optimizer)

    def note_step(self, optimizer: Any, *_: Any) -> None:
        self.stepped.add(optimizer)

    def names(self) -> list[str]:
        return sorted(type(item).__name__ for item in self.optimizers if not self.has_stepped(item))

    def has_stepped(self, optimizer: Any) -> bool:
        """A wrapper may step only the optimizer inside it."""
        parts = [optimizer, *vars(optimizer).values()]
        return any(isinstance(part, torch.optim.Optimizer) and part in self.stepped for part in parts)
