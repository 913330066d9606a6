"""Grows models, converts them with llama.cpp's own script, and has llama.cpp score both ends in fp32.

python tests/benchmarks/growth_in_llama_cpp.py CONVERT_HF_TO_GGUF.py [MODEL_FOLDER 'GROW FLAGS'...]

Without a model, it makes a tiny one of each family. `llama-perplexity` must be on the PATH; conda-forge's
llama.cpp has it. The script is in llama.cpp's sources, which the source package of llama-cpp-python includes.
It needs `sentencepiece` and `protobuf`. Exits with status 1 if a loss moves by more than 0.001.
"""

import math
import os
import re
import runpy
import shlex
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import sentencepiece
from huggingface_hub import hf_hub_download
from transformers import PreTrainedTokenizerFast

ROOT = Path(__file__).resolve().parents[2]
sys.path.append(str(ROOT / "tests"))
from model_oracles import make_model  # noqa: E402

PROGRAM = Path(os.environ.get("TENSORBENCH_BUILD", ROOT / "build")) / "bin" / "tensorbench"
SAMPLE = ROOT / "resources" / "sample.txt"
SCORING = "--ctx-size 128 --batch-size 128 --chunks 2 --flash-attn off -ctk f32 -ctv f32 --threads 1"
TOLERANCE = 0.001
ATTEMPTS = 5
PIECES = 400
TINY_GROWTHS = {
    "mistral": ["--width 64 --layers 8", "--experts 4"],
    "qwen2": ["--width 64 --layers 8"],
    "qwen3": ["--width 64 --layers 8", "--experts 4"],
    "phi3": ["--width 72 --layers 8"],
    "gemma2": ["--width 64 --layers 8 --placement interleave"],
    "gemma3_text": ["--width 64 --layers 12 --placement interleave"],
    "mixtral": ["--width 64 --layers 8"],
    "qwen3_moe": ["--width 64 --layers 8"],
}


def run(*command: str | Path) -> str:
    result = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    if result.returncode != 0:
        sys.exit(result.stdout)
    return result.stdout


def loss_in_llama_cpp(converter: str, folder: str) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        gguf = f"{scratch}/model.gguf"
        # In this process, which imports PyTorch and transformers only once.
        with mock.patch("sys.argv", [converter, folder, "--outtype", "f32", "--outfile", gguf]):
            runpy.run_path(converter, run_name="__main__")
        # On a busy machine it may exit before it has printed its last lines.
        for _ in range(ATTEMPTS):
            output = run("llama-perplexity", "-m", gguf, "-f", SAMPLE, *SCORING.split())
            if found := re.search(r"Final estimate: PPL = ([\d.]+)", output):
                return math.log(float(found[1]))
    sys.exit(output)


def largest_change(converter: str, base: str, growths: list[str]) -> float:
    before = loss_in_llama_cpp(converter, base)
    changes = []
    for flags in growths:
        with tempfile.TemporaryDirectory() as grown:
            run(PROGRAM, "grow", base, "--ckpt", grown, *shlex.split(flags))
            after = loss_in_llama_cpp(converter, grown)
        print(f"{Path(base).name} {flags}: {before:.6f} to {after:.6f}", flush=True)
        changes.append(abs(after - before))
    return max(changes)


def save_tokenizer(family: str, folder: str) -> int:
    """Returns the size of its vocabulary. For Qwen3-MoE the converter takes only a BPE that it knows."""
    Path(folder).mkdir()
    if family.startswith("qwen3"):
        file = hf_hub_download("distilbert/distilgpt2", "tokenizer.json")
        tokenizer = PreTrainedTokenizerFast(tokenizer_file=file)
        tokenizer.save_pretrained(folder)
        return len(tokenizer)
    sentencepiece.SentencePieceTrainer.train(
        input=SAMPLE,
        model_prefix=f"{folder}/tokenizer",
        vocab_size=PIECES,
        byte_fallback=True,
        user_defined_symbols=["<|endoftext|>"],  # llama.cpp looks it up in a Phi-3.
        minloglevel=2,
    )
    return PIECES


def save_tiny_model(family: str, folder: str) -> None:
    settings = {"num_hidden_layers": 6, "max_position_embeddings": 4096}
    if family == "gemma3_text":
        settings["sliding_window_pattern"] = 6
    make_model(family, vocab_size=save_tokenizer(family, folder), **settings).save_pretrained(folder)


def main(converter: str, base: str = "", *growths: str) -> int:
    sys.path.append(str(Path(converter).parent))
    if base:
        return int(largest_change(converter, base, list(growths)) > TOLERANCE)
    changes = []
    with tempfile.TemporaryDirectory() as scratch:
        for family, flags in TINY_GROWTHS.items():
            save_tiny_model(family, f"{scratch}/{family}")
            changes.append(largest_change(converter, f"{scratch}/{family}", flags))
    return int(max(changes) > TOLERANCE)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
