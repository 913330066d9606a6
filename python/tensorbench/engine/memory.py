# SPDX-License-Identifier: GPL-3.0-or-later
"""The memory of a training step, measured or traced. core/memory reads the replies."""

from __future__ import annotations

import contextlib
import gc
import importlib
import json
import os
import resource
import signal
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any

import torch

from .batches import RanOut, StoppedGrowing
from .cuda_rules import lack_of_memory
from .errors import ContractError, ForkError, describe
from .instance import choose_device
from .recipe import RecipeError
from .source import Source
from .steps import Request, Steps
from .trace import Trace

MARK = "tensorbench-phase "


class Service:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.tracer: Any = None
        self.global_bytes: list[int] = []

    def load(self, ranks: int) -> None:
        """Before a script's dry runs."""
        self.source.purpose, self.ranks = "dry_run", ranks
        self.source.load(ranks)
        self.global_bytes = list(live_storages("cpu").values())

    def dry_run(self, request: Request, may_reload: bool = True) -> dict[str, Any]:
        # These lean on PyTorch's internals, and a real run must not.
        from .cuda_operators import ALIKE_CAPABILITIES
        from .dry_run import Tracer, Untraceable

        self.source.purpose = "dry_run"
        for_gpu = request["device"] != "cpu"
        if not self.tracer and self.source.is_library:
            prepare_for_forks()
        self.tracer = self.tracer or Tracer()
        trace = Trace()
        if not for_gpu:
            for index, size in enumerate(self.global_bytes):
                trace.allocate(("global", index), size)
        steps = Steps(self.source, request, "cpu", trace.enter)
        try:
            self.tracer.run(steps, trace, request["capability"] if for_gpu else None)
        except RecipeError as reason:
            return {"refusal": str(reason)}
        except Untraceable as reason:
            return {"failure": str(reason)}
        except RanOut:
            if not may_reload:
                raise
            self.load(self.ranks)  # Earlier dry runs used up the script's data.
            return self.dry_run(request, may_reload=False)
        except StoppedGrowing as stop:
            return {"largest_batch": stop.args[0]}
        return {**steps.reply(trace), "alike_capabilities": sorted(ALIKE_CAPABILITIES) if for_gpu else []}

    def measure(self, request: Request) -> dict[str, Any]:
        """On a GPU, the process is not fit for another trial afterwards."""
        if request["device"] != "cpu":
            return self.measure_here(request)
        # Importing PyTorch takes longer than most trials, so each gets a fork. That is safe while this
        # process has done no tensor work. Optimizers would import the compiler on first use.
        importlib.import_module("torch._dynamo")
        return in_fork(lambda: self.measure_here(request))

    def measure_here(self, request: Request) -> dict[str, Any]:
        with contextlib.suppress(OSError), open("/proc/self/oom_score_adj", "w") as score:
            score.write("1000")
        device = choose_device(request["device"])
        if device.type == "cuda":
            torch.cuda.set_device(device)
            total = torch.cuda.mem_get_info(device)[1]
            torch.cuda.set_per_process_memory_fraction(min(max(request["limit"] / total, 0.0), 1.0), device)
        self.source.purpose = "trial"
        self.source.load()
        trace = Trace()
        for address, size in live_storages(device.type).items():
            trace.allocate(address, size)
        steps = Steps(self.source, request, str(device), mark_in_profile)
        try:
            seconds = run_profiled(steps, device, trace)
        except StoppedGrowing as stop:
            return {"largest_batch": stop.args[0]}
        except (MemoryError, RuntimeError) as error:
            if failure := lack_of_memory(error, device, request["limit"]):
                return {"failure": failure}
            raise
        warm = seconds[len(seconds) // 2 :]
        reply = {**steps.reply(trace, sum(seconds)), "seconds_per_step": sum(warm) / len(warm)}
        if device.type == "cuda":
            reply["peak_bytes"] = torch.cuda.max_memory_allocated(device)
            reply["reserved_bytes"] = torch.cuda.max_memory_reserved(device)
            if not reply["peak_bytes"]:
                raise ContractError(
                    f"train_step does not use {device}. Move the model there, or use --device cpu."
                )
        return reply


def prepare_for_forks() -> None:
    """The reply cache traces in a fork too. Autograd starts a thread for each device in its first backward
    pass, and then refuses to run in a fork. Fake tensors pretend to have devices, so this comes first."""
    torch.ones(1, requires_grad=True).backward()
    torch.set_num_threads(1)  # Idle OpenMP threads would spin on the fork's core.


def in_fork(work: Callable[[], dict[str, Any]]) -> dict[str, Any]:
    with tempfile.TemporaryFile("w+") as result, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*use of fork", DeprecationWarning)
        if (child := os.fork()) == 0:
            try:
                json.dump({"reply": work()}, result)
            except BaseException as error:
                json.dump(describe(error), result)
            finally:
                result.flush()
                os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        result.seek(0)
        text = result.read()
    if status == -signal.SIGKILL:
        return {"killed": True}
    if status != 0 or not text:
        return {"ending": f"signal {-status}" if status < 0 else f"exit status {status}"}
    outcome = json.loads(text)
    if "error" in outcome:
        raise ForkError(outcome)
    return dict(outcome["reply"])


def live_storages(device_type: str) -> dict[int, int]:
    """The bytes at each address of the tensors that exist, such as a script's globals."""
    tensors = (item for item in gc.get_objects() if type(item) in (torch.Tensor, torch.nn.Parameter))
    storages = (
        t.untyped_storage() for t in tensors if t.device.type == device_type and t.layout == torch.strided
    )
    return {storage.data_ptr(): storage.nbytes() for storage in storages}


def mark_in_profile(phase: str, layer: str) -> None:
    with torch.autograd.profiler.record_function(f"{MARK}{phase} {layer}"):
        pass


def run_profiled(steps: Steps, device: torch.device, trace: Trace) -> list[float]:
    """Returns the seconds of each step. The profiler sees a kernel's scratch memory too."""
    seconds = []
    with torch.autograd.profiler.profile(profile_memory=True, use_kineto=True) as profile:  # noqa: SIM117
        with backstop(steps.request) if device.type == "cpu" else contextlib.nullcontext(), steps.built():
            for _ in steps.calls():
                start = time.perf_counter()
                steps.step()
                if device.type == "cuda":
                    torch.cuda.synchronize(device)
                seconds.append(time.perf_counter() - start)
    assert profile.kineto_results is not None
    read_profile(profile.kineto_results.experimental_event_tree(), device, trace)
    return seconds


def read_profile(roots: list[Any], device: torch.device, trace: Trace) -> None:
    events = []
    pending = roots[::-1]
    while pending:
        event = pending.pop()
        pending += event.children[::-1]
        if event.name == "[memory]" or event.name.startswith(MARK):
            events.append(event)
    for event in sorted(events, key=lambda event: event.start_time_ns):
        if event.name.startswith(MARK):
            trace.enter(*event.name[len(MARK) :].split(" ", 1))
        elif (fields := event.extra_fields).device != device:
            continue
        elif fields.alloc_size > 0:
            trace.allocate(fields.ptr, fields.alloc_size)
        else:
            trace.free(fields.ptr)


@contextlib.contextmanager
def backstop(request: Request) -> Iterator[None]:
    """Python cannot replace the CPU's allocator, so the limit is judged afterwards. This stops a runaway."""
    with open("/proc/self/status") as status:
        in_use = next(int(line.split()[1]) << 10 for line in status if line.startswith("VmData:"))
    room = min(request["limit"] * 3 // 2 + (1 << 30), request["free_bytes"])
    stacks = torch.get_num_threads() * (64 << 20)
    before = resource.getrlimit(resource.RLIMIT_DATA)
    ceilings = [limit for limit in (in_use + room + stacks, *before) if limit != resource.RLIM_INFINITY]
    resource.setrlimit(resource.RLIMIT_DATA, (min(ceilings), before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, before)
