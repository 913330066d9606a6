"""Flags that have no effect get a warning, from the `needs` in the manifests."""

import shutil

import pytest
from support import BUILD, RESOURCES

MODEL = RESOURCES / "examples" / "tiny-llama"
TREE = ["tree", "--equation", "ab,bc->ac", "--shapes", "2x3", "3x4"]
EMBED = ["embed", "--shapes", "9 4", "--dry-run"]
GROW = ["grow", "--base", MODEL, "--layers", 4]


@pytest.mark.parametrize(
    ("command", "flags", "warning"),
    [
        (TREE, "--memory-limit 1GiB", "--memory-limit has no effect without --time or --contract"),
        (TREE, "--device banana", "so 'banana' was not used."),
        (TREE, "--threads 2", "--threads has no effect without --optimize or --moves or --time"),
        (TREE, "--threads 1", None),
        (TREE, "--threads 2 --seed 3 --optimize 0.01", None),
        (EMBED, "--benchmark-cmd other", "--benchmark-cmd has no effect without --benchmark-path"),
        (EMBED, "--fp8-exponent-bits 5", "has no effect without --weights-precision fp8"),
        (EMBED, "--fp8-exponent-bits 5 --weights-precision fp16,FP8", None),
        (EMBED, "--bag-size 2 --bag-size-list 3", "--bag-size has no effect with --bag-size-list"),
        (EMBED, "--alpha 0.8", "--alpha has no effect up to 1"),
        (GROW, "--tolerance 0.1", "--tolerance has no effect without --verify"),
        (GROW, "--plan --verify", "--verify has no effect with --plan."),
        (GROW, "--mode width", "--mode width has no effect"),
        (GROW, "--mode depth --parameters 300M", "parameters, not the 300 M of --parameters"),
        (GROW, "--parameters 1M", None),
        (GROW[:3], "--width 64 --placement interleave", "--placement has no effect"),
    ],
)
def test_only_a_flag_without_effect_gets_a_warning(tensorbench, tmp_path, command, flags, warning):
    found = tensorbench.report(*command, *flags.split(), cwd=tmp_path)["warnings"]
    assert [warning in text for text in found] == [True] if warning else found == []


@pytest.mark.parametrize("command", [TREE, EMBED, GROW, ["inspect", MODEL]], ids=lambda words: words[0])
def test_the_defaults_in_a_saved_job_get_no_warning(tensorbench, tmp_path, command):
    tensorbench.run(*command, "--save-job", "job.yaml", cwd=tmp_path)
    assert tensorbench.report("run", "job.yaml", cwd=tmp_path)["warnings"] == []


def test_a_manifest_that_needs_an_unknown_parameter_is_refused(tensorbench, tmp_path):
    plugin = shutil.copytree(BUILD / "test-plugins" / "stunt", tmp_path / "stunt")
    with (plugin / "tool.yaml").open("a") as manifest:
        manifest.write("  - {name: extra, needs: [count or not cuont]}\n")
    assert "'extra' needs 'cuont'" in tensorbench.refusal("stunt", env={"TENSORBENCH_PLUGIN_PATH": plugin})
