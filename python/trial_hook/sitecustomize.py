# SPDX-License-Identifier: GPL-3.0-or-later
"""Watches the training program of `tensorbench batch --command`, and halts it after a few optimizer steps.

This folder is first on the program's PYTHONPATH, so each of its Python processes runs this file. It must work
in any interpreter from Python 3.8, and must not import PyTorch before the program does.
core/memory/command reads the events.
"""

from __future__ import annotations

import atexit
import contextlib
import functools
import gc
import importlib.machinery
import importlib.util
import json
import os
import resource
import signal
import sys
import time
import traceback
import weakref
from collections.abc import Callable
from typing import Any

REQUEST: dict[str, Any] = json.loads(os.environ.get("TENSORBENCH_TRIAL", "{}"))
MOST_PASSES_WITHOUT_STEP = 1024
MOST_STEPS_BESIDE_IDLE_OPTIMIZER = 64
LARGEST_CONTEXT = 1 << 30  # What is in use beyond this belongs to other programs.


def send(event: str, **fields: Any) -> None:
    """A file reaches the tool whatever the program does with its streams."""
    with open(REQUEST["events"], "a") as events:
        events.write(json.dumps({"event": event, "pid": os.getpid(), **fields}) + "\n")


def halt(event: str, **fields: Any) -> None:
    """Waits to be killed. An exception would run the program's handlers, which may save a checkpoint."""
    send(event, **fields)
    while True:
        signal.pause()


class CpuMeter:
    """The peak in tensors, from the profiler's record of allocations."""

    def __init__(self, torch: Any) -> None:
        self.torch = torch
        self.profile = torch.autograd.profiler.profile(profile_memory=True, use_kineto=True)
        self.profile.__enter__()
        self.stop = functools.lru_cache(lambda: self.profile.__exit__(None, None, None))  # Only once.
        atexit.register(self.stop)
        # A batch far above the limit must fail, and not fill the machine.
        with open("/proc/self/status") as status:
            in_use = next(int(line.split()[1]) << 10 for line in status if line.startswith("VmData:"))
        soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
        if soft == resource.RLIM_INFINITY:
            stacks = (os.cpu_count() or 1) * (64 << 20)
            resource.setrlimit(resource.RLIMIT_DATA, (in_use + stacks + REQUEST["free_bytes"], hard))

    def after_first_step(self) -> None:
        pass

    def wait(self) -> None:
        pass

    def figures(self) -> dict[str, Any]:
        self.stop()
        events = [event for event in self.profile.kineto_results.events() if event.name() == "[memory]"]
        events.sort(key=lambda event: event.start_ns() if hasattr(event, "start_ns") else event.start_us())
        live = peak = 0
        for event in events:
            live += event.nbytes()
            peak = max(peak, live)
        # The profiler misses tensors that are mapped from a file or made on another thread.
        return {"peak_bytes": peak + max(0, self.live_bytes() - live)}

    def live_bytes(self) -> int:
        plain = (self.torch.Tensor, self.torch.nn.Parameter)
        tensors = (item for item in gc.get_objects() if type(item) in plain)
        storages = (t.untyped_storage() for t in tensors if t.is_cpu and t.layout == self.torch.strided)
        return sum({storage.data_ptr(): storage.nbytes() for storage in storages}.values())


class GpuMeter:
    """The caching allocator's own statistics. It touches no card that the program has not used."""

    def __init__(self, torch: Any) -> None:
        self.cuda = torch.cuda
        self.first_peaks: dict[int, int] = {}

    def devices(self) -> list[int]:
        count = self.cuda.device_count() if self.cuda.is_initialized() else 0
        return [device for device in range(count) if self.cuda.max_memory_reserved(device) > 0]

    def context_bytes(self, device: int) -> int:
        free, total = self.cuda.mem_get_info(device)
        return int(min(total - free - self.cuda.memory_reserved(device), LARGEST_CONTEXT))

    def after_first_step(self) -> None:
        """Only now is it known which cards to limit. Under a limit, the allocator gives up cached blocks."""
        for device in self.devices() if REQUEST["limit"] else []:
            room = max(REQUEST["limit"] - self.context_bytes(device), 0)
            total = self.cuda.mem_get_info(device)[1]
            self.cuda.set_per_process_memory_fraction(min(room / total, 1.0), device)
            if self.cuda.max_memory_reserved(device) > room:
                self.first_peaks[device] = self.cuda.max_memory_allocated(device)
                self.cuda.empty_cache()
                self.cuda.reset_peak_memory_stats(device)

    def wait(self) -> None:
        for device in self.devices():
            self.cuda.synchronize(device)

    def figures(self) -> dict[str, Any]:
        if not self.devices():
            return {"unused_gpu": True}
        device = max(self.devices(), key=self.cuda.max_memory_reserved)
        allocated = max(self.cuda.max_memory_allocated(device), self.first_peaks.get(device, 0))
        context = self.context_bytes(device)
        return {
            "peak_bytes": allocated,
            "reserved_bytes": max(self.cuda.max_memory_reserved(device), allocated),
            "context_bytes": context,
            "usable_bytes": self.cuda.mem_get_info(device)[0] + self.cuda.memory_reserved(device) + context,
            "card": self.cuda.get_device_name(device),
        }


class StepCounter:
    """Counts the steps of every optimizer, and halts the process once each has taken enough."""

    def __init__(self, torch: Any) -> None:
        self.meter = GpuMeter(torch) if REQUEST["gpu"] else CpuMeter(torch)
        # For each step, the backward passes until then, and the time.
        self.steps: weakref.WeakKeyDictionary[Any, list[tuple[int, float]]] = weakref.WeakKeyDictionary()
        self.passes = self.passes_at_step = self.backward_depth = 0
        self.longest: list[tuple[int, float]] = []  # The steps of the busiest optimizer.
        torch.optim.Optimizer.__init__ = self.noting_optimizers(torch.optim.Optimizer.__init__)
        torch.autograd.backward = self.counting_passes(torch.autograd.backward)
        sys.modules["torch.optim.optimizer"].register_optimizer_step_post_hook(self.after_step)
        atexit.register(self.after_exit)

    def noting_optimizers(self, construct: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(construct)
        def noted(optimizer: Any, *args: Any, **kwargs: Any) -> None:
            construct(optimizer, *args, **kwargs)
            self.steps[optimizer] = []

        return noted

    def counting_passes(self, backward: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(backward)
        def counted(*args: Any, **kwargs: Any) -> None:
            self.passes += self.backward_depth == 0  # Reentrant checkpointing nests backward passes.
            if self.passes - self.passes_at_step > MOST_PASSES_WITHOUT_STEP:
                halt("never_steps", passes=MOST_PASSES_WITHOUT_STEP)
            self.backward_depth += 1
            try:
                backward(*args, **kwargs)
            finally:
                self.backward_depth -= 1

        return counted

    def after_step(self, optimizer: Any, *_: Any) -> None:
        own = self.steps.setdefault(optimizer, [])
        # DeepSpeed and optimizers that wrap another call step() several times for one update.
        if own and self.passes > 0 and own[-1][0] == self.passes:
            return
        self.meter.wait()
        own.append((self.passes, time.perf_counter()))
        self.passes_at_step = self.passes
        if not self.longest:
            send("stepped")
            self.meter.after_first_step()
        self.longest = max(self.longest, own, key=len)
        fewest = min(len(steps) for steps in self.steps.values())
        if fewest >= REQUEST["steps"] or len(own) >= REQUEST["steps"] + MOST_STEPS_BESIDE_IDLE_OPTIMIZER:
            halt("done", **self.result())

    def after_exit(self) -> None:
        """A short program may end before it is halted."""
        if self.longest:
            send("ended", **self.result())

    def result(self) -> dict[str, Any]:
        result = {"steps": len(self.longest), **self.meter.figures()}
        result["idle_optimizers"] = [type(item).__name__ for item, steps in self.steps.items() if not steps]
        if len(self.longest) > 1:
            (passes_before, before), (passes, now) = self.longest[-2:]
            result["seconds_per_step"] = now - before
            if len(self.steps) <= 1:  # With several optimizers, a batch may have several backward passes.
                result["batches_per_step"] = max(passes - passes_before, 1)
        return result


class TorchFinder:
    """Starts the counter as soon as the program has imported PyTorch."""

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        if name != "torch":
            return None
        others = (finder.find_spec(name, path, target) for finder in sys.meta_path if finder is not self)
        spec: Any = next(filter(None, others), None)
        if spec and spec.loader:
            spec.loader.exec_module = functools.partial(self.run_and_watch, spec.loader.exec_module)
        return spec

    @staticmethod
    def run_and_watch(run: Callable[[Any], None], torch: Any) -> None:
        run(torch)
        if not hasattr(sys.modules["torch.optim.optimizer"], "register_optimizer_step_post_hook"):
            halt("old_torch", version=str(torch.__version__))
        StepCounter(torch)


def report_errors() -> None:
    show = sys.excepthook

    def report(kind: type[BaseException], error: BaseException, frames: Any) -> None:
        show(kind, error, frames)
        send("error", text="".join(traceback.format_exception_only(kind, error)).strip()[-4000:])

    sys.excepthook = report


def run_own_sitecustomize() -> None:
    """Runs the one that this file hides, which then takes its place among the modules."""
    here = os.path.dirname(os.path.abspath(__file__))
    sys.path[:] = [folder for folder in sys.path if os.path.abspath(folder) != here]
    spec = importlib.machinery.PathFinder.find_spec("sitecustomize")
    if spec and spec.loader:
        sys.modules["sitecustomize"] = importlib.util.module_from_spec(spec)
        spec.loader.exec_module(sys.modules["sitecustomize"])


if REQUEST:
    send("started")
    with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
        score.write("1000")
    sys.meta_path.insert(0, TorchFinder())
    report_errors()
run_own_sitecustomize()
