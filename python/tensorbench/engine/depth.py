# SPDX-License-Identifier: GPL-3.0-or-later
"""Cuts a model of transformers to fewer layers. core/memory/trace/depth.h extends their traces again."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from torch import nn


def layer_lists(settings: Any) -> dict[str, Any]:
    """The settings that have an entry for each layer, such as layer_types."""
    count = settings.num_hidden_layers
    lists = {key: value for key, value in vars(settings).items() if isinstance(value, (list, tuple))}
    return {key: value for key, value in lists.items() if len(value) == count and "token" not in key}


def cut(settings: Any, depth: int) -> None:
    """Keeps the first layers of the model's text part."""
    settings = settings.get_text_config()
    for key, value in layer_lists(settings).items():
        setattr(settings, key, value[:depth])
    settings.num_hidden_layers = depth


def signature(layer: nn.Module) -> list[Any]:
    """Equal for layers that allocate alike."""
    return [
        (
            name,
            type(part),
            [weight.shape for weight in part.parameters(recurse=False)],
            {
                key: value
                for key, value in vars(part).items()
                if isinstance(value, (bool, int, str, type(None))) and not is_layer_number(key, value)
            },
            # A rate of zero switches dropout and stochastic depth off.
            [key for key, value in vars(part).items() if isinstance(value, float) and value == 0],
        )
        for name, part in layer.named_modules()
    ]


def is_layer_number(key: str, value: Any) -> bool:
    return type(value) is int and "layer" in key


def layout(model: Any, stack: str) -> tuple[list[Any], list[Any]]:
    """The signatures of the layers in the stack, and the shapes of all weights outside it."""
    lists = layer_lists(model.config.get_text_config()).values()
    layers = [(signature(x), [each[i] for each in lists]) for i, x in enumerate(model.get_submodule(stack))]
    return layers, [
        (name, x.shape) for name, x in model.named_parameters() if not name.startswith(f"{stack}.")
    ]


def find_repetition(model: Any, construct_cut: Callable[[int], Any]) -> dict[str, Any] | None:
    """For a model whose layers repeat: the list that holds them, their number, the period, and the fewest
    layers that stand for all. Nothing where the layers differ, and only a `fault` where a cut fails."""
    count = getattr(model.config.get_text_config(), "num_hidden_layers", None)
    lists = [
        (name, x) for name, x in model.named_modules() if isinstance(x, nn.ModuleList) and len(x) == count
    ]
    if not lists or not isinstance(count, int):
        return None
    stack = max(lists, key=lambda item: sum(weight.numel() for weight in item[1].parameters()))[0]
    layers, rest = layout(model, stack)
    # The first and last layers can allocate differently from the others, so both must be there.
    options = (
        (start + max(period, 2) + (count - start - max(period, 2)) % period, period)
        for period in range(1, count // 3)
        for start in range(count // 3)
        if layers[start:-period] == layers[start + period :]
    )
    fewest, period = min(options, key=sum, default=(count, 0))
    if 2 * fewest + period >= count:
        return None
    try:
        if layout(construct_cut(fewest + period), stack) != (layers[: fewest + period], rest):
            return {"fault": "that changes the rest of it"}
    except Exception as error:  # Some configs derive their depth from other keys, or refuse a smaller one.
        return {"fault": f"{type(error).__name__}: {error}".partition("\n")[0]}
    return {"stack": stack, "layers": count, "period": period, "fewest": fewest}
