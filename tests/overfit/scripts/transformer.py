"""A tiny transformer. `--override variant=NAME` plants one bug, or turns on one harmless oddity."""

import torch
import torch.nn.functional as F
from torch import nn
from torch.utils.checkpoint import checkpoint

WIDTH, HEADS = 32, 2
variant = None


class WrongSilu(torch.autograd.Function):
    @staticmethod
    def forward(context, x):
        context.save_for_backward(x)
        return F.silu(x)

    @staticmethod
    def backward(context, gradient):
        return gradient * context.saved_tensors[0].sigmoid()


class Norm(nn.Module):
    def __init__(self):
        super().__init__()
        self.weight = nn.Parameter(torch.ones(WIDTH))

    def forward(self, x):
        scale = (x.float().square().mean(-1, keepdim=True) + 1e-5).rsqrt()
        if variant == "wrong_norm_backward":
            scale = scale.detach()
        return (x * scale).to(x.dtype) * self.weight


class Attention(nn.Module):
    def __init__(self, index):
        super().__init__()
        self.index = index
        self.q, self.k, self.v, self.out = (nn.Linear(WIDTH, WIDTH) for _ in range(4))

    def forward(self, x):
        q, k, v = (part(x).unflatten(-1, (HEADS, -1)).transpose(1, 2) for part in (self.q, self.k, self.v))
        length = x.shape[1]
        hidden = torch.ones(length, length, dtype=torch.bool).triu(1)
        if variant == "no_mask" or (variant == "no_mask_in_training" and self.training):
            hidden[:] = False
        if variant == "mask_off_by_one":
            hidden = hidden.triu(2)
        if variant == "one_hole_in_mask" and self.index == 1 and length > 20:
            hidden[19, 20] = False
        if variant == "first_row_masked" and self.index == 1:
            hidden[0, 0] = True
        scores = (q @ k.mT / 4).masked_fill(hidden, -torch.inf)
        weights = scores.softmax(-2 if variant == "wrong_softmax_axis" else -1)
        return self.out((weights @ v).transpose(1, 2).flatten(2))


class Mlp(nn.Module):
    def __init__(self, index):
        super().__init__()
        self.index = index
        self.up, self.down = nn.Linear(WIDTH, 64), nn.Linear(64, WIDTH)
        self.batch_norm = nn.BatchNorm1d(64) if variant == "batch_norm" else None
        if variant in ("zero_output_layers", "all_zero_mlp"):
            nn.init.zeros_(self.down.weight)
        if variant == "all_zero_mlp":
            nn.init.zeros_(self.up.weight)
            nn.init.zeros_(self.up.bias)

    def forward(self, x):
        x = self.up(x)
        if self.batch_norm:
            x = self.batch_norm(x.mT).mT
        if variant == "wrong_silu_backward" and self.index == 0:
            return self.down(WrongSilu.apply(x))
        if variant == "root_of_zero" and self.index == 1:
            return self.down(F.silu(x) + (x - x).sqrt())
        return self.down(F.relu(x) if variant == "relu" else F.silu(x))


class Block(nn.Module):
    def __init__(self, index):
        super().__init__()
        self.norm1, self.attention, self.norm2, self.mlp = Norm(), Attention(index), Norm(), Mlp(index)
        self.drop = nn.Dropout(0.2 if variant in ("dropout", "checkpointing") else 0.0)

    def forward(self, x):
        attended = self.drop(self.attention(self.norm1(x)))
        x = x + (attended.detach() if variant == "detached_attention" else attended)
        mixed = self.drop(self.mlp(self.norm2(x)))
        if variant == "batch_leak":
            mixed = mixed + 0.01 * mixed.mean(0)
        return x + (mixed.detach() if variant == "detached_mlp" else mixed)


class Transformer(nn.Module):
    def __init__(self, vocabulary, length):
        super().__init__()
        self.tokens = nn.Embedding(vocabulary, WIDTH, padding_idx=0 if variant == "unused_rows" else None)
        self.positions = nn.Parameter(torch.randn(length, WIDTH) * 0.1)
        self.blocks = nn.ModuleList(Block(index) for index in range(2))
        self.norm, self.head = Norm(), nn.Linear(WIDTH, vocabulary, bias=False)
        if variant in ("tied", "tied_at_deviation_one"):
            self.head.weight = self.tokens.weight
        if variant == "tied":
            nn.init.normal_(self.tokens.weight, std=0.02)

    def forward(self, ids):
        if variant == "fixed_length":
            assert ids.shape[1] == len(self.positions)
        positions = self.positions[: ids.shape[1]]
        if variant == "positions_from_the_end":
            positions = self.positions[-ids.shape[1] :] * 20
        x = self.tokens(ids) + positions
        for block in self.blocks:
            x = checkpoint(block, x, use_reentrant=False) if variant == "checkpointing" else block(x)
        return self.head(self.norm(x))


def build(config):
    global variant
    variant = config.get("variant")
    model = Transformer(300 if variant == "unused_rows" else config["vocab_size"], config["seq"])
    if variant == "frozen":
        for part in (model.tokens, model.blocks[0], model.head):
            part.requires_grad_(False)
    if variant == "pretrained":
        weights = model.state_dict()
        weights["head.weight"] = weights["head.weight"] * 10
        model.load_state_dict(weights)
    return model.bfloat16() if variant == "bf16" else model


def loss(model, batch):
    inputs, targets = batch[:, :-1], batch[:, 1:]
    if variant == "unshifted_labels":
        targets = inputs
    logits = model(inputs).float()
    if variant == "labels_shifted_twice":
        logits, targets = logits[:, :-1], targets[:, 1:]
    if variant == "double_softmax":
        logits = logits.softmax(-1)
    result = F.cross_entropy(
        logits.flatten(0, 1),
        targets.flatten(),
        label_smoothing=0.1 if variant == "label_smoothing" else 0.0,
        reduction="sum" if variant == "summed_loss" else "mean",
    )
    return -result if variant == "flipped_loss" else result
