"""Bugs that leave the loss falling, and healthy designs that resemble them."""

import pytest

BRIEF = ("--steps", 5, "--lr", 0.01, "--skip", "generation", "gradient_check", "causality")


def failed(checks):
    return [name for name, row in checks.items() if row["result"] == "fail"]


@pytest.mark.parametrize(
    ("script", "variant", "check", "evidence"),
    [
        (
            "quiet",
            "plain_list",
            "registration",
            "12 tensors that parameters() and state_dict() leave out: blocks.0",
        ),
        ("quiet", "cast_parameter", "registration", "leave out: positions"),
        ("quiet", "random_tensor", "registration", "1 tensor of random values"),
        ("quiet", "layer_made_in_forward", "registration", "are used in blocks.0, blocks.1"),
        ("quiet", "dropout", "determinism", "blocks.0 is still random"),
        ("quiet", "attention_dropout", "determinism", "blocks.0 is still random"),
        ("quiet", "gaussian_noise", "determinism", "blocks.0 is still random"),
        ("vision", "softmax", "single_softmax", "A softmax comes before the cross-entropy"),
        ("vision", "sigmoid", "single_softmax", "A sigmoid comes before the cross-entropy"),
    ],
)
def test_a_quiet_bug_fails_its_check(diagnose, script, variant, check, evidence):
    report, checks = diagnose(script, f"variant={variant}", flags=BRIEF, status=1)
    assert failed(checks)[0] == check and f"{check} fails" in report["answer"]
    assert evidence in checks[check]["evidence"]


@pytest.mark.parametrize(
    ("script", "variant", "warning"),
    [
        ("quiet", "shared", "blocks.0 runs 2 times in"),
        ("quiet", "no_positions", "no position information: blocks.0.mlp.0,"),
        ("quiet", "rope", None),
        ("quiet", "weight_norm", None),
        (
            "vision",
            "no_positions",
            "no position information: reversing the tokens or patches that leave patches",
        ),
        ("vision", "constant_labels", "all 16 samples from make_batch have 2 as their label"),
        ("vision", "constant_labels_by_hand", "labels are constant"),
        ("vision", "sorted_labels", "happen to have one label"),
        ("vision", "samples", "such as a VAE"),
        ("vision", "softmax_then_log", None),
        ("vision", "noise_and_teacher", None),
    ],
)
def test_a_doubtful_design_gets_its_warning_and_a_healthy_one_none(diagnose, script, variant, warning):
    report, checks = diagnose(script, f"variant={variant}", flags=BRIEF, status=(0, 1))
    warnings = [text for text in report["warnings"] if "The loss stays above" not in text]
    assert failed(checks) == []
    assert [warning in text for text in warnings] == [True] if warning else warnings == []


def test_a_warning_keeps_the_exit_status_and_is_part_of_the_answer(diagnose):
    report, _ = diagnose("quiet", "variant=shared", flags=("--steps", 80, "--lr", 0.02))
    assert "passes all 12 checks, but one layer is used several times" in report["answer"]


def test_each_check_is_printed_once_as_it_ends(tensorbench):
    lines = tensorbench.run("overfit", "--log-every", 100).stdout.splitlines()
    names = [line.split()[1] for line in lines if line.startswith(("pass ", "step "))]
    assert len(set(names)) == len(names) == 12 + 3
    assert (
        names.index("label_shift") < names.index("0:") < names.index("199:") < names.index("gradient_check")
    )
