"""A model script for Tensorbench. Copy it, put your own model in, and run

    tensorbench batch --script my_model.py --memory-limit 1GiB

Only `build` is required. Delete any other function to get the default that its comment names. What the
script prints goes to the log.

`config` is a dict. It holds MODEL's config if you name one, then `seq`, `grad_checkpoint`, `n_sup` and
`data.root` from the flags, then your --override values: `--override width=256 data.frames=20` arrives as
config["width"] and config["data"]["frames"].
"""

from typing import Any

import torch
from torch import Tensor, nn
from torch.utils.checkpoint import checkpoint

Config = dict[str, Any]


class Model(nn.Module):
    def __init__(self, vocabulary: int, width: int, recompute: bool) -> None:
        super().__init__()
        self.recompute = recompute
        self.embedding = nn.Embedding(vocabulary, width)
        self.blocks = nn.ModuleList(
            nn.Sequential(
                nn.LayerNorm(width), nn.Linear(width, 4 * width), nn.GELU(), nn.Linear(4 * width, width)
            )
            for _ in range(2)
        )
        self.head = nn.Linear(width, vocabulary)

    def forward(self, ids: Tensor) -> Any:
        x = self.embedding(ids)
        for block in self.blocks:
            x = x + (checkpoint(block, x, use_reentrant=False) if self.recompute else block(x))
        return self.head(x)


def build(config: Config) -> nn.Module:
    """Make the model here, not at the top of the file, so that a dry run needs no memory for it.

    Tensorbench moves it to the device and applies --precision. Checkpointing is yours to apply.
    """
    return Model(config.get("vocab_size", 1000), config.get("width", 64), config["grad_checkpoint"])


def make_batch(size: int, config: Config) -> Tensor:
    """Any tensors, or tuples, lists and dicts of them. Give your longest inputs: they decide what fits.

    Default: random token ids of shape [size, seq + 1].
    """
    return torch.randint(config.get("vocab_size", 1000), (size, config["seq"] + 1))


def loss(model: nn.Module, batch: Tensor) -> Tensor:
    """A tensor of one number. A loss that reads values (.item(), masks) is extrapolated instead of traced.

    Default: next-token cross-entropy of model(ids), which gives logits or an object with .logits.
    """
    return nn.functional.cross_entropy(model(batch[:, :-1]).flatten(0, 1), batch[:, 1:].flatten())


# def make_optimizer(model, config):
#     """Default: the one that --optimizer names."""
#     return torch.optim.AdamW(model.parameters(), lr=3e-4)


# def train_step(model, batch):
#     """For a training loop of your own. `build` may then return any trainer object, and the device, the
#     precision and the optimizer are yours to set.
#
#     Default: loss, backward, optimizer step.
#     """
#     return model.step(batch)
