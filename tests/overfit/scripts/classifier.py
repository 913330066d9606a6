"""A convolutional classifier: not a language model."""

import torch
from torch import nn


class Centre(nn.Module):
    def forward(self, x):
        return x - x.mean(0)


def build(config):
    return nn.Sequential(
        nn.Conv2d(3, 8, 3),
        nn.BatchNorm2d(8),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        Centre() if config.get("leak") else nn.Dropout(0.1),
        nn.LazyLinear(3),
    )


def make_batch(size, config):
    return {"images": torch.randn(size, 3, 8, 8), "labels": torch.arange(size) % 3}


def loss(model, batch):
    return nn.functional.cross_entropy(model(batch["images"]), batch["labels"])
