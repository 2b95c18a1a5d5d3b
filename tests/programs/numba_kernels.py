"""Numba's kernels, of which none has an unwind table. It prints the seconds in user mode of each, and of compiling."""
import json
import math
import os
import sys
from collections.abc import Callable

import numba  # type: ignore


@numba.njit
def leaf(n: int) -> float:
    total = 0.
    for i in range(n):
        total += math.sqrt(i + total * 1e-9)
    return total


@numba.njit
def calls_libm(n: int) -> float:
    total = 0.
    for i in range(n):
        total += math.sin(i + total * 1e-9)
    return total


@numba.njit(debug=True)
def with_lines(n: int) -> float:
    total = 0.
    for i in range(n):
        total = math.sqrt(i + total)  # the hot line
    return total


def seconds_in(kernel: Callable[[int], float], n: int, at_least: float) -> float:
    start = os.times().user
    kernel(n)
    while os.times().user - start < at_least:
        kernel(n)
    return os.times().user - start


if len(sys.argv) > 1:
    endless = globals()[sys.argv[1]]
    endless(1)
    print("running", flush=True)
    endless(10 ** 15)
times = {"(compiling)": sum(seconds_in(kernel, 1, 0) for kernel in (leaf, calls_libm, with_lines))}
for kernel, seconds in (leaf, 0.6), (calls_libm, 0.3), (with_lines, 0.3):
    times[kernel.__name__] = seconds_in(kernel, 1_000_000, seconds)
print(json.dumps(times))
