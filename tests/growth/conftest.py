import pytest


@pytest.fixture
def grow(tensorbench, tmp_path):
    def run(base, *flags):
        return tensorbench.report("grow", tmp_path / base, "--ckpt", tmp_path / "grown", *flags)

    return run
