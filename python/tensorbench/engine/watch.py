# SPDX-License-Identifier: GPL-3.0-or-later
"""Sees what a script's code does while it runs, without changing the result."""

from __future__ import annotations

import contextlib
import functools
import math
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import torch
from torch import Tensor, nn

from .errors import ContractError
from .instance import is_token_matrix
from .nested import tensors_in


@contextlib.contextmanager
def preceded(owner: Any, name: str, observer: Callable[..., None]) -> Iterator[None]:
    """Calls to `owner.name` go to `observer` first."""
    original = getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        observer(*args, **kwargs)
        return original(*args, **kwargs)

    setattr(owner, name, wrapper)
    try:
        yield
    finally:
        setattr(owner, name, original)


def scalar_root(tensors: Any) -> Tensor | None:
    """The loss of a backward call. Checkpointed layers make inner calls, on activations."""
    roots = tensors_in(tensors)
    return roots[0] if len(roots) == 1 and roots[0].numel() == 1 else None


@contextlib.contextmanager
def losses_of_backward() -> Iterator[list[float]]:
    losses: list[float] = []

    def note(tensors: Any, *_args: Any, **_kwargs: Any) -> None:
        if (loss := scalar_root(tensors)) is not None:
            losses.append(float(loss.detach()))

    with preceded(torch.autograd, "backward", note):
        yield losses


class _ReachedBackward(BaseException):
    """Not an Exception, so that a script's own handlers let it through."""


def loss_before_backward(train_step: Callable[[], Any]) -> Tensor:
    """Runs a training step only as far as its backward pass, so nothing is updated."""

    def stop(tensors: Any, *_args: Any, **_kwargs: Any) -> None:
        raise _ReachedBackward(scalar_root(tensors))

    loss: Tensor | None = None
    try:
        with preceded(torch.autograd, "backward", stop):
            train_step()
    except _ReachedBackward as reached:
        loss = reached.args[0]
    if loss is None:
        raise ContractError("train_step(model, batch) does not call backward() on a loss")
    return loss


class WeightOriginWatch(contextlib.ExitStack):
    """Notices weights being loaded or trained while a script builds its model."""

    def __enter__(self) -> WeightOriginWatch:
        self.seen = False
        places: list[tuple[Any, str]] = [
            (torch, "load"),
            (torch.autograd, "backward"),
            (nn.Module, "load_state_dict"),
        ]
        if "safetensors.torch" in sys.modules:
            places.append((sys.modules["safetensors.torch"], "load_file"))
        for owner, name in places:
            self.enter_context(preceded(owner, name, self.note))
        return self

    def note(self, *_args: Any, **_kwargs: Any) -> None:
        self.seen = True

    def saw_weights_for(self, layers: Iterable[nn.Module]) -> bool:
        # transformers reads weights in its own way, and records where they came from.
        return self.seen or any(getattr(layer, "name_or_path", "") for layer in layers)


class ForwardWatch(contextlib.ExitStack):
    """Keeps the first token ids that enter a layer, and the last output that `wanted` accepts."""

    def __init__(self, layers: dict[str, nn.Module], wanted: Callable[[Tensor], bool] | None = None) -> None:
        super().__init__()
        self.layers, self.wanted = layers, wanted
        self.ids: Tensor | None = None
        self.output: Tensor | None = None
        self.gradient: Tensor | None = None
        self.history: list[tuple[str, Any]] = []
        self.hook: Any = None

    def __enter__(self) -> ForwardWatch:
        self.callback(lambda: self.hook and self.hook.remove())
        for name, layer in self.layers.items():
            if not isinstance(layer, torch.jit.ScriptModule):
                before, after = (functools.partial(f, name or "the model") for f in (self.before, self.after))
                self.enter_context(layer.register_forward_pre_hook(before, with_kwargs=True))
                self.enter_context(layer.register_forward_hook(after))
        return self

    def before(self, name: str, _layer: nn.Module, args: Any, kwargs: Any) -> None:
        self.history.append((f"the input of {name}", args))
        if self.wanted and self.ids is None:
            inputs = tensors_in((kwargs.get("input_ids"), args, kwargs))
            self.ids = next((tensor.clone() for tensor in inputs if is_token_matrix(tensor)), None)

    def after(self, name: str, _layer: nn.Module, _args: Any, result: Any) -> None:
        self.history.append((f"the output of {name}", result))
        if not self.wanted:
            return
        outputs = tensors_in((getattr(result, "logits", None), result))
        output = next((t for t in outputs if t.is_floating_point() and self.wanted(t)), None)
        if output is None or self.gradient is not None:  # Checkpointed layers run again in the backward pass.
            return
        self.output = output
        if output.requires_grad:
            if self.hook:
                self.hook.remove()
            self.hook = output.register_hook(self.keep_gradient)

    def keep_gradient(self, gradient: Tensor) -> None:
        self.gradient = gradient.clone()

    def first_non_finite(self) -> str:
        """Minus infinity does not count: it is how masks are written."""
        for place, value in self.history:
            dense = (t for t in tensors_in(value) if t.is_floating_point() and not t.is_sparse)
            if not all(bool((tensor < math.inf).all()) for tensor in dense):
                return place
        return ""


class GradientWatch:
    """Measures gradients as they arrive, since a script's own step may clear them before it returns."""

    def __init__(self, parameters: list[nn.Parameter]) -> None:
        self.parameters = parameters
        self.versions = [parameter._version for parameter in parameters]
        self.begin(set())
        for index, parameter in enumerate(parameters):
            if parameter.requires_grad:
                parameter.register_hook(functools.partial(self.arrive, index))

    def begin(self, updated: set[int]) -> None:
        """`updated` holds the ids of the parameters that an optimizer has stepped since the last call."""
        versions = [parameter._version for parameter in self.parameters]
        self.spent = [
            id(parameter) in updated or new != old
            for parameter, new, old in zip(self.parameters, versions, self.versions)  # noqa: B905
        ]
        self.versions = versions
        self.norms: dict[int, float] = {}
        self.stale: list[bool] = []

    def arrive(self, index: int, gradient: Tensor | None) -> None:
        if gradient is None:
            return
        norm = norm_of(gradient)
        if index not in self.norms and self.spent[index] and norm > 0:
            leftover = self.parameters[index].grad
            self.stale.append(leftover is not None and norm_of(leftover) > 0)
        self.norms[index] = math.hypot(self.norms.get(index, 0.0), norm)

    def result(self) -> dict[str, Any]:
        return {
            "gradient_norms": [self.norms.get(index) for index in range(len(self.parameters))],
            "backward_order": list(self.norms),
            # With two optimizers, one half may rightly hold leftovers while the other half trains.
            "stale_gradients": bool(self.stale) and all(self.stale),
        }


def norm_of(gradient: Tensor) -> float:
    values = gradient.detach().coalesce().values() if gradient.is_sparse else gradient.detach()
    norm = float(torch.linalg.vector_norm(values, dtype=torch.promote_types(values.dtype, torch.float32)))
    if norm == 0 or math.isinf(norm):  # The squares may have left the range of float32.
        norm = float(torch.linalg.vector_norm(values, dtype=torch.promote_types(values.dtype, torch.float64)))
    return norm
