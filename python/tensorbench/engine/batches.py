# SPDX-License-Identifier: GPL-3.0-or-later
"""The batches of a trial, from a script whose make_batch may vary in shape or run out of samples."""

from __future__ import annotations

import bisect
import time
from collections.abc import Callable
from typing import Any

import torch

from .nested import map_tensors, tensors_in

Shapes = list[tuple[int, ...]]

#: A survey draws this many samples, and at least this many batches, unless its time runs out first.
SAMPLES, FEWEST_DRAWS = 2000, 100
#: For drawing batches while all have one shape, and after two have differed.
SECONDS_IF_ALIKE, SECONDS_IF_VARIED = 1.0, 5.0


class StoppedGrowing(Exception):
    """Every size from `args[0]` up gives the same batch."""


class Batches:
    def __init__(self, draw: Callable[[int], Any], size: int, survey: bool) -> None:
        """With `survey`, it draws many batches. If their shapes differ, every step gets the largest."""
        self.draw, self.size = draw, size
        self.draws, self.varies, self.exhausted = 1, False, False
        self.largest = draw(size)
        self.shapes = shapes_of(self.largest)
        if survey:
            self.find_largest()
        if size > 3 and self.shapes and self.is_same_at(size - 1) and self.is_same_at(2 * size):
            raise StoppedGrowing(bisect.bisect_left(range(size), True, lo=1, key=self.is_same_at))
        if not self.varies and not self.exhausted:
            self.largest = None

    def take(self) -> Any:
        return self.draw(self.size) if self.largest is None else map_tensors(self.largest, torch.clone)

    def try_draw(self, size: int) -> Any:
        """None where the script cannot give it, as when its loader has run out."""
        try:
            return self.draw(size)
        except Exception as error:
            self.exhausted |= isinstance(error, StopIteration)
            return None

    def find_largest(self) -> None:
        start = time.process_time()
        most = max(SAMPLES // self.size, FEWEST_DRAWS)
        while self.draws < most and (batch := self.try_draw(self.size)) is not None:
            self.draws += 1
            self.varies |= shapes_of(batch) != self.shapes
            self.largest = max(self.largest, batch, key=lambda b: sum(t.numel() for t in tensors_in(b)))
            self.shapes = shapes_of(self.largest)
            seconds = SECONDS_IF_VARIED if self.varies else SECONDS_IF_ALIKE
            if self.draws >= 8 and time.process_time() - start > seconds:
                break

    def is_same_at(self, size: int) -> bool:
        """Where shapes vary anyway, only the first dimensions tell the number of samples."""
        compared = slice(1 if self.varies else None)
        shapes = shapes_of(self.try_draw(size))
        return [shape[compared] for shape in shapes] == [shape[compared] for shape in self.shapes]


def shapes_of(batch: Any) -> Shapes:
    return [tuple(tensor.shape) for tensor in tensors_in(batch)]
