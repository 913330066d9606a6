"""Small inputs that release 0.1.0 got wrong. Each case.json has the command and the right result."""

import json
import math
import shlex
import shutil

import pytest
from growth.checks import assert_unchanged
from model_oracles import load_model
from support import rows


@pytest.fixture
def case(tensorbench, cases, tmp_path):
    """Runs a case's command in a copy of its folder, and gives the report."""

    def run(name):
        folder = shutil.copytree(cases / "faults" / name, tmp_path / name)
        command = json.loads((folder / "case.json").read_text())["command"]
        return tensorbench.report(*shlex.split(command)[1:], cwd=folder)

    return run


@pytest.mark.parametrize(
    ("name", "loss"), [("sentencepiece_metaspace", 6.19018), ("idle_byte_fallback_flag", 6.36151)]
)
def test_any_tokenizer_gives_the_loss_of_transformers(case, name, loss):
    assert case(name)["summary"]["val_loss"] == pytest.approx(loss, abs=1e-4)


def test_a_bos_that_is_left_out_is_named_and_can_be_added(case, tensorbench, tmp_path):
    assert any("--bos" in warning for warning in case("bos_left_out")["warnings"])
    command = "eval model --data text.txt --batch-size 1 --seq 32 --n-batches 1 --bos"
    report = tensorbench.report(*command.split(), cwd=tmp_path / "bos_left_out")
    assert report["summary"]["val_loss"] == pytest.approx(6.21676, abs=1e-4)


@pytest.mark.parametrize(
    ("name", "largest"), [("accumulating_trainer", 19), ("batchnorm_measure", 111), ("dataset_of_50", 50)]
)
def test_the_largest_batch_is_that_of_plain_pytorch(case, name, largest):
    assert case(name)["summary"]["max_batch"] == largest


def test_ragged_batches_are_sized_for_a_large_draw(case):
    # Plain PyTorch peaks at 105.16 MiB with a batch of 29, and the limit is 32 MiB.
    assert 0 < case("ragged_clips")["summary"]["recommended_batch"] <= 29 * 32 / 105.16


@pytest.mark.parametrize(
    ("name", "flops", "warnings"),
    [
        ("ixs_iy_network", 112, 0),
        ("equation_and_arrays_pickle", 24, 0),
        ("ssa_path_ignored", 3720, 0),
        ("numpy_path_many_operands", 102400, 1),
        ("arrow_as_index", 24, 0),
    ],
)
def test_other_programs_networks_cost_what_cotengra_says(case, name, flops, warnings):
    report = case(name)
    assert (report["summary"]["flops"], len(report["warnings"])) == (flops, warnings)


@pytest.mark.parametrize(
    ("name", "bags", "lookups"),
    [
        ("trace_batch_per_feature", [2, 6], [2, 6]),
        ("trace_empty_request", [2], [1.5]),
        ("trace_pruned_rows", [3], [3]),
    ],
)
def test_a_traces_bags_and_lookups_are_counted_as_they_are(case, name, bags, lookups):
    tables = rows(case(name), "tables")
    assert [table["bags_per_batch"] for table in tables] == bags
    assert [table["bags_per_batch"] * table["bag_size"] for table in tables] == lookups


def test_infinity_in_a_config_stays_a_number(case, tmp_path):
    case("config_infinity")
    config = json.loads((tmp_path / "config_infinity/grown/config.json").read_text())
    assert config["clip_range"] == [0.0, math.inf]


def test_a_rank_file_is_one_shard_of_the_whole_model(case):
    report = case("dtensor_rank_file")
    assert [(row["path"], row["shape"]) for row in rows(report, "tensors")] == [
        ("fc.weight", [8, 6]),
        ("fc.bias", [8]),
    ]
    assert [report["summary"][key] for key in ("parameters", "parameters_in_file", "tied_tensors")] == [
        56,
        28,
        0,
    ]
    assert "one shard of 2" in report["warnings"][0]


def test_torchao_weights_count_as_the_model_that_they_stand_for(case):
    report = case("torchao_int8")
    assert [(row["path"], row["shape"]) for row in rows(report, "tensors")] == [
        ("0.weight", [32, 32]),
        ("0.bias", [32]),
    ]
    assert report["summary"]["parameters"] == 1056 and "quantised model" in report["warnings"][0]


def test_a_mistral_grows_with_unchanged_logits(case, tmp_path):
    assert case("mistral_growth")["summary"]["new_layers"] == [2]
    base, grown = (load_model(tmp_path / "mistral_growth" / name) for name in ("model", "grown"))
    assert (grown.config.model_type, grown.config.num_hidden_layers) == ("mistral", 3)
    assert_unchanged(base, grown)


def test_a_second_set_of_weights_is_named(case):
    assert any("pytorch_model.bin" in warning for warning in case("stale_safetensors")["warnings"])


@pytest.mark.parametrize(
    ("name", "parameters", "tensors"),
    [("gan_optimizers", 81, 4), ("numpy_state_dict", 72, 2), ("tied_head_twice", 8720, 21)],
)
def test_parameters_are_counted_as_pytorch_counts_them(case, name, parameters, tensors):
    report = case(name)
    assert (report["summary"]["parameters"], len(rows(report, "tensors"))) == (parameters, tensors)
