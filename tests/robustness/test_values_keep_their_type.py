"""Text stays text and numbers stay numbers, from flags, job files and configs to whatever is written."""

import json
import math

import pytest
import yaml
from safetensors import safe_open
from safetensors.torch import load_file, save_file


@pytest.fixture
def saved(tensorbench, tmp_path):
    """The parameters of a command, as its saved job has them."""

    def saved(*command):
        tensorbench.run(*command, "--save-job", tmp_path / "saved.yaml")
        return yaml.safe_load((tmp_path / "saved.yaml").read_text())["parameters"]

    return saved


@pytest.mark.parametrize(
    "text", ["1.10", "007", "1e3", "1_000", "True", ".inf", "NaN", "12345678901234567890123"]
)
def test_text_in_a_job_stays_as_it_was_written(saved, tmp_path, text):
    (tmp_path / "job").write_text(f"format: 1\ntool: overfit\nparameters:\n  text: {text}\n  steps: 1e2\n")
    parameters = saved("run", tmp_path / "job")
    assert (parameters["text"], parameters["steps"]) == (text, 100)


def test_overrides_in_a_job_keep_their_types(saved, tmp_path):
    override = '{"a": 1.5, "b": "1.10", "c": {"d": [-Infinity, NaN, null, true]}}'
    (tmp_path / "job").write_text(
        f'{{"tool": "overfit", "parameters": {{"text": 1.10, "override": {override}}}}}'
    )
    parameters = saved("run", tmp_path / "job")
    assert parameters["text"] == "1.10"
    assert parameters["override"] == ["a=1.5", 'b="1.10"', "c.d=[-Infinity,NaN,null,true]"]


@pytest.mark.parametrize(
    "command",
    [
        "overfit --sweep-rates 0,001",
        "overfit --sweep-rates 0,5",
        "overfit --sweep-rates 0.1 1,5e-3",
        "overfit --sweep-rates 0,01,0,1",
        "overfit --steps 1.000",
        "batch gpt2 --batches 1,024",
        "batch gpt2 --batches 1 024",
    ],
)
def test_a_mark_inside_a_number_is_refused(tensorbench, command):
    assert "thousands mark" in tensorbench.refusal(*command.split())


def test_a_decimal_comma_in_a_list_of_a_job_is_refused(tensorbench, tmp_path):
    (tmp_path / "job").write_text("tool: overfit\nparameters:\n  sweep_rates: [0,001]\n")
    assert "decimal point" in tensorbench.refusal("run", tmp_path / "job")


@pytest.mark.parametrize("words", ["0.001,0.01,1", "1e-3,1e-2 1", "0.001, 0.01;1"])
def test_commas_still_separate_numbers(saved, words):
    assert saved("overfit", "--sweep-rates", words)["sweep_rates"] == [0.001, 0.01, 1]


def test_an_empty_value_gets_a_warning(tensorbench, tmp_path):
    command = "embed", "--shapes", "9 4", "--dry-run"
    assert tensorbench.report(*command)["warnings"] == []
    assert tensorbench.report(*command, "--pooling", "", "--max-rows", "")["warnings"] == [
        "--pooling is empty, so its default is used: sum.",
        "--max-rows is empty, so it counts as not given.",
    ]
    assert "--csv is empty" in tensorbench.run(*command, "--csv", "").stderr
    (tmp_path / "job").write_text("tool: grow\nparameters:\n  base: model\n  ckpt:\n  layers: null\n")
    printed = tensorbench.run("run", tmp_path / "job", "--save-job", tmp_path / "again").stderr
    assert "--ckpt is empty, so its default is used" in printed and "--layers" not in printed


def test_a_length_of_4k_gets_a_warning(tensorbench, tmp_path):
    printed = tensorbench.run("batch", "gpt2", "--seq", "4k", "--save-job", tmp_path / "job").stderr
    assert "--seq 4k means 4000 tokens, not 4096." in printed


NON_FINITE = {"clip": [0.0, math.inf], "more": {"floor": -math.inf, "unset": math.nan, "name": "Infinity"}}


@pytest.mark.parametrize("inside_weights", [False, True])
def test_grow_keeps_the_non_finite_numbers_of_a_config(tensorbench, model, tmp_path, inside_weights):
    config = json.dumps(json.loads((model / "config.json").read_text()) | NON_FINITE)
    (model / "config.json").write_text(config)
    if inside_weights:
        save_file(load_file(model / "model.safetensors"), tmp_path / "one.safetensors", {"config": config})
    base = tmp_path / "one.safetensors" if inside_weights else model
    tensorbench.run("grow", "--base", base, "--ckpt", tmp_path / "grown", "--layers", 9)
    if inside_weights:
        text = safe_open(next((tmp_path / "grown").glob("*.safetensors")), "pt").metadata()["config"]
    else:
        text = (tmp_path / "grown" / "config.json").read_text()
        assert text == json.dumps(json.loads(text), indent=2) + "\n"
    assert repr({key: json.loads(text)[key] for key in NON_FINITE}) == repr(NON_FINITE)


def test_a_report_stays_strict_json(tensorbench, tmp_path):
    table = {"columns": [{"name": "a"}], "rows": [[math.inf]]}
    report = {"format": 1, "tool": "x", "status": "ok", "summary": {"a": math.nan}, "tables": {"t": table}}
    (tmp_path / "report.json").write_text(json.dumps(report))
    again = tensorbench.report("report", tmp_path / "report.json")
    assert (again["summary"], again["tables"]["t"]["rows"]) == ({"a": "nan"}, [["inf"]])
