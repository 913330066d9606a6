# SPDX-License-Identifier: GPL-3.0-or-later
"""Chooses the attention of a model of transformers."""

from __future__ import annotations

from typing import Any

import torch
from torch import Tensor
from torch.nn.attention import SDPBackend, sdpa_kernel

from .recipe import Recipe, RecipeError

#: transformers builds no mask for a name that it does not know, as for flash-attn. A name with "flash" in it
#: would make it look for that package.
UNMASKED = "unmasked"


def choose_attention(model: Any, recipe: Recipe) -> None:
    import transformers

    def flash(layer: Any, q: Tensor, k: Tensor, v: Tensor, *_: Any, **options: Any) -> tuple[Tensor, None]:
        """PyTorch's copy of the kernel stands in for flash-attn's. A sliding window changes no size."""
        q, k, v = (x.to(recipe.compute_type) for x in (q, k, v))
        width = v.shape[-1]
        if width < q.shape[-1]:
            v = torch.nn.functional.pad(v, (0, q.shape[-1] - width))
        is_causal = getattr(layer, "is_causal", False) and q.shape[2] > 1
        with sdpa_kernel(SDPBackend.FLASH_ATTENTION):
            output = torch.nn.functional.scaled_dot_product_attention(
                q, k, v, None, options.get("dropout", 0.0), is_causal, enable_gqa=q.shape[1] != k.shape[1]
            )
        return output[..., :width].transpose(1, 2), None

    if recipe.attention not in attentions_of(model):
        raise RecipeError(
            f"{type(model).__name__} has no {recipe.attention} attention. It takes --attention "
            f"{' or '.join(attentions_of(model))}."
        )
    transformers.AttentionInterface.register(UNMASKED, flash)
    name = UNMASKED if recipe.attention == "flash" else recipe.attention
    model.set_attn_implementation(name)
    if model.config._attn_implementation != name:
        raise RecipeError(
            f"{type(model).__name__} has only {model.config._attn_implementation} attention. Leave out "
            "--attention."
        )


def attentions_of(model: Any) -> list[str]:
    supported = {"sdpa": model._supports_sdpa, "flash": model._supports_flash_attn, "eager": True}
    return [name for name, is_supported in supported.items() if is_supported]
