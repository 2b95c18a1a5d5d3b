"""Puts a region around a function's body, and leaves it the kind of function that it was.

It does so without parscope too, so that a program which works bare works when it is measured.
"""
from __future__ import annotations

import functools
import inspect

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any, Generator

    from . import Function, Region


def within(region: Region, function: Function) -> Function:
    def plain(*arguments: Any, **named: Any) -> Any:
        with region:
            return function(*arguments, **named)

    def generator(*arguments: Any, **named: Any) -> Generator[Any, Any, Any]:
        with region:
            return (yield from function(*arguments, **named))

    async def coroutine(*arguments: Any, **named: Any) -> Any:
        with region:
            return await function(*arguments, **named)

    wrapper: Any = function
    if isinstance(wrapper, (staticmethod, classmethod)):
        wrapper = type(wrapper)(within(region, wrapper.__func__))
    elif inspect.isclass(function) or inspect.isasyncgenfunction(function):
        raise TypeError(f"{region!r} cannot decorate a class or an asynchronous generator. Use it in a `with`.")
    else:
        wrapper = (coroutine if inspect.iscoroutinefunction(function)
                   else generator if inspect.isgeneratorfunction(function) else plain)
        # Else the stacks of all regions would pass through one function.
        names = {key: f"region {region.name}" for key in ("co_name", "co_qualname") if hasattr(wrapper.__code__, key)}
        wrapper.__code__ = wrapper.__code__.replace(**names)
        functools.update_wrapper(wrapper, function)
    decorated: Function = wrapper
    return decorated
