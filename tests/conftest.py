"""Fixtures for the tests that drive the built programs."""

import os
from pathlib import Path

import pytest
from support import HAS_LIBTORCH, Tensorbench

# Elsewhere, a test is skipped when the program says that it lacks the module.
collect_ignore = [] if HAS_LIBTORCH else ["memory", "model", "overfit", "packaging"]


@pytest.fixture(scope="session")
def tensorbench():
    return Tensorbench()


@pytest.fixture(scope="session")
def cases():
    """The folder of conformance cases, which is not part of the project."""
    folder = os.environ.get("TENSORBENCH_CASES")
    if not folder:
        pytest.skip("TENSORBENCH_CASES is not set")
    return Path(folder)
