"""parscope closes no copy of a program's descriptor, and what takes one of its own is left to the collector."""
import os
import subprocess

import pytest

from faults import go_on_without_collector
from runs import eventually
from test_sampler import FAULTS, needs_perf
from toolchains import SERIAL

PYTHON = "/usr/bin/python3"


@pytest.fixture
def file_system(build, parscope):
    """The server of the folder `mounted`. It prints how often each file was flushed."""
    flags = subprocess.run(["pkg-config", "--cflags", "--libs", "fuse3"], capture_output=True, text=True)
    if flags.returncode != 0 or not os.access("/dev/fuse", os.W_OK):
        pytest.skip("libfuse 3 is not installed, or FUSE cannot be mounted here")
    folder = parscope.folder / "mounted"
    folder.mkdir()
    server = parscope.spawn(build("late_write_error.c", SERIAL, *flags.stdout.split()), "-f", "-s", folder)
    eventually(lambda: folder.is_mount() or server.poll() is not None)
    if server.returncode is not None:
        pytest.skip(f"FUSE cannot be mounted here: {server.stderr.read()}")
    yield server
    server.terminate()
    server.wait()


@pytest.mark.parametrize("options", [[], ["--counters", FAULTS]], ids=["samples", "counters"])
def test_a_late_write_error_reaches_the_program(build, parscope, file_system, options):
    command = [build("holds_a_written_file.c"), "mounted/result"]
    bare = parscope.bare(*command).stdout, file_system.stdout.readline()
    assert bare == ("No space left on device\n", "2\n")
    assert (parscope.measure(*command, options=options).stdout, file_system.stdout.readline()) == bare


@pytest.mark.timing
@needs_perf
@pytest.mark.parametrize("around", [[], ["unshare", "--user", "--map-root-user", "--pid", "--fork"]],
                         ids=["plain", "pid-namespace"])
def test_threads_are_sampled_by_perf_events(build, parscope, around):
    if parscope.bare(*around, "true", check=False).returncode != 0:
        pytest.skip("namespaces cannot be made here")
    run = parscope.measure(*around, build("sampled_unawares.c"), "all_blocked")
    busy = [row for row in run.table("threads") if row["sampled_s"] > 0.03]
    assert len(busy) == 2 and all(row["sampler"] == "perf_event" and row["samples"] > 40 for row in busy)


@pytest.mark.quick
@needs_perf
def test_counting_adds_no_thread(parscope):
    command = [PYTHON, "-c", "import os; print(len(os.listdir('/proc/self/task')))"]
    run = parscope.measure(*command, options=["--counters", FAULTS])
    assert run.stdout == "1\n" and run.by("name", "counters")[FAULTS]["value"] > 0


STOPS_COLLECTOR = """
import sys, threading, time
def work():
    while time.thread_time() < 0.02:
        sum(range(10_000))  # time in the kernel is not sampled
def in_threads():
    for _ in range(10):
        (thread := threading.Thread(target=work)).start()
        thread.join()
    print("done", flush=True)
in_threads()
sys.stdin.readline()
in_threads()
"""


@pytest.mark.timing
def test_threads_go_on_while_the_collector_is_stopped(parscope):
    run = parscope.start(PYTHON, "-c", STOPS_COLLECTOR)
    assert run.process.stdout.readline() == "done\n"
    go_on_without_collector(run)
    assert run.wait().returncode == 0
    assert sum(row["samples"] > 0 for row in run.table("threads")) > 15
