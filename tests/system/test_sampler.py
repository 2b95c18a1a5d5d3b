"""Samples and counters give the right shares and counts, and the program notices neither."""
import ctypes
import functools
import os
import platform
import signal
import struct
import subprocess
import sys

import pytest

from runs import eventually

TIMER = {"PARSCOPE_SAMPLER": "timer"}
PARTS = ["own_handler", "all_blocked", "waits_for_it", "own_stacks", "own_faults", "lowest_descriptor",
         "no_descriptors", "cancels", "executes", "main_ends_first"]
CASES = ["busy_in_loader_and_unwinder.cpp", "closes_descriptors_and_moves_away.c", "fork_exec_system_popen.c",
         "program_owns_its_signals.c", "sleep_is_not_interrupted.c", "small_deep_and_switched_stacks.c"]
FAULTS = "perf::PAGE-FAULTS"


def perf_events_are_allowed():
    perf_event_open = {"x86_64": 298, "aarch64": 241}[platform.machine()]
    software, size, task_clock, user_only = 1, 64, 1, 0b1100000
    attributes = struct.pack("IIQ24xQ16x", software, size, task_clock, user_only)
    event = ctypes.CDLL(None).syscall(perf_event_open, attributes, 0, -1, -1, ctypes.c_ulong(0))
    if event >= 0:
        os.close(event)
    return event >= 0


needs_perf = pytest.mark.skipif(not perf_events_are_allowed(), reason="perf events are refused here")


@pytest.fixture(params=["perf", "timer", pytest.param("counters", marks=needs_perf)])
def intently(request, parscope):
    """Measures a program at 5 kHz, in each way that there is."""
    options = ["--quiet", "--rate", 5000, *(["--counters", FAULTS] if request.param == "counters" else [])]
    return functools.partial(parscope.measure, options=options, env=TIMER if request.param == "timer" else {})


def totals(run, *functions):
    rows = run.table("functions")
    return [sum(row["total_s"] for row in rows if row["function"] == function) for function in functions]


@pytest.mark.parametrize("case", CASES)
def test_a_case_passes_its_own_checks_while_it_is_sampled(build, intently, case):
    run = intently(build(case))
    assert (run.stdout, run.stderr) == ("ok\n", "")


@pytest.mark.quick
@pytest.mark.parametrize("part", PARTS)
def test_a_program_notices_nothing(build, parscope, intently, part):
    program = build("sampled_unawares.c")
    assert parscope.bare(program, part).stdout == "ok\n"
    run = intently(program, part)
    assert (run.stdout, run.stderr) == ("ok\n", "")


def test_a_program_has_the_descriptors_and_ignored_signals_that_it_would_have(parscope, intently):
    for command in (["ls", "/proc/self/fd"], ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]):
        assert intently(*command).stdout == parscope.bare(*command).stdout


@pytest.mark.timing
@pytest.mark.parametrize("env", [{}, TIMER], ids=["perf", "timer"])
def test_a_program_is_sampled_whatever_it_does_to_its_signals(build, parscope, env):
    run = parscope.measure(build("program_owns_its_signals.c"), env=env)
    phases = totals(run, "own_profiling_timer", "all_signals_blocked", "all_signals_default")
    assert [phase / sum(phases) for phase in phases] == pytest.approx([1 / 3] * 3, abs=0.1)


@pytest.mark.timing
def test_small_deep_and_switched_stacks_are_sampled(build, parscope):
    run = parscope.measure(build("small_deep_and_switched_stacks.c"))
    places = totals(run, "on_small_stack", "descend", "on_coroutine")
    assert [place / sum(places) for place in places] == pytest.approx([1 / 3] * 3, abs=0.15)


@pytest.mark.timing
@needs_perf  # the timer does fall in step with this program
def test_samples_do_not_fall_in_step_with_a_periodic_program(build, parscope):
    run = parscope.measure(build("shares.c"), "periodic")
    first, second = totals(run, "first", "second")
    own_first, own_second = map(float, run.stdout.split())
    assert first / (first + second) == pytest.approx(own_first / (own_first + own_second), abs=0.08)


@pytest.mark.timing
def test_threads_that_are_shorter_than_a_period_get_their_share(build, parscope):
    run = parscope.measure(build("shares.c"), "threads")
    first, second = totals(run, "first", "second")
    own_first, own_second = map(float, run.stdout.split())
    assert first / (first + second) == pytest.approx(own_first / (own_first + own_second), abs=0.15)


@pytest.mark.timing
@pytest.mark.parametrize("words", [["threads"], ["processes"], ["switches"], ["switches", "calms"]], ids="-".join)
def test_brief_lives_and_threads_that_switch_often_get_their_time(build, parscope, words):
    run = parscope.measure(build("lives.c"), *words)
    assert totals(run, "first", "second") == pytest.approx(list(map(float, run.stdout.split())), rel=0.3)


def test_short_processes_are_all_counted_with_their_cpu_time(build, parscope):
    run = parscope.measure(build("lives.c"), "processes")
    processes = run.table("processes")
    assert len(processes) == 801
    assert sum(row["user_s"] + row["system_s"] for row in processes) >= sum(map(float, run.stdout.split()))


@needs_perf
@pytest.mark.parametrize("words, sampler", [([], "cpu_timer"), (["calms"], "perf_event")])
def test_a_thread_is_sampled_by_the_timer_while_it_switches_often(build, parscope, words, sampler):
    run = parscope.measure(build("lives.c"), "switches", *words)
    assert run.by("thread", "threads")[0]["sampler"] == sampler


@pytest.mark.parametrize("env", [{}, TIMER], ids=["perf", "timer"])
def test_blocked_calls_go_on_after_a_stop(build, parscope, env):
    assert parscope.measure(build("lives.c"), "stopped", env=env).stdout == "0\n"


def test_a_look_at_the_stacks_delivers_no_sample_to_a_blocked_thread(build, parscope):
    run = parscope.start(build("lives.c"), "awaits", options=["--rate", 0])
    assert run.process.stdout.readline() == "ready\n"
    assert "poll_long" in parscope("stacks", run.path).stdout
    assert run.wait("").stdout == "0\n"


@pytest.mark.quick
def test_a_rate_of_0_takes_no_samples(build, parscope):
    assert parscope.measure(build("sampled_unawares.c"), "all_blocked", options=["--rate", 0]).table("functions") == []


def test_a_thread_that_cannot_be_sampled_is_reported(build, parscope):
    run = parscope.measure(build("sampled_unawares.c"), "own_stacks")
    assert run.by("name", "losses")["threads_not_sampled"]["count"] == 1


@pytest.mark.quick
@needs_perf
def test_counters_are_exact_for_each_thread(build, parscope):
    run = parscope.measure(build("shares.c"), "faults", options=["--counters", f"perf::TASK-CLOCK,{FAULTS}"])
    faults = {row["thread"]: row["value"] for row in run.table("counters", "--by", "thread") if row["name"] == FAULTS}
    assert 40_000 <= faults[1] < 40_300 and 10_000 <= faults[2] < 10_300 and faults[0] < 1000


@needs_perf
def test_a_sleeping_and_then_killed_program_has_its_counters(build, parscope):
    run = parscope.start(build("shares.c"), "stays", options=["--counters", FAULTS])
    assert run.process.stdout.readline() == "ready\n"
    eventually(lambda: any(row["value"] >= 10_000 for row in run.table("counters")))
    os.kill(run.process.pid, signal.SIGTERM)
    assert 10_000 <= run.wait().by("name", "counters")[FAULTS]["value"] < 10_300


@needs_perf
def test_sampling_on_a_counter_puts_its_events_on_functions(build, parscope):
    rows = parscope.measure(build("shares.c"), "faults", options=["--sample-on", FAULTS]).table("functions")
    events = {row["function"]: row["total_events"] for row in rows}
    assert [events["first"], events["second"]] == pytest.approx([40_000, 10_000], rel=0.25)


def papi_knows_this_cpu():
    script = "import ctypes as c; p = c.CDLL('libpapi.so'); any(p.PAPI_library_init(m << 24 | n << 16) > 0 for m in " \
             "(6, 7) for n in range(3)); exit(p.PAPI_query_named_event(b'perf::FAULTS') != 0)"
    return subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0


@needs_perf
def test_a_name_that_only_papi_knows_counts_beside_one_of_the_kernel(build, parscope):
    if not papi_knows_this_cpu():
        pytest.skip("PAPI is not installed, or does not know this CPU")
    run = parscope.measure(build("shares.c"), "faults", options=["--counters", f"perf::FAULTS,{FAULTS}"])
    rows = run.by("name", "counters")
    assert rows["perf::FAULTS"]["value"] == rows[FAULTS]["value"] >= 50_000
