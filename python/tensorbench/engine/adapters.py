# SPDX-License-Identifier: GPL-3.0-or-later
"""Loads a trained PEFT adapter into its base model."""

from __future__ import annotations

import warnings
from typing import Any

from .errors import ContractError
from .lora import INITIALISATION


def with_trained_adapter(model: Any, adapter: dict[str, Any]) -> Any:
    """`adapter` has its "folder" and its "config". Only the adapter's tensors stay trainable."""
    import peft  # It takes seconds, so only a model with an adapter waits for it.

    kind, task = adapter["config"]["peft_type"], adapter["config"].get("task_type")
    if kind not in peft.PEFT_TYPE_TO_CONFIG_MAPPING:
        raise ContractError(f"peft {peft.__version__} does not know the peft_type {kind}.")
    if task not in (None, "CAUSAL_LM"):
        raise ContractError(f"this adapter was trained for {task}, not as a causal language model.")
    warnings.filterwarnings("ignore", r"(?s).*(adapter keys|`base_model_name_or_path`)")
    try:
        settings = peft.PeftConfig.from_peft_type(**adapter["config"])
        # In training mode, a learned prompt would first be initialised with a tokenizer from the Hub.
        settings.inference_mode = settings.is_prompt_learning
        grow_vocabulary(model, peft.load_peft_weights(adapter["folder"], device="cpu"))
        adapted = peft.get_peft_model(model, settings)
        report = adapted.load_adapter(adapter["folder"], "default", is_trainable=True, torch_device="cpu")
        # PEFT saves a resized embedding under a second name too, which it does not load.
        extra = [name for name in report.unexpected_keys if ".modules_to_save." not in name]
        if report.missing_keys or extra:
            raise ValueError(f"it has {extra[0]}" if extra else f"it lacks {report.missing_keys[0]}")
    except (RuntimeError, TypeError, ValueError) as error:
        cause = " ".join(str(error).split())[:400].rstrip(".")
        raise ContractError(
            f"the adapter does not fit its base model ({cause}). Name the model that it was trained on with "
            "--override base_model_name_or_path=MODEL."
        ) from None
    if settings.is_prompt_learning:
        adapted.register_forward_hook(drop_virtual_tokens, with_kwargs=True)
    return adapted


def with_fresh_adapter(model: Any, adapter: dict[str, Any]) -> Any:
    """An untrained adapter with the same settings, for a shallow copy of its base."""
    import peft

    # These name layers and tokens that the copy may lack, or need the base's own weights.
    dropped = (
        "layers_to_transform",
        "layers_pattern",
        "layer_replication",
        "trainable_token_indices",
        *INITIALISATION,
    )
    try:
        settings = peft.PeftConfig.from_peft_type(
            **{k: v for k, v in adapter["config"].items() if k not in dropped}
        )
        settings.inference_mode, settings.base_model_name_or_path = False, None
        if settings.is_prompt_learning:
            raise ValueError("a learned prompt has the sizes of its base")
        return peft.get_peft_model(model, settings)
    except (KeyError, TypeError, ValueError) as error:
        raise ContractError(
            f"the adapter does not fit a shallow copy ({error}). Check its base alone."
        ) from None


def grow_vocabulary(model: Any, weights: dict[str, Any]) -> None:
    """An adapter that was trained with added tokens holds the whole of the larger embedding."""
    table = model.get_input_embeddings()
    path = next(name for name, layer in model.named_modules() if layer is table)
    for name, tensor in weights.items():
        is_table = name.endswith((f".{path}.weight", f".{path}.base_layer.weight"))
        if is_table and len(tensor) != len(table.weight):
            model.resize_token_embeddings(len(tensor), mean_resizing=False)
            return


def drop_virtual_tokens(_model: Any, arguments: Any, keywords: Any, output: Any) -> None:
    ids = arguments[0] if arguments else keywords["input_ids"]
    output.logits = output.logits[:, -ids.shape[1] :]
