# SPDX-License-Identifier: GPL-3.0-or-later
"""The source for models without a script: those of `transformers`."""

from __future__ import annotations

import importlib
import json
import tempfile
from collections.abc import Iterator
from typing import Any

import torch
import torch._dynamo  # In older releases this import fails once the default device is meta.
import transformers
from torch import Tensor
from transformers.dynamic_module_utils import get_class_from_dynamic_module

from . import depth, shallow, tasks
from .adapters import with_fresh_adapter, with_trained_adapter
from .attention import attentions_of, choose_attention
from .errors import ContractError
from .meta_build import model_of
from .positions import describe_positions
from .quantization import is_experts
from .releases import release_of
from .source import Config, LibrarySource


class TransformersSource(LibrarySource):
    """`config["code"]` is the model's folder, if its code may run. `config["depth"]` cuts its layers."""

    def __init__(self) -> None:
        super().__init__()
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()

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

        def on_meta(layers: int | None = None) -> Any:
            with torch.device("meta"):
                return construct({**config, "depth": layers}, torch.float32)

        model, head = on_meta(), resolve(config)[2]
        sample = tasks.sample_for(head, model.config, 0, config["image_size"])
        return {
            "class": type(model).__name__,
            "ignored_kernels": without_kernels(config["model"])[1],
            "parameter_count": model.num_parameters(),
            "task": head.task,
            "image_size": sample.image_size,
            "audio_frames": sample.audio_frames,
            "most_tokens": tasks.most_tokens(head, model.config),
            "attentions": attentions_of(model),
            "has_fused_experts": any(map(is_experts, model.modules())),
            "repetition": depth.find_repetition(model, on_meta),
            **({} if head.task in ("image", "contrastive", "speech") else describe_text(model)),
        }

    def smaller_configs(self, config: Config) -> Iterator[tuple[Config, list[str]]]:
        with torch.device("meta"):
            model = construct(config, torch.float32)
        settings, tokens = settings_of(config), max(1024, 2 * config["seq"])
        side = tasks.sample_for(resolve(config)[2], settings, 0, None).image_size
        patch = getattr(tasks.vision_settings(settings), "patch_size", None)
        small_side = 4 * patch if isinstance(patch, int) and patch > 8 else 64
        for changes in shallow.smaller_settings(settings, model, tokens):
            smaller, described = {**config, "shallow": changes}, shallow.describe(settings, changes)
            smaller["vocab_size"] = min(config["vocab_size"], tokens)
            if small_side < side:
                yield {**smaller, "image_size": small_side}, [*described, f"image size {side} → {small_side}"]
            yield smaller, described

    def build(self, config: Config, dtype: torch.dtype) -> Any:
        """For sizing, an untrained LoRA stands for the adapter."""
        model = super().build(config, dtype)
        if "adapter" not in config or self.purpose != "values":
            return model
        return (with_fresh_adapter if "shallow" in config else with_trained_adapter)(model, config["adapter"])

    def construct(self, config: Config, dtype: torch.dtype) -> Any:
        if self.purpose != "values":
            return construct(config, dtype)
        # The loop over experts takes any size and float64, which the grouped kernel does not.
        return self.with_weights(config, dtype, experts_implementation="eager")

    def prepare(self, model: Any, config: Config) -> None:
        head, text = resolve(config)[2], model.config.get_text_config()
        if make_batch := head.make_batch:
            sample = tasks.sample_for(head, model.config, config["seq"], config["image_size"])
            self.functions = {
                "make_batch": lambda size, _: make_batch(sample, size),
                "loss": lambda model, batch: model(**batch),
            }
        else:
            # A dry run or a trial takes the library's own loss, as Trainer does.
            self.functions = {} if self.purpose == "values" else {"loss": own_loss}
            if text is not model.config:
                # Text does not reach a tower for images or sound.
                model.requires_grad_(False)
                for part in (
                    model.get_decoder(),
                    model.get_input_embeddings(),
                    model.get_output_embeddings(),
                ):
                    part.requires_grad_(True)
        if head.task == "classify" and getattr(text, "pad_token_id", None) is None:
            text.pad_token_id = 0  # A decoder finds each text's last token by it.
        if hasattr(model, "set_default_language") and not text.default_language:
            model.set_default_language(text.languages[0])  # Every language's adapters have the same size.
        if head.task in ("seq2seq", "speech"):
            for key in ("decoder_start_token_id", "pad_token_id"):  # The labels are shifted with these.
                if getattr(model.config, key, None) is None:
                    setattr(model.config, key, 0)
        is_trainer = self.recipe.loop == "trainer" and self.recipe.phase != "generate"
        if release_of(transformers) < [5]:
            assume_attention_mask(is_trainer)
        elif is_trainer:  # Before transformers 5, Trainer leaves the cache on.
            model.config.use_cache = text.use_cache = False
        if self.recipe.attention:
            choose_attention(model, self.recipe)
        if config["grad_checkpoint"] and self.purpose != "values" and model.supports_gradient_checkpointing:
            # The first name replaces the second in transformers 6.
            enable = getattr(model, "activation_checkpointing_enable", None)
            (enable or model.gradient_checkpointing_enable)()

    def with_weights(self, config: Config, dtype: torch.dtype, **options: Any) -> Any:
        """transformers renames and merges stored tensors as it loads them, so they go through its loader."""
        weights, self.weights = self.weights, {}
        if not weights:
            return construct(config, dtype, **options)
        kind, settings, _ = resolve(config)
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


def assume_attention_mask(is_given: bool) -> None:
    """Without an attention_mask or a cache, transformers 4 assumes packed sequences, and builds a mask that
    rules out the flash kernel. Trainer's batches have an attention_mask, and ours have none."""
    masking: Any = importlib.import_module("transformers.masking_utils")
    original = vars(masking).setdefault("own_packed_sequence_indices", masking.find_packed_sequence_indices)
    masking.find_packed_sequence_indices = (lambda _: None) if is_given else original


def describe_text(model: Any) -> dict[str, Any]:
    return {"vocabulary": model.get_input_embeddings().weight.shape[0], **describe_positions(model)}


def own_loss(model: Any, batch: Tensor) -> Any:
    ids = batch[:, :-1].contiguous()  # Some models flatten their inputs as views.
    return model(input_ids=ids, labels=ids)


def construct(config: Config, dtype: torch.dtype, **options: Any) -> Any:
    kind, settings, _ = resolve(config)
    return model_of(kind, settings, dtype=dtype, **options)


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


def resolve(config: Config) -> tuple[Any, Any, tasks.Head]:
    """The model's class, its settings and its head."""
    settings = settings_of(config)
    shallow.apply(settings, config.get("shallow", {}))
    if config.get("depth"):
        depth.cut(settings, config["depth"])
    if config["image_size"] and hasattr(vision := tasks.vision_settings(settings), "image_size"):
        vision.image_size = config["image_size"]
    if config["task"] in ("", "causal-lm") and (kind := own_class(config, "AutoModelForCausalLM")):
        return kind, settings, tasks.CAUSAL
    head, kind = tasks.find_head(settings, config["task"])
    # The causal class of a model of text and images may be its language model alone.
    return kind, settings if isinstance(settings, kind.config_class) else settings.get_text_config(), head
