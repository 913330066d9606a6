# SPDX-License-Identifier: GPL-3.0-or-later
"""What one forward pass shows of a model's wiring. core/model/wiring.h describes each observation."""

from __future__ import annotations

import collections
import copy
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

import torch
from torch import Tensor, nn

from .call_watch import CallWatch
from .instance import Instance, seed_everything
from .nested import find_within, tensors_in

if TYPE_CHECKING:
    from .model import Service

TAKE_LOGITS = ("cross_entropy", "log_softmax", "logsumexp", "binary_cross_entropy_with_logits")
CROSS_ENTROPIES = (*TAKE_LOGITS, "nll_loss")
LOSSES = (
    *("cross_entropy", "nll_loss", "binary_cross_entropy", "binary_cross_entropy_with_logits"),
    *("mse_loss", "l1_loss", "smooth_l1_loss", "huber_loss", "kl_div"),
)
#: Autograd's names for operators that keep the values.
RESHAPES = ("View", "UnsafeView", "Reshape", "Squeeze", "Transpose", "Permute", "Slice", "Select", "ToCopy")
#: These are meant to be called once for each text or time step.
REUSABLE = (nn.Embedding, nn.EmbeddingBag, nn.RNNCellBase, nn.RNNBase)


class WiringWatch(CallWatch):
    def __init__(self, layers: dict[str, nn.Module]) -> None:
        super().__init__(layers)
        #: By id: each tensor that an operator read, the layer that ran, and whether it could get a gradient.
        self.reads: dict[int, tuple[Tensor, str | None, bool]] = {}
        self.inputs: list[Tensor] = []
        self.targets: list[Tensor] = []
        self.calls: collections.Counter[str] = collections.Counter()
        self.most_calls: collections.Counter[str] = collections.Counter()
        self.cross_entropy = self.squashing = ""

    def entering(self, name: str, inputs: list[Tensor]) -> None:
        if not self.running:
            self.calls.clear()
            self.inputs += inputs
        self.calls[name] += 1
        self.most_calls[name] = max(self.most_calls[name], self.calls[name])

    def calling(self, function: str, args: Any, kwargs: dict[str, Any]) -> None:
        tensors = tensors_in((args, kwargs))
        for tensor in tensors:
            trains = tensor.requires_grad and torch.is_grad_enabled()
            if trains or id(tensor) not in self.reads:
                self.reads[id(tensor)] = (tensor, self.running[-1] if self.running else None, trains)
        if function in LOSSES:
            self.targets += tensors[:2]
        if function in CROSS_ENTROPIES and tensors[0].requires_grad and not self.squashing:
            self.cross_entropy, self.squashing = function, squashing_of(tensors[0], function)


def squashing_of(scores: Tensor, function: str) -> str:
    """The function that has already turned these scores into probabilities, if one has."""
    values = scores.detach().float()
    if values.numel() == 0 or values.min() < 0 or values.max() > 1:
        return ""
    tolerance = max(1e-4, torch.finfo(scores.dtype).eps)
    for axis, size in enumerate(values.shape):
        if size > 1 and bool(((values.sum(axis) - 1).abs() < tolerance).all()):
            return "softmax"
    node: Any = scores.grad_fn
    while node and node.name().startswith(RESHAPES):
        node = node.next_functions[0][0]
    return "sigmoid" if node and node.name().startswith("Sigmoid") and function in TAKE_LOGITS else ""


def observe(service: Service, batch: Any) -> dict[str, Any]:
    before = loose_tensors(service.layers)
    with service.repeatable(True, batch), WiringWatch(service.layers) as watch:
        service.objective(batch)
    return {
        "unregistered": list(find_unregistered(service, before, watch)),
        "reused_layers": find_reused(service.layers, watch.most_calls),
        "cross_entropy": watch.cross_entropy,
        "squashing": watch.squashing,
        "constant_labels": find_constant_labels(batch, watch),
    }


def loose_tensors(layers: dict[str, nn.Module]) -> dict[str, Tensor]:
    """The tensors that the layers hold in plain attributes, lists and dicts, by path."""
    found: dict[str, Tensor] = {}
    seen = {id(layer) for layer in layers.values()}
    seen |= {id(x) for layer in layers.values() for x in (*layer.parameters(False), *layer.buffers(False))}
    waiting = collections.deque(layers.items())
    while waiting:
        path, layer = waiting.popleft()
        own = {
            key: value for key, value in vars(layer).items() if not isinstance(value, torch.optim.Optimizer)
        }
        for registry in ("_parameters", "_buffers", "_modules"):
            own |= dict(own.pop(registry, {}).items())
        for name, value in find_within(own, (Tensor, nn.Module)):
            if id(value) in seen or (isinstance(value, Tensor) and id(value._base) in seen):
                continue
            seen.add(id(value))
            if isinstance(value, Tensor):
                found[f"{path}.{name}".lstrip(".")] = value
            else:
                waiting.append((f"{path}.{name}".lstrip("."), value))
    return found


def find_unregistered(service: Service, before: dict[str, Tensor], watch: WiringWatch) -> Iterator[Any]:
    # An activation that a layer keeps for later is replaced in every pass.
    held = {path: x for path, x in loose_tensors(service.layers).items() if before.get(path) is x}
    fixed = {}
    for path, tensor in held.items():
        _, layer, trains = watch.reads.get(id(tensor), (tensor, None, False))
        if trains:
            yield {"name": path, "kind": "trainable"}
        elif layer is not None:
            fixed[path] = tensor
    for path in drawn_at_random(service, fixed):
        yield {"name": path, "kind": "random"}

    known = {id(x) for x in (*service.named.values(), *held.values())} | service.optimizers.rates.keys()
    known |= {id(x) for _, x in find_within(service.instance.model, nn.Parameter)}
    users = [
        layer
        for tensor, layer, trains in watch.reads.values()
        if isinstance(tensor, nn.Parameter) and trains and layer is not None and id(tensor) not in known
    ]
    for user in dict.fromkeys(users):
        yield {"name": user, "kind": "foreign"}


def drawn_at_random(service: Service, tensors: dict[str, Tensor]) -> list[str]:
    """Those that another seed changes. A mask or a table of angles is the same in every copy of the model."""
    if not tensors or service.source.is_library:
        return []

    def built_with(seed: int) -> dict[str, Tensor]:
        source = copy.copy(service.source)
        seed_everything(seed)
        source.load()
        return loose_tensors(Instance(source, service.instance.config, str(service.instance.device)).layers())

    def changed(paths: Iterable[str], others: dict[str, Tensor]) -> list[str]:
        return [path for path in paths if path in others and differ(tensors[path], others[path])]

    suspects = changed(tensors, built_with(service.seed + 1))
    if not suspects:
        return []
    # A cache or a state differs from a new model's too, but it does so whatever the seed.
    states = changed(suspects, built_with(service.seed))
    return [path for path in suspects if path not in states]


def differ(first: Tensor, second: Tensor) -> bool:
    return not torch.equal(first.to_dense().nan_to_num(), second.to_dense().nan_to_num())


def find_reused(layers: dict[str, nn.Module], calls: collections.Counter[str]) -> list[dict[str, Any]]:
    """The outermost layers with trainable weights that ran more than once in one call of the model."""
    reused: list[dict[str, Any]] = []
    for name, layer in layers.items():
        owners = [x for x in layer.modules() if any(p.requires_grad for p in x.parameters(recurse=False))]
        is_inner = any(name.startswith(f"{outer['name']}.") for outer in reused)
        if calls[name] > 1 and not is_inner and not all(isinstance(x, REUSABLE) for x in owners):
            reused.append({"name": name, "calls": calls[name]})
    return reused


def find_constant_labels(batch: Any, watch: WiringWatch) -> str:
    """The value that all samples have as their label, or an empty text."""
    for tensor in tensors_in(batch):
        if (
            tensor.dim() == 0
            or tensor.numel() == 0
            or tensor.is_sparse
            or not bool((tensor == tensor[0]).all())
        ):
            continue
        # A hand-written loss shows no target. It reads the labels, and the model does not get them.
        is_for_loss = id(tensor) in watch.reads and not any(tensor is given for given in watch.inputs)
        if any(same_values(tensor, target) for target in watch.targets) if watch.targets else is_for_loss:
            return f"{tensor[0].item():g}" if tensor[0].numel() == 1 else "the same values"
    return ""


def same_values(first: Tensor, second: Tensor) -> bool:
    return first.numel() == second.numel() and torch.equal(first.flatten().to(second), second.flatten())
