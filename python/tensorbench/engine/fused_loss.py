# SPDX-License-Identifier: GPL-3.0-or-later
"""Stands in for Liger's fused linear cross-entropy, whose kernels need a GPU. It allocates as that does, and
its values mean nothing."""

from __future__ import annotations

from typing import Any
from unittest import mock

import torch
from torch import Tensor, nn

from .layers import head_of
from .recipe import RecipeError
from .trace import WORK, standing_for


class FusedLoss(torch.autograd.Function):
    """Makes the logits for a few rows at a time, and both gradients along with the loss."""

    @staticmethod
    @standing_for("fused_linear_cross_entropy")
    def forward(context: Any, hidden: Tensor, weight: Tensor, dtype: torch.dtype) -> Tensor:
        (vocabulary, width), rows = weight.shape, hidden.shape[:-1].numel()
        # A chunk of logits is about as large as the hidden states.
        chunks = -(-vocabulary // width)
        chunk_rows = min(1 << (-(-rows // chunks) - 1).bit_length(), rows)
        trains_weight = context.needs_input_grad[1]
        gradients = torch.zeros_like(hidden), torch.zeros_like(weight) if trains_weight else None
        context.save_for_backward(*gradients)
        scratch = [weight.to(dtype), hidden.new_zeros(chunk_rows, vocabulary, dtype=dtype)]
        passes = 1 + sum(context.needs_input_grad[:2])
        WORK["single_flops" if dtype == torch.float32 else "half_flops"] += passes * 2 * rows * weight.numel()
        WORK["bytes"] += passes * -(-rows // chunk_rows) * sum(tensor.nbytes for tensor in scratch)
        return hidden.new_zeros((), dtype=torch.float32)

    @staticmethod
    def backward(context: Any, _gradient: Tensor) -> Any:
        return *context.saved_tensors, None


def fused_loss(model: Any, ids: Tensor, dtype: torch.dtype) -> Tensor:
    """Runs the model with a head that passes its input on."""
    head = head_of(model)
    head = getattr(head, "base_layer", head)
    if not isinstance(head, nn.Linear):
        raise RecipeError("--fused-loss needs a model that ends in a linear layer. Leave it out.")
    seen: list[Tensor] = []

    def pass_on(hidden: Tensor) -> Tensor:
        seen.append(hidden)
        # One column is left for what the model does to its logits, such as capping them.
        return hidden[..., :1].detach()

    with mock.patch.object(head_of(model), "forward", pass_on):
        model(ids)
    if not seen:
        raise RecipeError("--fused-loss needs a model that calls its last linear layer. Leave it out.")
    loss: Tensor = FusedLoss.apply(seen.pop(), head.weight, dtype)
    return loss
