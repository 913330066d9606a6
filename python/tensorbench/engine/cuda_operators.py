# SPDX-License-Identifier: GPL-3.0-or-later
"""Makes fake CPU tensors take the operators that CUDA would. Fake CUDA tensors need a real GPU."""

from __future__ import annotations

import contextlib
import functools
import warnings
from collections.abc import Iterator
from typing import Any
from unittest import mock

import torch
from torch import Tensor
from torch.optim.optimizer import register_optimizer_step_pre_hook
from torch.overrides import TorchFunctionMode

aten = torch.ops.aten

# CUDA's autocast runs these in float32, and the CPU's leaves them alone.
FLOAT32_ON_CUDA = (
    "layer_norm group_norm softmax.int log_softmax.int softplus exp expm1 log log1p rsqrt reciprocal cumsum "
    "pow.Tensor_Scalar pow.Tensor_Tensor"
)


def install(capability: float) -> torch.library.Library:
    """The replacements last as long as the result."""
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        library.impl("scaled_dot_product_attention", functools.partial(attention, capability), "AutogradCPU")
        library.impl("dropout", dropout, "AutogradCPU")
        library.impl("cross_entropy_loss", torch.library.fallthrough_kernel, "AutocastCPU")
        for name in FLOAT32_ON_CUDA.split():
            library.impl(name, functools.partial(in_float32, name), "AutocastCPU")
    return library


def attention(
    capability: float,
    q: Tensor,
    k: Tensor,
    v: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
) -> Any:
    is_half = q.dtype in (torch.float16, torch.bfloat16)
    fusable = q.dim() == 4 and (is_half or q.dtype == torch.float32)
    if fusable and is_half and attn_mask is None and capability >= 8 and q.shape[-1] == v.shape[-1] <= 256:
        return aten._scaled_dot_product_flash_attention(q, k, v, dropout_p, is_causal, scale=scale)[0]
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        attn_mask = torch.zeros_like(attn_mask, dtype=q.dtype)
    if fusable and q.shape[1] == k.shape[1]:
        bias = None if attn_mask is None else attn_mask.expand(*q.shape[:3], k.shape[2])
        return aten._scaled_dot_product_efficient_attention(
            q, k, v, bias, True, dropout_p, is_causal, scale=scale
        )[0]
    return aten._scaled_dot_product_attention_math(
        q, k, v, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
    )[0]


def dropout(x: Tensor, p: float, train: bool) -> Any:
    """The fused kernel keeps a mask of bytes, where the CPU's keeps one of floats."""
    return aten.native_dropout(x, p, True)[0] if train and p > 0 else x


def in_float32(name: str, *arguments: Any, **options: Any) -> Any:
    def widened(value: Any) -> Any:
        is_half = isinstance(value, Tensor) and value.dtype in (torch.float16, torch.bfloat16)
        return value.float() if is_half else value

    packet, _, overload = name.partition(".")
    with torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastCPU)):
        return getattr(getattr(aten, packet), overload or "default")(*map(widened, arguments), **options)


def scratch_bytes(operator: Any, arguments: Any) -> list[int]:
    """The fused attention kernels sum the queries' gradient in float32."""
    if operator not in (
        aten._scaled_dot_product_flash_attention_backward.default,
        aten._scaled_dot_product_efficient_attention_backward.default,
    ):
        return []
    queries, keys = arguments[1:3]
    per_head = [queries.numel() * queries.element_size()] * 2 if queries.shape[1] != keys.shape[1] else []
    return [4 * queries.numel(), *per_head]


class CudaMeansCpu(TorchFunctionMode):
    """Lets a script that names "cuda" run where there is none."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func in (Tensor.cuda, Tensor.pin_memory):
            return args[0]
        return func(*map(on_cpu, args), **{key: on_cpu(value) for key, value in (kwargs or {}).items()})


def on_cpu(value: Any) -> Any:
    is_cuda = isinstance(value, (str, torch.device)) and str(value).partition(":")[0] == "cuda"
    return "cpu" if is_cuda else value


def update_all_at_once(optimizer: torch.optim.Optimizer, *_: Any) -> None:
    """On CUDA, PyTorch's optimizers default to foreach kernels, whose temporaries span all parameters."""
    for group in optimizer.param_groups:
        if group.get("foreach", False) is None and not group.get("fused"):
            group["foreach"] = True


@contextlib.contextmanager
def as_on_gpu() -> Iterator[None]:
    start_autocast = torch.autocast.__init__

    def start_on_cpu(self: torch.autocast, device_type: str, *arguments: Any, **options: Any) -> None:
        start_autocast(self, on_cpu(device_type), *arguments, **options)

    with (
        mock.patch.object(torch.autocast, "__init__", start_on_cpu),
        register_optimizer_step_pre_hook(update_all_at_once),
        CudaMeansCpu(),
    ):
        yield
