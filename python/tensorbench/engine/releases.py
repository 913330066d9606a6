# SPDX-License-Identifier: GPL-3.0-or-later
"""Tells the libraries' releases apart. core/model/python/interpreter.cpp lists the oldest that will do."""

from __future__ import annotations

import re
from types import ModuleType


def release_of(library: ModuleType) -> list[int]:
    """[2, 7] for "2.7.1+cu126"."""
    return [int(number) for number in re.findall(r"\d+", library.__version__)[:2]]
