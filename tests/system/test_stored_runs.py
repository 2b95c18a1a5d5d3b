"""The runs in tests/runs, which a release made, open whole and give the tables that they gave then."""
import re
import subprocess

import pytest

from runs import STORED_RUNS, Run
from stored_runs import released_tables
from test_format import KINDS, UPDATE, frames, parse, schema  # noqa: F401
from toolchains import BUILD, ROOT

RUNS = sorted(path for path in STORED_RUNS.iterdir() if path.is_dir())
RELEASED_RECORD_TYPES = 53
# Where the release was wrong, the right value by run, table, row and column.
# It counted calls that cannot be split into waiting and transfer as transfer here, and as other MPI in the summary.
MENDED = {("version-1-from-lam", "activity", 26, "transfer_s"): 0.00341,
          ("version-1-one-sided", "activity", 0, "transfer_s"): 0.002190814}
# It took held calls for transfer, and the time that a receiver spent inside MPI for waiting. All that follows from
# the single calls' waiting has changed with it.
HELD = {"version-1-arrays": 0.2111577, "version-1-from-clog2": 0.1130486, "version-1-lammps": 0.00462012}
MENDED |= {(name, "summary", 0, "wait_s"): wait for name, wait in HELD.items()}
FROM_WAITING = {"wait_s", "wait_end_s", "transfer_s", "serialisation", "transfer", "ideal_span_s"}
MENDED["version-1-one-sided", "losses", 0, "why"] = (
    "The log does not say whom such a call waits for, or none was logged together with its partners.")
# It showed a bare address, and told the users of packaged programs to compile them.
UNPACK = "and read this run again. Without root, unpack {} and put usr/lib/debug from there in PARSCOPE_DEBUG_PATH."
MENDED |= {("version-1-annotated", "activity", 20, "top_function"): "code in Py_FinalizeEx",
           ("version-1-annotated", "losses", 2, "remedy"):
           "Install python3.11-minimal-dbgsym, or set DEBUGINFOD_URLS, " + UNPACK.format("that package"),
           ("version-1-lammps", "losses", 2, "remedy"):
           "Install lammps-dbgsym and liblammps0-dbgsym, or set DEBUGINFOD_URLS, " + UNPACK.format("those packages")}
# It left the waiting for a late rank's small functions out of the saving.
MENDED |= {("version-1-arrays", "findings", 0, "saving_s"): 0.1002331,
           ("version-1-worlds", "findings", 0, "saving_s"): 0.2001297}
# It counted the time in MPI_Abort as computation. The program sleeps for 0.2 s before that.
MENDED |= {("version-1-aborted-inside", *cell): right for cell, right in {
    ("summary", 0, "compute_s"): 0.2002446, ("activity", 2, "compute_s"): 0.04027732,
    ("activity", 2, "compute_share"): 0.3796032, ("efficiency", 0, "serialisation"): 0.8682454}.items()}
MENDED |= {("version-1-aborted-inside", "efficiency", 0, of + factor): right for of in ("", "mpi_")
           for factor, right in [("parallel", 0.4339964), ("load_balance", 0.5001379), ("communication", 0.8677536)]}
# It put the cost of a call too high, where no samples tell that.
MEASURING = {"": 0.008188713, "-aborted-inside": 0.001615357, "-analysed": 0.009440666, "-annotated": 0.003657218,
             "-arrays": 0.006056402, "-deadlock": 0.004977184, "-delays": 0.04725748, "-gpu": 0.007703423,
             "-gpu-ranks": 0.01153326, "-killed": 0.01100082, "-lammps": 0.002804977, "-nodes": 0.00611935,
             "-one-sided": 0.001677944, "-sampled-on-faults": 0.002666754, "-threads": 0.00257154,
             "-worlds": 0.00756777}
MENDED |= {(f"version-1{name}", "summary", 0, "measuring_s"): time for name, time in MEASURING.items()}
# It lost waiting here, where the log puts more into an interval than the counters do, as for an uneven streak of polls.
# The test of the sums holds the right values.
RESPLIT = {"version-1-delays": {"wait_s", "transfer_s", "estimated"}, "version-1-nodes": {"wait_s", "transfer_s"}}
# Its advice named no launcher's own options, and its savings could add up to more than the run. Of these runs' findings
# it found the first one's waiting in no function, and said "most" of a call with under half of the second one's.
REWORDED = {"version-1-delays": ("serial_section", "Ranks 1-2 waited 3.46 s in all for rank 0"),
            "version-1-from-lam": ("late_partner", "Ranks 0-2 waited 0.60 s in all for ranks 0, 2, longest")}
# Its phrases in findings and losses, and the plainer ones that have replaced them.
PLAINER = {"for one.": "for a CPU.", "The ranks' load is uneven": "Load imbalance between the ranks",
           "More ranks": "Oversubscription: more ranks", "Threads have uneven work": "Load imbalance between threads",
           "the mean one": "the average one", "Regions do not balance": "Regions' begins and ends do not match",
           "regions that do not balance": "regions without a matching begin or end",
           "is cut.": "is truncated.", "are cut.": "are truncated.",
           "the ends of nodes'": "the last part of some nodes'",
           "Keep counters out of": "Do not put loop counters into", "For the last kind": "In the second case",
           "the waiting in some": "the wait states of some",
           "waiting against transfer in some calls": "the wait states of some MPI calls"}
MESSAGES = dict(zip(KINDS, ["Job", "JobEnd", "Update", "Events", "Samples", "Tail", "Stacks", "Spans"]))


@pytest.fixture(scope="module")
def reference():
    return subprocess.run([BUILD / "tests/metrics_reference"], check=True, capture_output=True, text=True).stdout


@pytest.fixture(scope="module")
def stored_frames(schema):  # noqa: F811
    return [(kind, parse(getattr(schema, MESSAGES[kind]), content))
            for run in RUNS for file in run.iterdir() if file.name != "analysis" for kind, content in frames(file)]


def in_plainer_words(value):
    for released, plainer in PLAINER.items() if isinstance(value, str) else ():
        value = value.replace(released, plainer)
    return value


def unsplit_in(name, released_row):
    return released_row["mpi_s"] - released_row["wait_s"] - released_row["transfer_s"] if name == "summary" else 0


@pytest.mark.quick(every_case=True)
@pytest.mark.parametrize("path", RUNS, ids=lambda path: path.name)
def test_a_stored_run_opens_whole_and_has_its_released_tables(parscope, path):
    run = Run(parscope, path, None)
    released = released_tables(path)
    for row in released.get("findings", []) + released.get("losses", []):
        row.update({column: in_plainer_words(value) for column, value in row.items()})
    listed = [line.split()[0] for line in parscope("report", "--list").stdout.splitlines()]
    tables = {name: run.table(name) for name in listed}
    assert not [row for row in tables["losses"] if row["name"].startswith("damaged")]
    for (run_name, name, number, column), right in MENDED.items():
        if run_name == path.name:
            assert tables[name][number][column] == pytest.approx(right, rel=1e-5), name
            del released[name][number][column]
    if path.name in HELD:
        del released["waits"], released["critical-path"]
    for number, finding in enumerate(released.get("findings", [])):
        del finding["advice"]
        if number > 0:
            assert (tables["findings"][number]["saving_s"] or 0) <= (finding.pop("saving_s") or 0) * (1 + 1e-9)
    if path.name in REWORDED:
        [finding] = tables["findings"]
        assert finding["rule"] == REWORDED[path.name][0] and finding["title"].startswith(REWORDED[path.name][1])
        del released["findings"]
    for name, rows in released.items():
        assert len(tables[name]) == len(rows), name
        for number, (found, row) in enumerate(zip(tables[name], rows)):
            mended = RESPLIT.get(path.name, ()) if name == "activity" else ()
            mended = FROM_WAITING if path.name in HELD else mended
            row = {column: value for column, value in row.items() if column not in mended}
            # The release counted local calls as transfer.
            if "other_mpi_s" in found and row.get("transfer_s") is not None:
                found = {**found, "transfer_s": found["transfer_s"] + found["other_mpi_s"] - unsplit_in(name, row)}
            found = {column: found[column] for column in row}
            # A sum may be added up in another order.
            assert found == row or found == pytest.approx(row, rel=1e-9), f"{name}, row {number}"


@pytest.mark.quick(every_case=True)
@pytest.mark.parametrize("name", ["delays", "lammps", "nodes", "one-sided", "threads"])
def test_the_intervals_of_activity_add_up_to_the_summary(parscope, name):
    run = Run(parscope, STORED_RUNS / f"version-1-{name}", None)
    [summary] = run.table("summary")
    for column in "compute_s", "wait_s", "transfer_s":
        assert sum(row[column] for row in run.table("activity")) == pytest.approx(
            summary[column], abs=0.002 * (summary["compute_s"] + summary["mpi_s"])), column


@pytest.mark.quick
def test_the_stored_runs_hold_every_kind_of_frame(stored_frames):
    assert {kind for kind, _ in stored_frames} == set(KINDS)


@pytest.mark.quick
def test_the_stored_runs_hold_every_released_record_type_and_each_keeps_its_names(stored_frames, reference):
    sections = dict(re.findall(r"^## `(.*?)`(.*?)(?=^## |\Z)", reference, re.MULTILINE | re.DOTALL))
    forms = [form for kind, update in stored_frames if kind == UPDATE for form in update.forms]
    assert len({form.subject for form in forms}) == RELEASED_RECORD_TYPES
    for form in forms:
        # Of a grid's cells, the reference names the first and the last.
        stored = {re.sub(r"\d\d$", "00", name) for name in [*form.texts, *form.figures]}
        assert stored <= set(re.findall(r"^\| `(\w+)`", sections[form.subject], re.MULTILINE)), form.subject


@pytest.mark.quick
def test_the_reference_of_metrics_is_that_of_the_schema(reference):
    assert (ROOT / "docs/reference/metrics.md").read_text() == reference, "build the target `reference` to renew it"
