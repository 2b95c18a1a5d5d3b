"""`parscope compare`, on a program whose times are planted, and on LAMMPS."""
import csv
import io
import json
import re
import shutil
from pathlib import Path

import pytest

from runs import Parscope, Run
from toolchains import MPICH, OPEN_MPI, ROOT, SERIAL

SCRIPT = "=<script>document.title='run'</script>"


@pytest.fixture(scope="module")
def compare(build, tmp_path_factory):
    """`compare(RUN, ...)` in a folder of runs, each of which was made in a folder of its own."""
    program = build("scales.c", MPICH, f"-I{ROOT}/include")
    parscope = Parscope(tmp_path_factory.mktemp("compare"))
    for name, ranks, arguments, env in [
            ("one", 1, (600, 200, 1000), {}), ("two", 2, (600, 200, 1000), {}),
            ("slow", 2, (600, 700, 3000), {"OMP_NUM_THREADS": "3"}), ("odd", 2, (0, 200, 1), {"REGION": SCRIPT}),
            ("failed", 2, (0, 0, 1), {"FAIL": "1"})]:
        (folder := parscope.folder / f"in-{name}").mkdir()
        parscope("-o", parscope.folder / name, *MPICH.launch(ranks, program, *arguments), env=env, cwd=folder,
                 check=name != "failed")

    def command(*arguments, **options):
        return parscope("compare", *arguments, **options)

    command.folder = parscope.folder
    return command


def table(compare, *arguments):
    return json.loads(compare(*arguments, "--format", "json").stdout)


@pytest.mark.timing
def test_changes_are_by_region_mpi_call_and_file(compare):
    rows = {(row["kind"], row["name"]): row for row in table(compare, "two", "slow")}
    serial = rows["region", "serial"]
    assert (serial["before_s"], serial["after_s"], serial["change_s"]) == pytest.approx((0.1, 0.35, 0.25), abs=0.03)
    assert (serial["before_max_s"], serial["after_max_s"]) == pytest.approx((0.2, 0.7), abs=0.05)
    assert rows["region", "shared"]["change_s"] == pytest.approx(0, abs=0.03)
    assert rows["mpi", "MPI_Barrier"]["change_s"] == pytest.approx(0.25, abs=0.05)
    assert (rows["mpi", "MPI_Barrier"]["before_calls"], rows["mpi", "MPI_Barrier"]["after_calls"]) == (2, 2)
    assert (rows["file", "result.dat"]["before_bytes"], rows["file", "result.dat"]["after_bytes"]) == (1000, 3000)


@pytest.mark.quick
def test_settings_that_differ_are_listed(compare):
    rows = {row["name"]: (row["before"], row["after"]) for row in table(compare, "two", "slow", "--table", "settings")}
    assert set(rows) == {"command", "OMP_NUM_THREADS"} and rows["OMP_NUM_THREADS"][1] == "3"
    assert "`200 1000` became `700 3000`" in compare("two", "slow").stdout
    assert table(compare, "two", "two", "--table", "settings") == []


@pytest.mark.timing
def test_scaling_is_from_the_fewest_ranks_and_names_what_stops_it(compare):
    one, two = table(compare, "two", "one", "--table", "runs")
    assert (one["ranks"], one["speed_up"], two["ranks"]) == (1, 1, 2)
    assert (two["speed_up"], two["scaling_efficiency"]) == pytest.approx((1.6, 0.8), rel=0.08)
    assert (two["computation_scaling"], two["load_balance"]) == pytest.approx((1, 0.8), rel=0.08)
    assert "The bottleneck is waiting, especially in MPI_Barrier" in " ".join(compare("one", "two").stdout.split())
    lost = {row["name"]: row["lost_s"] for row in table(compare, "one", "two")}
    assert (lost["MPI_Barrier"], lost["shared"]) == pytest.approx((0.1, 0), abs=0.04)
    weak = table(compare, "one", "two", "--weak", "--table", "runs")[1]
    assert weak["scaling_efficiency"] == pytest.approx(2 * two["scaling_efficiency"])


@pytest.mark.quick
def test_what_a_run_did_not_measure_is_null_and_what_it_did_not_do_is_zero(compare):
    rows = {row["name"]: row for row in table(compare, ROOT / "tests/runs/version-1-from-perfsuite-counts", "two")}
    assert (rows["serial"]["before_s"], rows["serial"]["change_s"], rows["result.dat"]["before_s"]) == (None,) * 3
    [gone] = table(compare, "two", "odd", "--match", "^serial$")
    assert (gone["after_s"], gone["after_calls"], gone["change"]) == (0, 0, -1)


@pytest.mark.timing
@pytest.mark.parametrize("arguments, code, words", [
    ("two slow --fail-over 20", 1, "the wall time went from"), ("two slow --fail-over 400%", 0, ""),
    ("slow two --fail-over 0", 0, ""), ("two failed --fail-over 400", 1, "failed did not finish"),
    ("two slow --fail-over 50 --match ^shared", 0, ""), ("two slow --fail-over 50 --match ^serial", 1, "region serial"),
    ("two slow --fail-over 50 --match nothing", 2, "nothing was checked"),
    ("failed two --fail-over 5", 2, "failed did not finish"), ("two slow --fail-over much", 2, "much"),
    ("two", 2, "two runs or more"), ("two nowhere", 2, "nowhere"), ("two slow --table setings", 2, "'settings'"),
    ("two slow --html in-two/result.dat", 2, "not a page")])
def test_a_check_fails_with_1_and_a_mistake_with_2(compare, arguments, code, words):
    result = compare(*arguments.split(), check=False)
    assert result.returncode == code and words in result.stderr and bool(result.stderr) == bool(words)


@pytest.mark.quick
def test_a_run_that_did_not_finish_is_never_the_faster(compare):
    text = compare("two", "failed").stdout
    assert "failed failed after" in text and "as fast" not in text and "What changed" not in text
    assert [row["speed_up"] for row in table(compare, "two", "failed", "--table", "runs")] == [1, None]
    assert {row["change_s"] for row in table(compare, "two", "failed")} == {None}
    assert compare("one", "failed", "two").stdout.startswith("From 1 to 2 cores")


def test_what_starts_and_ends_mpi_is_no_change_within_its_span(compare):
    calls = {row["name"] for row in table(compare, "two", "slow") if row["kind"] == "mpi"}
    assert "MPI_Barrier" in calls and not calls & {"MPI_Init", "MPI_Finalize"}


def test_cores_are_counted_and_not_ranks(build, parscope):
    program = build("shared_work.c", MPICH, "-fopenmp")
    for ranks, threads in (1, 1), (1, 2), (2, 1):
        parscope("-o", f"{ranks}x{threads}", *MPICH.launch(ranks, program), env={"OMP_NUM_THREADS": str(threads)})

    def compare(*arguments):
        return parscope("compare", *arguments)

    assert [(row["cores"], row["ideal_speed_up"]) for row in table(compare, "1x2", "2x1", "-t", "runs")] == [(2, 1)] * 2
    assert [row["ideal_speed_up"] for row in table(compare, "1x1", "1x2", "-t", "runs")] == [1, 2]
    [work] = table(compare, "1x2", "2x1", "--match", "^work$")
    sampled = [Run(parscope, parscope.folder / name, None).by("function", "functions")["work"]["self_s"]
               for name in ("1x2", "2x1")]
    assert [2 * work["before_s"], 2 * work["after_s"]] == pytest.approx(sampled)


def test_the_compilers_flags_and_the_blas_are_shown_among_many_settings(build, parscope):
    [blas] = Path("/usr/lib").glob("*/libblas.so.3")
    (parscope.folder / "own").mkdir()
    shutil.copy(blas, parscope.folder / "own")
    others = {name: "7" for name in ("OMP_NUM_TEAMS", "OMP_THREAD_LIMIT", "MKL_NUM_THREADS", "BLIS_JC_NT", "BLIS_IC_NT",
                                     "BLIS_JR_NT", "BLIS_IR_NT")}
    for level, env in ("-O3", {}), ("-O0", {"LD_LIBRARY_PATH": str(parscope.folder / "own"), **others}):
        parscope("-o", level[1:], build("says_ok.c", SERIAL, level, "-Wl,--no-as-needed", str(blas)), env=env)
    text = " ".join(parscope("compare", "O3", "O0").stdout.split())
    assert "`-O3` became `-O0`" in text and re.search(r"libblas: from 3\S* in .* to 3\S* in own/", text), text
    assert all(name in text for name in others)


def test_names_stay_text_in_csv_and_on_the_page(compare, browser):
    rows = csv.DictReader(io.StringIO(compare("two", "odd", "-f", "csv").stdout))
    assert f"'{SCRIPT}" in {row["name"] for row in rows}
    compare("one", "odd", "--html", "page.html")
    browser.open(f"file://{compare.folder}/page.html")
    assert SCRIPT in browser("innerText", "main") and browser("evaluate", "document.title") != "run"
    assert len(browser.all("svg[role=img]")) == 2
    assert [(row["run"], row["cores"]) for row in browser.rows("runs")] == [("one", "1"), ("odd", "2")]


@pytest.mark.timing
def test_balancing_lammps_is_told_on_one_screen(parscope):
    command = OPEN_MPI.launch(2, "lmp", "-in", ROOT / "examples/lammps/in.imbalance")
    env = {"OMP_NUM_THREADS": "1", "OMPI_MCA_mpi_yield_when_idle": "0"}
    before, after = (parscope.measure(*command, *more, env=env).path.name for more in ([], ["-var", "bal", 1]))
    text = parscope("compare", before, after).stdout
    assert len(text.splitlines()) <= 23 and max(map(len, text.splitlines())) <= 100
    assert re.search(r"times as fast .* less on waiting, especially in MPI_Send\. Load balance went from 0\.\d\d to .*"
                     r"PairLJCut::compute .* `-var bal 1` was added", " ".join(text.split())), text
