"""Code that a process makes as it runs: Numba's, Julia's, and what perf maps name."""
import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from runs import eventually
from toolchains import CONDA, MPICH, ROOT, SERIAL

PROGRAMS = ROOT / "tests/programs"
JULIA = shutil.which("julia", path=f"{CONDA}/julia/bin:{os.environ['PATH']}")
UNKNOWN = "[generated] (unknown code)"


@pytest.fixture
def with_map(parscope):
    """Puts a command behind a shell that runs `before` with the command's id, and removes its perf map in the end."""
    noted = parscope.folder / "pid"
    yield lambda *command, before=":": ["sh", "-c", f'echo $$ > {noted}; {before}; exec "$@"', "sh", *command]
    Path(f"/tmp/perf-{noted.read_text().strip()}.map").unlink(missing_ok=True)


def generated(run):
    return {row["function"]: row for row in run.table("functions") if row["module"] == "[generated]"}


def total_of(run, function):
    return sum(row["total_s"] for row in run.table("functions") if row["function"] == function)


def stack_of(parscope, run, function):
    """The words of `parscope stacks`, once it shows that function."""
    eventually(lambda: function in parscope("stacks", run.path, check=False).stdout)
    return parscope("stacks", run.path).stdout.split()


@pytest.mark.quick
@pytest.mark.parametrize("way, flags", [("registered", ()), ("registered", ("-rdynamic",)), ("mapped", ())])
def test_code_that_takes_the_place_of_other_code_has_its_own_name(parscope, build, with_map, way, flags):
    run = parscope.measure(*with_map(build("generates_code.c", SERIAL, *flags), way), options=["--rate", 1000])
    functions = generated(run)
    assert functions.keys() == {"first", "second"}
    assert functions["first"]["self_s"] == pytest.approx(3 * functions["second"]["self_s"], rel=0.4)
    assert total_of(run, "run_for") >= 0.97 * (functions["first"]["self_s"] + functions["second"]["self_s"])


def test_a_map_that_is_written_at_the_end_names_earlier_samples(parscope, build, with_map):
    assert generated(parscope.measure(*with_map(build("generates_code.c"), "late"))).keys() == {"second"}


@pytest.mark.parametrize("way, names", [("silent", {UNKNOWN}), ("late", {"second"})])
def test_the_map_of_an_earlier_process_is_passed_over(parscope, build, with_map, way, names):
    command = with_map(build("generates_code.c"), way, before="echo 200000000 1000 stale > /tmp/perf-$$.map")
    run = parscope.measure(*command)
    assert generated(run).keys() == names
    assert total_of(run, "run_for") >= 0.9 * total_of(run, *names)


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can give a file away")
def test_another_users_map_is_not_read(parscope, build, with_map):
    run = parscope.measure(*with_map(build("generates_code.c"), "foreign"))
    assert generated(run).keys() == {UNKNOWN}
    assert "perf map" in " ".join(row["remedy"] for row in run.table("losses"))


@pytest.mark.parametrize("way", ["registered", "mapped"])
def test_stacks_go_through_generated_code(parscope, build, with_map, way):
    program = build("generates_code.c", SERIAL)
    run = parscope.start(*with_map(program, way, "wait"))
    assert run.process.stdout.readline() == "waiting\n"
    words = stack_of(parscope, run, "wait_for_input")
    assert words.index("wait_for_input") < words.index("first")
    # The frame pointer of a blocked thread is known only if a callee has saved it.
    assert way == "mapped" or words.index("first") < words.index("main")
    assert run.wait().returncode == 0


@pytest.mark.timing
def test_numbas_kernels_have_names_and_callers_and_compiling_is_apart(parscope):
    pytest.importorskip("numba", reason="python3-numba is not installed")
    script = PROGRAMS / "numba_kernels.py"
    run = parscope.measure(sys.executable, script, options=["--rate", 500])
    for function, seconds in json.loads(run.stdout).items():
        assert total_of(run, function) == pytest.approx(seconds, rel=0.25, abs=0.05), function
    assert total_of(run, "(cut stack)") < 0.03
    hot = 1 + next(i for i, line in enumerate(script.read_text().splitlines()) if "the hot line" in line)
    busiest = next(row for row in run.table("lines") if row["function"] == "with_lines")
    assert (busiest["file"], busiest["line"]) == (str(script), hot)


@pytest.mark.timing
def test_long_compiling_is_a_finding(parscope):
    pytest.importorskip("numba", reason="python3-numba is not installed")
    run = parscope.measure(sys.executable, "-c", "import numba, time\n"
                           "while time.process_time() < 3: numba.njit(lambda x: x + 1)(1)")
    assert "cache=True" in run.by("rule", "findings")["compiling"]["advice"]


def test_stacks_show_a_running_kernel_of_numbas_and_its_caller(parscope):
    pytest.importorskip("numba", reason="python3-numba is not installed")
    run = parscope.start(sys.executable, PROGRAMS / "numba_kernels.py", "leaf")
    assert run.process.stdout.readline() == "running\n"
    assert "<module>" in stack_of(parscope, run, "leaf")


def test_stacks_show_a_kernel_of_numbas_while_it_is_in_a_library(parscope):
    pytest.importorskip("numba", reason="python3-numba is not installed")
    run = parscope.start(sys.executable, PROGRAMS / "numba_kernels.py", "calls_libm")
    assert run.process.stdout.readline() == "running\n"
    for _ in range(3):
        assert "calls_libm" in parscope("stacks", run.path).stdout


def test_nodes_functions_have_names_and_whole_stacks(parscope, with_map):
    (parscope.folder / "work.js").write_text("""
        function heavy(n) { let s = 0; for (let i = 0; i < n; i++) s += Math.sqrt(i + s * 1e-9); return s; }
        while (process.cpuUsage().user < 6e5) heavy(2e6);""")
    run = parscope.measure(*with_map("node", "--perf-basic-prof", "--no-turbo-inlining", "work.js"))
    assert run.table("functions")[0]["function"] == "heavy"
    assert total_of(run, "(cut stack)") < 0.2 * total_of(run, "heavy")


@pytest.mark.skipif(JULIA is None, reason="Julia is not installed: see docs/generated-code.md")
def test_julias_functions_and_call_sites_have_lines_and_its_environment_is_its_own(parscope):
    run = parscope.measure(*MPICH.launch(2, JULIA, PROGRAMS / "uneven.jl", "libmpich.so.12"))
    assert run.stdout == "unset false\n" * 2
    [site] = [row for row in run.table("sites") if row["function"] == "MPI_Allreduce"]
    assert (site["caller"], Path(site["file"]).name, site["line"], site["calls"]) == ("main", "uneven.jl", 20, 40)
    busiest = next(row for row in run.table("lines") if row["function"] == "relax!")
    assert busiest["line"] in (8, 9, 10)  # the loop
    assert total_of(run, "(cut stack)") < 0.1 * total_of(run, "relax!")
    assert total_of(run, "(compiling)") > 0
