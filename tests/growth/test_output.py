import json
import resource
import shutil
import signal
import subprocess
import time

import pytest
import torch
from model_oracles import EXAMPLE, load_model, make_model, save_liquid
from support import HAS_LIBTORCH


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_companions_and_unknown_keys_come_along(tensorbench, tmp_path):
    base = shutil.copytree(EXAMPLE, tmp_path / "base")
    config = json.loads((base / "config.json").read_text())
    (base / "config.json").write_text(json.dumps({**config, "lab": {"run": 7}}))
    tensorbench.run("grow", "--base", base, "--ckpt", tmp_path / "a b" / "größer", "--layers", 4)
    grown = contents(tmp_path / "a b" / "größer")
    assert set(grown) == set(contents(base))
    assert grown["tokenizer.json"] == (base / "tokenizer.json").read_bytes()
    assert json.loads(grown["config.json"]) == {**config, "lab": {"run": 7}, "num_hidden_layers": 4}


def test_shards_stay_shards_and_torch_files_stay_torch_files(tensorbench, tmp_path):
    model = make_model("llama", tie_word_embeddings=True)
    model.save_pretrained(tmp_path / "sharded", max_shard_size="60KB")
    model.config.save_pretrained(tmp_path / "torch")
    torch.save(model.state_dict(), tmp_path / "torch" / "pytorch_model.bin")
    for base, file in (("sharded", "model.safetensors.index.json"), ("torch", "pytorch_model.bin")):
        tensorbench.run(
            "grow", "--base", tmp_path / base, "--ckpt", tmp_path / "out", "--layers", 3, "--force"
        )
        assert file in contents(tmp_path / "out")
        grown = load_model(tmp_path / "out")
    assert set(contents(tmp_path / "out")) == {"config.json", "generation_config.json", "pytorch_model.bin"}
    grown.load_state_dict(torch.load(tmp_path / "out" / "pytorch_model.bin"), strict=True)


def test_the_seed_decides_the_bytes(tensorbench, tmp_path):
    def grown(name, seed):
        tensorbench.run("grow", "--base", EXAMPLE, "--ckpt", tmp_path / name, "--width", 64, "--seed", seed)
        return contents(tmp_path / name)

    assert grown("first", 1) == grown("second", 1) != grown("third", 2)


def test_only_force_replaces_and_only_the_checkpoint(tensorbench, tmp_path):
    out = tmp_path / "out"
    command = ("grow", "--base", EXAMPLE, "--ckpt", out)
    tensorbench.run(*command, "--layers", 4)
    (out / "notes.txt").write_text("mine")
    earlier = contents(out)
    assert "--force" in tensorbench.refusal(*command, "--layers", 5)
    assert contents(out) == earlier
    for layers in (5, 6):
        tensorbench.run(*command, "--layers", layers, "--force")
        assert load_model(out).config.num_hidden_layers == layers
        assert (out / "notes.txt").read_text() == "mine"
        (out / "logs").mkdir(exist_ok=layers == 6)
    assert list(tmp_path.iterdir()) == [out]


def test_force_removes_only_the_earlier_model_and_lists_it(tensorbench, tmp_path):
    earlier = ["model-00001-of-00002.safetensors", "model.safetensors.index.json", "part.safetensors"]
    others = ["model-ema.safetensors", "model-ema-00001-of-00002.safetensors", "pytorch_model-best.bin"]
    command = ("grow", "--base", EXAMPLE, "--layers", 4, "--ckpt")
    for folder, names in (("out", earlier + others), ("others", others)):
        (tmp_path / folder).mkdir()
        for name in names:
            (tmp_path / folder / name).write_text(json.dumps({"weight_map": {"w": "part.safetensors"}}))
    report = tensorbench.report(*command, tmp_path / "out", "--force")
    assert report["summary"]["removed_files"] == earlier
    assert all(name in report["warnings"][0] for name in earlier)
    tensorbench.run(*command, tmp_path / "others")
    for folder in ("out", "others"):
        assert set(contents(tmp_path / folder)) == {*others, *contents(EXAMPLE)}


@pytest.mark.parametrize("name", ["model.safetensors", "config.json"])
@pytest.mark.parametrize("by_renaming", [False, True])
def test_a_base_that_is_saved_over_fails_before_saving(tensorbench, tmp_path, name, by_renaming):
    base = shutil.copytree(EXAMPLE, tmp_path / "base")
    command = [tensorbench.program, "grow", "--base", base, "--ckpt", tmp_path / "out", "--layers", "400"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            if by_renaming:
                shutil.copy(base / name, tmp_path / "new").replace(base / name)
            else:
                with (base / name).open("r+b") as file:
                    file.write((EXAMPLE / name).read_bytes())
            time.sleep(0.002)
        assert f"{name} changed while it was being grown" in process.stderr.read()
    assert process.returncode == 3 and list(tmp_path.iterdir()) == [base]


def test_a_tokenizer_from_outside_the_base_is_named_and_not_copied(tensorbench, tmp_path):
    base = shutil.copytree(EXAMPLE, tmp_path / "run" / "checkpoint-5")
    tokenizer = (base / "tokenizer.json").rename(tmp_path / "run" / "tokenizer.json")
    command = ("grow", "--layers", 4, "--force", "--ckpt", tmp_path / "out", "--base")
    warnings = tensorbench.report(*command, base)["warnings"]
    assert len(warnings) == 1 and str(tokenizer) in warnings[0]
    assert "tokenizer.json" not in contents(tmp_path / "out")

    assert tensorbench.report(*command, tmp_path / "run")["warnings"] == []
    assert contents(tmp_path / "out")["tokenizer.json"] == tokenizer.read_bytes()

    tokenizer.unlink()
    assert "not the base's tokenizer" in tensorbench.report(*command, base)["warnings"][0]


def test_the_input_is_never_overwritten(tensorbench, tmp_path):
    shutil.copytree(EXAMPLE, tmp_path / "base")
    (tmp_path / "link").symlink_to("base")
    save_liquid(tmp_path / "model_grown.pt")
    for base, out in (("base", "link"), ("model_grown.pt", ".")):
        message = tensorbench.refusal(
            "grow", "--base", base, "--ckpt", out, "--layers", 4, "--force", cwd=tmp_path
        )
        assert "never overwritten" in message


def test_too_little_disk_is_refused_up_front(tensorbench, tmp_path):
    message = tensorbench.refusal("grow", "--base", EXAMPLE, "--ckpt", tmp_path / "out", "--parameters", "9T")
    assert "TiB" in message
    assert not list(tmp_path.iterdir())


def test_a_failed_write_or_a_kill_keeps_the_earlier_output(tensorbench, tmp_path):
    out = tmp_path / "out"
    command = ("grow", "--base", EXAMPLE, "--ckpt", out, "--force")
    tensorbench.run(*command, "--layers", 4)
    earlier = contents(out)

    def limit_files():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    tensorbench.run(*command, "--layers", 9, status=3, preexec_fn=limit_files)
    assert contents(out) == earlier

    if not HAS_LIBTORCH:
        pytest.skip("the rest needs LibTorch")
    slow = ("--data", EXAMPLE / "config.json", "--data-format", "text", "--seq", 8, "--n-batches", 1000000)
    with subprocess.Popen(
        [tensorbench.program, *map(str, (*command, "--layers", 9, "--verify", *slow))]
    ) as process:
        while not list(tmp_path.glob(".out.partial-*/config.json")):
            assert process.poll() is None
            time.sleep(0.02)
        process.kill()
    assert contents(out) == earlier

    deadline = time.monotonic() + 20  # The worker outlives the command by a moment.
    while list(tmp_path.iterdir()) != [out]:
        assert time.monotonic() < deadline
        tensorbench.run(*command, "--layers", 4)
