"""OTF2 both ways, and the traces for Chrome and Perfetto. Other tools write what is read, and read what is written."""
import collections
import json
import os
import pty
import re
import resource
import select
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from runs import Parscope, Run, eventually
from toolchains import CONDA, MPICH, OPEN_MPI, ROOT, SERIAL

# Score-P is in neither Debian nor conda-forge. One who has a trace of it with PAPI_TOT_CYC may name its folder.
SCORE_P = [pytest.param(Path(path), id="Score-P") for path in [os.environ.get("PARSCOPE_SCOREP_TRACE")] if path]
COUNTS = ("calls", "sent_bytes", "received_bytes")


def imported(parscope, trace):
    run = Run(parscope, parscope.folder / f"imported{len(parscope.processes)}.parscope", None)
    run.stdout = parscope("import", trace, "-o", run.path).stdout
    return run


def exported(parscope, run, kind, *options):
    """The path, and what the command said."""
    path = parscope.folder / f"trace{len(parscope.processes)}.{kind}"
    said = parscope("export", run.path, "--format", kind, "-o", path, *options).stderr
    if kind == "otf2":
        assert parscope.bare("otf2-print", "-Werror", "--silent", path / "traces.otf2").stderr == ""
    return path, said


def printed_events(parscope, anchor):
    return re.findall(r"^([A-Z_]+) +(\d+) +(\d+) +(.*)", parscope.bare("otf2-print", anchor).stdout, re.MULTILINE)


def calls_of(run, *columns):
    return {(row["rank"], row["function"]): tuple(row[column] for column in columns)
            for row in run.table("mpi", "--by", "rank") if row["function"] != "MPI_Wtime"}


def waits_of(run):
    waits = collections.Counter()
    for row in run.table("waits"):
        waits[row["rank"], row["function"], row["cause_rank"]] += row["wait_s"]
    return waits


def assert_same_calls(original, copy):
    assert calls_of(copy, *COUNTS) == calls_of(original, *COUNTS)
    # The counters have ticks, and the log rounds each call to a nanosecond.
    # The trace does not say whom a lock waited for.
    assert calls_of(copy, "time_s", "wait_s") == {
        key: pytest.approx((time, None if key[1].endswith("lock") else wait), rel=1e-3, abs=2e-5)
        for key, (time, wait) in calls_of(original, "time_s", "wait_s").items()}
    for table in ("messages", "one-sided"):
        assert sorted(copy.table(table), key=str) == sorted(original.table(table), key=str)


def in_perfetto(parscope, trace, *queries):
    """The rows of each query, as Perfetto's trace processor gives them."""
    folders = list(CONDA.glob("perfetto/**/web_dist/v*/trace_processor.wasm"))
    if not folders:
        pytest.skip("Perfetto's trace processor is not installed; scripts/test installs it where there is micromamba")
    queries = ("select name, value from stats where value > 0 and severity != 'info'", *queries)

    def as_json(query):
        names = ", ".join(f"c{place}" for place in range(query.partition(" from ")[0].count(",") + 1))
        return f"with found({names}) as ({query}) select json_group_array(json_array({names})) from found"

    # Optimising all its code would take longer than these queries.
    lines = parscope.bare("node", "--liftoff-only", ROOT / "tests/system/trace_processor.mjs", folders[0].parent, trace,
                          *map(as_json, queries)).stdout.splitlines()
    faults, *answers = map(json.loads, lines)
    assert faults == []
    return answers


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    command = Parscope(tmp_path_factory.mktemp("traces"))
    yield command
    command.end_what_still_runs()


@pytest.fixture(scope="module")
def lammps(shared):
    command = ["lmp", "-log", "none", "-in", ROOT / "examples/lammps/in.small", "-var", "steps", 1000]
    return shared.measure(*OPEN_MPI.launch(2, *command), options=["--trace"])


@pytest.fixture(scope="module")
def made_up(shared, build):
    shared.bare(build("writes_otf2.c", SERIAL, "-lotf2"), "made-up")
    return shared.folder / "made-up"


def test_lammps_comes_back_from_otf2_with_the_same_calls_bytes_and_waiting(parscope, lammps):
    trace, said = exported(parscope, lammps, "otf2")
    assert "thinned" not in said
    copy = imported(parscope, trace)
    assert_same_calls(lammps, copy)
    assert {(row["function"], row["caller"]) for row in copy.table("sites")} == {
        (row["function"], row["caller"]) for row in lammps.table("sites") if row["function"] != "MPI_Wtime"}
    readings = lammps.by("function", "mpi")["MPI_Wtime"]["calls"]
    assert copy.by("what", "losses")["calls of MPI_Wtime"]["count"] == readings
    assert copy.summary()["mpi_span_s"] == pytest.approx(lammps.summary()["mpi_span_s"], abs=1e-6)
    kinds = collections.Counter(kind for kind, *_ in printed_events(parscope, trace / "traces.otf2"))
    assert kinds["MPI_SEND"] == kinds["MPI_RECV"] + kinds["MPI_IRECV"] == sum(
        row["messages"] for row in lammps.table("messages"))


@pytest.mark.quick
@pytest.mark.parametrize("program, ranks", [("traced.c", 3), ("communicators.c", 3), ("one_sided.c", 2)])
def test_every_kind_of_transfer_comes_back_from_otf2(parscope, build, program, ranks):
    run = parscope.measure(*OPEN_MPI.launch(ranks, build(program, OPEN_MPI)), options=["--trace"])
    copy = imported(parscope, exported(parscope, run, "otf2")[0])
    assert (copy.summary()["status"], copy.summary()["ranks"]) == ("finished", ranks)
    assert_same_calls(run, copy)
    assert all(row["wait_end_s"] is not None for row in copy.table("events") if row["function"] == "MPI_Bcast")


def test_regions_that_a_thinned_log_lacks_are_a_loss_of_the_import(parscope, build):
    run = parscope.measure(build("nested_spans.c", SERIAL, f"-I{ROOT}/include"), "name", options=["--budget", 1000])
    copy = imported(parscope, exported(parscope, run, "otf2")[0])
    assert any("brief regions" in row["what"] for row in copy.table("losses"))


def test_a_thinned_log_says_so_and_exports_only_messages_with_both_sides(parscope, build):
    run = parscope.measure(*MPICH.launch(2, build("halo.c", MPICH), 3000, 10, 100), options=["--budget", 1000])
    trace, said = exported(parscope, run, "otf2")
    assert "The log was thinned" in said and "--trace" in said
    ends = collections.Counter()
    for kind, location, _, text in printed_events(parscope, trace / "traces.otf2"):
        if message := re.match(r"(Receiver|Sender): (\d+) .* Tag: (\d+)", text):
            side, peer, tag = message.groups()
            is_send = side == "Receiver"
            ends[(location, peer, tag) if is_send else (peer, location, tag)] += 1 if is_send else -1
    assert set(ends.values()) == {0}
    copy = imported(parscope, trace)
    assert copy.by("function", "mpi")["(not logged)"]["wait_s"] is None
    assert sum(row["calls"] for row in copy.table("mpi")) == sum(calls for [calls] in calls_of(run, "calls").values())
    assert any("not logged" in row["what"] for row in copy.table("losses"))


def test_a_part_of_a_run_is_exported_without_the_messages_that_leave_it(parscope, lammps):
    trace, _ = exported(parscope, lammps, "otf2", "--ranks", 1)
    assert not [kind for kind, *_ in printed_events(parscope, trace / "traces.otf2") if "SEND" in kind]
    copy = imported(parscope, trace)
    assert calls_of(copy, *COUNTS)[1, "MPI_Send"] == calls_of(lammps, *COUNTS)[1, "MPI_Send"]
    assert copy.by("name", "losses", "--match", "ranks")["missing_ranks"]["count"] == 1


@pytest.mark.parametrize("kind", ["chrome", "perfetto"])
def test_perfetto_finds_every_call_and_message_of_lammps(parscope, lammps, kind):
    calls, flows, [[sent_bytes]] = in_perfetto(
        parscope, exported(parscope, lammps, kind)[0],
        "select process.name, slice.name, count(*), sum(dur) from slice join thread_track on track_id = thread_track.id"
        " join thread using (utid) join process using (upid) where category = 'mpi' group by 1, 2",
        "select sender.name, receiver.name, count(*), sum(sender.track_id = receiver.track_id) from flow"
        " join slice sender on sender.id = slice_out join slice receiver on receiver.id = slice_in group by 1, 2",
        "select sum(int_value) from slice join args using (arg_set_id) where name = 'MPI_Send' and key like '%.bytes'")
    assert {(int(rank.split()[1]), name): (count, time / 1e9) for rank, name, count, time in calls} == {
        key: pytest.approx(figures, abs=2e-5) for key, figures in calls_of(lammps, "calls", "time_s").items()}
    totals = lammps.by("function", "mpi")
    assert flows == [["MPI_Send", "MPI_Wait", totals["MPI_Send"]["calls"], 0],
                     ["MPI_Sendrecv", "MPI_Sendrecv", totals["MPI_Sendrecv"]["calls"], 0]]
    assert sent_bytes == totals["MPI_Send"]["sent_bytes"]


@pytest.mark.quick
def test_regions_marks_and_file_calls_nest_in_every_format(parscope, build):
    name = 'a "quoted"\\\n\udcff name'
    run = parscope.measure(build("nested_spans.c", SERIAL, f"-I{ROOT}/include"), name, options=["--trace"])
    regions = {row["path"]: row["calls"] for row in run.table("regions")}
    for kind in ("chrome", "perfetto"):
        [slices] = in_perfetto(
            parscope, exported(parscope, run, kind)[0],
            "select name, depth, count(*) from slice where name != 'close' group by 1, 2 order by 2, 1")
        assert slices == [["all", 0, 1], [name.replace("\udcff", "\ufffd"), 1, 1], ["step", 1, 10_000], ["open", 2, 1],
                          ["write", 2, 1], ["written", 2, 1]]
    copy = imported(parscope, exported(parscope, run, "otf2")[0])
    rows = copy.by("path", "regions")
    assert {path: rows[path]["calls"] for path in regions} == regions
    assert (rows["all"]["colour"], rows["all/step"]["file"]) == ("teal", run.table("regions")[0]["file"])
    assert [row["text"] for row in copy.table("marks")] == ["written"]


def test_a_killed_job_is_exported_with_the_calls_that_it_died_in(parscope, build):
    run = parscope.start(*OPEN_MPI.launch(2, build("deadlock.c", OPEN_MPI)))
    eventually(lambda: run.path.exists() and len(run.table("now")) == 2)
    run.process.terminate()
    run.wait()
    events = printed_events(parscope, exported(parscope, run, "otf2")[0] / "traces.otf2")
    assert [kind for kind, _, _, text in events if "MPI_Recv" in text].count("LEAVE") == 2


def test_a_run_without_events_is_refused(parscope):
    run = parscope.measure("true")
    result = parscope("export", run.path, "--format", "chrome", "-o", "empty.json", check=False)
    assert result.returncode == 2 and "no MPI calls, regions or file calls" in result.stderr
    assert os.listdir(parscope.folder) == [run.path.name]


@pytest.mark.timing
def test_eztrace_has_its_clocks_aligned_and_claims_nothing_that_it_lacks(parscope, build):
    program = build("traced.c", OPEN_MPI)
    parscope.bare(*OPEN_MPI.launch(3, "eztrace", "-t", "openmpi", program))
    [anchor] = parscope.folder.glob("*_trace/*.otf2")
    assert "out of order" in parscope.bare("otf2-print", "-G", anchor).stderr
    run = imported(parscope, anchor.parent)
    assert "imported from OTF2 by EZTrace" in run.stdout and "overhead" not in run.stdout

    # On their own clocks, the last rank to enter a call may seem to be the first.
    events = run.table("events", "--match", "MPI_Barrier|MPI_Allreduce")
    for calls in zip(*[[row for row in events if row["rank"] == rank] for rank in range(3)], strict=True):
        assert max(row["start_s"] for row in calls) <= min(row["end_s"] for row in calls)
    waits = waits_of(run)
    assert waits[1, "MPI_Recv", 0] > 0.15 and waits[0, "MPI_Allreduce", 2] > 0.07
    assert calls_of(run, "wait_s")[2, "MPI_Allreduce"][0] < 0.03

    sized = calls_of(parscope.measure(*OPEN_MPI.launch(3, program)), *COUNTS)
    for (rank, function), figures in calls_of(run, *COUNTS).items():
        if function in ("MPI_Irecv", "MPI_Sendrecv", "MPI_Scan", "MPI_Iallreduce"):
            assert figures == (sized[rank, function][0], None, None)
        elif function != "MPI_Testall":
            assert figures == sized[rank, function], function
    assert run.by("function", "mpi")["MPI_Waitall"]["wait_s"] is None
    summary = run.summary()
    assert [summary[name] for name in ("status", "nodes", "launch_s", "user_s", "io_s", "peak_rss_bytes",
                                       "measuring_s")] == [None] * 7


@pytest.mark.parametrize("trace", [pytest.param(None, id="made up"), *SCORE_P])
def test_calls_messages_and_counters_agree_with_otf2_print(parscope, made_up, trace):
    run = imported(parscope, trace or made_up)
    [anchor] = (trace or made_up).glob("*.otf2")
    definitions = parscope.bare("otf2-print", "-G", anchor).stdout
    ranks = dict(re.findall(r'^LOCATION +(\d+) .* Group: ".*" <(\d+)>', definitions, re.MULTILINE))
    ticks = int(re.search(r"Ticks per Seconds: (\d+)", definitions)[1])
    calls, times, cycles, sent, regions = collections.Counter(), collections.Counter(), {}, 0, 0
    for kind, location, time, text in printed_events(parscope, anchor):
        if function := re.match(r'Region: "(MPI_\w+)"', text):
            calls[int(ranks[location]), function[1]] += kind == "ENTER"
            times[int(ranks[location]), function[1]] += int(time) if kind == "LEAVE" else -int(time)
        regions += kind == "ENTER" and not function
        if kind == "METRIC":
            cycles[int(ranks[location])] = int(re.search(r'"PAPI_TOT_CYC" <\d+>; UINT64; (\d+)', text)[1])
        sent += int(text.split()[-1]) if kind == "MPI_SEND" else 0
    assert calls_of(run, "calls", "time_s") == {
        key: pytest.approx((count, times[key] / ticks), abs=1e-7) for key, count in calls.items()}
    assert sum(row["size_bytes"] for row in run.table("messages")) == sent
    assert {row["rank"]: row["value"] for row in run.table("counters", "--by", "rank", "--match", "TOT_CYC")} == cycles
    assert cycles and sum(row["calls"] for row in run.table("regions")) == regions


@pytest.mark.quick
def test_threads_polls_samples_and_non_blocking_collectives_have_their_exact_times(parscope, made_up):
    run = imported(parscope, made_up / "made-up.otf2")
    assert waits_of(run) == {
        (1, "MPI_Recv", 0): pytest.approx(0.005 + 0.018), (1, "MPI_Test", 2): pytest.approx(0.004),
        (0, "MPI_Wait", 2): pytest.approx(0.048)}
    assert {(row["from_rank"], row["to_rank"], row["size_bytes"]) for row in run.table("messages")} == {
        (0, 1, 40), (2, 1, 500)}
    assert calls_of(run, "received_bytes")[1, "MPI_Irecv"] == (500,)
    assert [(row["function"], row["line"], row["self_s"]) for row in run.table("lines")] == [("solve", 12, 0.05)]
    [region] = run.table("regions")
    assert (region["calls"], region["total_s"], region["mpi_s"]) == pytest.approx((5, 0.8, 0.079))
    assert run.by("what", "losses")["records of other kinds"]["count"] == 1

    # Readings fall on whole 512ths of a second.
    part = ("--from", 0.125, "--ranks", 0)
    assert run.by("function", "mpi", *part)["MPI_Wait"]["time_s"] == pytest.approx(0.151 - 0.125)
    assert run.table("regions", *part)[0]["total_s"] == pytest.approx(2 * 0.075)
    assert sum(row["mpi_s"] for row in run.table("activity")) == pytest.approx(0.079)
    for line in parscope("report", "--list").stdout.splitlines():
        assert isinstance(run.table(line.split()[0]), list)
    assert "The imported recording has nothing" in parscope("report", run.path, "--table", "kernels").stdout


def test_profiles_without_a_wall_time_are_compared_by_their_samples(parscope, build, made_up):
    program = build("nested_spans.c", SERIAL, f"-I{ROOT}/include", "-pg")
    parscope.bare(program, "name")
    parscope("import", program, "gmon.out", "-o", "profile")
    story = parscope("compare", "profile", "profile").stdout
    assert "Sampled time" in story and "Wall" not in story
    refusal = parscope("compare", "profile", imported(parscope, made_up).path, check=False)
    assert refusal.returncode == 2 and "profile has no wall time" in refusal.stderr
    assert "Leave out --from" in parscope("report", "profile", "--from", 1, check=False).stderr


def cut(path, size):
    os.truncate(path, size if size >= 0 else path.stat().st_size + size)


def end_early(path):
    """It ends as a whole file does."""
    content = path.read_bytes()
    path.write_bytes(content[:60] + content[-2:])


def overstate_properties(anchor):
    content = anchor.read_bytes()
    anchor.write_bytes(content.replace(b"\x01\0\0\0OTF2::", b"\0\0\0\x30OTF2::"))


@pytest.mark.parametrize("harm, named, message", [
    (lambda trace: cut(trace / "made-up/11.evt", -40), "", "11.evt is cut short"),
    (lambda trace: cut(trace / "made-up.def", 100), "", "made-up.def is cut short"),
    (lambda trace: cut(trace / "made-up.otf2", 30), "", "made-up.otf2 is cut short"),
    (lambda trace: end_early(trace / "made-up/12.evt"), "", "is damaged"),
    (lambda trace: end_early(trace / "made-up.def"), "", "is damaged"),
    (lambda trace: overstate_properties(trace / "made-up.otf2"), "", "made-up.otf2 is damaged\n"),
    (lambda trace: (trace / "made-up/110.evt").unlink(), "", "110.evt: No such file"),
    (lambda trace: cut(trace / "made-up.def", 1 << 40), "", "made-up.def"),
    (lambda trace: None, "made-up/10.evt", "is only a part of an OTF2 trace"),
    (lambda trace: None, "made-up", "is no recording that parscope knows"),
    (lambda trace: (trace / "notes").write_text("OTF2\n"), "notes", "is no recording that parscope knows"),
    (lambda trace: (trace / "empty").touch(), "empty", "is empty"),
    (lambda trace: os.mkfifo(trace / "pipe"), "pipe", "neither a regular file nor a folder"),
    (lambda trace: shutil.copy(trace / "made-up.otf2", trace / "other.otf2"), "", "are two traces"),
])
def test_a_bad_recording_gets_a_clear_error_and_leaves_nothing(parscope, made_up, harm, named, message):
    trace = Path(shutil.copytree(made_up, parscope.folder / "trace"))
    harm(trace)
    result = parscope("import", trace / named, check=False)
    assert result.returncode == 2 and message in result.stderr, result.stderr
    assert os.listdir(parscope.folder) == ["trace"]


@pytest.mark.quick
def test_an_import_never_overwrites_and_is_the_newest_run(parscope, made_up):
    (parscope.folder / "made-up.parscope").mkdir()
    assert "never overwrites" in parscope("import", made_up, "-o", "made-up.parscope/", check=False).stderr
    assert parscope("import", "--quiet", made_up).stdout == ""
    assert sorted(os.listdir(parscope.folder)) == ["made-up.2.parscope", "made-up.parscope"]
    assert "imported from OTF2" in parscope("report").stdout
    assert "needs no import" in parscope("import", "made-up.2.parscope", check=False).stderr


def test_a_full_disk_leaves_nothing_half_made(parscope, lammps):
    def little_room():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    trace, _ = exported(parscope, lammps, "otf2")
    for words in [("import", trace), *[("export", lammps.path, "--format", kind) for kind in ("otf2", "perfetto")]]:
        result = parscope(*words, "-o", "new", check=False, preexec_fn=little_room)
        assert result.returncode == 2 and "cannot write new" in result.stderr, result.stderr
        assert os.listdir(parscope.folder) == [trace.name]


@pytest.mark.timing
def test_a_long_import_shows_a_bar_and_an_interrupt_leaves_nothing(parscope, build):
    run = parscope.measure(*MPICH.launch(1, build("many_calls.c", MPICH), 150_000), options=["--trace"])
    trace, _ = exported(parscope, run, "otf2")
    before = set(os.listdir(parscope.folder))
    screen, terminal = pty.openpty()
    process = parscope.spawn(parscope.command, "import", trace, stderr=terminal, stdout=subprocess.DEVNULL,
                             env={"TERM": "xterm"}, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL))
    # It is let run only in moments, so that it lasts long enough on any machine.
    shown = b""
    while b"%" not in shown:
        assert process.poll() is None
        process.send_signal(signal.SIGCONT)
        select.select([screen], [], [], 0.002)
        process.send_signal(signal.SIGSTOP)
        if select.select([screen], [], [], 0.05)[0]:
            shown += os.read(screen, 1000)
    process.send_signal(signal.SIGINT)
    process.send_signal(signal.SIGCONT)
    assert process.wait(20) == -signal.SIGINT
    assert re.search(rb"Reading \[#*\.+\] +\d+%", shown)
    assert set(os.listdir(parscope.folder)) == before
    for descriptor in (screen, terminal):
        os.close(descriptor)
