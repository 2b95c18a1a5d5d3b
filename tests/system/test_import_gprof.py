"""gprof's files, against what gprof itself makes of them."""
import random
import re
import struct

import pytest

from recordings import imported, oversized, refusal, written
from toolchains import SERIAL

PIE = ("-pg", "-fPIE", "-pie")
FIXED = ("-pg", "-fno-PIE", "-no-pie")
CYCLE = "<cycle of even>"
CALLS = {"work": 41, "often": 1, "seldom": 1, "descend": 1, "even": 5, "odd": 6, "idle": 1000}
PRINTED = 0.00501  # gprof prints hundredths of a second
LINE = re.compile(r"(?P<index>\[\d+\] +[\d.]+)? +(?:(?P<self>[\d.]+) +(?P<children>\d+\.\d+) +)?"
                  r"(?P<calls>\d[\d+/]*)? +(?P<name>\S.*?)(?: <cycle \d+>)? \[\d+\]")


def read_graph(text):
    """Each function's and each arc's self time, total time and calls, from a call graph in gprof's layout."""
    functions, arcs = {}, {}
    for entry in text.partition("index % time")[2].split("-" * 47):
        caller = None
        for line in filter(None, map(LINE.fullmatch, entry.splitlines())):
            times = line["self"] and (float(line["self"]), float(line["self"]) + float(line["children"]))
            if line["index"]:
                functions[caller := line["name"]] = times, line["calls"]
            elif caller:
                arcs[caller, line["name"]] = times, line["calls"]
    return functions, arcs


def assert_agreement(run, text, *options):
    functions, arcs = read_graph(text)
    rows = run.by("function", "functions", "--top", "0", *options)
    our_arcs = {(row["caller"], row["callee"]): row for row in run.table("callgraph", "--top", "0", *options)}
    cycles = [name for name in rows if name.startswith("<cycle")]
    members = {callee for caller, callee in our_arcs if caller in cycles}
    assert len(cycles) <= 1 and len(functions) == len(rows)
    for name, ((own, total), calls) in functions.items():
        row = rows[cycles[0] if name.startswith("<cycle") else name]
        assert row["total_s"] == pytest.approx(total, abs=2 * PRINTED), name
        assert (row["calls"] or 0) == int((calls or "0").partition("+")[0]), name
        assert name.startswith("<cycle") or row["self_s"] == pytest.approx(own, abs=PRINTED), name
    plain = {arc: shown for arc, shown in arcs.items() if arc[1] not in members and shown[0]}
    assert plain
    for arc, ((own, total), calls) in plain.items():
        assert our_arcs[arc]["self_s"] == pytest.approx(own, abs=PRINTED), arc
        assert our_arcs[arc]["total_s"] == pytest.approx(total, abs=2 * PRINTED), arc
        assert our_arcs[arc]["calls"] == int(calls.partition("/")[0]), arc


def profile(parscope, program, *arguments, **options):
    parscope.bare(program, *arguments, **options)
    return parscope.folder / "gmon.out"


def gprof(parscope, *arguments):
    return parscope.bare("gprof", "--brief", *arguments).stdout


@pytest.mark.parametrize("flags", [PIE, FIXED], ids=["pie", "fixed"])
def test_figures_are_those_of_gprof(parscope, build, flags):
    program = build("call_graph.c", SERIAL, *flags)
    run = imported(parscope, program, profile(parscope, program))
    assert_agreement(run, gprof(parscope, program, "gmon.out"))
    functions = run.by("function", "functions")
    assert {name: functions[name]["calls"] for name in CALLS} == CALLS
    assert functions[CYCLE]["calls"] == 2
    assert functions["work"]["self_s"] > 0 and functions["work"]["file"].endswith("call_graph.c")
    assert run.summary()["wall_s"] is None


@pytest.mark.quick
def test_gprofs_layout_shows_the_calls(parscope, build):
    program = build("call_graph.c", SERIAL, *PIE)
    run = imported(parscope, program, profile(parscope, program))
    ours, theirs = parscope("report", run.path, "--format", "gprof").stdout, gprof(parscope, program, "gmon.out")

    def flat(text):
        rows = [line.split() for line in text.partition("\f")[0].splitlines()]
        return {row[-1]: (row[2], row[3]) for row in rows if len(row) == 7 and row[-1] in CALLS}

    assert flat(ours) == flat(theirs) and len(flat(ours)) == len(CALLS)
    (our_functions, our_arcs), (functions, arcs) = read_graph(ours), read_graph(theirs)
    assert our_functions["descend"][1] == functions["descend"][1] == "1+7"
    assert our_arcs["often", "work"][1] == arcs["often", "work"][1] == "30/41"
    assert our_arcs["odd", "even"] == arcs["odd", "even"] == (None, "4")


def test_files_of_a_prefix_are_ranks_and_their_sum_is_one(parscope, build):
    program = build("call_graph.c", SERIAL, *PIE)
    for prefix, scale in (("gmon.10", 1), ("gmon.9", 0)):
        parscope.bare(program, scale, env={"GMON_OUT_PREFIX": prefix})
    [first], [second] = parscope.folder.glob("gmon.9.*"), parscope.folder.glob("gmon.10.*")
    run = imported(parscope, program, second, first)
    assert {row["rank"]: f".{row['pid']}" for row in run.table("processes")} == {0: first.suffix, 1: second.suffix}
    assert_agreement(run, gprof(parscope, program, second), "--ranks", "1")
    assert run.by("function", "functions")["work"]["calls"] == 82
    gprof(parscope, "--sum", program, first, second)
    assert_agreement(imported(parscope, program, "gmon.sum"), gprof(parscope, program, "gmon.sum"))
    without_ids = imported(parscope, program, first.rename(first.with_name("a")), second.rename(second.with_name("b")))
    assert [row["rank"] for row in without_ids.table("processes")] == [0, 1]


def test_a_graph_with_countless_paths_keeps_gprofs_sums(parscope):
    """30 layers of 5 functions, each of which calls all of the next, with made-up times and calls."""
    layers = [[f"f{layer}_{i}" for i in range(5)] for layer in range(30)]
    names = ["main", *sum(layers, [])]
    source = "".join(f"__attribute__((aligned(64))) int {name}(void) {{ return 0; }}\n" for name in names)
    parscope.bare("gcc", "-pg", "-no-pie", written(parscope, "layers.c", source.encode()), "-o", "layers")
    symbols = [line.split() for line in parscope.bare("nm", "layers").stdout.splitlines()]
    starts = {words[2]: int(words[0], 16) for words in symbols if len(words) == 3}
    real = profile(parscope, "./layers").read_bytes()
    low, _, size = struct.unpack_from("<QQI", real, 21)
    code = parscope.bare("objdump", "--disassemble=main", "layers").stdout.partition("mcount")[2]
    behind_mcount = int(code.splitlines()[1].partition(":")[0], 16) - starts["main"]
    choice = random.Random(1)
    bins = [0] * size
    for name in names:
        bins[(starts[name] + 16 - low) // 4] = choice.randrange(3000)
    arcs = [struct.pack("<BQQI", 1, starts[caller] + 16, starts[callee] + behind_mcount, choice.randrange(1, 1000))
            for above, below in zip([["main"], *layers], layers) for caller in above for callee in below]
    written(parscope, "gmon.out", real[:61] + struct.pack(f"<{size}H", *bins) + b"".join(arcs))
    assert_agreement(imported(parscope, "layers", "gmon.out"), gprof(parscope, "layers", "gmon.out"))


def test_another_program_is_refused(parscope, build):
    program = build("call_graph.c", SERIAL, *PIE)
    gmon = profile(parscope, program, 0)
    for other in (FIXED, (*PIE, "-DANOTHER_BUILD"), ()):
        assert "was not written by" in refusal(parscope, build("call_graph.c", SERIAL, *other), gmon)
    # As if its functions had moved, and its length stayed.
    moved = bytearray(gmon.read_bytes())
    struct.pack_into("<Q", moved, len(moved) - 12, struct.unpack_from("<Q", moved, len(moved) - 12)[0] - 1)
    assert "functions begin at different addresses" in refusal(parscope, program, written(parscope, "moved", moved))
    parscope.bare("strip", program, "-o", "stripped")
    assert "is stripped" in refusal(parscope, "stripped", gmon)
    assert "needs its program" in refusal(parscope, gmon)
    assert "not a recording" in refusal(parscope, program)


@pytest.mark.quick
def test_bad_files_are_refused(parscope, build):
    program = build("call_graph.c", SERIAL, *PIE)
    whole = profile(parscope, program, 0).read_bytes()
    for length in (10, 20, 40, 100, len(whole) - 1):
        assert "is cut short" in refusal(parscope, program, "gmon.out", written(parscope, "cut", whole[:length]))
    assert "no known kind" in refusal(parscope, program, written(parscope, "longer", whole + b"text"))
    assert "too large" in refusal(parscope, program, oversized(parscope, "huge", whole))
    assert "twice" in refusal(parscope, program, "gmon.out", "./gmon.out")
