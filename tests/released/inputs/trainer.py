"""A trainer object with its own step."""

import torch
from torch import nn


class Trainer:
    def __init__(self):
        self.network = nn.Linear(4, 1)
        self.optimizer = torch.optim.SGD(self.network.parameters(), lr=0.1)


def build(config):
    return Trainer()


def make_batch(size, config):
    return torch.randn(size, 4), torch.ones(size, 1)


def train_step(trainer, batch):
    loss = (trainer.network(batch[0]) - batch[1]).square().mean()
    loss.backward()
    trainer.optimizer.step()
    trainer.optimizer.zero_grad()
    return loss
