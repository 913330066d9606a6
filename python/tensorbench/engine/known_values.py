# SPDX-License-Identifier: GPL-3.0-or-later
"""Computes the small tensors of a dry run that depend on no weights, such as positions, masks and the rates
of stochastic depth. Models read these to choose what to do."""

from __future__ import annotations

import functools
import weakref
from typing import Any

import torch
from torch import Tensor
from torch._subclasses.fake_tensor import FakeTensor
from torch.utils._pytree import tree_leaves, tree_map_only

aten = torch.ops.aten

#: The most elements of a matrix of integers, and of any other tensor.
MOST_INDICES, MOST_OTHERS = 1 << 24, 1 << 16


class KnownValues:
    def __init__(self) -> None:
        self.storages: weakref.WeakKeyDictionary[torch.UntypedStorage, torch.UntypedStorage]
        self.storages = weakref.WeakKeyDictionary()

    def has(self, tensor: Tensor) -> bool:
        if isinstance(tensor, FakeTensor):
            return tensor.untyped_storage() in self.storages
        return tensor.is_cpu and is_small(tensor)

    def follow(
        self, func: Any, args: Any, kwargs: Any, inputs: list[Tensor], outputs: list[Tensor], draws: bool
    ) -> None:
        """After an operator that is no view. With `draws`, random numbers are drawn too."""
        written = written_by(func, args, kwargs)
        if (
            all(map(self.has, inputs))
            and all(isinstance(x, FakeTensor) and x.is_cpu and is_small(x) for x in outputs + written)
            and (draws or torch.Tag.nondeterministic_seeded not in func.tags)
            and "empty" not in func.__name__
            and func.namespace == "aten"
        ):
            try:
                results = [x for x in tree_leaves(self.run(func, args, kwargs)) if isinstance(x, Tensor)]
            except (RuntimeError, IndexError):  # The CPU lacks some kernels, and checks its indices.
                results = []
            else:
                for fake, real in zip([] if written else outputs, results, strict=False):
                    self.learn(fake, real)
                return
        for tensor in written:
            self.storages.pop(tensor.untyped_storage(), None)

    def answer(self, func: Any, args: Any, kwargs: Any) -> Any:
        """For an operator whose result or its shape depends on values. None where those are unknown."""
        if func is aten.index.Tensor and all(x is None or self.has(x) for x in args[1]):
            indices: list[Any] = []
            for index in args[1]:
                is_mask = index is not None and index.dtype == torch.bool
                indices += self.answer(aten.nonzero.default, (index,), {}).unbind(1) if is_mask else [index]
            return func(args[0], indices)
        if all(self.has(x) for x in tree_leaves((args, kwargs)) if isinstance(x, Tensor)):
            return tree_map_only(Tensor, self.fake_of, self.run(func, args, kwargs))
        return None

    def fake_of(self, real: Tensor) -> Tensor:
        fake = torch.empty(real.shape, dtype=real.dtype)
        self.learn(fake, real)
        return fake

    def run(self, func: Any, args: Any, kwargs: Any) -> Any:
        args, kwargs = tree_map_only(FakeTensor, self.real_of, (args, kwargs))
        with torch._C._DisableTorchDispatch():
            return func(*args, **kwargs)

    def real_of(self, fake: Tensor) -> Tensor:
        place = self.storages[fake.untyped_storage()], fake.storage_offset(), fake.shape, fake.stride()
        with torch._C._DisableTorchDispatch():
            return torch.empty(0, dtype=fake.dtype).set_(*place)

    def learn(self, fake: Tensor, real: Tensor) -> None:
        if (storage := fake.untyped_storage()) not in self.storages:
            self.storages[storage] = torch.UntypedStorage(storage.nbytes())
            copy = self.real_of(fake)
            with torch._C._DisableTorchDispatch():
                copy.copy_(real)


def is_small(tensor: Tensor) -> bool:
    is_indices = tensor.dim() <= 2 and not tensor.is_floating_point()
    return tensor.numel() <= (MOST_INDICES if is_indices else MOST_OTHERS)


@functools.cache
def written_arguments(func: Any) -> list[tuple[int, str]]:
    arguments = enumerate(func._schema.arguments)
    return [(index, each.name) for index, each in arguments if each.alias_info and each.alias_info.is_write]


def written_by(func: Any, args: Any, kwargs: Any) -> list[Tensor]:
    values = [
        args[index] if index < len(args) else kwargs.get(name) for index, name in written_arguments(func)
    ]
    return [x for x in tree_leaves(values) if isinstance(x, Tensor)] if values else []
