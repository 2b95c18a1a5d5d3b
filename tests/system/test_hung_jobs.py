"""`parscope stacks`, and the summary of a job that had to be stopped."""
import os
import signal
import time

import pytest

from regions import flags
from runs import eventually
from toolchains import OPEN_MPI, SERIAL


def hang(parscope, mpi, program, ranks, **options):
    run = parscope.start(*mpi.launch(ranks, program), **options)
    stuck = parscope.folder / "stuck"
    eventually(lambda: stuck.exists() and len(stuck.read_text().split()) == ranks)
    eventually(lambda: [row["for_s"] > 0.6 for row in run.table("now")] == [True] * ranks)
    return run


@pytest.mark.quick
def test_a_deadlock_is_explained_on_one_screen(mpi, build, parscope):
    run = hang(parscope, mpi, build("deadlock.c", mpi), 4)
    screen = parscope("stacks", run.path).stdout
    words = " ".join(screen.split())
    assert "deadlock: rank 0 waits for rank 1, which waits for rank 0." in words
    assert "Rank 0: in MPI_Recv from rank 1, tag 7, called by exchange (deadlock.c:10), for " in words
    assert "Ranks 2-3: in MPI_Barrier, waiting for ranks 0-1" in words
    assert "Ranks 0-1 MPI_Recv exchange deadlock.c:10 solve deadlock.c:16 main" in words
    assert len(screen.splitlines()) <= 24

    assert {row["kind"] for row in run.table("waits", "--top", 4)} == {"late_sender", "collective"}
    assert run.process.poll() is None
    os.killpg(run.process.pid, signal.SIGINT)
    assert "deadlock" in run.wait().stderr and "MPI_Recv from rank 1, tag 7" in run.stderr
    assert run.summary()["status"] == "killed"
    assert "deadlock" in parscope("stacks", run.path).stdout


def test_without_ptrace_the_pending_calls_are_shown(build, parscope):
    refusal = {"LD_PRELOAD": str(build("no_ptrace.c", SERIAL, "-shared", "-fPIC"))}
    run = hang(parscope, OPEN_MPI, build("deadlock.c", OPEN_MPI), 2, env=refusal)
    screen = parscope("stacks").stdout
    assert all(words in screen for words in ("deadlock", "called by exchange (deadlock.c:10)", "ptrace"))
    assert "solve" not in screen and run.process.poll() is None


@pytest.mark.timing
def test_waiting_for_a_rank_that_runs_is_no_deadlock_and_the_job_goes_on(mpi, build, parscope):
    run = parscope.start(*mpi.launch(2, build("stalls.c", mpi)))
    eventually(lambda: (parscope.folder / "pid1").exists())
    time.sleep(0.7)

    def shows_rank_0_asleep():
        screen = parscope("stacks", run.path).stdout
        assert "deadlock" not in screen and "MPI_Recv from rank 0, tag 42" in screen
        return "usleep" in screen  # between its sleeps it looks for a file

    eventually(shows_rank_0_asleep)
    (parscope.folder / "go").touch()
    assert run.wait().returncode == 0


def test_a_sample_in_parscopes_own_work_names_the_programs_function(build, parscope):
    run = parscope.measure(build("killed_in_regions.c", SERIAL, *flags()), check=False)
    assert "last sampled in main (killed_in_regions.c:" in parscope("stacks", run.path).stdout
    assert run.table("functions", "--match", "clock_gettime") == []
