# SPDX-License-Identifier: GPL-3.0-or-later
"""One step of each kind of loop. They differ in how long the model's output and the gradients live."""

from __future__ import annotations

import copy
from typing import Any

import torch

from .instance import Instance, loss_in
from .trace import WORK


class Loop:
    def __init__(self, instance: Instance) -> None:
        self.instance = instance
        self.output: Any = None

    def begin_step(self) -> None:
        """Releasing an evaluation's output only now makes it count as activations."""
        if self.instance.recipe.loop != "inline":
            self.output = None

    def step(self, batch: Any) -> None:
        instance, recipe = self.instance, self.instance.recipe
        if recipe.phase != "train":
            with torch.no_grad():
                self.output = instance.forward(batch) if recipe.phase == "eval" else self.generate(batch)
        elif recipe.loop == "trainer":
            instance.train_step(batch)
        else:
            assert instance.optimizer is not None
            self.output = instance.forward(batch)
            if recipe.loop == "inline":
                instance.model.zero_grad(set_to_none=True)
            loss_in(self.output).backward()
            instance.optimizer.step()
            if recipe.loop == "step":
                instance.model.zero_grad(set_to_none=True)
                self.output = None

    def generate(self, batch: Any) -> Any:
        """Reads all but the last token of the sequence as a prompt, which needs the most memory, and decodes
        that token. Only the work of decoding is counted."""
        from transformers import GenerationConfig, GenerationMixin

        model = self.instance.model
        if isinstance(batch, dict):
            inputs = copy.copy(batch)
            inputs["decoder_input_ids"] = inputs.pop("labels")[:, 1:]
            length = inputs["decoder_input_ids"].shape[1]
        else:
            inputs, length = {"input_ids": batch[:, : max(batch.shape[1] - 2, 1)]}, batch.shape[1] - 2
        start = getattr(model.config, "decoder_start_token_id", None)
        if start is not None and "decoder_input_ids" in inputs:
            inputs["decoder_input_ids"][:, 0] = start
        # Without an end token, the length alone stops it.
        model.generation_config = GenerationConfig(
            max_length=max(length, 1) + 2,
            use_cache=True,
            decoder_start_token_id=start,
            return_dict_in_generate=True,
        )
        with self.instance.autocast(), model.register_forward_pre_hook(lambda *_: WORK.clear()):
            return GenerationMixin.generate(model, **inputs)
