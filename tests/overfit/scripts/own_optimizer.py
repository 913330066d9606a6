"""The tiny transformer with an optimizer of its own."""

import torch
from transformer import build, loss  # noqa: F401


def make_optimizer(model, config):
    forgotten = config.get("forget", "nothing")
    held = [tensor for name, tensor in model.named_parameters() if not name.startswith(forgotten)]
    return torch.optim.AdamW(held, config.get("rate", 0.01))
