"""The example solver is right, with and without parscope, and its annotations reach the tables."""
import os
import subprocess
from collections import Counter

import pytest
from pytest import approx

from test_applications import A_CORE_A_RANK
from toolchains import BUILD, DEBIAN_MPIS, ROOT

ORDER, BLOCK, BLOCKS = 650, 100, 7


@pytest.fixture(scope="module", params=DEBIAN_MPIS, ids=lambda mpi: mpi.name)
def solver(request, tmp_path_factory):
    """`solver(ranks, *arguments)` is the command line."""
    folder = tmp_path_factory.mktemp("solver")
    subprocess.run(["make", "-f", ROOT / "examples/solver/Makefile", f"MPIFORT={request.param.fortran}",
                    "FFLAGS=-g -fcheck=bounds"], cwd=folder, check=True, capture_output=True,
                   env={**os.environ, "PATH": f"{BUILD}/bin:{os.environ['PATH']}"})
    return lambda ranks, *arguments: request.param.launch(ranks, folder / "solver", *arguments)


def test_it_runs_alone_and_refuses_what_is_no_size(parscope, solver):
    assert parscope.bare(*solver(3, 150, 100), env=A_CORE_A_RANK).stdout.endswith("passed\n")
    assert list(parscope.folder.iterdir()) == []
    refused = parscope.bare(*solver(1, "-5"), check=False)
    assert refused.returncode != 0 and '"-5" is no size' in refused.stderr


@pytest.mark.quick
def test_its_work_is_in_the_tables(parscope, solver):
    run = parscope.measure(*solver(2, ORDER, BLOCK), env=A_CORE_A_RANK)
    assert run.stdout.endswith("passed\n")
    math = run.by("function", "math")
    assert math["dpotrf_"]["calls"] == BLOCKS
    assert sum(math[name]["flops"] for name in ("dpotrf_", "dtrsm_", "dsyrk_", "dgemm_")) == approx(ORDER**3 / 3)
    assert run.by("function", "mpi")["MPI_File_write_at_all"]["calls"] == 2 * 4

    elements = sum((ORDER - first) * min(BLOCK, ORDER - first) for first in range(0, ORDER, BLOCK))
    for assembly in (math["assembly"], run.by("task", "math-tasks")["assembly"]):
        assert (assembly["calls"], assembly["flops"]) == (BLOCKS, 8 * elements)
        assert assembly["gflops"] > 0 and assembly["latest_gflops"] > 0
    regions = {row["name"]: row for row in run.table("regions")}
    assert (regions["update panel"]["calls"], regions["update panel"]["colour"]) == (21, "seagreen")
    assert regions["broadcast"]["role"] == "internal" and regions["factor"]["link"].startswith("https:")
    assert [row["text"] for row in run.table("marks")] == ["assembled", "factored", "solved", "checked"]
    assert [row["done"] / row["total"] for row in run.table("progress")] == [1, 1, 1]
    assert Counter((row["name"], row["state"]) for row in run.table("blocks")) == {
        ("A", "factored"): 28, ("b", "checked"): BLOCKS, ("x", "solved"): BLOCKS}
    assert run.by("name", "parameters", "--match", "block size")["block size"]["value"] == str(BLOCK)
    assert run.by("name", "arrays")["pivot panel"]["sent_bytes"] == 8 * elements
    assert run.by("path", "files")[str(parscope.folder / "solver.matrix")]["written_bytes"] == 8 * elements
    assert not any(row["module"] == "libparscope.so" for row in run.table("functions"))


@pytest.mark.timing
def test_stacks_are_whole_in_the_assembly_of_openblas(parscope, solver):
    run = parscope.measure(*solver(1, 2500), env=A_CORE_A_RANK, options=["--rate", 2000])
    in_blas = [row for row in run.table("functions") if "blas" in (row["module"] or "")]
    cut = [row for row in run.table("callgraph") if row["caller"] == "(cut stack)" and "blas" in row["callee_module"]]
    assert sum(row["self_s"] for row in in_blas) > 20 * sum(row["total_s"] for row in cut)
