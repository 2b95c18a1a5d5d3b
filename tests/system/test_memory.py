"""The tables `memory` and `allocations`, and the findings about memory."""
import resource
from pathlib import Path

import pytest

from runs import eventually
from toolchains import OPEN_MPI, SERIAL

MB = 1_000_000
PYTHON = "/usr/bin/python3"
ALLOCATORS = {"glibc": "", "jemalloc": "libjemalloc.so.2", "tcmalloc": "libtcmalloc.so.4"}


@pytest.fixture
def allocates(build):
    return build("allocates.cpp", SERIAL, "-std=c++20")


def figures(run, *options):
    """By name: how many blocks and bytes were allocated, what is live, and what was at the peak."""
    return {name: (row["allocations"], row["allocated_bytes"], row["live_bytes"], row["peak_bytes"])
            for name, row in run.by("name", "memory", *options).items()}


def findings(run):
    return {row["rule"]: row for row in run.table("findings")}


def check_the_case(run):
    found = figures(run)
    assert run.stdout == "ok\n"
    assert found["allocate_all"] == (8, 37748736, 0, 34603008)
    assert found["allocate_early"] == (1, MB, MB, MB)


@pytest.mark.quick
@pytest.mark.parametrize("options", [[], ["--heap"]], ids=["large", "all"])
@pytest.mark.parametrize("allocator", ALLOCATORS)
def test_every_route_is_counted_once_under_each_allocator(build, allocates, parscope, allocator, options):
    asked = {"options": options, "env": {"LD_PRELOAD": ALLOCATORS[allocator]}}
    check_the_case(parscope.measure(build("heap_by_every_allocator.cpp"), **asked))
    found = figures(parscope.measure(allocates, "routes", **asked))
    assert found["by_c_routes"] == (4, 4 * MB, 4 * MB, 4 * MB)
    assert found["by_every_new"] == (8, 8 * MB + 8, 0, 8 * MB + 8)
    assert found["by_a_vector"] == (1, MB, 0, MB)
    assert found["through_a_wrapper"] == (1, MB, MB, MB)
    assert found.get("small_ones") == ((10, 1000, 600, 600) if options else None)
    assert found["at_the_threshold"][:2] == ((2, 131071) if options else (1, 65536))


@pytest.mark.parametrize("flag", ["-l:libjemalloc.so.2", "-ltcmalloc", "-static-libstdc++",
                                  "-fsanitize=address", "-O0"])
def test_the_case_holds_however_it_is_built(build, parscope, flag):
    check_the_case(parscope.measure(build("heap_by_every_allocator.cpp", SERIAL, flag)))


@pytest.mark.quick
def test_the_peak_is_one_moment_and_a_refusal_changes_nothing(allocates, parscope):
    run = parscope.measure(allocates, "peaks")
    found = figures(run)
    assert found["before_the_peak"] == (1, 3 * MB, 0, 0)
    assert found["at_the_peak"] == (1, 5 * MB, 0, 5 * MB)
    assert found["after_the_peak"] == (1, 2 * MB, 2 * MB, 0)
    assert found["shrinks"] == (1, MB, 0, 0)
    assert found["is_refused"] == (1, MB, MB, 0)
    [line] = [row for row in run.table("allocations") if row["name"] == "at_the_peak"]
    assert "malloc(5 * MB)" in Path(line["file"]).read_text().splitlines()[line["line"] - 1]
    assert line["called_by"].startswith("peaks (allocates.cpp:")


def test_threads_free_each_others_blocks(allocates, parscope):
    found = figures(parscope.measure(allocates, "threads"))
    assert found["churn"] == (8000, 800 * MB, 0, 0)
    assert found["hold"] == (4, 4 * MB, 0, 4 * MB)


@pytest.mark.quick
def test_a_forked_child_counts_only_its_own_blocks(allocates, parscope):
    run = parscope.measure(allocates, "forks")
    assert figures(run)["hold"] == (1, MB, MB, MB)
    assert figures(run)["in_the_child"] == (20, 40 * MB, 40 * MB, 40 * MB)
    assert "in_the_child" not in figures(run, "--ranks", "0")


def test_a_librarys_constructor_is_followed(build, parscope):
    library = build("own_new.cpp", SERIAL, "-shared", "-fPIC", name="libown_new.so")
    run = parscope.measure(build("sleep_is_not_interrupted.c", SERIAL, "-Wl,--no-as-needed", library))
    assert figures(run)["set_library_up"] == (1, 3 * MB, 3 * MB, 3 * MB)


def test_python_keeps_a_librarys_own_new_and_shows_numpys_arrays(build, parscope):
    library = build("own_new.cpp", SERIAL, "-shared", "-fPIC", name="libown_new.so")
    script = f"import ctypes; print(ctypes.CDLL('{library}').count_own_calls()); import numpy; numpy.zeros(5_000_000)"
    run = parscope.measure(PYTHON, "-c", script)
    assert run.stdout == "1\n"
    assert figures(run)["<module>"][2:] == (0, 40 * MB)


def test_what_mpi_allocates_goes_by_its_function(build, parscope):
    run = parscope.measure(*OPEN_MPI.launch(2, build("ring.c", OPEN_MPI), 1), options=["--heap"])
    rows = [row for row in run.table("memory", "--by", "rank") if row["name"] == "MPI_Init"]
    assert sorted(row["rank"] for row in rows) == [0, 1] and all(row["allocations"] > 100 for row in rows)


def resident_peaks(run, by):
    return [row["peak_bytes"] for row in run.table("memory", "--by", by) if row["kind"] == "resident"]


def test_peaks_at_different_times_are_not_added(allocates, parscope):
    run = parscope.measure(allocates, "in-turn")
    ranks = resident_peaks(run, "rank")
    assert len(ranks) == 2 and all(100 * MB <= peak < 150 * MB for peak in ranks)
    [node] = resident_peaks(run, "node")
    assert max(ranks) <= node < 150 * MB


def test_peaks_at_one_time_are_added_while_the_job_runs(allocates, parscope):
    run = parscope.start(allocates, "together")
    assert run.process.stdout.readline() == "holding\n"
    eventually(lambda: (figures(run).get("(resident)", [0] * 4)[2] or 0) >= 200 * MB)
    assert figures(run)["touch"] == (2, 200 * MB, 200 * MB, 200 * MB)
    run.wait("\n")
    assert 200 * MB <= resident_peaks(run, "node")[0] <= sum(resident_peaks(run, "rank"))
    assert max(row["rss_bytes"] or 0 for row in run.table("usage-over-time")) >= 100 * MB
    assert not {"memory_growth", "memory_limit"} & findings(run).keys()


def test_a_leak_is_found_and_outlives_a_kill(allocates, parscope):
    run = parscope.start(allocates, "leaks")
    run.process.stdout.readline()
    finding = eventually(lambda: findings(run).get("memory_growth"), within_s=30)
    assert "touch still holds" in finding["evidence"]
    run.process.terminate()
    count, allocated, live, peak = figures(run.wait())["touch"]
    assert count * MB // 2 == allocated == live == peak > 32 * MB


@pytest.mark.quick
def test_a_refusal_under_ulimit_is_explained(allocates, parscope):
    limit = 1500 * MB
    run = parscope.measure(allocates, "too-much", check=False,
                           preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (limit, resource.RLIM_INFINITY)))
    finding = findings(run)["memory_limit"]
    assert run.returncode == 1 and finding["title"] == "Rank 0 was refused memory"
    assert "ulimit -v" in finding["advice"]


def test_glibcs_checks_of_the_heap_still_find_a_fault(parscope):
    checks = {"LD_PRELOAD": "libc_malloc_debug.so.0", "MALLOC_CHECK_": "3"}
    # Where glibc misses its mark behind a block, it looks for that inside too. So no byte may equal it.
    (parscope.folder / "overrun.c").write_text(
        "#include <stdlib.h>\n#include <string.h>\n"
        "int main(void) { char* volatile p = malloc(9); memset(p, p[9] ^ 1, 10); free(p); }")
    parscope.bare("gcc", "overrun.c", "-o", "overrun")
    assert parscope.bare("./overrun", env=checks, check=False).returncode == -6
    assert parscope.measure("./overrun", env=checks, check=False).summary()["exit_code"] == 128 + 6
