"""How long `batch` takes in the Python engine: `python tests/benchmarks/batch_speed.py [cold] [warm]`."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from support import PROGRAM
from warm_worker import WarmWorker

IMPORTS = "import torch, peft; from transformers import LlamaForCausalLM; import os; os._exit(0)"
SEARCHES = [
    "llama-3.1-8b --target h200 --precision bf16 --engine python",
    "llama-3.1-8b --target rtx-4090 --lora 16 --quantize nf4 --seq 2048",
    "llama-3.1-70b --target h100 --lora 16 --gpus 8 --shard fsdp --seq 4096",
]
FIRST_QUESTION = "--target rtx-4090 --lora 16 --quantize nf4 --seq 2048"
CHANGES = [
    "--seq 1024",
    "--lora 64",
    "--attention flash",
    "--allocator expandable",
    "--gpus 4",
    "--target l40s",
]


def resident_bytes(root):
    """Of a process and all its descendants, with shared pages counted once."""
    try:
        own = Path(f"/proc/{root}/smaps_rollup").read_text().partition("Pss:")[2].split()[:1]
        children = [
            pid for file in Path(f"/proc/{root}/task").glob("*/children") for pid in file.read_text().split()
        ]
    except OSError:
        return 0
    return sum(int(kib) << 10 for kib in own) + sum(map(resident_bytes, children))


def run(*command):
    """The seconds, and the peak memory."""
    start, peak = time.monotonic(), 0
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        while process.poll() is None:
            peak = max(peak, resident_bytes(process.pid))
            time.sleep(0.1)
    assert process.returncode == 0, command
    return time.monotonic() - start, peak


def cold():
    print("| Search | Imports alone, s | Whole search, s | Ratio | Memory, GB | Again, s |")
    for flags in SEARCHES:
        imports, _ = run(sys.executable, "-c", IMPORTS)
        (first, peak), (again, _) = (run(PROGRAM, "batch", *flags.split()) for _ in range(2))
        figures = (imports, first, first / imports, peak / 1e9, again)
        print(f"| `{flags}` |", *(f"{figure:.1f} |" for figure in figures), flush=True)


def warm():
    print("| Change | Answer after, s |\n|---|--:|")
    with WarmWorker() as worker:
        flags = FIRST_QUESTION
        worker.batch("qwen3-8b", *flags.split())
        for change in CHANGES:
            flags += f" {change}"
            print(f"| `{change}` | {worker.batch('qwen3-8b', *flags.split())['seconds']:.2f} |")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as empty_cache:
        os.environ["XDG_CACHE_HOME"] = empty_cache
        for part in (cold, warm):
            if part.__name__ in (sys.argv[1:] or ["cold", "warm"]):
                part()
