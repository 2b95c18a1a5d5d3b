"""The summary's cost of measuring. benchmarks/applications holds it against runs without parscope."""
import os
import re

import pytest

from toolchains import OPEN_MPI


def shown_percent(run):
    return float(re.search(r"Measurement overhead: about ([\d.]+)%", " ".join(run.stderr.split()))[1])


def self_time(run, function):
    return sum(row["self_s"] for row in run.table("functions") if row["function"] == function)


@pytest.mark.parametrize("rate", [2000, 0])
def test_the_probes_time_is_a_share_of_the_wall_time_and_no_top_function(build, parscope, rate):
    run = parscope.measure(*OPEN_MPI.launch(1, build("own_messages.c", OPEN_MPI)), options=["--rate", rate])
    summary = run.summary()
    assert 0.15 * 0.5 < summary["measuring_s"] < summary["user_s"] + summary["system_s"]
    assert summary["measuring_share"] == pytest.approx(summary["measuring_s"] / summary["wall_s"], rel=0.15)
    assert shown_percent(run) == pytest.approx(100 * summary["measuring_share"], abs=0.5)
    assert "(parscope)" not in run.stderr and "(parscope)" not in {row["name"] for row in run.table("hotspots")}
    if rate != 0:
        assert 0 < self_time(run, "(parscope)") < summary["measuring_s"]


def test_a_brief_command_has_a_share_too(parscope):
    run = parscope.measure("true")
    assert 0 < run.summary()["measuring_s"] and 0 < shown_percent(run) <= 100


@pytest.mark.timing
def test_a_program_that_only_computes_pays_for_its_samples(parscope):
    count = ["awk", "BEGIN { for (i = 0; i < 1e7; i++) sum += i }"]
    seldom, often = (parscope.measure(*count, options=["--rate", rate]).summary() for rate in (10, 5000))
    assert seldom["measuring_share"] < often["measuring_share"] < 0.5


@pytest.mark.timing
def test_waiting_for_a_busy_cpu_is_no_cost_of_measuring(parscope):
    count = "awk 'BEGIN { for (i = 0; i < 1e7; i++) sum += i }'"
    run = parscope.measure("taskset", "-c", min(os.sched_getaffinity(0)), "sh", "-c", f"{count} & " * 3 + "wait")
    assert run.summary()["measuring_share"] < 0.25


@pytest.mark.timing
def test_a_job_of_many_ranks_is_sampled_by_the_timer(build, parscope):
    run = parscope.measure(*OPEN_MPI.launch(64, build("one_works.c", OPEN_MPI)))
    [main] = [row for row in run.table("threads", "--ranks", 0) if row["thread"] == 0]
    assert main["sampler"] == "cpu_timer"
    assert self_time(run, "main") == pytest.approx(1 / 3, rel=0.3)


@pytest.mark.timing
def test_ranks_that_meet_very_often_are_sampled_by_the_timer(build, parscope):
    run = parscope.measure(*OPEN_MPI.launch(2, build("frequent_meetings.c", OPEN_MPI)))
    assert [row["sampler"] for row in run.table("threads") if row["thread"] == 0] == ["cpu_timer"] * 2
