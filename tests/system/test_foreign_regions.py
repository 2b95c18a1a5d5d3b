"""The regions that an application already has: those of Kokkos, PETSc, Caliper, ITT, roctx and PerfStubs."""
import collections
import re
from pathlib import Path

import pytest

from regions import calls_by_path, flags, line_with
from toolchains import CONDA, OPEN_MPI, SERIAL, from_conda

KOKKOS = ("-O0", "-I/usr/include/trilinos", "-ltrilinos_kokkoscore")
MARKED = {"transfer": 1, "main": 1, "main/step": 3, "main/step/kernel": 3}
TIMERS = {"main/step/write": 3, "main/step/write/flush": 3}


def from_conda_forge(path):
    if not (CONDA / path).exists():
        pytest.skip(f"{path} is not installed; scripts/prepare installs it where there is micromamba")
    return CONDA / Path(path).parts[0]


def losses(run):
    return set(run.by("name", "losses"))


def test_kokkos_gives_its_kernels_regions_and_labels(parscope, build):
    run = parscope.as_bare(build("kokkos_kernels.cpp", SERIAL, *KOKKOS))
    assert run.stdout == "500 0 0 0\n"
    rows = run.by("path", "regions")
    assert {path: row["calls"] for path, row in rows.items() if "Kokkos::View" not in path} == {
        "timestep": 5, "timestep/advect": 5, "timestep/energy": 5, "output": 1, "output/Kokkos::deep_copy": 1}
    assert rows["timestep"]["line"] == line_with('"timestep"', "kokkos_kernels.cpp")
    assert [row["text"] for row in run.table("marks")] == ["done"]
    peaks = {row["name"]: row["peak_bytes"] for row in run.table("memory")}
    assert (peaks["density"], peaks["scratch"]) == (8_000_000, 800)
    assert not losses(run) & {"unbalanced_regions", "kokkos_not_seen"}


def test_kokkos_is_left_to_the_users_tool(parscope, build):
    program = build("kokkos_kernels.cpp", SERIAL, *KOKKOS)
    (parscope.folder / "tool.c").write_text('int puts(); void kokkosp_pop_profile_region(void) { puts("pop"); }')
    parscope.bare("gcc", "-shared", "-fPIC", "tool.c", "-o", "tool.so")
    by_variable = parscope.as_bare(program, env={"KOKKOS_PROFILE_LIBRARY": "./tool.so"})
    by_option = parscope.as_bare(program, "--kokkos-tools-library=./tool.so")
    built_in, late = parscope.as_bare(program, "early"), parscope.as_bare(program, "late")
    assert by_variable.stdout.count("pop") == by_option.stdout.count("pop") == 6 and built_in.stdout.split()[1] != "0"
    assert by_variable.table("regions") == by_option.table("regions") == built_in.table("regions") == []
    assert late.stdout == built_in.stdout and late.table("regions") == []
    assert "kokkos_not_seen" in losses(by_variable) & losses(built_in) & losses(late)


@pytest.mark.quick
def test_a_kokkos_that_is_linked_in_is_found_and_adds_no_fence(parscope, build):
    program = build("kokkos_linked_in.cpp")
    run = parscope.measure(program)
    assert run.stdout == "0 fences\n" and calls_by_path(run) == {"on the host": 1, "on the GPU (launch)": 3}
    assert parscope.measure(program, options=["--without", "kokkos"]).table("regions") == []
    assert "kokkos_not_seen" in losses(parscope.measure(build("kokkos_linked_in.cpp", SERIAL, "-s")))


@pytest.mark.parametrize("way, fences", [("one", 3), ("all", 3), ("paused", 0), ("restored", 0)])
def test_callbacks_that_a_program_sets_after_kokkos_has_started_keep_their_fences(parscope, build, way, fences):
    run = parscope.as_bare(build("kokkos_linked_in.cpp"), way)
    assert run.stdout == "a kernel\n" * fences + f"{fences} fences\n"
    assert calls_by_path(run) == {"on the host": 1} and "kokkos_not_seen" in losses(run)


def test_a_kokkos_whose_functions_have_no_room_for_a_jump_is_left_alone(parscope, build):
    run = parscope.as_bare(build("kokkos_linked_in.cpp", SERIAL, "-Os"), "one")
    assert run.stdout.endswith("3 fences\n") and run.table("regions") == [] and "kokkos_not_seen" in losses(run)


@pytest.fixture(params=["3.18", "new"])
def petsc(request, build):
    """The command line of a solver on two ranks."""
    if request.param == "3.18":
        return OPEN_MPI.launch(2, build("petsc_solver.c", SERIAL, "-DCOMM=void*", "-DOLD", "-l:libpetsc_real.so.3.18"))
    folder = from_conda_forge("petsc/lib/libpetsc.so") / "lib"
    return from_conda("petsc", "petsc", 5).launch(2, build(
        "petsc_solver.c", SERIAL, "-DCOMM=int", f"-L{folder}", f"-Wl,-rpath,{folder}", "-Wl,--allow-shlib-undefined",
        "-lpetsc"))


def counts_in_log(text):
    """By stage and event, of the rank with the most."""
    parts = re.split(r"--- Event Stage \d+: (.*)", text.partition("Object Type")[0])
    return {(stage, name): int(count) for stage, lines in zip(parts[1::2], parts[2::2])
            for name, count in re.findall(r"^ *(\S.{0,17}?) +(\d+) +\d+\.\d ", lines, re.MULTILINE)}


def counts_in_run(run):
    counts = collections.defaultdict(collections.Counter)
    for row in run.table("regions", "--by", "rank"):
        if row["depth"] > 0:
            counts[row["path"].split("/")[0], row["name"]][row["rank"]] += row["calls"]
    return {event: max(ranks.values()) for event, ranks in counts.items()}


def test_petscs_events_are_counted_as_log_view_counts_them(parscope, petsc):
    command = [*petsc, "-pc_type", "gamg", "-mg_levels_pc_type", "bjacobi"]  # solvers within solvers
    environment = {"OMP_NUM_THREADS": "1"}
    expected = counts_in_log(parscope.bare(*command, "-log_view", env=environment).stdout)
    assert (expected["Assembly", "FillRow"], expected["Solution", "KSPSolve"]) == (200, 3)
    beside = parscope.measure(*command, "-log_view", env=environment)
    assert counts_in_log(beside.stdout) == counts_in_run(beside) == expected and "logging 1" in beside.stdout
    alone = parscope.measure(*command, env=environment)
    assert counts_in_run(alone) == expected and alone.stdout.endswith("logging 0\n")
    rows = alone.by("path", "regions")
    assert (rows["Assembly/FillRow"]["role"], rows["Solution/KSPSolve"]["role"]) == ("application", "library")
    assert "unbalanced_regions" not in losses(alone)


def test_petsc_can_be_left_off(parscope, petsc):
    assert parscope.measure(*petsc, options=["--without", "petsc"]).table("regions") == []


def test_petsc_waits_for_its_gpu_only_for_the_users_log(parscope, build):
    library = build("petsc_with_gpu.c", SERIAL, "-DLIBRARY", "-shared", "-fPIC", name="libpetsc.so")
    run = parscope.as_bare(build("petsc_with_gpu.c", SERIAL, "-DPROGRAM", str(library)))
    assert run.stdout == "0 1\n" and "petsc_linked_in" not in losses(run)


@pytest.mark.parametrize("symbols", ["-s", "-rdynamic"])
def test_the_summary_says_that_a_petsc_is_linked_in(parscope, build, symbols):
    run = parscope.as_bare(build("petsc_with_gpu.c", SERIAL, "-DPROGRAM", "-DLIBRARY", symbols))
    assert "petsc_linked_in" in losses(run) and "PETSc's events" in run.stderr


@pytest.mark.parametrize("arguments", [(), ("resume",)], ids=["by-a-domain", "by-another-call"])
def test_itts_tasks_are_regions_and_itt_sees_no_tool(parscope, build, arguments):
    root = from_conda_forge("itt/lib/libittnotify.a")
    program = build("itt_tasks.c", SERIAL, f"-I{root}/include", f"{root}/lib/libittnotify.a")
    run = parscope.as_bare(program, *arguments)
    assert calls_by_path(run) == {"step": 3, "step/smooth": 3, "transfer": 1}
    assert [row["text"] for row in run.table("marks")] == ["done"] and "unbalanced_regions" not in losses(run)
    assert parscope.as_bare(program, env={"INTEL_LIBITTNOTIFY64": "libm.so.6"}).table("regions") == []


def marked_for_others(build, *options, binding=()):
    library = build("marked_for_others.cpp", SERIAL, "-DLIBRARY", "-shared", "-fPIC", *binding, name="libothers.so")
    return build("marked_for_others.cpp", SERIAL, str(library), *options)


@pytest.mark.quick
@pytest.mark.parametrize("binding", [(), ("-Wl,-Bsymbolic-functions",)], ids=["usual", "symbolic"])
def test_caliper_roctx_and_perfstubs_give_regions_and_one_that_two_mark_counts_once(parscope, build, binding):
    run = parscope.as_bare(marked_for_others(build, binding=binding))
    assert calls_by_path(run) == MARKED | TIMERS
    assert [(row["file"], row["line"]) for row in run.table("regions") if row["name"] == "write"] == [("output.c", 12)]
    assert [row["text"] for row in run.table("marks")] == ["done"] and "unbalanced_regions" not in losses(run)


def test_the_summary_says_that_a_caliper_is_linked_in(parscope, build):
    part = build("marked_for_others.cpp", SERIAL, "-DLIBRARY", "-c", name="others.o")
    assert "Caliper's regions" in parscope.as_bare(build("marked_for_others.cpp", SERIAL, str(part), "-s")).stderr
    assert "caliper_linked_in" not in losses(parscope.measure(marked_for_others(build)))


def test_perfstubs_is_left_to_the_users_tool_and_each_can_be_left_off(parscope, build):
    run = parscope.as_bare(marked_for_others(build, "-rdynamic"))
    assert "Found a tool" in run.stdout and calls_by_path(run) == MARKED
    run = parscope.measure(marked_for_others(build), options=["--without", "caliper,perfstubs"])
    assert calls_by_path(run) == {"transfer": 1, "step": 3, "step/kernel": 3}


@pytest.mark.quick
def test_a_routine_that_is_instrumented_and_annotated_has_its_calls_once(parscope, build):
    run = parscope.measure(build("marked_twice.c", SERIAL, *flags("--instrument", "routines")))
    assert {name: row["calls"] for name, row in run.by("name", "routines").items()} == {
        "main": 1, "assemble": 2, "solve": 4}
