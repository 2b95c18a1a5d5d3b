"""MPI's errors are as without parscope, and what fails or is cancelled moves no bytes."""
import pytest

from toolchains import MPICH, OPEN_MPI, ROOT


@pytest.mark.parametrize("call, kind, threads", [
    ("waitall", "plain", "single"), ("waitall", "persistent", "single"), ("waitall", "plain", "multiple"),
    ("testall", "plain", "single"), ("testall", "persistent", "multiple"), ("waitsome", "plain", "single")])
def test_a_truncated_receive_whose_status_is_ignored_fails_as_it_does_bare(any_mpi, build, parscope, call, kind,
                                                                           threads):
    if (any_mpi, call, threads) == (OPEN_MPI, "waitall", "multiple"):
        pytest.skip("Open MPI 4.1 hangs in this by itself")
    run = parscope.as_bare(*any_mpi.launch(1, build("truncated_receives.c", any_mpi), call, kind, "return", threads))
    received = sum(row["received_bytes"] or 0 for row in run.table("mpi"))
    assert received == 12


@pytest.mark.quick
def test_a_truncated_persistent_receive_is_still_fatal(build, parscope):
    program = build("truncated_receives.c", OPEN_MPI)
    assert parscope.as_bare(*OPEN_MPI.launch(1, program, "waitall", "persistent", "fatal", "single")).returncode != 0


def test_a_call_whose_error_a_handler_clears_is_not_taken_to_have_succeeded(any_mpi, build, parscope):
    run = parscope.as_bare(*any_mpi.launch(1, build("handler_clears_errors.c", any_mpi)))
    assert run.returncode == 0 and run.stdout.endswith("after 9 errors\n")
    assert {row["function"]: row["sent_bytes"] for row in run.table("mpi") if row["sent_bytes"]} == {"MPI_Isend": 8}


@pytest.mark.quick
def test_a_cancelled_send_moves_no_bytes_and_later_messages_find_their_receives(build, parscope):
    run = parscope.measure(*MPICH.launch(1, build("cancelled_send.c", MPICH)))
    assert run.stdout == "cancelled 1\n"
    rows = run.by("function", "mpi")
    assert (rows["MPI_Issend"]["calls"], rows["MPI_Issend"]["sent_bytes"]) == (3, 16)
    assert [(row["messages"], row["size_bytes"]) for row in run.table("messages")] == [(2, 16)]
    assert sum(row["sent_bytes"] for row in run.table("arrays")) == 16
    assert [row["what"] for row in run.table("losses") if "messages" in row["what"]] == []


@pytest.mark.timing
def test_persistent_collectives_are_matched_by_their_init(mpi_4, build, parscope):
    source = "persistent_collectives_in_any_order.c"
    run = parscope.measure(*mpi_4.launch(2, build(source, mpi_4)))
    lines = (ROOT / "tests/cases" / source).read_text().splitlines()
    [site] = [row for row in run.table("sites") if "waits for the root" in lines[row["line"] - 1]]
    assert site["wait_s"] > 0.8 * site["time_s"] > 0.2
