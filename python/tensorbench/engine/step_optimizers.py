# SPDX-License-Identifier: GPL-3.0-or-later
"""The optimizers that --optimizer names."""

from __future__ import annotations

import sys
from typing import Any

import torch
from torch import nn

from .recipe import Recipe, RecipeError
from .trace import WORK


class AdamW8bit(torch.optim.Optimizer):
    """Stands in for that of bitsandbytes: it holds the same state, and updates nothing."""

    #: Values for each scale, and the smallest tensor that gets 8 bits.
    BLOCK, SMALLEST = 256, 4096

    def __init__(self, parameters: list[nn.Parameter], precise: set[nn.Parameter]) -> None:
        super().__init__(parameters, {"lr": 1e-3})
        self.precise = precise

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for parameter in self.param_groups[0]["params"]:
            if parameter.grad is None:
                continue
            state, count = self.state[parameter], parameter.numel()
            is_precise = count < self.SMALLEST or parameter in self.precise
            for moment in () if state else ("mean", "square"):
                state[moment] = parameter.new_zeros(count, dtype=torch.float32 if is_precise else torch.uint8)
                if not is_precise:
                    state[f"{moment}_scales"] = parameter.new_zeros(
                        -(-count // self.BLOCK), dtype=torch.float32
                    )
            WORK["bytes"] += 3 * parameter.nbytes + 4 * state["mean"].nbytes
            WORK["operations"] += 1


def make_optimizer(name: str, recipe: Recipe, model: nn.Module, parameters: list[nn.Parameter]) -> Any:
    if name == "adamw-8bit":
        # Trainer keeps the state of embedding tables in 32 bits.
        tables = [layer for layer in model.modules() if isinstance(layer, nn.Embedding)]
        precise = {weight for table in tables for weight in table.parameters() if recipe.loop == "trainer"}
        return AdamW8bit(parameters, precise)
    if name == "adafactor":
        try:
            from transformers.optimization import Adafactor
        except ImportError:
            raise RecipeError(f"Adafactor needs transformers, which {sys.executable} lacks.") from None
        return Adafactor(parameters, lr=1e-3, scale_parameter=False, relative_step=False)
    if name.startswith("adamw"):
        return torch.optim.AdamW(parameters, fused=name == "adamw-fused" or None)
    return torch.optim.SGD(parameters, lr=1e-3, momentum=0.9 if name == "momentum" else 0)
