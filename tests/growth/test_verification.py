import pytest
import torch
from model_oracles import (
    EXAMPLE,
    LIQUID_SCRIPT,
    SMALL_WINDOWS,
    load_model,
    logits_of,
    make_model,
    save_liquid,
    window_losses,
    window_starts,
    write_tokens,
)
from support import RESOURCES, rows


@pytest.fixture
def tokens(tmp_path):
    return write_tokens(tmp_path / "valid.bin")


@pytest.fixture
def verify(tensorbench, tmp_path, tokens):
    def run(base, *flags, **options):
        files = ("--base", tmp_path / base, "--ckpt", tmp_path / "grown", "--data", tmp_path / "valid.bin")
        return tensorbench.report("grow", *files, "--verify", *SMALL_WINDOWS, *flags, **options)

    return run


def test_exact_growth_passes(verify, tokens, tmp_path):
    base = make_model("gpt2")
    base.save_pretrained(tmp_path / "base")
    summary = verify("base", "--width", 56, "--layers", 3)["summary"]
    assert summary["loss_before"] == pytest.approx(sum(window_losses(base, tokens)) / 2, abs=1e-5)
    assert summary["loss_after"] == pytest.approx(summary["loss_before"], abs=1e-5)
    assert summary["max_logit_error"] < 1e-4
    assert summary["dead_tensors"] == 0


@pytest.mark.parametrize(
    ("family", "flags"), [("gemma3_text", ()), ("qwen3_moe", ()), ("llama", ("--experts", 4))]
)
def test_transformers_verifies_the_other_families(verify, tokens, tmp_path, family, flags):
    base = make_model(family)
    base.save_pretrained(tmp_path / "base")
    report = verify("base", "--width", 72, "--layers", 3, *flags)
    summary = report["summary"]
    assert (summary["engine"], summary["dead_tensors"], report["warnings"]) == ("python", 0, [])
    assert summary["loss_after"] == pytest.approx(sum(window_losses(base, tokens)) / 2, abs=1e-5)
    assert summary["max_logit_error"] < 1e-4
    assert "fp32" in report["answer"]


def test_a_sequence_past_the_learned_positions_is_refused(tensorbench, tmp_path):
    make_model("gpt2").save_pretrained(tmp_path / "base")
    message = tensorbench.refusal("grow", "base", "--ckpt", "grown", "--layers", 3, "--verify", cwd=tmp_path)
    assert "has learned 64 positions" in message
    assert list(tmp_path.iterdir()) == [tmp_path / "base"]


@pytest.mark.parametrize(
    ("init", "flags"), [("stack", ("--layers", 4)), ("noise", ("--width", 64, "--layers", 3))]
)
def test_lossy_methods_report_their_loss(verify, tokens, tmp_path, init, flags):
    base = make_model("llama")
    base.save_pretrained(tmp_path / "base")
    report = verify("base", "--init", init, *flags)
    grown = load_model(tmp_path / "grown")
    after = [row["loss_after"] for row in rows(report, "windows")]
    assert after == pytest.approx(window_losses(grown, tokens), abs=1e-5)
    ids = torch.cat([tokens[start : start + 48].view(2, 24) for start in window_starts(tokens, 2, 24, 2)])
    error = (logits_of(base, ids) - logits_of(grown, ids)).abs().max().item()
    assert error > 0.1
    assert report["summary"]["max_logit_error"] == pytest.approx(error, abs=1e-4)


def test_the_all_zero_block_is_exposed(verify, tmp_path):
    save_liquid(tmp_path / "base.pt")
    report = verify("base.pt", "--layers", 3, "--init", "zeros")
    assert report["summary"]["max_logit_error"] == 0
    assert report["summary"]["dead_tensors"] == 10
    assert all(row["tensor"].startswith("blocks.2.") for row in rows(report, "dead_tensors"))


def test_the_users_class_has_the_last_word(verify, tmp_path):
    save_liquid(tmp_path / "base.pt")
    deaf = tmp_path / "deaf.py"
    deaf.write_text(LIQUID_SCRIPT.read_text().replace('config.get("rope_theta", 10000.0)', "10000.0"))
    report = verify("base.pt", "--width", 32, "--script", deaf, status=1)
    assert report["summary"]["max_logit_error"] > 0.01
    assert {path.name for path in tmp_path.iterdir()} - {"__pycache__"} == {"base.pt", "deaf.py", "valid.bin"}

    summary = verify("base.pt", "--width", 32, "--layers", 3, "--script", LIQUID_SCRIPT)["summary"]
    assert summary["max_logit_error"] < 1e-4
    assert summary["dead_tensors"] == 0


def test_three_models_train_on_the_same_batches(tensorbench, tmp_path):
    training = ("--train-steps", 20, "--train-data", RESOURCES / "sample.txt")
    files = ("--base", EXAMPLE, "--ckpt", tmp_path / "grown")
    report = tensorbench.report("grow", *files, "--width", 64, "--batch-size", 4, "--seq", 32, *training)
    curves = {
        name: [row for row in rows(report, "training") if row["model"] == name]
        for name in ("grown", "ungrown", "fresh")
    }
    for curve in curves.values():
        assert [row["step"] for row in curve] == list(range(0, 21, 2))
        assert curve[0]["seconds"] == 0 < curve[1]["seconds"] < curve[-1]["seconds"]
    grown, ungrown, fresh = ([row["val_loss"] for row in curve] for curve in curves.values())
    assert grown[0] == pytest.approx(ungrown[0], abs=1e-5)
    assert grown[-1] != grown[0]
    assert grown[-1] < fresh[-1] < fresh[0]
