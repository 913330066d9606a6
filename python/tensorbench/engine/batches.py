# SPDX-License-Identifier: GPL-3.0-or-later
"""The batches of a trial, from a script whose make_batch may vary in shape or run out of samples."""

from __future__ import annotations

import bisect
import contextlib
import time
from collections.abc import Callable
from typing import Any

import torch

from .errors import describe
from .nested import map_tensors, tensors_in

Shapes = list[tuple[int, ...]]

#: A survey draws this many samples, and at least this many batches, unless its time runs out first.
SAMPLES, FEWEST_DRAWS = 2000, 100
#: For drawing batches while all have one shape, and after two have differed.
SECONDS_IF_ALIKE, SECONDS_IF_VARIED = 2.0, 10.0


class StoppedGrowing(Exception):
    """Every size from `args[0]` up gives the same batch."""


class RanOut(Exception):
    """make_batch has used up its iterator."""


class Batches:
    def __init__(self, draw: Callable[[int], Any], size: int, survey: bool) -> None:
        """With `survey`, it draws many batches. If their shapes differ, every step gets the largest."""
        self.draw, self.size = draw, size
        self.draws, self.varies = 1, False
        #: The exception that cut the survey short, if one did.
        self.fault = ""
        try:
            self.largest = draw(size)
        except StopIteration as stop:
            raise RanOut(f"make_batch has no batch of {size} samples") from stop
        self.shapes = shapes_of(self.largest)
        if survey:
            self.find_largest()
        if size > 3 and self.shapes and self.is_same_at(size - 1) and self.is_same_at(2 * size):
            raise StoppedGrowing(bisect.bisect_left(range(size), True, lo=1, key=self.is_same_at))

    def take(self) -> Any:
        """A new batch or, where they vary or have run out, a copy of the largest."""
        if not self.varies:
            with contextlib.suppress(StopIteration):
                return self.note(self.draw(self.size))
        return map_tensors(self.largest, torch.clone)

    def note(self, batch: Any) -> Any:
        self.draws += 1
        if shapes_of(batch) != self.shapes:
            self.varies = True
            self.largest = max(self.largest, batch, key=lambda b: sum(t.numel() for t in tensors_in(b)))
            self.shapes = shapes_of(self.largest)
        return batch

    def try_draw(self, size: int) -> Any:
        """None where the script cannot give it, as when its loader has run out."""
        try:
            return self.draw(size)
        except Exception:
            return None

    def find_largest(self) -> None:
        start, most = time.monotonic(), max(SAMPLES // self.size, FEWEST_DRAWS)
        while self.draws < most:
            try:
                self.note(self.draw(self.size))
            except StopIteration:
                break
            except Exception as error:
                self.fault = f"call {self.draws + 1} with {describe(error)['error']}"
                break
            if self.draws >= 8 and time.monotonic() - start > (
                SECONDS_IF_VARIED if self.varies else SECONDS_IF_ALIKE
            ):
                break

    def is_same_at(self, size: int) -> bool:
        """Where shapes vary anyway, only the first dimensions tell the number of samples."""
        compared = slice(1 if self.varies else None)
        shapes = shapes_of(self.try_draw(size))
        return [shape[compared] for shape in shapes] == [shape[compared] for shape in self.shapes]


def shapes_of(batch: Any) -> Shapes:
    return [tuple(tensor.shape) for tensor in tensors_in(batch)]
