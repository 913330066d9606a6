# SPDX-License-Identifier: GPL-3.0-or-later
"""Allocations and releases, in the form that core/memory/trace/trace.h describes."""

from __future__ import annotations

import collections
import itertools
from collections.abc import Hashable
from typing import Any

#: Operations and bytes since the step began, by the names of Work's members in trace.h. Stand-ins for GPU
#: kernels add what they do not compute.
WORK: collections.defaultdict[str, float] = collections.defaultdict(float)


class Trace:
    def __init__(self) -> None:
        self.events: list[int] = []
        self.labels: list[str] = []
        self.spans: list[tuple[int, str, str]] = []
        self.alive: dict[Hashable, int] = {}
        self._paused = False

    def allocate(self, key: Hashable, size: int, label: str = "") -> None:
        self.free(key)  # Its release went unseen, on another thread.
        if size > 0 and not self._paused:
            self.alive[key] = len(self.labels)
            self.labels.append(label)
            self.events.append(size)

    def free(self, key: Hashable) -> None:
        if (block := self.alive.pop(key, None)) is not None:
            self.events.append(~block)

    def relabel(self, key: Hashable, label: str) -> None:
        if (block := self.alive.get(key)) is not None:
            self.labels[block] = label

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
        return {"events": events, "spans": list(self.spans), "labels": list(self.labels), "work": dict(WORK)}
