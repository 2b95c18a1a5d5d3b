"""The Python package `parscope`, and the name that a script gives its run."""
import ast
import importlib.util
import sys
from pathlib import Path

import pytest

from toolchains import BUILD, CONDA, OPEN_MPI, ROOT

PYTHONS = [Path(sys.executable), *sorted(CONDA.glob("python-*/bin/python3"))]
IN_CHECKOUT = {"PYTHONPATH": str(ROOT / "python"), "PYTHONDONTWRITEBYTECODE": "1"}
ANNOTATED = """
import asyncio, inspect, parscope, pickle, threading

@parscope.region
def solve(n=2):
    "Solves."
    return n and solve(n - 1)

@parscope.region("numbers")
def numbers():
    yield 1

@parscope.region("fetch")
async def fetch(name):
    with parscope.region(name):
        await asyncio.sleep(0)

async def both():
    await asyncio.gather(fetch("first"), fetch("second"))

for step in range(3):
    with parscope.region("step"):
        solve()
        parscope.progress("steps", step + 1, 3)
try:
    with parscope.region("fails \\udcff"):
        raise KeyError
except KeyError:
    parscope.mark("caught")
thread = threading.Thread(target=solve, args=[0])
thread.start()
thread.join()
asyncio.run(both())
parscope.parameter("size", 10, default=2.5)
print(list(numbers()), solve.__doc__, inspect.signature(solve), pickle.loads(pickle.dumps(solve)) is solve)
"""
WHAT_IT_SEES = """
import sys
print(sys.path, sys.meta_path, len(sys.path_hooks), sorted(sys.path_importer_cache),
      sorted(sys.modules), sys.builtin_module_names, sys.modules["_imp"].is_builtin)
import os
print([name for name in os.environ if name.startswith("PYTHON")])
"""


@pytest.fixture(params=PYTHONS, ids=lambda python: python.parents[1].name)
def python(request):
    return request.param


@pytest.fixture
def package(monkeypatch):
    """The build's, which finds the build's command."""
    monkeypatch.syspath_prepend(BUILD / "lib/parscope/python")
    return importlib.import_module("parscope")


@pytest.mark.quick
def test_annotations_are_recorded_with_nothing_installed(parscope, python):
    (parscope.folder / "app.py").write_text(ANNOTATED)
    run = parscope.measure(python, "-I", "-S", "app.py")
    assert run.stdout == parscope.bare(python, "app.py", env=IN_CHECKOUT).stdout == "[1] Solves. (n=2) True\n"
    calls = {}
    for row in run.table("regions"):
        calls[row["name"]] = calls.get(row["name"], 0) + row["calls"]
    assert calls == {"step": 3, "solve": 10, "fails \\udcff": 1, "fetch": 2, "first": 1, "second": 1, "numbers": 1}
    regions = run.by("path", "regions")
    assert regions["step/solve"]["calls"] == 9 and not any(row["is_active"] for row in regions.values())
    assert (Path(regions["step"]["file"]).name, regions["step"]["line"]) == ("app.py", 22)
    assert [(row["name"], row["done"], row["total"]) for row in run.table("progress")] == [("steps", 3, 3)]
    assert [row["text"] for row in run.table("marks")] == ["caught"]
    [size] = [row for row in run.table("parameters") if row["name"] == "size"]
    assert (size["value"], size["default"]) == ("10", "2.5")
    assert "unbalanced" not in [row["rule"] for row in run.table("findings")]


def test_a_program_that_does_not_ask_for_it_sees_nothing(parscope, python):
    parscope.as_bare(python, "-S", "-c", WHAT_IT_SEES)


def test_importing_it_in_any_way_leaves_the_path_as_it_was(parscope):
    (parscope.folder / "parscope").mkdir()
    run = parscope.measure(sys.executable, "-c", """if True:
        import importlib.util, sys
        path = list(sys.path)
        assert importlib.util.find_spec("parscope").origin and sys.path == path
        print(importlib.import_module("parscope").__version__, sys.path == path)""")
    assert run.stdout.split() == [parscope("--version").stdout.split()[1], "True"]


def test_the_programs_own_module_of_that_name_comes_first(parscope):
    (parscope.folder / "parscope.py").write_text("print('mine')")
    assert parscope.as_bare(sys.executable, "-c", "import sys, parscope; print(sys.path)").stdout.startswith("mine")


@pytest.mark.skipif(not importlib.util.find_spec("pip"), reason="needs pip")
@pytest.mark.parametrize("source", [ROOT, BUILD / "lib/parscope/python"], ids=["checkout", "installation"])
def test_pip_installs_it_without_a_network(parscope, source):
    parscope.bare(sys.executable, "-m", "pip", "--isolated", "install", "--no-index", "--no-cache-dir",
                  "--target", "site", "--disable-pip-version-check", source, env={"PYTHONDONTWRITEBYTECODE": "1"})
    assert (parscope.folder / "site/parscope/py.typed").exists()
    run = parscope.as_bare(sys.executable, "-c", "import parscope\nwith parscope.region('a'): print(parscope.__file__)",
                           env={"PYTHONPATH": "site"})
    assert "/site/parscope/" in run.stdout and list(run.by("name", "regions")) == ["a"]


@pytest.mark.quick
def test_a_runs_tables_are_the_commands(parscope, package):
    script = "from mpi4py import MPI; MPI.COMM_WORLD.Barrier()"
    run = parscope.measure(*OPEN_MPI.launch(2, sys.executable, "-c", script))
    opened = package.open(run.path)
    assert opened.table("mpi", by="rank", ranks=range(1, 2)) == run.table("mpi", "--by", "rank", "--ranks", "1") != []
    assert opened.table("mpi", match="barrier", columns=["function", "calls"]) == [
        {"function": "MPI_Barrier", "calls": 2}]
    assert opened.table("summary", ranks=0)[0]["ranks"] == 1 and "waits" in opened.tables()
    with pytest.raises(package.Error, match="Did you mean 'waits'"):
        opened.table("wats")
    with pytest.raises(package.Error, match="not a run"):
        package.open(parscope.folder)


def test_a_table_comes_as_a_frame_with_its_columns(parscope, package):
    pytest.importorskip("pandas")
    opened = package.open(parscope.measure("true").path)
    assert opened.frame("processes").name.tolist() == ["true"]
    assert opened.frame("marks").empty and "text" in opened.frame("marks").columns


def test_a_notebook_shows_the_summary_with_the_users_texts_escaped(parscope, package):
    (parscope.folder / "<b>&.py").touch()
    opened = package.open(parscope.measure(sys.executable, "<b>&.py").path)
    assert str(opened).startswith("<b>&.py in 1 process") and opened._repr_html_().count("<") == 2
    assert "&lt;b&gt;&amp;.py in 1 process" in opened._repr_html_()


def test_the_package_is_written_for_python_3_8():
    for file in (ROOT / "python").rglob("*.py"):
        assert ast.parse(file.read_text(), feature_version=(3, 8)).body


@pytest.mark.parametrize("command, name", [
    ([sys.executable, "-u", "-X", "utf8", "app.py", "other.py"], "app.py"),
    ([sys.executable, "-m", "app"], "app"),
    (["./app.py"], "app.py"),
    (OPEN_MPI.launch(2, sys.executable, "-m", "mpi4py", "app.py"), "app.py"),
    (OPEN_MPI.launch(2, "./app.py"), "app.py"),
], ids=["options", "module", "first line", "mpi4py", "launched"])
def test_a_run_is_named_for_its_script(parscope, command, name):
    (parscope.folder / "app.py").write_text(f"#!{sys.executable} -u\n")
    (parscope.folder / "app.py").chmod(0o755)
    assert parscope(*command).stderr.split()[0] == name and (parscope.folder / f"{name}.parscope").is_dir()


@pytest.mark.timing
@pytest.mark.parametrize("lengths", [(0.05, 0.25), (0.25, 0.05), (0.15, 0.05, 0.25)])
def test_calls_that_are_open_in_several_coroutines_are_each_timed(parscope, lengths):
    script = f"""
import asyncio, parscope, time
async def fetch(delay, length):
    await asyncio.sleep(delay)
    began = time.monotonic()
    with parscope.region("fetch"):
        await asyncio.sleep(length)
    return began, time.monotonic()
async def main():
    print(await asyncio.gather(*(fetch(0.02 * i, length) for i, length in enumerate({lengths}))))
asyncio.run(main())
"""
    run = parscope.measure(sys.executable, "-c", script, env=IN_CHECKOUT)
    calls = ast.literal_eval(run.stdout)
    own = [end - began for began, end in calls]
    [row] = run.table("regions")
    assert row["calls"] == row["timed_calls"] == len(lengths)
    assert [row[column] for column in ("call_min_s", "call_mean_s", "call_max_s", "total_s")] == pytest.approx(
        [min(own), sum(own) / len(own), max(own), max(end for _, end in calls) - min(calls)[0]], abs=0.015)
