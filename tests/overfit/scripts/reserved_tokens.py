"""A pretrained model with a frozen, tied embedding whose first rows are equal, as reserved tokens' are."""

import torch
from torch import nn


class Model(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(8192, 16).requires_grad_(False)
        self.mixer = nn.GRU(16, 16, batch_first=True)

    def forward(self, ids):
        return 4 * self.mixer(self.tokens(ids))[0] @ self.tokens.weight.T


def build(config):
    model, table = Model(), nn.functional.normalize(torch.randn(8192, 16)) * 4
    table[:100] = table[0]
    model.tokens.load_state_dict({"weight": table})
    return model
