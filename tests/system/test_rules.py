"""The rules about sleeping, locks, collective calls, text, leaks and idle cores: each with its mistake, and without."""
import os
from pathlib import Path
from typing import Any

import pytest

from runs import Parscope, Run
from toolchains import OPEN_MPI, SERIAL

PYTHON = "/usr/bin/python3"
SPINNING = {"OMPI_MCA_mpi_yield_when_idle": "0"}
pytestmark = pytest.mark.timing


def found(run: Run, rule: str) -> list[dict[str, Any]]:
    return [row for row in run.table("findings") if row["rule"] == rule]


def test_ranks_that_all_sleep_are_one_finding_and_one_that_sleeps_is_another(build: Any, parscope: Parscope) -> None:
    run = parscope.measure(*OPEN_MPI.launch(2, build("sleeping_ranks.c", OPEN_MPI), 0))
    [finding] = found(run, "sleeping")
    assert "100 calls of usleep, called by wait_for_licence (sleeping_ranks.c:8)" in finding["evidence"]
    assert finding["saving_s"] == pytest.approx(float(run.stdout.split()[1]), rel=0.2)
    assert not found(run, "blocked_partner")
    run = parscope.measure(*OPEN_MPI.launch(2, build("sleeping_ranks.c", OPEN_MPI), 1))
    assert found(run, "blocked_partner") and not found(run, "sleeping")


def test_a_sleep_counts_before_the_work_and_not_beside_it(parscope: Parscope) -> None:
    work = f"{PYTHON} -c 'import time\nwhile time.process_time() < 0.3: pass'"
    [finding] = found(parscope.measure("sh", "-c", f"sleep 0.3; {work}"), "sleeping")
    assert finding["saving_s"] == pytest.approx(0.3, rel=0.2)
    assert not found(parscope.measure("sh", "-c", f"sleep 0.3 & {work}; wait"), "sleeping")


@pytest.mark.parametrize("who, call", [("threads", "pthread_mutex_lock, called by update_table"),
                                       ("processes", "flock, called by update_file")])
def test_a_shared_lock_costs_what_a_lock_for_each_saves(build: Any, parscope: Parscope, who: str, call: str) -> None:
    shared, own = (parscope.measure(build("takes_turns.c"), who, lock) for lock in ("shared", "own"))
    [finding] = found(shared, "lock_contention")
    assert finding["title"] == f"{who.capitalize()} take turns at a lock" and call in finding["evidence"]
    assert 0.2 < finding["saving_s"] < shared.summary()["wall_s"] - 0.25, "each works for 0.3 s"
    assert not found(own, "lock_contention")


def test_many_reductions_in_a_row_are_found_and_a_solvers_three_are_not(build: Any, parscope: Parscope) -> None:
    apart, fused, solver = (parscope.measure(*OPEN_MPI.launch(2, build("reductions.c", OPEN_MPI), way), env=SPINNING)
                            for way in ("apart", "fused", "solver"))
    [finding] = found(apart, "tiny_collectives")
    assert finding["evidence"].startswith("MPI_Allreduce was called 1,200,000 times by ")
    assert float(apart.stdout) / 3 < finding["saving_s"] < float(apart.stdout)
    assert not found(fused, "tiny_collectives") and not found(solver, "tiny_collectives")


@pytest.mark.parametrize("source, way", [("writes_text.cpp", "printf"), ("writes_text.cpp", "iostream"),
                                         ("writes_text.f90", "text")])
def test_text_output_has_its_writer_file_and_time(build: Any, parscope: Parscope, source: str, way: str) -> None:
    run = parscope.measure(build(source, SERIAL, "-fno-inline"), way)
    [finding] = found(run, "formatted_output")
    assert "field.out" in finding["evidence"] and ("save_field" in finding["evidence"] or way == "text")
    assert finding["saving_s"] == pytest.approx(float(run.stdout), rel=0.33)


@pytest.mark.parametrize("source, way", [("writes_text.cpp", "binary"), ("writes_text.cpp", "unwritten"),
                                         ("writes_text.f90", "binary")])
def test_binary_output_and_text_that_is_not_written_are_no_text_output(build: Any, parscope: Parscope, source: str,
                                                                       way: str) -> None:
    assert not found(parscope.measure(build(source, SERIAL, "-fno-inline"), way), "formatted_output")


def test_savetxt_is_text_output_and_imports_are_no_storm_of_lookups(parscope: Parscope, tmp_path: Path) -> None:
    (tmp_path / "saves.py").write_text("import numpy\ndef save_field():\n"
                                       "    numpy.savetxt('field.txt', numpy.random.rand(100_000, 8))\nsave_field()\n")
    [finding] = found(parscope.measure(PYTHON, "saves.py"), "formatted_output")
    assert "under save_field" in finding["evidence"] and "numpy.save" in finding["advice"]
    run = parscope.measure(PYTHON, "-c", "import contextlib\nfor i in range(5000):\n"
                           "    with contextlib.suppress(ImportError): __import__(f'absent{i}')")
    assert sum(row["lookups"] or 0 for row in run.table("files")) > 10_000 and not found(run, "metadata_storm")
    run = parscope.measure(PYTHON, "-c", "import os\nfor i in range(30_000): os.path.exists(f'absent{i}')")
    assert found(run, "metadata_storm")


def test_a_leak_that_is_freed_at_the_end_comes_first_and_has_its_owner(build: Any, parscope: Parscope) -> None:
    leaks, steady = (parscope.start(build("hoards.cpp"), way) for way in ("leaks", "steady"))
    finding = leaks.wait().table("findings")[0]
    assert finding["rule"] == "memory_growth"
    assert "remember grew to hold 160 MB" in finding["evidence"] and "set_up" not in finding["evidence"]
    assert not found(steady.wait(), "memory_growth")


def test_one_thread_in_parallel_regions_leaves_a_core_idle(parscope: Parscope, tmp_path: Path) -> None:
    (tmp_path / "loop.c").write_text("""
        #include <omp.h>
        int main(void) {
        #pragma omp parallel for
            for (int i = 0; i < 2; i++)
                for (double start = omp_get_wtime(); omp_get_wtime() < start + 0.2;) {}
        }""")
    parscope.bare("gcc", "-fopenmp", "loop.c", "-o", "threaded")
    parscope.bare("gcc", "loop.c", "-o", "serial", "-lgomp")
    first, second = sorted(os.sched_getaffinity(0))[::len(os.sched_getaffinity(0)) - 1]

    def run(program: str, threads: int, **variables: str) -> Run:
        return parscope.measure(program, env={"OMP_NUM_THREADS": str(threads), **variables},
                                preexec_fn=lambda: os.sched_setaffinity(0, {first, second}))

    both = run("./threaded", 2)
    if both.summary()["cores"] != 2:
        pytest.skip("the two CPUs are hardware threads of one core")
    assert both.summary()["threads"] == 2 and not found(both, "idle_cores")
    [finding] = found(run("./threaded", 1), "idle_cores")
    assert finding["advice"] == "Set OMP_NUM_THREADS=2." and finding["saving_s"] == pytest.approx(0.2, rel=0.33)
    assert not found(run("./serial", 1), "idle_cores")
    [finding] = found(run("./serial", 1, SLURM_JOB_ID="7", SLURM_JOB_CPUS_PER_NODE="2"), "idle_cores")
    assert "--ntasks=1 --cpus-per-task=1" in finding["advice"] and finding["saving_s"] is None
