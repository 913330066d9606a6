import pytest
from safetensors.torch import load_file


@pytest.fixture
def exported(tensorbench, tmp_path):
    """The tensors that `inspect --export` writes."""

    def exported(path, *flags):
        tensorbench.run("inspect", path, "--export", tmp_path / "exported.safetensors", "--force", *flags)
        return load_file(tmp_path / "exported.safetensors")

    return exported
