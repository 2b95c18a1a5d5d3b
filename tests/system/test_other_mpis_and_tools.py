"""Programs whose MPI is unknown, absent or Python's, or that use another tool at the same time."""
import pytest

from toolchains import OPEN_MPI, ROOT, SERIAL


@pytest.mark.quick
@pytest.mark.parametrize("kind", ["-DSTUB", "-DPROFILING"])
def test_under_an_unknown_mpi_the_program_runs_and_the_summary_says_so(build, parscope, kind):
    library = build("unknown_mpi.c", SERIAL, "-DLIBRARY", kind, "-shared", "-fPIC", name="libmpi.so")
    run = parscope.measure(build("unknown_mpi.c", SERIAL, library))
    assert run.stdout == "ok\n"
    assert "MPI" in run.stderr and "not measured" in run.stderr.lower()
    assert run.table("mpi") == []
    assert run.summary()["mpi_s"] is None
    assert any("MPI" in row["what"] + row["why"] for row in run.table("losses"))


@pytest.mark.quick
def test_a_preloaded_tool_still_works_and_its_calls_are_not_the_programs(any_mpi, build, parscope):
    tool = build("other_tool.c", any_mpi, "-shared", "-fPIC", name="libtool.so")
    run = parscope.measure(*any_mpi.launch(2, build("ring.c", any_mpi)), env={"LD_PRELOAD": str(tool)})
    assert run.stdout == "the tool saw 2 barriers\nok\n"
    assert {name: row["calls"] for name, row in run.by("function", "mpi").items()} == {
        "MPI_Init": 2, "MPI_Comm_rank": 2, "MPI_Comm_size": 2, "MPI_Sendrecv_replace": 22, "MPI_Barrier": 2,
        "MPI_Finalize": 2}


def test_a_tool_that_is_linked_in_still_works(mpi, build, parscope):
    run = parscope.measure(*mpi.launch(2, build("ring.c", mpi, ROOT / "tests/programs/other_tool.c")))
    assert run.stdout == "the tool saw 2 barriers\nok\n"
    rows = run.by("function", "mpi")
    assert [rows[name]["calls"] for name in ("MPI_Barrier", "MPI_Finalize")] == [2, 2]


@pytest.mark.quick
def test_mpi4py_counts_once(parscope):
    run = parscope.measure(*OPEN_MPI.launch(2, "/usr/bin/python3", ROOT / "tests/programs/sums.py"))
    assert run.stdout == "9900.0 ['rank 0', 'rank 1']\n"
    rows = run.by("function", "mpi")
    moved = {name: (rows[name]["calls"], rows[name]["sent_bytes"] or 0, rows[name]["received_bytes"] or 0)
             for name in ("MPI_Send", "MPI_Recv", "MPI_Allreduce")}
    assert moved == {"MPI_Send": (3, 2400, 0), "MPI_Recv": (3, 0, 2400), "MPI_Allreduce": (2, 1600, 1600)}
    assert rows["MPI_Finalize"]["calls"] == 2
    assert run.summary()["ranks"] == 2
