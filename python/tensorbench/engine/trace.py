# SPDX-License-Identifier: GPL-3.0-or-later
"""Allocations and releases, in the form that core/memory/trace/trace.h describes."""

from __future__ import annotations

import collections
import contextlib
import itertools
import json
from collections.abc import Hashable, Iterator
from typing import Any, NamedTuple

#: Operations and bytes since the step began, by the names of Work's members in trace.h. Stand-ins for GPU
#: kernels add what they do not compute.
WORK: collections.defaultdict[str, float] = collections.defaultdict(float)
#: The kernels whose stand-ins are running, innermost last.
KERNELS: list[str] = []


@contextlib.contextmanager
def standing_for(kernel: str) -> Iterator[None]:
    """What is allocated meanwhile is described as made by this kernel."""
    KERNELS.append(kernel)
    try:
        yield
    finally:
        KERNELS.pop()


class Description(NamedTuple):
    """As in core/memory/trace/description.h."""

    name: str = ""
    module: str = ""
    operator: str = ""
    dtype: Any = None
    shape: tuple[int, ...] | None = None

    def row(self) -> list[Any]:
        dtype, size = (str(self.dtype).removeprefix("torch."), self.dtype.itemsize) if self.dtype else ("", 0)
        return [self.name, self.module, self.operator, dtype, size, self.shape]


UNKNOWN = Description()


class Trace:
    def __init__(self) -> None:
        self.events: list[int] = []
        self.labels: list[str] = []
        self.descriptions: list[Description] = []
        self.spans: list[tuple[int, str, str]] = []
        self.alive: dict[Hashable, int] = {}
        self._paused = False

    def allocate(self, key: Hashable, size: int, label: str = "", description: Description = UNKNOWN) -> None:
        self.free(key)  # Its release went unseen, on another thread.
        if size > 0 and not self._paused:
            self.alive[key] = len(self.labels)
            self.labels.append(label)
            self.descriptions.append(description)
            self.events.append(size)

    def free(self, key: Hashable) -> None:
        if (block := self.alive.pop(key, None)) is not None:
            self.events.append(~block)

    def relabel(self, key: Hashable, label: str, **known: Any) -> None:
        """The label becomes the block's name. `known` replaces other parts of its description."""
        if (block := self.alive.get(key)) is not None:
            self.labels[block] = label
            self.descriptions[block] = self.descriptions[block]._replace(name=label, **known)

    def enter(self, phase: str, layer: str) -> None:
        """What the survey of batches allocates is no part of training."""
        self._paused = phase == "survey"
        if not self._paused:
            self.spans.append((len(self.events), phase, layer))

    def document(self) -> dict[str, Any]:
        """Releases in a row are put in the order of their blocks. Autocast's cache frees in an order that
        differs from run to run, and the allocator ends in the same state either way."""
        events: list[int] = []
        for start, end in itertools.pairwise([0, *(span[0] for span in self.spans), len(self.events)]):
            for is_release, run in itertools.groupby(self.events[start:end], lambda event: event < 0):
                alike = list(run)
                events += sorted(alike, reverse=True) if is_release else alike
        return {
            "events": events,
            "spans": list(self.spans),
            "labels": list(self.labels),
            "descriptions": self.descriptions_text(),
            "work": dict(WORK),
        }

    def descriptions_text(self) -> str:
        """One string, which is cheap to pass on. Only a trace that is shown has it parsed."""
        numbers: dict[Description, int] = {}
        blocks = [numbers.setdefault(description, len(numbers)) for description in self.descriptions]
        document = {"distinct": [description.row() for description in numbers], "blocks": blocks}
        return json.dumps(document, ensure_ascii=False, separators=(",", ":"))
