"""--steps and --region, and the same selections on the pages."""
import json
import re
from collections import Counter
from pathlib import Path
from typing import Any, Callable

import pytest

from browser import Browser
from runs import Parscope, Run, eventually
from toolchains import MPICH, ROOT


def measured(build: Callable[..., Path], folder: Path, *words: str, options: tuple[str, ...] = ()) -> Any:
    program = build("set_up_and_steps.c", MPICH, f"-I{ROOT}/include")
    return Parscope(folder).measure(*MPICH.launch(2, program), *words, options=options)


@pytest.fixture(scope="module")
def annotated(build: Callable[..., Path], tmp_path_factory: pytest.TempPathFactory) -> Any:
    return measured(build, tmp_path_factory.mktemp("annotated"), "regions", options=("--trace",))


@pytest.fixture(scope="module")
def plain(build: Callable[..., Path], tmp_path_factory: pytest.TempPathFactory) -> Any:
    return measured(build, tmp_path_factory.mktemp("plain"))


def calls_in(run: Run, *options: str) -> dict[str, int]:
    return {name: row["calls"] for name, row in run.by("function", "mpi", *options).items() if row["calls"]}


@pytest.mark.quick
def test_steps_have_exactly_their_own_calls_messages_and_regions(annotated: Run) -> None:
    steps = ("--steps", "11-20")
    assert calls_in(annotated, *steps) == {"MPI_Irecv": 20, "MPI_Send": 20, "MPI_Wait": 20, "MPI_Allreduce": 20}
    calls = annotated.by("function", "mpi", *steps)
    # A message's size is its step's number.
    sends = [row for row in annotated.table("events", *steps) if row["function"] == "MPI_Send"]
    for rank in (0, 1):
        assert [row["size_bytes"] for row in sends if row["rank"] == rank] == list(range(11, 21))
    assert calls["MPI_Send"]["sent_bytes"] == sum(row["size_bytes"] for row in sends)
    assert calls["MPI_Irecv"]["received_bytes"] == calls["MPI_Send"]["sent_bytes"]
    assert not calls["MPI_Send"]["estimated"]
    assert [row["messages"] for row in annotated.table("messages", *steps)] == [10, 10]
    regions = annotated.by("name", "regions", *steps)
    assert (regions["balance"]["calls"], regions["tick"]["calls"]) == (20, 1500)
    [summary] = annotated.table("summary", *steps)
    assert summary["steps"] == 10 and summary["cpu_estimated"]
    assert "read_mesh" not in {row["function"] for row in annotated.table("functions", *steps)}


def test_the_set_up_has_what_the_steps_lack(plain: Run) -> None:
    def writes(steps: str) -> int:
        return sum(row["writes"] or 0 for row in plain.table("files", "--steps", steps) if "mesh" in row["path"])

    assert "MPI_Bcast" in calls_in(plain, "--steps", "setup")
    assert "MPI_Bcast" not in calls_in(plain, "--steps", "2-")
    assert (writes("setup"), writes("2-")) == (14, 0)


def test_a_region_has_its_own_calls_and_time_on_each_rank(annotated: Any) -> None:
    assert calls_in(annotated, "--region", "balance") == {"MPI_Allreduce": 80}
    assert calls_in(annotated, "--region", "balance", "--steps", "5-9") == {"MPI_Allreduce": 10}
    assert calls_in(annotated, "--region", "tick") == {}
    for name in ("balance", "tick"):
        whole = {row["rank"]: row for row in annotated.table("regions", "--by", "rank") if row["name"] == name}
        for row in annotated.table("breakdown", "--by", "rank", "--region", name):
            whole[row["rank"]]["total_s"] -= row["time_s"] or 0
        assert [row["total_s"] for row in whole.values()] == pytest.approx([0, 0], abs=1e-4)
    regions = annotated.by("name", "regions", "--region", "tick")
    assert (regions["tick"]["calls"], regions["balance"]["total_s"]) == (6000, 0)
    sampled = {row["function"] for row in annotated.table("functions", "--region", "balance")}
    assert "uneven" in sampled and "only_on_one" not in sampled


@pytest.mark.timing
def test_a_function_stands_for_a_region_and_is_marked(plain: Any) -> None:
    assert calls_in(plain, "--region", "uneven") == {"MPI_Allreduce": 80}
    assert plain.by("function", "mpi", "--region", "uneven")["MPI_Allreduce"]["estimated"]
    own = sum(float(line.split()[1]) for line in plain.stdout.splitlines())
    shown = sum(row["time_s"] or 0 for row in plain.table("breakdown", "--region", "uneven"))
    assert shown == pytest.approx(own, rel=0.35)
    assert "Only the function uneven" in plain.parscope("report", plain.path, "--region", "UNEVEN").stdout


def test_a_thinned_log_gives_marked_estimates(parscope: Parscope, build: Callable[..., Path]) -> None:
    run = parscope.measure(*MPICH.launch(2, build("set_up_and_steps.c", MPICH, f"-I{ROOT}/include")), "regions",
                           options=["--budget", "1000"])
    told = parscope("report", run.path, "--region", "tick", "--table", "regions").stderr
    assert re.search(r"The log has [\d,]+ of its 6,000 calls", " ".join(told.split())), told
    ticks = run.by("name", "regions", "--steps", "21-40")["tick"]
    assert ticks["estimated"] and 0 < ticks["calls"] < 6000


def test_exports_and_comparisons_are_narrowed(annotated: Run, plain: Run) -> None:
    parscope = annotated.parscope
    events = json.loads(parscope("export", annotated.path, "-f", "chrome", "-o", "-", "--region", "balance").stdout)
    begun = Counter(event["name"] for event in events["traceEvents"] if event["ph"] == "B")
    assert begun == {"balance": 80, "MPI_Allreduce": 80}
    assert "read_mesh" not in parscope("export", annotated.path, "-f", "folded", "-o", "-", "--steps", "2-").stdout
    compared = parscope("compare", annotated.path, plain.path, "--steps", "11-20", "--table", "changes", "-f", "json")
    assert compared.stderr.count("Only steps 11-20 of 40") == 2 and "read_mesh" not in compared.stdout


@pytest.mark.parametrize("options, words", [(["--steps", "41"], "Its last is 40"), (["--steps", "0"], "from 1"),
                                            (["--steps", "9-3"], "--steps takes"),
                                            (["--region", "balanse"], "Did you mean 'balance'"),
                                            (["--region", "read_mesh", "--steps", "5-9"], "no time in")])
def test_a_part_that_the_run_lacks_is_refused(annotated: Run, options: list[str], words: str) -> None:
    refused = annotated.parscope("report", annotated.path, *options, check=False)
    assert refused.returncode == 2 and words in refused.stderr and not refused.stdout


def shown_calls(browser: Browser) -> dict[str, int]:
    return {row["function"]: int(row["calls"]) for row in browser.rows("mpi") if row["calls"] != "0"}


def choose(browser: Browser, field: str, text: str) -> None:
    browser("fill", f"[data-field={field}] input", text)
    browser("press", f"[data-field={field}] input", "Enter")
    browser.settle()


def flames(browser: Browser) -> dict[str, str]:
    return {re.split(r"[ :]", title)[0]: title for title in browser.all(".flames button", "element.title")}


def test_a_server_holds_one_selection_on_every_page(browser: Browser, parscope: Parscope, annotated: Run,
                                                    plain: Run) -> None:
    server = parscope.spawn(parscope.command, "view", annotated.path, "--against", plain.path)
    browser.open(re.findall(r"http://\S+", server.stdout.readline())[0] + "#code")
    choose(browser, "ranks", "0")
    assert "uneven" in flames(browser) and "only_on_one" not in flames(browser)
    choose(browser, "steps", "11-20")
    browser("click", "[data-page=communication]")
    browser.settle()
    assert shown_calls(browser) == calls_in(annotated, "--ranks", "0", "--steps", "11-20")
    assert browser.all(".selected")[0].startswith("Only rank 0, in steps 11-20 of 40")
    browser("goBack")
    browser("goBack")
    browser.settle()
    assert browser("url").endswith("#code?ranks=0") and "read_mesh" in flames(browser)

    browser.go("code?ranks=0&against=ranks&other=1")
    assert re.search(r": 0\S* ?\S* against .*, −", flames(browser)["only_on_one"])
    assert len(set(browser.all(".flames button", "element.style.background"))) > 2
    browser.go("code?against=run")
    assert plain.path.name in browser("innerText", "[data-card=flames]") and " against " in flames(browser)["uneven"]
    browser.go("communication?region=balanse")
    assert "Did you mean 'balance'" in browser("innerText", "main") and not browser.rows("mpi")
    assert browser("faults") == []


def test_one_file_holds_the_likely_selections_and_names_the_command_for_others(browser: Browser, plain: Run) -> None:
    file = plain.parscope.folder / "plain.html"
    plain.parscope("view", plain.path, "--html", file, "--with-source")
    assert file.stat().st_size < 1_000_000
    browser.open(file.as_uri())
    for name, value in (("ranks", "1"), ("steps", "setup"), ("steps", "all"), ("region", "uneven")):
        browser.go(f"communication?{name}={value}")
        assert shown_calls(browser) == calls_in(plain, f"--{name}", value)
    browser.go("communication?steps=3-4&ranks=1")
    assert f"parscope report {plain.path.name} --ranks 1 --steps 3-4" in browser("innerText", "main")
    assert not browser.rows("mpi") and not browser.all(".selected")

    browser.go("code?steps=setup&function=exchange")
    assert "MPI_Wait(&request" in browser("innerText", "[data-card=source]")
    assert "-g" not in browser("innerText", "[data-card=source] .note")
    assert browser("faults") == []


def test_the_header_names_the_seconds_that_were_asked_for_and_those_of_the_tables(browser: Browser, plain: Run) -> None:
    file = plain.parscope.folder / "range.html"
    summary = plain.summary()
    first, last = (round(summary["launch_s"] + share * summary["mpi_span_s"], 2) for share in (0.2, 0.8))
    words = "--from", first, "--to", last
    plain.parscope("view", plain.path, "--html", file, *words)
    browser.open(file.as_uri() + "#timeline")
    assert browser.all("canvas", "element.dataset.view") == [f"{first * 1e9:.0f},{last * 1e9:.0f}"]
    [note] = browser.all(".selected")
    [asked] = re.findall(r"^Only the time from (\S+) s to (\S+) s\.", note)
    assert list(map(float, asked)) == [first, last]
    counted = re.findall(r"From (\S+ s to \S+ s)", plain.parscope("report", plain.path, "-t", "mpi", *words).stderr)
    assert re.findall(r"from (\S+ s to \S+ s)", note)[-1:] == counted


def test_the_address_opens_the_same_card_and_back_the_same_place(browser: Browser, plain: Run) -> None:
    file = plain.parscope.folder / "places.html"
    plain.parscope("view", plain.path, "--html", file)
    is_in_view = "Math.abs(document.querySelector('[data-card=sites]').getBoundingClientRect().top - 100) < 100"
    browser.open(file.as_uri() + "#communication?show=sites", viewport={"width": 1200, "height": 400})
    eventually(lambda: browser("evaluate", is_in_view))
    browser("reload")
    browser.settle()
    eventually(lambda: browser("evaluate", is_in_view))
    browser("mouse.move", 600, 300)
    browser("mouse.wheel", 0, -10_000)
    eventually(lambda: browser("evaluate", "scrollY === 0 && history.state?.top === 0"))
    browser("click", "[data-page=code]")
    browser("goBack")
    browser.settle()
    assert browser("evaluate", "scrollY") == 0 and browser("faults") == []
