"""The summary's cores, threads and memory, and the table `request`."""
import os
import re
import signal
import time
from typing import Any

import pytest

from browser import Browser, served
from runs import STORED_RUNS, Parscope, Run
from toolchains import OPEN_MPI, SERIAL

MIB = 2 ** 20
PYTHON = "/usr/bin/python3"
# Too brief for any snapshot to see.
BRIEF_PEAK = [PYTHON, "-c", f"bytes([1]) * {200 * MIB}"]
SLURM = {"SLURM_JOB_ID": "7", "SLURM_JOB_NUM_NODES": "1", "SLURM_JOB_CPUS_PER_NODE": "8", "SLURM_MEM_PER_NODE": "4096"}


def asked(run: Run, *options: Any) -> dict[str, dict[str, Any]]:
    return run.by("resource", "request", *options)


@pytest.mark.quick
def test_without_a_scheduler_the_amounts_are_plain(parscope: Parscope) -> None:
    cpu = min(os.sched_getaffinity(0))
    run = parscope.measure(*BRIEF_PEAK, preexec_fn=lambda: os.sched_setaffinity(0, {cpu}))
    summary, request = run.summary(), asked(run)
    assert (summary["cores"], summary["threads"], request["cores"]["had"], request["cores"]["advised"]) == (1, 1, 1, 1)
    assert summary["memory_bytes"] == request["memory"]["used"] == run.by("name", "memory")["(resident)"]["peak_bytes"]
    assert 200 * MIB < request["memory"]["used"] < request["memory"]["advised"] / 1.2 < 350 * MIB
    assert request["time"]["used"] == summary["wall_s"] and request["time"]["advised"] == 120
    assert [row["option"] for row in request.values()] == [None] * 3
    assert re.search(r"Used \d\.\d of 1 core, 1 thread, peak memory 2\d\d MB\n", run.stderr)


def test_a_job_that_ends_right_after_mpi_init_is_judged_by_its_whole_life(parscope: Parscope) -> None:
    (parscope.folder / "brief.c").write_text(
        "#include <mpi.h>\n#include <unistd.h>\nint main(void) { sleep(1); MPI_Init(0, 0); MPI_Finalize(); }")
    parscope.bare(OPEN_MPI.cc, "brief.c", "-o", "brief")
    assert 0 < parscope.measure(*OPEN_MPI.launch(1, "./brief")).summary()["cores_used"] < 0.5


@pytest.mark.parametrize("variables, cores, memory, limit", [
    (SLURM, "--ntasks=1 --cpus-per-task=1", "--mem=350M", "--time=0:02:00"),
    ({"PBS_JOBID": "7.server", "NCPUS": "8"}, "-l select=1:ncpus=1:mpiprocs=1:ompthreads=1",
     "-l select=1:ncpus=1:mpiprocs=1:ompthreads=1:mem=350mb", "-l walltime=0:02:00"),
    ({"PBS_JOBID": "7.server", "PBS_NP": "8"}, "-l nodes=1:ppn=1", "-l nodes=1:ppn=1 -l mem=350mb",
     "-l walltime=0:02:00"),
    ({"LSB_JOBID": "7", "LSB_DJOB_NUMPROC": "8"}, "-n 1 -R 'span[ptile=1]'",
     "-n 1 -R 'span[ptile=1]' -R 'rusage[mem=350MB/host]' -M 350MB", "-W 0:02"),
    ({"FLUX_JOB_ID": "f7"}, "--nodes=1 --nslots=1 --cores-per-slot=1", None, "--time-limit=2m"),
], ids=["slurm", "pbs", "torque", "lsf", "flux"])
def test_each_scheduler_gets_its_own_options(parscope: Parscope, variables: dict[str, str], cores: str,
                                             memory: str | None, limit: str) -> None:
    run = parscope.measure(*BRIEF_PEAK, env=variables)
    options = [row["option"] and row["option"].replace(" --threads-per-core=1", "") for row in run.table("request")]
    assert options == [cores, memory, limit]
    [line] = [line for line in run.stderr.splitlines() if "Next time: " in line]
    assert line.endswith(limit) and len(line) <= 100


def test_the_main_page_gives_each_amount_in_its_unit(parscope: Parscope, browser: Browser) -> None:
    browser.open(served(parscope, parscope.measure(*BRIEF_PEAK, env=SLURM).path))
    assert browser.all("[data-table=request] td[data-column=advised]")[:2] == ["1", "367 MB"]
    assert browser.all("[data-table=request] code")[1:3] == ["--mem=350M", "--time=0:02:00"]


def test_memory_for_each_cpu_is_enough_for_the_fewer_cpus_advised(parscope: Parscope) -> None:
    variables = {**SLURM, "SLURM_MEM_PER_NODE": "", "SLURM_MEM_PER_CPU": "100", "SLURM_GPUS_ON_NODE": "2"}
    request = asked(parscope.measure(*BRIEF_PEAK, env=variables))
    assert request["memory"]["had"] == 800 * MIB
    assert request["memory"]["option"] == request["cores"]["option"] + " --mem-per-cpu=350M"
    assert [request["gpus"][column] for column in ("had", "used", "advised")] == [2, 0, 0]


def test_time_has_what_the_job_spent_before_the_command(parscope: Parscope) -> None:
    now = int(time.time())
    times = {"SLURM_JOB_START_TIME": str(now - 3600), "SLURM_JOB_END_TIME": str(now + 3 * 3600)}
    row = asked(parscope.measure(*BRIEF_PEAK, env=SLURM | times))["time"]
    assert row["had"] == pytest.approx(4 * 3600, abs=2) and row["option"] in ("--time=1:20:00", "--time=1:25:00")


def test_peaks_of_ranks_are_added_though_they_did_not_coincide(parscope: Parscope) -> None:
    script = ("from mpi4py.MPI import COMM_WORLD as world\n"
              f"for rank in 0, 1: bytes([1]) * ({100 * MIB} * (world.rank == rank)); world.Barrier()")
    run = parscope.measure(*OPEN_MPI.launch(2, PYTHON, "-c", script), env={"LSB_JOBID": "7", "LSB_DJOB_NUMPROC": "2"})
    assert [row["threads"] for row in run.table("summary", "--by", "rank")] == [1, 1]
    assert asked(run)["cores"]["advised"] == run.summary()["threads"] == 2
    assert asked(run)["memory"]["advised"] > 1.2 * sum(row["peak_rss_bytes"] for row in run.table("processes"))


@pytest.mark.quick
@pytest.mark.parametrize("at_signal", ["-", "exit 0"], ids=["killed", "saves-and-exits"])
def test_a_job_that_was_stopped_gets_no_advice_to_ask_for_less(parscope: Parscope, at_signal: str) -> None:
    run = parscope.start("sh", "-c", f"trap '{at_signal}' TERM; echo ready; while :; do sleep 0.05; done", env=SLURM)
    run.process.stdout.readline()
    assert [row["advised"] for row in run.table("request")] in ([None] * 3, [])
    os.killpg(run.process.pid, signal.SIGTERM)
    assert [row["advised"] for row in run.wait().table("request")] == [None] * 3
    assert "Next time" not in run.stderr


def test_what_was_not_all_measured_gets_no_advice_on_memory(build: Any, parscope: Parscope) -> None:
    static = build("says_ok.c", SERIAL, "-static")
    for run in (parscope.measure("sh", "-c", f"{static}; true", env=SLURM),
                parscope.measure(*BRIEF_PEAK, env=SLURM | {"SLURM_JOB_NUM_NODES": "2"})):
        assert asked(run)["memory"]["advised"] is asked(run)["cores"]["advised"] is None


@pytest.mark.quick
def test_memory_is_that_of_one_node_and_a_part_of_a_run_gets_no_advice(parscope: Parscope) -> None:
    run = Run(parscope, STORED_RUNS / "version-1-nodes", None)
    assert asked(run)["memory"]["used"] == max(row["memory_bytes"] for row in run.table("summary", "--by", "node"))
    assert [row["advised"] for row in run.table("request", "--to", 0.1)] == [None] * 3
