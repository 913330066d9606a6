"""A small GPT. `--override variant=NAME` plants a bug that still memorises, or a harmless look-alike."""

import torch
import torch.nn.functional as F
from torch import nn

WIDTH = 16
variant = None


def rotated(x):
    angles = torch.arange(x.shape[-2])[:, None] * 100 ** -torch.linspace(0, 1, WIDTH // 2)
    first, second = x.chunk(2, -1)
    return torch.cat(
        [first * angles.cos() - second * angles.sin(), first * angles.sin() + second * angles.cos()], -1
    )


class Block(nn.Module):
    def __init__(self):
        super().__init__()
        self.qkv, self.mlp = (
            nn.Linear(WIDTH, 3 * WIDTH),
            nn.Sequential(nn.Linear(WIDTH, 32), nn.GELU(), nn.Linear(32, WIDTH)),
        )
        self.mask = torch.ones(64, 64, dtype=torch.bool).tril()

    def forward(self, x):
        q, k, v = self.qkv(x).chunk(3, -1)
        if variant == "rope":
            q, k = rotated(q), rotated(k)
        rate = 0.1 if self.training or variant == "attention_dropout" else 0.0
        self.kept = F.scaled_dot_product_attention(q, k, v, self.mask[: x.shape[1], : x.shape[1]], rate)
        x = x + self.kept
        if variant == "layer_made_in_forward":
            x = nn.LayerNorm(WIDTH)(x)
        if variant == "gaussian_noise":
            x = x + 0.01 * torch.randn_like(x)
        return x + F.dropout(self.mlp(x), 0.05, self.training or variant == "dropout")


class Gpt(nn.Module):
    def __init__(self, vocabulary, length, depth):
        super().__init__()
        self.tokens, self.head = nn.Embedding(vocabulary, WIDTH), nn.Linear(WIDTH, vocabulary)
        blocks = [Block()] * depth if variant == "shared" else [Block() for _ in range(depth)]
        self.blocks = blocks if variant == "plain_list" else nn.ModuleList(blocks)
        if variant == "cast_parameter":
            self.positions = nn.Parameter(torch.zeros(length, WIDTH).double()).float()
        elif variant == "random_tensor":
            self.positions = torch.randn(length, WIDTH)
        elif variant in ("no_positions", "rope"):
            self.positions = torch.zeros(length, WIDTH)
        else:
            self.positions = nn.Parameter(torch.zeros(length, WIDTH))
        if variant == "frozen":
            nn.init.normal_(self.positions, std=0.02)
            self.requires_grad_(False).head.requires_grad_(True)
        if variant == "weight_norm":
            self.head = nn.utils.weight_norm(self.head)

    def forward(self, ids):
        x = self.tokens(ids) + self.positions[: ids.shape[1]]
        for block in self.blocks:
            x = block(x)
        return self.head(x)


def build(config):
    global variant
    variant = config.get("variant")
    return Gpt(config["vocab_size"], config["seq"], config.get("depth", 2))
