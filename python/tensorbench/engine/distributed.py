# SPDX-License-Identifier: GPL-3.0-or-later
"""Lets a script that uses torch.distributed take its dry run alone, as the first of several ranks."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import torch
from torch import distributed
from torch._subclasses.fake_tensor import FakeTensor
from torch.distributed.device_mesh import DeviceMesh
from torch.distributed.tensor._sharding_prop import ShardingPropagator
from torch.utils._pytree import tree_map_only

from .cuda_operators import on_cpu


def imitate_launcher(ranks: int) -> None:
    """Before the script loads. Its process group becomes a fake one, whose collectives move nothing."""
    from torch.testing._internal.distributed.fake_pg import FakeStore

    os.environ.update(RANK="0", LOCAL_RANK="0", WORLD_SIZE=str(ranks), LOCAL_WORLD_SIZE=str(ranks))
    start, make_mesh = distributed.init_process_group, DeviceMesh.__init__

    def start_fake(*_: Any, world_size: int = -1, **__: Any) -> None:
        if not distributed.is_initialized():
            start("fake", store=FakeStore(), rank=0, world_size=world_size if world_size > 0 else ranks)

    def make_mesh_on_cpu(mesh: DeviceMesh, device_type: str, *arguments: Any, **options: Any) -> None:
        with torch.utils._python_dispatch._disable_current_modes():
            # A mesh reads its table of ranks, which must therefore be real.
            arguments, options = tree_map_only(
                FakeTensor,
                lambda x: torch.arange(x.numel(), dtype=x.dtype).view(x.shape),
                (arguments, options),
            )
            make_mesh(mesh, on_cpu(device_type), *arguments, **options)

    for module in (distributed, distributed.distributed_c10d, distributed.device_mesh):
        mock.patch.object(module, "init_process_group", start_fake).start()
    mock.patch.object(DeviceMesh, "__init__", make_mesh_on_cpu).start()
    mock.patch.object(torch.cuda, "set_device", lambda _: None).start()


@contextlib.contextmanager
def without_whole_tensors(hidden: Callable[[Any], Any]) -> Iterator[None]:
    """DTensor first tries each operator on fake tensors of the unsharded size."""
    name = "_propagate_tensor_meta_non_cached"
    with mock.patch.object(ShardingPropagator, name, hidden(getattr(ShardingPropagator, name))):
        yield
