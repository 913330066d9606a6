import json

import pytest
from safetensors.torch import load_file


@pytest.fixture
def embed(tensorbench):
    """The report of a run that is as short as can be."""

    def run(shapes, *flags, **options):
        quick = ["--warmup-runs", 0, "--test-runs", 1, "--iters", 2]
        return tensorbench.report("embed", "--shapes", json.dumps(shapes), *quick, *flags, **options)

    return run


@pytest.fixture
def sample(embed, tmp_path_factory):
    """The tables, the last batch and the output of such a run."""

    def run(shapes, *flags):
        path = tmp_path_factory.mktemp("sample") / "sample.safetensors"
        embed(shapes, *flags, "--save-sample", path)
        return load_file(path)

    return run
