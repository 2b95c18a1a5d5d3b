"""Building a program with annotations, and programs that have another tool's."""
import shutil

import pytest

from regions import calls_by_path, flags, line_with
from toolchains import BUILD, CONDA, MPICH, OPEN_MPI, ROOT, SERIAL, Toolchain

CLANG = Toolchain("clang", "clang", "clang++", None)
STRICT = ("-Wall", "-Wextra", "-pedantic", "-Wshadow", "-Wcast-qual", "-Werror")
WHOLE = {"run": 1, "run/assembly": 3, "run/solve": 3, "run/solve/part 0": 2, "run/solve/part 1": 1}


@pytest.mark.timing
@pytest.mark.parametrize("toolchain, options", [
    (SERIAL, ("-std=c89", "-fno-pie", "-no-pie")), (SERIAL, ("-xc++", "-std=c++98", "-O0")),
    (CLANG, ("-std=c89", "-O0")), (CLANG, ("-xc++", "-std=c++20", "-fno-pie", "-no-pie"))],
    ids=["gcc-c89-no-pie", "gcc-c++98", "clang-c89", "clang-c++20-no-pie"])
def test_an_annotated_program_needs_no_library(parscope, toolchain, options):
    compiler = toolchain.cxx if "-xc++" in options else toolchain.cc
    parscope.bare(compiler, "-O2", *options, *STRICT, *flags(), ROOT / "tests/programs/annotated.c", "-pthread")
    assert float(parscope.bare("./a.out").stdout) >= 0.075
    assert "dlsym" not in parscope.bare("nm", "-D", "a.out").stdout
    assert calls_by_path(parscope.measure("./a.out")) == WHOLE


@pytest.mark.quick
def test_annotations_can_be_compiled_out(parscope, build):
    assert parscope.measure(build("annotated.c", SERIAL, *flags(), "-DPARSCOPE_DISABLE")).table("regions") == []


@pytest.mark.quick
@pytest.mark.parametrize("options", [("-O2", "-std=f2018"), ("-O0", "-fdefault-integer-8", "-fno-pie", "-no-pie")])
def test_the_fortran_module_has_the_whole_api(parscope, options):
    parscope.bare("gfortran", "-g", *options, *STRICT[:2], "-Werror", *flags("--fortran"),
                  ROOT / "tests/programs/annotated.f90")
    parscope.bare("./a.out")
    run = parscope.measure("./a.out")
    row = run.by("path", "regions")["run/assembly"]
    assert (row["calls"], row["flops"], row["colour"], row["link"], row["role"]) == (
        3, 3333, "teal", "assembly.html", "callback")
    assert row["file"].endswith("annotated.f90") and row["line"] == line_with("line of assembly", "annotated.f90")
    assert {row["name"]: (row["value"], row["default"]) for row in run.table("parameters")
            if row["source"] == "program"} == {"size": ("256", "128"), "tolerance": ("1.5e-8", "0.25"),
                                               "method": ("LU", None), "pivots": ("true", "false")}
    assert [(row["row"], row["column"]) for row in run.table("blocks")] == [(0, 1), (1, 1), (2, 1)]
    assert [(row["done"], row["total"]) for row in run.table("progress")] == [(3, 3)]
    assert [row["text"] for row in run.table("marks")] == ["solved"]
    assert f"annotated.f90:{line_with('lone end', 'annotated.f90')}" in run.stderr


PROJECT = f"""
cmake_minimum_required(VERSION 3.13)
project(user C Fortran)
find_package(parscope 0.1 REQUIRED)
find_package(Threads REQUIRED)
add_executable(in_c {ROOT}/tests/programs/annotated.c)
add_executable(in_fortran {ROOT}/tests/programs/annotated.f90)
target_link_libraries(in_c parscope::parscope Threads::Threads)
target_link_libraries(in_fortran parscope::parscope)
"""


def test_build_systems_find_an_installation_that_was_moved(parscope, tmp_path):
    parscope.bare("cmake", "--install", BUILD, "--prefix", tmp_path / "first")
    prefix = (tmp_path / "first").rename(tmp_path / "moved")
    for root in (BUILD, prefix):
        found = parscope.bare("pkg-config", "--cflags", "--libs", "parscope",
                              env={"PKG_CONFIG_PATH": f"{root}/lib/pkgconfig"}).stdout.split()
        assert len(found) == 1 and (root / "include").samefile(found[0].removeprefix("-I"))
        assert (root / "lib/cmake/parscope/parscope-config.cmake").exists()
    printed = parscope.bare(prefix / "bin/parscope", "flags", "--instrument", "loops").stdout
    assert str(BUILD) not in printed and f"-I{prefix}/include" in printed
    (tmp_path / "CMakeLists.txt").write_text(PROJECT)
    parscope.bare("cmake", "-B", "made", f"-DCMAKE_PREFIX_PATH={prefix}")
    parscope.bare("cmake", "--build", "made")
    assert calls_by_path(parscope.measure("made/in_c")) == WHOLE
    assert calls_by_path(parscope.measure("made/in_fortran")) == {"run": 1, "run/assembly": 3}


@pytest.mark.quick
def test_pcontrol_names_regions(parscope, build, mpi):
    run = parscope.measure(*mpi.launch(2, build("pcontrol.c", mpi), "names"))
    rows = run.by("path", "regions")
    assert {path: row["calls"] for path, row in rows.items()} == {"outer": 8, "outer/inner": 8}
    assert rows["outer"]["line"] == line_with('(1, "outer")', "pcontrol.c")
    assert rows["outer/inner"]["mpi_s"] > 0


@pytest.mark.parametrize("order", ["levels", "reversed"])
def test_pcontrol_with_levels_takes_no_garbage_for_a_name(parscope, build, order):
    run = parscope.measure(*MPICH.launch(1, build("pcontrol.c", MPICH), order))
    assert calls_by_path(run) == {"MPI_Pcontrol(1)": 4}
    assert [row["text"] for row in run.table("marks")] == ["MPI_Pcontrol(0)"] * 4


@pytest.mark.quick
def test_mpe_states_get_their_names_from_rank_0(parscope, build):
    program = build("mpe_states.c", OPEN_MPI, *flags("--mpe"))
    parscope.bare(*OPEN_MPI.launch(1, program))
    run = parscope.measure(*OPEN_MPI.launch(2, program))
    assert {path: (row["calls"], row["colour"]) for path, row in run.by("path", "regions").items()} == {
        "compute": (10, "lightblue"), "compute/exchange": (10, "#7f7f7f")}
    assert sorted((row["rank"], row["text"]) for row in run.table("marks")) == [(0, "converged"), (1, "converged")]


def test_an_mpe_state_that_cannot_be_guessed_is_left_out(parscope, build):
    run = parscope.measure(*OPEN_MPI.launch(2, build("mpe_states.c", OPEN_MPI, *flags("--mpe")), "apart"))
    assert {(row["rank"], row["path"]): row["calls"] for row in run.table("regions", "--by", "rank")} == {
        (0, "compute"): 5, (0, "compute/exchange"): 5, (1, "compute"): 5}
    assert "did not describe" in parscope("report", run.path, "--table", "regions").stdout
    assert "some of MPE's states" in run.stderr


OWN_MPE = r"""
#include <stdio.h>
int MPE_Log_event(int event, int data, const char* bytes) { printf("%d ", event); return 0; }
int mpe_log_event_(int* event, int* data, char* bytes) { return MPE_Log_event(*event, *data, bytes); }
int mpe_log_get_event_number_(void) { static int next = 7; return next++; }
int mpe_log_get_state_eventids_(int* start, int* end) { *start = 20, *end = 21; return 0; }
int mpe_describe_state_(void) { return 0; }
"""


@pytest.mark.parametrize("library", ["shared", "static"])
def test_mpe_from_fortran_with_the_programs_own_library(parscope, tmp_path, library):
    (tmp_path / "mpe.c").write_text(OWN_MPE)
    if library == "shared":
        parscope.bare("gcc", "-shared", "-fPIC", "mpe.c", "-o", "libmpe.so")
    else:
        parscope.bare("sh", "-c", "gcc -c mpe.c && ar rc libmpe.a mpe.o")
    added = flags("--mpe") if library == "static" else [flag for flag in flags("--mpe") if flag.startswith("-I")]
    parscope.bare("gfortran", *added, ROOT / "tests/programs/mpe_states.f", "-L.", "-lmpe", f"-Wl,-rpath,{tmp_path}")
    run = parscope.measure("./a.out")
    assert run.stdout == ("7 20 8 21 " * 3 if library == "shared" else "")
    assert calls_by_path(run) == {"read": 3, "read/factor": 3, "factor": 0}


def test_mpe_in_a_library_that_was_loaded_locally_still_gets_its_calls(parscope, tmp_path):
    (tmp_path / "mpe.c").write_text(OWN_MPE)
    (tmp_path / "user.c").write_text("int MPE_Log_event(int); void run() { MPE_Log_event(1); MPE_Log_event(2); }")
    parscope.bare("gcc", "-shared", "-fPIC", "mpe.c", "-o", "libmpe.so")
    parscope.bare("gcc", "-shared", "-fPIC", "user.c", "-o", "user.so", "-L.", "-lmpe", f"-Wl,-rpath,{tmp_path}")
    run = parscope.measure("/usr/bin/python3", "-c", "import ctypes; ctypes.CDLL('./user.so').run()")
    assert run.stdout == "1 2 " and calls_by_path(run) == {"MPE event 1": 1}


def nvtx_root():
    found = list(CONDA.glob("nvtx/targets/*/include/nvToolsExt.h"))
    if not found:
        pytest.skip("NVTX is not installed; scripts/test installs it where there is micromamba")
    return found[0].parents[1]


@pytest.mark.timing
@pytest.mark.parametrize("header", ["nvToolsExt.h", "nvtx3/nvToolsExt.h"])
def test_nvtx_ranges_are_regions(parscope, build, header):
    root = nvtx_root()
    library = () if "nvtx3" in header else (f"-L{root}/lib", "-lnvToolsExt", f"-Wl,-rpath,{root}/lib")
    run = parscope.measure(build("nvtx_ranges.c", SERIAL, f"-DHEADER=<{header}>", f"-I{root}/include", *library))
    rows = run.by("path", "regions")
    assert {path: row["calls"] for path, row in rows.items()} == {
        "outer": 3, "outer/Δt →": 3, "outer/Δt →/registered": 3, "transfer": 1}
    assert rows["outer/Δt →/registered"]["colour"] == "#00c0ee"
    assert rows["outer"]["line"] == line_with("line of outer", "nvtx_ranges.c")
    assert rows["transfer"]["total_s"] >= 0.02
    assert [row["text"] for row in run.table("marks")] == ["halfway"]


def test_an_nvtx_pop_without_a_push_is_reported_and_answers_as_without_a_tool(parscope):
    script = f"""import ctypes; c = ctypes.CDLL('{nvtx_root()}/lib/libnvToolsExt.so')
print(c.nvtxRangePushA(b'a'), c.nvtxRangePop(), c.nvtxRangePop())"""
    run = parscope.measure("/usr/bin/python3", "-c", script)
    assert run.stdout == parscope.bare("/usr/bin/python3", "-c", script).stdout
    assert calls_by_path(run) == {"a": 1} and "nvtxRangePop" in run.stderr


@pytest.mark.quick
def test_nvtx_is_left_to_another_tool_that_the_user_names(parscope):
    other = parscope.measure(shutil.which("printenv"), "NVTX_INJECTION64_PATH", env={"NVTX_INJECTION64_PATH": "x.so"})
    assert other.stdout == "x.so\n"


def test_swab_still_swaps(parscope):
    script = "import ctypes as c; to = c.create_string_buffer(4); c.CDLL(None).swab(b'abcd', to, 4); print(to.raw)"
    assert parscope.measure("/usr/bin/python3", "-c", script).stdout == "b'badc'\n"
