# SPDX-License-Identifier: GPL-3.0-or-later
"""Adds an untrained LoRA to a model, through peft."""

from __future__ import annotations

import dataclasses
import functools
import sys
import warnings
from typing import Any

from torch import nn
from torch.utils._python_dispatch import _disable_current_modes

from . import quantization
from .layers import head_of, inner_linear_layers, is_transformers_model
from .recipe import Recipe, RecipeError

#: Keys of an adapter's config that choose its first values, some of them from the model's weights or data.
INITIALISATION = ("init_lora_weights", "loftq_config", "eva_config", "corda_config", "lora_ga_config")


def import_peft() -> Any:
    # peft imports bitsandbytes if it is installed, which contacts the Hub. Stand-ins take its place here.
    if "peft" not in sys.modules:
        sys.modules.setdefault("bitsandbytes", None)  # type: ignore[arg-type]
    try:
        # Some of its modules make tensors, which must not be a dry run's fake ones.
        with _disable_current_modes():
            import peft
    except ImportError:
        raise RecipeError(f"LoRA needs peft, which {sys.executable} lacks. Install it there.") from None
    return peft


def add_lora(model: Any, recipe: Recipe, adapter: dict[str, Any]) -> None:
    """`adapter` is the config of a stored adapter, or empty. The recipe wins over it."""
    peft = import_peft()
    known = {field.name for field in dataclasses.fields(peft.LoraConfig) if field.init}
    options = {key: value for key, value in adapter.items() if key in known and key not in INITIALISATION}
    options |= {"r": recipe.lora_rank, "lora_dropout": recipe.lora_dropout}
    options |= {"inference_mode": False, "task_type": None, "base_model_name_or_path": None}
    if recipe.lora_targets and list(recipe.lora_targets) != ["all-linear"]:
        require_targets(model, recipe)
        options["target_modules"] = list(recipe.lora_targets)
    elif recipe.lora_targets or not options.get("target_modules"):
        is_language_model = is_transformers_model(model) and model.get_output_embeddings() is not None
        options["target_modules"] = "all-linear" if is_language_model else list(inner_linear_layers(model))
        if not options["target_modules"]:
            raise RecipeError(
                "it has no linear layer for LoRA besides its head. Name convolutions with --lora-targets."
            )
    # A classifier's head is new, so it trains in full.
    is_classifier = hasattr(model, "get_classifier") or "Classification" in type(model).__name__
    head = head_of(model) if is_classifier else None
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # peft reports each setting that it corrects.
        try:
            peft.get_peft_model(model, peft.LoraConfig(**options))
        except (ValueError, TypeError) as error:
            raise RecipeError(f"peft refuses this LoRA: {str(error).partition('. ')[0][:300]}.") from None
    if head:
        head.requires_grad_(True)
    for layer in model.modules():
        if isinstance(getattr(layer, "base_layer", None), quantization.PackedLinear):
            layer.forward = functools.partial(quantization.forward_with_lora, layer)


def require_targets(model: nn.Module, recipe: Recipe) -> None:
    """peft ignores a name that matches nothing, as long as another matches."""
    names = [name for name, _ in model.named_modules()]
    for target in recipe.lora_targets:
        if not any(f".{name}".endswith(f".{target}") for name in names) and not is_fused(model, target):
            linear = dict.fromkeys(name.rpartition(".")[2] for name in inner_linear_layers(model))
            raise RecipeError(
                f"--lora-targets {target}: it has no such layer. Its linear layers are {', '.join(linear)}."
            )


def is_fused(model: nn.Module, target: str) -> bool:
    """peft maps the usual names of an expert's layers to the tensors that hold all experts."""
    usual = ("gate_proj", "up_proj", "down_proj", "w1", "w2", "w3")
    return target in usual and any(quantization.is_experts(layer) for layer in model.modules())
