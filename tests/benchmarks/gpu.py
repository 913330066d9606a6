"""Predicted against measured peaks on a real GPU: `python tests/benchmarks/gpu.py`."""

import argparse
import itertools
import json
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))

from support import Tensorbench, rows

DECODER = {
    "vocab_size": 32000,
    "hidden_size": 1024,
    "intermediate_size": 4096,
    "num_hidden_layers": 4,
    "num_attention_heads": 16,
    "num_key_value_heads": 4,
    "head_dim": 64,
}
CONFIGS = {
    "gpt2": {"model_type": "gpt2", "vocab_size": 50257, "n_embd": 768, "n_layer": 4, "n_head": 12},
    # The small vocabulary puts the peak in a layer instead of the loss.
    "llama": {**DECODER, "model_type": "llama", "vocab_size": 2048},
    "qwen3": {**DECODER, "model_type": "qwen3", "head_dim": 128, "tie_word_embeddings": True},
    "mistral, window": {**DECODER, "model_type": "mistral", "vocab_size": 2048, "sliding_window": 256},
    "gemma2": {**DECODER, "model_type": "gemma2", "head_dim": 256},
    "mixtral": {**DECODER, "model_type": "mixtral", "vocab_size": 2048, "num_local_experts": 4},
}
PRECISIONS, CHECKPOINTING = ["fp32", "amp", "bf16"], ["on", "off"]
OPTIMIZERS = ["adamw", "adamw-fused", "sgd", "momentum"]
# Engine, model, precision, checkpointing, optimizer and batch. At batch 1 the peak falls in the update.
CASES = [
    *itertools.product(["native"], ["gpt2", "llama", "qwen3"], PRECISIONS, CHECKPOINTING, ["adamw"], [8]),
    *itertools.product(["native"], ["llama"], ["amp", "bf16"], ["on"], OPTIMIZERS, [1]),
    *itertools.product(
        ["native"], ["gpt2-medium", "llama-3.2-1b", "qwen3-0.6b"], ["bf16"], ["on"], ["adamw"], [4]
    ),
    *itertools.product(["python"], CONFIGS, ["amp", "bf16"], CHECKPOINTING, ["adamw"], [8]),
    *itertools.product(["python"], ["gpt2", "llama"], ["fp32"], ["on"], ["adamw-fused"], [8]),
]


def compare(case):
    engine, model, precision, checkpointing, optimizer, batch = case
    flags = f"--device cuda --mode auto --batches {batch} --seq 1024 --precision {precision}"
    flags += f" --grad-checkpoint {checkpointing} --optimizer {optimizer} --engine {engine}"
    with tempfile.NamedTemporaryFile("w", suffix=".json") as config:
        print(json.dumps(CONFIGS.get(model)), file=config, flush=True)
        source = config.name if model in CONFIGS else model
        try:
            trials = rows(Tensorbench().report("batch", source, *flags.split()), "trials")
        except AssertionError as error:
            return {"case": case, "error": str(error)}
    return {"case": case, **{trial["source"]: trial for trial in trials}}


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--jobs", type=int, default=1, help="cases at a time; each needs up to 20 GiB")
    parser.add_argument("--save", type=Path, help="write the trials to this JSON file")
    parser.add_argument("--engine", choices=["native", "python"], help="only this engine's cases")
    options = parser.parse_args()
    print("| Case | Allocated, MiB | Error | Reserved, MiB | Error |\n|---|--:|--:|--:|--:|")
    results = []
    with ThreadPoolExecutor(options.jobs) as pool:
        for result in pool.map(compare, [case for case in CASES if options.engine in (None, case[0])]):
            results.append(result)
            cells = [", ".join(map(str, result["case"]))]
            if "error" in result or not result["measured"]["fits"]:
                cells.append(result.get("error", "does not fit"))
            else:
                for key in ("peak_bytes", "reserved_bytes"):
                    predicted, measured = result["predicted"][key], result["measured"][key]
                    cells += [f"{measured / 2**20:.0f}", f"{predicted / measured - 1:+.2%}"]
            print("|", " | ".join(cells), "|", flush=True)
            if options.save:
                options.save.write_text(json.dumps(results, indent=1))


if __name__ == "__main__":
    main()
