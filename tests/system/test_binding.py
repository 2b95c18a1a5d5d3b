"""The loader answers as it would without parscope, and each call reaches the definition that it would have reached."""
import pytest

from toolchains import CONDA, MPICH, OPEN_MPI, ROOT, SERIAL

SHARED = ("-shared", "-fPIC")


def calls_of(run):
    return {name: row["calls"] for name, row in run.by("function", "mpi").items()}


@pytest.mark.quick
def test_a_serial_program_finds_no_function_of_mpi_nvtx_or_mpe(build, parscope):
    run = parscope.as_bare(build("looks_for_functions.c"))
    assert "found" not in run.stdout and "weak: 0 0 0\nweak: 0 0\n" in run.stdout
    assert run.table("mpi") == []


@pytest.mark.quick
def test_a_program_finds_just_what_its_mpi_has_and_every_pointer_is_measured(any_mpi, build, parscope):
    run = parscope.as_bare(*any_mpi.launch(1, build("looks_for_functions.c", any_mpi, "-DWITH_MPI")))
    assert "sum 1" in run.stdout
    assert any_mpi.standard == 5 or "MPI_Comm_delete_attr+0x" in run.stdout  # MPICH 5 leaves that function by a jump
    calls = calls_of(run)
    assert calls["MPI_Barrier"] == 3
    assert calls.get("MPI_Allreduce", 0) + calls.get("MPI_Allreduce_c", 0) == 1


@pytest.fixture
def plug_in(build):
    return lambda mpi: build("mpi_in_plug_ins.c", mpi, "-DPLUG_IN", *SHARED, name="real.so")


# Open MPI makes its names global as it starts, so a stand-in cannot be bound lazily after that.
@pytest.mark.parametrize("mode, order", [("lazy", 1), ("now", 1), ("now", -1), ("deep", -1)])
def test_a_stand_in_and_a_real_mpi_each_keep_their_plug_in(mpi, build, parscope, plug_in, order, mode):
    stand_in = build("mpi_in_plug_ins.c", SERIAL, "-DSTAND_IN", *SHARED, name="libserial.so")
    serial = build("mpi_in_plug_ins.c", SERIAL, "-DPLUG_IN", "-DSERIAL", *SHARED, stand_in, name="serial.so")
    run = parscope.as_bare(*mpi.launch(1, build("mpi_in_plug_ins.c"), mode, *[serial, plug_in(mpi)][::order]))
    assert "sum 3211, weak 0" in run.stdout and "sum 1," in run.stdout
    assert calls_of(run) == {"MPI_Init": 1, "MPI_Allreduce": 1, "MPI_Finalize": 1}
    assert run.summary()["mpi_s"] is not None


def test_of_two_real_mpis_the_first_to_start_is_measured_and_the_other_is_reported(build, parscope, plug_in):
    run = parscope.as_bare(build("mpi_in_plug_ins.c"), "deep", plug_in(MPICH), plug_in(OPEN_MPI))
    assert run.stdout.count("sum 1,") == 2
    assert calls_of(run) == {"MPI_Init": 1, "MPI_Allreduce": 1, "MPI_Finalize": 1}
    assert "second MPI" in run.by("what", "losses")["some MPI calls"]["why"]


def test_an_mpi_that_a_program_built_for_gprof_loads_later_is_measured(build, parscope, plug_in):
    run = parscope.as_bare(*MPICH.launch(1, build("mpi_in_plug_ins.c", SERIAL, "-pg"), "lazy", plug_in(MPICH)))
    assert calls_of(run)["MPI_Allreduce"] == 1


def test_a_tool_that_finds_mpi_by_dlsym_still_works_and_the_site_is_the_programs(mpi, build, parscope):
    tool = build("next_tool.c", mpi, *SHARED, name="libtool.so")
    run = parscope.measure(*mpi.launch(2, build("ring.c", mpi)), env={"LD_PRELOAD": str(tool)})
    assert run.stderr.count("barrier\n") == 2
    assert [(row["caller"], row["calls"]) for row in run.table("sites", "--match", "MPI_Barrier")] == [("main", 2)]


@pytest.mark.quick
def test_mpi_and_blas_are_measured_through_ctypes(parscope):
    script = """import ctypes as c
mpi, blas = c.CDLL("libmpich.so.12"), c.CDLL("libblas.so.3")
mpi.MPI_Init(None, None)
mpi.MPI_Barrier(0x44000000)
blas.cblas_ddot.restype = c.c_double
x = (c.c_double * 3)(1, 2, 3)
print([blas.cblas_ddot(3, x, 1, x, 1) for _ in range(5)], hasattr(mpi, "MPI_Abi_get_version"))
mpi.MPI_Finalize()"""
    run = parscope.as_bare("/usr/bin/python3", "-c", script)
    assert calls_of(run) == {"MPI_Init": 1, "MPI_Barrier": 1, "MPI_Finalize": 1}
    assert [(row["function"], row["calls"]) for row in run.table("math")] == [("cblas_ddot", 5)]


def test_mpi4py_4_falls_back_where_open_mpi_5_lacks_a_function(parscope):
    tools = CONDA / "openmpi/bin"
    if not list(CONDA.glob("openmpi/lib/python*/site-packages/mpi4py")):
        pytest.skip("mpi4py 4 is not installed; scripts/test installs it where there is micromamba")
    script = ROOT / "tests/cases/mpi4py_everyday_calls.py"
    run = parscope.as_bare(tools / "mpirun", "-np", "2", tools / "python", script)
    assert run.stdout == "[1, 2, 2, 1, [1, 1], 101]\n"
    assert calls_of(run)["MPI_Allreduce"] == 2


DOT_BY_CTYPES = """import ctypes as c, sys
blas = c.CDLL(sys.argv[1])
blas.ddot_.restype = c.c_double
x, n, step = (c.c_double * 3)(1, 2, 3), c.byref(c.c_int(3)), c.byref(c.c_int(1))
print(blas.ddot_(n, x, step, x, step))"""


def test_a_blas_that_dispatches_to_another_is_counted_once_and_logs_only_the_programs_calls(build, parscope):
    run = parscope.as_bare("/usr/bin/python3", "-c", DOT_BY_CTYPES, build("dispatching_blas.c", SERIAL, *SHARED))
    assert sorted(run.stdout.split()) == ["14.0", "ddot_"]
    assert [(row["function"], row["calls"]) for row in run.table("math")] == [("ddot_", 1)]
    assert "math_not_counted" not in run.by("name", "losses")


def test_a_library_without_start_up_code_that_was_never_wrapped_is_reported(build, parscope):
    library = build("dispatching_blas.c", SERIAL, *SHARED, "-nostartfiles")
    run = parscope.measure("/usr/bin/python3", "-c", f"import ctypes; ctypes.CDLL('{library}').daxpy_()")
    assert "math_not_counted" in run.by("name", "losses")
