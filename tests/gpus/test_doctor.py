"""doctor and `tensorbench setup`, with the real LibTorch on mock drivers."""

import re

import pytest
from mock_driver import A100, K80, MISMATCH, RTX_5090, T4, V100, mock_driver
from support import HAS_CUDA_13_BUILD

pytestmark = pytest.mark.skipif(not HAS_CUDA_13_BUILD, reason="needs the CUDA 13 build")


def finding(result, subject):
    return re.search(rf"^{subject} +(.*)", result.stdout, re.MULTILINE)[1]


def test_doctor_shows_the_driver_the_cards_and_the_build(tensorbench):
    result = tensorbench.run("doctor", env=mock_driver(580, T4, A100))
    for part in (T4[0], A100[0], "16", "capability 7.5", "580.95.05"):
        assert part in finding(result, "GPU")
    assert "with CUDA 13." in finding(result, "LibTorch")
    assert T4[0] in finding(result, "CUDA")


@pytest.mark.parametrize(
    ("driver", "cards", "options", "subject", "cause"),
    [
        (535, [T4], {}, "CUDA", "580 or newer"),
        (580, [A100, V100], {}, "CUDA", "tensorbench setup"),
        (580, [T4], {"status": MISMATCH}, "GPU", "restart the machine"),
    ],
)
def test_what_does_not_go_together_is_a_problem(tensorbench, driver, cards, options, subject, cause):
    result = tensorbench.run("doctor", env=mock_driver(driver, *cards, **options), status=1)
    assert finding(result, subject).startswith("PROBLEM") and cause in finding(result, subject)
    if subject == "CUDA":
        assert "CUDA problem" in finding(result, "batch") and finding(result, "inspect") == "ready"


def test_a_second_card_that_no_better_build_serves_is_only_noted(tensorbench):
    assert V100[0] in finding(tensorbench.run("doctor", env=mock_driver(580, RTX_5090, V100)), "CUDA")


@pytest.fixture
def pip_calls(tmp_path, monkeypatch):
    """Gives set-up an environment whose pip only records its calls."""
    python = tmp_path / "tensorbench/venv/bin/python"
    python.parent.mkdir(parents=True)
    python.write_text(f'#!/bin/sh\necho "$*" >> {tmp_path}/calls\n')
    python.chmod(0o755)
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))
    monkeypatch.setenv("TENSORBENCH_TORCH_INDEX", str(tmp_path / "index"))
    return tmp_path / "calls"


def test_setup_installs_only_where_another_build_helps(tensorbench, pip_calls):
    assert "Nothing is missing" in tensorbench.run("setup", env=mock_driver(580, T4)).stderr
    hopeless = tensorbench.run("setup", env=mock_driver(470, K80)).stderr
    assert "Nothing is missing" not in hopeless and "no kernels" in hopeless
    assert not pip_calls.exists()

    said = tensorbench.run("setup", env={**mock_driver(535, T4), "CUDA_VISIBLE_DEVICES": ""}).stderr
    assert "+cu126" in pip_calls.read_text()
    assert "still load the LibTorch in" in said  # The build tree links to its own.
