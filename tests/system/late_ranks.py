"""Holds parscope's waiting against the clock of late_rank.c. As a program it runs the whole matrix, in some minutes:
each operation, size, late rank and MPI, traced and thinned, on 2 and 4 ranks, and over TCP too."""
import collections
import itertools
import sys
import tempfile
from pathlib import Path

from runs import Parscope
from toolchains import DEBIAN_MPIS, ROOT

TOLERANCE = 0.05  # of the delay
LOGS = {"traced": (["--trace"], {}), "thinned": (["--budget=200000"], {"SPEND_BUDGET": "1"})}
# Without copies from one process to another, a large message needs its sender as well.
TRANSPORTS = {"shared memory": {},
              "TCP": {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo", "OMPI_MCA_osc": "sm,pt2pt",
                      "UCX_TLS": "self,tcp", "UCX_NET_DEVICES": "lo"}}

Cell = collections.namedtuple("Cell", "function rank waited delay overdue found blamed")


def measure(parscope, mpi, program, log, ranks, late, delay_ms, *choice, env=None):
    """A cell for each function of the program and each rank: what it says that it waited, what parscope has found,
    and how much of that is not blamed on a wrong rank."""
    options, spending = LOGS[log]
    run = parscope.measure(*mpi.launch(ranks, program, late, delay_ms, *choice), options=[*options, "-q"],
                           env={**spending, **(env or {})})
    found, blamed = collections.Counter(), collections.Counter()
    unknown = 0  # a thinned log may lack the late rank's side
    for row in run.table("waits"):
        found[row["caller"], row["rank"]] += row["wait_s"]
        if late in (row["cause_rank"], row["rank"]):
            blamed[row["caller"], row["rank"]] += row["wait_s"]
        elif row["cause_rank"] is None and row["estimated"]:
            blamed[row["caller"], row["rank"]] += row["wait_s"]
            unknown += row["wait_s"]
    assert unknown < TOLERANCE * found.total()
    for row in run.table("summary", "--by", "rank"):
        assert abs(row["wait_s"] + row["transfer_s"] + row["other_mpi_s"] - row["mpi_s"]) < 1e-6, row
    calls = run.table("mpi")
    if log == "thinned":
        logged = int(parscope("analyze", run.path).stdout.split()[1].replace(",", ""))
        assert logged < sum(row["calls"] for row in calls if row["function"] != "MPI_Wtime")
    else:
        assert not any(row["wait_estimated"] for row in calls)
    return [Cell(function, int(rank), *map(float, times), found[function, int(rank)], blamed[function, int(rank)])
            for function, rank, *times in map(str.split, run.stdout.splitlines())]


def undisturbed(cells):
    """Where the system has made another rank late too, the program does not know how long each waited."""
    return [cell for cell in cells if cell.overdue < TOLERANCE / 2 * cell.delay]


def wrong(cells):
    return [cell for cell in undisturbed(cells)
            if max(abs(cell.found - cell.waited), cell.waited - cell.blamed) > TOLERANCE * cell.delay]


def main(folder):
    parscope = Parscope(folder)
    misses = 0
    for mpi in DEBIAN_MPIS:
        parscope.bare(mpi.cc, "-O2", "-g", ROOT / "tests/programs/late_rank.c", "-o", mpi.name)
        for (transport, ranks, delay_ms), log in itertools.product(
                [("shared memory", 2, 20), ("TCP", 2, 30), ("shared memory", 4, 100)], LOGS):
            for late in range(ranks):
                cells = measure(parscope, mpi, f"./{mpi.name}", log, ranks, late, delay_ms, env=TRANSPORTS[transport])
                print(f"{mpi.name}, {transport}, {log}, rank {late} of {ranks} late: {len(cells)} cells, "
                      f"{len(undisturbed(cells))} undisturbed, {sum(cell.waited > 0 for cell in cells)} held, "
                      f"{len(wrong(cells))} wrong", *wrong(cells), sep="\n  ", flush=True)
                misses += len(wrong(cells))
    return misses


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(main(Path(temporary)) != 0)
