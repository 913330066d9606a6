"""Runs the host of FBGEMM's training operator without its stall on Zen 2: `repaired_fbgemm.py HOST FILE`.

The code that FBGEMM 1.9 generates for row-wise Adagrad has a few SSE instructions among AVX ones. This
replaces each, in this process's memory, with its AVX form, which has the same length and result.
"""

import ctypes
import re
import runpy
import sys
from pathlib import Path

AVX_FORMS = {
    "f30f10c8": "c5f210c8",  # movss xmm1, xmm0, which is the first of them
    "f30f58c1": "c5fa58c1",  # addss xmm0, xmm1
    "f30f5ec1": "c5fa5ec1",  # divss xmm0, xmm1
    "f3430f100c10": "c4817a100c10",  # movss xmm1, [r8 + r10]
    "f3430f110410": "c4817a110410",  # movss [r8 + r10], xmm0
    "f30f51c0": "c5fa51c0",  # sqrtss xmm0, xmm0
}
AFFECTED_BYTES = 80


def repair_generated_code():
    for begin, end in re.findall(
        r"^(\w+)-(\w+) rwxp \S+ \S+ 0 *$", Path("/proc/self/maps").read_text(), re.M
    ):
        start = int(begin, 16)
        code = ctypes.string_at(start, int(end, 16) - start)
        for found in re.finditer(bytes.fromhex(next(iter(AVX_FORMS))), code):
            piece = code[found.start() : found.start() + AFFECTED_BYTES]
            for sse, avx in AVX_FORMS.items():
                piece = piece.replace(bytes.fromhex(sse), bytes.fromhex(avx))
            ctypes.memmove(start + found.start(), piece, len(piece))


if __name__ == "__main__":
    host = runpy.run_path(sys.argv[1])
    time_steps = host["Host"]._time_steps

    def time_repaired_steps(self, requests, gradient):
        time_steps(self, requests[:1], gradient * 0)  # This generates the code, and changes no row.
        repair_generated_code()
        return time_steps(self, requests, gradient)

    host["Host"]._time_steps = time_repaired_steps
    host["serve"](sys.argv[2])
