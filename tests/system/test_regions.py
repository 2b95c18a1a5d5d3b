"""The tables `regions`, `marks` and `blocks`."""
import os
import signal

import pytest

from regions import calls_by_path, flags, line_with, while_running
from runs import eventually
from toolchains import OPEN_MPI, ROOT, SERIAL


@pytest.fixture
def annotated(build):
    return build("annotated.c", SERIAL, *flags())


@pytest.mark.timing
def test_regions_are_a_hierarchy(parscope, annotated):
    run = parscope.measure(annotated)
    rows = run.by("name", "regions")
    assert [(name, row["order"], row["depth"]) for name, row in rows.items()] == [
        ("run", 1, 0), ("assembly", 2, 1), ("solve", 3, 1), ("part 0", 4, 2), ("part 1", 5, 2)]
    whole, assembly, solve = rows["run"], rows["assembly"], rows["solve"]
    assert (whole["parent"], assembly["parent"], rows["part 1"]["parent"]) == (None, whole["id"], solve["id"])
    assert assembly["file"].endswith("annotated.c") and assembly["line"] == line_with("of assembly", "annotated.c")
    assert (assembly["kind"], assembly["role"], solve["role"]) == ("region", "application", "library")
    assert (assembly["colour"], assembly["link"]) == ("#d95f02", "https://example.org/assembly")
    assert (assembly["flops"], whole["flops"]) == (3e6, 0)
    assert 0.01 <= assembly["call_min_s"] <= assembly["call_mean_s"] <= assembly["call_max_s"]
    assert assembly["call_max_s"] >= 0.03 and assembly["total_s"] == pytest.approx(3 * assembly["call_mean_s"])
    assert whole["total_s"] == pytest.approx(sum(row["self_s"] for row in rows.values()), rel=1e-4)
    assert 0.075 <= whole["total_s"] <= float(run.stdout) * 1.001
    assert not any(row["is_active"] or row["estimated"] for row in rows.values())
    assert run.by("function", "math")["assembly"]["time_s"] == pytest.approx(assembly["total_s"], rel=1e-4)
    assert [row["text"] for row in run.table("marks")] == ["start", "step", "step", "last"]
    assert [(row["rows"], row["columns"], row["row"], row["column"], row["state"]) for row in run.table("blocks")] == [
        (9, 8, 0, 7, "updated"), (9, 8, 1, 7, "factored"), (9, 8, 2, 7, "updated"), (9, 8, 8, 0, "factored")]
    assert [row["value"] for row in run.table("parameters") if row["name"] == "block size"] == ["256"]
    assert "balance" not in run.stderr


@pytest.mark.timing
@pytest.mark.parametrize("depth", [50, 70_000])
def test_a_recursion_counts_its_time_once(parscope, annotated, depth):
    run = parscope.measure(annotated, "recursion", depth)
    rows = run.by("path", "regions")
    assert sum(row["calls"] for row in rows.values()) == 2 * depth and set(rows) == {"even", "even/odd"}
    assert 0.02 <= rows["even"]["total_s"] <= run.summary()["wall_s"]
    assert rows["even"]["total_s"] == pytest.approx(sum(row["self_s"] for row in rows.values()), rel=1e-4)
    assert "balance" not in run.stderr


@pytest.mark.quick
def test_each_thread_has_its_own_regions(parscope, annotated):
    run = parscope.measure(annotated, "threads")
    assert calls_by_path(run) == {"main": 1, "work": 12_000}
    assert [row["calls"] for row in run.table("regions", "--by", "thread") if row["name"] == "work"] == [1000] * 12


@pytest.mark.quick
def test_a_forked_child_goes_on_inside_its_parents_regions(parscope, annotated):
    run = parscope.measure(annotated, "fork")
    assert calls_by_path(run) == {"parent": 1, "parent/work": 2000}
    assert "balance" not in run.stderr


@pytest.mark.quick
def test_a_named_end_closes_what_longjmp_left_open(parscope, annotated):
    run = parscope.measure(annotated, "longjmp")
    assert calls_by_path(run) == {"attempt": 1, "attempt/failing": 1, "afterwards": 1}
    [finding] = [row for row in run.table("findings") if row["rule"] == "unbalanced"]
    assert f"'failing', begun at annotated.c:{line_with('of failing', 'annotated.c')}, was not" in finding["evidence"]


@pytest.mark.quick
def test_mistakes_get_warnings(parscope, annotated):
    run = parscope.measure(annotated, "mistakes")
    assert f"annotated.c:{line_with('lone end', 'annotated.c')}" in run.stderr
    losses = run.by("name", "losses")
    assert (losses["unbalanced_regions"]["count"], losses["regions_not_timed"]["count"]) == (1, 3)
    assert calls_by_path(run) == {"(no name)": 1, "\033[31m<b>\ufffd": 1}
    assert "\033" not in parscope("report", run.path, "--table", "regions").stdout


def test_a_million_names_take_bounded_memory(parscope, annotated):
    run = parscope.measure(annotated, "names")
    calls = calls_by_path(run)
    assert len(calls) < 3000 and calls["afterwards"] == 1
    assert sum(count for path, count in calls.items() if path.startswith("many/")) == 1_000_000
    assert run.summary()["peak_rss_bytes"] < 30e6 and "balance" not in run.stderr


@pytest.mark.timing
def test_open_regions_count_their_time_so_far(parscope, annotated):
    run = parscope.start(annotated, "hangs")
    eventually(lambda: any(row["name"] == "stuck" and row["total_s"] > 1 for row in while_running(run, "regions")))
    os.kill(run.table("processes")[0]["pid"], signal.SIGKILL)
    rows = run.wait().by("name", "regions")
    assert [name for name, row in rows.items() if row["is_active"]] == ["outer", "stuck"]
    assert rows["outer"]["total_s"] >= rows["stuck"]["total_s"] == rows["stuck"]["self_s"] > 1
    assert rows["outer"]["self_s"] < 0.5 and rows["stuck"]["call_mean_s"] is None
    assert rows["stuck"]["since_s"] + rows["stuck"]["total_s"] <= run.summary()["wall_s"] + 0.1
    start = rows["stuck"]["since_s"] + 0.5
    late = run.by("name", "regions", "--from", start)["stuck"]
    assert late["calls"] == 0 and 0 < late["total_s"] < rows["stuck"]["total_s"] - 0.1


@pytest.mark.timing
def test_waiting_is_blamed_on_the_late_ranks_region(parscope, build, mpi):
    run = parscope.measure(*mpi.launch(2, build("late_region.c", mpi, *flags())))
    wait = run.table("waits")[0]
    assert (wait["rank"], wait["cause_rank"], wait["cause_region"]) == (1, 0, "refine")
    rows = {(row["rank"], row["name"]): row for row in run.table("regions", "--by", "rank")}
    in_mpi = sum(row["time_s"] for row in run.table("mpi", "--ranks", "1")
                 if row["function"] not in ("MPI_Init", "MPI_Finalize"))
    assert 0.05 < rows[1, "exchange"]["mpi_s"] <= rows[1, "main"]["mpi_s"] == pytest.approx(in_mpi, rel=0.01)
    assert rows[1, "smooth"]["mpi_s"] == 0
    top_regions = run.stderr.partition("Top regions")[2].partition("Top MPI")[0]
    assert "smooth" in top_regions and "main" not in top_regions, "its own time is that of MPI_Init"
    assert [(row["done"], row["total"]) for row in run.table("progress")] == [(3, 4)]
    assert [row["done"] for row in run.table("progress", "--by", "rank", "--sort", "rank")] == [3, 4]
    assert run.table("blocks")[0]["state"] == "taken over"


@pytest.mark.timing
def test_an_open_region_counts_the_mpi_call_in_progress(parscope, build):
    run = parscope.start(*OPEN_MPI.launch(2, build("late_region.c", OPEN_MPI, *flags()), "hangs"))
    [row] = eventually(lambda: [row for row in while_running(run, "regions", "--by", "rank")
                                if row["name"] == "main" and row["mpi_s"] > 1])
    assert row["rank"] == 1 and row["is_active"] and row["total_s"] - row["mpi_s"] > 0.24


@pytest.mark.parametrize("table", ["regions", "marks", "progress", "blocks"])
def test_a_run_without_annotations_says_how_to_get_some(parscope, table):
    assert "parscope" in parscope("report", ROOT / "tests/runs/version-1", "--table", table).stdout
