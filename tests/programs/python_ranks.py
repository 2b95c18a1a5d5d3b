"""Rank 1 has more work in `score`, for which rank 0 waits in `step`. Then both pickle. Each prints its times."""
import json
import time

import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
times = {"score": 0.0, "collect": 0.0}


def score(seconds: float) -> None:
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        sum(i * i % 7 for i in range(1000))


def step(values: numpy.ndarray) -> None:
    start = time.thread_time()
    score(0.1 if world.rank == 1 else 0.02)
    times["score"] += time.thread_time() - start
    world.allreduce(1)  # OBJECTS
    world.Allreduce(MPI.IN_PLACE, values)  # ARRAYS
    request = world.isend(1, 1 - world.rank)
    world.recv(source=1 - world.rank)
    request.wait()  # REQUEST


def collect(things: list) -> None:
    start = time.perf_counter()
    world.allgather(things)  # PICKLES
    times["collect"] += time.perf_counter() - start


many = [{"id": i, "at": (i / 2, i / 4)} for i in range(100_000)]
for _ in range(15):
    step(numpy.ones(4))
for _ in range(3):
    collect(many)
everyones = world.gather(times)
if everyones:
    print(json.dumps(everyones))
