# SPDX-License-Identifier: GPL-3.0-or-later
"""A user's model script, with the defaults for the functions that it leaves out."""

from __future__ import annotations

import contextlib
import copy
import importlib.machinery
import importlib.util
import os
import random
import sys
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import Any

with warnings.catch_warnings():
    warnings.filterwarnings("ignore", "Failed to initialize NumPy")
    import torch
from torch import Tensor, nn

Config = dict[str, Any]
OptimizerFactory = Callable[[list[nn.Parameter]], torch.optim.Optimizer]

FUNCTIONS = ("build", "make_batch", "loss", "make_optimizer", "train_step")


class ContractError(Exception):
    """The script breaks the contract. Shown without a traceback, after the script's name."""


class Script:
    """The file, which runs on first use."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.globals: dict[str, Any] = {}
        self._functions: dict[str, Callable[..., Any]] | None = None

    def load(self) -> dict[str, Callable[..., Any]]:
        """Runs the file, again if need be, so that its globals start afresh."""
        # Under its own name, a sibling that imports the script gets this copy. That name may be taken.
        name = os.path.splitext(os.path.basename(self.path))[0]
        holder = getattr(sys.modules.get(name), "__file__", None if name in sys.modules else self.path)
        if not name.isidentifier() or holder != self.path:
            name = "model_script"
        loader = importlib.machinery.SourceFileLoader(name, self.path)
        spec = importlib.util.spec_from_file_location(name, self.path, loader=loader)
        assert spec is not None
        module = sys.modules[name] = importlib.util.module_from_spec(spec)
        with open(self.path, "rb") as file:
            source = file.read()
        if source.startswith((b"\xff\xfe", b"\xfe\xff")):
            source = source.decode("utf-16").encode()
        if b"\0" in source:
            raise ContractError("this is not Python source. Give --script a file that defines build(config).")
        exec(compile(source, self.path, "exec", dont_inherit=True), vars(module))
        functions = {key: value for key in FUNCTIONS if callable(value := getattr(module, key, None))}
        if "build" not in functions:
            raise ContractError("there is no build(config). Define it, and return the model from it.")
        self.globals, self._functions = vars(module), functions
        return functions

    def function(self, name: str) -> Callable[..., Any] | None:
        return (self._functions or self.load()).get(name)

    def defines(self, name: str) -> bool:
        return self.function(name) is not None

    def call(self, name: str, *arguments: Any) -> Any:
        function = self.function(name)
        assert function is not None
        return function(*arguments)


class Instance:
    """One built model. `precision` is fp32 (as built), bf16 or amp."""

    def __init__(self, script: Script, config: Config, device: str = "auto", precision: str = "fp32") -> None:
        self.script = script
        self.config: Config = {"grad_checkpoint": False, **copy.deepcopy(config)}
        self.device = choose_device(device)
        self.precision = precision
        self.has_own_step = script.defines("train_step")
        self.optimizer: torch.optim.Optimizer | None = None
        #: An nn.Module, or with train_step any object.
        self.model: Any = script.call("build", self.config)
        if self.has_own_step:
            return
        if not isinstance(self.model, nn.Module):
            raise ContractError(
                f"build(config) returned {type(self.model).__name__}. Return an nn.Module, "
                "or define train_step(model, batch) for a trainer object."
            )
        if any(tensor.device != self.device for tensor in (*self.model.parameters(), *self.model.buffers())):
            self.model.to(self.device)
        if precision == "bf16":
            self.model.to(torch.bfloat16)
        self.model.train()

    def modules(self) -> dict[str, nn.Module]:
        """The outermost modules, by their path in a trainer object. A plain module has the path ""."""
        found = dict(find_within(self.model, nn.Module))
        inner = {id(part) for module in found.values() for part in module.modules() if part is not module}
        return {path: module for path, module in found.items() if id(module) not in inner}

    def named_parameters(self) -> dict[str, nn.Parameter]:
        """Tied tensors appear once."""
        unique: dict[int, tuple[str, nn.Parameter]] = {}
        for path, module in self.modules().items():
            for name, parameter in module.named_parameters(prefix=path):
                unique.setdefault(id(parameter), (name, parameter))
        return dict(unique.values())

    def make_batch(self, size: int) -> Any:
        if not self.script.defines("make_batch"):
            return self.place(torch.randint(self.vocabulary(), (size, int(self.config["seq"]) + 1)))
        return self.place(self.script.call("make_batch", size, self.config))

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
        cast = self.precision == "bf16"
        return map_tensors(
            batch, lambda t: t.to(self.device, torch.bfloat16 if cast and t.is_floating_point() else t.dtype)
        )

    def autocast(self) -> contextlib.AbstractContextManager[Any]:
        if self.precision != "amp" or self.has_own_step:
            return contextlib.nullcontext()
        return torch.autocast(self.device.type, torch.bfloat16)

    def loss(self, batch: Any) -> Tensor:
        with self.autocast():
            if self.script.defines("loss"):
                loss = pick(self.script.call("loss", self.model, batch), "loss")
            else:
                loss = next_token_loss(self.model, batch)
        if not isinstance(loss, Tensor) or loss.numel() != 1:
            raise ContractError(
                f"loss(model, batch) returned {kind_of(loss)}. Return a tensor of one number."
            )
        return loss

    def make_optimizer(self, default: OptimizerFactory) -> None:
        """The script's optimizer, else `default`. With train_step alone there is none to make."""
        if self.script.defines("make_optimizer"):
            self.optimizer = self.script.call("make_optimizer", self.model, self.config)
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
            return self.script.call("train_step", self.model, batch)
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


def next_token_loss(model: Any, batch: Any) -> Tensor:
    if not is_token_matrix(batch):
        raise ContractError(
            f"make_batch(size, config) returned {kind_of(batch)}, not token ids of shape [size, seq + 1]. "
            "Define loss(model, batch) for such batches."
        )
    logits = logits_of(model, batch[:, :-1]).flatten(0, 1)
    precise = logits.to(torch.promote_types(logits.dtype, torch.float32))
    return nn.functional.cross_entropy(precise, batch[:, 1:].flatten().long())


def map_tensors(value: Any, change: Callable[[Tensor], Any]) -> Any:
    """A copy of nested tuples, lists, dicts and dataclasses with every tensor changed."""
    if isinstance(value, Tensor):
        return change(value)
    if isinstance(value, Mapping):
        changed: Any = dict(value) if not hasattr(value, "__setitem__") else copy.copy(value)
        for key, item in value.items():
            changed[key] = map_tensors(item, change)
        return changed
    if isinstance(value, tuple) and hasattr(value, "_fields"):
        return type(value)(*(map_tensors(item, change) for item in value))
    if type(value) in (tuple, list):
        return type(value)(map_tensors(item, change) for item in value)
    if hasattr(type(value), "__dataclass_fields__"):
        changed = copy.copy(value)
        for field in value.__dataclass_fields__:
            object.__setattr__(changed, field, map_tensors(getattr(value, field), change))
        return changed
    return value


def tensors_in(value: Any) -> list[Tensor]:
    found: list[Tensor] = []

    def note(tensor: Tensor) -> Tensor:
        found.append(tensor)
        return tensor

    map_tensors(value, note)
    return found


def find_within(root: Any, kind: type, depth: int = 3) -> Iterator[tuple[str, Any]]:
    """Instances of `kind` among an object's attributes and containers, with their paths, nearest first."""
    seen: set[int] = set()
    level: list[tuple[str, Any]] = [("", root)]
    for _ in range(depth + 1):
        deeper: list[tuple[str, Any]] = []
        for path, value in level:
            if id(value) in seen:
                continue
            seen.add(id(value))
            if isinstance(value, kind):
                yield path, value
            else:
                deeper += [(f"{path}.{key}".lstrip("."), item) for key, item in members(value)]
        level = deeper


def members(value: Any) -> Iterable[tuple[Any, Any]]:
    most = 1000  # A longer container is data.
    if isinstance(value, dict):
        return value.items() if len(value) <= most else ()
    if isinstance(value, (tuple, list)):
        return enumerate(value) if len(value) <= most else ()
    if isinstance(value, (type, type(sys), Tensor)):
        return ()
    return getattr(value, "__dict__", {}).items()
