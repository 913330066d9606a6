# SPDX-License-Identifier: GPL-3.0-or-later
"""The source for models without a script: any causal language model of `transformers`."""

from __future__ import annotations

import functools
import json
import tempfile
from typing import Any

import torch
import transformers
from torch import Tensor, nn
from transformers.dynamic_module_utils import get_class_from_dynamic_module

from .adapters import with_trained_adapter
from .errors import ContractError
from .source import Config, Source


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
            values: Config = json.loads(kind().to_json_string(use_diff=False))
        except (TypeError, ValueError):  # A config that wraps other configs may have no defaults.
            values = {}
        return values | {alias: values.get(key) for alias, key in kind.attribute_map.items()}

    def describe(self, config: Config, overridden: list[list[str]]) -> dict[str, Any]:
        for path in overridden:
            require_effect(config, path)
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
            "ignored_kernels": without_kernels(config["model"])[1],
            "parameter_count": model.num_parameters(),
            "vocabulary": words.weight.shape[0],
            "positions": positions,
            # Some tables of positions start with two unused rows.
            "learned_positions": any(0 <= table.num_embeddings - positions <= 2 for table in tables),
        }

    def build(self, config: Config, dtype: torch.dtype) -> Any:
        model: Any
        if self.purpose == "dry_run":
            from .dry_run import build_on_meta

            model = build_on_meta(functools.partial(construct, config, dtype))
            for layer in model.modules():
                # Dynamic RoPE reads the positions to choose its frequencies, which take no more memory.
                if getattr(layer, "rope_type", None) == "dynamic":
                    layer.rope_type = "default"
        elif self.purpose == "trial":
            model = construct(config, dtype)
        else:
            # The loop over experts takes any size and float64, which the grouped kernel does not.
            model = self.with_weights(config, dtype, experts_implementation="eager")
        if model.config.get_text_config() is not model.config:
            # Text does not reach a tower for images or sound.
            model.requires_grad_(False)
            for part in (model.get_decoder(), model.get_input_embeddings(), model.get_output_embeddings()):
                part.requires_grad_(True)
        model.config.use_cache = model.config.get_text_config().use_cache = False
        if config["grad_checkpoint"] and self.purpose != "values":
            if not model.supports_gradient_checkpointing:
                raise ContractError(
                    f"{type(model).__name__} has no checkpointing. Give --grad-checkpoint off."
                )
            # The first name replaces the second in transformers 6.
            enable = getattr(model, "activation_checkpointing_enable", None)
            (enable or model.gradient_checkpointing_enable)()
        if "adapter" in config and self.purpose != "values":
            raise ContractError("an adapter's training step cannot be sized. Give its base model.")
        return with_trained_adapter(model, config["adapter"]) if "adapter" in config else model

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
        raise ContractError(
            f"{unknown}, and the model brings its own code. Read it, then give --trust-remote-code."
        )
    raise ContractError(f"{unknown}. Give a --python with a newer one, or the model's class with --script.")


def without_kernels(document: Config) -> tuple[Config, list[str]]:
    """Drops and lists the kernels that a config names. transformers would fetch their code from the Hub."""
    kept, dropped = {}, []
    for key, value in document.items():
        if "_implementation" in key and value not in (None, True, False, "eager", "sdpa"):
            dropped.append(f"{key}: {value}")
        elif isinstance(value, dict):
            kept[key], inner = without_kernels(value)
            dropped += inner
        else:
            kept[key] = value
    return kept, dropped


def require_effect(config: Config, path: list[str]) -> None:
    """Where a config has two keys for one number, transformers lets one of them win in silence."""
    wanted, used = config["model"], settings_of(config)
    for key in path:
        wanted = wanted.get(key) if isinstance(wanted, dict) else None
        rope = getattr(used, "rope_parameters", None) or {}
        used = used.get(key) if isinstance(used, dict) else rope.get(key, getattr(used, key, None))
    if isinstance(wanted, (int, float)) and isinstance(used, (int, float)) and wanted != used:
        raise ContractError(
            f"--override {'.'.join(path)} has no effect, because another key sets it to {used}. "
            "Override that key."
        )


def settings_of(config: Config) -> Any:
    """The config as an object. It goes through a file, since only that path converts older spellings."""
    config_class(config)
    with tempfile.TemporaryDirectory() as folder:
        with open(f"{folder}/config.json", "w", encoding="utf-8") as file:
            json.dump(without_kernels(config["model"])[0], file)
        reader = own_class(config, "AutoConfig") or transformers.AutoConfig
        settings = reader.from_pretrained(folder, trust_remote_code=False)
    settings.name_or_path = ""
    return settings


def resolve(config: Config) -> tuple[Any, Any]:
    """The model's class and its settings."""
    settings = settings_of(config)
    if kind := own_class(config, "AutoModelForCausalLM"):
        return kind, settings
    kind = causal_class(settings)
    # The causal class of a model of text and images may be its language model alone.
    return kind, settings if isinstance(settings, kind.config_class) else settings.get_text_config()


def causal_class(settings: Any) -> Any:
    """AutoModelForCausalLM would also accept a classifier, an encoder, or half of an encoder-decoder."""
    name = next(iter(settings.architectures or []), "")
    kind = transformers.MODEL_FOR_CAUSAL_LM_MAPPING.get(type(settings), None)
    if name.endswith("ForConditionalGeneration") and hasattr(settings, "text_config"):
        kind = transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING.get(type(settings), kind)
    family = type(settings).__name__.removesuffix("Config")
    has_causal_head = name in ("", getattr(kind, "__name__", ""), f"{family}Model") or name.endswith(
        ("ForCausalLM", "LMHeadModel")
    )
    is_encoder = type(settings) in transformers.MODEL_FOR_MASKED_LM_MAPPING and not getattr(
        settings, "is_decoder", False
    )
    if kind is None or not has_causal_head or is_encoder or getattr(settings, "is_encoder_decoder", False):
        raise ContractError(
            f"{name or family} is not a causal language model, and only those open without a script. Build "
            "it with --script."
        )
    return kind
