"""A compiler and simulator for coarse-grained reconfigurable arrays.

The names in `__all__` load on first use, so that the commands start fast. `docs/public.md` lists
all that is public.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from neura.api import compile
    from neura.checking import Verdict
    from neura.compiled import Compiled
    from neura.errors import NeuraError
    from neura.schedule.parameters import parameter
    from neura.schedule.reader import load_schedule
    from neura.schedule.schedule import Schedule
    from neura.views.report import Report

__all__ = [
    "Compiled",
    "NeuraError",
    "Report",
    "Schedule",
    "Verdict",
    "compile",
    "load_schedule",
    "parameter",
]

_HOMES = {
    "Compiled": "compiled",
    "NeuraError": "errors",
    "Report": "views.report",
    "Verdict": "checking",
    "Schedule": "schedule.schedule",
    "compile": "api",
    "load_schedule": "schedule.reader",
    "parameter": "schedule.parameters",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'neura' has no attribute '{name}'")
    return getattr(import_module(f"neura.{_HOMES[name]}"), name)
