"""Spends its time in functions of every sort, and prints the CPU seconds of each as JSON. Its argument scales it."""
import json
import sys
import time
from typing import Any, Callable, Iterator

STEPS = int(20_000 * float(sys.argv[1]))
TIMES: dict = {}


def plain() -> None:
    total = 0
    for i in range(4 * STEPS):  # LOOP
        total += i * i % 7  # LOOP


def squares() -> Iterator[int]:
    for i in range(2 * STEPS):
        yield i * i % 7


def generator() -> None:
    sum(squares())


def key(value: int) -> int:
    return value * value % 1009


def callback() -> None:
    max(range(2 * STEPS), key=key)


def größe(depth: int = 14) -> int:
    return 1 if depth < 2 else größe(depth - 1) + größe(depth - 2)


def recursion() -> None:
    for _ in range(STEPS // 700):
        größe()


class Model:
    def __init__(self) -> None:
        self.total = 0
        for i in range(STEPS // 20):
            self.total += i * i % 7


def construction() -> None:
    for _ in range(20):
        Model()


def timed(function: Callable[[], Any]) -> None:
    start = time.process_time()
    function()
    TIMES[function.__name__] = TIMES.get(function.__name__, 0) + time.process_time() - start


for _ in range(40):
    for each in (plain, generator, callback, recursion, construction):
        timed(each)
print(json.dumps(TIMES))
