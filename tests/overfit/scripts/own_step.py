"""The tiny transformer behind a trainer that updates it by hand."""

import torch
import transformer


class Trainer:
    def __init__(self, config):
        self.net = transformer.build(config)
        self.variant = config.get("variant")


build = Trainer


def train_step(trainer, batch):
    trainer.net.train()
    loss = transformer.loss(trainer.net, batch)
    if trainer.variant != "uncleared_gradients":
        trainer.net.zero_grad()
    loss.backward()
    with torch.no_grad():
        for tensor in trainer.net.parameters():
            tensor -= {"ascent": -0.01, "no_update": 0}.get(trainer.variant, 0.3) * tensor.grad
    return loss
