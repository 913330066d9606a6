"""A CPU prediction holds with the kernels of this machine's own instruction set."""

import pytest
from memory_oracle import small_config
from support import rows


@pytest.mark.parametrize(("family", "precision"), [("llama", "bf16"), ("gpt2", "amp")])
def test_the_prediction_is_within_one_percent(tensorbench, config_file, family, precision):
    config = config_file(small_config(family, vocabulary=2048, width=256, layers=1))
    flags = f"--mode auto --batches 2 --seq 128 --precision {precision} --device cpu --threads 1"
    report = tensorbench.report("batch", config, *flags.split())
    peaks = {trial["source"]: trial["peak_bytes"] for trial in rows(report, "trials")}
    assert peaks["predicted"] == pytest.approx(peaks["measured"], rel=0.01)
