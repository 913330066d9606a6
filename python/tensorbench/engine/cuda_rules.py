# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads cuda_rules.json, as the native engine does. core/memory/allocator/cuda_rules.h explains the keys."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from .releases import release_of

RULES: dict[str, Any] = json.loads(Path(__file__).with_suffix(".json").read_bytes())


def fused_attention_for(
    capability: float, q: Tensor, k: Tensor, v: Tensor, mask: Tensor | None, dropout: float
) -> dict[str, Any] | None:
    """The rule of the kernel that runs, or None for the math kernel."""
    if not (
        q.dim() == k.dim() == 4 and len(q) == len(k) and q.stride(-1) == k.stride(-1) == v.stride(-1) == 1
    ):
        return None
    version = release_of(torch)
    sizes = {q.shape[-1], v.shape[-1]}
    cuda = torch.backends.cuda
    enabled = {
        "cudnn": cuda.cudnn_sdp_enabled(),
        "flash": cuda.flash_sdp_enabled(),
        "efficient": cuda.mem_efficient_sdp_enabled(),
    }
    for rule in RULES["attention"]:
        if (
            enabled[rule["kernel"]]
            and version >= rule.get("since", [])
            and rule["capabilities"][0] <= capability <= rule["capabilities"][1]
            and str(q.dtype).removeprefix("torch.") in rule["types"]
            and all(size <= rule["largest_head"] and size % rule["head_multiple"] == 0 for size in sizes)
            and ("dropout_multiple" not in rule or dropout % rule["dropout_multiple"] == 0)
            and (len(sizes) == 1 or rule["kernel"] != "flash")
            and ("none" if mask is None else "learned" if mask.requires_grad else "constant") in rule["masks"]
            and (q.shape[1] == k.shape[1] or version >= rule.get("grouped_since", []))
        ):
            return dict(rule)
    return None


def lack_of_memory(error: BaseException, device: torch.device, limit: int) -> str | None:
    """The note for a trial that this error ended for lack of memory, or None if the error is a fault."""
    signs = RULES["out_of_memory"]
    line = str(error).partition("\n")[0]
    if isinstance(error, MemoryError) or any(sign in line.lower() for sign in signs["always"]):
        return "out of memory"
    if device.type == "cpu":
        # oneDNN says only this when the trial's RLIMIT_DATA stops it from mapping its code buffers.
        is_likely = line == "could not create a primitive"
    else:
        is_full = torch.cuda.max_memory_reserved(device) >= signs["near_fraction"] * limit
        is_likely = is_full and any(sign in line.lower() for sign in signs["near_limit"])
    return f"probably out of memory: {line}" if is_likely else None
