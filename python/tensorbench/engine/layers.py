# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds a model's parts, whichever library made it."""

from __future__ import annotations

from typing import Any

from torch import nn


def is_linear(layer: nn.Module) -> bool:
    """Conv1D is GPT-2's linear layer. Attention reads the weight of its own kind of Linear directly."""
    is_read_directly = isinstance(layer, nn.modules.linear.NonDynamicallyQuantizableLinear)
    return (isinstance(layer, nn.Linear) and not is_read_directly) or type(layer).__name__ == "Conv1D"


def is_transformers_model(model: Any) -> bool:
    return any(kind.__name__ == "PreTrainedModel" for kind in type(model).__mro__)


def head_of(model: Any) -> nn.Module | None:
    """The layer that gives the logits: the one that the model's library names, else its last linear layer."""
    for getter in ("get_output_embeddings", "get_classifier"):
        if isinstance(head := getattr(model, getter, lambda: None)(), nn.Module):
            return head
    if is_transformers_model(model) and model.base_model is model:
        return None
    return next((layer for layer in reversed(list(model.modules())) if is_linear(layer)), None)


def inner_linear_layers(model: nn.Module) -> dict[str, nn.Module]:
    """All but the head and what it contains."""
    head = head_of(model)
    outer = set(head.modules()) if head else set()
    return {name: layer for name, layer in model.named_modules() if is_linear(layer) and layer not in outer}
