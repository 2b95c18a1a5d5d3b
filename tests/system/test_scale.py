"""Runs of many ranks, logs that are too long to read at once, and `parscope analyze`."""
import json
import os
import shutil
import struct
import subprocess

import pytest
import xxhash
import zstandard

from runs import STORED_RUNS, Run, eventually
from toolchains import BUILD, MPICH, OPEN_MPI, ROOT

IMPATIENT = {"PARSCOPE_PATIENCE": "0"}
TABLES = ("summary", "sites", "waits", "efficiency", "critical-path", "activity", "clocks", "findings", "losses")


def make_up(path, ranks, nodes, steps, readings=4, seed=1, *more):
    """Writes a solver's run, and returns for how long its ranks waited."""
    words = [BUILD / "tests/make_up_solver", path, ranks, nodes, steps, readings, seed, *more]
    return float(subprocess.run(list(map(str, words)), capture_output=True, check=True).stdout)


@pytest.fixture(scope="module")
def wide_original(tmp_path_factory):
    path = tmp_path_factory.mktemp("wide") / "wide.parscope"
    return path, make_up(path, 1400, 100, 24)


@pytest.fixture
def wide(wide_original, parscope):
    """1,400 ranks on 100 nodes, of which rank 1000 is late."""
    run = Run(parscope, shutil.copytree(wide_original[0], parscope.folder / "wide.parscope"), None)
    run.waited = wide_original[1]
    return run


@pytest.fixture
def small(parscope):
    make_up(parscope.folder / "small.parscope", 9, 2, 40)
    return Run(parscope, parscope.folder / "small.parscope", None)


def prose(text):
    return " ".join(text.split())


def table(run, name, *options, env=None):
    return json.loads(run.parscope("report", run.path, "-t", name, "-f", "json", *options, env=env).stdout)


def uses_cache(run, *options):
    """Without patience no log is read, so that any waiting is from the cache."""
    return table(run, "summary", *options, env=IMPATIENT)[0]["wait_s"] is not None


def test_the_summary_finds_one_late_rank_among_many_with_few_descriptors(wide, parscope):
    limited = ["sh", "-c", 'ulimit -n 20; exec "$@"', "-"]
    text = prose(parscope.bare(*limited, parscope.command, "report", wide.path).stdout)
    assert "1,400 ranks, 100 nodes" in text
    assert "for rank 1000 in MPI_Allreduce, called by residual. Meanwhile rank 1000 alone ran refine" in text
    assert "~" not in text and "analyze" not in text and "order of some messages" not in text
    assert wide.summary()["wait_s"] == pytest.approx(wide.waited, rel=0.02)


@pytest.mark.quick
def test_a_collective_call_of_some_ranks_does_not_hide_what_another_did_before_it(parscope):
    make_up(parscope.folder / "rows.parscope", 100, 1, 600, 1)
    [finding] = Run(parscope, parscope.folder / "rows.parscope", None).table("findings")
    assert "rank 71 alone ran refine" in finding["evidence"]
    assert finding["saving_s"] == pytest.approx(600 * 0.008, rel=0.05)


def test_a_long_log_is_read_in_part_and_said_to_be(wide, parscope):
    env = {"PARSCOPE_PATIENCE": "0.3"}
    text = prose(parscope("report", wide.path, env=env).stdout)
    assert "is too long to read now, so waiting and its causes are estimated from" in text
    assert "To read it all, alone or under mpirun: parscope analyze wide.parscope" in text
    assert "waited about" in text and "Meanwhile rank 1000 alone ran refine" in text
    assert "Top functions, estimated from some ranks" in text
    [summary] = table(wide, "summary", env=env)
    assert summary["wait_estimated"] and summary["wait_s"] == pytest.approx(wide.waited, rel=0.05)
    assert table(wide, "functions", env=env) == wide.table("functions")


def test_a_log_that_is_not_read_gives_no_waiting_until_it_is_analysed(wide, parscope):
    text = prose(parscope("report", wide.path, env=IMPATIENT).stdout)
    assert "waiting is not separated from transfer" in text and "in MPI" in text
    assert "Rank 1000 computed for" in text and "They differ most in refine" in text
    result = parscope("report", wide.path, "-t", "mpi", "-f", "json", env=IMPATIENT)
    assert "parscope analyze" in result.stderr
    assert {(row["wait_s"], row["transfer_s"]) for row in json.loads(result.stdout)} == {(None, None)}
    assert "unread_events" in [row["name"] for row in table(wide, "losses", env=IMPATIENT)]
    parscope("view", wide.path, "--html", "wide.html", env=IMPATIENT)

    whole = wide.table("waits")
    parscope("analyze", wide.path)
    assert table(wide, "waits", env=IMPATIENT) == whole
    assert "too long" not in parscope("report", wide.path, env=IMPATIENT).stdout


@pytest.mark.quick
def test_a_deadlock_of_many_ranks_is_explained_in_a_few_lines(parscope):
    make_up(parscope.folder / "hung.parscope", 7000, 70, 1, 1, 1, "hang")
    text = parscope("stacks", "hung.parscope").stdout
    assert "This is a deadlock: rank 0 waits for rank 5000, which waits for rank 0." in text
    assert "Ranks 0-4999, 5001-6999: in MPI_Allreduce, waiting for rank 5000" in text
    assert len(text.splitlines()) < 10


def test_of_very_many_snapshots_a_reader_keeps_some_and_all_sums(parscope):
    real = STORED_RUNS / "version-1-lammps"
    few, many = (Run(parscope, parscope.folder / name, None) for name in ("few", "many"))
    make_up(few.path, 6, 2, 3000, 10, 1, "like", real)
    make_up(many.path, 6, 2, 3000, 3000, 1, "like", real)
    summary = many.summary()
    activity = many.table("activity")
    for column in "compute_s", "mpi_s", "wait_s":
        assert summary[column] == pytest.approx(few.summary()[column], rel=1e-3)
        assert sum(row[column] for row in activity) == pytest.approx(summary[column], rel=1e-3)
    intervals = many.table("usage-over-time")
    assert 256 <= len(intervals) <= 515
    assert sum(row["minor_faults"] for row in intervals) == many.table("usage")[0]["minor_faults"] > 0
    # A part of the run is shown more finely.
    lengths = [row["to_s"] - row["from_s"] for row in many.table("usage-over-time", "--from", 10, "--to", 12)]
    assert sum(lengths) == pytest.approx(2, abs=0.1)
    assert max(lengths) < min(row["to_s"] - row["from_s"] for row in intervals[1:-1])


def analysed_by(run, *launcher):
    """The cache's bytes."""
    (run.path / "analysis").unlink(missing_ok=True)
    result = run.parscope.bare(*launcher, run.parscope.command, "analyze", run.path)
    assert "in 3 time slices" in result.stdout and "did not come" not in result.stdout and result.stderr == ""
    assert not (run.path / "analysis.work").exists()
    return (run.path / "analysis").read_bytes()


def test_any_number_of_processes_find_the_same_in_a_real_trace(mpi, build, parscope):
    run = parscope.measure(*mpi.launch(2, build("halo.c", mpi), 380_000, 1000, 10), options=["--trace", "-q"])
    waits = run.table("waits")
    alone = analysed_by(run)
    assert analysed_by(run, "taskset", "-c", min(os.sched_getaffinity(0))) == alone
    for processes in (1, 2, 3, 5):
        assert analysed_by(run, *mpi.launch(processes)) == alone, processes
    assert table(run, "waits", env=IMPATIENT) == waits
    assert not any(row["estimated"] for row in waits)
    assert not [row for row in run.table("losses") if row["name"].startswith("unmatched")]


@pytest.mark.parametrize("seed, launcher", [(1, OPEN_MPI), (2, MPICH)])
def test_any_number_of_processes_find_the_same_on_several_nodes(seed, launcher, parscope):
    run = Run(parscope, parscope.folder / "long.parscope", None)
    waited = make_up(run.path, 4, 2 * seed, 65_000, 20, seed)
    alone = analysed_by(run)
    for processes in (2, 5):
        assert analysed_by(run, *launcher.launch(processes)) == alone, processes
    assert sum(row["wait_s"] for row in run.table("mpi")) == pytest.approx(waited, rel=1e-3)


def test_the_tasks_of_a_slurm_step_share_the_work(parscope):
    run = Run(parscope, parscope.folder / "long.parscope", None)
    make_up(run.path, 4, 2, 33_000, 10)
    step = {"SLURM_JOB_ID": "1", "SLURM_STEP_ID": "0", "SLURM_STEP_NUM_TASKS": "2"}
    tasks = [parscope.spawn(parscope.command, "analyze", env=step | {"SLURM_PROCID": str(task)}) for task in (0, 1)]
    (first, _), second = (task.communicate() for task in tasks)
    assert "in 2 time slices, on 2 of 2 processes.\n" in first and second == ("", "")
    assert uses_cache(run)


@pytest.mark.quick
def test_every_table_is_the_same_from_the_cache(small, parscope):
    before = [small.table(name) for name in TABLES]
    parscope("analyze", small.path)
    assert uses_cache(small)
    assert [table(small, name, env=IMPATIENT) for name in TABLES] == before
    assert "analysed before" in parscope("analyze").stdout

    copy = Run(parscope, shutil.copytree(small.path, parscope.folder / "copy", copy_function=shutil.copy), None)
    assert uses_cache(copy)
    for command in (["compare", small.path, copy.path], ["export", small.path, "-f", "prometheus", "-o", "-"]):
        assert parscope(*command, env=IMPATIENT).stdout == parscope(*command).stdout


@pytest.mark.quick
def test_a_cut_or_damaged_cache_is_not_used(small, parscope):
    parscope("analyze", small.path)
    cache = small.path / "analysis"
    whole = cache.read_bytes()
    first_frame_ends = 40 + struct.unpack_from("<I", whole, 24)[0]
    spoilt = [whole[:size] for size in (0, 10, 30, first_frame_ends, len(whole) - 1)]
    spoilt += [whole[:at] + bytes([whole[at] ^ 4]) + whole[at + 1:] for at in (2, 25, 50, len(whole) // 2)]
    for content in [*spoilt, whole + whole[first_frame_ends:]]:
        cache.write_bytes(content)
        assert not uses_cache(small)
    parscope("analyze", small.path)
    assert cache.read_bytes() == whole


@pytest.mark.quick
def test_the_cache_of_another_version_is_not_used(small, parscope):
    parscope("analyze", small.path)
    cache = small.path / "analysis"
    whole = cache.read_bytes()
    mark, kind, stored_size, size = struct.unpack_from("<4sIII", whole, 16)
    seal = zstandard.decompress(whole[40:40 + stored_size], size)
    version = parscope("--version").stdout.strip().encode()
    assert seal.startswith(version + b",")
    for own in (version, b"parscope 0.0.1"):
        content = seal.replace(version, own)
        stored = zstandard.compress(content)
        header = struct.pack("<4sIII", mark, kind, len(stored), len(content))
        checksum = struct.pack("<Q", xxhash.xxh64_intdigest(stored, xxhash.xxh64_intdigest(header)))
        cache.write_bytes(whole[:16] + header + checksum + stored + whole[40 + stored_size:])
        assert uses_cache(small) == (own == version)


def test_the_hash_in_the_seal_follows_the_sources_and_not_their_folder(tmp_path):
    def hash_of(folder, **sources):
        (tmp_path / folder).mkdir()
        for name, text in sources.items():
            (tmp_path / folder / name).write_text(text)
        subprocess.run(["cmake", "-DOUTPUT=hash.cpp", f"-DSOURCES={';'.join(sources)}", "-P",
                        ROOT / "src/analysis/mpi/cache/source_hash.cmake"], cwd=tmp_path / folder, check=True)
        return (tmp_path / folder / "hash.cpp").read_text()

    first = hash_of("here", split="1", blame="2")
    assert hash_of("there", split="1", blame="2") == first
    assert len({first, hash_of("mended", split="1", blame="3"), hash_of("fewer", split="1")}) == 3


def test_the_cache_is_not_used_once_the_run_has_grown_or_been_mended(small, parscope):
    log = small.path / "node1.log"
    whole = log.read_bytes()
    first_block = 40 + struct.unpack_from("<I", whole, 24)[0]
    at = first_block + 30
    for lesser in (whole[:len(whole) // 2], whole[:at] + bytes([whole[at] ^ 1]) + whole[at + 1:]):
        log.write_bytes(lesser)
        os.utime(log, (1, 1))
        parscope("analyze", small.path)
        assert uses_cache(small)
        log.write_bytes(whole)
        assert not uses_cache(small)


def test_a_part_of_the_run_has_a_cache_of_its_own(small, parscope):
    part = ("--from", "0.4")
    before = small.table("waits", *part)
    parscope("analyze", small.path)
    assert not uses_cache(small, *part)
    parscope("analyze", small.path, *part)
    assert table(small, "waits", *part, env=IMPATIENT) == before != small.table("waits")
    assert uses_cache(small)


def test_a_run_that_cannot_be_written_to_is_refused_at_once(small, parscope):
    as_a_user = ["setpriv", "--bounding-set", "-dac_override", "--inh-caps", "-dac_override"]
    small.path.chmod(0o555)
    result = parscope.bare(*as_a_user * (os.getuid() == 0), parscope.command, "analyze", check=False)
    small.path.chmod(0o755)
    assert result.returncode == 2
    assert "cannot write into small.parscope: Permission denied" in result.stderr


def test_a_running_job_is_not_analysed(parscope):
    run = parscope.start("cat")
    eventually(lambda: list(run.path.glob("*.log")))
    result = parscope("analyze", run.path, check=False)
    run.wait("")
    assert result.returncode == 2 and "is still running" in result.stderr
    parscope("analyze", run.path)


def test_patience_must_be_a_number(small, parscope):
    result = parscope("report", small.path, env={"PARSCOPE_PATIENCE": "much"}, check=False)
    assert result.returncode == 2 and "PARSCOPE_PATIENCE must be a number of seconds, not 'much'" in result.stderr
