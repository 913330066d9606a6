# SPDX-License-Identifier: GPL-3.0-or-later
"""A small GPT with one bug. It memorises a batch perfectly, so a falling loss says that all is well.

    tensorbench overfit --script peeking_transformer.py

The causality check finds it. The remedy is at the end of this file.
"""

from typing import Any

import torch
from torch import Tensor, nn

WIDTH, HEADS, LAYERS = 32, 2, 2


class Block(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.attention_norm, self.mlp_norm = nn.LayerNorm(WIDTH), nn.LayerNorm(WIDTH)
        self.qkv, self.out = nn.Linear(WIDTH, 3 * WIDTH), nn.Linear(WIDTH, WIDTH)
        self.mlp = nn.Sequential(nn.Linear(WIDTH, 4 * WIDTH), nn.GELU(), nn.Linear(4 * WIDTH, WIDTH))

    def attend(self, x: Tensor) -> Tensor:
        q, k, v = self.qkv(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        visible = torch.ones(x.shape[1], x.shape[1], dtype=torch.bool, device=x.device).tril(diagonal=1)
        return nn.functional.scaled_dot_product_attention(q, k, v, visible).transpose(1, 2).flatten(2)

    def forward(self, x: Tensor) -> Any:
        x = x + self.out(self.attend(self.attention_norm(x)))
        return x + self.mlp(self.mlp_norm(x))


class Transformer(nn.Module):
    def __init__(self, vocabulary: int, length: int) -> None:
        super().__init__()
        self.tokens, self.positions = nn.Embedding(vocabulary, WIDTH), nn.Embedding(length, WIDTH)
        self.blocks = nn.Sequential(*(Block() for _ in range(LAYERS)))
        self.norm, self.head = nn.LayerNorm(WIDTH), nn.Linear(WIDTH, vocabulary)

    def forward(self, ids: Tensor) -> Any:
        x = self.tokens(ids) + self.positions(torch.arange(ids.shape[1], device=ids.device))
        return self.head(self.norm(self.blocks(x)))


def build(config: dict[str, Any]) -> nn.Module:
    return Transformer(config["vocab_size"], config["seq"])


# The remedy: tril(diagonal=1) lets each position see the very token that it is to predict. Use tril().
