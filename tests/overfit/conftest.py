from pathlib import Path

import pytest
from support import rows

SCRIPTS = Path(__file__).parent / "scripts"


@pytest.fixture
def diagnose(tensorbench, warm_python):
    def run(script, *settings, flags=(), status=0):
        path = script if isinstance(script, Path) else SCRIPTS / f"{script}.py"
        overrides = ("--override", *settings) if settings else ()
        arguments = ("--script", path, "--python", warm_python, *flags, *overrides)
        report = tensorbench.report("overfit", *arguments, status=status)
        return report, {row["name"]: row for row in rows(report, "checks")}

    return run
