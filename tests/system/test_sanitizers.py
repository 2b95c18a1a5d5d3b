"""The sanitizers and valgrind report what they report bare: the program's errors, and nothing of parscope's."""
import functools
import re
import shutil
import subprocess

import pytest

from toolchains import SERIAL, Toolchain

CLANG = Toolchain("clang", "clang", "clang++", None)
ERRORS = {"address": ["overruns", "leaks", "faults"], "thread": ["races"], "undefined": ["overflows"],
          "leak": ["leaks"], "memory": ["reads_unset"]}
BUILDS = [*((SERIAL, name, "") for name in ["address", "thread", "undefined", "leak"]),
          (SERIAL, "address", "-static-libasan"), (SERIAL, "thread", "-static-libtsan"),
          *((CLANG, name, "") for name in ERRORS), (CLANG, "address", "-shared-libsan")]


@functools.cache
def clangs_runtimes():
    if not shutil.which("clang"):
        pytest.skip("clang is not installed")
    return subprocess.run(["clang", "-print-runtime-dir"], capture_output=True, text=True).stdout.strip()


def findings(result):
    """What a report says, less its addresses and process ids."""
    lines = [line for line in result.stderr.splitlines() if re.search(r"^SUMMARY|runtime error", line)]
    return result.returncode, result.stdout, {re.sub(r"0x[0-9a-f]+", "", line) for line in lines}


@pytest.mark.quick
@pytest.mark.parametrize("toolchain, sanitizer, linking", BUILDS,
                         ids=[f"{toolchain.cc}-{name}{linking}" for toolchain, name, linking in BUILDS])
def test_a_sanitizer_finds_the_programs_errors_and_no_others(build, parscope, toolchain, sanitizer, linking):
    flags = [f"-Wl,-rpath,{clangs_runtimes()}"] if toolchain is CLANG else []
    program = build("checked_by_tools.c", toolchain, "-O1", f"-fsanitize={sanitizer}", *flags, *linking.split())
    # Older runtimes do not start where addresses are very random. A job's script may set the options anew. Those of
    # scripts/sanitize would take the planted errors for parscope's.
    command = ["setarch", "-R", "env", "-uTSAN_OPTIONS", "-uUBSAN_OPTIONS", "ASAN_OPTIONS=exitcode=7", program]
    run = parscope.measure(*command, "is_correct", options=["--quiet", "--rate", 5000, "--heap"])
    assert (run.stdout, run.stderr) == ("ok\n", "")
    assert "work" in {row["function"] for row in run.table("functions")}
    for error in ERRORS[sanitizer]:
        bare = parscope.bare(*command, error, check=False)
        run = parscope.measure(*command, error, options=["--quiet"], check=False)
        assert findings(bare)[2] and findings(run) == findings(bare)


@pytest.mark.skipif(not shutil.which("valgrind"), reason="valgrind is not installed")
@pytest.mark.parametrize("tool, error", [("memcheck", "reads_unset"), ("helgrind", "races"), ("drd", "races")])
def test_valgrind_finds_the_programs_errors_and_no_others(build, parscope, tool, error):
    command = ["valgrind", "-q", f"--tool={tool}", "--error-exitcode=9", build("checked_by_tools.c", SERIAL, "-O1")]
    if tool == "memcheck":
        command.insert(1, "--leak-check=full")
    run = parscope.measure(*command, "is_correct", options=["--quiet"])
    assert (run.stdout, run.stderr) == ("ok\n", "")
    assert run.by("name", "losses")["under_valgrind"]["count"] == 1
    run = parscope.measure(*command, error, options=["--quiet"], check=False)
    assert run.returncode == 9 and "checked_by_tools.c" in run.stderr
