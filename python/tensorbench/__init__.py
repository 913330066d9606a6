# SPDX-License-Identifier: GPL-3.0-or-later
"""Tensorbench from Python.

report = tensorbench.run("batch", model="llama-3.1-8b", target="rtx-4090", lora=16)
opt_einsum.contract(equation, *arrays, optimize=tensorbench.TreeOptimizer(seconds=2))
"""

# The engine and the console scripts import this package, so each name is loaded on its first use.
_MODULE_OF = {
    "run": "_run",
    "TreeOptimizer": "_tree_optimizer",
    "Report": "_report",
    "Error": "_errors",
    "BadInput": "_errors",
    "CheckFailed": "_errors",
    "RunFailed": "_errors",
    "Stopped": "_errors",
    "ToolWarning": "_errors",
}

__all__ = [
    "BadInput",
    "CheckFailed",
    "Error",
    "Report",
    "RunFailed",
    "Stopped",
    "ToolWarning",
    "TreeOptimizer",
    "run",
]

TYPE_CHECKING = False  # Type checkers take this name as true, and `typing` is slow to import.
if TYPE_CHECKING:
    from ._errors import BadInput, CheckFailed, Error, RunFailed, Stopped, ToolWarning
    from ._report import Report
    from ._run import run
    from ._tree_optimizer import TreeOptimizer

    __version__: str
else:

    def __getattr__(name):
        from importlib import import_module

        if name in _MODULE_OF:
            value = getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
        elif name == "__version__":
            value = import_module(f"{__name__}._installation").program_version()
        else:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        globals()[name] = value
        return value

    def __dir__():
        return [*__all__, "__version__"]


del TYPE_CHECKING
