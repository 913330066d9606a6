"""A model script for the GPT-2 whose A100 memory Sebastian Raschka published, at five stages of its tuning.

The figures are in rasbt/LLMs-from-scratch, ch05/10_llm-training-speed. `--override stage=N` chooses: 0 is all
written out by hand, 1 stores no masks, 2 is the same (for --precision bf16), 3 has PyTorch's LayerNorm and
GELU, and 4 its attention.
"""

import math

import torch
from torch import nn
from torch.nn import functional

WIDTH, HEADS, POSITIONS, VOCABULARY, DROPOUT = 768, 12, 1024, 50257, 0.1


def future_mask():
    return torch.ones(POSITIONS, POSITIONS).triu(1)


class PlainNorm(nn.LayerNorm):
    def forward(self, x):
        mean, variance = x.mean(-1, keepdim=True), x.var(-1, keepdim=True, unbiased=False)
        return self.weight * ((x - mean) / (variance + self.eps).sqrt()) + self.bias


class PlainGelu(nn.Module):
    def forward(self, x):
        return 0.5 * x * (1 + torch.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))


class PlainAttention(nn.Module):
    def __init__(self, stores_mask):
        super().__init__()
        self.projections = nn.ModuleList(nn.Linear(WIDTH, WIDTH, bias=False) for _ in "qkv")
        self.register_buffer("mask", future_mask() if stores_mask else None)

    def forward(self, x):
        q, k, v = (project(x).unflatten(-1, (HEADS, -1)).transpose(1, 2) for project in self.projections)
        scores = q @ k.mT
        scores.masked_fill_((future_mask() if self.mask is None else self.mask).bool(), -math.inf)
        weights = functional.dropout((scores / math.sqrt(WIDTH / HEADS)).softmax(-1), DROPOUT)
        return (weights @ v).transpose(1, 2).flatten(2)


class FusedAttention(nn.Module):
    def __init__(self):
        super().__init__()
        self.projection = nn.Linear(WIDTH, 3 * WIDTH, bias=False)

    def forward(self, x):
        heads = self.projection(x).unflatten(-1, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(*heads, dropout_p=DROPOUT, is_causal=True)
        return mixed.transpose(1, 2).flatten(2)


class Residual(nn.Sequential):
    def forward(self, x):
        return x + functional.dropout(super().forward(x), DROPOUT)


class Gpt(nn.Module):
    def __init__(self, stage):
        super().__init__()
        norm = nn.LayerNorm if stage >= 3 else PlainNorm
        self.tokens, self.places = nn.Embedding(VOCABULARY, WIDTH), nn.Embedding(POSITIONS, WIDTH)
        self.layers = nn.Sequential(nn.Dropout(DROPOUT))
        for _ in range(12):
            attention = FusedAttention() if stage >= 4 else PlainAttention(stores_mask=stage == 0)
            gelu = nn.GELU("tanh") if stage >= 3 else PlainGelu()
            self.layers.append(Residual(norm(WIDTH), attention, nn.Linear(WIDTH, WIDTH)))
            self.layers.append(
                Residual(norm(WIDTH), nn.Linear(WIDTH, 4 * WIDTH), gelu, nn.Linear(4 * WIDTH, WIDTH))
            )
        self.layers.extend([norm(WIDTH), nn.Linear(WIDTH, VOCABULARY, bias=False)])

    def forward(self, ids):
        return self.layers(self.tokens(ids) + self.places(torch.arange(ids.shape[1])))


def build(config):
    return Gpt(config["stage"])


def loss(model, batch):
    return functional.cross_entropy(model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten())
