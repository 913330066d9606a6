# SPDX-License-Identifier: GPL-3.0-or-later
"""Hosts FBGEMM's training operator for `embed --train --compare`: `python run_fbgemm_training.py FILE`.

A request is a line of JSON that names a method of `Host`. Arrays lie one after another in FILE.
"""

import ctypes
import gc
import io
import json
import statistics
import sys
import time
from pathlib import Path
from typing import Any

import fbgemm_gpu
import torch
from fbgemm_gpu import split_table_batched_embeddings_ops_training as training

REPLY_MARK = "tensorbench-reply "
OPTIMIZERS = {"sgd": "EXACT_SGD", "rowwise-adagrad": "EXACT_ROWWISE_ADAGRAD"}
# The values of fbgemm::inst_set_t.
INSTRUCTION_SETS = ["scalar", "avx2", "avx512", "avx512_ymm", "avx512_vnni", "avx512_vnni_ymm", "sve"]

Request = tuple[torch.Tensor, torch.Tensor, torch.Tensor | None]


def instruction_set() -> str:
    """What FBGEMM detects in this process. It has no Python function for that."""
    try:
        library = ctypes.CDLL(str(Path(fbgemm_gpu.__file__).with_name("fbgemm.so")))
        return INSTRUCTION_SETS[int(library["_ZN6fbgemm20fbgemmInstructionSetEv"]())]
    except (OSError, AttributeError, IndexError):
        return "unknown"


class Host:
    exchange: io.BufferedRandom
    operator: Any = None

    def library(self) -> dict[str, str]:
        return {"version": str(fbgemm_gpu.__version__), "instruction_set": instruction_set()}

    def create(
        self,
        shapes: list[list[int]],
        precision: str,
        pooling: str,
        optimizer: str,
        learning_rate: float,
        epsilon: float,
    ) -> None:
        self.operator = None
        gc.collect()
        self.operator = training.SplitTableBatchedEmbeddingBagsCodegen(
            [
                (rows, dim, training.EmbeddingLocation.HOST, training.ComputeDevice.CPU)
                for rows, dim in shapes
            ],
            weights_precision=training.SparseType(precision),
            optimizer=training.OptimType[OPTIMIZERS[optimizer]],
            pooling_mode=training.PoolingMode[pooling.upper()],
            learning_rate=learning_rate,
            eps=epsilon,
            stochastic_rounding=False,
            # The forward kernel checks every index anyway, as ours does.
            bounds_check_mode=training.BoundsCheckMode.NONE,
        )

    def fill(self, start: int, count: int) -> None:
        self._read_into(self.operator.weights_host.detach().view(torch.uint8)[start : start + count])

    def choose_threads(self, threads: int, batch: list[int]) -> int:
        request = self._read_request(batch)

        def seconds_on(count: int) -> float:
            torch.set_num_threads(count)
            return self._median_step(request, 5)

        fastest = min(1, threads, key=seconds_on) if threads > 1 else 1
        self._let_threads_rest()
        torch.set_num_threads(fastest)
        return fastest

    def look_up(self, batch: list[int]) -> int:
        output = self.operator(*self._read_request(batch)).detach()
        self.exchange.seek(0)
        return self._write([output])

    def train(self, gradient_values: int, batches: list[list[int]]) -> list[tuple[float, float]]:
        gradient = self._read(gradient_values, torch.float32).view(-1, self.operator.total_D)
        steps = self._time_steps([self._read_request(batch) for batch in batches], gradient)
        self._let_threads_rest()
        return steps

    def dispatch_seconds(self) -> float:
        offsets = torch.zeros(len(self.operator.embedding_specs) + 1, dtype=torch.int32)
        return self._median_step((torch.empty(0, dtype=torch.int32), offsets, None), 51)

    def read(self, counts: list[int]) -> dict[str, int]:
        lists = [self._read(count, torch.int32) for count in counts]
        tables = self.operator.split_embedding_weights()
        states = self.operator.split_optimizer_states()
        self.exchange.seek(0)
        return {
            "values": self._write([table[rows] for table, rows in zip(tables, lists, strict=True)]),
            "states": self._write(
                [state[0][rows] for state, rows in zip(states, lists, strict=False) if state]
            ),
        }

    def _let_threads_rest(self) -> None:
        """OpenMP's idle threads spin for a while, and would slow the other side's turn."""
        if torch.get_num_threads() > 1:
            time.sleep(0.05)

    def _samples(self, request: Request) -> int:
        return (len(request[1]) - 1) // len(self.operator.embedding_specs)

    def _median_step(self, request: Request, count: int) -> float:
        """The gradient is zero, so the tables do not change."""
        gradient = torch.zeros(self._samples(request), self.operator.total_D)
        return statistics.median(sum(step) for step in self._time_steps([request] * count, gradient))

    def _time_steps(self, requests: list[Request], gradient: torch.Tensor) -> list[tuple[float, float]]:
        steps = []
        for request in requests:
            used = gradient[: self._samples(request)]
            start = time.perf_counter()
            output = self.operator(*request)
            middle = time.perf_counter()
            output.backward(used)
            steps.append((middle - start, time.perf_counter() - middle))
            del output
            gradient.neg_()
        return steps

    def _read_request(self, lengths: list[int]) -> Request:
        indices, offsets = (self._read(count, torch.int32) for count in lengths[:2])
        return indices, offsets, self._read(lengths[2], torch.float32) if lengths[2] else None

    def _read(self, count: int, dtype: torch.dtype) -> torch.Tensor:
        return self._read_into(torch.empty(count, dtype=dtype))

    def _read_into(self, tensor: torch.Tensor) -> torch.Tensor:
        if self.exchange.readinto(tensor.numpy().data) != tensor.nbytes:
            raise EOFError("an array is cut short")
        return tensor

    def _write(self, tensors: list[torch.Tensor]) -> int:
        for tensor in tensors:
            self.exchange.write(tensor.float().flatten().numpy().data)
        return sum(tensor.numel() for tensor in tensors)


def serve(path: str) -> None:
    gc.disable()  # A collection would be timed.
    host = Host()
    for line in sys.stdin:
        request = json.loads(line)
        with open(path, "r+b") as host.exchange:
            reply = getattr(host, request["method"])(**request["arguments"])
        print(REPLY_MARK + json.dumps(reply), flush=True)


if __name__ == "__main__":
    serve(sys.argv[1])
