"""Keeps the interpreter changing its frames in every way that a sample may interrupt, and prints a checksum."""
import gc
import os
import signal
import sys
import threading
import time
from typing import Any, Generator

ROUNDS = int(sys.argv[1])


class Cycle:
    def __init__(self) -> None:
        self.me = self

    def __del__(self) -> None:
        descend(3)


def descend(depth: int) -> int:
    """So deep that chunks of the stack of frames are mapped and unmapped."""
    return 0 if depth == 0 else 1 + descend(depth - 1)


def through_c(depth: int) -> int:
    return 0 if depth == 0 else 1 + sum(map(through_c, [depth - 1]))


def nested(depth: int) -> Generator[int, None, None]:
    try:
        yield from nested(depth - 1) if depth else range(20)
    except KeyError:
        yield depth


def churn(number: int) -> int:
    space: dict = {}
    exec(f"def made(n):\n{'    n += 1;' * (1 + number % 3 * 300)}\n    return n", space)
    thrown = nested(8)
    next(thrown)
    for _ in range(50):
        Cycle()
    if number % 20 == 0:
        gc.collect()
    return int(space["made"](1)) + descend(700) + through_c(80) + sum(nested(8)) + thrown.throw(KeyError())


def work(sums: list) -> None:
    sums.append(sum(churn(number) for number in range(ROUNDS // 40)))


def on_alarm(*_: Any) -> None:
    descend(5)


def for_ever() -> None:
    while True:
        time.sleep(0.0001)
        descend(20)


child = os.fork()
if child == 0:
    os._exit(sum(churn(number) for number in range(ROUNDS // 10)) % 100)
signal.signal(signal.SIGALRM, on_alarm)
signal.setitimer(signal.ITIMER_REAL, 0.002, 0.002)
threading.Thread(target=for_ever, daemon=True).start()
results: list = []
for _ in range(10):
    threads = [threading.Thread(target=work, args=(results,)) for _ in range(3)]
    for thread in threads:
        thread.start()
    work(results)
    for thread in threads:
        thread.join()
signal.setitimer(signal.ITIMER_REAL, 0)
print(sum(results), os.waitpid(child, 0)[1])
