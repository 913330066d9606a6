# SPDX-License-Identifier: GPL-3.0-or-later
"""Puts our own tokens into the form that a script's make_batch gives its language model."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from .instance import is_token_matrix
from .nested import map_tensors, tensors_in


@dataclass
class TokenLayout:
    """Every tensor of the batch is a window on the same rows of tokens, or a mask of ones: `ids`,
    `(inputs, targets)`, `{"input_ids", "attention_mask", "labels"}`. A wrong shift is kept as it is."""

    sample: Any
    offsets: list[int | None]  # None for a mask.

    @staticmethod
    def infer(sample: Any) -> TokenLayout | None:
        tensors = tensors_in(sample)
        if len(tensors) == 1 and is_token_matrix(tensors[0]):
            return TokenLayout(sample, [0])
        base = next((t for t in tensors if is_token_matrix(t) and not is_mask(t)), None)
        if base is None or any(tensor.shape != base.shape for tensor in tensors):
            return None
        offsets: list[int | None] = []
        for tensor in tensors:
            matches = [k for k in range(-2, 3) if is_token_matrix(tensor) and is_ahead(tensor, base, k)]
            if len(matches) != 1 and not is_mask(tensor):
                return None
            offsets.append(None if is_mask(tensor) else matches[0])
        first = min(offset for offset in offsets if offset is not None)
        return TokenLayout(sample, [None if offset is None else offset - first for offset in offsets])

    def span(self) -> int:
        """The tokens that a row of the sample is cut from."""
        return tensors_in(self.sample)[0].shape[1] + max(offset or 0 for offset in self.offsets)

    def arrange(self, tokens: Tensor) -> Any:
        length = tokens.shape[1] - max(offset or 0 for offset in self.offsets)
        offsets = iter(self.offsets)

        def window(like: Tensor) -> Tensor:
            offset = next(offsets)
            part = torch.ones(len(tokens), length) if offset is None else tokens[:, offset : offset + length]
            return part.to(like, copy=True).contiguous()

        return map_tensors(self.sample, window)


def is_mask(tensor: Tensor) -> bool:
    return bool((tensor == 1).all())


def is_ahead(tensor: Tensor, base: Tensor, distance: int) -> bool:
    if distance < 0:
        return is_ahead(base, tensor, -distance)
    shared = base.shape[1] - distance
    return shared > 0 and torch.equal(tensor[:, :shared].long().cpu(), base[:, distance:].long().cpu())
