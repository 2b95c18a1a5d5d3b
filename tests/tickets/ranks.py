"""Programs for mpi4py, each with one mistake. Usage: ranks.py NAME [cured]"""
import sys

import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
is_cured = len(sys.argv) > 2


def smooth(count):
    return sum(i * i % 5 for i in range(count))


def score_particles(count):
    total = 0
    for i in range(count):
        total += i * i % 7
    return total


def uneven():
    smooth(300_000)
    world.allreduce(score_particles(1_250_000 if is_cured else 2_000_000 if world.rank == 1 else 500_000))


def collect(particles=[(i * .5, i * .25, str(i)) for i in range(150_000)]):
    smooth(600_000)
    if is_cured:
        world.Gather(numpy.ones(3 * len(particles)), numpy.empty(3 * len(particles) * world.size))
    else:
        world.gather(particles)


def multiply(matrix=numpy.ones((300, 300))):
    for _ in range(20):
        world.allreduce((matrix @ matrix)[0, 0])


def save_field(field=numpy.linspace(0, 1, 90_000).reshape(300, 300)):
    smooth(600_000)
    (numpy.save if is_cured else numpy.savetxt)(f"field.{world.rank}", field)
    world.Barrier()


for step in range(20):
    globals()[sys.argv[1]]()
