# SPDX-License-Identifier: GPL-3.0-or-later
"""Brings a data set's conversations into the form that chat templates expect."""

from __future__ import annotations

import ast
import contextlib
import json
from typing import Any

from .errors import RecordError

Message = dict[str, Any]

#: ShareGPT's and Gemini's names for the roles.
ROLES = {"human": "user", "gpt": "assistant", "model": "assistant"}


def parsed(value: Any) -> Any:
    """A table may hold a list as JSON text, or as Python prints it, which is what pandas saves."""
    if not isinstance(value, str) or not value:
        return value
    for parse in (json.loads, ast.literal_eval):
        with contextlib.suppress(MemoryError, RecursionError, SyntaxError, TypeError, ValueError):
            return parse(value)
    raise RecordError(f"has {value[:40]!r} where a list in JSON should be.")


def read_messages(value: Any, field: str) -> list[Message]:
    """From OpenAI's form or ShareGPT's."""
    value = parsed(value)
    if not isinstance(value, list) or not value:
        raise RecordError(f"has no list of messages in its field '{field}'.")
    messages = []
    for number, given in enumerate(value, 1):
        message = {k: v for k, v in given.items() if v is not None} if isinstance(given, dict) else {}
        role = message.pop("role", message.pop("from", None))
        content = message.pop("content", message.pop("value", "" if "tool_calls" in message else None))
        if isinstance(content, list) and all(is_text_part(part) for part in content):
            content = "".join(part["text"] for part in content)
        if not isinstance(role, str) or not isinstance(content, str):
            raise RecordError(
                f"has a message, number {number}, without a role or without text as its content."
            )
        messages.append({"role": ROLES.get(role.lower(), role.lower()), "content": content, **message})
    return messages


def is_text_part(part: Any) -> bool:
    return isinstance(part, dict) and isinstance(part.get("text"), str)
