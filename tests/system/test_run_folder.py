"""A run holds its own job and no other, and says so when it could not be written."""
import shutil
import time

import pytest

from runs import Run, eventually
from toolchains import MPICH, OPEN_MPI


def test_an_old_job_leaves_a_new_run_of_its_name_alone(parscope):
    path = parscope.folder / "same"
    old = parscope.spawn(parscope.command, "-o", path, "sh", "-c", "until [ -e go ]; do sleep 0.05; done; exit 7")
    eventually(lambda: list(path.glob("*.tail")))
    eventually(lambda: shutil.rmtree(path, ignore_errors=True) or not path.exists())
    parscope("-o", path, "true")
    time.sleep(1)
    (parscope.folder / "go").touch()
    assert "removed or replaced" in old.communicate()[1] and old.returncode == 7
    summary = Run(parscope, path, None).summary()
    assert (summary["command"], summary["status"], summary["ranks"]) == ("true", "finished", 1)
    assert sorted(file.suffix or file.name for file in path.iterdir()) == [".log", "job", "summary"]


@pytest.mark.quick
def test_a_finished_run_does_not_change(parscope):
    run = parscope.start("sh", "-c", "(until [ -e go ]; do sleep 0.05; done; sleep 0.1; touch done) > log 2>&1 &")
    before = run.wait().summary()
    (parscope.folder / "go").touch()
    eventually((parscope.folder / "done").exists)
    time.sleep(0.3)
    assert run.summary() == before


@pytest.mark.quick
def test_a_limit_on_file_size_is_named_before_the_job_starts(parscope):
    result = parscope.bare("sh", "-c", f"ulimit -f 0; exec '{parscope.command}' touch started", check=False)
    assert result.returncode == 2 and "File too large" in result.stderr
    assert list(parscope.folder.iterdir()) == []


@pytest.mark.timing
def test_a_run_that_outgrows_its_room_keeps_its_counts_and_says_what_it_lacks(build, parscope):
    job = " ".join(OPEN_MPI.launch(2, build("halo.c", OPEN_MPI), 400_000, 1000, 1))
    result = parscope.bare("sh", "-c", f"ulimit -S -f 200; exec '{parscope.command}' -o run --trace "
                                       f"sh -c 'ulimit -S -f unlimited; {job}'")
    assert float(result.stdout) > 0 and "finished" in result.stderr and "Not measured" in result.stderr
    run = Run(parscope, parscope.folder / "run", None)
    assert "not_stored" in run.by("name", "losses")
    assert run.by("function", "mpi")["MPI_Waitall"]["calls"] == 800_000


def test_a_hangup_that_is_ignored_is_not_the_cause_of_a_failure(parscope):
    result = parscope.bare("nohup", parscope.command, "sh", "-c", "kill -HUP $PPID; sleep 0.2; exit 3", check=False)
    assert result.returncode == 3 and "failed, exit code 3" in result.stderr


def test_a_slow_abort_is_no_deadlock_and_no_computation(build, parscope):
    run = parscope.measure(*OPEN_MPI.launch(2, build("ends_without_finalize.c", OPEN_MPI)), check=False,
                           env={"OMPI_MCA_opal_abort_delay": "1"})
    assert "called MPI_Abort with code 7" in run.stderr and "deadlock" not in run.stderr
    [call] = run.table("now", "--ranks", "0")
    [process] = [row for row in run.table("processes") if row["rank"] == 0]
    [rank] = run.table("summary", "--by", "rank", "--ranks", "0")
    assert call["for_s"] >= 1 and rank["compute_s"] + rank["blocked_s"] < process["end_s"] - process["start_s"] - 1


def test_a_scripts_busy_serial_step_is_named_as_left_out(build, parscope):
    job = " ".join(MPICH.launch(2, build("ring.c", MPICH)))
    run = parscope.measure("sh", "-c", f"{build('layers.c')}; {job}")
    assert run.by("name", "losses")["busy_without_rank"]["count"] == 1


def test_choosing_ranks_invents_no_finding(build, parscope):
    run = parscope.measure(*MPICH.launch(2, build("ring.c", MPICH)))
    whole, chosen = ({row["rule"] for row in run.table("findings", *options)} for options in ([], ["--ranks", 1]))
    assert chosen <= whole | {"too_many_threads", "unbound_ranks", "busy_neighbour"}
