# SPDX-License-Identifier: GPL-3.0-or-later
"""Counts the arithmetic and the memory traffic of an operator, for the estimate of speed."""

from __future__ import annotations

import math
from typing import Any

import torch
from torch import Tensor

from .trace import WORK

aten = torch.ops.aten

#: None before PyTorch 2.8.
GROUPED_MM = aten._grouped_mm.default if hasattr(aten, "_grouped_mm") else None
PRODUCTS = {aten.mm, aten.addmm, aten.bmm, aten.baddbmm}
#: These read only as much of their first argument as they return.
GATHERS = {aten.embedding, aten.index, aten.index_select, aten.gather, aten.nll_loss_forward}


def count_work(func: Any, args: Any, inputs: list[Tensor], outputs: list[Tensor]) -> None:
    """For an operator that is no view."""
    operator, name = func.overloadpacket, func.__name__
    if "empty" in name or operator is aten._unsafe_view:
        return
    WORK["operations"] += 1
    read = outputs if operator in GATHERS else [] if "_like" in name or name.startswith("new_") else inputs
    # An update of a list in place returns nothing, and writes its first argument.
    written = args[0] if not outputs and args and isinstance(args[0], list) else outputs
    WORK["bytes"] += sum(min(x.nbytes, x.untyped_storage().nbytes()) for x in (*read, *written))
    if operator in PRODUCTS:
        count_flops(outputs[0], outputs[0].numel() * args[-1].shape[-2], "single_flops")
    elif func is GROUPED_MM:
        groups = len(args[0]) if args[0].dim() == args[1].dim() == 3 else 1
        count_flops(outputs[0], groups * math.prod(args[0].shape[-2:]) * args[1].shape[-1], "single_flops")
    elif operator is aten.convolution:
        count_flops(outputs[0], outputs[0].numel() * math.prod(args[1].shape[1:]), "tf32_flops")
    elif operator is aten.convolution_backward:
        count_flops(args[0], sum(args[-1][:2]) * args[0].numel() * math.prod(args[2].shape[1:]), "tf32_flops")


def count_flops(result: Tensor, multiplications: int, kind_in_float32: str) -> None:
    """By default PyTorch lets only convolutions use TF32."""
    WORK["half_flops" if result.element_size() == 2 else kind_in_float32] += 2 * multiplications
