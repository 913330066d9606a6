"""Fixtures for the tests that drive the built programs."""

import os
from pathlib import Path

import pytest
from support import Tensorbench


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
