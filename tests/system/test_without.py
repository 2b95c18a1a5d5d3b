"""`--without` leaves a probe off: what it would have measured is unknown, and the rest is as ever."""
import pytest

from toolchains import MPICH, OPEN_MPI, ROOT

TABLES = {"mpi": "mpi", "sampler": "functions", "io": "files", "blocking": "blocked", "heap": "allocations",
          "math": "math", "openmp": "openmp", "regions": "regions"}
NULLS = {"mpi": ["mpi_s", "wait_s", "compute_s"], "io": ["io_s", "file_system_s"],
         "blocking": ["blocked_s", "queued_s"]}


@pytest.fixture
def job(build):
    program = build("uses_each_probe.c", MPICH, "-fopenmp", f"-I{ROOT}/include", "-lopenblas")
    return ["env", "OPENBLAS_NUM_THREADS=1", *MPICH.launch(1, program)]


@pytest.mark.quick
@pytest.mark.parametrize("probes", [["mpi", "math"], ["sampler", "io", "openmp"], ["blocking", "heap", "regions"]],
                         ids="-".join)
def test_probes_that_are_left_off_give_nothing_and_the_others_all(parscope, job, probes):
    run = parscope.measure(*job, options=["--without", ",".join(probes[:-1]), f"--without={probes[-1]}"])
    assert run.stdout == "32\n"
    assert {probe for probe, table in TABLES.items() if run.table(table) == []} == set(probes)
    summary, losses = run.summary(), run.by("name", "losses")
    for probe in probes:
        assert [column for column in NULLS.get(probe, []) if summary[column] is not None] == []
        assert f"--without {probe}" in parscope("report", run.path, "--table", TABLES[probe]).stdout
        assert f"(--without {probe})" in losses[f"left_off:{probe}"]["what"]
    assert f"(--without {probes[0]})" in " ".join(run.stderr.split()) and "unseen_mpi" not in losses
    assert run.by("name", "parameters")["--without"]["value"] == ",".join(probes)
    if "io" in probes:
        written = run.by("function", "mpi-io")["MPI_File_write"]
        assert (written["data_bytes"], written["written_bytes"], written["file_system_s"]) == (8, None, None)


@pytest.mark.quick
def test_a_mistake_is_refused_before_the_command_runs(parscope):
    for options, words in [(["--without", "math,maht"], "probe 'maht'"), (["--without", ","], "needs a probe"),
                           (["--without", "heap", "--heap"], "takes no --heap"),
                           (["--without", "sampler", "--rate", "100"], "no --rate")]:
        result = parscope("run", *options, "echo", "ran", check=False)
        assert result.returncode != 0 and result.stdout == "" and words in result.stderr


@pytest.mark.quick
def test_help_and_completion_name_the_probes(parscope):
    help_text = parscope("run", "--help").stdout
    lines = parscope("--complete", "run", "--without", "io,").stdout.splitlines()
    offered = [line.partition("\t")[0] for line in lines]
    for probe in TABLES:
        assert f" {probe} " in help_text and (f"io,{probe}" in offered) == (probe != "io")


def test_a_program_that_only_asks_whether_mpi_has_started_hides_no_calls(parscope):
    (parscope.folder / "asks.c").write_text("#include <mpi.h>\nint main(void) { int flag; MPI_Initialized(&flag); }")
    parscope.bare(OPEN_MPI.cc, "asks.c", "-o", "asks")
    for program, is_unseen in ("./asks", False), ("sleep", True):
        run = parscope.measure(*OPEN_MPI.launch(1, program, 0.2))
        assert ("unseen_mpi" in run.by("name", "losses")) == is_unseen
