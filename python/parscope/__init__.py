"""Annotates a program for parscope, and reads the runs that it makes.

    with parscope.region("assembly"):
        assemble()

    rows = parscope.open("app.py.parscope").table("regions")

The annotations do nothing in a process that is not measured.
"""
from __future__ import annotations

import sys
from importlib.machinery import BuiltinImporter

from ._run import Error, Run, open as open  # noqa: F401

# Importing `typing` would take longer than all the rest.
TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Callable, SupportsFloat, TypeVar, overload

    Function = TypeVar("Function", bound=Callable[..., Any])

# CMake and scripts/package take the version from this line.
__version__ = "0.2.0"
# Without `open`, which `import *` would put in the place of the built-in one.
__all__ = ["Error", "Region", "Run", "mark", "parameter", "progress", "region"]

# In a measured process, asking for this module makes parscope's library put it there.
BuiltinImporter.find_spec("_parscope")
_calls = sys.modules.pop("_parscope", None)

_MAX_KNOWN_REGIONS = 4096
_regions: dict[object, Region] = {}


def _encoded(text: object) -> bytes:
    return str(text).replace("\0", "\\0").encode("utf-8", "backslashreplace")


class Region(bytes):
    """What `region` gives: a context and a decorator. Any thread may use it, any number of times."""

    # Its bytes are its name, file and line, which the library reads without a call into Python.
    __slots__ = ()

    def __enter__(self) -> None:
        pass

    def __exit__(self, kind: object, exception: object, traceback: object) -> None:
        pass

    def __call__(self, function: Function) -> Function:
        from ._decorator import within
        return within(self, function)

    def __repr__(self) -> str:
        return f"parscope.region({self.name!r})"

    __str__ = __repr__

    @property
    def name(self) -> str:
        return self.partition(b"\0")[0].decode()


if _calls is not None:
    _calls.add_region_methods(Region)


def _new_region(name: object) -> Region:
    caller = sys._getframe(2)
    return Region(b"\0".join(map(_encoded, (name, caller.f_code.co_filename, caller.f_lineno or 0))))


if TYPE_CHECKING:
    @overload
    def region(name: str) -> Region: ...

    @overload
    def region(name: Function) -> Function: ...


def region(name: Any) -> Any:
    """A part of the program whose calls are counted and timed. Regions nest, and each thread has its own.

    Use it as `with region("name"):`, as `@region("name")`, or as `@region`, which takes the function's name.
    """
    try:
        return _regions[name]
    except (KeyError, TypeError):
        pass
    if callable(name) or isinstance(name, (staticmethod, classmethod)):
        function = getattr(name, "__func__", name)
        return _new_region(getattr(function, "__qualname__", type(name).__name__))(name)
    made = _new_region(name)
    if isinstance(name, str) and len(_regions) < _MAX_KNOWN_REGIONS:
        _regions[name] = made
    return made


def progress(name: str, done: SupportsFloat, total: SupportsFloat | None = None) -> None:
    """Says how much of a task is done, in any unit that takes about equally long throughout."""
    amounts = float(done), 0.0 if total is None else float(total)
    if _calls is not None:
        _calls.progress(_encoded(name), *amounts)


def parameter(name: str, value: object, default: object = None) -> None:
    """Records a setting of the program, as `str` spells it."""
    if _calls is not None:
        _calls.parameter(_encoded(name), _encoded(value), b"" if default is None else _encoded(default))


def mark(text: str) -> None:
    """Notes an instant."""
    if _calls is not None:
        _calls.mark(_encoded(text))
