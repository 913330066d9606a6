# SPDX-License-Identifier: GPL-3.0-or-later
"""Runs the steps on fake CPU tensors, which have shapes and no data, and records their storages."""

from __future__ import annotations

import contextlib
import io
import logging
import sys
import weakref
from typing import Any
from unittest import mock

import torch
import torch._dynamo  # Its import computes with tensors, which in older releases must be real.
from torch import Tensor
from torch._subclasses import fake_tensor
from torch.optim.optimizer import register_optimizer_step_post_hook
from torch.utils import swap_tensors
from torch.utils._python_dispatch import TorchDispatchMode, is_traceable_wrapper_subclass_type

from . import cuda_operators
from .backward_modules import BackwardModules
from .known_values import KnownValues
from .operator_cache import OperatorCache
from .operator_work import GROUPED_MM, count_work
from .steps import Steps
from .trace import KERNELS, Description, Trace

aten = torch.ops.aten
DEVICE = torch.ops.prim.device.default

# oneDNN copies these operators' operands into layouts of its own, which no meta kernel shows.
OPAQUE_ON_CPU = (aten.convolution.default, aten.mkldnn_rnn_layer.default)
NEEDS_DATA = (fake_tensor.DataDependentOutputException, fake_tensor.DynamicOutputShapeException)
#: A constructor that reads more values than this is waiting for one that it will not get.
MOST_READS_IN_BUILD = 100_000


class Untraceable(Exception):
    """The message completes "The step cannot be traced"."""


class Tracer:
    def __init__(self) -> None:
        self.fake_mode = fake_tensor.FakeTensorMode(allow_non_fake_inputs=True)
        self.cache = OperatorCache(self.fake_mode)
        # It logs each operator that fails, and here that is an expected outcome.
        logging.getLogger(fake_tensor.__name__).setLevel(logging.CRITICAL)

    def run(self, steps: Steps, trace: Trace, capability: float | None) -> None:
        """Given a compute capability, it traces the operators of such a GPU."""
        storages = Storages(steps, trace, self.cache, capability is not None)
        with contextlib.ExitStack() as stack:
            stack.enter_context(mock.patch.object(torch.utils, "swap_tensors", replace_data))
            stack.enter_context(storages.following_resizes())
            if capability is None:
                cuda_operators.uninstall()
            else:
                stack.enter_context(cuda_operators.as_on_gpu(capability))
                # Watching every call is slow, and only a user's code names a device.
                if not steps.source.is_library or steps.request["config"].get("code"):
                    stack.enter_context(cuda_operators.CudaMeansCpu())
            stack.enter_context(steps.source.dry_run_context(storages.hidden))
            stack.enter_context(self.fake_mode)
            stack.enter_context(storages)
            stack.enter_context(steps.built())
            if not all(map(fake_tensor.is_fake, steps.instance.named_parameters().values())):
                raise Untraceable("its weights are not made in build")
            storages.label_weights()
            stack.enter_context(register_optimizer_step_post_hook(storages.label_update))
            stack.enter_context(reading_known_masks(storages.values))
            # Any loss that the script prints here is a made-up number.
            stack.enter_context(contextlib.redirect_stdout(io.StringIO()))
            for _ in steps.calls():
                steps.step()


def reading_known_masks(values: KnownValues) -> contextlib.AbstractContextManager[Any]:
    """transformers does not read a fake tensor. It would assume padding and packed sequences, build a mask,
    and leave the flash kernel."""
    masking = sys.modules.get("transformers.masking_utils")
    if not hasattr(masking, "is_tracing"):
        return contextlib.nullcontext()
    return mock.patch.object(
        masking, "is_tracing", lambda tensor=None: not (tensor is None or values.has(tensor))
    )


def grouped_product(left: Tensor, right: Tensor, offsets: Any = None, *_args: Any, **_kwargs: Any) -> Tensor:
    """The result of _grouped_mm, whose own meta kernel refuses float32 although the real ones take it."""
    groups = [len(left if offsets is None else offsets)] if left.dim() == right.dim() else []
    return left.new_empty([*groups, left.shape[-2], right.shape[-1]])


def embeds_patches(func: Any, args: Any) -> bool:
    """Such a convolution runs once in a vision transformer, when few activations are alive."""
    if func is not aten.convolution.default or args[0].requires_grad:
        return False
    kernel = list(args[1].shape[2:])
    return min(kernel) >= 4 and list(args[3]) == kernel


def replace_data(parameter: Tensor, converted: Tensor) -> None:
    """Module.to() swaps fake parameters, which fails since their mode holds weak references to them."""
    if parameter.device == converted.device and type(parameter) is fake_tensor.FakeTensor:
        parameter.data = converted.data
        return
    # A shard, or a tensor that leaves the meta device, cannot take other data.
    with mock.patch.object(weakref, "getweakrefs", lambda _: []):
        swap_tensors(parameter, converted)


class Storages(TorchDispatchMode):
    """Notes each new storage that an operator returns, and its release."""

    def __init__(self, steps: Steps, trace: Trace, cache: OperatorCache, for_gpu: bool) -> None:
        super().__init__()
        self.steps, self.trace, self.cache, self.for_gpu = steps, trace, cache, for_gpu
        self.values = KnownValues()
        self.backward_modules = BackwardModules()
        self.watched: dict[int, weakref.ref[torch.UntypedStorage]] = {}
        self.reads_in_build = 0
        self.is_hidden = False

    @classmethod
    def _should_skip_dynamo(cls) -> bool:
        """The wrapper that hides a mode from the compiler costs more than most operators do here."""
        return False

    def __torch_dispatch__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is DEVICE and type(args[0]) is fake_tensor.FakeTensor:
            return args[0].fake_device
        kwargs = kwargs or {}
        if self.is_hidden:
            return func(*args, **kwargs)
        if any(map(is_traceable_wrapper_subclass_type, types)):
            return NotImplemented  # A DTensor first turns the call into calls on its shard.
        self.backward_modules.follow(self.steps.paths[-1] if self.steps.paths else "")
        is_opaque = not self.for_gpu and func in OPAQUE_ON_CPU
        if is_opaque and not (self.steps.source.is_library and embeds_patches(func, args)):
            raise Untraceable(
                "a CPU's convolutions and recurrent layers use memory that only a real run shows"
            )
        inputs: list[Tensor] = []
        try:
            run = grouped_product if func is GROUPED_MM else func
            result = self.cache.call(func, run, args, kwargs, inputs)
        except NEEDS_DATA:
            result = self.read(func, args, kwargs)
        if func.is_view and func is not aten.lift_fresh.default:
            return result
        results = result if isinstance(result, (tuple, list)) else (result,)
        # is_meta would ask for the device through this mode again.
        outputs: list[Tensor] = [
            x for x in results if isinstance(x, fake_tensor.FakeTensor) and x.fake_device.type != "meta"
        ]
        label = func.overloadpacket.__name__
        for output in outputs:
            self.note(output, label)
        is_library = self.steps.source.is_library
        # A library's model is built on the meta device, and reads values only in its forward pass.
        if not (is_library and self.steps.phase in ("build", "optimizer")):
            draws = is_library and self.steps.phase == "input"
            self.values.follow(func, args, kwargs, inputs, outputs, draws)
        if self.steps.phase != "build":
            count_work(func, args, inputs, outputs)
        if self.for_gpu and (sizes := cuda_operators.scratch_bytes(func, args, outputs)):
            for index, size in enumerate(sizes):
                self.trace.allocate(("scratch", index), size, label, self.describe(label))
            for index in range(len(sizes)):
                self.trace.free(("scratch", index))
        return result

    def read(self, func: Any, args: Any, kwargs: Any) -> Any:
        if (answer := self.values.answer(func, args, kwargs)) is not None:
            return answer
        if func is aten._local_scalar_dense.default:
            # After the backward pass, a number that is read is for a log.
            if args[0].is_floating_point() and self.steps.phase == "optimizer":
                return 1.0
            # An initialiser reads its weights to redraw or rescale them, which changes no size.
            self.reads_in_build += 1
            if self.steps.phase == "build" and self.reads_in_build < MOST_READS_IN_BUILD:
                if args[0].dtype == torch.bool:
                    return False
                if args[0].is_floating_point():
                    return 1.0
        raise Untraceable(f"it depends on a tensor's values, in {func}") from None

    def describe(self, operator: str, dtype: Any = None, shape: Any = None) -> Description:
        module = self.steps.paths[-1] if self.steps.paths else self.backward_modules.running()
        return Description("", module, KERNELS[-1] if KERNELS else operator, dtype, shape)

    def note(self, tensor: Tensor, label: str) -> None:
        storage = tensor.untyped_storage()
        if (key := id(storage)) not in self.watched:
            self.watched[key] = weakref.ref(storage, lambda _: self.release(key))
            self.trace.allocate(
                key, storage.nbytes(), label, self.describe(label, tensor.dtype, tensor.shape)
            )

    def release(self, key: int) -> None:
        del self.watched[key]
        self.trace.free(key)

    def following_resizes(self) -> contextlib.AbstractContextManager[Any]:
        """FSDP frees a gathered weight by resizing its storage to nothing, which is no operator."""
        original = torch.UntypedStorage.resize_

        def resize(storage: torch.UntypedStorage, size: int) -> Any:
            if id(storage) in self.watched and size != storage.nbytes():
                self.trace.allocate(id(storage), size, "all_gather", self.describe("all_gather"))
            return original(storage, size)

        return mock.patch.object(torch.UntypedStorage, "resize_", resize)

    def hidden(self, function: Any) -> Any:
        """The function, with its allocations left out of the trace."""

        def call(*arguments: Any, **options: Any) -> Any:
            before, self.is_hidden = self.is_hidden, True
            try:
                return function(*arguments, **options)
            finally:
                self.is_hidden = before

        return call

    def label(self, tensor: Any, name: str, suffix: str = "") -> None:
        if isinstance(tensor := getattr(tensor, "_local_tensor", tensor), Tensor):
            storage = tensor.untyped_storage()
            # A gradient may be the transpose of what its operator made, and a weight a part of a flat buffer.
            whole = (
                {"dtype": tensor.dtype, "shape": tensor.shape} if tensor.nbytes == storage.nbytes() else {}
            )
            self.trace.relabel(id(storage), name + suffix, module=name.rpartition(".")[0], **whole)

    def label_weights(self) -> None:
        for path, module in self.steps.instance.modules().items():
            for name, tensor in (*module.named_parameters(path), *module.named_buffers(path)):
                self.label(tensor, name)

    def label_update(self, optimizer: torch.optim.Optimizer, *_: Any) -> None:
        for name, parameter in self.steps.instance.named_parameters().items():
            self.label(parameter.grad, name)
            for key, tensor in optimizer.state.get(parameter, {}).items():
                self.label(tensor, name, f" {key}")
