# SPDX-License-Identifier: GPL-3.0-or-later
"""A built model, with the defaults for the functions that its source leaves out."""

from __future__ import annotations

import contextlib
import copy
import random
import sys
from collections.abc import Callable, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from . import quantization
from .errors import ContractError
from .fused_loss import fused_loss
from .lora import add_lora
from .nested import find_within, map_tensors
from .recipe import Recipe, RecipeError
from .source import Config, Source

PLAIN_RECIPE = Recipe()
OptimizerFactory = Callable[[list[nn.Parameter]], torch.optim.Optimizer]


class Instance:
    """One built model. With fp32 precision, a script's model keeps the types that it was built with."""

    def __init__(
        self,
        source: Source,
        config: Config,
        device: str = "auto",
        recipe: Recipe = PLAIN_RECIPE,
        mark: Callable[[str], None] = lambda _: None,
    ) -> None:
        """`mark` hears of each stage of loading."""
        self.source = source
        self.config: Config = {"grad_checkpoint": False, **copy.deepcopy(config)}
        self.device = choose_device(device)
        self.recipe = source.recipe = recipe
        source.device = self.device
        self.preallocated_bytes = 0
        self.has_own_step = source.defines("train_step")
        self.optimizer: torch.optim.Optimizer | None = None
        #: An nn.Module, or with train_step any object.
        self.model: Any = source.build(self.config, recipe.weight_type)
        self.require_recipe_applies()
        if self.has_own_step:
            return
        if not isinstance(self.model, nn.Module):
            raise ContractError(
                f"build(config) returned {type(self.model).__name__}. Return an nn.Module, "
                "or define train_step(model, batch) for a trainer object."
            )
        if recipe.quantize:
            self.preallocated_bytes = quantization.load(self.model, recipe, self.device, mark)
        if any(tensor.device != self.device for tensor in (*self.model.parameters(), *self.model.buffers())):
            self.model.to(self.device)
        if recipe.weight_type != torch.float32 and not (source.is_library or recipe.quantize):
            self.model.to(recipe.weight_type)
        if recipe.lora_rank:
            add_lora(
                self.model, recipe, config.get("adapter", {}).get("config", {}) if source.is_library else {}
            )
        self.model.train(recipe.phase == "train")

    def require_recipe_applies(self) -> None:
        recipe = self.recipe
        given = {
            "--lora": recipe.lora_rank,
            "--quantize": recipe.quantize,
            "--fused-loss": recipe.fused_loss,
            "--loop": recipe.loop != "trainer",
            "--phase": recipe.phase != "train",
        }
        if self.has_own_step and (flag := next((flag for flag, value in given.items() if value), None)):
            raise RecipeError(
                f"{flag} cannot change a train_step. Leave it out, or define loss(model, batch) instead."
            )
        if recipe.fused_loss and not self.source.is_library and self.source.defines("loss"):
            raise RecipeError("--fused-loss cannot replace the script's own loss. Leave out one of them.")
        if recipe.fused_loss and self.source.is_library and self.source.defines("make_batch"):
            raise RecipeError("--fused-loss applies to causal language models. Leave it out.")
        if recipe.phase == "generate" and not getattr(self.model, "can_generate", lambda: False)():
            raise RecipeError(f"{type(self.model).__name__} does not generate text. Use --phase eval.")

    def modules(self) -> dict[str, nn.Module]:
        """The outermost modules, by their path in a trainer object. A plain module has the path ""."""
        found = dict(find_within(self.model, nn.Module))
        inner = {id(part) for module in found.values() for part in module.modules() if part is not module}
        return {path: module for path, module in found.items() if id(module) not in inner}

    def layers(self) -> dict[str, nn.Module]:
        """Every module, by its path. One that has several paths appears once."""
        return {
            name: layer
            for path, module in self.modules().items()
            for name, layer in module.named_modules(prefix=path)
        }

    def named_parameters(self) -> dict[str, nn.Parameter]:
        """Tied tensors appear once."""
        unique: dict[int, tuple[str, nn.Parameter]] = {}
        for path, module in self.modules().items():
            for name, parameter in module.named_parameters(prefix=path):
                unique.setdefault(id(parameter), (name, parameter))
        return dict(unique.values())

    def make_batch(self, size: int) -> Any:
        if not self.source.defines("make_batch"):
            return self.place(torch.randint(self.vocabulary(), (size, int(self.config["seq"]) + 1)))
        return self.place(self.draw_batch(size))

    def draw_batch(self, size: int) -> Any:
        return self.source.call("make_batch", size, self.config)

    def vocabulary(self) -> int:
        """From the config, else from the model's first embedding table."""
        if "vocab_size" in self.config:
            return int(self.config["vocab_size"])
        for module in self.modules().values():
            for part in module.modules():
                if isinstance(part, nn.Embedding):
                    return part.num_embeddings
        raise ContractError(
            "the vocabulary is unknown. Give --override vocab_size=N, or define make_batch(size, config)."
        )

    def place(self, batch: Any) -> Any:
        """Gives a batch the model's device and precision, unless train_step sees to them."""
        if self.has_own_step:
            return batch
        dtype = torch.float32 if self.recipe.quantize and self.recipe.upcasts else self.recipe.weight_type
        cast = dtype != torch.float32
        return map_tensors(
            batch, lambda t: t.to(self.device, dtype if cast and t.is_floating_point() else t.dtype)
        )

    def autocast(self) -> contextlib.AbstractContextManager[Any]:
        if not self.recipe.autocasts or self.has_own_step:
            return contextlib.nullcontext()
        return torch.autocast(self.device.type, self.recipe.compute_type)

    def forward(self, batch: Any) -> Any:
        """The loss, or an output that holds it among other things."""
        with self.autocast():
            if self.recipe.fused_loss:
                return fused_loss(self.model, require_tokens(batch)[:, :-1], self.recipe.compute_type)
            if self.source.defines("loss"):
                return self.source.call("loss", self.model, batch)
            return next_token_loss(self.model, batch)

    def loss(self, batch: Any) -> Tensor:
        return loss_in(self.forward(batch))

    def make_optimizer(self, default: OptimizerFactory) -> None:
        """The script's optimizer, else `default`. With train_step alone there is none to make."""
        if self.source.defines("make_optimizer"):
            self.optimizer = self.source.call("make_optimizer", self.model, self.config)
            if not self.has_own_step and not hasattr(self.optimizer, "step"):
                raise ContractError(
                    f"make_optimizer(model, config) returned {kind_of(self.optimizer)}. Return the optimizer."
                )
        elif not self.has_own_step:
            trainable = [parameter for parameter in self.model.parameters() if parameter.requires_grad]
            if not trainable:
                raise ContractError("the model has no trainable parameters. Leave some with requires_grad.")
            self.optimizer = default(trainable)

    def train_step(self, batch: Any) -> Any:
        """After make_optimizer(). Returns the loss, or whatever the script's train_step returns."""
        if self.has_own_step:
            return self.source.call("train_step", self.model, batch)
        assert self.optimizer is not None
        loss = self.loss(batch)
        if loss.requires_grad:
            loss.backward()
        self.optimizer.step()
        self.model.zero_grad(set_to_none=True)
        return loss.detach()


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    if name.startswith("cuda") and not torch.cuda.is_available():
        raise ContractError(
            f"the PyTorch of {sys.executable} finds no GPU. Use --device cpu, or another --python."
        )
    return torch.device(f"cuda:{torch.cuda.current_device()}" if name == "cuda" else name)


def seed_everything(seed: int) -> None:
    torch.manual_seed(seed)
    random.seed(seed)
    if "numpy" in sys.modules and hasattr(sys.modules["numpy"], "random"):
        sys.modules["numpy"].random.seed(seed % 2**32)


def pick(result: Any, field: str) -> Any:
    """The field of an output object or a dict, or the first item of a tuple."""
    if isinstance(result, Mapping):
        return result.get(field, result)
    if isinstance(result, (tuple, list)) and result and not hasattr(result, field):
        return result[0]
    return getattr(result, field, result)


def kind_of(value: Any) -> str:
    return f"a tensor of shape {list(value.shape)}" if isinstance(value, Tensor) else type(value).__name__


def loss_in(output: Any) -> Tensor:
    loss = pick(output, "loss")
    if not isinstance(loss, Tensor) or loss.numel() != 1:
        raise ContractError(f"loss(model, batch) returned {kind_of(loss)}. Return a tensor of one number.")
    return loss


def is_token_matrix(value: Any) -> bool:
    return isinstance(value, Tensor) and value.dim() == 2 and value.dtype in (torch.int64, torch.int32)


def logits_of(model: Any, ids: Tensor) -> Tensor:
    logits = pick(model(ids), "logits")
    if not isinstance(logits, Tensor) or logits.dim() != 3 or logits.shape[:2] != ids.shape:
        raise ContractError(
            f"for ids of shape {list(ids.shape)} the model gave {kind_of(logits)}. Return logits of shape "
            "[rows, positions, vocabulary], or define make_batch(size, config) and loss(model, batch)."
        )
    return logits


def require_tokens(batch: Any) -> Any:
    if not is_token_matrix(batch):
        raise ContractError(
            f"make_batch(size, config) returned {kind_of(batch)}, not token ids of shape [size, seq + 1]. "
            "Define loss(model, batch) for such batches."
        )
    return batch


def next_token_loss(model: Any, batch: Any) -> dict[str, Tensor]:
    logits = logits_of(model, require_tokens(batch)[:, :-1]).flatten(0, 1)
    precise = logits.to(torch.promote_types(logits.dtype, torch.float32))
    return {"loss": nn.functional.cross_entropy(precise, batch[:, 1:].flatten().long()), "logits": logits}
