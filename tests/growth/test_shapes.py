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
    others = ("qwen2", "phi3", "mixtral", "gemma2")
    for family in others:
        make_model(family, intermediate_size=24).save_pretrained(folder / family)
    return {"llama": EXAMPLE, "liquid": folder / "liquid.pt"} | {
        name: folder / name for name in ("gpt2", *others)
    }


@pytest.fixture(scope="module")
def smol(tmp_path_factory):
    """The heads and width of SmolLM2-135M, with 16 M parameters."""
    folder = tmp_path_factory.mktemp("smol")
    sizes = {
        "hidden_size": 576,
        "num_attention_heads": 9,
        "num_key_value_heads": 3,
        "intermediate_size": 4096,
    }
    make_model("llama", **sizes).bfloat16().save_pretrained(folder)
    return folder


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


def test_the_kv_cache_grows_no_more_than_it_must(tensorbench, smol):
    shape = plan(tensorbench, smol, "--width", 640)
    assert (shape["heads"], shape["KV heads"]) == (16, 4)
    (warning,) = tensorbench.report("grow", smol, "--plan", "--width", 640, "--heads", 10)["warnings"]
    assert "10 KV heads where there were 3" in warning and "--width 768" in warning


@pytest.mark.parametrize("base", ["qwen2", "phi3"])
@pytest.mark.parametrize(
    "flags",
    [
        "--width 64",
        "--width 80",
        "--heads 9",
        "--kv-heads 6",
        "--kv-heads 4",
        "--parameters 1M",
        "--kv-heads 4 --parameters 1M",
    ],
)
def test_heads_span_the_width_where_other_runtimes_need_it(tensorbench, bases, base, flags):
    shape = plan(tensorbench, bases[base], *flags.split())
    assert shape["width"] == shape["heads"] * shape["head size"]


@pytest.mark.parametrize("flags", ["--width 60", "--width 48 --heads 9"])
def test_a_qwen2_that_other_runtimes_refuse_gets_a_warning(tensorbench, bases, flags):
    (warning,) = tensorbench.report("grow", bases["qwen2"], "--plan", *flags.split())["warnings"]
    assert "vLLM and llama.cpp" in warning
    advice = re.search(r"--width \d+", warning)[0].split()
    assert tensorbench.report("grow", bases["qwen2"], "--plan", *advice)["warnings"] == []


def test_a_model_past_the_default_grows_by_a_quarter(tensorbench, smol, tmp_path):
    report = tensorbench.report("grow", smol, "--ckpt", tmp_path)
    (warning,) = report["warnings"]
    assert "No size was given, so this takes --layers 3." in warning
    assert json.loads((tmp_path / "config.json").read_text())["num_hidden_layers"] == 3
    assert plan(tensorbench, smol)["layers"] == 3
    assert plan(tensorbench, smol, "--mode", "width")["width"] == 768
    assert "Only TinyLiquid" in tensorbench.refusal("grow", smol, "--plan", "--mode", "tower")


def test_the_model_is_named_once(tensorbench):
    assert "one argument too many" in tensorbench.refusal("grow", EXAMPLE, "--base", EXAMPLE, "--plan")


@pytest.mark.parametrize("base", ["llama", "gpt2", "liquid", "phi3", "mixtral", "gemma2"])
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
        ("phi3", "--width 60", "multiple of its head size, 8"),
        ("phi3", "--width 96 --heads 6", "has 12 heads"),
        ("gemma2", "--width 64 --heads 6", "multiple of its 6 heads"),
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
