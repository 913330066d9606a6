"""The Python interface keeps its names, its arguments and their defaults. Later releases may add more."""

import inspect
import sys

import pytest
from support import PACKAGES

sys.path.insert(0, str(PACKAGES))
import tensorbench as tb  # noqa: E402

BASES = {
    "Error": [Exception],
    "BadInput": [tb.Error, ValueError],
    "CheckFailed": [tb.Error],
    "RunFailed": [tb.Error, RuntimeError],
    "Stopped": [tb.Error],
    "ToolWarning": [UserWarning],
}
REPORT_KEYS = """format tool status name started seconds answer error warnings summary headlines parameters
    environment charts offers text log tables"""


def run(tool, /, *, on=None, json=None, csv=None, pdf=None, full_tables=False, force=False, **parameters): ...


def optimizer(
    seconds=None,
    *,
    moves=None,
    minimize="flops",
    max_memory=None,
    max_width=None,
    dtype=None,
    target=None,
    threads=None,
    seed=None,
): ...


def path(self, inputs, output, size_dict, memory_limit=None): ...


def search(self, inputs, output, size_dict): ...


def test_the_names_stay():
    assert {*BASES, "Report", "TreeOptimizer", "run"} <= set(tb.__all__)
    assert all(hasattr(tb, name) for name in [*tb.__all__, "__version__"])
    assert set(REPORT_KEYS.split()) <= set(tb.Report.__annotations__)
    assert (PACKAGES / "tensorbench" / "py.typed").exists()


@pytest.mark.parametrize("name", BASES)
def test_exceptions_keep_their_bases(name):
    assert all(issubclass(getattr(tb, name), base) for base in BASES[name])


@pytest.mark.parametrize(
    ("then", "now"),
    [
        (run, tb.run),
        (optimizer, tb.TreeOptimizer),
        (path, tb.TreeOptimizer.__call__),
        (search, tb.TreeOptimizer.search),
    ],
)
def test_arguments_keep_their_places_and_defaults(then, now):
    old, new = (inspect.signature(function).parameters for function in (then, now))
    for place, (name, argument) in enumerate(old.items()):
        assert (new[name].kind, new[name].default) == (argument.kind, argument.default), name
        assert argument.kind >= argument.KEYWORD_ONLY or list(new)[place] == name
