"""Processes that share work without MPI. `workers.py HOW [START_METHOD]` prints the seconds of work that each did.

As a pool's, the work is uneven: one task takes 0.8 s, and four take 0.05 s each.
"""
import concurrent.futures
import json
import multiprocessing
import os
import socket
import subprocess
import sys
import time

TASKS = [0.05] * 4 + [0.8]


def simulate(seconds):
    start = time.monotonic()
    while time.monotonic() < start + seconds:
        for number in range(1000):
            number *= number
    return os.getpid(), time.monotonic() - start


def prepare(seconds):
    time.sleep(seconds)


def exchange(link):
    link.send(b".")
    link.recv(1)


def take(link):
    link.recv(1)


def rank(how):
    link = socket.socket(fileno=int(os.environ["LINK"]))
    is_late = os.environ["RANK"] == "1"
    for _ in range(10):
        (prepare if how == "sleepy" else simulate)(0.08 if is_late else 0.01)
        exchange(link)
        if how == "hang":
            take(link)
    return []


def launch(how):
    """As torchrun does."""
    variables = {"TORCHELASTIC_RUN_ID": "none", "WORLD_SIZE": "2", "MASTER_ADDR": "localhost", "MASTER_PORT": "1"}
    links = socket.socketpair()
    ranks = [subprocess.Popen([sys.executable, __file__, "rank", how], pass_fds=[links[number].fileno()],
                              env={**os.environ, **variables, "RANK": str(number), "LINK": str(links[number].fileno())})
             for number in (1, 0)]
    while any(each.poll() is None for each in ranks):
        time.sleep(0.05)
    return []


def pool(method, tasks=TASKS):
    with multiprocessing.get_context(method).Pool(2) as workers:
        return workers.map(simulate, tasks, 1)


def even(method):
    return pool(method, [0.03] * 40)


def futures(method):
    with concurrent.futures.ProcessPoolExecutor(2, multiprocessing.get_context(method)) as workers:
        return list(workers.map(simulate, TASKS))


def processes(method, target=simulate, arguments=(0.2, 0.9)):
    workers = [multiprocessing.get_context(method).Process(target=target, args=[each]) for each in arguments]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    return []


def stuck(method):
    return processes(method, take, socket.socketpair())


def serial(method):
    with multiprocessing.get_context(method).Pool(2) as workers:
        simulate(0.8)
        return workers.map(simulate, [0.05] * 2, 1)


if __name__ == "__main__":
    worked = {}
    for pid, seconds in globals()[sys.argv[1]](sys.argv[2]):
        worked[pid] = worked.get(pid, 0) + seconds
    if worked:
        print(json.dumps(worked))
