"""The reports that are made of samples, mostly on one run of layers.c."""
import re

import pytest

from runs import Parscope
from toolchains import ROOT

SOURCE = (ROOT / "tests/programs/layers.c").read_text().splitlines()


@pytest.fixture(scope="module")
def run(build, tmp_path_factory):
    return Parscope(tmp_path_factory.mktemp("profile")).measure(build("layers.c"), options=["--rate", 2000])


def report(run, *options, **popen):
    return run.parscope("report", run.path, *options, **popen)


def line_of(function):
    return next(number for number, line in enumerate(SOURCE, 1) if line.endswith(f"the line of {function}"))


@pytest.mark.timing
def test_recursion_counts_once_and_inlined_functions_count_for_themselves(run):
    functions = run.by("function", "functions", "--match", "layers")
    assert functions["relax"]["share"] == pytest.approx(0.75, abs=0.05)
    assert functions["smooth"]["share"] == pytest.approx(0.25, abs=0.05)
    assert functions["relax"]["total_s"] == pytest.approx(functions["relax"]["self_s"], rel=0.01)
    beneath = sum(functions[name]["self_s"] for name in ("solve", "relax", "smooth"))
    assert functions["solve"]["total_s"] == pytest.approx(beneath, rel=0.01)
    assert run.stderr.index("relax") < run.stderr.index("smooth")


@pytest.mark.quick
def test_lines_hold_their_time(run):
    assert [(row["function"], row["line"]) for row in run.table("lines", "--top", 2)] == [
        ("relax", line_of("relax")), ("smooth", line_of("smooth"))]


@pytest.mark.quick
def test_the_call_graph_and_both_trees_agree_with_the_functions(run):
    relax = run.by("function", "functions", "--match", "^relax$")["relax"]["total_s"]
    arcs = {(row["caller"], row["callee"]): row["total_s"] for row in run.table("callgraph")}
    assert arcs["solve", "relax"] == pytest.approx(relax) and arcs["relax", "relax"] < relax

    tree = run.by("id", "tree")
    [node] = [row for row in tree.values() if row["function"] == "relax"]
    assert (node["total_s"], tree[node["parent"]]["function"]) == (pytest.approx(relax), "solve")
    assert [row["function"] for row in run.table("bottom-up")[:3]] == ["relax", "solve", "main"]
    assert re.search(r"^ +solve .*\n +relax ", report(run, "--table", "tree").stdout, re.MULTILINE)


@pytest.mark.timing
def test_a_threads_wall_time_is_all_accounted_for(run):
    [thread] = run.table("threads")
    parts = [thread[part] for part in ("sampled_s", "kernel_s", "off_cpu_s", "not_measured_s")]
    assert sum(parts) == pytest.approx(thread["wall_s"]) and min(parts) >= 0
    assert thread["off_cpu_s"] >= 0.29 and thread["sampled_s"] > 0.8


@pytest.mark.timing
def test_waiting_for_a_cpu_is_counted_to_the_end_of_the_process(build, parscope):
    run = parscope.measure(build("queues.c"))
    assert run.by("thread", "threads")[0]["queued_s"] >= 0.98 * float(run.stdout) > 0.05


@pytest.mark.quick
def test_the_source_is_printed_with_time_on_each_line(run):
    listing = report(run, "--source", "relax").stdout.splitlines()
    [line] = [line for line in listing if line.endswith("the line of relax")]
    assert float(line.split()[0]) == pytest.approx(run.table("lines")[0]["self_s"], abs=0.001)
    assert "Did you mean 'relax'" in report(run, "--source", "relex", check=False).stderr


@pytest.mark.timing
def test_gprofs_layout_has_the_flat_profile_and_the_call_graph(run):
    flat, graph, _ = report(run, "--format", "gprof").stdout.split("\f")
    assert re.search(r"name\n *7\d\.\d\d +0\.\d\d +0\.\d\d +relax\n", flat)
    assert re.search(r" main \[\d+\]\n\[\d+\] +\d+\.\d +[\d.]+ +[\d.]+ +solve \[\d+\]\n"
                     r" +[\d.]+ +[\d.]+ +relax \[\d+\]\n", graph)


@pytest.mark.quick
def test_a_counter_that_does_not_exist_is_named_before_the_job_starts(parscope):
    for option in ("--counters", "--sample-on"):
        result = parscope("run", option, "PAPI_TOT_CYK", "touch", "started", check=False)
        assert result.returncode == 2 and "PAPI_TOT_CYK" in result.stderr and "PAPI_TOT_CYC" in result.stderr
    assert list(parscope.folder.iterdir()) == []
