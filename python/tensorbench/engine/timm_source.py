# SPDX-License-Identifier: GPL-3.0-or-later
"""The source for image classifiers of timm."""

from __future__ import annotations

import contextlib
import difflib
import json
from collections.abc import Iterator
from typing import Any

import timm
import torch
from timm.layers.config import set_fused_attn
from torch import Tensor, nn

from .errors import ContractError
from .recipe import RecipeError
from .source import Config, LibrarySource

#: Keys of a config on the Hub that describe the model, and are not arguments of its constructor.
DESCRIPTIVE = ("model_type", "architecture", "pretrained_cfg", "num_features", "model_args", "global_pool")


class TimmSource(LibrarySource):
    """`config["model"]` has the model's name as "architecture". Its other keys go to its constructor."""

    LARGEST_COPY = 2_000_000_000  # Before its layers are cut.

    def describe(self, config: Config, overridden: list[list[str]]) -> dict[str, Any]:
        if config["task"] not in ("", "image"):
            raise ContractError(f"it classifies images, and cannot take --task {config['task']}.")
        with torch.device("meta"):
            model = construct(config)
        return {
            "class": type(model).__name__,
            "parameter_count": sum(parameter.numel() for parameter in model.parameters()),
            "task": "image",
            "image_size": input_shape(model, config)[-1],
        }

    def construct(self, config: Config, dtype: torch.dtype) -> Any:
        if self.recipe.attention == "flash":
            raise RecipeError("timm has no flash attention of its own. It takes --attention sdpa or eager.")
        set_fused_attn(self.recipe.attention != "eager")
        return construct(config).to(dtype)

    def smaller_configs(self, config: Config) -> Iterator[tuple[Config, list[str]]]:
        """timm's depths have no common name, so its layers are cut after they are built."""
        side = self.describe(config, [])["image_size"]
        for smaller in (size for size in (64, 112, 128) if size < side):
            yield {**config, "image_size": smaller}, [f"image size {side} → {smaller}"]
        yield config, []

    def prepare(self, model: Any, config: Config) -> None:
        if self.weights:
            weights, self.weights = self.weights, {}
            try:
                model.load_state_dict(weights)
            except RuntimeError as error:
                raise ContractError(f"the weights disagree with the config: {str(error)[:400]}") from None
        shape, classes = input_shape(model, config), model.num_classes

        def make_batch(size: int, _config: Config) -> tuple[Tensor, Tensor]:
            return torch.randn(size, *shape), torch.randint(max(classes, 1), (size,))

        self.functions = {"make_batch": make_batch, "loss": classification_loss}
        if config["grad_checkpoint"]:
            # Some families assert that they have none. The trace then shows no recomputation.
            with contextlib.suppress(AssertionError, NotImplementedError, AttributeError):
                model.set_grad_checkpointing(True)


def classification_loss(model: Any, batch: tuple[Tensor, Tensor]) -> dict[str, Tensor]:
    logits = model(batch[0])
    return {"loss": nn.functional.cross_entropy(logits, batch[1]), "logits": logits}


def input_shape(model: Any, config: Config) -> tuple[int, int, int]:
    channels, *sides = config["model"].get("pretrained_cfg", model.pretrained_cfg)["input_size"]
    height, width = [config["image_size"]] * 2 if config["image_size"] else sides
    return config["model"].get("in_chans", channels), height, width


def construct(config: Config) -> Any:
    name = config["model"]["architecture"]
    if not timm.is_model(name):
        close = difflib.get_close_matches(name, timm.list_models(), 3)
        advice = f"Did you mean {' or '.join(close)}?" if close else "timm.list_models() lists them."
        raise ContractError(f"timm {timm.__version__} has no model {json.dumps(name)}. {advice}")
    options = {key: value for key, value in config["model"].items() if key not in DESCRIPTIVE}
    options = {key: value for key, value in options.items() if not key.startswith("label_")}
    options = config["model"].get("model_args", {}) | options
    defaults = timm.models.get_pretrained_cfg(name)
    if config["image_size"] and defaults and defaults.fixed_input_size:
        options["img_size"] = config["image_size"]
    try:
        return timm.create_model(name, **options)
    except TypeError as error:
        raise ContractError(f"timm refuses its settings: {error}.") from None
