"""A probe that would take over 1% of a thread's time counts all its tiny calls, times only some, and says so."""
import pytest
from pytest import approx

from test_math import REFERENCE, counts, measure_same
from toolchains import ROOT, SERIAL, Toolchain

ONE_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
CLANG = Toolchain("clang", "clang", "clang++", None)


def stepped_down(run):
    probes = (run.summary()["stepped_down"] or "").split(", ")
    said = "only some tiny calls were timed" in " ".join(run.stderr.split())
    losses = {row["name"].removeprefix("stepped_down_") for row in run.table("losses") if "stepped" in row["name"]}
    assert losses == set(probes) - {""} and said == bool(losses)
    return losses


@pytest.mark.quick
@pytest.mark.parametrize("options", [[], ["--trace"]], ids=["default", "trace"])
def test_tiny_local_calls_are_all_counted(parscope, build, mpi, options):
    run = parscope.measure(*mpi.launch(2, build("tiny_mpi_calls.c", mpi)), options=options)
    calls = run.by("function", "mpi")
    each = {"MPI_Wtime": 200_010, "MPI_Comm_rank": 200_001, "MPI_Type_size": 200_005, "MPI_Pack": 200_005}
    assert {name: (calls[name]["calls"], calls[name]["estimated"]) for name in each} == {
        name: (2 * count, not options) for name, count in each.items()}
    assert all(calls[name]["time_s"] > 0 for name in each)
    # The error handler's call is the program's, and the error does not cling to the message that follows.
    assert calls["MPI_Comm_size"]["calls"] == 10
    exchange = calls["MPI_Sendrecv"]
    assert (exchange["sent_bytes"], exchange["estimated"]) == (80, False)
    assert stepped_down(run) == (set() if options else {"mpi"})


@pytest.mark.timing
def test_large_packing_among_tiny_is_timed_and_waiting_stays_exact(parscope, build, mpi):
    run = parscope.measure(*mpi.launch(2, build("tiny_mpi_calls.c", mpi)), options=["--budget", "10000000"])
    calls = run.by("function", "mpi", "--ranks", "0")
    assert calls["MPI_Pack"]["time_s"] > 0.9 * float(run.stdout)
    assert calls["MPI_Sendrecv"]["wait_estimated"] is False and run.summary()["wait_s"] > 0


def test_tiny_calls_from_fortran_keep_their_lines(parscope, build, mpi):
    run = parscope.measure(*mpi.launch(1, build("tiny_mpi_calls.f90", mpi)))
    sites = run.table("sites", "--match", "MPI_Comm_rank")
    assert {row["line"]: (row["calls"], row["estimated"]) for row in sites} == {
        8: (100_000, True), 9: (25_000, True), 19: (50_000, True)}


@pytest.mark.quick
@pytest.mark.parametrize("flags, env", [(("-llapack", "-lblas"), ONE_THREAD), (("-llapack", "-lblas"), REFERENCE),
                                        (("-DWIDE", "-lopenblas64"), ONE_THREAD)],
                         ids=["openblas", "reference", "wide"])
def test_tiny_calls_of_libraries_keep_their_operations(parscope, build, flags, env):
    run = measure_same(parscope, build("tiny_blas.c", SERIAL, *flags, "-lfftw3", "-lm"), env=env)
    each = {"ddot_": 23, "cblas_ddot": 6, "zdotu_": 16, "cblas_daxpy": 8, "cblas_dgemm": 18, "dpotrf_": 8 / 3,
            "fftw_execute": 40}
    assert counts(run) == {name: (60_000, 60_000 * flops) for name, flops in each.items()} | {
        "fftw_plan_dft_1d": (1, 0)}
    sizes = {row["function"]: (row["m"], row["n"], row["k"]) for row in run.table("math-sizes") if row["k"] != 1}
    assert sizes["ddot_"] == (None, 11.5, None) and sizes["cblas_dgemm"] == (2, 3, 2)
    rows = run.by("function", "math")
    assert all(rows[name]["time_estimated"] and not rows[name]["flops_estimated"] for name in each)
    assert stepped_down(run) == {"math"}


@pytest.mark.timing
def test_the_estimated_time_is_near_the_programs_own(parscope, build):
    run = parscope.measure(build("tiny_blas.c", SERIAL, "-llapack", "-lblas", "-lfftw3", "-lm"), 500, env=REFERENCE)
    [row] = run.table("math")
    cpu, wall = map(float, run.stdout.split())
    assert row["time_estimated"] and 0.6 * cpu < row["time_s"] <= wall


def test_a_few_tiny_calls_are_all_timed(parscope, build):
    run = parscope.measure(build("blas_calls.c", SERIAL, "-DWITH_LAPACKE", "-llapacke", "-llapack", "-lblas"))
    assert stepped_down(run) == set() and not any(row["time_estimated"] for row in run.table("math"))


@pytest.mark.timing
def test_tiny_file_calls_are_all_counted_and_a_stall_among_them_is_timed(parscope, build):
    run = parscope.measure(build("tiny_writes.c"), "stall")
    [row] = run.table("files", "--match", "/tiny")
    assert [row[name] for name in ("writes", "small_writes", "written_bytes", "reads", "read_bytes", "seeks")] == [
        150_000, 150_000, 1_200_000, 150_000, 750_000, 150_000]
    summary = run.summary()
    assert float(run.stdout) < row["write_s"] < row["time_s"] < summary["wall_s"]
    assert summary["io_s"] == approx(row["time_s"], rel=0.1)
    assert row["estimated"] and summary["io_estimated"] and stepped_down(run) == {"io"}


@pytest.mark.timing
@pytest.mark.parametrize("toolchain", [SERIAL, CLANG], ids=["gcc", "clang"])
def test_tiny_regions_are_all_counted_and_long_ones_among_them_are_timed(parscope, build, toolchain):
    run = parscope.measure(build("tiny_regions.c", toolchain, "-fopenmp", f"-I{ROOT}/include"))
    annotated, parallel = map(float, run.stdout.split())
    regions = run.by("name", "regions")
    assert regions["tiny"]["calls"] == 150_000 and regions["tiny"]["is_thinned"] and not regions["all"]["is_thinned"]
    assert annotated <= regions["tiny"]["total_s"] <= regions["all"]["total_s"]
    [team] = run.table("openmp")
    assert (team["calls"], team["implicit_tasks"], team["estimated"]) == (150_000, 150_000, True)
    assert parallel <= team["busy_s"] <= team["time_s"] < run.summary()["wall_s"] - annotated
    assert stepped_down(run) == {"openmp", "regions"}
