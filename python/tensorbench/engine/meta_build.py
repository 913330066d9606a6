# SPDX-License-Identifier: GPL-3.0-or-later
"""Builds models without drawing their weights."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn
from torch.utils._python_dispatch import _disable_current_modes

from .attention import choose_attention
from .recipe import Recipe, RecipeError
from .releases import release_of


def on_meta(construct: Callable[[], Any]) -> Any:
    with _disable_current_modes(), torch.device("meta"):
        return construct()


def model_of(kind: Any, settings: Any, *arguments: Any, **options: Any) -> Any:
    """A model of transformers without trained weights."""
    model = kind._from_config(settings, *arguments, **options)
    if release_of(sys.modules["transformers"]) >= [5]:
        model.tie_weights(recompute_mapping=False)  # The first releases skip this on the meta device.
    return model


def materialise(model: nn.Module, device: torch.device) -> None:
    """Gives each tensor memory: in a dry run, a fake tensor. A few constructors ignore the meta device."""
    made: dict[Tensor, Tensor] = {}  # Tied tensors get one.
    for layer in model.modules():
        holders: list[dict[str, Any]] = [layer._parameters, layer._buffers, vars(layer)]
        for holder in holders:
            for name, value in holder.items():
                if isinstance(value, Tensor) and (value.is_meta or isinstance(value, nn.Parameter)):
                    if value not in made:
                        tensor = torch.empty(value.shape, dtype=value.dtype, device=device)
                        is_parameter = isinstance(value, nn.Parameter)
                        made[value] = nn.Parameter(tensor, value.requires_grad) if is_parameter else tensor
                    holder[name] = made[value]


@contextlib.contextmanager
def without_pretrained_weights(source_text: str) -> Iterator[None]:
    """In a script's dry run, from_pretrained and timm's pretrained=True read only the config."""
    with contextlib.ExitStack() as stack:
        # A script may import the library inside build().
        if "transformers" in sys.modules or "transformers" in source_text:
            with contextlib.suppress(ImportError):
                from transformers import PreTrainedModel

                stack.enter_context(
                    mock.patch.object(PreTrainedModel, "from_pretrained", classmethod(from_config))
                )
        if "timm" in sys.modules or "timm" in source_text:
            with contextlib.suppress(ImportError):
                stack.enter_context(mock.patch("timm.models._builder.load_pretrained", lambda *_, **__: None))
        yield


def from_config(kind: Any, /, name: Any, *arguments: Any, config: Any = None, **options: Any) -> Any:
    usual = "auto" if release_of(sys.modules["transformers"]) >= [5] else torch.float32
    dtype = options.pop("dtype", None) or options.pop("torch_dtype", None) or usual
    attention = options.pop("attn_implementation", None)
    if config is None or isinstance(config, str):
        config = kind.config_class.from_pretrained(config or name, **options)
    if options.get("quantization_config") or getattr(config, "quantization_config", None):
        raise RecipeError("its from_pretrained quantises. Load the plain model there, and give --quantize.")
    if dtype == "auto":
        dtype = config.dtype or torch.float32
    dtype = getattr(torch, dtype) if isinstance(dtype, str) else dtype
    is_flash = "flash" in str(attention)
    chosen = {"attn_implementation": attention} if attention and not is_flash else {}
    model = on_meta(lambda: model_of(kind, config, *arguments, dtype=dtype, **chosen))
    materialise(model, torch.device("cpu"))
    if is_flash:
        choose_attention(
            model, Recipe(precision="fp16" if dtype == torch.float16 else "bf16", attention="flash")
        )
    return model.eval()
