import shutil

import pytest
from support import RESOURCES


@pytest.fixture
def model(tmp_path):
    """A copy of the example model, to be tampered with."""
    return shutil.copytree(RESOURCES / "examples" / "tiny-llama", tmp_path / "model")
