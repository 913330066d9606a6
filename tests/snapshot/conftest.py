import pytest
from simulated_gpu import saved


@pytest.fixture
def explain(tensorbench, tmp_path):
    """The report on a simulated GPU, or on a snapshot's dict."""
    return lambda snapshot, *flags: tensorbench.report("memory", saved(tmp_path, snapshot), *flags)
