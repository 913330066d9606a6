"""Made the files in this folder: `make.py BUILD`, where BUILD is a build of commit 3f868a7.

It needs a C++ compiler, Xvfb and xdotool. Do not run it with a later build: the files are only useful
because that release wrote them. A later release should get a folder of its own.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy
import torch
import yaml
from stored import FOLDER, commands
from transformers import LlamaConfig, LlamaForCausalLM

BUILD = Path(sys.argv[1]).resolve()
MACHINE = {"host": "workstation", "system": "Linux", "processor": "x86-64"}
SAMPLES = {"integer": "2", "number": "0.5", "size": "2MiB", "text": "word", "path": "/data/file"}
IN_THE_WINDOW = ("batch", "embed", "eval", "grow", "inspect", "overfit-unfinished", "tree")


def run(*arguments, status=0):
    result = subprocess.run([BUILD / "bin/tensorbench", *arguments], capture_output=True, text=True)
    assert result.returncode == status, (arguments, result.stderr)
    return result.stdout


def keep(text, name):
    """Stores a text without this machine's names and paths."""
    for key, value in MACHINE.items():
        if found := re.search(f'"{key}":"([^"]+)"', text):
            text = text.replace(found[0], f'"{key}":"{value}"').replace(f"({found[1]}", f"({value}")
    places = {os.getcwd(): "/home/user", sys.prefix: "/home/user/venv", str(BUILD): "/usr"}
    for place, replacement in places.items():
        text = text.replace(place, replacement)
    (FOLDER / name).parent.mkdir(parents=True, exist_ok=True)
    (FOLDER / name).write_text(text)


def make_inputs():
    inputs = FOLDER / "inputs"
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=32, initializer_range=0.3, tie_word_embeddings=True, **sizes)
    LlamaForCausalLM(config).save_pretrained(inputs / "llama")
    numpy.random.default_rng(0).integers(32, size=200, dtype=numpy.uint16).tofile(inputs / "tokens.bin")
    terms = [list(term) for term in ("abef", "bcg", "cdeh", "dafgh")]
    network = {"inputs": terms, "output": [], "size_dict": dict.fromkeys("abcdefgh", 4)}
    (inputs / "network.json").write_text(json.dumps(network) + "\n")
    run("grow", "--base", inputs / "llama", "--ckpt", inputs / "grown", "--layers=2", "--width=24", "--force")


def build_plugin():
    shutil.copytree(FOLDER / "plugin", "plugin")
    source = (BUILD / "share/tensorbench").resolve().parent
    for module in ("squares", "without_header"):
        options = ["-std=c++20", "-shared", "-fPIC", f"-I{source}/include", f"plugin/{module}.cpp"]
        subprocess.run(["c++", *options, "-o", f"plugin/{module}.so"], check=True)


def record_flags():
    """A line for each tool's defaults, and one for each flag and choice, with the value that it gave."""
    lines = []
    for manifest in sorted(BUILD.glob("lib/tensorbench/plugins/*/tool.yaml")):
        parameters = yaml.safe_load(manifest.read_text())["parameters"]
        start = [manifest.parent.name, *(SAMPLES["path"] for each in parameters if each.get("required"))]
        cases = [(start, [each["name"] for each in parameters])]
        for each in (each for each in parameters if not each.get("required")):
            flag = [] if each.get("positional") else ["--" + each["name"].replace("_", "-")]
            values = [[value] for value in each.get("choices", [SAMPLES.get(each["type"])])]
            if each.get("list"):
                values.append(values[0] + values[-1])
            cases += [([*start, *flag, *filter(None, words)], [each["name"]]) for words in values]
        for arguments, names in cases:
            run(*arguments, "--save-job", "flags.yaml")
            saved = yaml.safe_load(Path("flags.yaml").read_text())["parameters"]
            lines.append(json.dumps([" ".join(arguments), {name: saved.get(name) for name in names}]))
    keep("\n".join(lines) + "\n", "flags.jsonl")


def record_commands():
    for name, (status, arguments) in commands().items():
        run(*arguments, "--save-job", f"{name}.yaml")
        # The paths become relative to the job file, as they would be in a job that a user shares.
        keep(Path(f"{name}.yaml").read_text().replace(f"{os.getcwd()}/", ""), f"jobs/{name}.yaml")
        report = run(*arguments, "--json", "-", status=status)
        if status != 2:
            keep(report, f"reports/{name}.json")


def wait_for(condition):
    deadline = time.monotonic() + 120
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.2)
    return result


def record_window():
    """Opens a job of each tool in the real window, runs it, and quits."""

    def xdotool(commands):
        subprocess.run(["xdotool", *commands.split()], check=True)

    def settings():
        path = Path("config/tensorbench/window.ini")
        return path.read_text() if path.exists() else ""

    def finished_runs():
        reports = Path("data/tensorbench/history").glob("*.json")
        return [path for path in reports if json.loads(path.read_text())["status"] != "running"]

    shutil.rmtree("grown", ignore_errors=True)
    shutil.rmtree(FOLDER / "window", ignore_errors=True)
    Path("best.json").unlink(missing_ok=True)
    with subprocess.Popen(["Xvfb", "-displayfd", "1"], stdout=subprocess.PIPE, text=True) as display:
        os.environ["DISPLAY"] = ":" + display.stdout.readline().strip()
        try:
            for done, name in enumerate(IN_THE_WINDOW):
                window = subprocess.Popen([BUILD / "bin/tensorbench-gui", f"{name}.yaml"])
                xdotool("search --sync --onlyvisible --name ^Tensorbench$ windowfocus --sync")
                wait_for(lambda name=name: f"{name}.yaml" in settings())
                xdotool("sleep 1 key ctrl+r")
                wait_for(lambda done=done: len(finished_runs()) > done)
                if done == 0:  # View, Dark theme
                    xdotool("key alt+v sleep 3 key d")
                    wait_for(lambda: "theme=dark" in settings())
                xdotool("sleep 1 key ctrl+q")
                window.wait(60)
        finally:
            display.terminate()
    for path in finished_runs():
        keep(path.read_text(), f"window/history/{path.name}")
    keep(settings(), "window/window.ini")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as home:
        os.chdir(home)
        os.environ.update(XDG_DATA_HOME=f"{home}/data", XDG_CONFIG_HOME=f"{home}/config")
        os.environ.update(VIRTUAL_ENV=sys.prefix, TENSORBENCH_PLUGIN_PATH=f"{home}/plugin")
        make_inputs()
        shutil.copytree(FOLDER / "inputs", "inputs")
        build_plugin()
        record_flags()
        record_commands()
        del os.environ["TENSORBENCH_PLUGIN_PATH"]
        record_window()
