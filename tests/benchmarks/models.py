"""The speed and memory of `eval` against transformers, and of `grow` against a file copy.

python tests/benchmarks/models.py eval MODEL [--threads 2] [--batch-size 16] [--seq 256] [--n-batches 2]
python tests/benchmarks/models.py chats MODEL [--threads 2] [--records 24]
python tests/benchmarks/models.py grow SCRATCH_FOLDER
"""

import argparse
import json
import os
import random
import shutil
import statistics
import struct
import subprocess
import sys
import tempfile
import time
from array import array
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
PROGRAM = Path(os.environ.get("TENSORBENCH_BUILD", ROOT / "build")) / "bin" / "tensorbench"
MIB = 1 << 20

TRANSFORMERS_EVAL = """
import json, sys, time
import numpy, torch, transformers
model, data, threads, rows, length, *starts = sys.argv[1:3] + [int(word) for word in sys.argv[3:]]
torch.set_num_threads(threads)
model = transformers.AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32).eval()
tokens = torch.from_numpy(numpy.fromfile(data, "uint16").astype("int64"))
began, began_cpu, loss = time.perf_counter(), time.process_time(), 0
with torch.inference_mode():
    for start in starts:
        window = tokens[start : start + rows * length + 1]
        logits = model(window[:-1].view(rows, length), use_cache=False).logits
        loss += torch.nn.functional.cross_entropy(logits.flatten(0, 1), window[1:]).item() / len(starts)
        del logits
speed = len(starts) * rows * length / (time.perf_counter() - began)
summary = {"val_loss": loss, "tokens_per_second": speed, "scoring_cpu": time.process_time() - began_cpu}
print(json.dumps({"summary": summary}))
"""

# One conversation at a time, so that no work goes into padding.
TRANSFORMERS_CHATS = """
import json, sys, time
import torch, transformers
folder, data, threads = sys.argv[1:]
torch.set_num_threads(int(threads))
model = transformers.AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32).eval()
tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
began, began_cpu, loss, tokens = time.perf_counter(), time.process_time(), 0, 0
with torch.inference_mode():
    for messages in (json.loads(line)["messages"] for line in open(data)):
        ids = torch.tensor([tokenizer.apply_chat_template(messages)["input_ids"]])
        prompt = len(tokenizer.apply_chat_template(messages[:-1], add_generation_prompt=True)["input_ids"])
        labels = ids.masked_fill(torch.arange(ids.size(1)) < prompt, -100)
        loss += model(ids, labels=labels, use_cache=False).loss.item() * (ids.size(1) - prompt)
        tokens += ids.size(1) - prompt
speed, cpu = tokens / (time.perf_counter() - began), time.process_time() - began_cpu
print(json.dumps({"summary": {"val_loss": loss / tokens, "tokens_per_second": speed, "scoring_cpu": cpu}}))
"""


def memory_of_tree(pid, field):
    """Bytes in a field of /proc/PID/status, for a process and its descendants."""
    try:
        lines = Path(f"/proc/{pid}/status").read_text().splitlines()
        lists = [file.read_text() for file in Path(f"/proc/{pid}/task").glob("*/children")]
    except OSError:
        return 0
    own = sum(1024 * int(line.split()[1]) for line in lines if line.startswith(field + ":"))
    return own + sum(memory_of_tree(child, field) for child in " ".join(lists).split())


def children_cpu_seconds():
    times = os.times()
    return times.children_user + times.children_system


def measure(command, field):
    """The seconds, the peak of a memory field, and the output of a command."""
    began, peak = time.perf_counter(), 0
    with tempfile.TemporaryFile() as output:
        process = subprocess.Popen([str(word) for word in command], stdout=output)
        while process.poll() is None:
            peak = max(peak, memory_of_tree(process.pid, field))
            time.sleep(0.05)
        seconds = time.perf_counter() - began
        assert process.returncode == 0, command
        output.seek(0)
        return seconds, peak, output.read()


def benchmark_eval(options):
    vocabulary = json.loads((options.model / "config.json").read_text())["vocab_size"]
    shape = ["--batch-size", options.batch_size, "--seq", options.seq, "--n-batches", options.n_batches]
    with tempfile.NamedTemporaryFile(suffix=".bin") as data:
        array("H", random.Random(0).choices(range(min(vocabulary, 65536)), k=200_000)).tofile(data)
        data.flush()
        ours = [PROGRAM, "eval", options.model, "--data", data.name, "--data-format", "uint16"]
        ours += ["--threads", options.threads, "--device", "cpu", "--token-losses", 0, "-q", "--json", "-"]
        theirs = [sys.executable, "-c", TRANSFORMERS_EVAL, options.model, data.name, options.threads]
        for _ in range(options.rounds):
            start_up = run_eval([*ours, "--batch-size", 1, "--seq", 1, "--n-batches", 1])["cpu"]
            native = run_eval([*ours, *shape])
            native["scoring_cpu"] = native["cpu"] - start_up
            starts = [row[1] for row in native["tables"]["windows"]["rows"]]
            rival = run_eval([*theirs, options.batch_size, options.seq, *starts])
            compare_evals(native, rival)


def benchmark_chats(options):
    words = (ROOT / "resources" / "sample.txt").read_text().split()
    choice = random.Random(0)

    def turn(role, longest):
        start = choice.randrange(len(words) - longest)
        return {"role": role, "content": " ".join(words[start : start + choice.randint(5, longest)])}

    with tempfile.NamedTemporaryFile("w", suffix=".jsonl") as data:
        for _ in range(options.records):
            print(json.dumps({"messages": [turn("user", 40), turn("assistant", 80)]}), file=data, flush=True)
        ours = [PROGRAM, "eval", options.model]
        ours += ["--threads", options.threads, "--device", "cpu", "--token-losses", 0, "-q", "--json", "-"]
        theirs = [sys.executable, "-c", TRANSFORMERS_CHATS, options.model, data.name, options.threads]
        for _ in range(options.rounds):
            start_up = run_eval([*ours, "--batch-size", 1, "--seq", 1, "--n-batches", 1])["cpu"]
            native = run_eval([*ours, "--data", data.name, "--loss-on", "assistant"])
            native["scoring_cpu"] = native["cpu"] - start_up
            compare_evals(native, run_eval(theirs))


def compare_evals(native, rival):
    for name, run in (("tensorbench", native), ("transformers", rival)):
        print(
            f"{name:13}{run['tokens_per_second']:6.0f} tokens/s{run['seconds']:7.1f} s in all"
            f"{run['cpu']:7.1f} CPU s in all{run['scoring_cpu']:7.1f} CPU s scoring"
            f"{run['peak'] / MIB:7.0f} MiB peak   loss {run['val_loss']:.6f}"
        )
    print(f"{rival['scoring_cpu'] / native['scoring_cpu']:.2f} times as fast, by CPU time in scoring")


def run_eval(command):
    cpu_before = children_cpu_seconds()
    seconds, peak, output = measure(command, "VmHWM")
    report = json.loads(output)
    return (
        report
        | report["summary"]
        | {"seconds": seconds, "peak": peak, "cpu": children_cpu_seconds() - cpu_before}
    )


def write_large_llama(folder, width=3072, mlp=8192, layers=18, vocabulary=128256):
    """Llama-3.2-3B's layers in bf16, 4.4 GB in all. Returns the bytes of the largest tensor."""
    shapes = {"model.embed_tokens": [vocabulary, width], "model.norm": [width]}
    block = {"input_layernorm": [width], "post_attention_layernorm": [width], "mlp.down_proj": [width, mlp]}
    block |= {f"mlp.{name}_proj": [mlp, width] for name in ("gate", "up")}
    block |= {f"self_attn.{name}_proj": [width if name in "qo" else width // 3, width] for name in "qkvo"}
    shapes |= {f"model.layers.{layer}.{name}": block[name] for layer in range(layers) for name in block}
    header, size = {}, 0
    for name, shape in shapes.items():
        end = size + 2 * shape[0] * (shape[1] if len(shape) > 1 else 1)
        header[f"{name}.weight"] = {"dtype": "BF16", "shape": shape, "data_offsets": [size, end]}
        size = end
    text = json.dumps(header).encode()
    text += b" " * (-len(text) % 8)
    values = array("H", random.Random(0).choices(range(0x3C00, 0x3D00), k=MIB)).tobytes()

    folder.mkdir()
    with (folder / "model.safetensors").open("wb") as file:
        file.write(struct.pack("<Q", len(text)) + text)
        for start in range(0, size, len(values)):
            file.write(values[: size - start])
        os.fsync(file.fileno())
    config = {
        "model_type": "llama",
        "vocab_size": vocabulary,
        "hidden_size": width,
        "tie_word_embeddings": True,
    }
    config |= {"intermediate_size": mlp, "num_hidden_layers": layers}
    (folder / "config.json").write_text(
        json.dumps(config | {"num_attention_heads": 24, "num_key_value_heads": 8})
    )
    return 2 * vocabulary * width


def benchmark_grow(options):
    with tempfile.TemporaryDirectory(dir=options.scratch) as name:
        base, grown, copy = (Path(name) / part for part in ("base", "grown", "copy"))
        largest = write_large_llama(base)
        ratios = []
        for _ in range(options.rounds):
            command = [PROGRAM, "grow", "--base", base, "--ckpt", grown, "--width", options.width, "--quiet"]
            seconds, peak, _ = measure(command, "RssAnon")
            result = grown / "model.safetensors"
            cached, _, _ = measure(["cp", "--reflink=never", "--sparse=never", result, copy], "RssAnon")
            flush, _, _ = measure(["sync", copy], "RssAnon")
            ratios.append(seconds / (cached + flush))
            sizes = [(folder / "model.safetensors").stat().st_size / 1e9 for folder in (base, grown)]
            print(f"{sizes[0]:.1f} GB to {sizes[1]:.1f} GB in {seconds:.1f} s, flushed to disk")
            print(
                f"  private memory {peak / MIB:.0f} MiB, largest tensor of the base {largest / MIB:.0f} MiB"
            )
            print(f"  cp of the result {cached:.1f} s, and {flush:.1f} s more to flush it")
            shutil.rmtree(grown)
            copy.unlink()
        print(f"growth takes {statistics.median(ratios):.2f} times as long as a flushed copy")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=1)
    commands = parser.add_subparsers(required=True)
    evaluation = commands.add_parser("eval")
    evaluation.add_argument("model", type=Path)
    for flag, default in (("--threads", 2), ("--batch-size", 16), ("--seq", 256), ("--n-batches", 2)):
        evaluation.add_argument(flag, type=int, default=default)
    evaluation.set_defaults(run=benchmark_eval)
    chats = commands.add_parser("chats")
    chats.add_argument("model", type=Path)
    for flag, default in (("--threads", 2), ("--records", 24)):
        chats.add_argument(flag, type=int, default=default)
    chats.set_defaults(run=benchmark_chats)
    growth = commands.add_parser("grow")
    growth.add_argument("scratch", type=Path)
    growth.add_argument("--width", type=int, default=4096)
    growth.set_defaults(run=benchmark_grow)
    arguments = parser.parse_args()
    arguments.run(arguments)
