# SPDX-License-Identifier: GPL-3.0-or-later
"""The primitives behind core/model/model.h. What to conclude from them is decided in C++."""

from __future__ import annotations

import contextlib
import ctypes
import math
from collections.abc import Iterator
from typing import Any, cast

import torch
from torch import Tensor, nn

from . import sensitivity, shallow, wiring
from .errors import ContractError, describe
from .float64 import Float64Mode, convert_to_float64
from .instance import Instance, logits_of, pick, seed_everything
from .nested import find_within, map_tensors
from .optimizers import Adam, OptimizerWatch
from .source import Config, LibrarySource, Source
from .token_layout import TokenLayout
from .watch import ForwardWatch, GradientWatch, WeightOriginWatch, loss_before_backward, losses_of_backward

BatchRequest = dict[str, Any]


class Service:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.optimizers = OptimizerWatch()
        self.layout: TokenLayout | None = None

    def clear(self, exchange: str) -> None:
        """Frees the last model. Large tensors travel through the file `exchange`."""
        for name in ("instance", "layers", "named", "slots", "stateful", "gradient_watch", "last_gradients"):
            vars(self).pop(name, None)
        self.exchange = exchange

    def open(self, config: Config, device: str, seed: int, task: str, cuts_stacks: bool) -> dict[str, Any]:
        self.seed, self.cuts_stacks = seed, cuts_stacks
        traits = self.build(config, device, task)
        if self.layout and not traits["not_language_model"] and self.layout.span() == config.get("seq"):
            # This script counts the last target in `seq`, so the whole text needs one more.
            return self.build({**config, "seq": config["seq"] + 1}, device, task)
        return traits

    def build(self, config: Config, device: str, task: str) -> dict[str, Any]:
        self.clear(self.exchange)
        self.steps = 0
        self.batches: dict[int, Any] = {}
        self.stateful: set[nn.Module] | None = None
        self.gradient_watch: GradientWatch | None = None
        self.precision: contextlib.AbstractContextManager[Any] = contextlib.nullcontext()
        self.optimizers.reset()
        torch.set_default_dtype(torch.float32)
        with WeightOriginWatch() as origin:
            seed_everything(self.seed)
            self.source.load()
            seed_everything(self.seed)  # The script may have imported NumPy.
            self.instance = Instance(self.source, config, device)
        full_count = sum(
            parameter.numel()
            for parameter in self.instance.named_parameters().values()
            if not nn.parameter.is_lazy(parameter)
        )
        cuts = shallow.cut_stacks(self.instance.modules()) if self.cuts_stacks else []
        self.layers = self.instance.layers()
        if not self.layers:
            raise ContractError(
                "the object from build(config) holds no nn.Module. Keep the model in an attribute."
            )
        self.vocabulary = 0
        reason = self.recognise_language_model(task)
        if reason:
            with self.repeatable(training=False):  # Gives lazy layers their weights.
                self.try_objective(self.batch({"rows": 2}))
        self.named = self.instance.named_parameters()
        if not self.named:
            raise ContractError(
                "the model has no parameters. Assign its layers to attributes or an nn.ModuleList."
            )
        return {
            "device": str(self.device()),
            "not_language_model": reason,
            "vocabulary": self.vocabulary,
            "uncut_parameter_count": full_count,
            "cuts": cuts,
            "parameter_count": sum(parameter.numel() for parameter in self.named.values()),
            "pretrained": origin.saw_weights_for(self.layers.values()),
            "unused_weights": self.source.unused_weights,
            "own_optimizer": self.instance.has_own_step or self.source.defines("make_optimizer"),
            "batch_statistics_layer": next((name for name, x in self.layers.items() if always_pools(x)), ""),
        }

    def shrink(self, config: Config) -> dict[str, Any]:
        """For a library's model: the config of the smallest shallow copy that runs, and what it changes."""
        assert isinstance(self.source, LibrarySource)
        fault = "it would still be too large"
        for smaller, changes in self.source.smaller_configs(config):
            try:
                with torch.device("meta"):
                    count = sum(x.numel() for x in self.source.construct(smaller, torch.float32).parameters())
                if count <= self.source.LARGEST_COPY:
                    instance = Instance(
                        self.source, {key: x for key, x in smaller.items() if key != "adapter"}, "cpu"
                    )
                    with torch.no_grad():
                        instance.loss(instance.make_batch(2))
                    return {"config": smaller, "changes": changes}
            except Exception as error:  # Each family has its own rules for its sizes.
                fault = describe(error)["error"].rstrip(".")
        raise ContractError(
            f"no shallow copy could be made ({fault}). Set smaller sizes with --override, without --shallow."
        )

    def use_one_thread(self) -> None:
        torch.set_num_threads(1)

    def recognise_language_model(self, task: str) -> str:
        """Returns why the model is not one."""
        self.layout = None
        self.needs_loss_for_logits = False
        has_batches = self.source.defines("make_batch")
        if task == "other":
            if not has_batches:
                raise ContractError("there is no make_batch(size, config). Define it, or leave out --task.")
            return "the task was set to other"
        if has_batches:
            self.layout = TokenLayout.infer(self.batch({"rows": 2}))
        may_be_other = has_batches and task == "detect"
        if may_be_other and self.layout is None:
            return "its batches are not windows of token ids"
        last_token = int(self.instance.config.get("vocab_size", 1)) - 1 if may_be_other else 0
        ids = torch.full((1, int(self.instance.config.get("seq", 2))), last_token)
        try:
            with self.repeatable(training=False), torch.no_grad():
                self.vocabulary = self.first_logits(ids).shape[-1]
        except Exception as error:
            if not may_be_other:
                raise
            return (
                f"it gives no logits for {ids.numel()} token ids ({str(error).splitlines()[0].rstrip('.')})"
            )
        return ""

    def first_logits(self, ids: Tensor) -> Tensor:
        try:
            return self.compute_logits(ids)
        except (ContractError, TypeError) as error:
            # Some models give the logits of every position only when they are also given targets.
            self.needs_loss_for_logits = True
            with contextlib.suppress(Exception):
                return self.compute_logits(ids)
            raise error

    def compute_logits(self, ids: Tensor) -> Tensor:
        if not self.needs_loss_for_logits:
            model = self.instance.model
            return logits_of(
                model if callable(model) else next(iter(self.layers.values())), ids.to(self.device())
            )
        with ForwardWatch(self.layers, lambda t: t.dim() == 3 and len(t) == len(ids)) as watch:
            self.objective(self.batch({"tokens": nn.functional.pad(ids, (0, 1))}))
        if watch.output is None or watch.output.shape[1] < ids.shape[1]:
            raise ContractError("the model gives no logits. Return [rows, positions, vocabulary] from it.")
        return watch.output[:, : ids.shape[1]]

    def device(self) -> torch.device:
        parameters = (p for layer in self.layers.values() for p in layer.parameters(recurse=False))
        return next((parameter.device for parameter in parameters), self.instance.device)

    def batch(self, request: BatchRequest) -> Any:
        if request.get("tokens") is not None:
            tokens = torch.as_tensor(request["tokens"])
            return self.layout.arrange(tokens) if self.layout else self.instance.place(tokens.clone())
        rows, altered = request["rows"], request.get("altered_row")
        if rows not in self.batches:
            seed_everything(self.seed)
            self.batches[rows] = self.instance.make_batch(rows)

        def copy(tensor: Tensor) -> Tensor:
            result = tensor.detach().clone()
            if altered is not None and tensor.dim() > 0 and len(tensor) == rows:
                result[altered] = tensor[(altered + 1) % rows].detach()
            return result

        return map_tensors(self.batches[rows], copy)

    def objective(self, batch: Any) -> Tensor:
        """The loss that training differentiates, with no update."""
        if self.instance.has_own_step:
            return loss_before_backward(lambda: self.instance.train_step(batch))
        return self.instance.loss(batch)

    def try_objective(self, batch: Any) -> Tensor | None:
        """A train_step may need the optimizer that is yet to be made, or never call backward()."""
        try:
            return self.objective(batch)
        except Exception:
            if self.instance.has_own_step:
                return None
            raise

    @contextlib.contextmanager
    def repeatable(self, training: bool, batch: Any = None) -> Iterator[None]:
        if training and self.stateful is None:
            self.stateful = self.find_stateful_layers(batch)
        before = {layer: layer.training for layer in self.layers.values()}
        resting = (self.stateful or set()) if training else set(before)
        with contextlib.ExitStack() as stack:
            for layer in resting:
                layer.training = False
                if self.instance.has_own_step and not isinstance(layer, torch.jit.ScriptModule):
                    # A train_step may call train() itself.
                    stack.enter_context(layer.register_forward_pre_hook(rest))
            seed_everything(self.seed)
            try:
                with self.precision:
                    yield
            finally:
                for layer, flag in before.items():
                    layer.training = flag

    def find_stateful_layers(self, batch: Any) -> set[nn.Module]:
        """BatchNorm, and any layer of the script's own whose buffers change as it trains."""
        known: set[nn.Module] = {
            layer for layer in self.layers.values() if isinstance(layer, nn.modules.batchnorm._BatchNorm)
        }
        saved = [
            (layer, name, buffer.clone())
            for layer in self.layers.values()
            for name, buffer in layer.named_buffers(recurse=False)
            if layer not in known
        ]
        if not saved:
            return known
        self.stateful = known
        with self.repeatable(training=True), torch.no_grad():
            self.try_objective(map_tensors(batch, torch.clone))
        changed = set()
        for layer, name, values in saved:
            if not torch.equal(getattr(layer, name), values):
                setattr(layer, name, values)
                changed.add(layer)
        return known | changed

    def parameters(self) -> list[dict[str, Any]]:
        described = []
        for name, parameter in self.named.items():
            values = parameter.detach()
            values = torch.view_as_real(values) if values.is_complex() else values
            parts = [part.double() for part in values.reshape(-1).split(1 << 20) if part.numel()]
            described.append(
                {
                    "name": name,
                    "count": parameter.numel(),
                    "trainable": parameter.requires_grad and parameter.numel() > 0,
                    "rate": self.optimizers.rate_of(parameter),
                    "epsilon": torch.finfo(values.dtype).eps if values.is_floating_point() else 0.0,
                    "largest": float(values.abs().max()) if parts else 0.0,
                    "checksum": sum(float(part.sum() + part.dot(part)) for part in parts),
                }
            )
        return described

    def logits(self, ids: list[list[int]], training: bool) -> dict[str, Any]:
        tokens = torch.tensor(ids)
        batch = self.batch({"tokens": nn.functional.pad(tokens, (0, 1))})
        with self.repeatable(training, batch), torch.no_grad():
            return self.send(self.compute_logits(tokens))

    def outputs(self, batch: BatchRequest, training: bool) -> dict[str, Any] | None:
        data, rows = self.batch(batch), batch["rows"]
        watch = ForwardWatch(self.layers, lambda tensor: tensor.dim() > 0 and len(tensor) == rows)
        with self.repeatable(training, data), torch.no_grad(), watch:
            self.try_objective(data)
        return None if watch.output is None else self.send(watch.output)

    def loss(self, batch: BatchRequest) -> float | None:
        data = self.batch(batch)
        with self.repeatable(training=False), torch.no_grad():
            loss = self.try_objective(data)
        return None if loss is None else float(loss)

    def wiring(self, batch: BatchRequest) -> dict[str, Any]:
        return wiring.observe(self, self.batch(batch))

    def evaluation_noise(self, batch: BatchRequest) -> dict[str, Any]:
        return sensitivity.evaluation_noise(self, self.batch(batch))

    def order_blind_layer(self, batch: BatchRequest) -> str | None:
        if batch.get("tokens") is None:
            return sensitivity.order_blind_embedding(self, self.batch(batch))
        return sensitivity.order_blind_layer(self, torch.tensor(batch["tokens"])[:, :-1])

    def start_training(self, adam: bool, rate: float, override: bool) -> dict[str, Any]:
        self.instance.make_optimizer(
            lambda trainable: cast(Any, Adam(trainable, rate)) if adam else torch.optim.SGD(trainable, rate)
        )
        holders = [self.instance.optimizer, self.instance.model, self.source.globals]
        found = [optimizer for _, optimizer in find_within(holders, torch.optim.Optimizer)]
        if hasattr(self.instance.optimizer, "param_groups"):
            found.insert(0, self.instance.optimizer)
        self.optimizers.follow(found, rate if override else None)
        return {
            "name": type(found[0]).__name__ if found else "train_step",
            "rate": self.optimizers.top_rate(),
        }

    def watch_gradients(self) -> GradientWatch:
        if self.gradient_watch is None:
            self.gradient_watch = GradientWatch(list(self.named.values()))
        self.gradient_watch.begin(self.optimizers.take_updated())
        return self.gradient_watch

    def step(self, batch: BatchRequest) -> dict[str, Any]:
        data, gradients = self.batch(batch), self.watch_gradients()
        watch = ForwardWatch(self.layers)
        self.steps += 1
        seed_everything(self.seed + self.steps)
        with watch, losses_of_backward() as differentiated:
            returned = pick(self.instance.train_step(data), "loss")
        if isinstance(returned, (int, float)) or (isinstance(returned, Tensor) and returned.numel() == 1):
            loss = float(returned.detach() if isinstance(returned, Tensor) else returned)
        elif differentiated:
            loss = sum(differentiated)
        else:
            raise ContractError("train_step(model, batch) gave no loss. Return the loss from it.")
        origin = "" if math.isfinite(loss) else watch.first_non_finite()
        return {"loss": loss, "first_non_finite": origin, **gradients.result()}

    def could_be_logits(self, tensor: Tensor) -> bool:
        return tensor.dim() == 3 and tensor.shape[-1] == self.vocabulary

    def use_float64(self) -> None:
        self.instance.optimizer = None
        convert_to_float64(self.layers.values())
        self.precision = Float64Mode()

    def gradients(self, batch: BatchRequest) -> dict[str, Any]:
        data = self.batch(batch)
        with self.repeatable(True, data), ForwardWatch(self.layers, self.could_be_logits) as forward:
            loss = self.objective(data)
            for parameter in self.named.values():
                parameter.grad = None
            watch = self.watch_gradients()
            if loss.requires_grad:
                loss.backward()
        checking = isinstance(self.precision, Float64Mode)
        self.last_gradients = [parameter.grad if checking else None for parameter in self.named.values()]
        for parameter in self.named.values():  # Out of reach of a train_step that clears them in place.
            parameter.grad = None
        return {
            "loss": float(loss.detach()),
            "inputs": None if forward.ids is None else forward.ids.tolist(),
            "logit_gradient": None if forward.gradient is None else self.send(forward.gradient),
            **watch.result(),
        }

    @torch.no_grad()
    def slope(self, batch: BatchRequest, tensors: list[int], step: float, seed: int) -> list[float]:
        parameters = list(self.named.values())
        generator = torch.Generator().manual_seed(seed)
        moved, analytic = [], 0.0
        for index in tensors:
            weights, gradient = parameters[index].data, self.last_gradients[index]
            kind = torch.complex64 if weights.is_complex() else torch.float32
            direction = torch.randn(weights.shape, generator=generator, dtype=kind).to(weights)
            moved.append((weights, weights.clone(), direction))
            if gradient is not None:
                analytic += float(torch.vdot(gradient.to_dense().flatten(), direction.flatten()).real)
        losses = []
        try:
            for distance in (-step, step):
                for weights, original, direction in moved:
                    torch.add(original, direction, alpha=distance, out=weights)
                data = self.batch(batch)
                with self.repeatable(True, data):
                    losses.append(float(self.objective(data)))
        finally:
            for weights, original, _ in moved:
                weights.copy_(original)
        return [*losses, analytic]

    def state(self) -> list[dict[str, Any]]:
        """The tensors that a checkpoint can fill. Tied ones share an identity."""
        self.slots = {
            name: tensor
            for path, module in self.instance.modules().items()
            for name, tensor in module.state_dict(prefix=path and f"{path}.", keep_vars=True).items()
            if isinstance(tensor, Tensor)
        }
        return [
            {"name": name, "shape": list(t.shape), "identity": id(t), "required": isinstance(t, nn.Parameter)}
            for name, t in self.slots.items()
        ]

    @torch.no_grad()
    def assign(self, name: str, dtype: str, shape: list[int]) -> None:
        """After state(): fills one tensor of the built model."""
        self.slots[name].copy_(self.receive(dtype, shape))

    def offer(self, name: str, dtype: str, shape: list[int]) -> None:
        """Before open(): gives one tensor to a source that loads weights itself."""
        values = self.receive(dtype, shape)
        self.source.weights[name] = values.float() if values.is_floating_point() else values

    def receive(self, dtype: str, shape: list[int]) -> Tensor:
        values = torch.empty(shape, dtype=getattr(torch, dtype), device="cpu")
        with open(self.exchange, "rb") as file:
            file.readinto(memory_of(values))
        return values

    def send(self, tensor: Tensor) -> dict[str, Any]:
        values = tensor.detach().cpu().contiguous()
        with open(self.exchange, "r+b") as file:
            file.write(memory_of(values))
        return {"dtype": str(values.dtype).removeprefix("torch."), "shape": list(values.shape)}


def memory_of(tensor: Tensor) -> Any:
    """A contiguous tensor's bytes, without NumPy."""
    return (ctypes.c_char * (math.prod(tensor.shape) * tensor.element_size())).from_address(tensor.data_ptr())


def rest(layer: nn.Module, _inputs: Any) -> None:
    layer.training = False


def always_pools(layer: nn.Module) -> bool:
    return isinstance(layer, nn.modules.batchnorm._BatchNorm) and not layer.track_running_stats
