"""Python's frames in samples, sites, blocked calls, allocations and live stacks.

Most tests run on Debian's Python and on each in build/conda/python-*. scripts/test-pythons tries every version."""
import collections
import json
import os
import re
import shutil
from pathlib import Path

import pytest

from runs import eventually
from toolchains import CONDA, OPEN_MPI, ROOT, SERIAL

DEBIANS = "/usr/bin/python3"
PYTHONS = os.environ.get("PARSCOPE_PYTHONS", "").split() or [
    DEBIANS, *(str(CONDA / f"python-{version}/bin/python3") for version in ("3.8", "3.12", "3.14t"))]
PROGRAMS = ROOT / "tests/programs"
SHARES = PROGRAMS / "python_shares.py"
RANKS = PROGRAMS / "python_ranks.py"
AT_5_KHZ = ["--rate", "5000"]


@pytest.fixture(params=PYTHONS, ids=lambda path: Path(path).parents[1].name)
def python(request):
    if not shutil.which(request.param):
        pytest.skip(f"{request.param} is not installed; scripts/test installs it where there is micromamba")
    return request.param


def lines_marked(path, mark):
    return [number for number, line in enumerate(path.read_text().splitlines(), 1) if line.endswith("# " + mark)]


def write(parscope, text, name="script.py"):
    (parscope.folder / name).write_text(text)
    return parscope.folder / name


def paths_in(run):
    """The own time of each path of functions, as "outer;inner"."""
    paths = {}
    for node in run.table("tree"):
        outer = paths[node["parent"]][0] + ";" if node["parent"] else ""
        paths[node["id"]] = outer + node["function"], node["self_s"]
    return dict(paths.values())


def shares_of(times):
    return {name: time / sum(times.values()) for name, time in times.items()}


def sampled_shares(run, names):
    totals = {row["function"]: row["total_s"] for row in run.table("functions") if row["module"] == SHARES.name}
    return shares_of({name: totals[name] for name in names})


def test_the_layout_is_that_of_the_interpreters_headers(build, parscope, python):
    asks = "import sys, sysconfig; print(sys.version_info[1], sysconfig.get_path('include'))"
    minor, headers = parscope.bare(python, "-c", asks).stdout.split()
    from_headers = build("python_layout.c", SERIAL, "-w", *(f"-I{headers}/{inner}" for inner in ("", "internal")),
                         f"-I{headers}/internal/mimalloc")
    shows_used = build("python_layout_used.cpp", SERIAL, "-std=c++20", "-shared", "-fPIC", f"-I{ROOT}/src")
    used = parscope.bare(python, env={"LD_PRELOAD": str(shows_used), "MINOR": minor}).stdout.splitlines()
    true = parscope.bare(from_headers).stdout.splitlines()
    assert len(true) > 20 and set(true) <= set(used)


@pytest.mark.timing
def test_each_functions_share_is_that_of_the_scripts_own_timers(parscope, python):
    run = parscope.measure(python, SHARES, 1.5, options=["--rate", "2000"])
    own = shares_of(json.loads(run.stdout))
    assert sampled_shares(run, own) == pytest.approx(own, abs=0.03)


@pytest.mark.timing
def test_each_functions_share_is_py_spys(parscope, python):
    if not (spy := os.environ.get("PARSCOPE_PY_SPY")):
        pytest.skip("scripts/test-pythons installs py-spy")
    if parscope.bare(python, "-c", "import sys; print(sys.abiflags)").stdout.strip() == "t":
        pytest.skip("py-spy cannot read a free-threaded Python")
    # At a higher rate its stops change the shares. It may fail at the end, if the program is gone before it looks.
    printed = parscope.bare(spy, "record", "-r", 250, "-f", "raw", "-o", "spy.txt", "--", python, SHARES, 30,
                            check=False).stdout
    run = parscope.measure(python, SHARES, 3, options=["--rate", "2000"])
    spied = collections.Counter()
    for line in (parscope.folder / "spy.txt").read_text().splitlines():
        if called := re.search(r";timed \([^)]*\);(\w+) ", line):
            spied[called[1]] += int(line.split()[-1])
    # The shares differ from run to run, by as much as the script's own timers say.
    then, now = (shares_of(json.loads(re.search("{.*}", text)[0])) for text in (printed, run.stdout))
    expected = {name: share + now[name] - then[name] for name, share in shares_of(spied).items()}
    assert len(spied) == 5 and sampled_shares(run, spied) == pytest.approx(expected, abs=0.03)


@pytest.mark.quick
def test_stacks_have_pythons_functions_and_lines_and_none_of_the_interpreters(parscope, python):
    run = parscope.measure(python, SHARES, 0.4, options=AT_5_KHZ)
    paths = {path.replace("Model.", "") for path in paths_in(run)}
    assert {f"<module>;timed;{rest}" for rest in ("plain", "generator;squares", "callback;key", "recursion;größe",
                                                  "construction;__init__")} <= paths
    assert not [row for row in run.table("functions") if (row["module"] or "").startswith(("python3", "libpython"))]
    lines = {row["line"]: row["self_s"] for row in run.table("lines") if row["function"] == "plain"}
    assert sum(lines.get(line, 0) for line in lines_marked(SHARES, "LOOP")) > 0.9 * sum(lines.values())
    assert re.search(r"\d\.\d{3} +\d+ +total \+= i \* i % 7  # LOOP",
                     parscope("report", run.path, "--source", "plain").stdout)
    assert {"plain", "generator", "callback"} <= {row["function"] for row in run.table("phases")}
    assert "source_lines" not in {row["name"] for row in run.table("losses")}


def test_code_that_takes_the_place_of_freed_code_has_its_own_name(parscope, python):
    script = write(parscope, """import time
for number in range(100, 140):
    space = {"time": time}
    exec(f"def f{number}(end):\\n  while time.process_time() < end: sum(range(2000))", space)
    space.pop(f"f{number}")(time.process_time() + 0.015)
    space.clear()
""")
    run = parscope.measure(python, script, options=AT_5_KHZ)
    assert {f"f{number}" for number in range(100, 140)} <= {row["function"] for row in run.table("functions")}


def test_a_program_that_churns_its_frames_is_unharmed_at_5_khz(parscope, python):
    rounds = os.environ.get("PARSCOPE_PYTHON_ROUNDS", 400)
    bare = parscope.bare(python, PROGRAMS / "python_churn.py", rounds)
    run = parscope.measure(python, PROGRAMS / "python_churn.py", rounds, options=AT_5_KHZ)
    assert run.stdout == bare.stdout
    assert {"descend", "through_c", "churn"} <= {row["function"] for row in run.table("functions")}


def test_cpythons_own_tests_pass_at_5_khz(parscope, python):
    names = os.environ.get("PARSCOPE_CPYTHON_TESTS", "test_generators test_gc").split()
    if parscope.bare(python, "-c", "import test.test_gc", check=False).returncode != 0:
        pytest.skip("this Python comes without its tests")

    def failures(result):
        assert re.search(r"^Ran \d\d+ tests", result.stderr, re.M), result.stderr
        return set(re.findall(r"^(?:FAIL|ERROR): .*", result.stderr, re.M))

    for name in names:
        command = [python, "-m", "unittest", f"test.{name}"]
        if failed := failures(parscope.measure(*command, options=AT_5_KHZ, check=False)):
            assert failed <= failures(parscope.bare(*command, check=False))


def test_a_librarys_frames_lie_between_pythons(parscope):
    script = write(parscope, """import ctypes
def compare(a, b):
    return sum(range(300)) and a[0] - b[0]
def order():
    values = (ctypes.c_int * 4000)(*(i * 7919 % 4001 for i in range(4000)))
    to_int = ctypes.POINTER(ctypes.c_int)
    ctypes.CDLL(None).qsort(values, 4000, 4, ctypes.CFUNCTYPE(ctypes.c_int, to_int, to_int)(compare))
order()
""")
    paths = paths_in(parscope.measure(DEBIANS, script, options=AT_5_KHZ))
    inside = {path: time for path, time in paths.items() if "compare" in path}
    in_order = [time for path, time in inside.items() if re.match(r"<module>;order;.*ffi_call;.*qsort.*;compare", path)]
    assert sum(in_order) > 0.9 * sum(inside.values())  # a sample may find a frame half begun


def test_an_embedded_python_has_frames_and_may_be_unloaded(build, parscope):
    script = "def embedded():\n for i in range(3_000_000): pass\nembedded()"
    run = parscope.as_bare(build("embeds_python.c"), "libpython3.11.so.1.0", script)
    paths = paths_in(run)
    assert any(path.endswith("main;run_script;<module>;embedded") for path in paths)
    assert any(path.endswith("main;work_alone") for path in paths)


def test_an_unknown_version_runs_and_the_summary_says_that_its_frames_are_missing(build, parscope):
    run = parscope.as_bare(build("future_python.c", SERIAL, "-rdynamic"))
    assert "Not measured: Python's frames" in " ".join(run.stderr.split())
    assert run.table("functions")[0]["function"] == "_PyEval_EvalFrameDefault"


def test_without_python_the_stacks_are_the_interpreters(parscope):
    run = parscope.measure(DEBIANS, SHARES, 0.2, options=["--without", "python"])
    functions = {row["function"] for row in run.table("functions")}
    assert "_PyEval_EvalFrameDefault" in functions and "timed" not in functions


def test_a_blocked_call_has_the_users_line(parscope, python):
    script = write(parscope, """import threading, time
def nap():
    time.sleep(0.1)
    time.sleep(0.2)
def listen():
    threading.Event().wait(0.1)
nap()
listen()
""")
    rows = parscope.measure(python, script).table("blocked")
    assert {(row["kind"], row["caller"], row["line"]) for row in rows if row["file"] == str(script)} == {
        ("sleep", "nap", 3), ("sleep", "nap", 4), ("condition", "listen", 6)}


@pytest.mark.timing
def test_threads_that_compute_wait_for_the_gil_unless_there_is_none(parscope, python):
    script = write(parscope, """import sys, threading, time
def crunch():
    start = time.perf_counter() - time.thread_time()
    while time.thread_time() < 0.4: sum(range(100))
    waits.append(time.perf_counter() - time.thread_time() - start)
waits = []
threads = [threading.Thread(target=crunch) for _ in range(2)]
for thread in threads: thread.start()
for thread in threads: thread.join()
print(sum(waits) if sys.abiflags != "t" else 0)
""")
    run = parscope.measure(python, script)
    waited = sum(row["time_s"] for row in run.table("blocked") if (row["kind"], row["caller"]) == ("gil", "crunch"))
    # Each waits while the other computes, and for no longer than it was off the CPU.
    off_cpu = float(run.stdout)
    assert (0.6 if off_cpu else 0) <= waited <= 1.05 * off_cpu
    advice = [row["evidence"] for row in run.table("findings") if row["rule"] == "gil"]
    assert len(advice) == (waited > 0) and all("crunch (script.py:4)" in each for each in advice)


def test_an_array_belongs_to_the_line_that_made_it(parscope):
    script = write(parscope, """import numpy
def make():
    ones = numpy.ones(1_000_000)
    return ones, ones * 2, bytearray(3_000_000)
kept = [make()]
kept.append(numpy.linspace(0, 1, 500_000))
""")
    rows = parscope.measure(DEBIANS, script).table("allocations")
    made = collections.Counter()
    for row in rows:
        if row["file"] == str(script):
            made[row["name"], row["line"]] += round(row["peak_bytes"] / 1e6)
    assert +made == {("make", 3): 8, ("make", 4): 11, ("<module>", 6): 4}


def test_live_stacks_have_each_threads_python_frames(parscope, python):
    script = write(parscope, """import sys, threading
def spin():
    while True: sum(range(1000))
def read():
    print(flush=True); sys.stdin.read()
threading.Thread(target=spin, daemon=True).start()
read()
""")
    run = parscope.start(python, script)
    run.process.stdout.readline()
    text = eventually(lambda: (shown := parscope("stacks", run.path, check=False).stdout).count("script.py:") >= 3
                      and shown)
    assert re.search(r"read +script.py:5\n +<module> +script.py:7", text) and re.search(r"spin +script.py:3", text)
    assert "PyEval" not in text


@pytest.mark.timing
def test_slow_imports_are_named_with_their_modules(parscope):
    packages = parscope.folder / "site-packages"
    (packages / "heavy").mkdir(parents=True)
    work = "import time\nend = time.perf_counter() + {}\nwhile time.perf_counter() < end: sum(range(1000))\n"
    write(parscope, work.format(0.7), "site-packages/heavy/__init__.py")
    write(parscope, work.format(0.7), "own.py")
    run = parscope.measure(DEBIANS, write(parscope, "import heavy, own"), env={"PYTHONPATH": str(packages)})
    [finding] = [row for row in run.table("findings") if row["rule"] == "slow_imports"]
    assert float(re.search(r"heavy (\S+) s", finding["evidence"])[1]) == pytest.approx(0.7, rel=0.15)
    assert run.by("function", "phases")["(import)"]["time_s"] == pytest.approx(0.7, rel=0.2)
    run = parscope.measure(DEBIANS, write(parscope, "import own"))
    assert "slow_imports" not in {row["rule"] for row in run.table("findings")}


def test_mpi4pys_sites_are_lines_of_python_with_their_methods(parscope):
    run = parscope.measure(*OPEN_MPI.launch(2, DEBIANS, RANKS))
    sites = [row for row in run.table("sites") if row["method"]]
    assert {row["file"] for row in sites} == {str(RANKS)}
    for mark, method, caller in [("OBJECTS", "comm.allreduce", "step"), ("ARRAYS", "comm.Allreduce", "step"),
                                 ("REQUEST", "request.wait", "step"), ("PICKLES", "comm.allgather", "collect")]:
        there = [row for row in sites if [row["line"]] == lines_marked(RANKS, mark)]
        assert {(row["method"], row["caller"]) for row in there} == {(method, caller)}
        assert mark != "ARRAYS" or [(row["function"], row["calls"]) for row in there] == [("MPI_Allreduce", 30)]


@pytest.mark.timing
def test_the_first_screen_names_the_line_that_waited_its_cause_and_the_pickling(parscope):
    run = parscope.measure(*OPEN_MPI.launch(2, DEBIANS, RANKS))
    times = json.loads(run.stdout)
    findings = run.by("rule", "findings")
    [line] = lines_marked(RANKS, "OBJECTS")
    assert re.search(rf"for rank 1(, most)? in comm.allreduce, called by step \(python_ranks.py:{line}\)$",
                     findings["uneven_load"]["title"])
    late, early = re.match(r"Meanwhile rank 1 ran score \((\S+) s, against (\S+) s on rank 0\)",
                           findings["uneven_load"]["evidence"]).groups()
    assert [float(early), float(late)] == pytest.approx([each["score"] for each in times], rel=0.2)
    [line] = lines_marked(RANKS, "PICKLES")
    assert findings["pickling"]["title"].endswith(f"in comm.allgather, called by collect (python_ranks.py:{line})")
    pickled = float(re.search(r"about (\S+) s a rank", findings["pickling"]["title"])[1])
    assert 0.5 < pickled / times[0]["collect"] < 1.15
