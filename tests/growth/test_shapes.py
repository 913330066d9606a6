import json
import re

import pytest
from model_oracles import EXAMPLE, make_model, save_liquid
from support import rows


@pytest.fixture(scope="module")
def bases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("bases")
    make_model("gpt2").save_pretrained(folder / "gpt2")
    save_liquid(folder / "liquid.pt")
    return {"llama": EXAMPLE, "gpt2": folder / "gpt2", "liquid": folder / "liquid.pt"}


def plan(tensorbench, base, *flags):
    report = tensorbench.report("grow", "--base", base, "--plan", *flags)
    return {row["size"]: row["after"] for row in rows(report, "shape")}


def test_a_plan_writes_and_checks_nothing(tensorbench, tmp_path):
    report = tensorbench.report("grow", "--base", EXAMPLE, "--width", 96, "--plan", "--verify", cwd=tmp_path)
    assert not list(tmp_path.iterdir())
    assert report["summary"]["bytes_after"] == 4 * report["summary"]["parameters_after"]
    assert "loss_after" not in report["summary"]


def test_open_sizes_follow_the_width(tensorbench):
    shape = plan(tensorbench, EXAMPLE, "--width", 96)
    assert [shape[size] for size in ("layers", "heads", "KV heads", "MLP units")] == [3, 12, 4, 192]


@pytest.mark.parametrize("base", ["llama", "gpt2", "liquid"])
@pytest.mark.parametrize("target", [1e6, 3e8])
def test_a_parameter_target_is_met_on_both_axes(tensorbench, bases, base, target):
    shape = plan(tensorbench, bases[base], "--parameters", int(target))
    assert shape["parameters"] == pytest.approx(target, rel=0.05)
    assert shape["layers"] > 3 and shape["width"] > 48


def test_a_mode_or_a_size_pins_an_axis(tensorbench, bases):
    assert plan(tensorbench, EXAMPLE, "--parameters", "1M", "--mode", "depth")["width"] == 48
    assert plan(tensorbench, EXAMPLE, "--parameters", "1M", "--mode", "width")["layers"] == 3
    assert plan(tensorbench, EXAMPLE, "--parameters", "1M", "--layers", 5)["layers"] == 5
    tower = plan(tensorbench, bases["liquid"], "--parameters", "1M", "--mode", "tower")
    assert (tower["layers"], tower["width"]) == (2, 24)
    assert tower["parameters"] == pytest.approx(1e6, rel=0.05)


def test_sizes_from_a_config_file(tensorbench, bases, tmp_path):
    (tmp_path / "big.yaml").write_text("d_model: 40\nn_blocks: 4\nbasis_n: 5\nmlp_ratio: 3\n")
    shape = plan(tensorbench, bases["liquid"], "--config", tmp_path / "big.yaml", "--layers", 6)
    assert [shape[size] for size in ("layers", "width", "basis groups", "MLP units")] == [6, 40, 5, 120]
    (tmp_path / "other.json").write_text(json.dumps({"vocab_size": 500, "n_blocks": 4}))
    assert "vocab_size" in tensorbench.refusal(
        "grow", "--base", bases["liquid"], "--config", tmp_path / "other.json"
    )


@pytest.mark.parametrize(
    ("base", "flags", "reason"),
    [
        ("gpt2", "--width 60", "multiple of its head size, 8"),
        ("gpt2", "--width 56 --heads 8", "has 7 heads"),
        ("llama", "--width 64 --heads 6", "multiple of its 6 heads"),
        ("llama", "--width 67", "no grouping of heads"),
        ("llama", "--heads 8 --kv-heads 3", "shared evenly"),
        ("llama", "--heads 6 --kv-heads 3", "takes 4 KV heads"),
        ("llama", "--width 32", "cannot shrink"),
        ("liquid", "--width 33 --mlp 100", "even"),
        ("liquid", "--mlp 60", "multiple of the width"),
    ],
)
def test_an_impossible_shape_gets_the_reason_and_valid_ones(tensorbench, bases, base, flags, reason):
    message = tensorbench.refusal("grow", "--base", bases[base], "--plan", *flags.split())
    assert reason in message
    asked = dict(re.findall(r"(--\S+) (\d+)", flags))
    for option in message.split("Nearest valid:")[1].split(", or "):
        mended = asked | dict(re.findall(r"(--\S+) (\d+)", option))
        assert mended != asked
        plan(tensorbench, bases[base], "--layers", 4, *(word for pair in mended.items() for word in pair))


@pytest.mark.parametrize(
    ("flags", "reason"),
    [
        ("--mode tower", "Only TinyLiquid"),
        ("--mode depth --width 96", "only adds layers"),
        ("--layers 3", "nothing to grow"),
        ("--parameters 1000", "nothing to grow"),
        ("--config tiny14m", "no such file or preset"),
    ],
)
def test_requests_that_make_no_sense(tensorbench, flags, reason):
    assert reason in tensorbench.refusal("grow", "--base", EXAMPLE, "--plan", *flags.split())
