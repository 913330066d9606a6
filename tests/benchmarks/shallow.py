"""The time of `overfit --shallow` on healthy models, on one thread. The target is "No fault found" in 60 s.
Usage: python shallow.py [MODEL...], where a MODEL may also be type:NAME, for transformers' default config."""

import json
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parent.parent))
from support import PROGRAM

TARGET_SECONDS = 60
MODELS = (
    *("openai-community/gpt2", "HuggingFaceTB/SmolLM2-135M-Instruct", "google/vit-base-patch16-224"),
    *("microsoft/resnet-50", "google-t5/t5-small", "timm/resnet50.a1_in1k", "google-bert/bert-base-uncased"),
    *("openai/whisper-small", "llama-3.1-70b", "type:deepseek_v3", "type:gemma3", "type:mixtral"),
)


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def meets_target(model, folder):
    name = model
    if model.startswith("type:"):
        model = Path(folder, "config.json")
        model.write_text(json.dumps({"model_type": name.removeprefix("type:")}))
    command = [PROGRAM, "overfit", model, "--shallow", "--threads", "1", "--quiet", "--json", "-"]
    start, cpu_start = time.monotonic(), cpu_seconds()
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    wall, cpu = time.monotonic() - start, cpu_seconds() - cpu_start
    answer = json.loads(result.stdout or "{}").get("answer") or result.stderr.strip()
    print(f"{name:38}{cpu:5.1f} s of CPU,{wall:6.1f} s in all. {answer}", flush=True)
    return answer.startswith("No fault found") and cpu <= TARGET_SECONDS


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        results = [meets_target(model, scratch) for model in sys.argv[1:] or MODELS]
    sys.exit(0 if all(results) else 1)
