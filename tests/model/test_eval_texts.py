"""`eval` on a text or a token file: the whole of it, BOS tokens, and the loss of each token."""

import math
from statistics import fmean

import pytest
from model_oracles import (
    SMALL_WINDOWS,
    make_model,
    save_with_tokenizer,
    token_losses,
    window_starts,
    write_tokens,
)
from support import rows

TEXT = "The keeper lit the lamp at dusk.\nNaïve cats slept on 12 roofs — and the 🌧 fell. " * 2


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("texts")
    (folder / "text.txt").write_text(TEXT)
    return folder


@pytest.fixture(scope="module")
def plain(folder):
    return save_with_tokenizer(folder / "plain")


@pytest.fixture(scope="module")
def with_bos(folder):
    return save_with_tokenizer(folder / "with_bos", wants_bos=True)


@pytest.fixture
def evaluate(tensorbench, folder):
    return lambda model, *flags: tensorbench.report("eval", model, "--data", "text.txt", *flags, cwd=folder)


def sliding_losses(model, ids, context, stride, bos=None):
    losses = []
    for end in [*range(context + 1, len(ids), stride), len(ids)]:
        read = ids[:end][-context - 1 :]
        new = end - 1 - len(losses)
        losses += token_losses(model, read if bos is None else [bos, *read[1:]])[-new:]
    return losses


@pytest.mark.parametrize(("flags", "stride"), [((), 10), (("--stride", 20), 20), (("--stride", 7), 7)])
def test_full_scores_every_token_once(evaluate, plain, flags, stride):
    model, tokenizer = plain
    ids = tokenizer.encode(TEXT)
    expected = sliding_losses(model, ids, 20, stride)
    report = evaluate("plain", "--full", "--seq", 20, *flags)
    assert report["summary"]["tokens"] == len(ids) - 1
    assert report["summary"]["val_loss"] == pytest.approx(fmean(expected), abs=1e-5)
    bits = sum(expected) / math.log(2) / len(TEXT.encode())
    assert report["summary"]["bits_per_byte"] == pytest.approx(bits, abs=1e-5)
    assert report["warnings"] == []

    in_order = sorted(rows(report, "token_losses"), key=lambda row: row["window"])
    scored = [row for row in in_order if row["loss"] is not None]
    assert [row["id"] for row in scored] == ids[1:]
    assert [row["loss"] for row in scored] == pytest.approx(expected, abs=1e-4)


def test_a_short_text_is_scored_whole(evaluate, plain):
    model, tokenizer = plain
    report = evaluate("plain")
    expected = token_losses(model, tokenizer.encode(TEXT))
    assert report["summary"]["val_loss"] == pytest.approx(fmean(expected), abs=1e-5)
    assert "each token is scored once" in report["warnings"][-1]
    assert "".join(row["token"] for row in rows(report, "token_losses")) == TEXT


def test_a_wanted_bos_is_missed_or_put_before_each_row(evaluate, with_bos):
    model, tokenizer = with_bos
    ids = tokenizer.encode(TEXT, add_special_tokens=False)
    starts = [start + row for start in window_starts(ids, 2, 24, 1) for row in (0, 24)]
    flags = ("--batch-size", 2, "--seq", 24, "--n-batches", 1)
    assert ["--bos adds it" in text for text in evaluate("with_bos", *flags)["warnings"]] == [True]

    report = evaluate("with_bos", *flags, "--bos")
    losses = [token_losses(model, [tokenizer.bos_token_id, *ids[start : start + 25]])[1:] for start in starts]
    assert report["summary"]["val_loss"] == pytest.approx(fmean(map(fmean, losses)), abs=1e-5)
    assert (report["summary"]["tokens"], report["warnings"]) == (48, [])


def test_with_a_bos_the_first_token_is_scored_too(evaluate, plain):
    model, tokenizer = plain
    ids = [tokenizer.bos_token_id, *tokenizer.encode(TEXT)]
    summary = evaluate("plain", "--full", "--seq", 20, "--bos")["summary"]
    assert summary["tokens"] == len(ids) - 1
    assert summary["val_loss"] == pytest.approx(fmean(sliding_losses(model, ids, 20, 10, ids[0])), abs=1e-5)


def test_windows_that_repeat_get_a_warning(evaluate, plain):
    ids = plain[1].encode(TEXT)
    report = evaluate("plain", "--batch-size", 2, "--seq", 8, "--n-batches", 9, "--token-losses", 40)
    distinct = len({start + step for start in window_starts(ids, 2, 8, 9) for step in range(16)})
    assert (report["summary"]["tokens"], report["summary"]["distinct_tokens"]) == (144, distinct)
    assert f"only {distinct} different" in report["warnings"][0]

    worst = sorted(rows(report, "windows"), key=lambda row: -row["loss"])[:2]
    assert {row["window"] for row in rows(report, "token_losses")} == {row["window"] for row in worst}


def test_flags_without_effect_on_a_checkpoint_and_a_token_file(tensorbench, tmp_path, warm_python):
    make_model("llama").save_pretrained(tmp_path / "model")
    write_tokens(tmp_path / "ids.bin")
    unused = {"--seed": 3, "--python": warm_python, "--field": "text", "--stride": 2}
    flags = [word for pair in unused.items() for word in pair]
    report = tensorbench.report("eval", "model", "--data", "ids.bin", *SMALL_WINDOWS, *flags, cwd=tmp_path)
    assert sorted(text.split()[0] for text in report["warnings"]) == sorted(unused)


def test_a_seed_and_a_python_that_are_used_get_no_warning(evaluate, plain, warm_python):
    report = evaluate("plain/config.json", "--full", "--seq", 20, "--seed", 3, "--python", warm_python)
    assert ["freshly initialised" in text for text in report["warnings"]] == [True]
    assert report["answer"].startswith("With random weights")


def test_what_cannot_be_scored_is_refused(tensorbench, folder, plain, tmp_path):
    def refusal(model, *flags):
        return tensorbench.refusal("eval", model, "--data", *flags, cwd=folder)

    (tmp_path / "one.txt").write_text("a")
    assert "nothing to score" in refusal("plain", tmp_path / "one.txt")
    assert "would skip tokens" in refusal("plain", "text.txt", "--full", "--seq", 8, "--stride", 9)
    make_model("llama", bos_token_id=None).save_pretrained(tmp_path / "a" / "b" / "c")
    assert "names a BOS token" in refusal(tmp_path / "a" / "b" / "c", "text.txt", "--bos")
