"""Limits on memory, small stacks and the floating-point state are as without parscope."""
import platform
import shutil

import pytest

from regions import flags
from toolchains import MPICH, SERIAL

BOUND_AT_ONCE = "-Wl,-z,now"
MOST_STACK_BYTES = {"x86_64": 768, "aarch64": 896}[platform.machine()]  # there a frame saves more registers
MOST_SPACE_KIB = 4096


def size_of(result):
    """Kibibytes of address space, and mappings."""
    return [int(word) for word in result.stdout.split()]


@pytest.mark.quick
def test_a_process_takes_little_more_address_space_and_few_more_mappings(build, parscope):
    command = build("own_limits.c"), "size"
    (bare_kib, bare_mappings), (kib, mappings) = size_of(parscope.bare(*command)), size_of(parscope.measure(*command))
    assert kib - bare_kib < MOST_SPACE_KIB
    assert mappings - bare_mappings < 32


@pytest.mark.parametrize("limit", ["space", "data"])
def test_a_program_can_fill_a_limit_that_it_sets_and_is_still_measured(build, parscope, limit):
    run = parscope.measure(build("own_limits.c"), limit)
    assert run.stdout == parscope.bare(build("own_limits.c"), limit).stdout == "ok\n"
    assert run.by("name", "memory")["allocate_within"]["allocations"] == 2


@pytest.mark.parametrize("option", ["-v", "-d"])
def test_a_shell_and_its_children_are_measured_under_a_tight_ulimit(parscope, option):
    command = "bash", "-c", f"ulimit {option} 30000; x=$(seq 200000); echo ${{#x}}; head -c 5000 /dev/zero > data"
    run = parscope.measure(*command)
    assert run.stdout == parscope.bare(*command).stdout == "1288894\n"
    assert run.by("path", "files")[str(parscope.folder / "data")]["written_bytes"] == 5000


def test_measurements_stop_short_of_the_address_space_that_a_limit_leaves(parscope):
    script = "for i in range(1000): open(f'{i:0200}', 'w').close()\nprint('ok')"
    deep = "/".join(["f" * 200] * 10)
    run = parscope.measure("bash", "-c", f'mkdir -p {deep}; cd {deep}; ulimit -v 60000; exec "$@"', "-",
                           "/usr/bin/python3", "-c", script)
    assert run.stdout == "ok\n"
    assert "memory_given_back" in run.by("name", "losses")


def test_counts_are_exact_while_the_memory_grows_under_threads_handlers_and_forks(build, parscope):
    run = parscope.measure(build("grows_from_all_sides.c", SERIAL, *flags()))
    assert run.stdout == "ok\n"
    assert [row["calls"] for row in run.table("regions")] == [1] * 8000
    assert run.by("name", "memory")["work"]["allocations"] == 8000
    files = [row for row in run.table("files") if row["path"].startswith(str(parscope.folder))]
    assert sum(row["written_bytes"] for row in files) == 1600


def test_the_tables_of_code_grow_with_many_libraries(build, parscope):
    library = build("allocates_in_each_library.c", SERIAL, "-DLIBRARY", "-shared", "-fPIC", name="library.so")
    copies = [shutil.copy(library, parscope.folder / f"{number:0100}.so") for number in range(300)]
    run = parscope.measure(build("allocates_in_each_library.c"), *copies)
    assert run.by("name", "memory")["allocate"]["allocations"] == 300


@pytest.mark.parametrize("case", ["lock", "too-large"])
def test_mlockall_goes_by_the_programs_own_size(build, parscope, case):
    program = build("own_limits.c")
    command = program, case, size_of(parscope.bare(program, "size"))[0]
    assert parscope.measure(*command).stdout == parscope.bare(*command).stdout == "ok\n"


@pytest.mark.quick
@pytest.mark.parametrize("ending", ["return", "fork", "exit"])
def test_a_thread_with_a_nearly_full_stack_runs(build, parscope, ending):
    command = build("small_thread_stack.c", SERIAL, BOUND_AT_ONCE), ending
    run = parscope.measure(*command)
    assert run.stdout == parscope.bare(*command).stdout == "ok\n"
    assert run.by("name", "memory")["work"]["allocations"] == 1


@pytest.mark.quick
@pytest.mark.parametrize("stack", ["thread", "coroutine", "handler"])
def test_no_call_takes_much_more_of_the_callers_stack(build, parscope, stack):
    def taken(result):
        return {name: int(size) for name, size in map(str.split, result.stdout.splitlines())}

    command = build("stack_taken.cpp", SERIAL, BOUND_AT_ONCE, *flags()), stack
    # Without samples, which fall on a signal stack that has room for them.
    bare, measured = taken(parscope.bare(*command)), taken(parscope.measure(*command, options=["--rate", "0"]))
    assert {name: measured[name] - bare[name] for name in bare if measured[name] - bare[name] > MOST_STACK_BYTES} == {}


@pytest.mark.quick
@pytest.mark.parametrize("state", ["default", "trap", "round"])
@pytest.mark.parametrize("toolchain", [SERIAL, MPICH], ids=lambda toolchain: toolchain.name)
def test_floating_point_flags_traps_and_rounding_stay(build, parscope, toolchain, state):
    kind = "-DWITH_MPI" if toolchain.launcher else "-finstrument-functions"
    command = [build("float_state.c", toolchain, kind, "-lm", *flags()), state]
    command = toolchain.launch(1, *command) if toolchain.launcher else command
    run = parscope.measure(*command)
    assert run.stdout == parscope.bare(*command).stdout
    assert "threads: flags 0," in run.stdout
    assert [row["calls"] for row in run.table("regions") if row["name"] == "region"] == [40000]


def test_counting_operations_raises_no_floating_point_flag(build, parscope):
    program = build("float_state_in_math.c", SERIAL, "-llapack", "-lblas", "-lfftw3", "-lm")
    run = parscope.measure(program)
    assert run.stdout == parscope.bare(program).stdout
    assert run.stdout.endswith("flags 0\n" * 3)
    assert len(run.table("math")) == 4
