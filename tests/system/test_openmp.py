"""Parallel regions are measured alike under GCC's runtime and through OMPT."""
import re

import pytest
from pytest import approx

from runs import eventually
from test_applications import WATER_SETTINGS, WATER_TOPOLOGY
from toolchains import OPEN_MPI, ROOT, SERIAL, Toolchain

CLANG = Toolchain("clang", "clang", "clang++", None)
RUNTIMES = {"gcc": (SERIAL, "-fopenmp"), "clang": (CLANG, "-fopenmp"),
            "gcc-on-libomp": (SERIAL, "-fopenmp", "-l:libomp.so.5")}
SLEEPING = {"OMP_WAIT_POLICY": "passive"}


@pytest.fixture(params=RUNTIMES)
def runtime(request):
    return RUNTIMES[request.param]


def total(rows, column):
    return sum(row[column] for row in rows)


def rules(run):
    meant = ("serial_outside_openmp", "uneven_threads")
    return {row["rule"]: row for row in run.table("findings") if row["rule"] in meant}


def test_nested_regions_and_tasks_are_counted_once(parscope, build, runtime):
    run = parscope.measure(build("openmp_nested_and_tasks.c", *runtime), env=SLEEPING)
    assert run.stdout == "ok\n"
    rows = run.table("openmp")
    assert [total(rows, column) for column in ("calls", "implicit_tasks", "tasks")] == [14, 28, 101]
    assert max(row["threads_at_once"] for row in rows) in (3, 4)
    [flat] = [row for row in rows if row["tasks"] == 100]
    # GCC's line table gives both of main's calls of the runtime one line.
    assert (flat["function"], flat["calls"], flat["threads"]) == ("main", 11 if len(runtime) == 3 else 10, 2)
    assert all(row["file"].endswith("openmp_nested_and_tasks.c") for row in rows if row["calls"] > 0)
    assert re.fullmatch(r"main \(openmp_nested_and_tasks.c:(30|31)\)", flat["region"])


@pytest.mark.timing
def test_busy_and_idle_time(parscope, build, runtime):
    run = parscope.measure(build("openmp_waits.c", *runtime), "uneven", "in_turns", "critical", "tasks", env=SLEEPING)
    rows = sorted(run.table("openmp"), key=lambda row: row["line"])
    assert len(rows) == 4
    for row, (busy, idle) in zip(rows, [(0.2, 0.1), (0.2, 0.1), (0.4, 0.3), (0.2, 0)]):
        assert row["busy_s"] >= busy and row["idle_s"] >= idle, row
        assert row["busy_s"] + row["idle_s"] == approx(2 * row["time_s"], rel=0.01)
    assert [row["lock_s"] > 0.1 for row in rows] == [False, False, True, False]
    threads = {row["thread"]: row for row in run.table("openmp", "--by", "thread") if row["line"] == rows[0]["line"]}
    assert threads[0]["idle_s"] > 0.1 and threads[1]["busy_s"] >= 0.2


@pytest.mark.quick
def test_every_entry_point_of_gcc(parscope, build):
    program = build("openmp_forms.c", SERIAL, "-fopenmp")
    run = parscope.measure(program, env=SLEEPING)
    assert run.stdout == parscope.bare(program, env=SLEEPING).stdout
    rows = run.table("openmp")
    assert [total(rows, column) for column in ("calls", "implicit_tasks", "tasks")] == [20, 40, 11]


@pytest.mark.parametrize("binding", ["LAZY", "NOW"])
def test_a_library_whose_constructor_has_a_region(parscope, build, binding):
    library = build("openmp_library.c", SERIAL, "-fopenmp", "-shared", "-fPIC", "-lblas", name="libthreads.so")
    script = f"import ctypes, os; ctypes.CDLL(None).dlopen(b'{library}', os.RTLD_{binding})"
    run = parscope.measure("/usr/bin/python3", "-c", script, env=SLEEPING)
    assert [(row["calls"], row["implicit_tasks"]) for row in run.table("openmp")] == [(1, 4)]
    assert [(row["function"], row["calls"]) for row in run.table("math")] == [("ddot_", 400)]


@pytest.mark.quick
def test_a_forked_child_counts_for_itself(parscope, build):
    run = parscope.measure(build("openmp_waits.c", CLANG, "-fopenmp"), "tasks", "fork", "tasks", env=SLEEPING)
    assert [(row["calls"], row["tasks"]) for row in run.table("openmp")] == [(3, 12)]


@pytest.mark.timing
def test_a_region_in_progress_has_its_time_so_far(parscope, build):
    run = parscope.start(build("openmp_waits.c", SERIAL, "-fopenmp"), "forever", env=SLEEPING)
    eventually(lambda: (run.path / "job").exists())
    [row] = eventually(lambda: [row for row in run.table("openmp") if row["time_s"] > 1.5])
    assert row["calls"] == 1 and row["busy_s"] > 1 and row["idle_s"] > 1
    run.process.terminate()
    run.wait()
    [whole] = run.table("openmp")
    [early], [late] = run.table("openmp", "--to", 0.9), run.table("openmp", "--from", 1.3)
    assert 0 < late["time_s"] < whole["time_s"] and 0 < early["time_s"] <= whole["time_s"]
    assert late["busy_s"] == approx(late["time_s"], rel=0.01) and late["idle_s"] == approx(late["time_s"], rel=0.01)


@pytest.mark.parametrize("way", ["named", "linked", "built-in"])
def test_the_users_own_tool_keeps_the_runtime(parscope, build, way):
    tool = build("ompt_tool.c", SERIAL, "-shared", "-fPIC", name="libtool.so")
    more = {"named": (), "linked": (tool,), "built-in": (ROOT / "tests/programs/ompt_tool.c",)}[way]
    run = parscope.measure(build("openmp_waits.c", CLANG, "-fopenmp", *more), "tasks",
                           env={"OMP_TOOL_LIBRARIES": str(tool)} if way == "named" else {})
    assert run.stdout == "the tool saw 1\n"
    assert run.table("openmp") == [] and "openmp_not_measured" in run.by("name", "losses")


@pytest.mark.timing
def test_findings_speak_and_keep_silent(parscope, build):
    def found(*words):
        return rules(parscope.measure(build("openmp_waits.c", SERIAL, "-fopenmp"), *words, env=SLEEPING))

    assert found("even", "in_turns") == {}
    [uneven] = found("uneven", "uneven").values()
    assert uneven["title"].startswith("Load imbalance between threads in uneven (") and uneven["saving_s"] > 0.1
    [turns] = found("critical").values()
    assert turns["title"].startswith("Threads take turns in critical (")
    [serial] = found("alone", "even").values()
    assert serial["rule"] == "serial_outside_openmp" and serial["saving_s"] >= 0.25


@pytest.mark.timing
def test_hybrid_factors(parscope, build, slow_disk):
    program = build("openmp_waits.c", OPEN_MPI, "-fopenmp", "-DWITH_MPI")
    run = parscope.measure(*OPEN_MPI.launch(2, program, "on_disk", "uneven", "even"), env=SLEEPING | slow_disk)
    [row] = run.table("efficiency")
    # The four threads work 0.4, 0.6, 0.8 and 1.2 s.
    assert row["load_balance"] == approx(0.75 / 1.2, abs=0.06) and row["mpi_load_balance"] == approx(0.75, abs=0.06)
    for factor in ("parallel", "load_balance", "communication"):
        assert row[factor] == approx(row[f"mpi_{factor}"] * row[f"openmp_{factor}"])
    assert row["parallel"] == approx(row["load_balance"] * row["communication"] * row["on_cpu"])
    assert row["mpi_communication"] == approx(row["serialisation"] * row["transfer"])
    assert row["openmp_parallel"] == approx(row["openmp_serial"] * row["openmp_regions"])

    [plain] = parscope.measure(*OPEN_MPI.launch(2, program, "tasks"), env={"OMP_THREAD_LIMIT": "1"}).table("efficiency")
    assert plain["openmp_parallel"] is None and plain["parallel"] == plain["mpi_parallel"]


def test_gromacs_with_threads_keeps_its_coordinates(parscope):
    (parscope.folder / "topol.top").write_text(WATER_TOPOLOGY)
    (parscope.folder / "grompp.mdp").write_text(WATER_SETTINGS)
    parscope.bare("gmx", "genconf", "-f", "/usr/share/gromacs/top/spc216.gro", "-nbox", 2, 2, 2, "-o", "conf.gro")
    parscope.bare("gmx", "grompp", "-maxwarn", 1)
    command = ["gmx", "mdrun", "-reprod", "-ntmpi", 1, "-ntomp", 2, "-c"]
    parscope.bare(*command, "bare.gro", env={**SLEEPING, "OMP_NUM_THREADS": "2"})
    run = parscope.measure(*command, "measured.gro", env={**SLEEPING, "OMP_NUM_THREADS": "2"})
    assert (parscope.folder / "measured.gro").read_text() == (parscope.folder / "bare.gro").read_text()
    assert (21, 2) in [(row["calls"], row["threads"]) for row in run.table("openmp")]
    assert 0 < run.table("efficiency")[0]["openmp_parallel"] < 1
    assert not any(row["module"] == "libparscope.so" for row in run.table("functions", "--top", 0))
