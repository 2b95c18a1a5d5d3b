"""`parscope export` to profiles, SQLite and Prometheus. Each is read back by a tool of its own."""
import collections
import csv
import gzip
import io
import json
import os
import re
import shutil
import xml.etree.ElementTree as ElementTree

import pytest
from pytest import approx

from runs import Parscope, Run
from toolchains import OPEN_MPI, ROOT, SERIAL

# As they are, and as the profiles spell them.
ODD_FUNCTIONS = {"first": ("=cmd|'x';\"y\" 12", "=cmd|'x';\"y\" 12"),
                 "second": ("(7) a\nfn=b\udcff", r"(7) a\nfn=b\xff")}
ODD_REGIONS = ["x'); DROP TABLE regions; --", 'a "b" \\ c\nd} 1', "bad\udcfe", "bad\udcff", "=1+1", " @SUM(A1)", "-2"]
FORMULAS = {"=1+1", " @SUM(A1)", "-2"}


def reader(name):
    path = shutil.which(name, path=f"{ROOT}/build/readers:{os.environ['PATH']}")
    return path or pytest.skip(f"there is no {name}; scripts/test gets it on Debian")


def measured(tmp_path_factory, *command, **options):
    return Parscope(tmp_path_factory.mktemp("exported")).measure(*command, **options)


@pytest.fixture(scope="module")
def program(build):
    return build("odd_names.c", SERIAL, f"-I{ROOT}/include")


@pytest.fixture(scope="module")
def plain(program, tmp_path_factory):
    """Two ranks, with source lines."""
    return measured(tmp_path_factory, *OPEN_MPI.launch(2, program), options=["--rate", "1000"])


@pytest.fixture(scope="module")
def odd(program, tmp_path_factory):
    renamed = program.with_name("renamed")
    renaming = [f"--redefine-sym={old}={new}" for old, (new, _) in ODD_FUNCTIONS.items()]
    Parscope(program.parent).bare("objcopy", "--strip-debug", *renaming, program, renamed)
    return measured(tmp_path_factory, renamed, *ODD_REGIONS)


@pytest.fixture(scope="module")
def lammps(tmp_path_factory):
    command = OPEN_MPI.launch(2, "lmp", "-in", ROOT / "examples/lammps/in.small", "-log", "none")
    return measured(tmp_path_factory, *command, options=["--trace"])


def export(parscope, run, form, *options):
    path = parscope.folder / f"export{len(parscope.processes)}"
    parscope("export", run.path, "--format", form, "-o", path, *options)
    return path


def by_function(run, column, *options):
    """Functions of one name in several modules are one."""
    times = {}
    for row in run.table("functions", *options):
        times[row["function"]] = times.get(row["function"], 0) + row[column]
    return {function: time for function, time in times.items() if time > 0}


def flames(parscope, path):
    """The name and the count of each box that flamegraph.pl draws."""
    result = parscope.bare("perl", reader("flamegraph.pl"), "--minwidth=0", "--countname=us", path)
    assert result.stderr == ""
    titles = [title.text for title in ElementTree.fromstring(result.stdout).iterfind(".//{*}title")]
    return [(name, int(count.replace(",", ""))) for title in titles
            for name, count in re.findall(r"^(.*) \(([\d,]+) us, [\d.]+%\)$", title)]


def test_a_flame_graph_has_the_times_of_the_table(lammps, parscope):
    boxes = flames(parscope, export(parscope, lammps, "folded"))
    totals = by_function(lammps, "total_s")
    for function in ("LAMMPS_NS::PairLJCut::compute", "MPI_Send"):
        assert sum(count for name, count in boxes if name == function) == approx(totals[function] * 1e6, abs=20)
    assert dict(boxes)["all"] == approx(sum(by_function(lammps, "self_s").values()) * 1e6, abs=100)


@pytest.mark.quick
def test_a_flame_graph_can_keep_ranks_apart(plain, parscope):
    boxes = dict(flames(parscope, export(parscope, plain, "folded", "--by", "rank")))
    for rank in (0, 1):
        sampled = sum(by_function(plain, "self_s", "--ranks", rank).values())
        assert boxes[f"rank {rank}"] == approx(sampled * 1e6, abs=20)


def test_odd_names_are_one_frame_each_in_a_flame_graph(odd, parscope):
    names = {name for name, _ in flames(parscope, export(parscope, odd, "folded"))}
    assert {r"""=cmd|'x'\x3b"y"\x2012""", ODD_FUNCTIONS["second"][1]} <= names


def pprof_top(parscope, path, *options):
    result = parscope.bare(reader("pprof"), "-top", "-unit=ns", "-nodefraction=0", "-nodecount=100000", *options, path,
                           env={"HOME": str(parscope.folder)})
    rows = re.findall(r"^ *(\d+)(?:ns)? +\S+% +\S+% +(\d+)(?:ns)? +\S+% +(.*?)(?: \((?:partial-)?inline\))?$",
                      result.stdout, re.MULTILINE)
    own = collections.Counter()
    for time, _, name in rows:
        own[name] += int(time) / 1e9
    return dict(+own), {name: int(total) / 1e9 for _, total, name in rows}, result.stdout


def test_pprof_has_the_times_of_the_table(lammps, plain, parscope):
    for run, name in ((lammps, "lmp"), (plain, "odd_names")):
        path = export(parscope, run, "pprof")
        own, total, text = pprof_top(parscope, path)
        assert own == approx(by_function(run, "self_s"))
        rows = run.table("functions")
        names = [row["function"] for row in rows]
        unique = {row["function"]: row["total_s"] for row in rows if names.count(row["function"]) == 1}
        assert {function: total[function] for function in unique} == approx(unique)
        assert f"File: {name}\n" in text and gzip.decompress(path.read_bytes())


@pytest.mark.quick
def test_pprof_can_choose_a_rank_and_show_lines(plain, parscope):
    path = export(parscope, plain, "pprof")
    for rank in (0, 1):
        own = pprof_top(parscope, path, f"-tagfocus=rank={rank}")[0]
        assert own == approx(by_function(plain, "self_s", "--ranks", rank))
    hottest = plain.table("lines")[0]
    own, _, text = pprof_top(parscope, path, "-lines")
    assert own[f"spin {hottest['file']}:{hottest['line']}"] == approx(hottest["self_s"])
    assert "(inline)" in text


def annotated(parscope, path, *options):
    result = parscope.bare(reader("callgrind_annotate"), "--threshold=100", "--show=ns", "--show-percs=no", *options,
                           path)
    assert result.stderr == ""
    times = {}
    listing = result.stdout.partition("file:function")[2].partition("-- Auto-annotated")[0]
    for time, name in re.findall(r"^ *([\d,]+) +[^:\n]+:(.*?)(?: \[[^\[]*\])?$", listing, re.MULTILINE):
        if time != "0":
            times[name] = times.get(name, 0) + int(time.replace(",", "")) / 1e9
    return times, result.stdout


def test_callgrind_annotate_has_the_times_of_the_table_even_in_recursion(lammps, plain, parscope):
    path = export(parscope, lammps, "callgrind")
    assert annotated(parscope, path, "--auto=no")[0] == approx(by_function(lammps, "self_s"))
    path = export(parscope, plain, "callgrind")
    inclusive, text = annotated(parscope, path, "--inclusive=yes")
    totals = by_function(plain, "total_s")
    for function in ("main", "first", "descend", "spin"):
        assert inclusive[function] == approx(totals[function])
    assert re.search(rf"{round(plain.table('lines')[0]['self_s'] * 1e9):,} +for \(int i = 0; i < 300000", text)


@pytest.mark.quick
def test_odd_names_stay_names_in_pprof_and_callgrind(odd, parscope):
    spelled = {name for _, name in ODD_FUNCTIONS.values()}
    assert spelled <= set(pprof_top(parscope, export(parscope, odd, "pprof"))[0])
    assert spelled <= set(annotated(parscope, export(parscope, odd, "callgrind"), "--auto=no")[0])


def test_profiles_of_a_counter_hold_its_events(parscope):
    """The run is a stored one, since a machine may refuse perf events."""
    run = Run(parscope, ROOT / "tests/runs/version-1-sampled-on-faults", None)
    events = run.by("function", "functions", "--match", "^main$")["main"]["total_events"]
    assert events > 0 and dict(flames(parscope, export(parscope, run, "folded")))["main"] == events
    text = parscope.bare(reader("pprof"), "-top", export(parscope, run, "pprof"), env={"HOME": str(parscope.folder)})
    assert "Type: perf::PAGE-FAULTS" in text.stdout and re.search(rf" {events} +\S+% +main\n", text.stdout)


def query(parscope, database, sql):
    return json.loads(parscope.bare("sqlite3", "-json", database, sql).stdout or "[]")


def test_sqlite_has_every_table_by_rank_under_its_own_name(lammps, parscope):
    database = export(parscope, lammps, "sqlite")
    names = [line.split()[0] for line in parscope("report", "--list").stdout.splitlines()]
    assert set(names) < {row["name"] for row in query(parscope, database, "SELECT name FROM sqlite_schema")}
    assert query(parscope, database, "PRAGMA integrity_check") == [{"integrity_check": "ok"}]
    for name, table, options in (("mpi", "mpi", ["--by", "rank"]), ("critical-path", "critical-path", ["--by", "rank"]),
                                 ("messages", "messages", []), ("cpus_job", "cpus", [])):
        rows = query(parscope, database, f'SELECT * FROM "{name}"')
        assert rows and rows == [approx({column: int(value) if isinstance(value, bool) else value
                                         for column, value in row.items()}) for row in lammps.table(table, *options)]


def test_sqlite_has_every_event_of_a_log_that_is_written_in_batches(lammps, parscope):
    database = export(parscope, lammps, "sqlite", "--ranks", "1")
    counted = query(parscope, database, "SELECT function, sum(calls) AS calls FROM events GROUP BY function")
    calls = {row["function"]: row["calls"] for row in lammps.table("mpi", "--ranks", "1")}
    del calls["MPI_Wtime"]
    assert {row["function"]: row["calls"] for row in counted} == calls and sum(calls.values()) > 40_000


@pytest.mark.quick
def test_odd_names_stay_text_in_sqlite(odd, parscope):
    rows = query(parscope, export(parscope, odd, "sqlite"), "SELECT name, typeof(name) AS type FROM regions")
    assert {row["name"] for row in rows} == {re.sub("[\udc80-\udcff]", "\ufffd", name) for name in ODD_REGIONS}
    assert {row["type"] for row in rows} == {"text"}


def test_what_looks_like_a_formula_stays_text_in_csv(odd, parscope):
    text = parscope("report", odd.path, "--table", "regions", "--format", "csv").stdout
    names = {row["name"] for row in csv.DictReader(io.StringIO(text))}
    assert {"'" + name for name in FORMULAS} | set(ODD_REGIONS[:2]) <= names and not names & FORMULAS


def metrics(parscope, run, *options):
    text = parscope("export", run.path, "--format", "prometheus", "-o", "-", *options).stdout
    parscope.bare(reader("promtool"), "check", "metrics", input=text)
    series = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(series)) == len(series)
    return {name: float(value) for name, value in series}


def test_promtool_accepts_the_metrics_and_they_are_the_tables_numbers(lammps, parscope):
    series = metrics(parscope, lammps, "--label", "job_id=7", "--label", "run=melt")
    labels = 'job_id="7",run="melt"'
    assert series[f"parscope_job_wall_seconds{{{labels}}}"] == lammps.summary()["wall_s"]
    assert series[f"parscope_efficiency_parallel_ratio{{{labels}}}"] == lammps.table("efficiency")[0]["parallel"]
    assert sum(name.startswith("parscope_functions_self_seconds") for name in series) <= 20
    sent = lammps.by("function", "mpi", "--ranks", "1")["MPI_Send"]["sent_bytes"]
    name = f'parscope_mpi_sent_bytes{{run="{lammps.path.name}",world="0",rank="1",function="MPI_Send"}}'
    assert metrics(parscope, lammps, "--by", "rank")[name] == sent


@pytest.mark.quick
def test_odd_names_stay_labels_and_what_was_not_measured_has_no_series(odd, parscope):
    series = metrics(parscope, odd)
    calls = f'parscope_regions_calls{{run="{odd.path.name}",path='
    assert series[calls + r'"a \"b\" \\ c\nd} 1"}'] == 1 and series[calls + '"bad\ufffd"}'] == 2
    assert not any(name.startswith("parscope_job_mpi_span") for name in series)


def test_a_part_of_the_run_can_be_exported(lammps, parscope):
    part = ["--ranks", "1", "--from", lammps.summary()["wall_s"] / 2]
    text = parscope("export", lammps.path, "--format", "folded", "-o", "-", *part).stdout
    exported = sum(int(line.split()[-1]) for line in text.splitlines()) / 1e6
    assert exported == approx(sum(by_function(lammps, "self_s", *part).values()), abs=1e-4)
    assert exported < sum(by_function(lammps, "self_s", "--ranks", "1").values())


@pytest.mark.quick
def test_the_first_version_of_the_format_can_be_exported(parscope):
    run = Run(parscope, ROOT / "tests/runs/version-1", None)
    assert metrics(parscope, run)['parscope_job_ranks{run="version-1"}'] == run.summary()["ranks"]
    assert len(query(parscope, export(parscope, run, "sqlite"), "SELECT * FROM summary")) == run.summary()["ranks"]


@pytest.mark.quick
def test_an_imported_run_gives_what_its_recording_had_and_no_date(parscope):
    run = Run(parscope, parscope.folder / "imported", None)
    parscope("import", ROOT / "tests/recordings/lines.xml", "-o", run.path)
    text = parscope("export", run.path, "--format", "folded", "-o", "-").stdout
    counts = {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in text.splitlines())}
    assert counts == by_function(run, "self_events")
    assert "Time:" not in pprof_top(parscope, export(parscope, run, "pprof"))[2]
    assert not any("start_time" in name for name in metrics(parscope, run))


def test_nothing_is_replaced_unless_that_is_asked_for(plain, parscope):
    assert "Wrote" in parscope("export", plain.path, "--format", "folded").stderr
    [path] = parscope.folder.iterdir()
    exported = path.read_text()
    path.write_text("mine")
    refusal = parscope("export", plain.path, "--format", "folded", check=False)
    assert (refusal.returncode, path.read_text()) == (2, "mine") and "--force" in refusal.stderr
    parscope("export", plain.path, "--format", "folded", "--force")
    assert path.read_text() == exported and list(parscope.folder.iterdir()) == [path]
    for kept in (plain.path, plain.path / "job"):
        assert parscope("export", plain.path, "-f", "folded", "-o", kept, "--force", check=False).returncode == 2
    assert plain.summary()["ranks"] == 2


@pytest.mark.parametrize("form", ["callgrind", "sqlite"])
def test_a_full_disk_leaves_the_old_file_and_no_other(lammps, parscope, form):
    (parscope.folder / "old").write_text("mine")
    for output in (["old", "--force"], ["new"]):
        result = parscope.bare("sh", "-c", 'ulimit -f 1; exec "$@"', "sh", parscope.command, "export", lammps.path,
                               "--format", form, "-o", *output, check=False)
        assert result.returncode == 2 and "cannot write" in result.stderr
    assert {path.name: path.read_text() for path in parscope.folder.iterdir()} == {"old": "mine"}


def test_a_database_can_go_down_a_pipe(plain, parscope):
    with open(parscope.folder / "piped", "wb") as file:
        parscope("export", plain.path, "-f", "sqlite", "-o", "-", stdout=file, env={"TMPDIR": str(parscope.folder)})
    assert query(parscope, "piped", "SELECT rank FROM summary") == [{"rank": 0}, {"rank": 1}]
    assert os.listdir(parscope.folder) == ["piped"]


def test_a_trace_can_go_down_a_pipe(build, parscope):
    parscope.measure(*OPEN_MPI.launch(2, build("ring.c", OPEN_MPI)))
    parscope("export", "--format", "chrome", "-o", "file")
    text = parscope("export", "--format", "chrome", "-o", "-").stdout
    assert text == (parscope.folder / "file").read_text() and json.loads(text)["traceEvents"]


def test_a_run_without_samples_says_why(parscope):
    run = parscope.measure("true", options=["--rate", "0"])
    for form in ("folded", "pprof", "callgrind"):
        result = parscope("export", "--format", form, check=False)
        assert result.returncode == 2 and "--rate 0" in result.stderr
    assert list(parscope.folder.iterdir()) == [run.path]


@pytest.mark.quick
@pytest.mark.parametrize("options, words", [
    ([], "Choose from: otf2"), (["-f", "sqlit"], "Did you mean 'sqlite'"), (["-f", "csv"], "parscope report"),
    (["-f", "otf2", "-o", "-"], "is a folder"), (["-f", "pprof", "--by", "rank"], "takes no --by"),
    (["-f", "folded", "--ranks", "9"], "names no rank"), (["-f", "folded", "-o", "no/where"], "No such file"),
    (["-f", "prometheus", "--label", "a b=1"], "NAME=VALUE"), (["-f", "prometheus", "--label", "name=1"], "already")])
def test_a_mistake_is_named_and_makes_nothing(plain, parscope, options, words):
    result = parscope("export", plain.path, *options, check=False)
    assert result.returncode == 2 and words in result.stderr and not list(parscope.folder.iterdir())
