# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds and changes values inside containers and objects."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Mapping
from types import ModuleType
from typing import Any

from torch import Tensor


def map_tensors(value: Any, change: Callable[[Tensor], Any]) -> Any:
    """A copy of nested tuples, lists, dicts and dataclasses with every tensor changed."""
    if isinstance(value, Tensor):
        return change(value)
    if isinstance(value, Mapping):
        changed: Any = dict(value) if not hasattr(value, "__setitem__") else copy.copy(value)
        for key, item in value.items():
            changed[key] = map_tensors(item, change)
        return changed
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)(*(map_tensors(item, change) for item in value))
    if type(value) in (tuple, list):
        return type(value)(map_tensors(item, change) for item in value)
    if hasattr(type(value), "__dataclass_fields__"):
        changed = copy.copy(value)
        for field in value.__dataclass_fields__:
            object.__setattr__(changed, field, map_tensors(getattr(value, field), change))
        return changed
    return value


def tensors_in(value: Any) -> list[Tensor]:
    found: list[Tensor] = []

    def note(tensor: Tensor) -> Tensor:
        found.append(tensor)
        return tensor

    map_tensors(value, note)
    return found


def find_within(root: Any, kind: type | tuple[type, ...], depth: int = 3) -> Iterator[tuple[str, Any]]:
    """Instances of `kind` among an object's attributes and containers, with their paths, nearest first."""
    seen: set[int] = set()
    level: list[tuple[str, Any]] = [("", root)]
    for _ in range(depth + 1):
        deeper: list[tuple[str, Any]] = []
        for path, value in level:
            if id(value) in seen:
                continue
            seen.add(id(value))
            if isinstance(value, kind):
                yield path, value
            else:
                deeper += [(f"{path}.{key}".lstrip("."), item) for key, item in members(value)]
        level = deeper


def members(value: Any) -> Iterable[tuple[Any, Any]]:
    most = 1000  # A longer container is data.
    if isinstance(value, dict):
        return value.items() if len(value) <= most else ()
    if isinstance(value, (tuple, list)):
        return enumerate(value) if len(value) <= most else ()
    if isinstance(value, (type, ModuleType, Tensor)):
        return ()
    return getattr(value, "__dict__", {}).items()
