"""Python programs without MPI, each with one mistake. Usage: tasks.py NAME [cured]"""
import multiprocessing
import sys
import threading

is_cured = len(sys.argv) > 2
history = []


def simulate(count):
    total = 0
    for i in range(count):
        total += i * i % 7
    return total


def pool():
    with multiprocessing.Pool(2) as workers:
        workers.map(simulate, [2_000_000] * 20 if is_cured else [2_000_000] * 8 + [24_000_000], 1)


def threads():
    kind = multiprocessing.Process if is_cured else threading.Thread
    workers = [kind(target=simulate, args=(20_000_000,)) for _ in range(2)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()


def remember(state):
    if is_cured:
        history.clear()
    history.append(state.copy())


def leak():
    import numpy
    for _ in range(200):
        simulate(200_000)
        remember(numpy.ones(1_000_000)[:200_000])


if __name__ == "__main__":
    globals()[sys.argv[1]]()
