"""What must hold for every grown model."""

import torch
from model_oracles import VOCABULARY, logits_of

IDS = torch.randint(VOCABULARY, (2, 33), generator=torch.Generator().manual_seed(0))


def assert_unchanged(base, grown):
    assert (logits_of(base, IDS) - logits_of(grown, IDS)).abs().max() < 1e-4


def train(model, optimizer, steps):
    for _ in range(steps):
        optimizer.zero_grad()
        output = model(IDS[:, :-1])
        logits = getattr(output, "logits", output)
        torch.nn.functional.cross_entropy(logits.flatten(0, 1), IDS[:, 1:].flatten()).backward()
        optimizer.step()


def assert_alive(model):
    """Every row and column of every matrix, beyond the embeddings, gets a gradient within three steps."""
    train(model, torch.optim.SGD(model.parameters(), lr=0.1), 3)
    for name, parameter in model.named_parameters():
        moving = parameter.grad != 0
        assert moving.any(), name
        if not any(word in name for word in ("emb", "wte", "wpe")) and parameter.ndim > 1:
            assert moving.any(-2).all() and moving.any(-1).all(), name
