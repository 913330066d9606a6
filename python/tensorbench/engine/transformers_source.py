# SPDX-License-Identifier: GPL-3.0-or-later
"""The source for models without a script: any causal language model of `transformers`."""

from __future__ import annotations

import functools
import json
import re
import tempfile
from collections.abc import Iterator
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers.dynamic_module_utils import get_class_from_dynamic_module

from .errors import ContractError
from .source import Config, Source

OWN_CODE = "Read its code, and give --trust-remote-code to run it."


class TransformersSource(Source):
    """`config["model"]` is the model's config. `config["code"]` is its folder, if its code may run."""

    def __init__(self) -> None:
        super().__init__()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()

    def load(self) -> None:
        # A dry run or a trial takes the library's own loss, as Trainer does.
        self.functions = {} if self.purpose == "values" else {"loss": own_loss}

    def defaults(self, config: Config) -> Config:
        """The keys that this kind of config has, with their default values."""
        kind = config_class(config)
        try:
            values = json.loads(kind().to_json_string(use_diff=False))
        except (TypeError, ValueError):  # A config that wraps other configs may have no defaults.
            values = {}
        return values | {alias: values.get(key) for alias, key in kind.attribute_map.items()}

    def describe(self, config: Config) -> dict[str, Any]:
        with torch.device("meta"):
            model = construct(config, torch.float32)
        positions = getattr(model.config.get_text_config(), "max_position_embeddings", 0)
        positions = max(positions, 0) if isinstance(positions, int) else 0
        words = model.get_input_embeddings()
        tables = [
            layer for layer in model.modules() if isinstance(layer, nn.Embedding) and layer is not words
        ]
        return {
            "class": type(model).__name__,
            "parameter_count": model.num_parameters(),
            "vocabulary": words.weight.shape[0],
            "positions": positions,
            # Some tables of positions start with two unused rows.
            "learned_positions": any(0 <= table.num_embeddings - positions <= 2 for table in tables),
        }

    def build(self, config: Config, dtype: torch.dtype) -> Any:
        if self.purpose == "dry_run":
            from .dry_run import build_on_meta

            model = build_on_meta(functools.partial(construct, config, dtype))
        elif self.purpose == "trial":
            model = construct(config, dtype)
        else:
            # The loop over experts takes any size and float64, which the grouped kernel does not.
            model = self.with_weights(config, dtype, experts_implementation="eager")
        model.config.use_cache = model.config.get_text_config().use_cache = False
        if config["grad_checkpoint"] and self.purpose != "values":
            if not model.supports_gradient_checkpointing:
                raise ContractError(
                    f"{type(model).__name__} has no checkpointing. Give --grad-checkpoint off."
                )
            # The first name replaces the second in transformers 6.
            enable = getattr(model, "activation_checkpointing_enable", None)
            (enable or model.gradient_checkpointing_enable)()
        return model

    def with_weights(self, config: Config, dtype: torch.dtype, **options: Any) -> Any:
        """transformers renames and merges stored tensors as it loads them, so they go through its loader."""
        weights, self.weights = self.weights, {}
        if not weights:
            return construct(config, dtype, **options)
        kind, settings = resolve(config)
        model, report = kind.from_pretrained(
            None,
            config=settings,
            state_dict=weights,
            dtype=dtype,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
            **options,
        )
        faults = [f"there is no tensor {name}" for name in sorted(report["missing_keys"])] + [
            f"{name} has the shape {list(stored)} where the config implies {list(implied)}"
            for name, stored, implied in sorted(report["mismatched_keys"])
        ]
        if faults:
            raise ContractError(
                f"the weights disagree with the config: {faults[0]}. Use the config that was saved with "
                "them, or correct it with --override."
            )
        self.unused_weights = sorted(report["unexpected_keys"])
        return model


def own_loss(model: Any, batch: Tensor) -> Any:
    ids = batch[:, :-1]
    return model(input_ids=ids, labels=ids).loss


def construct(config: Config, dtype: torch.dtype, **options: Any) -> Any:
    kind, settings = resolve(config)
    return kind._from_config(settings, dtype=dtype, **options)


def own_class(config: Config, role: str) -> Any:
    """The repository's class for that role, if it has one and the user lets its code run."""
    reference = (config["model"].get("auto_map") or {}).get(role)
    return get_class_from_dynamic_module(reference, config["code"]) if reference and config["code"] else None


def config_class(config: Config) -> Any:
    model_type = config["model"].get("model_type")
    if kind := own_class(config, "AutoConfig"):
        return kind
    if model_type in transformers.CONFIG_MAPPING:
        return transformers.CONFIG_MAPPING[model_type]
    unknown = f"transformers {transformers.__version__} does not know the model_type {json.dumps(model_type)}"
    if config["model"].get("auto_map"):
        raise ContractError(f"{unknown}, and the model brings its own code. {OWN_CODE}")
    raise ContractError(f"{unknown}. Give a --python with a newer one, or the model's class with --script.")


def named_kernels(value: Any) -> Iterator[str]:
    """A config can name a kernel on the Hub, which transformers would download and run."""
    for key, item in value.items() if isinstance(value, dict) else ():
        if "_implementation" in key and "/" in json.dumps(item):
            yield f"{key} is {json.dumps(item)}"
        yield from named_kernels(item)


def resolve(config: Config) -> tuple[Any, Any]:
    """The model's class, and its config as an object."""
    if not config["code"] and (kernel := next(named_kernels(config["model"]), None)):
        raise ContractError(f"its {kernel}, which is a repository of code. {OWN_CODE}")
    config_class(config)
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/config.json", "w", encoding="utf-8") as file:
            json.dump(config["model"], file)
        reader = own_class(config, "AutoConfig") or transformers.AutoConfig
        settings = reader.from_pretrained(folder, trust_remote_code=False)
    settings.name_or_path = ""
    if kind := own_class(config, "AutoModelForCausalLM"):
        return kind, settings
    kind = causal_class(settings)
    # A model of text and images, whose causal class is its language model alone.
    return kind, settings if isinstance(settings, kind.config_class) else settings.get_text_config()


def causal_class(settings: Any) -> Any:
    """transformers would also make a causal model of a classifier, an encoder, or half of a translator."""
    kind = transformers.MODEL_FOR_CAUSAL_LM_MAPPING.get(type(settings), None)
    name = next(iter(settings.architectures or []), settings.model_type)
    has_other_head = re.search("For(?!CausalLM|ConditionalGeneration)[A-Z]", name) and name != getattr(
        kind, "__name__", ""
    )
    is_encoder = type(settings) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not getattr(
        settings, "is_decoder", False
    )
    if kind is None or has_other_head or is_encoder or getattr(settings, "is_encoder_decoder", False):
        raise ContractError(
            f"{name} is not a causal language model, and only those open without a script. Build it with "
            "--script."
        )
    return kind
