"""`parscope flags --instrument`: routines and loops, with no change to the source."""
import collections
import os
import re
import shutil
import signal

import pytest

from regions import calls_by_path, flags, line_with, lines_of
from runs import eventually
from toolchains import BUILD, ROOT, SERIAL, Toolchain

CLANG = Toolchain("clang", "clang", "clang++", None)
FORTRAN_ROUTINES = {"loops": 1, "smooth": 10, "search": 20, "weight": 1850, "offset": 2050, "advance": 9,
                    "fibonacci": 8 * 177}


def loops(*options):
    return (*flags("--instrument", "loops", *options), "-fchecking")


def entries_in(file, *words):
    """By line, as the file's comments give them."""
    return {number: int(found[1]) for number, line in enumerate(lines_of(file), 1)
            if (found := re.search(rf"(?:{'|'.join(words)}) (\d+)$", line))}


def calls_of(run, kind, key):
    calls = collections.Counter()
    for row in run.table("regions"):
        if row["kind"] == kind:
            calls[row[key]] += row["calls"]
    return dict(calls)


@pytest.mark.quick
@pytest.mark.parametrize("options", [("-O0",), ("-O2",), ("-O3",), ("-O3", "-flto", "-fPIC")], ids=" ".join)
def test_fortran_counts_are_exact(parscope, build, options):
    program = build("loops.f90", SERIAL, "-fopenmp", *options, *loops())
    run = parscope.measure(program)
    assert run.stdout == parscope.bare(program).stdout == parscope.bare(build("loops.f90")).stdout
    assert calls_of(run, "routine", "name") == FORTRAN_ROUTINES
    shared = line_with("!$omp", "loops.f90")
    assert calls_of(run, "loop", "line") == {**entries_in("loops.f90", "entered"), shared: 2}
    [smooth] = [row for row in run.table("regions") if row["name"] == "smooth"]
    assert smooth["file"].endswith("loops.f90") and smooth["line"] == line_with("subroutine smooth", "loops.f90")
    assert smooth["path"] == f"loops/loop at loops.f90:{line_with('do step', 'loops.f90')}/smooth"
    assert 0 < smooth["self_s"] < smooth["total_s"]


def test_innermost_loops_are_measured_when_asked_for(parscope, build):
    run = parscope.measure(build("loops.f90", SERIAL, *loops("--innermost")))
    assert calls_of(run, "loop", "line") == {**entries_in("loops.f90", "entered", "innermost"),
                                             line_with("!$omp", "loops.f90") + 1: 1}


def test_routines_and_loops_can_be_chosen(parscope, build):
    def chosen(*options):
        run = parscope.measure(build("loops.f90", SERIAL, *loops(*options)))
        return set(calls_of(run, "routine", "name")), set(calls_of(run, "loop", "line"))

    outer, inner = line_with("do j = 2", "loops.f90"), line_with("do i = 2", "loops.f90")
    assert chosen("--only", "SMO*,offset") == ({"smooth", "offset"}, {outer})
    assert chosen("--only", f"loops.f90:{inner}") == (set(), {inner})
    assert chosen("--only", "programs/*.f90", "--skip", f"loops.f90:{inner + 1}-999", "--skip", "weight") == (
        {"smooth", "offset"}, {outer})


def test_fortran_routines_can_be_chosen_by_their_module(parscope, build):
    def chosen(*options):
        run = parscope.measure(build("concurrent.f90", SERIAL, "-O0", *loops(*options)))
        return set(calls_of(run, "routine", "name")), calls_of(run, "loop", "line")

    assert chosen("--skip", "grid::*") == ({"concurrent"}, {})
    assert chosen("--only", "GRID::sweep,grid::sweep::inner,grid::for_c,other::twice") == (
        {"sweep", "inner", "for_c"}, entries_in("concurrent.f90", "entered"))


@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_do_concurrent_and_forall_are_one_loop_each(parscope, build, level):
    program = build("concurrent.f90", SERIAL, level, *loops("--innermost"))
    run = parscope.measure(program)
    assert run.stdout == parscope.bare(build("concurrent.f90", SERIAL, "-O0")).stdout
    assert calls_of(run, "loop", "line") == entries_in("concurrent.f90", "entered", "innermost")
    first = line_with("do concurrent (i = 1:n, j = 1:n)", "concurrent.f90")
    assert calls_by_path(run)[f"concurrent/sweep/loop at concurrent.f90:{first}/twice"] == 32


def test_resolvers_and_what_they_call_are_safe_while_the_program_is_loaded(parscope):
    source = ROOT / "tests/programs/resolvers.c"
    parscope.bare("gcc", "-O2", "-fPIC", *loops(), "-c", "-DFEATURES", source, "-o", "features.o")
    parscope.bare("gcc", "-O2", "-fPIC", *loops(), "-c", source)
    parscope.bare("gcc", "resolvers.o", "features.o", "-o", "dynamic")
    parscope.bare("gcc", "resolvers.o", "features.o", "-o", "static", "-static")
    run = parscope.measure("./dynamic")
    assert run.stdout == parscope.bare("./dynamic").stdout == parscope.bare("./static").stdout == "202\n"
    calls = calls_of(run, "routine", "name")
    assert calls == {"main": 1, "score": 1, "half": 4, "fancy": 20, "cloned": 10}


def test_a_resolver_that_clang_has_instrumented_does_not_prevent_measuring(parscope, tmp_path):
    (tmp_path / "a.c").write_text('int one(void) { return 1; }\nvoid* choose(void) { return one; }\n'
                                  'int f(void) __attribute__((ifunc("choose")));\nint main() { return f() - 1; }')
    parscope.bare("clang", *flags("--instrument", "routines"), "-Wl,-z,now", "a.c")
    assert calls_by_path(parscope.measure("./a.out")) == {"main": 1, "main/one": 1}


@pytest.mark.parametrize("level", ["-O2", "-Os"])
def test_recursion_by_tail_calls_needs_no_stack(parscope, build, level):
    program = build("tail_calls.cpp", SERIAL, level, "-Wall", "-Wextra", "-Werror", *loops())
    small_stack = ("sh", "-c", 'ulimit -s 512 && exec "$0"', program)
    run = parscope.measure(*small_stack)
    assert run.stdout == parscope.bare(*small_stack).stdout == "500000500000 1000000 1 1 7 7\n"
    deep = {f"main/{name}": 1_000_001 for name in ("sum", "length", "reaches", "step", "fall")}
    assert calls_by_path(run) == {"main": 1, **deep, "main/is_even": 500_001, "main/is_even/is_odd": 500_000,
                                  "main/forward": 1, "main/forward/step": 4}
    assert all(row["total_s"] > 0 and not row["is_active"] for row in run.table("regions"))


@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_exceptions_and_longjmp_leave_routines_and_loops(parscope, build, level):
    program = build("loops.cpp", SERIAL, level, "-Wall", "-Wextra", "-Werror", *loops())
    run = parscope.measure(program)
    assert run.stdout == parscope.bare(program).stdout == "653\n"
    assert calls_of(run, "loop", "line") == entries_in("loops.cpp", "entered")
    routines = calls_of(run, "routine", "name")
    assert (routines["mesh::check"], routines["mesh::twice<int>"], routines["mesh::Field::at"]) == (6, 15, 300)
    assert not any(name.startswith(("std::", "parscope")) for name in routines)
    calls = calls_by_path(run)
    for path in ("attempt/fail/jump", "attempt/afterwards", "clocked", "clocked/between", "scoped/scope", "afterwards"):
        assert calls[f"main/{path}"] == 1
    assert "balance" not in run.stderr


@pytest.mark.timing
@pytest.mark.parametrize("toolchain, options", [(SERIAL, ()), (CLANG, ()), (CLANG, ("--compiler", "clang"))],
                         ids=["gcc", "clang", "clang-named"])
def test_tiny_routines_stop_being_timed_and_are_still_counted(parscope, build, toolchain, options):
    program = build("frequent.c", toolchain, "-Werror", *flags("--instrument", "routines", *options))
    assert parscope.bare(program).stdout == "done\n"
    run = parscope.measure(program)
    each = {"both": 2, "both/first": 4, "both/first/middle": 1_200_000, "both/first/middle/leaf": 2_400_000,
            "both/second": 2, "both/second/leaf": 400_002}
    assert calls_by_path(run) == {"main": 1, "main/grows": 102_000, **each,
                                  **{f"main/{path}": calls for path, calls in each.items()}}
    rows = run.by("path", "regions")
    leaf, grows = rows["both/first/middle/leaf"], rows["main/grows"]
    assert leaf["is_thinned"] and leaf["timed_calls"] < leaf["calls"] / 4 and not rows["both/first"]["is_thinned"]
    assert leaf["total_s"] is None or leaf["estimated"]
    assert leaf["file"].endswith("frequent.c") and leaf["line"] == line_with("void leaf", "frequent.c")
    assert grows["call_max_s"] >= 30e-6 and grows["total_s"] >= 1000 * 30e-6
    assert "counted exactly" in parscope("report", run.path, "--table", "regions").stdout


def test_counts_of_untimed_routines_survive_a_kill(parscope, build):
    run = parscope.start(build("frequent.c", SERIAL, *loops()), "waits")
    assert run.process.stdout.readline() == "done\n"
    [process] = eventually(lambda: run.table("processes"))
    os.kill(process["pid"], signal.SIGKILL)
    assert calls_of(run.wait(), "routine", "name")["leaf"] == 4 * 1_400_001


@pytest.mark.quick
def test_clang_recovers_from_exceptions(parscope, build):
    run = parscope.measure(build("loops.cpp", CLANG, *flags("--instrument", "routines")))
    calls = calls_by_path(run)
    assert calls["main/mesh::check"] == 6 and calls["main/mesh::Field::at"] == 300 and calls["main/attempt"] == 1


@pytest.mark.quick
def test_loops_on_one_line_are_told_apart(parscope, tmp_path):
    (tmp_path / "a.c").write_text("void f(void) {}\nint main() { for (int i = 3; i--;) for (int j = 2; j--;) f(); }")
    parscope.bare("gcc", *loops(), "a.c")
    assert [row["calls"] for row in parscope.measure("./a.out").table("regions")] == [1, 1, 3, 6]


VECTORISED = """
static inline double scaled(double x) { return 3 * x + 1; }
void sweep(double* restrict to, const double* restrict from, int rows, int n) {
    for (int j = 0; j < rows; j++) {
        for (int i = 0; i < n; i++) to[i] += from[i];
        for (int i = 0; i < n; i++) to[i + n] = scaled(from[i]);
    }
}
"""


def test_innermost_loops_are_still_vectorised(parscope, tmp_path):
    (tmp_path / "sweep.c").write_text(VECTORISED)
    said = parscope.bare("gcc", "-O3", "-c", "-fopt-info-vec-optimized", *loops(), "sweep.c").stderr
    assert set(re.findall(r"sweep.c:(\d+):\d+: optimized: loop vectorized", said)) == {"5", "6"}


def test_the_plug_in_is_built_for_a_gcc_that_the_installed_one_does_not_fit(parscope, tmp_path):
    prefix = tmp_path / "prefix"
    for part in ("bin/parscope", "lib/parscope/libparscope.so"):
        (prefix / part).parent.mkdir(parents=True)
        shutil.copy(BUILD / part, prefix / part)
    shutil.copytree(BUILD / "share/parscope/record/instrument", prefix / "share/parscope/record/instrument")
    (prefix / "lib/parscope/parscope.so").write_text("for another GCC")
    command = (prefix / "bin/parscope", "flags", "--instrument", "loops", "--compiler", "mpifort.openmpi")
    first, second = (parscope.bare(*command, env={"XDG_CACHE_HOME": str(tmp_path / "cache")}) for _ in range(2))
    assert "building" in first.stderr and second.stderr == "" and first.stdout == second.stdout
    assert f"-fplugin={tmp_path}/cache/" in first.stdout
    parscope.bare("gfortran", *first.stdout.split(), ROOT / "tests/programs/loops.f90")
    assert calls_of(parscope.measure("./a.out"), "routine", "name") == FORTRAN_ROUTINES


def test_a_gcc_without_headers_for_plug_ins_is_told_what_it_lacks(parscope, tmp_path):
    compiler = tmp_path / "old-gcc"
    compiler.write_text('#!/bin/sh\ncase $1 in -v) echo "gcc version 9.4.0" ;; -print*) echo plugin ;; *) exit 1; esac')
    compiler.chmod(0o755)
    refused = parscope("flags", "--instrument", "loops", "--compiler", compiler, check=False)
    assert (refused.returncode, refused.stdout) == (2, "") and "gcc-9-plugin-dev" in refused.stderr
    fallback = parscope("flags", "--instrument", "routines", env={"CC": str(compiler)})
    assert "gcc-9-plugin-dev" in fallback.stderr and "-fplugin" not in fallback.stdout
    parscope.bare("gfortran", *fallback.stdout.split(), ROOT / "tests/programs/loops.f90")
    assert calls_of(parscope.measure("./a.out"), "routine", "name")["kernels::smooth"] == 10


@pytest.mark.quick
@pytest.mark.parametrize("options, words", [
    ("--instrument lops", "loops"), ("--only f", "need --instrument"), ("loops", "--instrument loops"),
    ("--instrument routines --innermost", "needs --instrument loops"), ("--instrument loops --only a.c:9-3", "line"),
    ("--instrument loops --compiler clang", "loops need GCC"), ("--instrument loops --compiler nowhere", "nowhere")])
def test_mistaken_options_are_refused(parscope, options, words):
    result = parscope("flags", *options.split(), check=False)
    assert (result.returncode, result.stdout) == (2, "") and words in result.stderr
