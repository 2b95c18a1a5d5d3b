"""PerfSuite's XML. tests/recordings/README.md says where the files come from."""
import os
import re

import pytest

from recordings import RECORDINGS, imported, omissions, oversized, refusal, written
from toolchains import SERIAL

COUNTS, ADDRESSES, LINES = (RECORDINGS / f"{name}.xml" for name in ("counts", "addresses", "lines"))


def changed(parscope, path, *pairs):
    text = path.read_text()
    for old, new in pairs:
        assert old in text
        text = text.replace(old, new)
    return written(parscope, "changed.xml", text.encode())


def counts(run):
    rows = run.table("counters", "--by", "thread")
    return {(row["rank"], row["thread"]): row["value"] for row in rows if row["name"] == "PAPI_TOT_INS"}


@pytest.mark.quick
def test_counts_are_kept_by_process_and_thread(parscope):
    combined = imported(parscope, COUNTS)
    reports = re.findall(rb"<hwpcreport .*?</hwpcreport>", COUNTS.read_bytes(), re.DOTALL)
    apart = imported(parscope, *(written(parscope, f"solver.{i}.xml", report) for i, report in enumerate(reports)))
    for run in (combined, apart):
        assert counts(run) == {(0, 0): 3e9, (0, 1): 6e9, (1, 0): 9e9}
        summary = run.summary()
        assert [summary[name] for name in ("ranks", "nodes", "wall_s", "user_s", "system_s")] == [2, 2, 4, 7, 0.5]
    assert combined.by("name", "counters")["instructions per cycle"]["value"] == 1.5
    assert "second report" in refusal(parscope, COUNTS, "solver.0.xml")


@pytest.mark.quick
def test_a_processed_profile_has_its_lines(parscope):
    run = imported(parscope, LINES)
    assert {(row["function"], row["line"]): (row["samples"], row["self_events"]) for row in run.table("lines")} == \
        {("grid::sweep", 33): (60, 6e8), ("grid::sweep", 35): (20, 2e8), ("norm<double>", 80): (15, 1.5e8),
         ("libc-2.15.so (unknown code)", None): (5, 5e7)}
    assert run.by("function", "functions")["grid::sweep"]["self_s"] is None
    assert [row["node"] for row in run.table("processes")] == ["node1"]
    assert "another event" in refusal(parscope, LINES, changed(parscope, ADDRESSES, ("4100", "4101")))


@pytest.mark.parametrize("flag, base", [("-pie", 0x555555554000), ("-no-pie", 0)])
def test_addresses_get_names_from_a_program_that_is_unchanged_or_given(parscope, build, flag, base):
    program = written(parscope, "solver", build("call_graph.c", SERIAL, flag).read_bytes())
    starts = {line.split()[-1]: line.split()[0] for line in parscope.bare("nm", program).stdout.splitlines()}
    path = changed(parscope, ADDRESSES, ("/nowhere/solver", str(program)),
                   ("555555555111", f"{base + int(starts['work'], 16):x}"),
                   ("555555555222", f"{base + int(starts['odd'], 16):x}"))

    def times(*paths):
        return {row["function"]: row["self_s"] for row in imported(parscope, *paths).table("functions")}

    named = {"work": 0.7, "odd": 0.3, "libm.so.6 (file not found)": 0.05}
    assert times(path) == {"solver (changed since the profile)": 1, "libm.so.6 (file not found)": 0.05}
    assert times(program, path) == named
    os.utime(program, (1e9, 1e9))
    assert times(path) == named
    assert "no profile has addresses" in refusal(parscope, program, LINES)


def test_figures_that_contradict_the_file_are_not_shown(parscope):
    run = imported(parscope, changed(parscope, LINES, ("0.500000", "0.000500"), ("0.250000", "0.000250")))
    assert run.summary()["user_s"] is None and "the CPU times of some processes" in omissions(run)
    run = imported(parscope, changed(parscope, ADDRESSES, (">10000<", ">10000000<")))
    assert {row["self_s"] for row in run.table("functions")} == {None}


def test_entities_are_neither_expanded_nor_fetched(parscope):
    own = written(parscope, "own.dtd", b'<!ENTITY word "expanded">')
    doctype = re.search(r"<!DOCTYPE.*", COUNTS.read_text())[0]
    laughs = '<!ENTITY e0 "ha">' + "".join(f'<!ENTITY e{i + 1} "{f"&e{i};" * 10}">' for i in range(10))
    for declaration, entity, answer in ((f"[{laughs}]", "&e10;", "declares entities"),
                                        (f'[<!ENTITY word SYSTEM "{own}">]', "&word;", "declares entities"),
                                        (f'SYSTEM "{own}"', "&word;", "&word; is unknown")):
        path = changed(parscope, COUNTS, (doctype, f"<!DOCTYPE multihwpcreport {declaration}>"), ("solver", entity))
        assert answer in refusal(parscope, path)


@pytest.mark.quick
def test_bad_files_are_refused(parscope):
    whole = COUNTS.read_bytes()
    assert "is cut short" in refusal(parscope, written(parscope, "cut.xml", whole[:3000]))
    assert "no recording" in refusal(parscope, written(parscope, "other.xml", b"<?xml version='1.0'?><svg/>"))
    assert "too large" in refusal(parscope, oversized(parscope, "huge.xml", whole))
    assert "longer than 1 MiB" in refusal(parscope, changed(parscope, COUNTS, ("node1", "<!--" + "x" * (2 << 20))))
    answer = refusal(parscope, changed(parscope, COUNTS, ("3.500000", "3,5")))
    assert re.search(r"line \d+: <usertime> has '3,5'", answer)
