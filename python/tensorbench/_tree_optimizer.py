# SPDX-License-Identifier: GPL-3.0-or-later
"""The search of the `tree` tool, as an optimizer for opt_einsum, cotengra and quimb."""

from __future__ import annotations

import json
import math
import operator
import tempfile
from collections.abc import Collection, Hashable, Iterable, Mapping, Set
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ._call import call
from ._errors import BadInput, warn

# opt_einsum takes anything but an instance of its own class for a path.
try:
    from opt_einsum.paths import PathOptimizer
except ImportError:
    PathOptimizer = object

_DEFAULT_SECONDS = 2


class _Tree(NamedTuple):
    path: list[tuple[int, ...]]
    sliced: list[int]
    width: float
    peak_bytes: int
    max_memory: int | None  # In bytes, as the program read it.


def _numbered(
    inputs: Iterable[Collection[Hashable]], output: Collection[Hashable], size_dict: Mapping[Any, int]
) -> tuple[str, list[Hashable]]:
    """The network as JSON, with a number for each label, and the label of each number."""
    position = {label: index for index, label in enumerate(size_dict)}
    numbers: dict[Hashable, int] = {}

    def number(term: Collection[Hashable]) -> list[int]:
        for label in term:
            if label not in position:
                raise BadInput(f"The index {label!r} is not in size_dict.")
        # opt_einsum gives sets, whose order changes from one process to the next.
        ordered = sorted(term, key=position.__getitem__) if isinstance(term, Set) else term
        return [numbers.setdefault(label, len(numbers)) for label in ordered]

    network = {
        "inputs": [number(term) for term in inputs],
        "output": number(output),
        # The program has no empty axes, and every order suits them.
        "size_dict": {index: operator.index(size_dict[label]) or 1 for label, index in numbers.items()},
    }
    return json.dumps(network), list(numbers)


def _elements(width: float) -> str:
    return str(int(2**width + 1e-3)) if width < 32 else f"2^{width:.2f}"


def _warn_of_search(message: str) -> None:
    # This one compares with the program's greedy start, a tree that the caller never had.
    if not message.startswith("The new tree is predicted"):
        warn(message)


class TreeOptimizer(PathOptimizer):  # type: ignore[misc]  # opt_einsum declares no types.
    """Finds contraction orders. Pass it as `optimize=` to opt_einsum, cotengra or quimb.

    It searches for `seconds`, 2 by default, or for a repeatable number of `moves`. The other arguments are
    the flags of `tensorbench tree`. `max_memory` counts elements as complex128 unless `dtype` names another
    type. An optimizer remembers its trees, so it searches each network once.
    """

    __module__ = "tensorbench"

    def __init__(
        self,
        seconds: float | None = None,
        *,
        moves: int | str | None = None,
        minimize: Literal["flops", "write", "time"] = "flops",
        max_memory: int | str | None = None,
        max_width: float | None = None,
        dtype: str | None = None,
        target: str | None = None,
        threads: int | None = None,
        seed: int | None = None,
    ) -> None:
        self._parameters: dict[str, Any] = {
            "optimize": _DEFAULT_SECONDS if seconds is None and moves is None else seconds,
            "moves": moves,
            "minimize": minimize,
            "max_memory": max_memory,
            "max_width": max_width,
            # An optimizer never sees the arrays, and a bound must hold for the widest type.
            "dtype": "complex128" if dtype is None and max_memory is not None else dtype,
            "target": target,
            "threads": threads,
            "seed": seed,
        }
        self._trees: dict[tuple[str, str], _Tree] = {}

    def __repr__(self) -> str:
        arguments = (
            f"{'seconds' if name == 'optimize' else name}={value!r}"
            for name, value in self._parameters.items()
            if value is not None
        )
        return f"TreeOptimizer({', '.join(arguments)})"

    def __call__(
        self,
        inputs: Iterable[Collection[Hashable]],
        output: Collection[Hashable],
        size_dict: Mapping[Any, int],
        memory_limit: int | None = None,
    ) -> list[tuple[int, ...]]:
        """Returns a path in opt_einsum's linear form. `memory_limit` bounds each intermediate's elements.

        A path cannot hold slices, so this raises BadInput if it finds none that keeps to the bounds.
        """
        network, _ = _numbered(inputs, output, size_dict)
        width = self._parameters["max_width"]
        if memory_limit is not None and memory_limit not in (-1, math.inf):
            if memory_limit < 1:
                raise BadInput(f"memory_limit must be at least 1, or -1 for none. It is {memory_limit}.")
            # The half keeps rounding from deciding about a tensor of exactly that size.
            limit = math.log2(int(memory_limit) + 0.5)
            width = limit if width is None else min(float(width), limit)
        tree = self._find(network, max_width=width)
        return list((self._unsliced(network, width, tree.max_memory) if tree.sliced else tree).path)

    def search(
        self,
        inputs: Iterable[Collection[Hashable]],
        output: Collection[Hashable],
        size_dict: Mapping[Any, int],
    ) -> Any:
        """Returns a `cotengra.ContractionTree` with its slices. cotengra and quimb prefer this to a path."""
        from cotengra import ContractionTree

        terms = list(inputs)
        network, labels = _numbered(terms, output, size_dict)
        found = self._find(network)
        tree = ContractionTree.from_path(terms, output, size_dict, path=found.path)
        for number in found.sliced:
            tree.remove_ind_(labels[number])
        return tree

    def _unsliced(self, network: str, max_width: float | None, max_memory: int | None) -> _Tree:
        """A bounded search slices wherever that is cheaper, so a tree that fits whole may still exist."""
        tree = self._find(network, minimize="write", max_width=None, max_memory=None)
        if max_width is not None and tree.width > float(max_width) + 1e-9:
            excess = f"a tensor of {_elements(tree.width)} elements, and {_elements(float(max_width))}"
        elif max_memory is not None and tree.peak_bytes > max_memory:
            excess = f"a peak of {tree.peak_bytes} bytes, and {max_memory}"
        else:
            warn(
                "The best tree within the memory bound has slices, which a path cannot hold. This path fits "
                "without them and writes the fewest elements found, but may cost more."
            )
            return tree
        raise BadInput(
            f"No path was found that keeps to the memory bound without slices. The leanest has {excess} are "
            "allowed. Raise the bound, or contract with cotengra.einsum or quimb and "
            "TreeOptimizer(max_memory=...), which slice."
        )

    def _find(self, network: str, **changes: object) -> _Tree:
        parameters = {**self._parameters, **changes}
        key = network, repr(parameters)
        if key not in self._trees:
            with tempfile.TemporaryDirectory(prefix="tensorbench-") as folder:
                file, saved = Path(folder, "network.json"), Path(folder, "tree.json")
                file.write_text(network)
                parameters.update(file=file, save=saved, text_only=True)
                report = call("tree", parameters, [], _warn_of_search)
                tree = json.loads(saved.read_text())
            max_memory = report["parameters"]["max_memory"]
            self._trees[key] = _Tree(
                path=[tuple(sorted(step)) for step in tree["path"]],
                sliced=[int(name) for name in tree["sliced"]],
                width=float(report["summary"]["log2_width"]),
                peak_bytes=int(report["summary"]["peak_bytes"]),
                max_memory=max_memory and int(max_memory),
            )
        return self._trees[key]
