# SPDX-License-Identifier: GPL-3.0-or-later
"""What defines a model and its training step: a user's script, or a library."""

from __future__ import annotations

import abc
import contextlib
import functools
import importlib.machinery
import importlib.util
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, Literal

import torch

from . import meta_build
from .attention import choose_attention
from .errors import ContractError
from .layers import is_transformers_model
from .recipe import Recipe, RecipeError

Config = dict[str, Any]

FUNCTIONS = ("build", "make_batch", "loss", "make_optimizer", "train_step")


class Source(abc.ABC):
    #: A library's build() heeds its dtype, and its batches have one shape. A script promises neither.
    is_library = True

    def __init__(self) -> None:
        self.purpose: Literal["values", "trial", "dry_run"] = "values"
        #: For the next build().
        self.recipe, self.device = Recipe(), torch.device("cpu")
        self.globals: dict[str, Any] = {}
        self.functions: dict[str, Callable[..., Any]] = {}
        #: Tensors for the next build() of a source that loads weights itself, and those that it left over.
        self.weights: dict[str, torch.Tensor] = {}
        self.unused_weights: list[str] = []

    def load(self, ranks: int = 1) -> None:  # noqa: B027
        """Called before the first build, and again to start afresh."""

    def dry_run_context(self, hidden: Callable[[Any], Any]) -> contextlib.AbstractContextManager[Any]:
        """`hidden` wraps a function whose allocations are no part of the step."""
        return contextlib.nullcontext()

    @abc.abstractmethod
    def build(self, config: Config, dtype: torch.dtype) -> Any: ...

    def defines(self, name: str) -> bool:
        return name in self.functions

    def call(self, name: str, *arguments: Any) -> Any:
        return self.functions[name](*arguments)


class LibrarySource(Source):
    """`config["model"]` is the model's config."""

    #: The most parameters that a shallow copy is built with.
    LARGEST_COPY = 400_000_000

    def build(self, config: Config, dtype: torch.dtype) -> Any:
        construct = functools.partial(self.construct, config, dtype)
        if self.purpose == "dry_run" or self.recipe.quantize:
            model = meta_build.on_meta(construct)
            if not self.recipe.quantize:  # Quantisation loads the tensors one by one.
                meta_build.materialise(model, self.device)
        else:
            # A trial draws its weights on the device. Elsewhere, a seed's values must not depend on it.
            with self.device if self.purpose == "trial" else contextlib.nullcontext():
                model = construct()
        self.prepare(model, config)
        return model

    @abc.abstractmethod
    def construct(self, config: Config, dtype: torch.dtype) -> Any: ...

    @abc.abstractmethod
    def smaller_configs(self, config: Config) -> Iterator[tuple[Config, list[str]]]:
        """Candidates for a shallow copy, from the smallest, each with a description of its changes."""

    @abc.abstractmethod
    def prepare(self, model: Any, config: Config) -> None:
        """Readies the model for training, and fills `functions`."""


class Script(Source):
    is_library = False

    def __init__(self, path: str) -> None:
        super().__init__()
        self.path = path

    def load(self, ranks: int = 1) -> None:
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
        self.text = source.decode(errors="replace")
        if self.purpose == "dry_run" and self.is_distributed():
            from .distributed import imitate_launcher

            imitate_launcher(ranks)
        exec(compile(source, self.path, "exec", dont_inherit=True), vars(module))
        functions = {key: value for key in FUNCTIONS if callable(value := getattr(module, key, None))}
        if "build" not in functions:
            raise ContractError(
                "there is no build(config). Define it, and return the model from it. "
                "To size a training program as it is, use batch --command."
            )
        self.globals, self.functions = vars(module), functions

    def build(self, config: Config, dtype: torch.dtype) -> Any:
        model = self.call("build", config)
        if self.recipe.attention:
            if not is_transformers_model(model):
                raise RecipeError("--attention applies to models of transformers and timm. Leave it out.")
            choose_attention(model, self.recipe)
        return model

    def is_distributed(self) -> bool:
        return "distributed" in self.text or "fully_shard" in self.text

    @contextlib.contextmanager
    def dry_run_context(self, hidden: Callable[[Any], Any]) -> Iterator[None]:
        with meta_build.without_pretrained_weights(self.text), contextlib.ExitStack() as stack:
            if self.is_distributed():
                from .distributed import without_whole_tensors

                stack.enter_context(without_whole_tensors(hidden))
            yield
