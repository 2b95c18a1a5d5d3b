"""Loops are found in machine code, get their sampled time, and say what they do and how they were built."""
import os
import platform
import re
import shutil
import signal
from pathlib import Path

import pytest
from pytest import approx

from runs import eventually
from test_applications import A_CORE_A_RANK
from test_math import LIBRARIES, REFERENCE
from test_unfinished_jobs import writers_of
from toolchains import OPEN_MPI, ROOT, SERIAL, Toolchain

CLANG = Toolchain("clang", "clang", "clang++", None)
CPU_FLAGS = set(re.findall(r"\w+", Path("/proc/cpuinfo").read_text()))
CPU_BITS = (8 * int(Path("/proc/sys/abi/sve_default_vector_length").read_text()) if "sve" in CPU_FLAGS
            else 512 if "avx512vl" in CPU_FLAGS else 256 if "avx" in CPU_FLAGS else 128)
BASELINE = "NEON" if platform.machine() == "aarch64" else "SSE2"
needs_avx2 = pytest.mark.skipif(not {"avx2", "fma"} <= CPU_FLAGS, reason="this CPU has no AVX2")
OPENBLAS = {**A_CORE_A_RANK, "LD_LIBRARY_PATH": f"{LIBRARIES}/openblas-pthread"}
OFTEN = ["--rate", 2000]


def kinds(build, *flags, toolchain=SERIAL):
    return build("loop_kinds.c", toolchain, "-fno-math-errno", *flags, "-lm")


def by_mark(run, file="loop_kinds.c"):
    """The loops of a program, by the comments on their first lines."""
    lines = (ROOT / "tests/programs" / file).read_text().splitlines()
    rows = [row for row in run.table("loops") if (row["file"] or "").endswith(file) and row["line"]]
    marks = [re.search(r"(?://|  !) (.*)", lines[row["line"] - 1]) for row in rows]
    return {mark[1]: row for mark, row in zip(marks, rows) if mark}


def columns(row, *names):
    return tuple(row[name] for name in names)


def rules(run):
    return [row["rule"] for row in run.table("findings") if row["rule"] != "busy_neighbour"]


@pytest.mark.quick
@pytest.mark.parametrize("toolchain, flags", [
    (SERIAL, ("-O0",)), (SERIAL, ("-O1", "-fno-pie", "-no-pie")), (SERIAL, ("-O2", "-fno-omit-frame-pointer")),
    (SERIAL, ("-O3",)), (CLANG, ("-O0",)), (CLANG, ("-O3",))], ids=lambda it: getattr(it, "name", None) or it[0])
def test_each_loop_has_its_line_its_nesting_and_what_it_does(parscope, build, toolchain, flags):
    program = kinds(build, *flags, toolchain=toolchain)
    run = parscope.measure(program, 0.05, "stream", "columns", "polynomial", "roots", "scattered", "choices",
                           options=OFTEN)
    loops = by_mark(run)
    assert columns(loops["stream"], "function", "depth", "precision", "access", "calls", "cpu_vector_bits") == (
        "stream", 1, "double", "contiguous", 0, CPU_BITS)
    assert loops["stream"]["vector_bits"] == loops["polynomial"]["vector_bits"] == (128 if "-O3" in flags else 0)
    inner, outer = loops["columns inner"], loops["columns outer"]
    assert columns(inner, "depth", "outer", "access", "vector_bits") == (2, outer["address"], "strided", 0)
    assert outer["depth"] == 1 and outer["total_s"] == approx(outer["self_s"] + inner["total_s"])
    assert loops["scattered"]["access"] == "indirect"
    assert loops["roots"]["precision"] == "single" and loops["roots"]["divisions"] > 0
    assert loops["roots"]["square_roots"] + loops["roots"]["calls"] > 0
    assert columns(loops["polynomial"], "divisions", "square_roots", "gathers") == (0, 0, 0)
    assert (loops["polynomial"]["fma"] > 0) == (BASELINE == "NEON" and (toolchain is CLANG or flags[0] >= "-O2"))
    assert loops["choices"]["divisions"] >= 1 and loops["choices"]["calls"] >= 1
    functions = {row["function"]: row for row in run.table("functions")}
    for name in "stream", "polynomial", "roots", "scattered", "choices":
        assert 0.8 * functions[name]["total_s"] <= loops[name]["total_s"] <= functions[name]["total_s"] + 1e-9
    assert loops["again"]["total_s"] >= loops["polynomial"]["total_s"] + loops["choices"]["total_s"]
    [own] = [row for row in run.table("builds") if row["module"] == program.name]
    assert columns(own, "is_optimised", "instruction_set") == ("-O0" not in flags, BASELINE)


@pytest.mark.parametrize("level", ["-O0", "-O3"])
def test_fortran_has_the_lines_of_its_do_statements(parscope, build, level):
    run = parscope.measure(build("loop_kinds.f90", SERIAL, level), options=OFTEN)
    loops = by_mark(run, "loop_kinds.f90")
    assert columns(loops["down inner"], "access", "vector_bits") == ("contiguous", 128 if level == "-O3" else 0)
    assert loops["across inner"]["access"] == "strided" and loops["across inner"]["divisions"] > 0
    assert loops["across inner"]["outer"] == loops["across outer"]["address"]
    assert run.table("builds")[0]["is_optimised"] == (level == "-O3")


def test_a_step_over_a_structure_is_a_stride(parscope, build):
    run = parscope.measure(build("loop_kinds.cpp"), options=OFTEN)
    assert columns(by_mark(run, "loop_kinds.cpp")["advance"], "access", "stride_bytes") == ("strided", 128)


@needs_avx2
@pytest.mark.parametrize("target, bits, name", [("haswell", 256, "AVX2"), ("skylake-avx512", 512, "AVX-512")])
def test_wide_vectors_and_fused_operations_are_told(parscope, build, target, bits, name):
    if bits > CPU_BITS:
        pytest.skip("this CPU has no AVX-512")
    program = kinds(build, "-O3", f"-march={target}", f"-mprefer-vector-width={bits}")
    run = parscope.measure(program, 0.2, "polynomial", options=OFTEN)
    assert columns(by_mark(run)["polynomial"], "vector_bits", "fma", "instruction_set") == (bits, 5, name)
    assert "narrow_vectors" not in rules(run)


@pytest.mark.timing
def test_only_the_loop_that_waits_for_its_loads_is_limited_by_memory(parscope, build):
    run = parscope.measure(kinds(build, "-O3"), 0.4, "stream", "roots", options=OFTEN)
    loops = by_mark(run)
    assert (loops["stream"]["limit"], loops["roots"]["limit"]) == ("probably memory", "probably arithmetic")
    listing = parscope("report", run.path, "--source", "stream").stdout
    assert re.search(r"// stream\n +\^ loop of depth 1: .* 128-bit vectors.*, probably limited by memory\n", listing)


def test_a_stripped_programs_loops_are_in_the_run_when_it_is_gone(parscope, build):
    parscope.bare("strip", kinds(build, "-O3"), "-o", "stripped")
    run = parscope.start("./stripped", 0.3, "polynomial", options=OFTEN)
    eventually(lambda: (run.path / "job").exists() and run.table("functions"))
    (parscope.folder / "stripped").unlink()
    top = run.wait().table("loops")[0]
    assert columns(top, "module", "line", "vector_bits", "arithmetic") == (
        "stripped", None, 128, 5 if BASELINE == "NEON" else 10)
    assert top["function"].startswith("stripped+0x") and top["share"] > 0.5


def test_a_rank_inside_its_launcher_stores_its_loops(parscope, build):
    shutil.copy(kinds(build, "-O3"), parscope.folder / "own")
    parscope.bare(*OPEN_MPI.launch(1, parscope.command, "run", "-o", "inside.parscope", "./own", 0.1, "polynomial"))
    (parscope.folder / "own").unlink()
    eventually(lambda: "polynomial" in parscope("report", "inside.parscope", "--table", "loops").stdout)


def test_the_reader_decodes_for_a_running_job_and_for_one_killed_with_its_collector(parscope, build):
    shutil.copy(kinds(build, "-O3"), parscope.folder / "own")
    run = parscope.start("./own", 60, "polynomial")
    running = eventually(lambda: (run.path / "job").exists() and by_mark(run).get("polynomial"))
    assert running["vector_bits"] == 128
    [program] = run.table("processes")
    for pid in run.process.pid, *(set(writers_of(run)) - {run.process.pid}), program["pid"]:
        os.kill(pid, signal.SIGKILL)
    run.wait()
    assert by_mark(run)["polynomial"]["total_s"] >= running["total_s"]
    (parscope.folder / "own").unlink()
    assert "polynomial" not in by_mark(run)


@pytest.mark.timing
def test_the_example_solvers_loops_agree_with_their_instrumented_times(parscope):
    parscope.bare("make", "-f", ROOT / "examples/solver/Makefile", f"PARSCOPE={parscope.command}",
                  "INSTRUMENT=--instrument loops")
    run = parscope.measure(*OPEN_MPI.launch(1, "./solver", 5000), env=A_CORE_A_RANK)
    summary, thread = run.summary(), run.table("threads")[0]
    # Time that is queued or in page faults has no stack.
    unplaced = (thread["queued_s"] or 0) + max((thread["kernel_s"] or 0) - summary["io_s"] - summary["mpi_s"], 0)
    sampled = {row["line"]: row["wall_s"] for row in run.table("loops") if row["function"] == "cholesky::factor"}
    exact = {row["line"]: row["total_s"] for row in run.table("regions")
             if row["kind"] == "loop" and row["file"].endswith("cholesky.f90") and row["line"] in sampled}
    assert len(exact) == 2 and sampled == approx(exact, abs=0.03 * summary["mpi_span_s"] + unplaced)
    # This one's time is in the kernel, where no sample falls.
    assembly = [row["wall_s"] for row in run.table("loops") if row["function"] == "cholesky::assemble"]
    assert not assembly or max(assembly) >= 0.99 * run.by("function", "mpi")["MPI_File_write_at_all"]["time_s"]


def test_a_counters_events_fall_on_loops(parscope, build):
    run = parscope.measure(kinds(build), 0.1, "polynomial", options=["--sample-on", "perf::TASK-CLOCK"], check=False)
    if not run.path.exists() or not run.table("functions"):
        pytest.skip("perf events are not allowed here")
    loop = by_mark(run)["polynomial"]
    assert loop["self_s"] is None and loop["self_events"] > 0 and loop["share"] > 0.5


@pytest.mark.timing
@pytest.mark.parametrize("file, toolchain, arguments", [
    ("loop_kinds.c", SERIAL, (0.3, "polynomial")), ("loop_kinds.cpp", SERIAL, ()), ("loop_kinds.cpp", CLANG, ())],
    ids=["c", "gcc-c++", "clang-c++"])
def test_a_stripped_build_without_optimisation_is_the_first_finding(parscope, build, file, toolchain, arguments):
    run = parscope.measure(build(file, toolchain, "-O0", "-s", "-lm"), *arguments)
    assert rules(run)[0] == "unoptimised_build" and "loop_kinds was built without optimisation" in run.stderr
    assert run.table("builds")[0]["share"] > 0.8


@needs_avx2
@pytest.mark.timing
def test_narrow_vectors_are_a_finding_only_where_wider_ones_would_pay(parscope, build):
    run = parscope.measure(kinds(build, "-O3"), 0.4, "polynomial", options=OFTEN)
    finding = run.by("rule", "findings")["narrow_vectors"]
    assert f"128 bits, and this CPU has {CPU_BITS}" in finding["title"] and "-march=native" in finding["advice"]
    program = build("multiplies.c", SERIAL, "-lblas")
    forced = parscope.measure(program, env={**OPENBLAS, "OPENBLAS_CORETYPE": "PRESCOTT"})
    assert "OPENBLAS_CORETYPE=PRESCOTT" in forced.by("rule", "findings")["narrow_vectors"]["advice"]
    for flags, name in (("-O3",), "stream"), (("-O1", "-fno-pie", "-no-pie"), "polynomial"):
        assert not {"narrow_vectors", "unoptimised_build"} & {*rules(parscope.measure(kinds(build, *flags), 0.2, name))}


@pytest.mark.timing
def test_the_reference_blas_is_named_with_the_setting_that_chose_it(parscope, build):
    program = build("multiplies.c", SERIAL, "-lblas")
    run = parscope.measure(program, env=REFERENCE)
    finding = run.by("rule", "findings")["reference_blas"]
    assert rules(run)[0] == "reference_blas" and f"{LIBRARIES}/blas/libblas.so.3" in finding["evidence"]
    assert finding["advice"].startswith(f"LD_LIBRARY_PATH chose it. Remove {LIBRARIES}/blas ")
    [rate] = run.table("math")
    assert rate["gflops"] < rate["peak_gflops"]
    assert f"{rate['gflops']:.1f} GFLOP/s" in finding["evidence"]
    assert f"about {rate['peak_gflops']:.0f}." in finding["evidence"]
    optimised = parscope.measure(program, env=OPENBLAS)
    assert not {"reference_blas", "narrow_vectors"} & {*rules(optimised)}
