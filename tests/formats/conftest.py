import json

import pytest
from support import BUILD, Tensorbench


class Driver(Tensorbench):
    """Runs driver.cpp, which the `tests` target builds."""

    def result(self, *arguments):
        return json.loads(self.run(*arguments).stdout)


@pytest.fixture(scope="session")
def driver():
    return Driver(BUILD / "bin" / "formats_driver")
