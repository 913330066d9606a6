"""Grows real checkpoints by 4/3, and has transformers score both ends on the sample text.

python tests/benchmarks/real_growth.py MODEL_FOLDER...
"""

import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import torch
import transformers
from tokenizers import Tokenizer
from transformers import AutoConfig, AutoModelForCausalLM

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("TENSORBENCH_BUILD", ROOT / "build")) / "bin" / "tensorbench"
SAMPLE = ROOT / "resources" / "sample.txt"
LENGTH = 128


@torch.no_grad()
def score(folder, window, dtype=torch.float32):
    logits = AutoModelForCausalLM.from_pretrained(folder, dtype=dtype)(window[None, :-1]).logits[0].float()
    return torch.nn.functional.cross_entropy(logits, window[1:]).item(), logits


def check(base, dtype):
    config = AutoConfig.from_pretrained(base)
    with tempfile.TemporaryDirectory() as grown:
        command = [PROGRAM, "grow", base, "--ckpt", grown, "--dtype", dtype, "--verify"]
        command += ["--width", config.hidden_size * 4 // 3, "--layers", config.num_hidden_layers + 2]
        command += ["--data", SAMPLE, "--batch-size", 1, "--seq", LENGTH, "--n-batches", 1]
        command += ["--threads", torch.get_num_threads(), "--tolerance", 1, "--quiet", "--json", "-"]
        report = json.loads(subprocess.check_output([str(word) for word in command]))
        start = report["tables"]["windows"]["rows"][0][1]
        tokenizer = Tokenizer.from_file(f"{grown}/tokenizer.json")
        window = torch.tensor(tokenizer.encode(SAMPLE.read_text(), add_special_tokens=False).ids)
        window = window[start:][: LENGTH + 1]
        (before, old), (after, new) = (score(each, window) for each in (base, grown))
        in_bf16 = [f"{score(each, window, torch.bfloat16)[0]:.6f}" for each in (base, grown)]
    print(f"{base}, --dtype {dtype}\n  tensorbench  {report['summary']}")
    print(
        f"  transformers {before:.6f} to {after:.6f}, logits within {(old - new).abs().max():.2g}", flush=True
    )
    print(f"  loaded in bf16 {' to '.join(in_bf16)}", flush=True)


if __name__ == "__main__":
    transformers.logging.disable_progress_bar()
    for folder in sys.argv[1:]:
        for stored in ("auto", "bfloat16"):
            check(folder, stored)
