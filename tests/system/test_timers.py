"""`parscope timers`."""
import json
import os
import shutil
import time
from pathlib import Path

import pytest
from pytest import approx

from toolchains import MPICH_5, SERIAL

KINDS = {"cycle counter": "wall", "clock_gettime(CLOCK_MONOTONIC)": "wall",
         "clock_gettime(CLOCK_THREAD_CPUTIME_ID)": "cpu", "gettimeofday": "wall", "times": "wall",
         "times (tms_utime)": "user", "clock": "cpu", "getrusage (ru_stime)": "system", "MPI_Wtime": "wall",
         "omp_get_wtime": "wall", "std::chrono::steady_clock": "wall", "SYSTEM_CLOCK (4 bytes)": "wall",
         "SYSTEM_CLOCK (8 bytes)": "wall", "CPU_TIME": "cpu", "ETIME": "cpu"}


def timers(parscope, *options, **popen):
    return {row["timer"]: row for row in json.loads(parscope("timers", "--format", "json", *options, **popen).stdout)}


@pytest.fixture
def false_mpi(build):
    return build("false_mpi.c", SERIAL, "-shared", "-fPIC", name="libfalse.so")


@pytest.mark.timing
def test_every_timer_is_measured_and_those_with_known_steps_show_them(build, parscope):
    rows = timers(parscope)
    assert {name: rows[name]["kind"] for name in KINDS} == KINDS
    for name, row in rows.items():
        assert row["why_not"] is None and row["resolution_s"] > 0 and row["cost_s"] > 0, name
    coarse = 6  # CLOCK_MONOTONIC_COARSE
    short_rate, long_rate = map(int, parscope.bare(build("clock_rates.f90")).stdout.split())
    for name, step in {"clock_gettime(CLOCK_MONOTONIC_COARSE)": time.clock_getres(coarse),
                       "times": 1 / os.sysconf("SC_CLK_TCK"), "SYSTEM_CLOCK (4 bytes)": 1 / short_rate}.items():
        assert (rows[name]["claimed_resolution_s"], rows[name]["resolution_s"]) == approx((step, step), rel=0.01), name
    assert rows["SYSTEM_CLOCK (8 bytes)"]["claimed_resolution_s"] == approx(1 / long_rate)
    assert rows["CPU_TIME"]["claimed_resolution_s"] is None
    assert rows["SYSTEM_CLOCK (8 bytes)"]["use_for"] == "wall time in Fortran"
    assert rows["gettimeofday"]["use_for"] is None


@pytest.mark.timing
def test_a_timer_that_is_coarser_than_it_claims_is_not_advised(false_mpi, parscope):
    rows = timers(parscope, "--mpi", false_mpi, env={"PARSCOPE_CLOCK": "system"})
    assert (rows["MPI_Wtime"]["claimed_resolution_s"], rows["MPI_Wtime"]["resolution_s"]) == approx((1e-6, 1e-3), 0.01)
    assert rows["MPI_Wtime"]["use_for"] is None and rows["cycle counter"]["use_for"] is None
    assert "wall time with MPI" in rows["clock_gettime(CLOCK_MONOTONIC)"]["use_for"]


@pytest.mark.quick
def test_a_library_that_is_missing_or_aborts_is_named_and_the_rest_are_measured(false_mpi, parscope):
    rows = timers(parscope, "--mpi", false_mpi, env={"FALSE_MPI": "aborts"})
    assert rows["MPI_Wtime"]["cost_s"] is None and rows["omp_get_wtime"]["cost_s"] > 0
    assert rows["MPI_Wtime"]["why_not"] == "a trial died of signal 6 (Aborted), and said: There is no network."
    text = parscope("timers", "--mpi", "./missing.so").stdout
    assert text.startswith("for ") and "Not measured: MPI_Wtime: ./missing.so: cannot open" in text


def test_the_mpi_is_that_of_the_launcher_in_path(parscope):
    if not shutil.which(MPICH_5.launcher):
        pytest.skip("mpich5 is not installed; scripts/test installs it where there is micromamba")
    tools = Path(MPICH_5.launcher).resolve().parent
    row = timers(parscope, env={"PATH": f"{tools}:{os.environ['PATH']}"})["MPI_Wtime"]
    assert row["library"].startswith(str(tools.parent)) and row["resolution_s"] > 0
