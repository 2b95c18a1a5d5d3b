"""No fault of the run's folder, of memory or of parscope's own processes harms a job, and the user is told of each."""
import contextlib
import fcntl
import os
import resource
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

from faults import CALLS, RANKS, Job, in_every_way
from runs import eventually
from toolchains import MPICH, SERIAL

NO_SPACE, NO_QUOTA = "No space left on device", "Disk quota exceeded"


@pytest.fixture
def program(build):
    return build("in_phases.c", MPICH)


@pytest.fixture
def faulty_disk(build):
    return {"LD_PRELOAD": str(build("faulty_disk.c", SERIAL, "-shared", "-fPIC", name="libfaulty.so"))}


@pytest.fixture
def small_disk():
    """`small_disk(parscope, size)` gives a tmpfs in a mount namespace of its own, which ends with the test."""
    unshare = ["unshare", "--mount", *(["--map-root-user"] if os.geteuid() != 0 else [])]
    if subprocess.run([*unshare, "true"], capture_output=True).returncode != 0:
        pytest.skip("no mount namespace can be made here")

    def make(parscope, size):
        (folder := parscope.folder / "disk").mkdir()
        holder = parscope.spawn(*unshare, "sh", "-c", f"mount -t tmpfs -o size={size} none disk && echo && read end")
        assert holder.stdout.readline() == "\n"
        return Path(f"/proc/{holder.pid}/root{folder}")

    return make


@contextlib.contextmanager
def stalled(parscope):
    with open(parscope.folder / "stall", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def fill(disk):
    """A tail that is replaced frees room, so this takes that too."""
    with open(disk / "filler", "ab", buffering=0) as filler, contextlib.suppress(OSError):
        while filler.write(bytes(4096)):
            continue


def fill_until_noticed(job):
    job.go_on()
    eventually(lambda: fill(job.path.parent) or "write_error" in job.losses())


def test_a_trace_leaves_half_of_a_disk_to_the_program_and_keeps_its_counts(parscope, program, small_disk):
    def check(parscope, way):
        job = Job(parscope, program, way, small_disk(parscope, "3m")).end_unharmed()
        job.expect_exact_counts()
        assert job.losses()["not_stored"] > 0 and "events and samples" in job.stderr
        assert shutil.disk_usage(job.path).free > 1.3e6

    in_every_way(parscope, check, ["around --trace", "inside --trace"])


def test_a_disk_that_stays_full_costs_the_rest_of_the_run(parscope, program, small_disk):
    def check(parscope, way):
        job = Job(parscope, program, way, small_disk(parscope, "20m"))
        job.go_on()
        job.until_stored()
        fill_until_noticed(job)
        job.end_unharmed()
        assert f"cannot write into {job.path}: {NO_SPACE}" in job.stderr
        eventually(lambda: job.collector() is None)
        if "write_error" in job.losses():
            assert NO_SPACE in parscope("report", job.path, "--table", "mpi").stderr
        else:
            job.expect_exact_counts()

    in_every_way(parscope, check)


def test_the_counts_are_whole_when_room_comes_back(parscope, program, small_disk):
    def check(parscope, way):
        job = Job(parscope, program, way, small_disk(parscope, "20m"))
        job.go_on()
        fill_until_noticed(job)
        (job.path.parent / "filler").unlink()
        job.end_unharmed().expect_exact_counts()
        assert NO_SPACE not in job.stderr

    in_every_way(parscope, check)


def test_a_job_runs_unmeasured_where_the_disk_is_full_from_the_start(parscope, program, small_disk):
    def check(parscope, way):
        fill(disk := small_disk(parscope, "1m"))
        job = Job(parscope, program, way, disk).end_unharmed()
        assert "not measuring" in job.stderr and NO_SPACE in job.stderr
        assert [file.name for file in disk.iterdir()] == ["filler"]

    in_every_way(parscope, check, ["around", "inside"])


def test_a_disk_with_room_only_for_the_job_file_is_named(parscope, program, small_disk):
    def check(parscope, way):
        job = Job(parscope, program, way, small_disk(parscope, "4k")).end_unharmed()
        assert NO_SPACE in job.stderr and "write_error" in job.losses()

    in_every_way(parscope, check, ["around --trace", "around --quiet", "inside"])


def test_a_quota_costs_the_events_before_the_counts(parscope, program, faulty_disk):
    def check(parscope, way):
        (parscope.folder / "quota").write_bytes(bytes(300_000 if "--trace" in way else 100_000))
        job = Job(parscope, program, way, env=faulty_disk).end_unharmed()
        eventually(lambda: job.collector() is None)
        losses = job.losses()
        assert losses["not_stored"] > 0
        if "write_error" in losses:
            assert NO_QUOTA in job.by("name", "losses")["write_error"]["what"]
        else:
            job.expect_exact_counts()

    in_every_way(parscope, check)


def test_a_quota_of_files_is_named(parscope, program, faulty_disk):
    def check(parscope, way):
        (parscope.folder / "no-files").touch()
        assert NO_QUOTA in Job(parscope, program, way, env=faulty_disk).end_unharmed().stderr

    in_every_way(parscope, check, ["around", "inside"])


def test_a_limit_on_file_size_costs_only_events(parscope, program):
    def check(parscope, way):
        job = Job(parscope, program, way)
        # Only parscope's files are held to it, since an MPI's own are larger.
        resource.prlimit(eventually(job.collector), resource.RLIMIT_FSIZE, (400_000, 400_000))
        job.end_unharmed().expect_exact_counts()
        assert job.losses()["not_stored"] > 0

    in_every_way(parscope, check)


@pytest.mark.timing
def test_a_folder_that_stalls_holds_up_neither_the_job_nor_its_end(parscope, program, faulty_disk):
    def check(parscope, way):
        # With a time limit, parscope also looks into the folder for a warning.
        job = Job(parscope, program, way, env={**faulty_disk, "PARSCOPE_TIME_LIMIT": "1000"})
        job.go_on()
        job.until_stored()
        with stalled(parscope):
            assert "has not answered" in job.end_unharmed().stderr
        job.expect_exact_counts()
        assert not job.is_trace or not {"events_dropped", "not_stored"} & set(job.losses())

    in_every_way(parscope, check)


def test_time_of_all_ranks_ends_though_its_folder_stalls(parscope, faulty_disk):
    (disk := parscope.folder / "disk").mkdir()
    timing = parscope.spawn(parscope.command, "time", f"--all-ranks={disk}", "-f", "user %U", "sh", "-c",
                            "echo; read end; exit 3",
                            env={**faulty_disk, "FAULTY_DISK": str(disk), "FAULTS": str(parscope.folder)})
    assert timing.stdout.readline() == "\n"
    with stalled(parscope):
        _, told = timing.communicate("\n", timeout=60)
    assert timing.returncode == 3 and "is left behind" in told and told.endswith("user ?\n")


@pytest.mark.timing
def test_a_long_stall_costs_a_trace_the_events_that_do_not_fit_in_memory(parscope, program, faulty_disk):
    job = Job(parscope, program, "around --trace", env=faulty_disk, calls=1_500_000)
    job.go_on()
    with stalled(parscope):
        job.go_on(), job.go_on()
    job.end_unharmed().expect_exact_counts()
    assert 0 < job.losses()["not_stored"] < 2 * job.calls_a_phase


def test_a_job_runs_unmeasured_where_the_folder_stalls_from_the_start(parscope, program, faulty_disk):
    def check(parscope, way):
        with stalled(parscope):
            job = Job(parscope, program, way, env=faulty_disk).end_unharmed()
        assert "not measuring" in job.stderr and "has not answered" in job.stderr

    in_every_way(parscope, check, ["around", "inside"])


@pytest.mark.quick
def test_a_folder_that_is_removed_stays_so(parscope, program):
    def check(parscope, way):
        job = Job(parscope, program, way)
        job.go_on()
        eventually(lambda: shutil.rmtree(job.path, ignore_errors=True) or not job.path.exists())
        assert "was removed" in job.end_unharmed().stderr
        eventually(lambda: job.collector() is None)
        assert not job.path.exists()

    in_every_way(parscope, check)


@pytest.mark.parametrize("room, loss", [(0, "processes_without_memory"), (65_536, "no_memory")])
def test_a_process_without_memory_for_its_buffers_goes_on(parscope, program, build, room, loss):
    scarce = {"LD_PRELOAD": str(build("scarce_memory.c", SERIAL, "-shared", "-fPIC", name="libscarce.so")),
              "SCARCE_MEMORY": str(room), "UCX_MEM_MMAP_HOOK_MODE": "none"}

    def check(parscope, way):
        job = Job(parscope, program, way, env=scarce).end_unharmed()
        eventually(lambda: loss in job.losses())
        assert job.calls() == (3 * RANKS * CALLS if room else 0)

    in_every_way(parscope, check, ["around --trace", *(["inside"] if room else [])])


def test_a_killed_collector_costs_the_rest_of_its_nodes_record(parscope, program):
    def check(parscope, way):
        job = Job(parscope, program, way)
        job.go_on()
        job.until_stored()
        os.kill(job.collector(), signal.SIGKILL)
        assert "the last part of some nodes' records" in " ".join(job.end_unharmed().stderr.split())
        assert job.calls() == RANKS * CALLS

    in_every_way(parscope, check)


@pytest.mark.timing
def test_a_stopped_collector_holds_up_nothing_for_long_and_catches_up(parscope, program):
    def check(parscope, way):
        job = Job(parscope, program, way)
        job.go_on()
        job.until_stored()
        os.kill(collector := job.collector(), signal.SIGSTOP)
        try:
            assert "the last part of some nodes' records" in " ".join(job.end_unharmed().stderr.split())
        finally:
            os.kill(collector, signal.SIGCONT)
        job.expect_exact_counts()
        assert not job.is_trace or job.losses()["events_dropped"] > 0

    in_every_way(parscope, check)


def test_the_job_dies_with_parscope_and_its_record_stays(parscope, program):
    def check(parscope, way):
        job = Job(parscope, program, way)
        job.go_on()
        job.process.kill()
        assert job.wait().stdout == ""
        eventually(lambda: job.collector() is None)
        assert job.calls() == RANKS * CALLS and "job_end" in job.losses()
        assert job.summary()["status"] == "killed"

    in_every_way(parscope, check, ["around", "around --trace"])


def test_a_job_that_is_killed_at_once_keeps_what_was_stored(parscope, program, build):
    def check(parscope, way):
        job = Job(parscope, program, way)
        ranks = job.go_on()
        job.until_stored()
        for victim in [job.collector(), -job.process.pid, *ranks]:
            with contextlib.suppress(ProcessLookupError):
                os.kill(victim, signal.SIGKILL)
        job.wait()
        # A reader cannot know for 10 s that the silence will last.
        parscope.environment |= {"LD_PRELOAD": str(late), "FALSE_CLOCK": "0 10 1"}
        assert (job.summary()["status"], job.calls()) == ("killed", RANKS * CALLS)
        assert job.losses()["silent_nodes"] == 1

    late = build("false_clock.c", SERIAL, "-shared", "-fPIC", name="libfalse.so")
    in_every_way(parscope, check)
