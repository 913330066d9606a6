# SPDX-License-Identifier: GPL-3.0-or-later
"""Encodes text with the `tokenizers` library. It does not import PyTorch, which would take seconds."""

from __future__ import annotations

import array
import bisect
import resource

from tokenizers import Tokenizer
from tokenizers.decoders import DecodeStream

from .errors import ContractError

#: The library takes hundreds of bytes a character, so a long text is encoded in pieces of this many.
PIECE = 1 << 18
OVERLAP = 1 << 12


class Service:
    def encode(self, definition: str, exchange: str, enough: int | None) -> int:
        """Replaces the text in the file `exchange` with its ids as uint32, and returns their number."""
        with open(exchange, encoding="utf-8", newline="") as file:
            text = file.read()
        # A tokenizer's patterns and replacements could otherwise take any amount of time and memory.
        lower_limit(resource.RLIMIT_CPU, 10 + len(text) // 50_000)
        lower_limit(resource.RLIMIT_DATA, (8 << 30) + 16 * len(text))
        try:
            ids = encode_in_pieces(open_tokenizer(definition), text, enough)
        except BaseException as error:  # A panic in the library is not an Exception.
            raise ContractError(f"the tokenizers library cannot use it ({error}).") from None
        with open(exchange, "r+b") as output:
            ids.tofile(output)
        return len(ids)

    def pieces(self, definition: str, texts: list[list[int]]) -> list[list[str]]:
        """The text that each token adds. A character of several tokens goes to the last of them."""
        lower_limit(resource.RLIMIT_CPU, 30 + sum(map(len, texts)) // 10_000)
        tokenizer = open_tokenizer(definition)
        streams = [DecodeStream(skip_special_tokens=False) for _ in texts]
        return [
            [stream.step(tokenizer, token) or "" for token in ids]
            for stream, ids in zip(streams, texts, strict=True)
        ]


def lower_limit(kind: int, value: int) -> None:
    soft, hard = resource.getrlimit(kind)
    resource.setrlimit(kind, (value if soft == resource.RLIM_INFINITY else min(soft, value), hard))


def open_tokenizer(definition: str) -> Tokenizer:
    """Without the settings for training that a saved tokenizer may carry."""
    tokenizer = Tokenizer.from_str(definition)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    if getattr(tokenizer.model, "dropout", None):
        tokenizer.model.dropout = None
    return tokenizer


class Piece:
    """The tokens of text[start:end]. Positions count from the start of the whole text."""

    def __init__(self, tokenizer: Tokenizer, text: str, start: int, end: int) -> None:
        encoding = tokenizer.encode(text[start:end], add_special_tokens=False)
        self.start, self.end = start, end
        self.ids: list[int] = encoding.ids
        self.positions = [start + first for first, _ in encoding.offsets]

    def between(self, start: int, end: int) -> tuple[list[int], list[int]]:
        chosen = slice(bisect.bisect_left(self.positions, start), bisect.bisect_left(self.positions, end))
        return self.ids[chosen], self.positions[chosen]


def encode_in_pieces(tokenizer: Tokenizer, text: str, enough: int | None) -> array.array[int]:
    """Tokens near a cut can differ, so pieces overlap and join where they agree."""
    ids = array.array("I")
    piece, done = Piece(tokenizer, text, 0, PIECE), 0
    while piece.end < len(text):
        following = Piece(tokenizer, text, piece.end - OVERLAP, piece.end + PIECE)
        middle = piece.end - OVERLAP * 3 // 4, piece.end - OVERLAP // 4
        shared = piece.between(*middle)
        if not shared[0] or shared != following.between(*middle):
            piece = Piece(tokenizer, text, piece.start, 2 * piece.end - piece.start)
            continue
        ids.extend(piece.between(done, middle[0])[0])
        if enough is not None and len(ids) >= enough:
            return ids
        piece, done = following, middle[0]
    ids.extend(piece.between(done, len(text) + 1)[0])
    return ids
