import json

import pytest
from support import RESOURCES


@pytest.fixture(scope="session")
def small_llama():
    return RESOURCES / "examples/batch/small-llama.yaml"


@pytest.fixture
def config_file(tmp_path):
    def write(config):
        path = tmp_path / "config.json"
        path.write_text(json.dumps(config))
        return path

    return write
