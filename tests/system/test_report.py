"""The tables and options of `parscope report`, on one run of ring.c with three ranks."""
import csv
import io
import os
import shutil

import pytest

from runs import Parscope, Run
from toolchains import OPEN_MPI, ROOT

COLUMNS = {
    "summary": "command status exit_code ranks nodes wall_s launch_s mpi_span_s exit_s user_s system_s compute_s mpi_s "
               "io_s peak_rss_bytes",
    "mpi": "function calls time_s wait_s transfer_s sent_bytes received_bytes",
    "sites": "function calls time_s wait_s transfer_s sent_bytes received_bytes caller file line",
    "messages": "from_rank to_rank messages size_bytes",
    "sizes": "function up_to_bytes calls time_s",
    "now": "rank thread function peer tag for_s",
    "losses": "what count why remedy",
}


@pytest.fixture(scope="module")
def run(build, tmp_path_factory):
    return Parscope(tmp_path_factory.mktemp("report")).measure(*OPEN_MPI.launch(3, build("ring.c", OPEN_MPI)))


def report(run, *options, **popen):
    return run.parscope("report", run.path, *options, **popen).stdout


@pytest.mark.quick
@pytest.mark.parametrize("table", COLUMNS)
def test_a_table_is_listed_and_has_its_columns_in_every_format(run, table):
    assert table in report(run, "--list").split()
    text = csv.DictReader(io.StringIO(report(run, "--table", table, "--format", "csv")))
    assert set(COLUMNS[table].split()) <= set(text.fieldnames)
    assert [list(row) for row in text] == [list(row) for row in run.table(table)]
    assert report(run, "--table", table).strip() != ""


@pytest.mark.quick
def test_without_a_table_it_prints_the_summary_again(run):
    assert report(run).strip() == run.stderr.strip()


@pytest.mark.quick
def test_sites_give_the_caller_and_its_line(run):
    [site] = run.table("sites", "--match", "Sendrecv")
    with open(site["file"]) as source:
        assert "MPI_Sendrecv_replace" in source.readlines()[site["line"] - 1]
    assert (site["caller"], site["calls"], site["sent_bytes"]) == ("pass_on", 33, 18000)


@pytest.mark.quick
def test_messages_are_between_pairs_of_ranks(run):
    assert sorted((row["from_rank"], row["to_rank"], row["messages"], row["size_bytes"])
                  for row in run.table("messages")) == [(0, 1, 11, 6000), (1, 2, 11, 6000), (2, 0, 11, 6000)]


@pytest.mark.quick
def test_sizes_are_in_powers_of_two(run):
    rows = run.table("sizes", "--match", "Sendrecv")
    assert {row["up_to_bytes"]: row["calls"] for row in rows} == {128: 30, 8192: 3}
    assert sum(row["time_s"] for row in rows) == pytest.approx(run.table("mpi", "--match", "Sendrecv")[0]["time_s"],
                                                               abs=1e-6)


@pytest.mark.timing
def test_times_are_summed_over_ranks_and_show_their_spread(run):
    [total] = run.table("mpi", "--match", "Barrier")
    times = [row["time_s"] for row in run.table("mpi", "--match", "Barrier", "--by", "rank")]
    assert len(times) == 3 and max(times) > 0.1
    assert [total[column] for column in ("time_s", "min_s", "mean_s", "max_s")] == pytest.approx(
        [sum(times), min(times), sum(times) / 3, max(times)], abs=1e-6)


@pytest.mark.quick
@pytest.mark.parametrize("by, rows", [("rank", 3), ("thread", 3), ("node", 1)])
def test_by_adds_a_column(run, by, rows):
    found = run.table("mpi", "--match", "Sendrecv", "--by", by)
    assert [row["calls"] for row in found] == [33 // rows] * rows
    assert all(row[by] is not None for row in found)


@pytest.mark.quick
@pytest.mark.parametrize("ranks, expected", [("1", [1]), ("0,2", [0, 2]), ("1-2", [1, 2])])
def test_ranks_chooses_before_summing(run, ranks, expected):
    assert run.table("mpi", "--match", "Barrier", "--ranks", ranks)[0]["calls"] == len(expected)
    rows = run.table("mpi", "--match", "Barrier", "--ranks", ranks, "--by", "rank")
    assert sorted(row["rank"] for row in rows) == expected


@pytest.mark.quick
def test_the_costliest_row_comes_first_unless_sorted_otherwise(run):
    times = [row["time_s"] for row in run.table("mpi")]
    assert times == sorted(times, reverse=True)
    names = [row["function"] for row in run.table("mpi", "--sort", "function")]
    assert names == sorted(names)


@pytest.mark.quick
def test_top_and_columns_apply_after_sorting(run):
    rows = run.table("mpi", "--sort", "calls", "--top", 1, "--columns", "sent_bytes,function")
    assert [list(row.items()) for row in rows] == [[("sent_bytes", 18000), ("function", "MPI_Sendrecv_replace")]]


@pytest.mark.quick
def test_what_was_not_measured_is_null(parscope):
    imported = Run(parscope, ROOT / "tests/runs/version-1-from-clog2", None)
    assert imported.summary()["io_s"] is None


def on_a_terminal(run, environment):
    terminal, other_end = os.openpty()
    report(run, stdout=other_end, env={"TERM": "xterm", **environment})
    shown = os.read(terminal, 1 << 16)
    os.close(terminal)
    os.close(other_end)
    return shown


@pytest.mark.quick
def test_colour_is_only_for_a_terminal_that_wants_it(run):
    run.parscope.environment.pop("NO_COLOR", None)
    assert b"\x1b[" in on_a_terminal(run, {})
    assert b"\x1b[" not in on_a_terminal(run, {"NO_COLOR": "1"})
    assert "\x1b[" not in report(run, env={"TERM": "xterm"})


@pytest.mark.quick
def test_a_run_opens_elsewhere_without_its_program(build, parscope):
    program = parscope.folder / "ring"
    shutil.copy(build("ring.c", OPEN_MPI), program)
    made = parscope.measure(*OPEN_MPI.launch(2, program))
    program.unlink()
    moved = Run(parscope, made.path.rename(parscope.folder / "moved"), None)
    assert moved.table("sites", "--match", "Sendrecv")[0]["caller"] == "pass_on"


@pytest.mark.quick
@pytest.mark.parametrize("options, named", [
    (["--table", "mesages"], ["mesages", "messages"]),
    (["--table", "mpi", "--sort", "cals"], ["cals", "calls"]),
    (["--table", "mpi", "--columns", "function,tim_s"], ["tim_s", "time_s"]),
    (["--table", "mpi", "--by", "rnak"], ["rnak", "rank"]),
    (["--table", "mpi", "--format", "jsn"], ["jsn", "json"]),
    (["--tabel", "mpi"], ["--tabel", "--table"]),
    (["--table", "mpi", "--ranks", "one"], ["one"]),
    (["--table", "mpi", "--top", "many"], ["many"]),
], ids=lambda words: words[-1])
def test_a_mistake_is_named_with_the_nearest_right_word(run, options, named):
    result = run.parscope("report", run.path, *options, check=False)
    assert result.returncode > 0 and result.stdout == ""
    assert all(word in result.stderr for word in named), result.stderr
    assert len(result.stderr.splitlines()) <= 3


@pytest.mark.quick
@pytest.mark.parametrize("option, value, typed", [
    ("--match", "Send", "Send\r"), ("--ranks", "0,1", "0,1\r"), ("--top", "2", "2\r"), ("--top", "2", " 2 ")])
def test_a_value_may_end_as_a_line_of_a_script_from_windows_does_and_a_number_have_spaces(run, option, value, typed):
    expected = report(run, "--table", "mpi", option, value)
    assert "MPI_" in expected and report(run, "--table", "mpi", option, typed) == expected


@pytest.mark.quick
def test_the_summary_names_a_device_with_its_folder(parscope):
    run = parscope.measure("dd", "if=/dev/zero", "of=/dev/null", "bs=1M", "count=2000")
    assert "Longest: /dev/zero, 2.10 GB read" in run.stderr
