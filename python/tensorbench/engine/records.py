# SPDX-License-Identifier: GPL-3.0-or-later
"""Reads a data set's records one at a time."""

from __future__ import annotations

import csv
import itertools
import json
import os
import re
from collections.abc import Iterator
from typing import Any, TextIO

from .errors import ContractError

Record = dict[str, Any]
#: The line on which a record starts, or None in a format without lines, and the record.
Placed = tuple[int | None, Record]

LONGEST_RECORD = 1 << 24
LARGEST_JSON_ARRAY = 1 << 28


def read_records(path: str, kind: str, encoding: str) -> Iterator[Placed]:
    if kind == "parquet":
        yield from read_parquet(path)
        return
    # Invalid bytes are kept as surrogates here, so that lines_of() can name their line.
    with open(path, encoding=encoding, errors="surrogateescape") as file:
        try:
            yield from read_csv(file) if kind == "csv" else read_json(file)
        except UnicodeError:
            raise ContractError("its UTF-16 is damaged. Save it as UTF-8.") from None


def lines_of(file: TextIO, longest: int = LONGEST_RECORD) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: file.readline(longest + 1), ""), 1):
        if len(line) > longest:
            raise ContractError(f"line {number} passes the limit of {longest:,} characters.")
        try:
            line.encode()
        except UnicodeError:
            raise ContractError(f"line {number} is not UTF-8. Save the file as UTF-8.") from None
        yield line


def parse_json(text: str, first_line: int, remedy: str) -> Any:
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        line, cause = first_line + error.lineno - 1, f"{error.msg.removesuffix(' at')}, column {error.colno}"
        raise ContractError(f"line {line} is not valid JSON ({cause}).{remedy}") from None
    except (RecursionError, ValueError) as error:
        raise ContractError(f"the JSON from line {first_line} cannot be read ({error}).") from None


def as_record(value: Any, place: str) -> Record:
    if not isinstance(value, dict):
        raise ContractError(f'{place} is not a record. Each must be an object, such as {{"text": "..."}}.')
    return value


def read_json_lines(file: TextIO) -> Iterator[Placed]:
    remedy = " Each line must hold one whole record."
    if not file.name.lower().endswith(("json", "jsonl")):
        remedy += " If this is not a data set, give --data-format text."
    for number, line in enumerate(lines_of(file), 1):
        if line.strip() == "{":
            raise ContractError(f"line {number} starts a JSON object of several lines.{remedy}")
        if line.strip():
            value = parse_json(line.rstrip("\n"), number, remedy)
            yield number, as_record(value, f"line {number}")


def read_json(file: TextIO) -> Iterator[Placed]:
    """One array of records, or lines of them: `Dataset.to_json` writes those under the same extension."""
    is_array = file.read(4096).lstrip().startswith("[")
    file.seek(0)
    if not is_array:
        yield from read_json_lines(file)
        return
    if os.fstat(file.fileno()).st_size > LARGEST_JSON_ARRAY:
        raise ContractError("it passes the limit of 256 MiB for one JSON array. Save it as JSONL.")
    remedy = " The file must be one array of objects, or have one object on each line."
    for number, value in enumerate(parse_json("".join(lines_of(file, LARGEST_JSON_ARRAY)), 1, remedy), 1):
        yield None, as_record(value, f"record {number}")


def read_csv(file: TextIO) -> Iterator[Placed]:
    csv.field_size_limit(LONGEST_RECORD)
    lines = lines_of(file)
    top = next(lines, "")
    separator = max("\t,;" if file.name.lower().endswith(".tsv") else ",;\t", key=top.count)
    hint = re.fullmatch(r"sep=([,;\t|])\n", top)  # Excel reads and writes this line.
    separator = hint[1] if hint else separator
    # A text keeps its leading spaces, unless the header shows that they belong to the separator.
    is_spaced = f"{separator} " in top
    reader = csv.reader(
        itertools.chain([top], lines), delimiter=separator, skipinitialspace=is_spaced, strict=True
    )
    line = 1
    try:
        if hint:
            next(reader)
        names = [name.strip() for name in next(reader, [])]
        if len({name for name in names if name}) < len([name for name in names if name]):
            raise ContractError(f"line {reader.line_num} names a column twice.")
        line = reader.line_num + 1
        for cells in reader:
            is_blank = not any(cell.strip() for cell in cells)
            if not is_blank and len(cells) != len(names):
                raise ContractError(
                    f"line {line} has {len(cells)} cells, and the header has {len(names)}. Put quotes around "
                    f"a text that holds {separator!r} or a line end, and nothing above the header."
                )
            if not is_blank:
                yield line, dict(zip(names, cells, strict=True))
            line = reader.line_num + 1
    except csv.Error as error:
        raise ContractError(f"the record on line {line} is not valid CSV ({error}).") from None


def read_parquet(path: str) -> Iterator[Placed]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            # Images, embeddings and the like are never read.
            names = [column.name for column in file.schema_arrow if "string" in str(column.type)]
            names = [name for name in names if "binary" not in str(file.schema_arrow.field(name).type)]
            if not names:
                raise ContractError(f"none of its columns holds text: {', '.join(file.schema_arrow.names)}.")
            for batch in file.iter_batches(256, columns=names, use_threads=False):
                yield from ((None, record) for record in batch.to_pylist())
    except (pyarrow.ArrowException, OSError, ValueError, KeyError) as error:
        cause = str(error).partition("\n")[0].rstrip(".")
        raise ContractError(f"this is not a whole Parquet file ({cause}). Get the file again.") from None
