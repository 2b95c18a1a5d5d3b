"""parscope is built without any `mpi.h`, so what it believes of MPI is checked here against real ones."""
import os
import re
import subprocess
from dataclasses import dataclass

import pytest

from toolchains import BUILD, ROOT

PRELOADED = BUILD / "lib/parscope/libparscope.so"
# Conversions between C's and Fortran's handles, which bindings make several times in each call.
CONVERSION = re.compile(r"_(c2f|f2c|c2f08|f082c|f2f08|f082f)$")


@dataclass
class Function:
    arity: int
    behaviour: str
    details: dict


@pytest.fixture(scope="module")
def table():
    rows = re.findall(r"^PARSCOPE_MPI\((\w+), (\d+), (\w+)(.*)\)",
                      (ROOT / "src/record/probes/mpi/functions.def").read_text(), re.MULTILINE)
    return {name: Function(int(arity), behaviour, dict(re.findall(r"\.(\w+) = ([\w:]+)", details)))
            for name, arity, behaviour, details in rows}


def output_of(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


def exported_functions(library):
    symbols = (line.split() for line in output_of("nm", "--dynamic", "--defined-only", library).splitlines())
    return {name.partition("@")[0] for _, kind, name in symbols if kind in "TWi"}


def prototypes(mpi, folder):
    """The types of each function's result and parameters, as the compiler reads them."""
    (folder / "all.c").write_text("#include <mpi.h>\n#if __has_include(<mpi-ext.h>)\n#include <mpi-ext.h>\n#endif\n")
    output_of(mpi.cc, "-c", "-aux-info", "all.txt", "all.c", cwd=folder, env={**os.environ, **mpi.environment})
    found = re.findall(r"extern (\w+) (MPIX?_\w+) \((.*)\);", (folder / "all.txt").read_text())
    return {name: (result, [] if parameters == "void" else parameters.replace("const ", "").split(", "))
            for result, name, parameters in found}


def test_the_table_has_every_function_that_the_library_exports(any_mpi, build, table):
    [library] = re.findall(r"libmpi(?:ch|_abi)?\.so\S* => (\S+)", output_of("ldd", build("ring.c", any_mpi)))
    exported = {name[1:] for name in exported_functions(library) if re.match(r"PMPIX?_(T_[a-z]|[A-Z][a-z])", name)}
    assert len(exported) > 400
    assert {name for name in exported - table.keys() if not CONVERSION.search(name)} == set()


@pytest.mark.quick
def test_the_table_agrees_with_the_header(any_mpi, table, tmp_path):
    declared = prototypes(any_mpi, tmp_path)
    assert len(declared.keys() & table.keys()) > 400
    for name in declared.keys() & table.keys() - {"MPI_Pcontrol"}:
        function, (result, parameters) = table[name], declared[name]
        assert function.arity == len(parameters), name
        assert not {"double", "float", "..."} & set(parameters), name
        assert (result == "double") == (function.behaviour == "timer"), name
        if "mode" in function.details:
            assert parameters[-1] == "MPI_Request *", name
        if "over" in function.details:
            assert parameters[int(function.details["over"])] == "MPI_Comm", name
        if "result" in function.details:
            made = {"make_window": "MPI_Win *", "test_flag": "int *", "probe": "MPI_Message *",
                    "probe_now": "MPI_Message *", "test_exposure": "int *"}.get(function.behaviour, "MPI_Comm *")
            assert parameters[int(function.details["result"])] == made, name


@pytest.mark.quick
def test_a_large_count_form_is_treated_like_its_twin(table):
    for name in (name for name in table if name.endswith("_c")):
        twin = table[name.removesuffix("_c")]
        assert (table[name].behaviour, table[name].details) == (twin.behaviour, twin.details), name


def test_the_description_of_the_abi_is_true(any_mpi, build, parscope):
    modules = sorted((ROOT / "src/record/probes/mpi/abi").glob("*.cpp"))
    program = build("abi_against_header.cpp", any_mpi, "-O0", f"-I{ROOT}/src", "-std=c++20", "-DOMPI_SKIP_MPICXX",
                    "-DMPICH_SKIP_MPICXX", *modules)
    name = parscope.bare(*any_mpi.launch(1, program)).stdout.strip()
    assert any_mpi.name.startswith(name.replace(" ", "").lower())


@pytest.mark.quick
def test_the_preloaded_library_exports_no_name_of_another_library_and_none_of_its_own():
    exported = exported_functions(PRELOADED)
    new_and_delete = {"nw", "na", "dl", "da"}
    assert [name for name in exported if re.match("P?MPI|MPE|mpe|nvtx", name)] == []
    assert [name for name in exported if name.startswith("_Z") and name[2:4] not in new_and_delete] == []


@pytest.mark.quick
def test_the_preloaded_library_needs_only_libc():
    needed = re.findall(r"\(NEEDED\).*\[(.*)\]", output_of("readelf", "--dynamic", PRELOADED))
    parts_of_older_glibc = ["libdl.so.2", "libpthread.so.0"]
    assert sorted(name for name in needed if not name.startswith("ld-linux")) == ["libc.so.6", *parts_of_older_glibc]
