"""The tables about a program's own files."""
import os
import signal

import pytest

from runs import eventually
from toolchains import MPICH, SERIAL


def files_of(run, *options):
    """The rows of `files`, with paths from the test's folder."""
    rows = run.by("path", "files", *options)
    return {path.removeprefix(f"{run.parscope.folder}/"): row for path, row in rows.items()}


def bytes_of(run):
    """Written and read, for each file in the test's folder that had any, and for the row of what was not seen."""
    return {path: (row["written_bytes"], row["read_bytes"]) for path, row in files_of(run).items()
            if row["written_bytes"] + row["read_bytes"] and (path[0] not in "/(" or path == "(unseen)")}


@pytest.fixture
def routes(build, parscope):
    return lambda *words: parscope.measure(build("file_routes.c"), *words)


@pytest.mark.quick
@pytest.mark.parametrize("flags", [(), ("-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64")])
def test_every_route_gives_its_exact_bytes(build, parscope, flags):
    found = bytes_of(parscope.measure(build("file_io_by_every_route.cpp", SERIAL, *flags)))
    [temporary] = [path for path in found if path.startswith("temp_")]
    assert found == {"stdio.txt": (1600, 1600), "stream.txt": (100000, 100000), "vector.dat": (350, 350),
                     temporary: (64, 0), "a \"b\" 'c' \\d\n<i>&,;%s\té\ufffd.dat": (9, 0)}


@pytest.mark.quick
def test_fortran_units(build, parscope):
    assert bytes_of(parscope.measure(build("units.f90"))) == {"text": (11000, 0), "numbers": (80000, 80000)}


def test_asynchronous_requests_count_once(routes):
    run = routes("asynchronous")
    row = files_of(run)["aio"]
    assert bytes_of(run) == {"aio": (2200, 1200)}
    assert (row["writes"], row["reads"], row["syncs"]) == (3, 1, 1)
    assert row["write_s"] > 0


def test_a_copy_reads_one_file_and_writes_the_other_and_failed_calls_move_nothing(routes):
    run = routes("copies")
    assert bytes_of(run) == {"from": (7000, 5600), "to": (5600, 3000)}
    rows = files_of(run)
    assert [rows["to"][name] for name in ("opens", "writes", "reads", "seeks", "size_bytes")] == [1, 2, 1, 1, 5600]
    assert rows["from"]["syncs"] == 1
    for row in rows["from"], rows["to"]:
        assert row["time_s"] == pytest.approx(row["read_s"] + row["write_s"] + row["sync_s"] + row["metadata_s"])


@pytest.mark.quick
def test_streams_count_however_their_buffers_are_filled_and_flushed(routes):
    run = routes("streams")
    assert bytes_of(run) == {"inlined": (10000, 0), "reopened": (5, 0), "wide": (7, 0), "mixed": (23, 0),
                             "unclosed": (26, 0)}
    pipes = files_of(run)["(pipes)"]
    assert (pipes["written_bytes"], pipes["read_bytes"], pipes["time_s"]) == (777, 777, None)


def test_bytes_go_to_the_file_that_a_descriptor_stands_for_at_the_time(routes):
    assert bytes_of(routes("descriptors")) == {"first": (1, 0), "second": (54320, 0), "folder/third": (7, 0)}


def test_threads_and_signal_handlers_share_a_file(routes):
    assert bytes_of(routes("threads"))["shared"] == (300000, 0)


def test_a_thread_that_ends_has_its_unseen_bytes_counted_and_takes_no_descriptor(routes):
    assert bytes_of(routes("numbers")) == {"(unseen)": (1500, 0)}


@pytest.mark.timing
def test_a_call_that_is_left_by_a_jump_ends_there(routes):
    summary = routes("jumps").summary()
    assert summary["io_s"] > 0 and summary["blocked_s"] >= 1


def test_bad_and_long_paths_do_no_harm(routes):
    assert bytes_of(routes("mistakes")) == {"/".join(["x" * 200] * 5 + ["deep"]): (11, 0)}


@pytest.mark.quick
def test_dd_cp_and_redirects(parscope):
    run = parscope.measure("sh", "-c", "dd if=/dev/zero of=made bs=4096 count=100 status=none; "
                           "cp --reflink=never made copied; cat made > joined; echo hello >> joined; wc -l < joined")
    assert bytes_of(run) == {"made": (409600, 819200), "copied": (409600, 0), "joined": (409606, 409606)}
    rows = files_of(run)
    assert (rows["made"]["writes"], rows["made"]["mean_write_bytes"], rows["/dev/zero"]["reads"]) == (100, 4096, 100)
    assert rows["joined"]["size_bytes"] == 409606


def test_many_small_files_are_summed_by_folder_and_a_large_one_is_not(routes):
    run = routes("many", 5000)
    rows = files_of(run)
    assert len(rows) < 1100
    assert sum(row["written_bytes"] for row in rows.values()) == 5000 * 10 + 3_000_000
    assert sum(row["opens"] for path, row in rows.items() if path.startswith("many/")) == 5001
    assert rows["many/*"]["writes"] >= 4000
    assert (rows["many/large"]["written_bytes"], rows["many/large"]["writes"]) == (3_000_000, 30)


@pytest.mark.parametrize("is_killed", [False, True])
def test_open_files_show_live_and_bytes_that_were_not_seen_get_a_row(build, parscope, is_killed):
    run = parscope.start(build("file_routes.c"), "stays")
    eventually(lambda: (run.path / "job").exists() and "(unseen)" in files_of(run))
    rows = eventually(lambda: (rows := files_of(run))["open"]["position_bytes"] and rows)
    assert {name: (rows[name]["is_open"], rows[name]["open_in_ranks"], rows[name]["position_bytes"])
            for name in ("open", "placed", "closed")} == {"open": (True, "0", 17345), "placed": (True, "0", 100),
                                                          "closed": (False, None, None)}
    if is_killed:
        os.kill(run.table("processes")[0]["pid"], signal.SIGKILL)
    run.wait("")
    assert bytes_of(run) == {"open": (5000, 0), "placed": (10, 0), "closed": (1, 0), "(unseen)": (12345, 0)}
    assert not any(row["is_open"] for row in run.table("files"))


def test_the_log_keeps_within_its_budget_and_a_trace_keeps_every_call(parscope):
    command = "dd", "if=/dev/zero", "of=out", "bs=1", "count=50000"
    traced = parscope.measure(*command, options=["--trace"])
    assert len([row for row in traced.table("file-calls", "--match", "/out$") if row["call"] == "write"]) == 50000
    thinned = parscope.measure(*command, options=["--budget", 8000])
    logged = len(thinned.table("file-calls"))
    assert 1000 <= logged < 4000 and files_of(thinned)["out"]["writes"] == 50000
    assert logged + thinned.by("name", "losses")["brief_spans"]["count"] >= 100000


@pytest.mark.quick
def test_disks_and_kinds_of_file_add_up(parscope):
    run = parscope.measure("sh", "-c", "echo 1 > a.txt; echo 22 > b.txt.0001; echo 333 > c.h5; echo 4444 > d")
    kinds = {kind: row["written_bytes"] for kind, row in run.by("kind", "file-kinds").items() if row["writes"]}
    assert kinds == {"*.txt": 5, "*.h5": 4, "(no ending)": 5}
    [disk] = [row for row in run.table("disks") if row["writes"]]
    mount, kind = parscope.bare("findmnt", "-no", "TARGET,FSTYPE", "-T", ".").stdout.splitlines()[-1].split()
    room = os.statvfs(parscope.folder)
    assert (disk["mount"], disk["type"], disk["written_bytes"]) == (mount, kind, 14)
    assert 0 < disk["free_bytes"] < disk["size_bytes"] == room.f_blocks * room.f_frsize
    assert disk["written_bytes_per_s"] == pytest.approx(14 / disk["write_s"], abs=1)


@pytest.mark.timing
def test_a_call_that_has_not_returned_is_time_in_files_so_far(parscope):
    os.mkfifo(parscope.folder / "fifo")
    with open(parscope.folder / "fifo", "r+b", buffering=0):
        run = parscope.start("cat", "fifo")
        eventually(lambda: (run.path / "job").exists() and (run.summary()["io_s"] or 0) > 1.5)
        [later] = run.table("summary", "--from", 0.5, "--to", 1)
    assert later["io_s"] == pytest.approx(later["wall_s"], rel=0.2)


@pytest.mark.timing
def test_time_in_files_is_not_computation_and_waiting_for_a_pipe_is_not_time_in_files(slow_disk, parscope):
    run = parscope.measure("dd", "if=/dev/zero", "of=out.slow", "count=3", env=slow_disk)
    summary = run.summary()
    assert summary["io_s"] >= 0.3
    assert summary["io_s"] + summary["compute_s"] <= summary["wall_s"]
    assert sum(row["io_s"] for row in run.table("activity")) == pytest.approx(summary["io_s"], rel=0.05)
    assert "file I/O" in run.stderr and "out.slow" in run.stderr
    waiting = parscope.measure("sh", "-c", "sleep 0.5 | cat").summary()
    assert waiting["io_s"] < waiting["blocked_s"] / 10


@pytest.mark.timing
@pytest.mark.parametrize("ranks, words, rules", [
    (2, ("small", "out", 50000), {"small_writes"}),
    (2, ("storm", "missing", 50000), {"metadata_storm"}),
    (4, ("each", "out"), {"file_for_each_rank"}),
    (2, ("alone", "out.slow"), {"io_by_one_rank"}),
    (4, ("all", "out.slow"), set()),
])
def test_each_bad_habit_is_found_and_no_other(build, slow_disk, parscope, ranks, words, rules):
    run = parscope.measure(*MPICH.launch(ranks, build("file_habits.c", MPICH), *words),
                           env=slow_disk if words[1].endswith(".slow") else {})
    of_files = {"small_writes", "metadata_storm", "file_for_each_rank", "io_by_one_rank"}
    assert {row["rule"] for row in run.table("findings")} & of_files == rules
    assert not run.table("files", "--match", "^/dev/shm")
