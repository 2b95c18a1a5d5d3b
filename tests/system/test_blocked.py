"""Time off the CPU: the bars, the table `blocked`, and what is made of them."""
import os
import signal

import pytest

from runs import STORED_RUNS, Run, eventually
from toolchains import OPEN_MPI, SERIAL

PARTS = ["compute_s", "mpi_s", "io_s", "blocked_s", "queued_s", "gpu_wait_s"]
WAYS = {"in_sleep": ("sleep", "usleep"), "in_short_sleeps": ("sleep", "usleep"), "in_empty_poll": ("sleep", "poll"),
        "at_mutex": ("lock", "pthread_mutex_lock"), "at_read_lock": ("lock", "pthread_rwlock_rdlock"),
        "at_write_lock": ("lock", "pthread_rwlock_wrlock"), "at_flock": ("lock", "flock"),
        "at_record_lock": ("lock", "fcntl"), "at_condition": ("condition", "pthread_cond_timedwait"),
        "at_semaphore": ("condition", "sem_wait"), "at_futex": ("condition", "futex"), "at_pipe": ("socket", "read"),
        "at_socket": ("socket", "recv"), "for_child": ("child", "waitpid"), "for_shell": ("child", "system")}


def own_time(run):
    return float(run.stdout.split()[0])


def first_rank(run):
    return run.table("summary", "--by", "rank")[0]


@pytest.mark.timing
@pytest.mark.parametrize("way", WAYS)
def test_each_way_to_block_has_its_kind_caller_and_time(build, parscope, way):
    run = parscope.measure(build("blocks.c"), way)
    [row] = [row for row in run.table("blocked") if (row["caller"], row["kind"]) == (way, WAYS[way][0])]
    assert (row["kind"], row["function"]) == WAYS[way]
    assert row["stack"].endswith(f"main;{way};{row['function']}")
    with open(row["file"]) as source:
        assert "TIMED" in source.readlines()[row["line"] - 1]
    assert row["time_s"] == pytest.approx(own_time(run), rel=0.05)
    assert first_rank(run)["blocked_s"] == pytest.approx(own_time(run), rel=0.1)
    [node] = [node for node in run.table("tree", "--ranks", "0") if node["function"] == way]
    assert node["wall_s"] == pytest.approx(own_time(run), rel=0.15) and node["total_s"] < node["wall_s"] / 4


@pytest.mark.timing
@pytest.mark.parametrize("options", [[], ["--rate", "0"]], ids=["sampled", "unsampled"])
def test_a_direct_system_call_is_blocked_time_without_a_stack(build, parscope, options):
    run = parscope.measure(build("blocks.c"), "unseen", options=options)
    [row] = run.table("blocked")
    assert (row["kind"], row["function"]) == ("other", None)
    assert row["time_s"] == pytest.approx(run.summary()["blocked_s"]) == pytest.approx(own_time(run), rel=0.1)


@pytest.mark.timing
def test_a_sleep_is_blocked_time_after_calls_that_returned_at_once(build, parscope):
    run = parscope.measure(build("reads_late.c"))
    assert run.by("function", "blocked", "--ranks", 0)["read"]["time_s"] > 0.3 > 3 * first_rank(run)["queued_s"]


@pytest.mark.quick
def test_locks_conditions_cancellation_and_interruption_are_as_without_parscope(build, parscope):
    run = parscope.as_bare(build("blocks.c"), "as_without_parscope")
    assert run.stdout == "ok\n"
    rows = run.table("blocked")
    assert {"pthread_cond_wait", "pause", "usleep"} <= {row["function"] for row in rows}
    assert not any(row["is_unfinished"] for row in rows if row["function"] == "pause")


@pytest.mark.timing
@pytest.mark.parametrize("options", [[], ["--rate", "0"]], ids=["sampled", "unsampled"])
def test_a_rank_whose_worker_computes_is_not_blocked_and_an_idle_pool_comes_last(build, parscope, options):
    run = parscope.measure(build("blocks.c"), "beside_workers", options=options)
    summary = run.summary()
    assert summary["blocked_s"] == pytest.approx(0.2, abs=0.04)
    assert summary["compute_s"] == pytest.approx(0.3, abs=0.05)
    rows = run.table("blocked")
    assert [row["caller"] for row in rows if not row["is_idle"]] == ["in_sleep"] == [rows[0]["caller"]]
    assert run.by("caller", "blocked")["wait_for_work"]["time_s"] > 4 * 0.5
    assert "Longest: usleep in in_sleep" in run.stderr


@pytest.mark.timing
def test_workers_that_wait_for_a_lock_make_their_rank_blocked(build, parscope):
    run = parscope.measure(build("blocks.c"), "contending")
    first = run.table("blocked")[0]
    assert (first["kind"], first["caller"]) == ("lock", "take_turns")
    summary = run.summary()
    # One worker waits while the other runs, for all of the time or, if the lock is unfair, for half of it.
    assert 0.15 < summary["blocked_s"] / summary["wall_s"] < 0.55 and summary["off_cpu_estimated"]


@pytest.mark.timing
def test_a_program_that_shares_its_cpu_is_queued_and_not_blocked(build, parscope):
    cpu = str(min(os.sched_getaffinity(0)))
    parscope.spawn("taskset", "-c", cpu, "sh", "-c", "while :; do :; done")
    run = parscope.measure("taskset", "-c", cpu, build("blocks.c"), "computing")
    summary = run.summary()
    assert summary["queued_s"] == pytest.approx(own_time(run) - 0.3, abs=0.03) and summary["queued_s"] > 0.1
    assert summary["blocked_s"] < 0.01
    assert "\ncompute " in run.stderr and "\nqueued " in run.stderr


@pytest.mark.timing
def test_ranks_that_all_sleep_are_blocked_and_inefficient_and_the_parts_add_up(mpi, build, parscope):
    run = parscope.measure(*mpi.launch(2, build("sleeping_ranks.c", mpi), 0))
    slept = dict(map(str.split, run.stdout.splitlines()))
    for rank in run.table("summary", "--by", "rank"):
        assert rank["blocked_s"] == pytest.approx(float(slept[str(rank["rank"])]), rel=0.03)
        assert rank["compute_s"] == pytest.approx(0.2, rel=0.15)
        assert sum(rank[part] for part in PARTS) == pytest.approx(rank["mpi_span_s"], rel=0.03)
    summary = run.summary()
    assert sum(row["time_s"] for row in run.table("breakdown")) == pytest.approx(sum(summary[part] for part in PARTS))
    assert sum(row["blocked_s"] for row in run.table("activity")) == pytest.approx(summary["blocked_s"], rel=0.05)
    assert sum(row["rank_s"] for row in run.table("blocked")) == pytest.approx(summary["blocked_s"], rel=0.02)
    assert run.table("blocked")[0]["caller"] == "wait_for_licence"
    [factors] = run.table("efficiency")
    assert factors["parallel"] == pytest.approx(0.2 / summary["mpi_span_s"], rel=0.15)
    assert factors["on_cpu"] < 0.35 and factors["communication"] > 0.8
    assert factors["parallel"] == pytest.approx(factors["load_balance"] * factors["communication"] * factors["on_cpu"])


@pytest.mark.timing
def test_a_sleep_is_a_cause_of_waiting_and_no_load_to_balance(build, parscope):
    run = parscope.measure(*OPEN_MPI.launch(2, build("sleeping_ranks.c", OPEN_MPI), 1))
    wait = run.table("waits")[0]
    assert (wait["cause_rank"], wait["cause_function"]) == (1, "wait_for_licence")
    assert run.table("efficiency")[0]["load_balance"] > 0.8
    findings = run.by("rule", "findings")
    assert "rank 1 slept in usleep, called by wait_for_licence" in findings["blocked_partner"]["evidence"]
    assert not {"uneven_load", "barriers"} & set(findings)


@pytest.mark.timing
def test_ranks_on_one_cpu_are_queued_only_outside_mpi(build, parscope):
    cpu = str(min(os.sched_getaffinity(0)))
    run = parscope.measure(*OPEN_MPI.launch(2, "taskset", "-c", cpu, build("sleeping_ranks.c", OPEN_MPI), 2))
    summary = run.summary()
    assert summary["compute_s"] == pytest.approx(0.4, rel=0.25)
    assert summary["blocked_s"] < 0.01


@pytest.mark.parametrize("way, words", [("for_ever", "blocked in pause, called by "), ("unseen_for_ever", "blocked")])
def test_a_thread_that_is_still_blocked_shows_live_and_after_a_kill(build, parscope, way, words):
    run = parscope.start(build("blocks.c"), way)
    eventually(lambda: (run.path / "job").exists() and (run.summary()["blocked_s"] or 0) > 0.5)
    screen = parscope("stacks", run.path).stdout
    assert f"Rank 0: {words}" in screen and "running" not in screen
    os.kill(run.table("processes")[0]["pid"], signal.SIGKILL)
    run.wait()
    [row] = run.table("blocked")
    assert row["time_s"] > 0.5 and run.summary()["compute_s"] < row["time_s"]


@pytest.mark.timing
def test_spinning_in_openmp_is_idle_by_that_name_and_does_not_hide_a_sleep(build, parscope):
    run = parscope.measure(build("idle_team.c", SERIAL, "-fopenmp"), env={"OMP_WAIT_POLICY": "active"})
    functions = {row["function"]: row for row in run.table("functions")}
    assert functions["(idle in OpenMP)"]["self_s"] > 0.15
    assert sum(row["self_s"] for row in functions.values() if "libgomp" in (row["module"] or "")) < 0.02
    assert run.summary()["blocked_s"] == pytest.approx(0.3, rel=0.1)


@pytest.mark.quick
def test_a_run_that_did_not_measure_it_has_no_blocked_time(parscope):
    run = Run(parscope, STORED_RUNS / "version-1-delays", None)
    assert [run.summary()[column] for column in ("blocked_s", "queued_s", "gpu_wait_s")] == [None] * 3
    assert run.table("blocked") == [] and run.table("efficiency")[0]["on_cpu"] is None
