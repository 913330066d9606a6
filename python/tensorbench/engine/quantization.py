# SPDX-License-Identifier: GPL-3.0-or-later
"""Stands in for bitsandbytes, which cannot run on fake tensors. The layers allocate as its own do, and their
values mean nothing."""

from __future__ import annotations

import re
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils import parametrize

from .layers import inner_linear_layers
from .recipe import Recipe, RecipeError
from .trace import WORK, standing_for

#: Weights for each scale in nf4, and scales for each second scale with double quantisation.
BLOCK, NESTED_BLOCK = 64, 256


@standing_for("quantize")
def pack(layer: nn.Module, weight: Tensor, kind: str) -> nn.Parameter:
    """Gives the layer the scales for this weight, and returns the packed weight."""

    def make(count: int, dtype: torch.dtype = torch.float32) -> Tensor:
        return torch.zeros(count, dtype=dtype, device=weight.device)

    if kind == "int8":
        packed = make(weight.numel(), torch.int8)
        layer.register_buffer("scales", make(weight.numel() // weight.shape[-1]))
    else:
        blocks = -(-weight.numel() // BLOCK)
        scales = make(blocks)
        packed = make(-(-weight.numel() // 2), torch.uint8)
        layer.register_buffer("code", make(16))
        if kind == "nf4-double":
            layer.register_buffer("second_scales", make(-(-blocks // NESTED_BLOCK)))
            layer.register_buffer("second_code", make(256))
            scales = make(blocks, torch.uint8)
        layer.register_buffer("scales", scales)
    return nn.Parameter(packed, requires_grad=False)


class PackedLinear(nn.Linear):
    def __init__(self, original: Any, recipe: Recipe) -> None:
        nn.Module.__init__(self)
        shape = original.weight.shape
        self.out_features, self.in_features = shape if isinstance(original, nn.Linear) else shape[::-1]
        self.weight, self.bias = original.weight, original.bias
        self.kind, self.compute_type = recipe.quantize, recipe.compute_type

    @standing_for("dequantize")
    def unpacked(self, dtype: torch.dtype) -> Tensor:
        return self.weight.new_zeros(self.out_features, self.in_features, dtype=dtype)

    def forward(self, x: Tensor) -> Any:
        if self.kind == "int8":
            return Int8Product.apply(x, self)
        return Nf4Product.apply(x.to(self.compute_type), self).to(x.dtype)


class Nf4Product(torch.autograd.Function):
    """Unpacks the weight once in each pass."""

    @staticmethod
    def forward(context: Any, x: Tensor, layer: PackedLinear) -> Tensor:
        context.layer = layer
        return nn.functional.linear(x, layer.unpacked(x.dtype))

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        return gradient @ context.layer.unpacked(gradient.dtype), None


class Int8Product(torch.autograd.Function):
    """Quantises the input, multiplies into int32 and scales that to float16. Outliers are left out."""

    @staticmethod
    @standing_for("int8_linear_matmul")
    def forward(context: Any, x: Tensor, layer: PackedLinear) -> Tensor:
        # bitsandbytes keeps the input on the context, where checkpointing does not release it.
        context.layer, context.input = layer, x if context.needs_input_grad[0] else None
        quantised = x.to(torch.float16).to(torch.int8)
        sums = quantised.new_zeros(*x.shape[:-1], layer.out_features, dtype=torch.int32)
        WORK["half_flops"] += 2 * sums.numel() * layer.in_features
        WORK["bytes"] += layer.weight.numel()
        return sums.to(torch.float16).to(x.dtype)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> Any:
        return gradient @ context.layer.unpacked(gradient.dtype), None


def forward_with_lora(layer: Any, x: Tensor) -> Tensor:
    """peft's layers for bitsandbytes add the update in the base layer's type, unlike its plain layer."""
    result: Tensor = layer.base_layer(x)
    if layer.base_layer.kind == "int8":
        result = result.clone()
    (name,) = layer.active_adapters
    down, up = layer.lora_A[name], layer.lora_B[name]
    autocasts = torch.is_autocast_enabled(x.device.type)
    if not autocasts:
        x = x.to(down.weight.dtype)
    update: Tensor = up(down(layer.lora_dropout[name](x))) * layer.scaling[name]
    if not autocasts:
        update = update.to(result.dtype)
    return result + update


class PackedExperts(nn.Module):
    """A parametrisation that unpacks the weights of all experts whenever they are read."""

    def __init__(self, weight: Tensor) -> None:
        super().__init__()
        self.shape, self.dtype = weight.shape, weight.dtype

    @standing_for("dequantize")
    def forward(self, packed: Tensor) -> Tensor:
        return packed.new_zeros(self.shape, dtype=self.dtype)


def is_experts(layer: nn.Module) -> bool:
    """transformers keeps each projection of all experts in one tensor."""
    own = layer.parameters(recurse=False)
    is_named_so = "Expert" in type(layer).__name__
    return is_named_so and (parametrize.is_parametrized(layer) or any(weight.dim() == 3 for weight in own))


def natural_order(name: str) -> list[Any]:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", name))]


def load(model: nn.Module, recipe: Recipe, device: torch.device, mark: Callable[[str], None]) -> int:
    """Does what from_pretrained and prepare_model_for_kbit_training do: takes each tensor to the device and
    packs it there, then makes the rest float32. Returns the bytes that from_pretrained reserves first."""
    packed = inner_linear_layers(model)
    if not packed:
        raise RecipeError("it has no linear layer to quantise besides its head. Leave out --quantize.")
    for name, layer in packed.items():
        model.set_submodule(name, PackedLinear(layer, recipe))
    packed.clear()
    mark("load")
    loaded: dict[int, Any] = {}  # Tied tensors are loaded once.
    reserved = 0
    tensors = dict(model.named_parameters(remove_duplicate=False)) | dict(model.named_buffers())
    for name in sorted(tensors, key=natural_order):
        path, _, key = name.rpartition(".")
        layer, stored = model.get_submodule(path), tensors[name]
        if id(stored) not in loaded:
            loaded[id(stored)] = load_tensor(layer, key, stored, recipe, device)
            reserved += loaded[id(stored)].nbytes
        if not parametrize.is_parametrized(layer, key):
            setattr(layer, key, loaded[id(stored)])
    del tensors, stored
    mark("upcast")
    for parameter in model.parameters():
        if recipe.upcasts and parameter.is_floating_point():
            parameter.data = parameter.data.float()
    mark("empty_cache")
    return reserved


def load_tensor(layer: nn.Module, key: str, stored: Tensor, recipe: Recipe, device: torch.device) -> Tensor:
    is_parameter = isinstance(stored, nn.Parameter)
    dtype = recipe.weight_type if is_parameter and stored.is_floating_point() else stored.dtype
    value = torch.zeros(stored.shape, dtype=dtype, device=device)
    if isinstance(layer, PackedLinear) and key == "weight":
        return pack(layer, value, recipe.quantize)
    if is_parameter and stored.dim() == 3 and is_experts(layer):
        unpack = PackedExperts(value)
        setattr(layer, key, packed := pack(unpack, value, recipe.quantize))
        parametrize.register_parametrization(layer, key, unpack, unsafe=True)
        return packed
    return nn.Parameter(value, requires_grad=False) if is_parameter else value
