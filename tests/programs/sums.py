"""2 ranks. Rank 0 sends 800 bytes three times, and both add them up with MPI_Allreduce."""
import numpy
from mpi4py import MPI

world = MPI.COMM_WORLD
values = numpy.arange(100.0) * (1 - world.rank)
for _ in range(3):
    if world.rank == 0:
        world.Send(values, dest=1)
    else:
        world.Recv(values, source=0)
world.Allreduce(MPI.IN_PLACE, values)
words = world.gather(f"rank {world.rank}")
if world.rank == 0:
    print(values.sum(), words)
