# SPDX-License-Identifier: GPL-3.0-or-later
"""How a model's outputs answer to another seed, and to another order of its input."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import torch
from torch import Tensor, nn

from .call_watch import CallWatch
from .instance import seed_everything
from .nested import map_tensors, tensors_in

if TYPE_CHECKING:
    from .model import Service

GAUSSIAN = ("randn", "randn_like", "normal", "normal_")
ATTENTION = ("scaled_dot_product_attention", "multi_head_attention_forward")
#: A relative change below this is rounding.
ROUNDING = 1e-5


def change(before: list[Tensor], after: list[Tensor]) -> float:
    """The largest difference, as a share of the largest value."""
    if [tensor.shape for tensor in before] != [tensor.shape for tensor in after]:
        return 1.0
    largest = 0.0
    for pair in zip(before, after):  # noqa: B905
        first, second = (tensor.nan_to_num(0, 0, 0) for tensor in pair)
        if not torch.equal(first, second):
            scale = torch.maximum(first.abs().max(), second.abs().max())
            largest = max(largest, float((second - first).abs().max() / scale))
    return largest


def excerpts(value: Any) -> list[Tensor]:
    """Copies of a few thousand values from each tensor, so that a whole pass can be kept."""
    flat = [x.detach().flatten() for x in tensors_in(value) if not (x.is_sparse or x.is_complex())]
    return [values[:: len(values) // 4099 + 1].to(torch.float32, copy=True) for values in flat]


class Call(NamedTuple):
    layer: str
    inputs: list[Tensor]
    outputs: list[Tensor]


class SeededPass(CallWatch):
    """Changes the seed only as the model begins, so noise that the loss adds to its input stays the same."""

    def __init__(self, layers: dict[str, nn.Module], seed: int) -> None:
        super().__init__(layers)
        self.seed = seed
        self.open_inputs: list[list[Tensor]] = []
        self.calls: list[Call] = []
        self.draws_gaussian = False

    def entering(self, name: str, inputs: list[Tensor]) -> None:
        if not self.running:
            seed_everything(self.seed)
        self.open_inputs.append(excerpts(inputs))

    def leaving(self, name: str, result: Any) -> None:
        self.calls.append(Call(name, self.open_inputs.pop(), excerpts(result)))
        if not self.running:
            seed_everything(len(self.calls))

    def calling(self, function: str, args: Any, kwargs: dict[str, Any]) -> None:
        self.draws_gaussian |= function in GAUSSIAN and bool(self.running)


def evaluation_noise(service: Service, batch: Any) -> dict[str, Any]:
    def run(seed: int) -> SeededPass:
        data = map_tensors(batch, torch.clone)
        watch = SeededPass(service.layers, seed)
        with service.repeatable(training=False), torch.no_grad(), watch:
            service.objective(data)
        return watch

    def first_change(before: SeededPass, after: SeededPass) -> tuple[str, float]:
        """A layer ends after those inside it, so the first one that is found is the innermost."""
        for old, new in zip(before.calls, after.calls):  # noqa: B905
            size = change(old.outputs, new.outputs) if old.layer == new.layer else 0
            if size > ROUNDING and change(old.inputs, new.inputs) <= ROUNDING:
                return old.layer, size
        return "", 0.0

    first = run(1)
    layer, size = first_change(first, run(2))
    return {
        "layer": layer,
        "change": size,
        "is_gaussian": first.draws_gaussian,
        "follows_seed": not size or not first_change(first, run(1))[1],
    }


class LastPosition(CallWatch):
    """Keeps what each layer gives at the last position."""

    def __init__(self, layers: dict[str, nn.Module], positions: int) -> None:
        super().__init__(layers)
        self.positions = positions
        self.outputs: dict[str, list[Tensor]] = {}

    def leaving(self, name: str, result: Any) -> None:
        output = next(iter(tensors_in(result)), None)
        if output is not None and output.is_floating_point() and output.shape.count(self.positions) == 1:
            self.outputs.setdefault(name, excerpts(output.select(output.shape.index(self.positions), -1)))


def order_blind_layer(service: Service, ids: Tensor) -> str | None:
    """For a causal model. Later layers can tell the order from the mask alone, so only the first layer that
    mixes tokens shows whether the model is given positions."""

    def run(earlier: Tensor) -> dict[str, list[Tensor]]:
        watch = LastPosition(service.layers, ids.shape[1])
        with service.repeatable(training=False), torch.no_grad(), watch:
            service.compute_logits(torch.cat([earlier, ids[:, -1:]], 1))
        return watch.outputs

    earlier = ids[:, :-1]
    orders = [order for order in (earlier.flip(1), earlier.roll(1, 1)) if not torch.equal(order, earlier)]
    if not orders:
        return None
    original, replaced = run(earlier), run(torch.full_like(earlier, int(earlier[0, 0])))
    reordered = [run(order) for order in orders]
    for name, output in original.items():
        content = change(output, replaced.get(name, []))
        order = max(change(output, other.get(name, [])) for other in reordered)
        if max(content, order) > ROUNDING:
            return name if order < min(ROUNDING, content / 1000) else None
    return None


class Reordering(CallWatch):
    """Reverses the tokens or patches as they leave the layer that embeds the batch."""

    def __init__(self, layers: dict[str, nn.Module], batch: Any, reverses: bool) -> None:
        super().__init__(layers)
        self.samples, self.reverses = tensors_in(batch), reverses
        self.candidate: str | None = None
        self.embedding: str | None = None
        self.attends = False
        self.output: list[Tensor] = []

    def entering(self, name: str, inputs: list[Tensor]) -> None:
        layer = self.layers[name]
        makes_patches = isinstance(layer, (nn.Conv1d, nn.Conv2d)) and layer.stride == layer.kernel_size
        is_embedding = makes_patches or isinstance(layer, (nn.Embedding, nn.Linear))
        if self.embedding is None and is_embedding and inputs and any(self.is_sample(inputs[0])):
            self.candidate = name

    def is_sample(self, given: Tensor) -> list[bool]:
        """Whether it has the values of each tensor of the batch, in any arrangement."""
        values = given.flatten().sort().values
        return [
            x.shape[:1] == given.shape[:1] and torch.equal(x.flatten().sort().values.to(values), values)
            for x in self.samples
        ]

    def leaving(self, name: str, result: Any) -> Any:
        if not self.running:  # Sorted, so that outputs that only change places count as equal.
            floats = [x for x in tensors_in(result) if x.is_floating_point() and x.dim() > 0]
            self.output = [x.flatten().float().sort().values for x in floats[:1]]
        if name != self.candidate or self.embedding is not None or result.dim() < 3:
            return None
        self.embedding = name
        is_patches = isinstance(self.layers[name], (nn.Conv1d, nn.Conv2d))
        axes = list(range(2, result.dim())) if is_patches else [1]
        return result.flip(axes) if self.reverses else None

    def calling(self, function: str, args: Any, kwargs: dict[str, Any]) -> None:
        shape = list(args[0].shape) if function == "softmax" and args else []
        self.attends |= function in ATTENTION or (len(shape) > 2 and shape[-1] == shape[-2] > 1)


def order_blind_embedding(service: Service, batch: Any) -> str | None:
    """For any other model with attention: the layer whose outputs can be reversed without effect."""

    def run(reverses: bool) -> Reordering:
        data = map_tensors(batch, torch.clone)
        watch = Reordering(service.layers, batch, reverses)
        with service.repeatable(training=False), torch.no_grad(), watch:
            service.objective(data)
        return watch

    original = run(reverses=False)
    if not (original.attends and original.output):
        return None
    return original.embedding if change(original.output, run(reverses=True).output) < ROUNDING else None
