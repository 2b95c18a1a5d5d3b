"""The table `arrays`: communication by the array that it sends from or receives into."""
import pytest

from toolchains import MPICH, OPEN_MPI, ROOT


def traffic(run, *options):
    """Bytes sent and received, by the array's name without its place."""
    found = {}
    for row in run.table("arrays", *options):
        name = row["name"].split(" (")[0]
        sent, received = found.get(name, (0, 0))
        found[name] = (sent + row["sent_bytes"], received + row["received_bytes"])
    return found


def totals(rows):
    return [sum(row[column] for row in rows) for column in ("sent_bytes", "received_bytes")]


def test_each_kind_of_call_is_counted_for_its_arrays(mpi, build, parscope):
    run = parscope.measure(*mpi.launch(2, build("arrays.c", mpi)))
    assert traffic(run, "--ranks", "0") == {
        "make_halo": (12000, 0), "make_ghosts": (0, 12000), "outbox": (307, 0), "inbox": (0, 395),
        "(stack)": (40, 40), "grid": (16000, 0), "other_grid": (0, 16000), "(other)": (64, 0),
        "make_first": (11, 0), "make_second": (13, 0), "given": (24, 0), "taken": (0, 26), "both": (50, 20),
        "put": (128, 0), "make_fetched": (0, 256), "make_late": (8, 0)}
    assert totals(run.table("arrays")) == totals(run.table("mpi"))

    rows = run.table("arrays", "--ranks", "1")
    [late] = [row for row in rows if row["name"].startswith("make_late (arrays.c:")]
    sites = run.table("sites", "--ranks", "1")
    [wait] = [row for row in sites if (row["function"], row["caller"]) == ("MPI_Wait", "late")]
    assert late["time_s"] >= wait["time_s"] > 0
    assert (late["kind"], late["transfers"]) == ("heap", 1)
    assert late["called_by"].startswith("late (arrays.c:")
    assert sum(row["time_s"] for row in rows) <= sum(row["time_s"] for row in run.table("mpi", "--ranks", "1"))


def test_with_heap_small_blocks_are_known_too(build, parscope):
    found = traffic(parscope.measure(*OPEN_MPI.launch(2, build("arrays.c", OPEN_MPI)), options=["--heap"]))
    assert found["make_small"] == (128, 0) and "(other)" not in found


def test_a_stripped_programs_static_arrays_are_one_row(build, parscope):
    found = traffic(parscope.measure(*OPEN_MPI.launch(2, build("arrays.c", OPEN_MPI, "-s"))), "--ranks", "0")
    assert found["(static data of arrays)"] == (16509, 16441)


@pytest.mark.quick
def test_fortrans_arrays_go_by_their_names(mpi, build, parscope):
    run = parscope.measure(*mpi.launch(2, build("arrays.f90", mpi)))
    assert traffic(run, "--ranks", "0") == {"mesh::density": (800, 0), "mesh::make_pressure": (0, 800),
                                            "/fields/": (88, 8), "history": (0, 80)}
    row = run.by("name", "memory")["mesh::make_pressure"]
    assert (row["allocations"], row["allocated_bytes"], row["live_bytes"]) == (2, 2_000_000, 0)


@pytest.mark.quick
def test_a_given_name_holds_until_the_memory_is_freed_or_named_again(build, parscope):
    run = parscope.measure(*MPICH.launch(1, build("named_arrays.c", MPICH, f"-I{ROOT}/include")))
    assert {name: sent for name, (sent, _) in traffic(run).items()} == {
        "make": 1 + 32 + 512, "velocity": 2, "field": 4 + 16, "halo": 8, "flags": 64, "lookup": 128, "table": 256,
        "inbox": 0}
    rows = run.by("name", "memory")
    assert {name: (row["live_bytes"], row["peak_bytes"]) for name, row in rows.items()
            if row["kind"] == "named" or name == "make"} == {
        "velocity": (30e6, 30e6), "field": (0, 19e6), "halo": (0, 1e6), "flags": (0, 100), "lookup": (1000, 1000),
        "make": (40e6, 20e6)}
    assert (rows["velocity"]["allocations"], rows["make"]["allocations"]) == (1, 2)
    for table in "arrays", "allocations":
        places = {row["name"]: (row["line"], row["called_by"]) for row in run.table(table)}
        assert [places[name] for name in ("velocity", "field", "halo", "lookup")] == [
            (12, "main (named_arrays.c:20)"), *[(12, "main (named_arrays.c:21)")] * 2, (None, None)]


@pytest.mark.quick
@pytest.mark.parametrize("program, ranks", [("every_collective.c", 3), ("one_sided.c", 2),
                                            ("threads_call_mpi_at_once.c", 2),
                                            ("persistent_and_cancelled_requests.c", 2)])
def test_the_bytes_add_up_to_those_of_the_calls(build, parscope, program, ranks):
    run = parscope.measure(*OPEN_MPI.launch(ranks, build(program, OPEN_MPI)))
    assert totals(run.table("arrays")) == totals(run.table("mpi")) != [0, 0]
