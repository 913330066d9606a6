"""Driving FBGEMM's script, for which a stand-in prints the same lines."""

import importlib.util
import json
import shlex
import sys
from pathlib import Path

import pytest
from support import rows

SHAPES = [[1000, 16], [50, 32, 4]]
STAND_IN = """
import json, logging, sys
logging.basicConfig(level=logging.INFO)
print(json.dumps(sys.argv[1:]))
tail = "fp16 Forward, B: 32, E: 525.0, T: 2, D: 24.0, L: 8.5, W: False, BW: {: .2f} GB/s, Time: {}us, Memory"
logging.info("Iteration 0: " + tail.format(0.25, 98))
logging.info("Iteration 1: " + tail.format(0.5, 49))
logging.info("Average of all iterations: " + tail.format(0.5, 49))
"""


@pytest.fixture
def script(tmp_path):
    path = tmp_path / "my bench; $HOME.py"
    path.write_text(STAND_IN)
    return path


def external(script):
    return ["embed", "--shapes", SHAPES, "--benchmark-path", script, "--python", sys.executable]


def test_a_dry_run_quotes_the_command_and_gives_every_table_a_bag_size(tensorbench):
    lines = tensorbench.run(
        "embed", "--shapes", SHAPES, "--benchmark-path", "a b.py", "--dry-run"
    ).stdout.split("\n")
    assert lines[0] == "Command to be executed:"
    assert shlex.split(lines[1]) == shlex.split(
        "python3 'a b.py' nbit-device-with-spec --batch-size 32 --bag-size-list 13,4 "
        "--embedding-dim-list 16,32 --num-embeddings-list 1000,50 --weights-precision fp16 "
        "--output-dtype fp16 --warmup-runs 5 --runs-of-iters 10 --use-cpu"
    )


def test_the_scripts_lines_become_the_report_and_the_log(tensorbench, script, tmp_path):
    flags = ["--warmup-runs", 1, "--test-runs", 1, "--use-gpu", "--alpha", 1.2, "--benchmark-cmd", "other"]
    report = tensorbench.report(*external(script), *flags, "--output", tmp_path / "log")
    assert [(r["warmup"], r["seconds_per_batch"]) for r in rows(report, "runs")] == [
        (True, 98e-6),
        (False, 49e-6),
    ]
    assert (report["summary"]["seconds_per_batch"], report["summary"]["bandwidth_gbps"]) == (49e-6, 0.5)
    assert report["summary"]["max_abs_error"] is None
    assert (
        report["summary"]["samples_per_second"] == pytest.approx(32 / 49e-6)
        and "a mean of" in report["answer"]
    )
    log = (tmp_path / "log").read_text().splitlines()
    arguments = json.loads(next(line for line in log if line.startswith("[")))
    assert arguments[0] == "other" and arguments[-2:] == ["--alpha", "1.2"]
    assert sum(line.startswith("INFO:root:") for line in log) == 3


def test_the_script_gets_vector_kernels_and_the_report_names_them(tensorbench, script):
    script.write_text(STAND_IN + "import os; assert os.environ['TORCH_USE_RTLD_GLOBAL'] == '1'\n")
    assert tensorbench.report(*external(script))["environment"]["fbgemm_instruction_set"] == "unknown"
    if importlib.util.find_spec("fbgemm_gpu") and "avx2" in Path("/proc/cpuinfo").read_text():
        script.write_text(STAND_IN + "# A real script imports fbgemm_gpu.\n")
        environment = tensorbench.report(*external(script))["environment"]
        assert environment["fbgemm_instruction_set"] in ("avx2", "avx512")


def test_a_failing_script_keeps_its_log_and_says_what_to_do(tensorbench, script, tmp_path):
    script.write_text("print('starting')\nimport fbgemm_gpu_that_is_missing")
    assert "--python" in tensorbench.run(*external(script), "--output", tmp_path / "log", status=3).stderr
    assert "starting" in (tmp_path / "log").read_text()


def test_what_is_missing_or_does_not_apply_is_refused(tensorbench, script):
    assert "no script" in tensorbench.refusal(*external(script.with_name("absent.py")))
    assert "no-such-python" in tensorbench.refusal(*external(script)[:-1], "no-such-python")
    assert "--compare" in tensorbench.refusal(*external(script), "--compare")
    assert "whole ones" in tensorbench.refusal("embed", "--shapes", "9 4 2.5", "--benchmark-path", script)
    assert "bf16" in tensorbench.refusal(*external(script), "--weights-precision", "bf16")
