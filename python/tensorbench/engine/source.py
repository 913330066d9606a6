# SPDX-License-Identifier: GPL-3.0-or-later
"""What defines a model and its training step: a user's script, or a library."""

from __future__ import annotations

import abc
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Callable
from typing import Any, Literal

import torch

from .errors import ContractError

Config = dict[str, Any]

FUNCTIONS = ("build", "make_batch", "loss", "make_optimizer", "train_step")


class Source(abc.ABC):
    #: Whether build() heeds its dtype. Otherwise the model is cast afterwards.
    builds_in_type = True

    def __init__(self) -> None:
        self.purpose: Literal["values", "trial", "dry_run"] = "values"
        self.globals: dict[str, Any] = {}
        self.functions: dict[str, Callable[..., Any]] = {}
        #: Tensors for the next build() of a source that loads weights itself, and those that it left over.
        self.weights: dict[str, torch.Tensor] = {}
        self.unused_weights: list[str] = []

    @abc.abstractmethod
    def load(self) -> None:
        """Fills `functions`. Called before the first build, and again to start afresh."""

    @abc.abstractmethod
    def build(self, config: Config, dtype: torch.dtype) -> Any: ...

    def defines(self, name: str) -> bool:
        return name in self.functions

    def call(self, name: str, *arguments: Any) -> Any:
        return self.functions[name](*arguments)


class Script(Source):
    builds_in_type = False

    def __init__(self, path: str) -> None:
        super().__init__()
        self.path = path

    def load(self) -> None:
        # Use the file's own name where it is free, so that a sibling that imports the script gets this copy.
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
        self.globals, self.functions = vars(module), functions

    def build(self, config: Config, dtype: torch.dtype) -> Any:
        return self.call("build", config)
