"""The calls of calls.c through mpi4py and numpy: calls.py KIND..."""
import json
import os
import sys
import timeit

import numpy
from mpi4py import MPI

BATCHES, ROUNDS = 15, 4000
POLLING = "request = world.Irecv(got, rank, 1)", "world.Send(out, rank, 1); request.Wait()"

# A round, and what comes before and after a batch. A call counts with the local ones that mpi4py makes for it.
KINDS: dict[str, tuple[str, ...]] = {
    "Wtime": ("MPI.Wtime()",),
    "Comm_rank": ("world.Get_rank()",),
    "Pack": ("MPI.DOUBLE.Pack(out, many, 0, world)",),
    "Irecv,Isend,Waitall": ("MPI.Request.Waitall([world.Irecv(got, peer), world.Isend(out, peer)])",),
    "Irecv,Send,Wait": ("request = world.Irecv(got, peer); world.Send(out, peer); request.Wait()",),
    "Sendrecv": ("world.Sendrecv(out, peer, 0, got, peer, 0)",),
    "Startall,Waitall": ("MPI.Prequest.Startall(both); MPI.Request.Waitall(both)",
                         "both = [world.Recv_init(got, peer), world.Send_init(out, peer)]",
                         "both[0].Free(); both[1].Free()"),
    "Barrier": ("world.Barrier()",),
    "Bcast": ("world.Bcast(got)",),
    "Allreduce": ("world.Allreduce(out, got)",),
    "Alltoall": ("world.Alltoall(each, others)",),
    "Allgatherv": ("world.Allgatherv(out, each)",),
    "Iallreduce,Wait": ("world.Iallreduce(out, got).Wait()",),
    "Accumulate,Win_flush": ("window.Accumulate(out, peer); window.Flush(peer)",),
    "Get,Win_flush_local_all": ("window.Get(got, peer); window.Flush_local_all()",),
    "Test": ("request.Test()", *POLLING),
    "Testany": ("MPI.Request.Testany([request])", *POLLING),
    "Iprobe": ("world.Iprobe(peer, 2)",),
    "File_write_at": ("file.Write_at(0, out)",),
    "write": ("os.pwrite(plain, b'12345678', 0)",),
    "ddot": ("many.dot(many)",),
    "dgemm": ("square.dot(other_square)",),
}


def least_ns_a_call(kind: str, names: dict[str, object]) -> float:
    one_round, before, after = (*KINDS[kind], "", "")[:3]
    times = []
    for _ in range(BATCHES):
        MPI.COMM_WORLD.Barrier()
        exec(before, names)
        times.append(timeit.timeit(one_round, number=ROUNDS, globals=names))
        exec(after, names)
    return 1e9 * min(times) / ROUNDS / len(kind.split(","))


def main() -> None:
    world = MPI.COMM_WORLD
    window = MPI.Win.Allocate(8, 8)
    window.Lock_all()
    file = MPI.File.Open(MPI.COMM_SELF, f"through_mpi.{world.rank}", MPI.MODE_CREATE | MPI.MODE_WRONLY)
    lengths = {"out": 1, "got": 1, "many": 9, "each": world.size, "others": world.size}
    names = {"MPI": MPI, "os": os, "world": world, "rank": world.rank, "peer": (world.rank + 1) % world.size,
             "window": window, "file": file, "plain": os.open(f"plain.{world.rank}", os.O_WRONLY | os.O_CREAT),
             "square": numpy.zeros((4, 4)), "other_square": numpy.zeros((4, 4)),
             **{name: numpy.zeros(length) for name, length in lengths.items()}}
    found = {kind: least_ns_a_call(kind, names) for kind in sys.argv[1:]}
    if world.rank == 0:
        print(json.dumps(found))
    window.Unlock_all()
    window.Free()
    file.Close()


if __name__ == "__main__":
    main()
