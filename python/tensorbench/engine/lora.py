# SPDX-License-Identifier: GPL-3.0-or-later
"""Adds an untrained LoRA to a model, through peft where that is installed."""

from __future__ import annotations

import dataclasses
import functools
import importlib.util
import shlex
import sys
import warnings
from typing import Any

from torch import nn
from torch.utils._python_dispatch import _disable_current_modes

from . import quantization
from .layers import head_of, inner_linear_layers, is_linear, is_transformers_model
from .plain_lora import add_plain_lora
from .recipe import Recipe, RecipeError

#: Keys of an adapter's config that choose its first values, some of them from the model's weights or data.
INITIALISATION = ("init_lora_weights", "loftq_config", "eva_config", "corda_config", "lora_ga_config")
INSTALL_PEFT = f"Run `{shlex.quote(sys.executable)} -m pip install --upgrade peft`."


def import_peft() -> Any:
    # peft imports bitsandbytes if it is installed, which contacts the Hub. Stand-ins take its place here.
    if "peft" not in sys.modules:
        sys.modules.setdefault("bitsandbytes", None)  # type: ignore[arg-type]
    try:
        # Some of its modules make tensors, which must not be a dry run's fake ones.
        with _disable_current_modes():
            import peft
    except ImportError as error:
        cause = str(error).partition("\n")[0]
        raise RecipeError(f"LoRA needs peft, which cannot be imported ({cause}). {INSTALL_PEFT}") from None
    return peft


def add_lora(model: Any, recipe: Recipe, adapter: dict[str, Any]) -> None:
    """`adapter` is the config of a stored adapter, or empty. The recipe wins over it."""
    targets: Any = adapter.get("target_modules")
    if recipe.lora_targets and list(recipe.lora_targets) != ["all-linear"]:
        require_targets(model, recipe)
        targets = list(recipe.lora_targets)
    elif recipe.lora_targets or not targets:
        is_language_model = is_transformers_model(model) and model.get_output_embeddings() is not None
        targets = "all-linear" if is_language_model else list(inner_linear_layers(model))
        if not targets:
            raise RecipeError(
                "it has no linear layer for LoRA besides its head. Name convolutions with --lora-targets."
            )
    # A classifier's head is new, so it trains in full.
    is_classifier = hasattr(model, "get_classifier") or "Classification" in type(model).__name__
    head = head_of(model) if is_classifier else None
    if adapter or importlib.util.find_spec("peft"):
        add_with_peft(model, recipe, {**adapter, "target_modules": targets})
    else:
        add_plain_lora(model, plain_targets(model, targets), recipe)
    if head:
        head.requires_grad_(True)
    for layer in model.modules():
        if isinstance(getattr(layer, "base_layer", None), quantization.PackedLinear):
            layer.forward = functools.partial(quantization.forward_with_lora, layer)


def add_with_peft(model: Any, recipe: Recipe, adapter: dict[str, Any]) -> None:
    peft = import_peft()
    known = {field.name for field in dataclasses.fields(peft.LoraConfig) if field.init}
    options = {key: value for key, value in adapter.items() if key in known and key not in INITIALISATION}
    options |= {"r": recipe.lora_rank, "lora_dropout": recipe.lora_dropout}
    options |= {"inference_mode": False, "task_type": None, "base_model_name_or_path": None}
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # peft reports each setting that it corrects.
        try:
            peft.get_peft_model(model, peft.LoraConfig(**options))
        except (ValueError, TypeError) as error:
            raise RecipeError(f"peft refuses this LoRA: {str(error).partition('. ')[0][:300]}.") from None


def plain_targets(model: nn.Module, targets: str | list[str]) -> list[str]:
    """The paths of the layers to adapt. Refuses those that only peft can adapt."""
    layers = inner_linear_layers(model)
    if targets != "all-linear":
        suffixes = tuple(f".{target}" for target in targets)
        layers = {name: layer for name, layer in model.named_modules() if f".{name}".endswith(suffixes)}
    reaches_experts = any(map(quantization.is_experts, model.modules())) and (
        targets == "all-linear" or any(is_fused(model, target) for target in targets)
    )
    if reaches_experts or not all(map(is_linear, layers.values())):
        part = "experts" if reaches_experts else "layers that are not linear"
        raise RecipeError(f"LoRA on {part} needs peft, which is not installed. {INSTALL_PEFT}")
    return list(layers)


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
