"""Defines the optional functions, and relies on the keys of `config` that the manual promises."""

import torch
from torch import nn


def build(config):
    assert config["grad_checkpoint"] is False and config["seq"] == 8
    assert config["n_sup"] == 2 and config["data"]["root"].endswith("inputs")
    return nn.Linear(config["data"]["features"], 256)


def make_batch(size, config):
    return {"x": torch.ones(size, config["data"]["features"]), "y": [torch.zeros(size, 256)]}


def loss(model, batch):
    return (model(batch["x"]) - batch["y"][0]).square().mean()


def make_optimizer(model, config):
    return torch.optim.SGD(model.parameters(), lr=0.1, momentum=0.9)
