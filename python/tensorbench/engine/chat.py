# SPDX-License-Identifier: GPL-3.0-or-later
"""Encodes a conversation with the model's chat template, and finds the assistant's tokens."""

from __future__ import annotations

import os
import re
from typing import Any

import transformers

from .errors import ContractError, RecordError
from .messages import Message

#: Stands for an answer in a template's output. Its private-use characters are in no real text.
MARK = "\ue000answer\ue001"


class Chat:
    def __init__(self, tokenizer_path: str) -> None:
        transformers.logging.set_verbosity_error()
        # This class follows tokenizer.json, and runs no code of the model's.
        self.tokenizer: Any = transformers.PreTrainedTokenizerFast.from_pretrained(
            os.path.dirname(tokenizer_path), tokenizer_file=tokenizer_path, local_files_only=True
        )
        if not self.tokenizer.chat_template:
            raise ContractError(
                f"it holds conversations, and there is no chat template beside {tokenizer_path}. Give "
                "--tokenizer the folder of a tokenizer that has one, such as the instruction-tuned model's."
            )

    def encode(self, messages: list[Message], tools: Any, only_answers: bool) -> tuple[list[int], list[bool]]:
        """The ids, and which of them are scored."""
        self.tools = tools
        template = self.tokenizer.get_chat_template(None, self.tools)
        if only_answers and re.search(r"\{%-?\s*generation\s*-?%\}", template):
            marked = self.apply(messages, return_dict=True, return_assistant_tokens_mask=True)
            return marked["input_ids"], [bool(flag) for flag in marked["assistant_masks"]]
        text = self.render(messages)
        encoding = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        if not only_answers:
            return encoding["input_ids"], [True] * len(encoding["input_ids"])
        in_answer = bytearray(len(text) + 1)
        for turn, message in enumerate(messages):
            if message["role"] == "assistant":
                start, end = self.find_answer(messages, turn, text, "add_generation_prompt" in template)
                in_answer[start + 1 : end + 1] = b"\1" * (end - start)
        return encoding["input_ids"], [bool(in_answer[end]) for _, end in encoding["offset_mapping"]]

    def apply(self, messages: list[Message], **options: Any) -> Any:
        try:
            return self.tokenizer.apply_chat_template(messages, tools=self.tools, **options)
        except Exception as error:
            raise RecordError(f"is refused by the chat template ({str(error).rstrip('.')}).") from None

    def render(self, messages: list[Message], prompt: bool = False) -> str:
        return str(self.apply(messages, tokenize=False, add_generation_prompt=prompt))

    def find_answer(self, messages: list[Message], turn: int, text: str, has_prompt: bool) -> tuple[int, int]:
        """The characters of `text` from the end of the turn's header to the end of the turn.

        A template may write the last turn differently from the same turn in mid-conversation, as Qwen3's
        does. So the turn is found by replacing it with a mark, not by cutting the conversation after it.
        """
        marked = [*messages[:turn], {"role": "assistant", "content": MARK}]
        before, found, after = self.render(marked + messages[turn + 1 :]).partition(MARK)
        if not found or not text.endswith(after):
            raise RecordError(
                f"has an answer, message {turn + 1}, that cannot be found in the chat template's output. Put "
                "{% generation %} around the answers in the template, or use --loss-on all."
            )
        start = shared_length(before, text)
        if has_prompt and turn > 0 and text.startswith(prompt := self.render(messages[:turn], prompt=True)):
            start = len(prompt)
        closing = self.render(marked).partition(MARK)[2]
        return start, max(start, len(text) - len(after) + shared_length(closing, after))


def shared_length(first: str, second: str) -> int:
    return len(first) if second.startswith(first) else len(os.path.commonprefix([first, second]))
