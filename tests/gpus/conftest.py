"""Fixtures for the tests that describe a machine with a mock driver."""

import shutil

import pytest


@pytest.fixture(autouse=True)
def machine_without_a_gpu(monkeypatch):
    if shutil.which("nvidia-smi"):
        pytest.skip("a real driver would show through the mock")
    for variable in ("CUDA_VISIBLE_DEVICES", "TENSORBENCH_TORCH_BUILD", "TORCH_ROOT"):
        monkeypatch.delenv(variable, raising=False)
