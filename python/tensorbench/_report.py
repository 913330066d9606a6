# SPDX-License-Identifier: GPL-3.0-or-later
"""The types of a report. docs/formats.md describes its keys."""

from typing import Any, Literal, TypedDict


class _NamedColumn(TypedDict):
    name: str


class Column(_NamedColumn, total=False):
    unit: str
    title: str


class Table(TypedDict):
    title: str
    columns: list[Column]
    rows: list[list[Any]]


class Offer(TypedDict):
    title: str
    tool: str
    parameters: dict[str, Any]


class Report(TypedDict):
    """A plain dict, as `--json` writes it."""

    format: int
    tool: str
    status: Literal["ok", "check_failed", "bad_input", "failed", "cancelled", "running"]
    name: str
    started: str
    seconds: float
    answer: str
    error: str
    warnings: list[str]
    summary: dict[str, Any]
    headlines: list[Column]
    parameters: dict[str, Any]
    environment: dict[str, Any]
    charts: list[dict[str, Any]]
    offers: list[Offer]
    text: str
    log: list[str]
    tables: dict[str, Table]
