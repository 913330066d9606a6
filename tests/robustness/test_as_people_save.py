"""Every kind of typed file gives one result, however it was saved, and whatever the locale."""

import json
import os
import re
import subprocess

import pytest
import yaml
from support import HAS_WINDOW, RESOURCES

NETWORK = {
    "inputs": [[1, 2], [2, 3], [3, 4]],
    "output": [1, 4],
    "size_dict": {"1": 1000000, "2": 3, "3": 4, "4": 5},
    "path": [[1, 2], [0, 1]],
}
CONFIG = {
    "model_type": "gpt2",
    "n_embd": 8,
    "n_head": 2,
    "n_layer": 3,
    "vocab_size": 1000000,
    "n_positions": 16,
}
JOB = {"format": 1, "tool": "embed", "parameters": {"shapes": "9 4", "max_rows": 1000000, "dry_run": True}}


def gpt2_parameters(n_embd, n_layer, vocab_size, n_positions, **_):
    return (vocab_size + n_positions + 2) * n_embd + n_layer * (12 * n_embd + 13) * n_embd


# For each kind: the command before the file, the content, what to take from the report, and its value.
KINDS = {
    "shapes": (
        "embed --dry-run --shapes-file",
        {"shapes": [{"rows": 1000000, "dim": 16}]},
        lambda report: report["tables"]["shapes"]["rows"],
        [[10**6, 16, None]],
    ),
    "network": ("tree", NETWORK, lambda report: report["summary"]["flops"], 3 * 4 * 5 + 10**6 * 3 * 5),
    "config": (
        "batch --batches 1 --target rtx-4090 --seq 8",
        CONFIG,
        lambda report: report["summary"]["parameter_count"],
        gpt2_parameters(**CONFIG),
    ),
    "job": ("run", JOB, lambda report: report["parameters"]["max_rows"], 10**6),
}


def as_json(value):
    return json.dumps(value, indent=2)


def as_yaml(value):
    return yaml.safe_dump(value, default_flow_style=None, width=30, sort_keys=False)


SAVINGS = {
    "BOM, CRLF": lambda value: as_json(value).replace("\n", "\r\n").encode("utf-8-sig"),
    "UTF-16": lambda value: as_yaml(value).replace("\n", "\r\n").encode("utf-16"),
    "comments, commas": lambda value: "// mine\n\n" + re.sub(r"(\n *[]}])", r", /* ] */\n\1", as_json(value)),
    "YAML comments": lambda value: "# mine\n\n" + as_yaml(value).replace("\n", "  # é\n\n"),
    "1e6": lambda value: as_yaml(value).replace("1000000", "1e6"),
    "floats": lambda value: re.sub(r"(?<= )(\d+)", r"\1.0", as_json(value)),
    "upper case": lambda value: re.sub(r'"\w+"', lambda word: word[0].upper(), as_json(value)),
    "big-endian UTF-16, CR": lambda value: ("\ufeff" + as_json(value).replace("\n", "\r")).encode(
        "utf-16-be"
    ),
    "JSON with # comments": lambda value: as_json(value).replace("\n", "  # note\n"),
    "flow YAML": lambda value: yaml.safe_dump(value, default_flow_style=True),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("kind", KINDS)
def test_every_saving_gives_the_same_result(tensorbench, tmp_path, kind, saving):
    command, value, take, expected = KINDS[kind]
    content = SAVINGS[saving](value)
    path = tmp_path / "Мои файлы" / "模型 1.JSON"
    path.parent.mkdir()
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    assert take(tensorbench.report(*command.split(), path)) == expected


@pytest.mark.parametrize(
    ("content", "line", "cause"),
    [
        ("```yaml\ntool: tree\n```\n", 1, "Markdown fence"),
        ('\n```json\n{"tool": "tree"}\n```\n', 2, "Markdown fence"),
        ("tool: tree\nparameters:\n\ttop: 3\n", 3, "indented with a tab"),
        ("tool: tree\nparameters:\n\u00a0\u00a0top: 3\n", 3, "no-break space"),
        ("tool: tree\nparameters:\n  top:\u00a03\n", 3, "no-break space"),
        ("format:\u00a01\ntool: tree\n", 1, "no-break space"),
        ('{"tool":\n\u00a0"tree"}', 2, "no-break space"),
        ('{"tool": "tree",\n "format": 1\n "target": ""}', 3, "Missing a comma"),
        ('{"tool": "tree",\n "target": None}', 2, "Invalid value"),
        ('{"tool": "tree"}\n;', 2, "must not be followed"),
        ('{"tool": "tree",\n"format": 1\n\n', 2, "Missing a comma or '}'"),
        ("tool: tree\ntarget: ".encode("utf-16") + b"\0\xdc", 2, "not valid UTF-16"),
        ("tool: tree\n".encode("utf-16-le"), None, "UTF-16 without a byte order mark"),
    ],
)
def test_a_broken_document_is_refused_with_its_line_and_cause(tensorbench, tmp_path, content, line, cause):
    (tmp_path / "job").write_bytes(content.encode() if isinstance(content, str) else content)
    message = tensorbench.refusal("run", tmp_path / "job")
    assert cause in message and (line is None or f"line {line}" in message)


@pytest.mark.parametrize(
    ("kind", "key", "slip"),
    [
        ("config", "n_layer", "n_layers"),
        ("config", "vocab_size", "vocab-size"),
        ("config", "model_type", "modle_type"),
        ("network", "path", "paht"),
        ("network", "size_dict", "sizedict"),
        ("job", "parameters", "parametres"),
        ("job", "max_rows", "maxrows"),
    ],
)
def test_a_slip_in_a_key_is_refused_with_the_key_that_was_meant(tensorbench, tmp_path, kind, key, slip):
    command, value, *_ = KINDS[kind]
    (tmp_path / "typed.yaml").write_text(as_yaml(value).replace(f"{key}:", f"{slip}:"))
    message = tensorbench.refusal(*command.split(), tmp_path / "typed.yaml")
    assert "typed.yaml" in message and f"'{slip}'" in message and f"Did you mean '{key}'?" in message


def test_the_keys_of_other_programs_are_no_slips(tensorbench, tmp_path):
    extras = {"slicer": "greedy", "slices": [], "projects": 3, "hidden_sizes": [40]}
    for kind in ("network", "config"):
        command, value, take, expected = KINDS[kind]
        (tmp_path / "file").write_text(as_json(value | extras))
        assert take(tensorbench.report(*command.split(), tmp_path / "file")) == expected


def test_keys_that_may_have_been_meant_to_count_get_a_warning(tensorbench, model, tmp_path):
    (model / "config.json").write_text(
        (model / "config.json").read_text().replace("rms_norm_eps", "rms_norm_esp")
    )
    report = tensorbench.report("grow", "--base", model, "--layers", 9, "--plan")
    assert "Did you mean 'rms_norm_eps'?" in report["warnings"][0]
    (tmp_path / "typed.yaml").write_text(as_yaml(CONFIG).replace("n_layer", "depth"))
    report = tensorbench.report(*KINDS["config"][0].split(), tmp_path / "typed.yaml")
    assert "n_layer is 12 by default. These keys mean nothing to GPT-2: depth." in report["warnings"][0]


def test_a_model_in_upper_case_grows_into_the_same_files(tensorbench, model, tmp_path):
    tensorbench.run("grow", "--base", model, "--ckpt", tmp_path / "plain", "--layers", 9)
    config = json.loads((model / "config.json").read_text())
    config |= {"vocab_size": float(config["vocab_size"]), "hidden_act": "SiLU"}
    config["rope_parameters"] = {
        key.upper(): str(value).upper() for key, value in config["rope_parameters"].items()
    }
    config["HIDDEN_SIZE"], config["Num_Hidden_Layers"] = (
        config.pop("hidden_size"),
        config.pop("num_hidden_layers"),
    )
    (model / "config.json").write_text(json.dumps(config), encoding="utf-16")
    for file in list(model.iterdir()):
        file.rename(model / file.name.upper())
    tensorbench.run("grow", "--base", model, "--ckpt", tmp_path / "odd", "--layers", 9)

    def content(folder):
        files = {file.name.lower(): file.read_bytes() for file in folder.iterdir()}
        return files | {"config.json": json.dumps(json.loads(files["config.json"]), sort_keys=True)}

    assert content(tmp_path / "odd") == content(tmp_path / "plain")


def test_a_path_that_is_not_utf8_is_named_as_such(tensorbench, tmp_path):
    (tmp_path / "job.yaml").write_text("tool: tree\nparameters:\n  file: größe.json", encoding="cp1252")
    assert "is not UTF-8" in tensorbench.refusal("run", tmp_path / "job.yaml")


@pytest.fixture(scope="module")
def german(tmp_path_factory):
    folder = tmp_path_factory.mktemp("locales")
    subprocess.run(["localedef", "-i", "de_DE", "-f", "UTF-8", folder / "de_DE.UTF-8"], check=True)
    environment = {"LOCPATH": str(folder), "LC_ALL": "de_DE.UTF-8", "LANG": "de_DE.UTF-8", "LANGUAGE": "de"}
    assert subprocess.check_output(["locale", "decimal_point"], env=os.environ | environment) == b",\n"
    return environment


EXAMPLES = RESOURCES / "examples"


@pytest.mark.parametrize(
    "command",
    [
        ["tree", EXAMPLES / "tree" / "circuit.json", "--max-width", "12.5"],
        ["inspect", EXAMPLES / "tiny-llama", "--stats"],
        ["embed", "--shapes-file", EXAMPLES / "embed" / "recommender.csv", "--alpha", "1.15", "--dry-run"],
        ["grow", "--base", EXAMPLES / "tiny-llama", "--parameters", "1.5M", "--plan"],
        ["batch", "gpt2", "--target", "rtx-4090", "--memory-limit", "7.5GB", "--seq", 128],
        ["eval", EXAMPLES / "tiny-llama", "--override", "rms_norm_eps=0.5", "--n-batches", 1],
        [
            "overfit",
            "--script",
            EXAMPLES / "overfit" / "peeking_transformer.py",
            "--lr",
            "0.002",
            "--steps",
            5,
        ],
    ],
    ids=lambda command: command[0],
)
def test_results_are_the_same_in_german(tensorbench, german, command):
    def result(environment):
        report = tensorbench.report(*command, env=environment, status=int(command[0] == "overfit"))
        figures = {
            key: value for key, value in report["summary"].items() if not re.search("second|free", key)
        }
        return report["parameters"], figures, report["text"]

    assert result(german) == result({"LC_ALL": "C"})


@pytest.mark.skipif(not HAS_WINDOW, reason="needs Qt")
def test_exports_are_the_same_in_german(tensorbench, german, tmp_path):
    """The PDF is drawn by Qt, which adopts the locale."""
    tensorbench.run("inspect", EXAMPLES / "tiny-llama", "--stats", "--json", tmp_path / "report.json")

    def exports(name, environment):
        folder = tmp_path / name
        flags = "--csv", folder, "--pdf", tmp_path / f"{name}.pdf"
        printed = tensorbench.run("report", tmp_path / "report.json", *flags, env=environment).stdout
        drawn = subprocess.check_output(["pdftotext", tmp_path / f"{name}.pdf", "-"])
        return printed, drawn, {file.name: file.read_text() for file in folder.iterdir()}

    assert exports("german", german) == exports("plain", {"LC_ALL": "C"})
