# SPDX-License-Identifier: GPL-3.0-or-later
"""Chooses the fields of a data set that are scored."""

from __future__ import annotations

import itertools
import re
from dataclasses import dataclass
from typing import Any

from .errors import ContractError
from .records import Record

CHAT_FIELDS = ("messages", "conversations", "conversation")
TEXT_FIELDS = ("content", "document", "sentence", "body")
MESSAGE_KEYS = ("role", "content", "from", "value")
#: The start of a conversation that a table holds as text.
MESSAGES_AS_TEXT = re.compile(rf"""\s*\[\s*\{{\s*["']({"|".join(MESSAGE_KEYS)})["']""")


@dataclass
class Layout:
    fields: list[str]
    fillers: list[str]  #: The text before each field, and after the last.

    @classmethod
    def of(cls, fields: list[str]) -> Layout:
        return cls(fields, [""] * (len(fields) + 1))

    def fill(self, values: list[str]) -> tuple[str, int]:
        """The whole text, and where the last value starts in it."""
        text = "".join(filler + value for filler, value in zip(self.fillers, values, strict=False))
        return text + self.fillers[-1], len(text) - len(values[-1])


def listed(record: Record) -> str:
    return ", ".join(map(repr, itertools.islice(record, 20))) or "none"


def named_layout(record: Record, wanted: str) -> Layout:
    """From a field's name, or from a pattern such as "Q: {question} A: {answer}"."""
    spelled = {name.lower(): name for name in record} | {name: name for name in record}
    parts = re.split(r"\{([^{}]+)\}", wanted.replace("\\n", "\n"))
    if wanted in record or len(parts) == 1:
        parts = ["", wanted, ""]
    fields = []
    for name in parts[1::2]:
        if (field := spelled.get(name, spelled.get(name.lower()))) is None:
            raise ContractError(
                f"its first record has no text field '{name}'. Its fields are {listed(record)}."
            )
        fields.append(field)
    return Layout(fields, parts[::2])


def find_layout(record: Record, only_answers: bool) -> Layout:
    """The field that holds the text or the conversation, or those of a prompt and its completion."""
    spelled = {name.lower(): name for name in record}

    def present(*names: str) -> list[list[str]]:
        return [[spelled[name]] for name in names if name in spelled]

    dialogues = present(*CHAT_FIELDS)
    if not dialogues and "prompt" in spelled and "completion" in spelled:
        dialogues = [[spelled["prompt"], spelled["completion"]]]
    choices = dialogues if dialogues and only_answers else dialogues + present("text")
    others = [name for name in record if may_be_text(name, record[name])]
    choices = choices or present(*TEXT_FIELDS) or [[name] for name in others]
    if len(choices) == 1:
        return Layout.of(choices[0])
    if "input_ids" in record and not choices:
        raise ContractError("it holds token ids, not text. Give the data set as it was before tokenizing.")
    remedy = "" if choices else " In a CSV file, line 1 must name the columns."
    if len(others) > 1 and not any(is_conversation(record[name]) for name in others):
        # A field that is empty here, such as Alpaca's input, may hold text in other records.
        names = [name for name in record if name in others or record[name] == ""]
        pattern = "\\n".join(f"{{{name}}}" for name in names[:4])
        remedy = f" To join several, give a pattern, such as --field '{pattern}'."
    raise ContractError(
        f"it is not clear which of its fields ({listed(record)}) to score. Name one with --field.{remedy}"
    )


def is_conversation(value: Any) -> bool:
    if isinstance(value, list):
        return bool(value) and isinstance(value[0], dict) and any(key in value[0] for key in MESSAGE_KEYS)
    return isinstance(value, str) and bool(MESSAGES_AS_TEXT.match(value))


def may_be_text(name: str, value: Any) -> bool:
    # A sentence as a name is a table's title, or its first record if it has no header.
    if not re.fullmatch(r"\w[\w-]*", name) or re.fullmatch(r"(.*_)?id", name, re.IGNORECASE):
        return False
    if not isinstance(value, str):
        return is_conversation(value)
    return value.lower() != "text" and any(letter.isalpha() for letter in value)
