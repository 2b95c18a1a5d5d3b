"""A program on musl, on an old glibc or of 32 bits runs as it does bare, however it is started."""
import re
import shutil
from pathlib import Path

import pytest

from toolchains import BUILD, CONDA, SERIAL, Toolchain

MUSL = Toolchain("musl", "musl-gcc", None, None)
SYSROOT = CONDA / "sysroot/x86_64-conda-linux-gnu/sysroot"
OLD_GLIBC = Toolchain("glibc-2.28", "gcc", None, None, flags=(
    f"--sysroot={SYSROOT}", f"-B{SYSROOT}/usr/lib64", f"-L{SYSROOT}/usr/lib64", f"-L{SYSROOT}/lib64",
    f"-Wl,-dynamic-linker,{SYSROOT}/lib64/ld-linux-x86-64.so.2,--disable-new-dtags,-rpath,{SYSROOT}/lib64"))
LIBC_32 = Path("/usr/lib32/libc.so.6")


@pytest.fixture
def on_musl(build):
    if not shutil.which(MUSL.cc):
        pytest.skip("musl-tools is not installed")
    return build("other_libc.c", MUSL)


@pytest.fixture
def of_32_bits(build):
    if not LIBC_32.exists():
        pytest.skip("libc6-i386 is not installed")
    return build("says_ok.c", SERIAL, "-m32", "-nostdlib", "-Wl,-e,main", LIBC_32)


@pytest.fixture
def old_glibc():
    if not SYSROOT.exists():
        pytest.skip("conda-forge's sysroot_linux-64 2.28 is not installed")
    return OLD_GLIBC


@pytest.fixture
def starter(build):
    """Starts a program by a system call of its own, as a container's runtime does."""
    return build("raw_exec.c")


@pytest.mark.quick
def test_what_is_loaded_into_programs_needs_only_glibc_2_17(parscope):
    for library in (BUILD / "lib/parscope").glob("libparscope*.so"):
        if library.name == "libparscope_server.so":
            continue
        needs = parscope.bare("objdump", "-p", library).stdout
        assert set(re.findall(r"NEEDED +(\S+)", needs)) <= {"libc.so.6", "libdl.so.2", "libpthread.so.0", "librt.so.1"}
        versions = re.findall(r"GLIBC_(\S+)", needs.partition("Version References:")[2])
        assert versions or "NEEDED" not in needs
        assert all(tuple(map(int, version.split("."))) <= (2, 17) for version in versions)


def test_a_blocking_function_that_an_old_glibc_lacks_stays_absent(build, old_glibc, parscope):
    program = build("looks_for_newer_waits.c", old_glibc, "-ldl")
    assert parscope.bare(program).stdout == parscope.measure(program).stdout == "0 0 0\n"


def test_a_file_function_that_an_old_glibc_lacks_is_left_to_a_later_library(build, old_glibc, parscope):
    assert parscope.as_bare(build("loads_librt.c", old_glibc, "-ldl")).stdout == "0 0 0 0 0 works\n"


@pytest.mark.quick
def test_a_program_on_an_old_glibc_is_measured(build, old_glibc, parscope, starter):
    run = parscope.measure(starter, build("other_libc.c", old_glibc), options=["--quiet"])
    assert (run.stdout, run.stderr) == ("ok\n", "")
    assert run.table("functions")[0]["function"] == "compute"
    assert len(run.table("threads")) >= 2 and run.table("allocations")[0]["largest_bytes"] == 1 << 24


def test_a_program_on_an_old_glibc_needs_no_threads_of_its_own(build, old_glibc, parscope):
    run = parscope.measure(build("says_ok.c", old_glibc, "-Wl,--as-needed"), options=["--quiet"])
    assert (run.stdout, run.stderr) == ("ok\n", "")
    assert [row["name"] for row in run.table("processes")] == ["says_ok"]


@pytest.mark.parametrize("kind", ["on_musl", "of_32_bits"])
def test_a_program_that_the_library_does_not_fit_runs_in_silence(kind, parscope, request, starter):
    run = parscope.measure(starter, request.getfixturevalue(kind), options=["--quiet"])
    assert (run.stdout, run.stderr) == ("ok\n", "")


@pytest.mark.quick
@pytest.mark.parametrize("kind, loss", [("on_musl", "missed_other_libc"), ("of_32_bits", "missed_32_bit")])
def test_the_summary_names_such_a_program(kind, loss, parscope, request):
    program = request.getfixturevalue(kind)
    run = parscope.measure("sh", "-c", program)
    assert run.stdout == "ok\n" and run.by("name", "losses")[loss]["what"].endswith(f": {program.name}")


def test_a_shell_may_expand_the_preloaded_librarys_name(parscope):
    run = parscope.measure("sh", "-c", 'sh -c "LD_PRELOAD=$LD_PRELOAD uname"', options=["--quiet"])
    assert (run.stdout, run.stderr) == ("Linux\n", "")
    assert "uname" in [row["name"] for row in run.table("processes")]


def test_a_program_on_musl_is_run_with_a_word_on_why_it_is_not_measured(on_musl, parscope):
    result = parscope(on_musl)
    assert result.stdout == "ok\n" and "not measuring" in result.stderr and "musl" in result.stderr


def test_an_old_glibc_hides_parscopes_variables_too(build, old_glibc, parscope):
    command = ["env", "-i", "A=1", build("starts_by_every_route.c", old_glibc), "system",
               build("shows_environment.c", old_glibc)]
    run = parscope.measure(*command)
    assert run.stdout == parscope.bare(*command).stdout
    assert "shows_environment" in [row["name"] for row in run.table("processes")]
