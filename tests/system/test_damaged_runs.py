"""However a run is cut or damaged, a result either equals the whole run's, or comes with a warning, or is refused."""
import contextlib
import json
import os
import random
import shutil
import sqlite3
import struct

import pytest

from runs import Run, eventually
from toolchains import MPICH, ROOT, SERIAL

# For a longer search, raise it.
CASES = int(os.environ.get("PARSCOPE_DAMAGE_CASES", 50))
GAPS = {"damaged_files", "damaged_blocks", "silent_nodes", "missing_ranks", "job_end"}
STORED = ROOT / "tests/runs/version-1-nodes"


def frame_bounds(data):
    offset = 16
    while offset < len(data):
        end = offset + 24 + struct.unpack_from("<I", data, offset + 8)[0]
        yield offset, end
        offset = end


def damaged(data, dice):
    """How it was damaged, and what is left of it, or None."""
    frames = list(frame_bounds(data))
    place = dice.randrange(len(frames))
    (start, end), (_, next_end) = frames[place], frames[min(place + 1, len(frames) - 1)]
    anywhere, in_header = dice.randrange(len(data)), start + dice.randrange(24)
    length = min(dice.choice([1, 8, 512, 4096]), len(data) - anywhere)
    last = dice.choice(frames[place:])[1]

    def flipped(at):
        return data[:at] + bytes([data[at] ^ 1 << dice.randrange(8)]) + data[at + 1:]

    return dice.choice([(f"cut at {anywhere}", data[:anywhere]),
                        (f"cut before the frame at {start}", data[:start]),
                        (f"flipped at {anywhere}", flipped(anywhere)),
                        (f"flipped in a header at {in_header}", flipped(in_header)),
                        (f"zeroed from {anywhere}", data[:anywhere] + bytes(length) + data[anywhere + length:]),
                        (f"without the frame at {start}", data[:start] + data[end:]),
                        (f"without the frames from {start} to {last}", data[:start] + data[last:]),
                        (f"with the frame at {start} doubled", data[:end] + data[start:]),
                        (f"with the frame at {start} moved", data[:start] + data[end:next_end] + data[start:end] +
                         data[next_end:]),
                        ("removed", None)])


def all_tables(parscope):
    """The result of `export`, and the rows of every table."""
    result = parscope("export", "copy", "--format", "sqlite", "-o", "tables", "--force", check=False)
    if result.returncode != 0:
        return result, None
    with contextlib.closing(sqlite3.connect(parscope.folder / "tables")) as database:
        database.row_factory = sqlite3.Row
        names = [row["name"] for row in database.execute("select name from about")]
        return result, {name: [dict(row) for row in database.execute(f'select * from "{name}"')] for name in names}


def calls_by_rank(tables):
    return {(row.get("world"), row["rank"], row["function"]): row["calls"] for row in tables["mpi"]}


@pytest.fixture(params=["stored", "inside"])
def whole_run(request, parscope, build):
    """A run of three nodes, as the folder `copy`."""
    copy = parscope.folder / "copy"
    if request.param == "stored":
        return shutil.copytree(STORED, copy)
    rank = [parscope.command, "run", "-q", "-o", copy, build("halo.c", MPICH), 100, 10, 100]
    parscope.bare(MPICH.launcher, *[word for node in "abc" for word in [":", "-env", "PARSCOPE_NODE", node, *rank]][1:])
    eventually(lambda: not list(copy.glob("*.tail")))
    # Within 10 s of its end, a run that is cut counts as running.
    parscope.environment |= {"LD_PRELOAD": str(build("false_clock.c", SERIAL, "-shared", "-fPIC", name="libfalse.so")),
                             "FALSE_CLOCK": "0 60 1"}
    return copy


def test_no_damage_goes_unnoticed(parscope, whole_run):
    result, whole = all_tables(parscope)
    assert result.stderr == ""
    files = sorted(file for file in whole_run.iterdir() if "stacks" not in file.name and file.suffix != ".ranks")
    names = ["mpi", "functions", "waits", "file-calls", "processes", "summary"]
    single = {name: parscope("report", "copy", "-t", name, "-f", "json").stdout for name in names}
    for seed in range(CASES):
        dice = random.Random(seed)
        file = dice.choice(files)
        how, left = damaged(data := file.read_bytes(), dice)
        file.unlink() if left is None else file.write_bytes(left)
        case = f"seed {seed}: {file.name} {how}"
        result, tables = all_tables(parscope)
        if tables is None:
            assert (result.returncode, file.name) == (2, "job") and "copy" in result.stderr, case
        elif tables != whole:
            assert "is incomplete" in result.stderr and GAPS & {row["name"] for row in tables["losses"]}, case
            assert sum(calls_by_rank(tables).values()) <= sum(calls_by_rank(whole).values()), case
            one = parscope("report", "copy", "-t", name := dice.choice(names), "-f", "json")
            assert one.stdout == single[name] or "is incomplete" in one.stderr, case
        file.write_bytes(data)


@pytest.mark.quick
def test_damage_costs_only_the_rest_of_its_node(parscope):
    run = Run(parscope, shutil.copytree(STORED, parscope.folder / "copy"), None)
    before = run.table("mpi", "--by", "node")
    data = (log := run.path / "node2.log").read_bytes()
    start, end = list(frame_bounds(data))[-3]
    log.write_bytes(data[:start] + data[end:])
    after = run.table("mpi", "--by", "node")
    calls = [{(row["node"], row["function"]): row["calls"] for row in rows} for rows in (before, after)]
    assert all(calls[1][key] == count for key, count in calls[0].items() if key[0] == "node3")
    assert calls[1]["node2", "MPI_Waitall"] == 300
    assert "Not measured: the last part of damaged files" in parscope("report", run.path).stdout
    assert "copy is incomplete" in parscope("compare", STORED, run.path).stderr
    assert json.loads(parscope("report", run.path, "-f", "json").stdout)[0]["status"] == "finished"


@pytest.mark.quick
def test_damage_that_a_cached_analysis_has_met_is_still_told(parscope):
    log = shutil.copytree(STORED, parscope.folder / "copy") / "node2.log"
    data = bytearray(log.read_bytes())
    events = next(start for start, _ in frame_bounds(data) if data[start + 4] == 4)
    data[events + 30] ^= 1
    log.write_bytes(data)
    parscope("analyze", "copy")
    assert "is incomplete" in parscope("report", "copy", "--table", "efficiency").stderr
