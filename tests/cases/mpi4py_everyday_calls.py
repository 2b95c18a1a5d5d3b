"""Everyday calls of mpi4py 4, whose builds bind newer MPI functions weakly, and fall back where they are null."""
import array

from mpi4py import MPI

world = MPI.COMM_WORLD
numbers = array.array("i", [1])
world.Allreduce(MPI.IN_PLACE, numbers)
results = [world.bcast(1), world.allreduce(1), numbers[0], world.sendrecv(1, world.rank, 0, None, world.rank),
           world.gather(1), MPI.Aint_add(100, 1)]
if world.rank == 0:
    print(results)
