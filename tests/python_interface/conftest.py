import sys

import pytest
from support import BUILD, PACKAGES

sys.path.insert(0, str(PACKAGES))


@pytest.fixture(autouse=True)
def surroundings(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(PACKAGES))
    monkeypatch.setenv("TENSORBENCH_PLUGIN_PATH", str(BUILD / "test-plugins"))
    monkeypatch.delenv("TENSORBENCH_PYTHON", raising=False)
