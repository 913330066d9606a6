# SPDX-License-Identifier: GPL-3.0-or-later
"""Stands in for peft where it is not installed. It allocates as peft's LoRA on linear layers does."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor, nn

from .recipe import Recipe

NAME = "default"


class LoraLinear(nn.Module):
    """Its parts have peft's names, which reports show and quantization.forward_with_lora() reads."""

    active_adapters = (NAME,)

    def __init__(self, base: Any, recipe: Recipe) -> None:
        super().__init__()
        is_linear = isinstance(base, nn.Linear)
        outputs, inputs = (base.out_features, base.in_features) if is_linear else base.weight.shape[::-1]
        dropout = nn.Dropout(recipe.lora_dropout) if recipe.lora_dropout else nn.Identity()
        self.base_layer = base
        self.lora_dropout = nn.ModuleDict({NAME: dropout})
        self.lora_A = nn.ModuleDict({NAME: nn.Linear(inputs, recipe.lora_rank, False, base.weight.device)})
        self.lora_B = nn.ModuleDict({NAME: nn.Linear(recipe.lora_rank, outputs, False, base.weight.device)})
        self.scaling = {NAME: 1.0}

    @property
    def weight(self) -> Any:
        return self.base_layer.weight

    @property
    def bias(self) -> Any:
        return self.base_layer.bias

    def forward(self, x: Tensor) -> Any:
        result: Tensor = self.base_layer(x)
        dtype = result.dtype
        x = x.to(torch.float32)
        down, up = self.lora_A[NAME], self.lora_B[NAME]
        result = result + up(down(self.lora_dropout[NAME](x))) * self.scaling[NAME]
        return result.to(dtype)


def add_plain_lora(model: Any, names: list[str], recipe: Recipe) -> None:
    model.requires_grad_(False)
    for name in names:
        parent, _, child = name.rpartition(".")
        setattr(model.get_submodule(parent), child, LoraLinear(model.get_submodule(name), recipe))
    # A reentrant checkpoint passes no gradients unless its input needs one.
    if getattr(model, "is_gradient_checkpointing", False):
        model.enable_input_require_grads()
