"""Calls, bytes and messages are exact. Each program's header gives the values."""
import collections

import pytest

from toolchains import SERIAL


def counts(run, rank, column="calls"):
    return {name: row[column] for name, row in run.by("function", "mpi", "--ranks", rank).items()}


def volumes(run, rank):
    """Bytes sent and received, for the functions that moved any."""
    rows = run.by("function", "mpi", "--ranks", rank)
    pairs = {name: (row["sent_bytes"] or 0, row["received_bytes"] or 0) for name, row in rows.items()}
    return {name: pair for name, pair in pairs.items() if pair != (0, 0)}


def messages(run):
    return {(row["from_rank"], row["to_rank"]): (row["messages"], row["size_bytes"]) for row in run.table("messages")}


def mpi_named(**values):
    return {f"MPI_{name}": value for name, value in values.items()}


FRAME = mpi_named(Init=1, Comm_rank=1, Finalize=1)


@pytest.fixture
def measure(parscope, build):
    def on(mpi, ranks, file, *flags):
        return parscope.measure(*mpi.launch(ranks, build(file, mpi, *flags)))

    return on


@pytest.mark.quick
def test_ignored_arguments_of_collectives_are_not_read(any_mpi, measure):
    run = measure(any_mpi, 2, "collectives_ignored_arguments.c")
    assert run.stdout == "ok\n"
    assert volumes(run, 0) == mpi_named(Allgather=(12, 12), Gatherv=(0, 20), Scatter=(16, 0), Alltoallv=(8, 12),
                                        Alltoallw=(24, 5), Alltoall=(8, 8))
    assert volumes(run, 1) == mpi_named(Allgather=(12, 12), Gatherv=(20, 0), Scatter=(0, 16), Alltoallv=(12, 8),
                                        Alltoallw=(5, 24), Alltoall=(8, 8))
    assert counts(run, 0) == counts(run, 1) == FRAME | dict.fromkeys(volumes(run, 0), 1)
    assert messages(run) == {}


@pytest.mark.quick
def test_wildcards_and_null_peers_count_what_arrived(any_mpi, measure):
    run = measure(any_mpi, 2, "wildcard_and_null_peers.c")
    assert run.stdout == "ok\n"
    assert counts(run, 0) == FRAME | mpi_named(Send=7, Sendrecv=1, Comm_set_errhandler=2, Error_class=1)
    assert counts(run, 1) == FRAME | mpi_named(Recv=3, Irecv=2, Waitany=2, Mprobe=1, Mrecv=1, Sendrecv=1, Get_count=2)
    assert volumes(run, 0) == mpi_named(Send=(400, 0))
    assert volumes(run, 1) == mpi_named(Recv=(0, 40), Irecv=(0, 200), Mrecv=(0, 160))
    assert messages(run) == {(0, 1): (5, 400)}


@pytest.mark.quick
def test_persistent_requests_count_at_each_start_and_cancelled_ones_never(any_mpi, measure):
    run = measure(any_mpi, 2, "persistent_and_cancelled_requests.c")
    assert run.stdout == "ok\n"
    for rank in (0, 1):
        assert counts(run, rank) == FRAME | mpi_named(
            Send_init=2, Recv_init=1, Startall=6, Start=8, Waitall=12, Irecv=1, Cancel=1, Wait=1, Isend=1, Recv=1,
            Request_free=4, Barrier=1, Test_cancelled=1)
        assert volumes(run, rank) == mpi_named(Startall=(1536, 1536), Start=(1024, 1024), Isend=(28, 0), Recv=(0, 28))
    assert messages(run) == {(0, 1): (11, 2588), (1, 0): (11, 2588)}


def test_threads_that_call_at_once_each_count_exactly(any_mpi, measure):
    run = measure(any_mpi, 2, "threads_call_mpi_at_once.c")
    assert run.stdout == "ok\n"
    for rank in (0, 1):
        assert counts(run, rank) == mpi_named(Init_thread=1, Comm_rank=1, Finalize=1, Isend=8000, Irecv=8004,
                                              Waitall=81, Send=4)
        assert volumes(run, rank) == mpi_named(Isend=(64000, 0), Send=(32, 0), Irecv=(0, 64032))
        by_thread = run.table("mpi", "--by", "thread", "--ranks", rank)
        for function, calls in mpi_named(Isend=[2000] * 4, Irecv=[2001] * 4, Waitall=[1, 20, 20, 20, 20]).items():
            assert sorted(row["calls"] for row in by_thread if row["function"] == function) == calls
    assert messages(run) == {(0, 1): (8004, 64032), (1, 0): (8004, 64032)}


def unlogged_calls(run):
    """Of the functions that move messages, by name without its prefix."""
    logged = collections.Counter(row["function"] for row in run.table("events", "--columns", "function"))
    rows = run.by("function", "mpi")
    return collections.Counter({name: rows[f"MPI_{name}"]["calls"] - logged[f"MPI_{name}"]
                                for name in ("Isend", "Irecv", "Send", "Waitall")})


# Five batches fit in a thread's ring and in the default budget, and a trace waits for the collector.
@pytest.mark.quick
@pytest.mark.parametrize("batches, options", [(5, []), (20, ["--trace"])], ids=["default", "trace"])
def test_messages_of_threads_that_call_at_once_are_all_matched(any_mpi, build, parscope, batches, options):
    program = build("threads_call_mpi_at_once.c", any_mpi, f"-DBATCHES={batches}")
    run = parscope.measure(*any_mpi.launch(2, program), options=options)
    assert messages(run)[0, 1][0] == 400 * batches + 4
    assert set(unlogged_calls(run).values()) == {0}
    assert not {"events_dropped", "unmatched_messages", "unnumbered_messages"} & set(run.by("name", "losses"))
    assert not run.by("function", "mpi")["MPI_Waitall"]["wait_estimated"]


# So many threads may keep the collector from the cores, and may spend the budget.
def test_a_threads_message_is_unmatched_only_if_its_other_side_is_not_logged(any_mpi, measure):
    run = measure(any_mpi, 2, "threads_call_mpi_at_once.c")
    losses = collections.Counter({name: row["count"] for name, row in run.by("name", "losses").items()})
    unlogged = unlogged_calls(run)
    assert min(unlogged.values()) >= 0 and (unlogged.total() > 0 or not losses["events_dropped"])
    assert losses["unmatched_messages"] <= unlogged["Isend"] + unlogged["Send"] + 100 * unlogged["Waitall"]
    assert losses["unnumbered_messages"] == 0
    assert run.by("function", "mpi")["MPI_Waitall"]["wait_estimated"] or not unlogged["Waitall"]


def test_an_mpi_that_a_plug_in_brings_is_found(any_mpi, build, parscope):
    plug_in = build("mpi_loaded_with_rtld_local.c", any_mpi, "-DPLUGIN", "-shared", "-fPIC", name="libring.so")
    program = build("mpi_loaded_with_rtld_local.c", SERIAL, f"-Wl,--enable-new-dtags,-rpath,{plug_in.parent}")
    run = parscope.measure(*any_mpi.launch(2, program))
    assert run.stdout == "ok\n"
    for rank in (0, 1):
        assert counts(run, rank) == FRAME | mpi_named(Sendrecv=5)
        assert volumes(run, rank) == mpi_named(Sendrecv=(160, 160))
    assert {row["caller"] for row in run.table("sites")} == {"run_ring"}


@pytest.mark.quick
def test_the_helper_calls_of_mpi_f08_are_not_the_programs(mpi, measure):
    run = measure(mpi, 2, "fortran_f08_ring.f90")
    assert run.stdout == "ok\n"
    for rank in (0, 1):
        assert counts(run, rank) == FRAME | mpi_named(Irecv=10, Isend=10, Waitall=10, Sendrecv=1, Allreduce=1,
                                                      Barrier=2, Get_count=1)
        assert volumes(run, rank) == mpi_named(Isend=(8000, 0), Irecv=(0, 8000), Sendrecv=(400, 400), Allreduce=(8, 8))
    assert {row["caller"] for row in run.table("sites")} == {"f08_ring"}


@pytest.mark.parametrize("binding", ["MPIF_H", "USE_MPI", "USE_MPI_F08"])
def test_each_fortran_binding_counts_once_at_the_programs_line(mpi, measure, binding):
    run = measure(mpi, 2, "bindings.F90", f"-D{binding}", "-fallow-argument-mismatch")
    assert counts(run, 1) == FRAME | mpi_named(Wtime=2, Comm_size=5, Type_contiguous=1, Type_commit=1, Type_free=1,
                                               Irecv=3, Isend=3, Waitall=3, Allreduce=1, Alltoallv=1)
    assert volumes(run, 1) == mpi_named(Isend=(36, 0), Irecv=(0, 36), Allreduce=(4, 4), Alltoallv=(8, 8))
    assert sorted(site["calls"] for site in run.table("sites", "--match", "MPI_Comm_size", "--ranks", 1)) == [2, 3]
    sites = run.table("sites")
    assert {site["caller"] for site in sites} == {"bindings"}
    # gfortran's own line table puts some of the other calls on the program's first line.
    for site in (site for site in sites if site["sent_bytes"] or site["received_bytes"]):
        with open(site["file"]) as source:
            lines = source.readlines()
        assert site["function"] in lines[site["line"] - 2] + lines[site["line"] - 1]


# Bytes sent and received by ranks 0, 1 and 2.
COLLECTIVES = {
    "Bcast": [(0, 8), (16, 0), (0, 8)],
    "Gather": [(8, 0), (0, 16), (8, 0)],
    "Gatherv": [(4, 0), (0, 16), (12, 0)],
    "Scatter": [(0, 8), (16, 0), (0, 8)],
    "Scatterv": [(0, 4), (16, 0), (0, 12)],
    "Allgather": [(16, 16)] * 3,
    "Allgatherv": [(8, 20), (16, 16), (24, 12)],
    "Alltoall": [(16, 16)] * 3,
    "Alltoallv": [(8, 20), (16, 16), (24, 12)],
    "Alltoallw": [(8, 20), (16, 16), (24, 12)],
    "Reduce": [(8, 0), (0, 8), (8, 0)],
    "Allreduce": [(8, 8)] * 3,
    "Reduce_scatter": [(20, 4), (16, 8), (12, 12)],
    "Reduce_scatter_block": [(16, 8)] * 3,
    "Scan": [(8, 0), (8, 8), (0, 8)],
    "Exscan": [(8, 0), (8, 8), (0, 8)],
    "Neighbor_allgather": [(8, 8), (16, 16), (8, 8)],
    "Neighbor_allgatherv": [(4, 8), (16, 16), (12, 8)],
    "Neighbor_alltoall": [(8, 8), (16, 16), (8, 8)],
    "Neighbor_alltoallv": [(4, 8), (16, 16), (12, 8)],
    "Neighbor_alltoallw": [(4, 8), (16, 16), (12, 8)],
}
FORMS = {"BLOCKING": lambda name: f"MPI_{name}", "IMMEDIATE": lambda name: f"MPI_I{name.lower()}",
         "LARGE": lambda name: f"MPI_{name}_c"}


def expect_collectives(run, form):
    for rank in range(3):
        assert volumes(run, rank) == {FORMS[form](name): pairs[rank] for name, pairs in COLLECTIVES.items()}


@pytest.mark.quick
@pytest.mark.parametrize("form", ["BLOCKING", "IMMEDIATE"])
def test_every_collective_counts_what_goes_to_and_from_other_ranks(any_mpi, measure, form):
    expect_collectives(measure(any_mpi, 3, "every_collective.c", f"-DFORM={form}"), form)


def test_large_count_collectives_count_alike(mpi_4, measure):
    expect_collectives(measure(mpi_4, 3, "every_collective.c", "-DFORM=LARGE"), "LARGE")


def test_persistent_collectives_count_when_they_start(mpi_4, measure):
    run = measure(mpi_4, 3, "every_collective.c", "-DFORM=PERSISTENT")
    for rank in range(3):
        assert volumes(run, rank) == {"MPI_Start": tuple(map(sum, zip(*(row[rank] for row in COLLECTIVES.values()))))}


def test_sessions_exchanges_and_partitions_are_counted(mpi_4, measure):
    run = measure(mpi_4, 2, "mpi_4_calls.c")
    both = mpi_named(Isendrecv=(40, 40), Isendrecv_replace=(24, 24), Sendrecv_c=(12, 12))
    assert volumes(run, 0) == both | mpi_named(Start=(32, 0))
    assert volumes(run, 1) == both | mpi_named(Start=(0, 32))
    assert messages(run) == {(0, 1): (4, 108), (1, 0): (3, 76)}
    assert run.summary()["mpi_span_s"] > 0
    assert [row["count"] for row in run.table("losses") if "MPI_Isendrecv" in row["what"] + row["why"]] == [4]


@pytest.mark.quick
def test_one_sided_calls_count_at_the_origin(any_mpi, measure):
    run = measure(any_mpi, 2, "one_sided.c")
    assert volumes(run, 0) == mpi_named(Put=(4, 0), Get=(0, 8), Accumulate=(12, 0), Get_accumulate=(0, 16),
                                        Fetch_and_op=(4, 4), Compare_and_swap=(8, 4), Rput=(20, 0), Rget=(0, 24))
    assert volumes(run, 1) == {}
    assert counts(run, 1) == FRAME | mpi_named(Win_allocate=1, Win_fence=2, Win_free=1)


@pytest.mark.quick
def test_peers_are_the_worlds_ranks_in_any_communicator(any_mpi, measure):
    run = measure(any_mpi, 3, "communicators.c")
    assert messages(run) == {(2, 0): (1, 4), (2, 1): (1, 8), (0, 2): (1, 12), (1, 2): (1, 16)}
    assert [volumes(run, rank).get("MPI_Bcast") for rank in range(3)] == [None, (20, 0), (0, 20)]


def test_sizes_follow_a_reused_datatype_and_pass_32_bits(mpi, measure):
    run = measure(mpi, 2, "datatypes.c")
    total = 12 + 40 + (4100 << 20)
    assert (volumes(run, 0), volumes(run, 1)) == (mpi_named(Send=(total, 0)), mpi_named(Recv=(0, total)))
    assert sorted(row["up_to_bytes"] for row in run.table("sizes", "--match", "MPI_Send")) == [16, 64, 8 << 30]


def test_a_receive_that_fails_counts_no_data_and_spoils_no_other(any_mpi, measure):
    run = measure(any_mpi, 2, "failed_requests.c")
    assert volumes(run, 0) == mpi_named(Send=(160, 0))
    assert volumes(run, 1) == mpi_named(Irecv=(0, 96))


@pytest.mark.timing
def test_polls_are_counted_exactly_and_the_work_between_them_is_not_theirs(any_mpi, measure):
    run = measure(any_mpi, 2, "polls.c")
    own = dict(line.split() for line in run.stdout.splitlines())
    not_computing_s = float(own.pop("not_computing_s"))
    assert {name: str(calls) for name, calls in counts(run, 1).items() if name in own} == own
    assert volumes(run, 1) == mpi_named(Irecv=(0, 80), Imrecv=(0, 16))
    assert 0 < counts(run, 1, "time_s")["MPI_Iprobe"] <= 1.01 * not_computing_s


def test_calls_from_callbacks_are_the_programs(any_mpi, measure):
    run = measure(any_mpi, 1, "callbacks.cpp", "-DOMPI_SKIP_MPICXX", "-DMPICH_SKIP_MPICXX")
    assert counts(run, 0) == mpi_named(
        Init=1, Finalize=1, Op_create=1, Reduce_local=1, Type_size=1, Op_free=1, Comm_create_keyval=1, Comm_set_attr=1,
        Comm_delete_attr=1, Comm_size=1, Comm_create_errhandler=1, Comm_set_errhandler=1, Send=3, Error_class=3,
        Barrier=3)


def test_the_librarys_own_calls_are_not_the_programs(any_mpi, measure):
    run = measure(any_mpi, 2, "mpi_file.c")
    assert counts(run, 0) == FRAME | mpi_named(File_open=1, File_write_at_all=1, File_close=1)
    assert messages(run) == {}


@pytest.mark.parametrize("options, environment", [([], {}), (["--trace"], {}), ([], {"PARSCOPE_CLOCK": "system"})],
                         ids=["budget", "trace", "system-clock"])
def test_counts_stay_exact_beyond_the_logs_budget(mpi, build, parscope, options, environment):
    run = parscope.measure(*mpi.launch(1, build("to_itself.c", mpi), 300_000), options=options, env=environment)
    assert counts(run, 0) == mpi_named(Init=1, Finalize=1, Irecv=300_000, Isend=300_000, Waitall=300_000)
    assert messages(run) == {(0, 0): (300_000, 2_400_000)}
    summary = run.summary()
    assert 0 < counts(run, 0, "time_s")["MPI_Waitall"] < summary["mpi_span_s"]
