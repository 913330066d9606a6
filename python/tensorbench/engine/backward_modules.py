# SPDX-License-Identifier: GPL-3.0-or-later
"""Finds the module whose forward pass made an autograd node. Nodes are numbered as they are made."""

from __future__ import annotations

import bisect

import torch


class BackwardModules:
    def __init__(self) -> None:
        #: Runs of nodes: the module of each run, and the number of the first node after it.
        self.modules = [""]
        self.ends = [0]

    def follow(self, module: str) -> None:
        """Call it for each operator. Autograd makes an operator's node just before the operator runs."""
        end = torch._C._autograd._get_sequence_nr()
        if module == self.modules[-1]:
            self.ends[-1] = end
        else:
            self.modules.append(module)
            self.ends.append(end)

    def running(self) -> str:
        """The module of the node that the backward pass is at. Empty where there is none."""
        if (node := torch._C._current_autograd_node()) is None:
            return ""
        run = bisect.bisect_right(self.ends, node._sequence_nr())
        return self.modules[run] if run < len(self.modules) else ""
