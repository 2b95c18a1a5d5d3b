"""What the collector puts off while no core is idle is not lost, and its table of stacks is bounded."""
import os
import shutil
import signal
import sys

import pytest

from faults import collector_of
from runs import eventually


def functions(run):
    return {row["function"]: row for row in run.table("functions")} if (run.path / "job").exists() else {}


def start_on_every_core(parscope, build, is_large):
    """A large program takes the collector too long to read while the job has every core."""
    program = shutil.copy(build("wanders.c"), parscope.folder)
    if is_large:
        (padding := parscope.folder / "padding").write_bytes(bytes(30_000_000))
        parscope.bare("objcopy", "--add-section", f".debug_padding={padding}", program)
    return program, parscope.start(program, len(os.sched_getaffinity(0)), 1000)


def kill_all(run):
    os.kill(collector_of(run.path), signal.SIGKILL)
    os.killpg(run.process.pid, signal.SIGKILL)
    run.wait()


def is_named(run):
    found = functions(run)
    return "evaluate" in found and found["evaluate"]["share"] > 0.7 and found["evaluate"]["file"].endswith("wanders.c")


def test_a_job_that_is_killed_with_its_collector_is_named_from_its_binaries(parscope, build):
    _, run = start_on_every_core(parscope, build, is_large=True)
    eventually(lambda: sum(row["samples"] or 0 for row in functions(run).values()) > 200)
    kill_all(run)
    assert is_named(run)
    assert "unnamed_locations" not in run.by("name", "losses")


@pytest.mark.parametrize("is_large", [False, True])
def test_a_busy_job_keeps_its_names_though_its_binary_is_removed_and_all_is_killed(parscope, build, is_large):
    program, run = start_on_every_core(parscope, build, is_large)
    eventually(lambda: functions(run))
    os.unlink(program)
    eventually(lambda: is_named(run))
    kill_all(run)
    assert is_named(run)


@pytest.mark.quick
def test_rare_stacks_are_folded_and_counted_and_no_function_loses_time(parscope, build):
    run = parscope.measure(build("wanders.c"), 1, 1, options=["--rate", 2000])
    found = functions(run)
    samples = sum(row["samples"] for row in found.values())
    assert samples - 700 < run.by("name", "losses")["folded_stacks"]["count"] < samples
    assert found["evaluate"]["share"] > 0.7
    for caller in "main", "search", "left", "right", "ahead":
        assert found[caller]["total_s"] >= 0.99 * found["evaluate"]["total_s"]
    edges = {(row["caller"], row["callee"]) for row in run.table("callgraph")}
    assert {("search", "left"), ("left", "(folded frames)")} < edges
    assert not {("search", "right"), ("search", "ahead"), ("search", "evaluate")} & edges
    assert "(folded frames)" not in run.stderr


FORKS = """
import os, sys, threading
opened = []
opener = threading.Thread(target=lambda: opened.append(os.open("shared", os.O_WRONLY | os.O_CREAT)))
opener.start()
opener.join()
print("ready", flush=True)
sys.stdin.readline()
if os.fork() == 0:
    os.fstat(opened[0])
    writer = threading.Thread(target=os.write, args=(opened[0], b"thread "))
    writer.start()
    writer.join()
    os.write(opened[0], bytes(open("shared").read(), "ascii"))
    os._exit(0 if os.fork() == 0 else os.wait()[1])
print(os.wait()[1], open("shared").read())
"""


def test_a_child_that_is_forked_after_the_collector_was_killed_uses_its_parents_files(parscope):
    run = parscope.start(sys.executable, "-c", FORKS)
    assert run.process.stdout.readline() == "ready\n"
    os.kill(collector_of(run.path), signal.SIGKILL)
    eventually(lambda: collector_of(run.path) is None)
    assert run.process.communicate("\n", timeout=60)[0] == "0 thread thread \n"
