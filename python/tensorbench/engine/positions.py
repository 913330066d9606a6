# SPDX-License-Identifier: GPL-3.0-or-later
"""How many tokens a model of `transformers` can take."""

from __future__ import annotations

from typing import Any


def describe_positions(model: Any) -> dict[str, Any]:
    """`learned_positions` says that a table limits the length, so that a longer sequence cannot run."""
    settings = model.config.get_text_config()
    stated = getattr(settings, "max_position_embeddings", 0)
    stated = max(stated, 0) if isinstance(stated, int) else 0
    limits = [
        min(stated, len(table.weight) - skipped_rows(table, settings))
        for name, table in model.named_modules()
        # BART and OPT add two rows to the stated number, and skip them.
        if holds_positions(name, table) and 0 <= len(table.weight) - stated <= 2
    ]
    return {"positions": min(limits, default=stated), "learned_positions": bool(limits)}


def holds_positions(name: str, module: Any) -> bool:
    """Tables of words or of relative distances may have the same size, so the name decides."""
    name = name.rpartition(".")[2]
    # I-BERT's table is no nn.Embedding. FSMT's has make_weight, which extends it for a longer sequence.
    is_table = hasattr(module, "padding_idx") and hasattr(module, "weight")
    return is_table and (name == "wpe" or "pos" in name) and not hasattr(module, "make_weight")


def skipped_rows(table: Any, settings: Any) -> int:
    """RoBERTa and its relatives keep a row for padding, and number the tokens from the next row on."""
    if table.padding_idx is None:
        return 0
    # ProphetNet's decoder also looks up the position after each token.
    return int(table.padding_idx) + (2 if settings.model_type == "prophetnet" else 1)
