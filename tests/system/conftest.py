"""The fixtures of the system tests, which run small real programs and read parscope's tables."""
import collections
import functools
import os
import shutil
import subprocess
import zlib

import pytest

from browser import Browser
from runs import Parscope
from toolchains import ALL_MPIS, DEBIAN_MPIS, ROOT, SERIAL

SOURCE_FOLDERS = [ROOT / "tests/cases", ROOT / "tests/programs"]


def pytest_collection_modifyitems(config, items):
    """`-m quick` takes one case of each test."""
    cases = collections.defaultdict(list)
    for item in items:
        if item.get_closest_marker("quick"):
            if item.get_closest_marker("timing"):
                raise pytest.UsageError(f"{item.nodeid} compares times, so it cannot be a quick test")
            cases[item.function].append(item)
    if config.option.markexpr == "quick":
        chosen = {item for each in cases.values() for item in quick_cases(each)}
        config.hook.pytest_deselected(items=[item for item in items if item not in chosen])
        items[:] = [item for item in items if item in chosen]


def quick_cases(cases):
    """The test's name picks one, so that different tests take different MPIs and compilers."""
    if cases[0].get_closest_marker("quick").kwargs.get("every_case"):
        return cases
    return [cases[zlib.crc32(cases[0].originalname.encode()) % len(cases)]]


@pytest.fixture
def parscope(tmp_path):
    """The command, working in an empty folder."""
    command = Parscope(tmp_path)
    yield command
    command.end_what_still_runs()


@pytest.fixture(scope="session")
def chromium():
    browser = Browser()
    yield browser
    browser.close()


@pytest.fixture
def browser(chromium):
    """The one Chromium of all tests. A page must raise no error, and run no script that a run's text holds."""
    yield chromium
    faults, ran = chromium("faults"), chromium("evaluate", "window.ran")
    chromium("goto", "about:blank")
    assert (faults, ran) == ([], None)


@pytest.fixture(params=DEBIAN_MPIS, ids=lambda mpi: mpi.name)
def mpi(request):
    """Runs a test on Open MPI and on MPICH."""
    return request.param


@pytest.fixture(params=ALL_MPIS, ids=lambda mpi: mpi.name)
def any_mpi(request):
    """Runs a test on those two, on their versions 5, and on the standard ABI."""
    return installed(request.param)


@pytest.fixture(params=[mpi for mpi in ALL_MPIS if mpi.standard >= 4], ids=lambda mpi: mpi.name)
def mpi_4(request):
    """Runs a test on those that have all of MPI 4."""
    return installed(request.param)


def installed(mpi):
    if mpi not in DEBIAN_MPIS and not shutil.which(mpi.cc):
        pytest.skip(f"{mpi.name} is not installed; scripts/test installs it where there is micromamba")
    return mpi


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """`build(FILE, toolchain, *flags)` compiles a file of tests/cases or tests/programs once, and gives the path."""

    @functools.cache
    def build_once(file, toolchain=SERIAL, *flags, name=None):
        [source] = [folder / file for folder in SOURCE_FOLDERS if (folder / file).exists()]
        compiler = {".c": toolchain.cc, ".cpp": toolchain.cxx}.get(source.suffix, toolchain.fortran)
        program = tmp_path_factory.mktemp(toolchain.name) / (name or source.stem)
        command = [compiler, "-O2", "-g", "-pthread", f"-I{SOURCE_FOLDERS[0]}", source, "-o", program, *flags,
                   *toolchain.flags]
        result = subprocess.run(command, cwd=program.parent, env={**os.environ, **toolchain.environment},
                                capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return program

    return build_once


@pytest.fixture
def slow_disk(build):
    """The environment in which each write to a file named *.slow takes 100 ms."""
    return {"LD_PRELOAD": str(build("slow_disk.c", SERIAL, "-shared", "-fPIC", name="libslow.so"))}


@pytest.fixture
def unmeasured(build):
    """The words that run a program beyond parscope's reach."""
    return [build("raw_exec.c"), "--unset", "LD_PRELOAD"]
