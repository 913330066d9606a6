# SPDX-License-Identifier: GPL-3.0-or-later
"""Turns a data set's records into token ids. core/model/data_set.h is its client."""

from __future__ import annotations

import functools
import itertools
import re
import resource
import time
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from .errors import ContractError, RecordError
from .fields import Layout, find_layout, is_conversation, named_layout
from .messages import parsed, read_messages
from .records import Record, read_records
from .text import lower_limit, open_tokenizer

if TYPE_CHECKING:
    from .chat import Chat

EXCERPT = 200
RECORD_SECONDS = 120


class Service:
    def open(self, request: dict[str, Any]) -> dict[str, Any]:
        """Reads the whole file once, so that a malformed record is refused before any is scored."""
        self.request, self.layout, self.is_chat = request, Layout.of([]), False
        self.processor_limit = resource.getrlimit(resource.RLIMIT_CPU)
        lower_limit(resource.RLIMIT_DATA, 8 << 30)
        try:
            self.tokenizer = open_tokenizer(request["definition"])
        except BaseException as error:  # A panic in the library is not an Exception.
            raise ContractError(
                f"the tokenizers library cannot use {request['tokenizer']} ({error})."
            ) from None
        records = tokens = 0
        for record in self.encoded():
            records, tokens = records + 1, tokens + sum(record["scored"])
        self.waiting = self.encoded()
        return {"records": records, "tokens": tokens, "fields": self.layout.fields, "chat": self.is_chat}

    def read(self, tokens: int) -> list[dict[str, Any]]:
        """The next records, of about so many tokens together. None are left when this is empty."""
        records = []
        while tokens > 0 and (record := next(self.waiting, None)):
            records.append(record)
            tokens -= len(record["ids"]) + 1
        return records

    @functools.cached_property
    def chat(self) -> Chat:
        from .chat import Chat  # Importing transformers takes seconds, so plain text does without.

        return Chat(self.request["tokenizer"])

    def encoded(self) -> Iterator[dict[str, Any]]:
        request = self.request
        records = read_records(request["path"], request["format"], request["encoding"])
        self.allow_seconds(RECORD_SECONDS)
        for number, (line, record) in enumerate(itertools.islice(records, request["max_records"]), 1):
            self.allow_seconds(RECORD_SECONDS)
            if not self.layout.fields:
                self.choose_layout(record)
            try:
                ids, scored, text = self.encode(record)
            except RecordError as fault:
                raise ContractError(f"{f'line {line}' if line else f'record {number}'} {fault}") from None
            if request["bos"] is not None and ids[:1] != [request["bos"]]:
                ids, scored = [request["bos"], *ids], [False, *scored]
            yield {
                "line": line,
                "ids": ids,
                "scored": [place > 0 and flag for place, flag in enumerate(scored)],
                "text": excerpt(text, EXCERPT),
            }

    def choose_layout(self, record: Record) -> None:
        wanted, only_answers = self.request["field"], self.request["only_answers"]
        self.layout = find_layout(record, only_answers) if wanted is None else named_layout(record, wanted)
        first = self.layout.fields[0]
        self.is_chat = first.lower() == "messages" or is_conversation(record[first])
        if self.is_chat and any(self.layout.fillers):
            raise ContractError(
                f"its field '{first}' holds messages, which only the chat template may join. Leave all but "
                "the {fields} out of --field."
            )

    def allow_seconds(self, seconds: int) -> None:
        """A tokenizer's patterns or a template's loops could otherwise take any amount of processor time."""
        soft, hard = self.processor_limit
        limit = int(time.process_time()) + seconds
        resource.setrlimit(resource.RLIMIT_CPU, (limit if soft == resource.RLIM_INFINITY else soft, hard))

    def encode(self, record: Record) -> tuple[list[int], list[bool], str]:
        """The ids, which of them are scored, and the text to show."""
        if self.is_chat:
            return self.encode_chat(record)
        values: list[str] = []
        for field in self.layout.fields:
            if isinstance(value := record.get(field), list) or is_conversation(value):
                raise RecordError(f"has a list in its field '{field}', where a text should be.")
            if type(value) in (int, float) and len(self.layout.fields) > 1:
                value = str(value)  # An answer is often a number, which a CSV file would hold as text.
            if not isinstance(value, str):
                raise RecordError(f"has no text in its field '{field}'.")
            values.append(value)
        only_answers = self.request["only_answers"]
        if only_answers and len(values) == 1:
            raise RecordError(
                f"holds plain text in its field '{self.layout.fields[0]}', and --loss-on assistant needs "
                "messages, a prompt and a completion, or a pattern such as --field '{question}\\n{answer}'."
            )
        text, answer_start = self.layout.fill(values)
        encoding = self.tokenizer.encode(require_unicode(text))
        start = answer_start if only_answers else -1
        # A special token that the tokenizer adds has the offsets (0, 0).
        scored = list(itertools.accumulate((end > start for _, end in encoding.offsets), max))
        return encoding.ids, scored, text

    def encode_chat(self, record: Record) -> tuple[list[int], list[bool], str]:
        messages = [
            message for field in self.layout.fields for message in read_messages(record.get(field), field)
        ]
        require_unicode("".join(message["content"] for message in messages))
        # Each turn is cut short, so that a long question does not hide its answer.
        turns = [turn for turn in messages if turn["role"] != "system"]
        text = " ".join(f"{turn['role']}: {excerpt(turn['content'], EXCERPT * 2 // 5)}" for turn in turns)
        tools = parsed(record.get("tools")) or None
        return *self.chat.encode(messages, tools, self.request["only_answers"]), text


def excerpt(text: str, length: int) -> str:
    line = " ".join(text[: 4 * length].split())
    return line if len(line) <= length and len(text) <= 4 * length else line[: length - 1] + "…"


def require_unicode(text: str) -> str:
    if found := re.search("[\ud800-\udfff]", text):
        raise RecordError(
            f"has half of a character, \\u{ord(found[0]):x}, as when a text is cut inside an emoji."
        )
    return text
