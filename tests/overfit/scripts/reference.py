"""The reference test in plain PyTorch, with no checks. Prints the loss of every step, then the matches."""

import torch
import torch.nn.functional as F

TEXT = "hello tiny transformer world"
WIDTH, HEADS, LAYERS, MLP = 32, 2, 2, 64


def congruential_weights(shapes):
    for seed, shape in enumerate(shapes, start=2):
        state, units = (seed * 2862933555777941757 + 3037000493) % 2**64, []
        for _ in range(torch.Size(shape).numel()):
            state = (state * 6364136223846793005 + 1442695040888963407) % 2**64
            units.append((state >> 33) / 2**31)
        noise = (torch.tensor(units).view(shape) - 0.5) * 2
        yield (1 + noise * 0.02 if len(shape) == 1 else noise * 0.08).requires_grad_()


def norm(x, gain):
    return F.rms_norm(x, (WIDTH,), gain, 1e-5)


def forward(weights, ids, cos, sin):
    def heads(x, rotate=True):
        x = x.view(1, len(ids), HEADS, -1).transpose(1, 2)
        if not rotate:
            return x
        low, high = x.chunk(2, -1)
        return torch.cat([low * cos - high * sin, high * cos + low * sin], -1)

    x = weights[0][ids]
    for layer in range(LAYERS):
        gain1, q, k, v, out, gain2, gate, up, down = weights[1 + 9 * layer : 10 + 9 * layer]
        h = norm(x, gain1)
        attended = F.scaled_dot_product_attention(
            heads(h @ q), heads(h @ k), heads(h @ v, False), is_causal=True
        )
        x = x + attended.transpose(1, 2).reshape(len(ids), WIDTH) @ out
        h = norm(x, gain2)
        x = x + (F.silu(h @ gate) * (h @ up)) @ down
    return norm(x, weights[-2]) @ weights[-1]


def train():
    alphabet = sorted(set(TEXT))
    tokens = torch.tensor([alphabet.index(character) for character in TEXT])
    block = [(WIDTH,), *[(WIDTH, WIDTH)] * 4, (WIDTH,), (WIDTH, MLP), (WIDTH, MLP), (MLP, WIDTH)]
    shapes = [(len(alphabet), WIDTH), *block * LAYERS, (WIDTH,), (WIDTH, len(alphabet))]
    weights = list(congruential_weights(shapes))
    head = WIDTH // HEADS
    angles = torch.outer(torch.arange(len(TEXT) - 1), 10000 ** (-torch.arange(0, head, 2) / head))
    cos, sin = angles.cos(), angles.sin()
    losses = []
    for _ in range(200):
        loss = F.cross_entropy(forward(weights, tokens[:-1], cos, sin), tokens[1:])
        losses.append(loss.item())
        loss.backward()
        with torch.no_grad():
            for tensor in weights:
                tensor.sub_(tensor.grad, alpha=0.3)
                tensor.grad = None
    return losses, int((forward(weights, tokens[:-1], cos, sin).argmax(-1) == tokens[1:]).sum())


if __name__ == "__main__":
    losses, matched = train()
    print(*losses, matched)
