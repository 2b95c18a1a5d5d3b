"""A program's signals, signal stacks, threads and seccomp filters work as they do bare."""
import platform
import shutil

import pytest

from regions import flags
from toolchains import SERIAL

SIGNAL_PARTS = ["sleeps", "executes", "executes_directly", "sets_by_old_calls", "signals_on_input", "gets_urgent_data",
                "fills_its_queue", "has_no_signal_stack", "keeps_registers", "recovers_once", "cancels_and_goes_on"]
HINDERING_FILTERS = ["only_writes", "strict", "strikes_other_threads", "uses_files_and_memory", "handles_a_signal",
                     "starts_others"]
OFTEN = ["--quiet", "--rate", 5000]
both_samplers = pytest.mark.parametrize("env", [{}, {"PARSCOPE_SAMPLER": "timer"}], ids=["perf", "timer"])


def as_bare(parscope, *command, status=0, env=None):
    bare = parscope.bare(*command, check=False)
    run = parscope.measure(*command, options=OFTEN, env=env, check=False)
    assert (run.returncode, run.stdout, run.stderr) == (bare.returncode, bare.stdout, bare.stderr)
    assert bare.returncode == status
    return run


def sampled_s(run):
    return sum(row["total_s"] for row in run.table("functions") if row["function"] == "compute")


@pytest.mark.quick
@both_samplers
@pytest.mark.parametrize("part", SIGNAL_PARTS)
def test_a_program_has_its_signals_to_itself(build, parscope, part, env):
    as_bare(parscope, build("uses_signals.c"), part, env=env)


@pytest.mark.parametrize("part, number", [("dies_of_input", 29), ("overflows", 11)])
def test_a_program_dies_of_the_signal_that_it_would_die_of(build, parscope, part, number):
    as_bare(parscope, build("uses_signals.c"), part, status=-number)


@pytest.mark.timing
@pytest.mark.parametrize("part, least_s", [("cancels_and_goes_on", 0.1), ("has_no_signal_stack", 0.03)])
def test_sampling_goes_on_after_a_cancellation_and_in_handlers(build, parscope, part, least_s):
    assert sampled_s(parscope.measure(build("uses_signals.c"), part)) > least_s


GO_PROGRAM = """package main
// static void nothing(void) {}
import "C"
import ("fmt"; "os"; "runtime"; "syscall"; "time")
func main() {
    C.nothing()
    runtime.GOMAXPROCS(1)
    go func() { for {} }()
    time.Sleep(100 * time.Millisecond)
    defer func() { fmt.Println(recover() != nil); syscall.Exec("/bin/echo", []string{"echo", "ok"}, os.Environ()) }()
    var nowhere *int
    *nowhere = 1
}
"""


@pytest.mark.skipif(not shutil.which("go"), reason="Go is not installed")
def test_go_preempts_its_goroutines_and_recovers_from_faults(parscope):
    (parscope.folder / "spins.go").write_text(GO_PROGRAM)
    parscope.bare("go", "build", "spins.go", env={"GOCACHE": str(parscope.folder / "cache"), "CGO_ENABLED": "1"})
    assert as_bare(parscope, "./spins").stdout == "true\nok\n"


def test_many_threads_take_few_mappings_and_little_address_space(build, parscope):
    program = build("many_threads.c")
    bare_mappings, bare_kib = map(int, parscope.bare(program, 4000).stdout.split())
    run = parscope.measure(program, 4000)
    mappings, kib = map(int, run.stdout.split())
    assert mappings < bare_mappings + 150
    assert kib < bare_kib + (80 << 10)
    assert run.by("name", "losses")["threads_not_sampled"]["count"] == 4001 - 1024


@pytest.mark.quick
@both_samplers
@pytest.mark.parametrize("part", HINDERING_FILTERS)
def test_a_seccomp_filter_that_forbids_measuring_ends_it_and_not_the_program(build, parscope, part, env):
    run = as_bare(parscope, build("restricts_its_calls.c"), part, env=env)
    assert "system_calls_filtered" in run.by("name", "losses")


@pytest.mark.timing
@pytest.mark.parametrize("part", ["is_harmless", "forbids_perf_events"])
def test_measuring_goes_on_under_a_seccomp_filter_that_allows_it(build, parscope, part):
    run = as_bare(parscope, build("restricts_its_calls.c"), part)
    assert "system_calls_filtered" not in run.by("name", "losses")
    assert sampled_s(run) > 0.12
    assert len(run.table("threads")) >= 3


@pytest.mark.skipif(platform.machine() != "x86_64", reason="the program steps through itself as only x86-64 can")
def test_a_handler_may_exit_while_its_thread_holds_a_lock_of_parscopes(build, parscope):
    assert as_bare(parscope, build("exits_in_handler.c", SERIAL, *flags())).stdout == "ok\n"


@pytest.mark.quick
def test_the_samplers_signal_still_kills_when_a_program_sends_it(parscope):
    assert parscope.as_bare("sh", "-c", "sh -c 'kill -32 $$'; echo $?").stdout == "160\n"
