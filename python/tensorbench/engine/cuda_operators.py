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
from torch.utils._pytree import tree_leaves, tree_map

from .cuda_rules import RULES, fused_attention_for
from .trace import WORK, standing_for

aten = torch.ops.aten


#: That of the GPU whose step is being traced.
CAPABILITY = [0.0]
#: The capabilities at which the kernels would have allocated the same so far, and so could share the trace.
ALIKE_CAPABILITIES: set[float] = set()


@functools.cache
def install() -> torch.library.Library:
    """The replacements stay in place until uninstall()."""
    library = torch.library.Library("aten", "IMPL")
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # PyTorch warns of each kernel that is replaced.
        library.impl("scaled_dot_product_attention", attention, "AutogradCPU")
        library.impl("dropout", dropout, "AutogradCPU")
        if hasattr(aten, "_fused_rms_norm_backward"):  # Older releases have no fused kernel.
            library.impl("rms_norm", rms_norm, "AutogradCPU")
        library.impl("softmax.int", functools.partial(softmax, aten._softmax), "AutogradCPU")
        library.impl("log_softmax.int", functools.partial(softmax, aten._log_softmax), "AutogradCPU")
        install_autocast(library)
    return library


def uninstall() -> None:
    if install.cache_info().currsize:
        install()._destroy()
        install.cache_clear()


def install_autocast(library: torch.library.Library) -> None:
    def cast_under(key: str) -> set[str]:
        registered = torch._C._dispatch_get_registrations_for_dispatch_key(key)
        return {name.removeprefix("aten::") for name in registered if name.startswith("aten::")}

    # An older release casts fewer operators than the rules list.
    cast_on_cpu, cast_on_gpu = cast_under("AutocastCPU"), cast_under("AutocastCUDA")
    policies = {
        name: policy for policy, names in RULES["autocast"].items() for name in cast_on_gpu & {*names}
    }
    for name in cast_on_cpu - policies.keys():
        library.impl(name, torch.library.fallthrough_kernel, "AutocastCPU")
    for name, policy in policies.items():
        # The CPU's lower-precision kernels stay, since they cache the casts of weights as CUDA's do.
        if policy != "lower_precision" or name not in cast_on_cpu:
            packet, _, overload = name.partition(".")
            operator = getattr(getattr(aten, packet), overload or "default")
            library.impl(name, functools.partial(autocast, operator, policy), "AutocastCPU")


def autocast(operator: Any, policy: str, *arguments: Any, **options: Any) -> Any:
    def is_eligible(value: Any) -> bool:
        return isinstance(value, Tensor) and value.is_floating_point() and value.dtype != torch.float64

    types = {value.dtype for value in tree_leaves(arguments) if is_eligible(value)}
    is_lowered = policy == "lower_precision" or (policy == "widest" and torch.float32 not in types)
    dtype = torch.get_autocast_dtype("cpu") if is_lowered else torch.float32
    with torch._C._ExcludeDispatchKeyGuard(torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastCPU)):
        if policy != "float32_result":
            arguments = tree_map(lambda value: value.to(dtype) if is_eligible(value) else value, arguments)
        elif types and not any(isinstance(value, torch.dtype) for value in (*arguments, *options.values())):
            options["dtype"] = dtype
        return operator(*arguments, **options)


def attention(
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
    rule_at = functools.partial(fused_attention_for, q=q, k=k, v=v, mask=attn_mask, dropout=dropout_p)
    rule = rule_at(CAPABILITY[0])
    ALIKE_CAPABILITIES.intersection_update(
        [other for other in ALIKE_CAPABILITIES if layout_of(rule_at(other), q) == layout_of(rule, q)]
    )
    if attn_mask is not None and attn_mask.dtype == torch.bool:
        attn_mask = torch.empty_like(attn_mask, dtype=q.dtype)
    if rule is None:
        return aten._scaled_dot_product_attention_math(
            q, k, v, attn_mask, dropout_p, is_causal, scale=scale, enable_gqa=enable_gqa
        )[0]
    if rule["kernel"] == "flash" and (padding := -q.shape[-1] % 8):
        padded = (torch.nn.functional.pad(x, (0, padding)) for x in (q, k, v))
        return FusedAttention.apply(rule, is_causal, None, *padded)[..., :-padding]
    bias = None if attn_mask is None else attn_mask.expand(*q.shape[:3], k.shape[2])
    return FusedAttention.apply(rule, is_causal, bias, q, k, v)


def layout_of(rule: dict[str, Any] | None, q: Tensor) -> tuple[int, ...]:
    """All that attention() and FusedAttention take from a rule."""
    if rule is None:
        return ()
    head_padding = -q.shape[3] % 8 if rule["kernel"] == "flash" else 0
    tile_padding = -q.shape[2] % rule["row_multiple"], -q.shape[3] % rule["column_multiple"]
    return rule["kernel"] == "efficient", head_padding, *tile_padding


def position_major(like: Tensor, size: int) -> Tensor:
    """[batch, heads, length, size], stored position by position."""
    return like.new_empty(len(like), like.shape[2], like.shape[1], size).transpose(1, 2)


def floats(like: Tensor, *shape: int) -> Tensor:
    return like.new_empty(shape, dtype=torch.float32)


def count_attention(flops: float, *tensors: Tensor) -> None:
    WORK["single_flops" if tensors[0].dtype == torch.float32 else "attention_flops"] += flops
    WORK["bytes"] += sum(tensor.nbytes for tensor in tensors)
    WORK["operations"] += 1


class FusedAttention(torch.autograd.Function):
    """Allocates what a fused kernel does. core/model/native/meta_kernels.cpp has the native counterpart."""

    @staticmethod
    @standing_for("scaled_dot_product_attention")
    def forward(
        context: Any,
        rule: dict[str, Any],
        is_causal: bool,
        bias: Tensor | None,
        q: Tensor,
        k: Tensor,
        v: Tensor,
    ) -> Any:
        follows_queries = rule["kernel"] != "efficient" and q.shape[3] == v.shape[3]
        output = torch.empty_like(q) if follows_queries else position_major(q, v.shape[3])
        context.rule = rule
        # Two products, of which a causal kernel skips half.
        context.flops = (1 if is_causal else 2) * q.shape[:3].numel() * k.shape[2] * (q.shape[3] + v.shape[3])
        count_attention(context.flops, q, k, v, output)
        context.save_for_backward(bias, q, k, v, output, floats(q, *q.shape[:3]))
        return output

    @staticmethod
    @standing_for("scaled_dot_product_attention_backward")
    def backward(context: Any, gradient: Tensor) -> Any:
        bias, q, k, v, output, _ = context.saved_tensors
        rule = context.rule
        count_attention(2.5 * context.flops, *[q, k, v, output] * 2)  # Five products.
        scratch = [] if gradient.stride() == output.stride() else [torch.empty_like(output)]
        is_efficient = rule["kernel"] == "efficient"
        results = [position_major(x, x.shape[3]) if is_efficient else torch.empty_like(x) for x in (q, k, v)]
        rows = len(q) * q.shape[1] * (q.shape[2] + -q.shape[2] % rule["row_multiple"])
        scratch += [floats(q, rows), floats(q, rows, q.shape[3] + -q.shape[3] % rule["column_multiple"])]
        if q.shape[1] != k.shape[1]:
            # Grouped keys and values get a gradient for each query head, and these are then summed.
            scratch += [x.new_empty(len(x), q.shape[1], *x.shape[2:]) for x in (k, v)]
        return None, None, bias.new_empty(bias.shape) if context.needs_input_grad[2] else None, *results


def dropout(x: Tensor, p: float, train: bool) -> Any:
    """The fused kernel keeps a mask of bytes, where the CPU's keeps one of floats."""
    return aten.native_dropout(x, p, True)[0] if train and p > 0 else x


def softmax(kernel: Any, x: Tensor, dim: int, dtype: torch.dtype | None = None) -> Any:
    """From float16 (but not bfloat16) to float32, CUDA makes no converted copy of the input."""
    is_fused = x.dtype == torch.float16 and dtype == torch.float32
    return kernel(x if is_fused else x.to(dtype or x.dtype), dim, is_fused)


def rms_norm(x: Tensor, shape: list[int], weight: Tensor | None = None, eps: float | None = None) -> Any:
    if weight is not None and weight.dtype != x.dtype:
        return aten.rms_norm.default.decompose(x, shape, weight, eps)
    return FusedRmsNorm.apply(x, weight, len(shape))


class FusedRmsNorm(torch.autograd.Function):
    """Keeps only its input and one statistic for each row."""

    @staticmethod
    @standing_for("rms_norm")
    def forward(context: Any, x: Tensor, weight: Tensor | None, dimensions: int) -> Any:
        output = x.new_empty(x.shape)
        context.save_for_backward(x, weight, floats(x, *x.shape[:-dimensions]))
        return output

    @staticmethod
    @standing_for("rms_norm_backward")
    def backward(context: Any, gradient: Tensor) -> Any:
        x, weight, _ = context.saved_tensors
        return x.new_empty(x.shape), torch.empty_like(weight) if context.needs_input_grad[1] else None, None


def scratch_bytes(operator: Any, arguments: Any, results: list[Tensor]) -> list[int]:
    """The temporaries that a CUDA kernel holds while its results exist."""
    if operator is aten._softmax_backward_data.default:
        return [arguments[0].numel() * arguments[0].element_size()]
    if operator is aten._safe_softmax.default:
        return [arguments[0].numel()]
    if operator is aten.convolution.default:
        return cudnn_workspace(arguments[0], arguments[1], results[0])
    if operator is aten.convolution_backward.default:
        return cudnn_workspace(arguments[1], arguments[2], arguments[0])
    return []


def cudnn_workspace(x: Tensor, weight: Tensor, y: Tensor) -> list[int]:
    """Tensor cores take channels last, so cuDNN transposes all three. Depthwise kernels need no copies."""
    if x.dim() < 4 or weight.shape[1] == 1 or x.stride(1) == 1 or weight.stride(1) == 1 < weight.shape[-1]:
        return []
    return [x.nbytes + weight.nbytes + y.nbytes]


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
def as_on_gpu(capability: float) -> Iterator[None]:
    install()
    CAPABILITY[0] = capability
    ALIKE_CAPABILITIES.update(rule["capabilities"][0] for rule in RULES["attention"])
    start_autocast = torch.autocast.__init__

    def start_on_cpu(self: torch.autocast, device_type: str, *arguments: Any, **options: Any) -> None:
        start_autocast(self, on_cpu(device_type), *arguments, **options)

    with (
        mock.patch.object(torch.autocast, "__init__", start_on_cpu),
        register_optimizer_step_pre_hook(update_all_at_once),
    ):
        yield
