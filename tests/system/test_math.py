"""Calls of BLAS, LAPACK and FFTW are counted once, with their nominal operations, and give what they always give."""
import math
import re
import shutil
import sysconfig
from pathlib import Path

import pytest
from pytest import approx

from runs import eventually
from test_applications import A_CORE_A_RANK, SILICON, measure_and_compare
from toolchains import OPEN_MPI, ROOT, SERIAL

LIBRARIES = f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}"
HEADERS = f"/usr/include/{sysconfig.get_config_var('MULTIARCH')}"
REFERENCE = {"LD_LIBRARY_PATH": f"{LIBRARIES}/blas:{LIBRARIES}/lapack"}
SHARED = ("-shared", "-fPIC")

ALGEBRA = {
    "dgemm_": (4, 3 * 2 * 200 * 150 * 100 + 2 * 2 * 3 * 4),
    "zgemm_": (1, 8 * 10 * 20 * 30),
    "sgemm_": (1, 2 * 10 * 20 * 30),
    "cgemm_": (1, 8 * 1 * 2 * 3),
    "dsyrk_": (1, 10 * 10 * 7),
    "dtrsm_": (2, 10 * 10 * 3 + 10 * 3 * 3),
    "dgemv_": (2, 2 * 10 * 20 + 2 * 8 * 5),
    "dger_": (1, 2 * 8 * 5),
    "dgbmv_": (1, 2 * 10 * 4),
    "daxpy_": (2, 200),
    "zscal_": (1, 600),
    "dcopy_": (1, 0),
    "sdot_": (1, 200),
    "dznrm2_": (1, 400),
    "zdotc_": (1, 800),
    "cdotu_": (1, 800),
    "idamax_": (1, 0),
    "cblas_dgemm": (1, 2 * 5 * 6 * 7),
    "cblas_strsm": (1, 10 * 3 * 3),
    "cblas_zdotu_sub": (1, 80),
    "cblas_ddot": (1, 100),
    "dgetrf_": (1, 2 * 300**3 / 3),
    "dgetrs_": (1, 2 * 300**2 * 2),
    "dpotrf_": (1, 90**3 / 3),
    "dgeqrf_": (2, 2 * 60 * 30**2 - 2 * 30**3 / 3),
    "dsyev_": (2, 4 * 30**3 / 3),
    "zheevr_": (2, 4 * (4 * 30**3 / 3 + 2 * 30**2 * 4)),
    "dgesvd_": (1, 0),
}
LAPACKE = {
    "LAPACKE_dgesv": (1, 2 * 30**3 / 3 + 2 * 30**2 * 2),
    "LAPACKE_dsyevx_work": (2, 4 * 30**3 / 3 + 2 * 30**2 * 3),
}


def measure_same(parscope, *command, env=None):
    run = parscope.measure(*command, env=env)
    assert run.stdout == parscope.bare(*command, env=env).stdout != ""
    return run


def counts(run):
    return {name: (row["calls"], approx(row["flops"])) for name, row in run.by("function", "math").items()}


@pytest.mark.quick
@pytest.mark.parametrize("flags, env", [
    ((), {"OPENBLAS_NUM_THREADS": "2"}),
    ((), REFERENCE),
    (("-fno-plt", "-Wl,-z,now,-z,relro"), REFERENCE),
    (("-fno-pie", "-no-pie", "-pg"), REFERENCE),
], ids=["openblas", "reference", "bound-at-once", "gprof"])
def test_each_family_of_blas_and_lapack_counts_once(parscope, build, flags, env):
    program = build("blas_calls.c", SERIAL, "-DWITH_LAPACKE", "-llapacke", "-llapack", "-lblas", *flags)
    assert counts(measure_same(parscope, program, env=env)) == ALGEBRA | LAPACKE


def test_a_build_with_wide_integers_and_the_same_names(parscope, build):
    assert counts(measure_same(parscope, build("blas_calls.c", SERIAL, "-DWIDE", "-lopenblas64"))) == ALGEBRA


@pytest.mark.quick
def test_the_routines_arguments_are_where_the_headers_have_them():
    meanings = {"m": "m", "n": "n", "k": "k nrhs", "a": "ku k kd", "b": "kl", "s": "side", "r": "range", "l": "il",
                "u": "iu", "j": "jobz jobu jobvl jobvs", "J": "jobvt jobvr", "w": "lwork liwork lrwork",
                "f": "vl vu abstol rcond"}
    headers = "".join(Path(name).read_text() for name in ("/usr/include/lapacke.h", f"{HEADERS}/cblas-netlib.h"))
    declared = {name: re.findall(r"(\w+)\s*(?:,|$)", arguments.lower())[1:]
                for name, arguments in re.findall(r"(?:cblas|LAPACKE)_(\w+)\s*\(([^()]*)\);", headers)}
    rows = re.findall(r'"\?(\w+)", (all|real|complex),(?: \w+,)? "([^"]+)"',
                      (ROOT / "src/record/probes/math/routine.cpp").read_text())
    checked = 0
    for name, kind, letters in rows:
        for precision in {"all": "sdcz", "real": "sd", "complex": "cz"}[kind]:
            if arguments := declared.get(f"{precision}{name}_work", declared.get(precision + name)):
                checked += 1
                for letter, argument in zip(letters, arguments[:len(letters)], strict=True):
                    assert letter == "." or argument in meanings[letter].split(), (precision + name, letter)
                assert letters.count("w") == sum(argument in meanings["w"].split() for argument in arguments), name
    assert checked > 330


def test_rates_by_task_and_size(parscope, build):
    run = parscope.measure(build("blas_calls.c", SERIAL, "-DWITH_LAPACKE", "-llapacke", "-llapack", "-lblas"))
    functions = run.by("function", "math")
    tasks = run.by("task", "math-tasks")
    assert set(tasks) == {"matrix multiply", "triangular solve", "factorisation", "other"}
    for task, row in tasks.items():
        for column in ("calls", "flops", "time_s"):
            assert row[column] == approx(sum(each[column] for each in functions.values() if each["task"] == task))
        assert row["gflops"] == approx(row["flops"] / row["time_s"] / 1e9)
    assert functions["dcopy_"]["gflops"] is None
    assert [name for name in ("dgemm_", "dgetrf_", "dsyev_") if functions[name]["estimated"]] == ["dsyev_"]
    assert 0 < functions["dgemm_"]["first_s"] < functions["dgetrf_"]["first_s"] < run.summary()["wall_s"]
    assert not any(row["is_active"] for row in functions.values())

    sizes = {(row["m"], row["n"], row["k"]): row for row in run.table("math-sizes") if row["function"] == "dgemm_"}
    assert {size: (row["calls"], row["up_to_m"], row["up_to_n"], row["up_to_k"]) for size, row in sizes.items()} == {
        (200, 150, 100): (3, 256, 256, 128), (2, 3, 4): (1, 2, 4, 4)}
    assert functions["dgemm_"]["latest_gflops"] == approx(sizes[2, 3, 4]["gflops"], rel=0.05)


@pytest.mark.quick
def test_each_interface_of_fftw(parscope, build):
    def operations(points, transforms=1, factor=5):
        return factor * transforms * points * math.log2(points)

    run = measure_same(parscope, build("fftw_calls.c", SERIAL, "-lfftw3_threads", "-lfftw3", "-lfftw3f"))
    assert {name: found for name, found in counts(run).items() if "execute" in name} == {
        "fftw_execute": (6, 3 * operations(256) + 3 * operations(1024)),
        "fftw_execute_dft_r2c": (1, operations(120, factor=2.5)),
        "fftw_execute_r2r": (1, operations(64, factor=2.5)),
        "fftw_execute_dft_c2r": (1, operations(32, 3, factor=2.5)),
        "fftw_execute_split_dft": (1, operations(32)),
        "fftwf_execute": (1, operations(16, 10)),
        "dfftw_execute_": (1, operations(128)),
        "dfftw_execute_dft_r2c_": (1, operations(64, 5, factor=2.5)),
        "fftw_execute_dft": (1, operations(1024, 64)),
    }
    assert {task: row["calls"] for task, row in run.by("task", "math-tasks").items()} == {"FFT": 14, "other": 10}


@pytest.mark.parametrize("prefix, ending", [("", "_"), ("", "_64_"), ("scipy_", "_64_")])
def test_other_spellings_conventions_threads_and_error_handlers(parscope, build, prefix, ending):
    names = (f"-DPREFIX={prefix}", f"-DENDING={ending}")
    library = build("small_blas.c", SERIAL, *names, *SHARED, "-Wl,--hash-style=sysv", name="libsmall.so")
    run = measure_same(parscope, build("small_blas.c", SERIAL, *names, "-DCALLER", library))
    expected = {"daxpy": (1, 1e10), "zdotc": (1, 56), "dgetrf": (1, 18e6), "dpotrf": (1, 9), "dgemm": (1, 12)}
    assert counts(run) == {prefix + name + ending: found for name, found in expected.items()}
    assert run.by("name", "losses")["math_not_counted"]["count"] == 1


@pytest.mark.parametrize("later", [(), ("libblas.so.3",)])
def test_a_program_that_only_looks_or_has_such_names_itself(parscope, build, later):
    library = build("no_blas.c", SERIAL, "-DLIBRARY", *SHARED, name="libown.so")
    run = measure_same(parscope, build("no_blas.c", SERIAL, library), *later)
    assert run.stdout == "0 0 0\n0 0\n4.5 8 2 3\n"
    assert run.table("math") == run.table("openmp") == []


@pytest.mark.parametrize("binding", ["now", "lazy"])
def test_two_local_libraries_each_keep_their_own_blas(parscope, build, binding):
    narrow = build("blas_plugins.c", SERIAL, "-DINTEGER=int", *SHARED, "-lblas", name="narrow.so")
    wide = build("blas_plugins.c", SERIAL, "-DINTEGER=long", *SHARED, "-lopenblas64", name="wide.so")
    run = measure_same(parscope, build("blas_plugins.c"), binding, narrow, wide, env=A_CORE_A_RANK)
    assert run.stdout == "2 2 2 0 0 0 " * 2
    assert counts(run) == {"idamax_": (12, 0)}


@pytest.mark.timing
def test_numpy_and_its_samples(parscope):
    script = ("import numpy; a = numpy.eye(700) + 1\n"
              "print([(a @ (a + 1)).sum() for _ in range(8)], numpy.linalg.solve(a, a[0])[0])")
    run = measure_same(parscope, "/usr/bin/python3", "-c", script, env=A_CORE_A_RANK)
    found = counts(run)
    assert found["cblas_dgemm"] == (8, 8 * 2 * 700**3)
    assert found["dgesv_"] == (1, 2 * 700**3 / 3 + 2 * 700**2)
    functions = run.table("functions", "--top", 0)
    assert not any(row["module"] == "libparscope.so" for row in functions)
    [product] = [row for row in functions if row["function"] == "cblas_dgemm"]
    assert product["total_s"] > 0.01
    callers = [row["caller"] for row in run.table("callgraph", "--top", 0) if row["callee"] == "cblas_dgemm"]
    assert callers and all("multiarray" in caller for caller in callers)


def test_threads_and_forked_children_count_for_themselves(parscope):
    script = ("import numpy, os, threading; a = numpy.ones((60, 60)); b = a + 1\n"
              "def work(): [a @ b for _ in range(200)]\n"
              "threads = [threading.Thread(target=work) for _ in range(3)]\n"
              "[thread.start() for thread in threads]; work(); [thread.join() for thread in threads]\n"
              "os.wait() if os.fork() else work()")
    run = parscope.measure("/usr/bin/python3", "-c", script, env=A_CORE_A_RANK)
    assert counts(run)["cblas_dgemm"] == (1000, 1000 * 2 * 60**3)
    threads = run.table("math", "--by", "thread", "--match", "cblas_dgemm")
    assert [row["calls"] for row in threads if row["thread"] != 0] == [200] * 3


def test_a_call_in_progress_is_active(parscope):
    run = parscope.start("/usr/bin/python3", "-c", "import numpy; a = numpy.ones((4000, 4000)); a @ (a + 1)",
                         env=REFERENCE)
    eventually(lambda: (run.path / "job").exists())
    [row] = eventually(lambda: run.table("math", "--match", "gemm"))
    assert (row["is_active"], row["calls"], row["gflops"]) == (True, 0, None)


def test_hpl_makes_the_operations_of_its_formula(parscope):
    shutil.copy(ROOT / "examples/hpcc/hpccinf.txt", parscope.folder)
    run = parscope.measure(*OPEN_MPI.launch(2, "hpcc"), env=A_CORE_A_RANK)
    results = dict(re.findall(r"^(\w+)=(.*)", (parscope.folder / "hpccoutf.txt").read_text(), re.MULTILINE))
    assert results["Success"] == "1"
    # The only other phase that uses BLAS multiplies, and then checks, square matrices of this order.
    order, other = int(results["HPL_N"]), int(results["DGEMM_N"])
    counted = sum(row["flops"] for row in run.table("math-sizes") if not row["m"] == row["n"] == other)
    assert counted == approx(2 * order**3 / 3 + 3 * order**2 / 2, rel=0.05)


def test_quantum_espresso_shows_its_rates(parscope):
    (parscope.folder / "silicon.in").write_text(SILICON)
    run = measure_and_compare(parscope, lambda output: re.findall(r"total energy +=.*", output),
                              "pw.x", "-in", "silicon.in")
    assert run.by("function", "math")["zgemm_"]["gflops"] > 0
    assert run.by("task", "math-tasks")["FFT"]["gflops"] > 0
    assert all(row["flops"] is not None for row in run.table("math"))
