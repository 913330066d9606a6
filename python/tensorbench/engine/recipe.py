# SPDX-License-Identifier: GPL-3.0-or-later
"""How a model is trained. core/memory/recipes/settings.h explains the fields."""

from __future__ import annotations

import dataclasses
from collections.abc import Sequence
from typing import Any

import torch

from .errors import ContractError

HALF_TYPES = {"amp": torch.bfloat16, "bf16": torch.bfloat16, "amp-fp16": torch.float16, "fp16": torch.float16}


class RecipeError(ContractError):
    """This model cannot be trained in the way that was asked."""


@dataclasses.dataclass(frozen=True)
class Recipe:
    precision: str = "fp32"
    lora_rank: int = 0
    lora_targets: Sequence[str] = ()
    lora_dropout: float = 0.0
    quantize: str = ""
    attention: str = ""
    fused_loss: bool = False
    loop: str = "trainer"
    phase: str = "train"
    #: Whether the parameters that are not quantised become float32.
    upcasts: bool = True

    @classmethod
    def of(cls, request: dict[str, Any]) -> Recipe:
        return cls(**{field.name: request[field.name] for field in dataclasses.fields(cls)})

    @property
    def compute_type(self) -> torch.dtype:
        return HALF_TYPES.get(self.precision, torch.float32)

    @property
    def autocasts(self) -> bool:
        return self.precision.startswith("amp")

    @property
    def weight_type(self) -> torch.dtype:
        """That in which the model is loaded."""
        return torch.float32 if self.autocasts and not self.quantize else self.compute_type
