"""MPE's logs and LAM/MPI's traces of the programs in tests/recordings, whose answers are known."""
import struct

import pytest

from recordings import RECORDINGS, imported, omissions, oversized, refusal, written
from toolchains import OPEN_MPI

MERGED = RECORDINGS / "exchange.clog2"
OF_RANKS = [RECORDINGS / f"exchange-rank{rank}.clog2" for rank in range(3)]
TRACE = RECORDINGS / "exchange.lamtr"
MESSAGES = {(0, 1): (7, 2400 + 120 + 9), (1, 2): (6, 120 + 3 + 32), (2, 0): (4, 120 + 5),
            (1, 0): (3, 144), (2, 1): (5, 144 + 32), (0, 2): (3, 144)}


def messages(run):
    return {(row["from_rank"], row["to_rank"]): (row["messages"], row["size_bytes"]) for row in run.table("messages")}


def volumes(run):
    rows = run.table("mpi", "--top", "0")
    return {row["function"]: (row["calls"], row["sent_bytes"], row["received_bytes"]) for row in rows}


def waited(run, rank, function, cause):
    return sum(row["wait_s"] for row in run.table("waits", "--top", "0")
               if (row["rank"], row["function"], row["cause_rank"]) == (rank, function, cause))


def lam_records(trace):
    """Its world, and its records as (process id, list, bytes)."""
    start = 8 + 16 * struct.unpack_from(">i", trace, 4)[0]
    world, records = trace[:start], []
    while start < len(trace):
        _, pid, kind, _, _, first, second = struct.unpack_from(">7i", trace, start)
        size = {-2: 16 + 16 * (first + second), -3: first}.get(kind) or \
            16 + [40, 8, 48, 48, 48, 8, 8, 32, 16, 0, 132][second]
        records.append((pid, kind, trace[start:start + 16 + size]))
        start += 16 + size
    return world, records


@pytest.mark.quick
@pytest.mark.parametrize("paths", [[MERGED], OF_RANKS, [TRACE]], ids=["big-endian", "little-endian", "lam"])
def test_calls_messages_and_delays_are_those_of_the_program(parscope, paths):
    run = imported(parscope, *paths)
    assert run.summary()["ranks"] == 3
    assert messages(run) == MESSAGES
    expected = {"MPI_Send": (6, 2417, 0), "MPI_Recv": (6, 0, 2417), "MPI_Isend": (9, 360, 0), "MPI_Irecv": (9, 0, 360),
                "MPI_Sendrecv": (9, 432, 432), "MPI_Waitall": (9, 0, 0)}
    found = volumes(run)
    assert {name: found[name] for name in expected} == expected
    assert (found["MPI_Startall"][:2], found["MPI_Wait"][0]) == ((4, 64), 8)
    assert waited(run, 1, "MPI_Recv", 0) == pytest.approx(0.15, abs=0.01)
    assert waited(run, 0, "MPI_Allreduce", 2) == pytest.approx(0.15, abs=0.01)


@pytest.mark.quick
def test_mpes_states_colours_and_events_are_kept(parscope):
    run = imported(parscope, MERGED)
    states = {row["path"]: (row["calls"], row["colour"]) for row in run.table("regions") if "CLOG" not in row["name"]}
    assert sorted(states.values()) == [(9, "#7f7f7f"), (9, "lightblue")]
    assert [row["depth"] for row in run.table("regions") if row["name"] == "ring"] == [1]
    assert [(row["rank"], row["text"]) for row in run.table("marks")] == \
        [(0, f"done: round {number} of three, 0.5") for number in range(3)]
    # MPE logs neither the root nor the size.
    broadcast = run.by("function", "mpi")["MPI_Bcast"]
    assert (broadcast["calls"], broadcast["wait_s"], broadcast["sent_bytes"]) == (9, None, None)


def test_both_byte_orders_give_the_same_times(parscope):
    merged, apart = (imported(parscope, *paths).by("function", "mpi") for paths in ([MERGED], OF_RANKS))
    for name in ("MPI_Recv", "MPI_Allreduce", "MPI_Waitall"):
        assert apart[name]["wait_s"] == pytest.approx(merged[name]["wait_s"], abs=1e-6)


def test_states_that_overlap_keep_their_times(parscope):
    """The ends of `ring` and `round` change places."""
    ring, turn = (struct.pack(">ii", 5, event) for event in (603, 601))
    swapped = turn.join(part.replace(turn, ring) for part in MERGED.read_bytes().split(ring))
    before, after = (imported(parscope, path) for path in (MERGED, written(parscope, "swapped", swapped)))

    def total(run, name):
        return sum(row["total_s"] for row in run.table("regions") if row["name"] == name)

    assert total(after, "ring") == pytest.approx(total(before, "round") - total(after, "round") + total(before, "ring"))
    assert omissions(after)["states that overlap"] == 9


def test_some_ranks_own_logs_are_enough_with_that_of_rank_0(parscope):
    run = imported(parscope, *OF_RANKS[:2])
    assert omissions(run)["the logs of some ranks"] == 1
    assert waited(run, 1, "MPI_Recv", 0) == pytest.approx(0.15, abs=0.01)
    assert "only rank 0" in refusal(parscope, *OF_RANKS[1:])


@pytest.mark.quick
def test_bad_logs_are_refused(parscope):
    whole = MERGED.read_bytes()
    for length in (10, 1024, 1024 + 2048, 9000, len(whole) - 1):
        assert "is cut short" in refusal(parscope, written(parscope, "cut", whole[:length]))
    assert "version 2.44" in refusal(parscope, written(parscope, "old", whole.replace(b"02.44", b"02.10")))
    assert "is damaged" in refusal(parscope, written(parscope, "bad", whole[:5000] + b"\xff" * 500 + whole[5500:]))
    assert "by itself" in refusal(parscope, MERGED, OF_RANKS[0])
    assert "twice" in refusal(parscope, OF_RANKS[0], written(parscope, "copy", OF_RANKS[0].read_bytes()))
    other = bytearray(OF_RANKS[1].read_bytes())
    other[1024 + 32 + 24 + 16] ^= 1  # the name of its world, in its second record
    assert "several jobs" in refusal(parscope, OF_RANKS[0], written(parscope, "other", other))


@pytest.mark.quick
def test_every_kind_of_call_counts_as_when_it_is_measured(parscope):
    parscope.bare(OPEN_MPI.cc, RECORDINGS / "every_kind.c", "-o", "every_kind")
    measured = parscope.measure(*OPEN_MPI.launch(3, "./every_kind"))
    trace, log = (imported(parscope, RECORDINGS / f"every_kind.{ending}") for ending in ("lamtr", "clog2"))
    assert messages(trace) == messages(log) == messages(measured)
    expected, traced, logged = volumes(measured), volumes(trace), volumes(log)
    assert traced.pop("MPI_Gatherv") == (3, None, None)
    assert traced.pop("MPI_Startall") == expected["MPI_Start"]
    assert traced.pop("MPI_Test")[0] == 3  # LAM leaves out those that fail
    assert len(traced) == 23 and traced == {name: expected[name] for name in traced}
    del logged["MPI_Test"]
    assert {name: row[0] for name, row in logged.items()} == {name: expected[name][0] for name in logged}


def test_lams_blocked_and_system_times_are_its_own(parscope):
    run = imported(parscope, TRACE)
    calls = [struct.unpack_from(">i4x4i", record, 24) for _, kind, record in lam_records(TRACE.read_bytes())[1]
             if kind == 0 and len(record) == 80]
    rows = run.by("function", "mpi")
    for name, number in (("MPI_Recv", 85), ("MPI_Allreduce", 8), ("MPI_Isend", 76)):
        own = [call for call in calls if call[1:3] == (number, 0)]
        assert rows[name]["system_s"] == pytest.approx(sum(call[3] for call in own) / 1e6, abs=1e-8)
        assert rows[name]["blocked_s"] == pytest.approx(sum(call[4] for call in own) / 1e6, abs=1e-8)
    assert rows["MPI_Recv"]["blocked_s"] == pytest.approx(0.15, abs=0.01)
    assert [(row["colour"], row["calls"]) for row in run.table("regions")] == [("#ff8000", 9)]
    assert [row["text"] for row in run.table("marks")] == ["done", "done", "last"]


def test_a_trace_that_has_lost_its_beginning_is_paired_from_its_end(parscope):
    """Rank 0 lacks the first round, so rank 1's first receive has no send."""
    world, records = lam_records(TRACE.read_bytes())
    calls = [record for record in records if record[:2] == (records[0][0], 0) and len(record[2]) in (40, 80)]
    lost = calls[:1 + [record[2][32:36] for record in calls].index(struct.pack(">i", 15))]
    kept = world + b"".join(record[2] for record in records if not any(record is one for one in lost))
    run = imported(parscope, written(parscope, "late.lamtr", kept))
    assert omissions(run)["the first calls of some ranks"] == 1
    assert volumes(run)["MPI_Recv"] == (6, 0, 2417 - 800)
    receives = [row for row in run.table("events", "--top", "0") if (row["rank"], row["function"]) == (1, "MPI_Recv")]
    assert [row["wait_s"] and round(row["wait_s"], 2) for row in receives[:3]] == [None, 0.05, 0.05]


def test_time_without_tracing_is_shown_as_such(parscope):
    run = imported(parscope, RECORDINGS / "with_a_gap.lamtr")
    assert [(row["name"], row["calls"]) for row in run.table("regions")] == [("(tracing off)", 3)]
    assert omissions(run)["the calls in some periods"] == 3
    assert "MPI_Ssend" not in volumes(run) and volumes(run)["MPI_Bcast"] == (3, 16, 16)


@pytest.mark.quick
def test_bad_traces_are_refused(parscope):
    whole = TRACE.read_bytes()
    world, records = lam_records(whole)
    between = [len(world) + sum(len(record[2]) for record in records[:count]) for count in (0, 5, 40, 130, -1)]
    for length in (6, 9001, *between):
        assert "is cut short" in refusal(parscope, written(parscope, "cut", whole[:length]))
    assert "is damaged" in refusal(parscope, written(parscope, "longer", whole + b"x" * 99))
    assert "too large" in refusal(parscope, oversized(parscope, "huge", whole))
