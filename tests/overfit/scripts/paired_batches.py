"""The tiny transformer with batches of (inputs, targets)."""

import torch
import torch.nn.functional as F
from transformer import build  # noqa: F401


def make_batch(size, config):
    tokens = torch.randint(config["vocab_size"], (size, config["seq"] + 1))
    return tokens[:, :-1], tokens[:, :-1] if config.get("unshifted") else tokens[:, 1:]


def loss(model, batch):
    return F.cross_entropy(model(batch[0]).mT, batch[1])
