"""A running, an aborted, a crashed and a killed job are read like a finished one."""
import os
import signal
import time
from pathlib import Path

import pytest

from runs import Run, eventually
from toolchains import MPICH


def calls(run, rank):
    return {name: row["calls"] for name, row in run.by("function", "mpi", "--ranks", rank).items()}


def standing(run):
    return [(row["rank"], row["function"], row["peer"], row["tag"]) for row in run.table("now")]


def expect_all_before_the_end(run, how):
    sent, received = run.by("function", "mpi", "--ranks", 0), run.by("function", "mpi", "--ranks", 1)
    assert (sent["MPI_Send"]["calls"], sent["MPI_Send"]["sent_bytes"]) == (10, 1000)
    assert (received["MPI_Recv"]["calls"], received["MPI_Recv"]["received_bytes"]) == (10, 1000)
    assert sent["MPI_Barrier"]["calls"] == received["MPI_Barrier"]["calls"] == 1
    assert calls(run, 0).get("MPI_Abort") == (1 if how == "abort" else None)
    assert "MPI_Finalize" not in sent | received
    assert (1, "MPI_Recv", 0, 99) in standing(run)


@pytest.mark.parametrize("how", ["abort", "exit", "kill"])
def test_a_job_that_ends_without_finalize_loses_nothing(mpi, build, parscope, how):
    run = parscope.measure(*mpi.launch(2, build("ends_without_finalize.c", mpi), how), check=False)
    assert run.returncode != 0 and run.stdout.startswith("ok\n")
    assert how != "abort" or run.returncode == 7
    expect_all_before_the_end(run, how)
    assert run.summary()["status"] in ("failed", "killed")
    assert "MPI_Recv" in run.stderr


@pytest.mark.parametrize("how", ["abort", "kill"])
def test_the_same_holds_inside_the_launcher(mpi, build, parscope, how):
    run = Run(parscope, parscope.folder / "inside.parscope", None)
    program = build("ends_without_finalize.c", mpi)
    assert parscope.bare(*mpi.launch(2, parscope.command, "run", "-o", run.path, program, how), check=False).returncode
    assert eventually(lambda: {run.summary()["status"]} - {"running"}) <= {"failed", "killed"}
    expect_all_before_the_end(run, how)


@pytest.fixture
def stalled(mpi, build, parscope):
    """A job in which rank 1 is about to wait for rank 0, and the two process ids."""
    run = parscope.start(*mpi.launch(2, build("stalls.c", mpi)))
    files = [parscope.folder / f"pid{rank}" for rank in (0, 1)]
    return run, [int(eventually(lambda: file.exists() and file.read_text())) for file in files]


WAITING = [(1, "MPI_Recv", 0, 42)]


@pytest.mark.timing
def test_a_running_job_is_read_at_most_two_seconds_behind(stalled, parscope):
    run, _ = stalled
    time.sleep(2)
    assert calls(run, 0)["MPI_Barrier"] == calls(run, 1)["MPI_Barrier"] == 5
    assert standing(run) == WAITING
    assert 0 < run.table("now")[0]["for_s"] < run.summary()["wall_s"]
    assert (run.summary()["status"], run.summary()["exit_code"]) == ("running", None)
    assert "running" in parscope("report", run.path).stdout
    (parscope.folder / "go").touch()
    assert run.wait().returncode == 0
    assert (run.summary()["status"], standing(run)) == ("finished", [])


@pytest.mark.timing
@pytest.mark.parametrize("ending", ["crash", "kill -9", "SIGTERM", "SIGINT"])
def test_now_shows_where_the_ranks_stood_at_the_end(stalled, parscope, ending):
    run, ranks = stalled
    time.sleep(0.2)
    if ending == "crash":
        (parscope.folder / "crash").touch()
    elif ending == "kill -9":
        os.kill(ranks[1], signal.SIGKILL)
    else:
        os.kill(run.process.pid, signal.Signals[ending])
    run.wait()
    assert calls(run, 0)["MPI_Barrier"] == calls(run, 1)["MPI_Barrier"] == 5
    assert standing(run) == WAITING
    assert run.summary()["status"] in ("failed", "killed")
    assert "MPI_Recv" in run.stderr


@pytest.mark.quick
def test_a_job_whose_rank_died_has_not_finished_whatever_its_launcher_says(build, parscope):
    command = " ".join(map(str, MPICH.launch(2, build("deadlock.c", MPICH))))
    run = parscope.start("sh", "-c", f"{command}; true")
    eventually(lambda: (run.path / "job").exists() and len(run.table("now", "--match", "Recv")) == 2)
    [rank] = [row for row in run.table("processes") if row["rank"] == 1]
    os.kill(rank["pid"], signal.SIGTERM)
    assert (run.wait().returncode, run.summary()["status"]) == (0, "killed")


def writers_of(run):
    """The processes that have a file of this run open."""
    for descriptors in Path("/proc").glob("[0-9]*/fd"):
        try:
            if any(link.readlink().parent == run.path for link in descriptors.iterdir()):
                yield int(descriptors.parent.name)
        except OSError:
            continue


def test_the_job_outlives_its_collector(stalled, parscope):
    run, _ = stalled
    eventually(lambda: standing(run) == WAITING)
    [collector] = set(writers_of(run)) - {run.process.pid}
    os.kill(collector, signal.SIGKILL)
    (parscope.folder / "go").touch()
    assert run.wait().returncode == 0
    assert calls(run, 1)["MPI_Barrier"] == 5
    assert run.table("losses") != []


def test_a_torn_file_costs_only_its_tail(stalled, parscope):
    run, _ = stalled
    eventually(lambda: standing(run) == WAITING)
    (parscope.folder / "go").touch()
    run.wait()
    for file in run.path.iterdir():
        if file.stat().st_size == max(other.stat().st_size for other in run.path.iterdir()):
            os.truncate(file, file.stat().st_size - 5)
    assert calls(run, 1)["MPI_Barrier"] == 5
