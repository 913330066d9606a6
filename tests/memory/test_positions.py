"""The longest sequence that a model is said to take, against the longest that `transformers` runs."""

import pytest
import torch
import transformers
from support import rows

SIZES = {
    "vocab_size": 40,  # As many words as positions, so that the tables cannot be told apart by size.
    "max_position_embeddings": 40,
    "hidden_size": 16,
    "intermediate_size": 16,
    "num_attention_heads": 2,
    "num_hidden_layers": 1,
}
SEQ2SEQ = {"encoder_layers": 1, "decoder_layers": 1, "decoder_attention_heads": 2}


def saved_model(folder, name, **changes):
    kind = getattr(transformers, name)
    settings = kind.config_class(**SIZES | changes, architectures=[name])
    settings.save_pretrained(folder)
    return kind(settings).eval()


def runs(model, length):
    try:
        model(input_ids=torch.full((1, length), 7))
    except (IndexError, RuntimeError):
        return False
    return True


@pytest.mark.parametrize(
    ("name", "changes", "longest"),
    [
        ("RobertaForMaskedLM", {}, 38),
        ("RobertaForMaskedLM", {"pad_token_id": 0}, 39),
        ("BertForMaskedLM", {"max_position_embeddings": 66}, 66),
        ("MPNetForMaskedLM", {"pad_token_id": 3}, 38),
        ("IBertForMaskedLM", {}, 38),
        ("EsmForMaskedLM", {"pad_token_id": 1, "mask_token_id": 2}, 38),
        ("LongformerForMaskedLM", {"attention_window": 8}, 38),
        ("BartForConditionalGeneration", SEQ2SEQ, 40),
    ],
)
def test_a_table_of_positions_ends_where_the_model_fails(tensorbench, tmp_path, name, changes, longest):
    model = saved_model(tmp_path, name, **changes)
    assert runs(model, longest) and not runs(model, longest + 1)
    refusal = tensorbench.refusal("batch", tmp_path, "--target", "l4", "--seq", longest + 1)
    assert f"has learned {longest} positions" in refusal


def test_relative_positions_set_no_limit(tensorbench, tmp_path):
    """DeBERTa v3's table of distances has as many rows as its config states positions."""
    relative = {"relative_attention": True, "position_biased_input": False, "position_buckets": 20}
    assert runs(saved_model(tmp_path, "DebertaV2ForMaskedLM", **relative), 64)
    report = tensorbench.report("batch", tmp_path, "--target", "l4", "--seq", 64, "--batches", 2)
    assert rows(report, "trials")[0]["fits"]
    assert any("longer than the 40 positions" in warning for warning in report["warnings"])
