"""A tiny vision transformer. `--override variant=NAME` plants a bug, or makes an unusual healthy model."""

import torch
import torch.nn.functional as F
from torch import nn

variant = None
teacher = nn.Linear(64, 3)


class Vit(nn.Module):
    def __init__(self):
        super().__init__()
        self.patches = nn.Conv2d(1, 8, 4, 4)
        self.positions = 0 if variant == "no_positions" else nn.Parameter(torch.zeros(4, 8))
        self.block, self.head = nn.TransformerEncoderLayer(8, 2, 16, batch_first=True), nn.Linear(8, 3)

    def forward(self, images, mask):
        x = (self.block(self.patches(images).flatten(2).mT + self.positions) * mask).mean(1)
        if variant == "samples":
            x = x + 0.01 * torch.randn_like(x)
        scores = self.head(x)
        if variant == "sigmoid":
            return scores.sigmoid()
        return scores.softmax(-1) if variant in ("softmax", "softmax_then_log") else scores


def build(config):
    global variant
    variant = config.get("variant")
    return Vit()


def make_batch(size, config):
    labels = torch.arange(size) % 3
    if variant in ("constant_labels", "constant_labels_by_hand"):
        labels = torch.full([size], 2)
    if variant == "sorted_labels":
        labels = torch.arange(size) // 8 % 3
    return torch.randn(size, 1, 8, 8), torch.ones(size, 4, 1), labels


def loss(model, batch):
    images, mask, labels = batch
    if variant == "noise_and_teacher":
        images = images + 0.01 * torch.randn_like(images)
        return F.cross_entropy(model(images, mask) + 0.1 * teacher(images.flatten(1)), labels)
    scores = model(images, mask)
    if variant == "softmax_then_log":
        return F.nll_loss(scores.log(), labels)
    if variant == "constant_labels_by_hand":
        return -scores.log_softmax(-1).gather(1, labels[:, None]).mean()
    return F.cross_entropy(scores, labels)
