"""Each planted bug is named by its check, and no healthy model trips one."""

import pytest
from support import RESOURCES, rows

LANGUAGE_ONLY = {"initial_loss", "causality", "label_shift", "generation"}
QUICK = ("--steps", 40, "--lr", 0.01)


def with_result(checks, result):
    return {name for name, row in checks.items() if row["result"] == result}


# The bug, the check that names it, part of its evidence, and the checks that may rightly fail too.
BUGS = [
    ("no_mask", "causality", "26 of the 26", {"generation"}),
    ("mask_off_by_one", "causality", "2 of the 26", {"generation"}),
    ("one_hole_in_mask", "causality", "Position 19", {"generation"}),
    ("no_mask_in_training", "causality", "training mode", {"generation"}),
    ("wrong_softmax_axis", "causality", "sees later", {"generation"}),
    ("batch_leak", "batch_independence", "row", set()),
    ("unshifted_labels", "label_shift", "input token itself", {"generation"}),
    ("labels_shifted_twice", "label_shift", "two ahead", {"generation"}),
    ("flipped_loss", "label_shift", "no other shift", {"generation"}),
    ("detached_mlp", "gradient_coverage", "blocks.1.mlp.up.weight", {"gradient_check", "generation"}),
    (
        "detached_attention",
        "gradient_coverage",
        "blocks.0.attention.q.weight",
        {"gradient_check", "generation"},
    ),
    ("all_zero_mlp", "gradient_coverage", "zero gradient", {"generation"}),
    ("wrong_silu_backward", "gradient_check", "in blocks.0: the gradient of blocks.0.mlp.up", set()),
    ("wrong_norm_backward", "gradient_check", "while norm.weight agrees", {"generation"}),
    ("tied_at_deviation_one", "initial_loss", "ln(16)", {"generation"}),
    ("summed_loss", "initial_loss", "logits alone", set()),
    (
        "first_row_masked",
        "finite",
        "step 0 the loss is NaN, which begins in the input of blocks.1.attention.out",
        set(),
    ),
    ("root_of_zero", "finite", "gradient of blocks.1.mlp.up", set()),
    ("double_softmax", "single_softmax", "softmax comes before", {"generation"}),
    ("positions_from_the_end", "generation", "leaves the text", set()),
]


@pytest.mark.parametrize(("bug", "check", "evidence", "symptoms"), BUGS, ids=[bug[0] for bug in BUGS])
def test_a_bug_in_the_model_is_named(diagnose, bug, check, evidence, symptoms):
    report, checks = diagnose("transformer", f"variant={bug}", flags=QUICK, status=1)
    assert with_result(checks, "fail") - symptoms == {check}
    assert evidence in checks[check]["evidence"]
    assert f"{check} fails" in report["answer"]


@pytest.mark.parametrize(
    ("script", "setting", "check", "evidence"),
    [
        ("own_optimizer", "forget=blocks.1", "parameters_move", "blocks.1.norm1.weight"),
        ("own_step", "variant=no_update", "parameters_move", "never changes"),
        ("own_step", "variant=uncleared_gradients", "gradient_check", "step 1"),
        ("own_step", "variant=wrong_silu_backward", "gradient_check", "blocks.0.mlp.up"),
        ("paired_batches", "unshifted=true", "label_shift", "input token itself"),
        ("classifier", "leak=true", "batch_independence", "row"),
    ],
)
def test_a_bug_in_the_training_code_is_named(diagnose, script, setting, check, evidence):
    _, checks = diagnose(script, setting, flags=("--steps", 10), status=1)
    assert with_result(checks, "fail") - {"generation"} == {check}
    assert evidence in checks[check]["evidence"]


def test_a_bug_that_stalls_the_loss_fails_the_run(diagnose):
    report, _ = diagnose("own_step", "variant=ascent", flags=QUICK, status=1)
    assert report["summary"]["overfit"] == "fail"
    assert report["summary"]["final_loss"] > 1


@pytest.mark.parametrize(
    ("script", "setting"),
    [
        *(
            ("transformer", f"variant={variant}")
            for variant in (
                *("dropout", "tied", "batch_norm", "frozen", "unused_rows", "bf16", "relu"),
                *("zero_output_layers", "label_smoothing", "checkpointing", "fixed_length"),
            )
        ),
        ("own_optimizer", "variant=bf16"),
        ("own_step", "variant=batch_norm"),
        ("paired_batches", "unshifted=false"),
        ("hugging_face", "family=gpt2"),
        ("hugging_face", "family=llama"),
    ],
)
def test_a_healthy_language_model_passes_every_check(diagnose, script, setting):
    report, checks = diagnose(script, setting, flags=("--steps", 60))
    assert len(with_result(checks, "pass")) == 12 and report["answer"].startswith("No fault found")
    assert report["summary"]["matched"] == report["summary"]["tokens"] == 27


def test_loaded_weights_need_not_start_at_the_uniform_loss(diagnose):
    report, checks = diagnose("transformer", "variant=pretrained", flags=QUICK)
    assert report["summary"]["start_loss"] > 6
    assert with_result(checks, "skipped") == {"initial_loss"}


def test_checks_for_language_models_are_skipped_with_the_reason(diagnose):
    _, checks = diagnose("classifier", flags=QUICK)
    assert with_result(checks, "skipped") == LANGUAGE_ONLY
    assert all("Not a language model" in checks[name]["evidence"] for name in LANGUAGE_ONLY)


def test_a_rate_too_low_to_converge_is_raised_and_reported(diagnose):
    report, _ = diagnose("own_optimizer", "rate=0.0001", flags=("--steps", 60))
    assert rows(report, "runs")[0]["lr"] == 0.0001
    assert report["summary"]["optimizer"] == "AdamW"
    assert report["summary"]["lr"] > 0.001
    assert "0.0001" in report["warnings"][0]


def test_a_check_can_be_left_out(diagnose):
    flags = (*QUICK, "--skip", "gradient_check")
    _, checks = diagnose("transformer", "variant=wrong_silu_backward", flags=flags)
    assert with_result(checks, "skipped") == {"gradient_check"}


def test_a_frozen_embedding_is_not_asked_to_tell_reserved_tokens_apart(diagnose):
    report, checks = diagnose("reserved_tokens", flags=("--text", "abcdef", "--steps", 80, "--lr", 0.02))
    assert report["answer"].startswith("No fault found") and '"abcdef"' in checks["generation"]["evidence"]


def test_the_example_overfits_and_its_stated_remedy_works(diagnose, tmp_path):
    example = RESOURCES / "examples/overfit/peeking_transformer.py"
    report, _ = diagnose(example, flags=QUICK, status=1)
    assert report["summary"]["overfit"] == "pass"
    assert "causality fails" in report["answer"]
    mended = tmp_path / "mended.py"
    mended.write_text(example.read_text().replace("tril(diagonal=1)", "tril()"))
    assert diagnose(mended, flags=QUICK)[0]["summary"]["checks_passed"] == 12
