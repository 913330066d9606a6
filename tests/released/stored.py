"""The files that release 0.1.0 (commit 3f868a7) wrote or accepted. make.py made them. Never edit them."""

import shlex
from pathlib import Path

FOLDER = Path(__file__).resolve().parent


def commands():
    """Maps each name in commands.txt to its exit status and its arguments."""
    lines = (line for line in (FOLDER / "commands.txt").read_text().splitlines() if not line.startswith("#"))
    return {name: (int(status), arguments) for status, name, *arguments in map(shlex.split, lines)}


def restricted(value, model):
    """`value` without the keys that `model` lacks, since later releases may add keys."""
    if isinstance(value, dict) and isinstance(model, dict):
        return {key: restricted(value[key], model[key]) for key in value if key in model}
    if isinstance(value, list) and isinstance(model, list) and len(value) == len(model):
        return list(map(restricted, value, model))
    return value


def keys_of(report):
    keys = {(key,) for key in report}
    keys |= {(part, key) for part in ("summary", "parameters", "environment") for key in report[part]}
    for name, table in report["tables"].items():
        keys |= {(name, column["name"], column.get("unit")) for column in table["columns"]}
    return keys
