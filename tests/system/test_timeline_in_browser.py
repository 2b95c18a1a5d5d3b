"""The timeline in Chromium: samples, messages, the critical path, ranges, the search, the keys and each kind of row."""
import json
import os
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import pytest

from browser import PHONE, Browser
from runs import STORED_RUNS, Parscope, Run, eventually
from toolchains import BUILD, MPICH, ROOT

CANVAS = "[data-card=timeline] canvas"
SEARCH = "[data-card=timeline] input[type=search]"


class Timeline:
    """The page, as its reader uses it."""

    def __init__(self, browser: Browser) -> None:
        self.browser = browser

    def open(self, run: Run, settings: str = "", *options: object, **device: object) -> None:
        file = run.parscope.folder / f"{run.path.name}{''.join(map(str, options))}.html"
        if not file.exists():
            run.parscope("view", run.path, "--html", file, *options)
        self.browser.open(f"{file.as_uri()}#timeline?sum.rows=99&sampled.rows=99&{settings}", **device)

    def do(self, *call: Any) -> None:
        self.browser(*call)
        self.browser.settle()

    def view(self) -> list[int]:
        return json.loads(f"[{self.browser('getAttribute', CANVAS, 'data-view')}]")

    def names(self) -> list[str]:
        return self.browser.all(".row-names span")

    def box(self, selector: str, number: int = 0) -> dict[str, float]:
        return self.browser.all(selector, "element.getBoundingClientRect().toJSON()")[number]

    def point(self, row: int, seconds: float, edge: str, down: float) -> tuple[float, float]:
        """At a time, and so far below the row's top or bottom."""
        name, canvas, (start, end) = self.box(".row-names li", row), self.box(CANVAS), self.view()
        left = name["right"] + 4
        return left + (canvas["right"] - left) * (1e9 * seconds - start) / (end - start), name[edge] + down

    def stacks_top(self, row: int) -> float:
        """Below the row's top."""
        return self.box(".row-names i", row)["top"] - self.box(".row-names li", row)["top"]

    def wait_for(self, state: str, row: str) -> dict[str, str]:
        """The facts of the details, once they are of that state on that row."""
        self.browser("waitForSelector", f".details[aria-label='{state}']:has([data-fact=On] :text('{row},'))")
        self.browser.settle()
        return dict(self.browser.all(".details [data-fact]", "[element.dataset.fact, element.lastChild.textContent]"))

    def find(self, words: str) -> str:
        """Returns what the page says of the matches."""
        self.do("fill", SEARCH, words)
        self.do("press", SEARCH, "Enter")
        return self.browser.all(".matches")[0]

    def sums(self, column: str, table: str = "sum") -> dict[str, float]:
        self.browser.settle()
        return {row.get("state") or row["function"]: float(row[column]) for row in self.browser.rows(table)}

    def colour_at(self, x: float, y: float) -> list[int]:
        canvas = self.box(CANVAS)
        return self.browser.all(CANVAS, f"""[...element.getContext("2d").getImageData(
            {x - canvas["x"]}, {y - canvas["y"]}, 1, 1).data]""")[0]


@pytest.fixture
def timeline(browser: Browser) -> Timeline:
    return Timeline(browser)


@pytest.fixture(scope="module")
def relay(build: Callable[..., Path], tmp_path_factory: pytest.TempPathFactory) -> Run:
    program = build("relay.c", MPICH, f"-I{ROOT}/include")
    return Parscope(tmp_path_factory.mktemp("relay")).measure(*MPICH.launch(2, program))


def call_of(run: Run, function: str, rank: int) -> dict[str, Any]:
    [call] = run.table("events", "--match", function, "--ranks", rank)
    return call


def middle_of(call: dict[str, Any]) -> float:
    return (call["start_s"] + call["end_s"]) / 2


def test_samples_fill_the_computation_and_claim_no_duration(timeline: Timeline, relay: Run) -> None:
    timeline.open(relay)
    sampled, functions = timeline.sums("total_s", "sampled"), relay.by("function", "functions", "--match", "_leg")
    for name in ("first_leg", "second_leg"):
        assert sampled[name] == pytest.approx(functions[name]["total_s"], abs=1e-3)

    wait = call_of(relay, "MPI_Recv", 0)
    assert timeline.find("second_leg") == "1 sampled function"
    facts = timeline.wait_for("second_leg", "Rank 1")
    assert "Duration" not in facts and re.fullmatch(r"\d+ samples?( in a row)?, for ~.* of CPU time", facts["Seen in"])
    assert timeline.browser.all(".details .sampled a")[-2:] == ["second_leg", "main"]
    seen = float(re.sub(r"[^\d.]", "", facts["Sampled"]))
    assert call_of(relay, "MPI_Recv", 1)["end_s"] - 1e-3 < seen < wait["end_s"]

    timeline.browser.go(f"timeline?messages=off&view={1e9 * seen - 1e7:.0f},{1e9 * seen + 1e7:.0f}")
    assert not timeline.browser.all(".details")
    timeline.do("mouse.click", *timeline.point(1, seen, "top", timeline.stacks_top(1) + 22))
    timeline.wait_for("second_leg", "Rank 1")


def test_a_sleep_is_a_state_and_has_no_samples(timeline: Timeline, relay: Run) -> None:
    timeline.open(relay)
    [sleep] = relay.table("blocked", "--match", "usleep")
    assert timeline.sums("time_s")["usleep"] == pytest.approx(sleep["time_s"], rel=1e-3)
    timeline.find("usleep")
    facts = timeline.wait_for("usleep", "Rank 0")
    assert facts["Inside"] == "rest" and facts["Source"].startswith("main relay.c:")
    asleep = middle_of(call_of(relay, "MPI_Barrier", 1))
    timeline.do("keyboard.press", "Escape")
    timeline.do("mouse.click", *timeline.point(0, asleep, "top", timeline.stacks_top(0) + 7))
    assert not timeline.browser.all(".details")


def test_python_frames_are_marked_as_such(timeline: Timeline, parscope: Parscope) -> None:
    timeline.open(parscope.measure(sys.executable, ROOT / "tests/programs/python_shares.py", 0.2))
    timeline.find("plain")
    timeline.wait_for("plain", "Rank 0")
    assert {"plain Python", "timed Python"} <= set(timeline.browser.all(".details .sampled li"))


@pytest.mark.skipif(os.uname().machine != "x86_64", reason="the program generates x86-64")
def test_generated_frames_are_marked_as_such(timeline: Timeline, parscope: Parscope, build: Any) -> None:
    timeline.open(parscope.measure(build("generates_code.c"), "registered"))
    timeline.find("second")
    timeline.wait_for("second", "Rank 0")
    assert "second generated" in timeline.browser.all(".details .sampled li")


def test_a_message_is_followed_both_ways_and_by_its_arrow(timeline: Timeline, relay: Run) -> None:
    receive = call_of(relay, "MPI_Recv", 1)
    end = round(1e9 * receive["end_s"])
    timeline.open(relay, f"view={end - 10**8},{end + 10**8}")
    view = timeline.view()
    timeline.do("mouse.click", *timeline.point(1, receive["end_s"] - 0.01, "top", timeline.stacks_top(1) / 2))
    assert timeline.wait_for("MPI_Recv", "Rank 1")["Peer"] == "rank 0, tag 1"
    timeline.do("click", ".details :text('Sent by rank 0')")
    assert timeline.wait_for("MPI_Send", "Rank 0")["Peer"] == "rank 1, tag 1"
    timeline.do("click", ".details :text('Received by rank 1')")
    timeline.wait_for("MPI_Recv", "Rank 1")
    timeline.do("goBack")
    timeline.wait_for("MPI_Send", "Rank 0")
    assert timeline.view() == view

    # Near its tail, the arrow leads to its head.
    sent = call_of(relay, "MPI_Send", 0)["start_s"]
    timeline.open(relay, f"samples=off&view={end - 10**10},{end + 10**10}")
    height = timeline.box(".row-names li")["height"]
    timeline.do("mouse.click", *timeline.point(0, sent + (receive["end_s"] - sent) / 4, "top", 0.75 * height))
    timeline.wait_for("MPI_Recv", "Rank 1")


def test_a_wait_leads_to_the_late_rank_even_if_that_is_not_selected(timeline: Timeline, relay: Run) -> None:
    timeline.open(relay, "ranks=1")
    assert timeline.names() == ["Rank 1"] and "usleep" not in timeline.sums("time_s")
    assert timeline.find("Barrier") == "1 call"
    timeline.wait_for("MPI_Barrier", "Rank 1")
    timeline.do("click", ".details :text('Waited for rank 0')")
    timeline.wait_for("MPI_Barrier", "Rank 0")
    assert timeline.names() == ["Rank 0", "Rank 1"]


def test_the_critical_path_is_followed_from_rank_to_rank(timeline: Timeline, relay: Run) -> None:
    timeline.open(relay)
    timeline.do("mouse.click", *timeline.point(0, middle_of(call_of(relay, "MPI_Barrier", 1)), "bottom", 3))
    timeline.wait_for("Critical path", "Rank 0")
    timeline.do("click", ".details :text('Before: rank 1')")
    start = float(re.sub(r"[^\d.]", "", timeline.wait_for("Critical path", "Rank 1")["Start"]))
    assert start == pytest.approx(call_of(relay, "MPI_Send", 0)["start_s"], abs=1e-6)
    timeline.do("press", CANVAS, "n")
    timeline.wait_for("Critical path", "Rank 0")


@pytest.mark.parametrize("way", ["options", "address"])
def test_a_range_is_the_axis_and_has_what_is_open_once(timeline: Timeline, relay: Run, way: str) -> None:
    start = round(max(call_of(relay, "MPI_Recv", 0)["end_s"], call_of(relay, "MPI_Barrier", 1)["start_s"]) + 0.1, 2)
    end = round(start + 0.3, 2)
    if way == "options":
        timeline.open(relay, "", "--from", start, "--to", end)
    else:
        timeline.open(relay, f"from={start}&to={end}")
    timeline.do("click", "[aria-label='Zoom out']")
    assert timeline.view() == pytest.approx([1e9 * start, 1e9 * end], abs=2)
    assert timeline.sums("time_s") == pytest.approx({"race": 0.6, "rest": 0.6, "usleep": 0.3, "MPI_Barrier": 0.3})
    assert [timeline.find(name) for name in ("race", "MPI_Send")] == ["2 calls", "no match"]


def test_a_range_begins_on_time_although_its_snapshot_was_late(timeline: Timeline, parscope: Parscope) -> None:
    run = Run(parscope, STORED_RUNS / "version-1-lammps", None)
    timeline.open(run, "from=0.2&to=0.205")
    expected = timeline.sums("time_s")
    timeline.open(run, "", "--from", 0.2, "--to", 0.205)
    assert timeline.view() == [2e8, 2.05e8]
    assert expected and timeline.sums("time_s") == pytest.approx(expected, rel=1e-3)


def test_a_dragged_range_becomes_the_selection(timeline: Timeline, relay: Run) -> None:
    timeline.open(relay)
    start = call_of(relay, "MPI_Barrier", 1)["start_s"]
    timeline.browser("mouse.move", *timeline.point(0, start, "top", 5))
    timeline.browser("mouse.down")
    timeline.browser("mouse.move", *timeline.point(1, start + 1, "top", 5), {"steps": 2})
    timeline.do("mouse.up")
    timeline.do("click", "text=Select it on all pages")
    [link] = timeline.browser.all(".menu [data-page=code]", "element.hash")
    chosen = [1e9 * float(time) for time in re.findall(r"(?:from|to)=([\d.]+)", link)]
    assert chosen == pytest.approx([1e9 * start, 1e9 * (start + 1)], abs=3e7)
    assert timeline.view() == pytest.approx(chosen)


def test_selected_steps_are_the_axis(timeline: Timeline, parscope: Parscope, build: Any) -> None:
    run = parscope.measure(*MPICH.launch(2, build("halo.c", MPICH), 200, 1, 3000))
    starts = {row["step"]: 1e9 * row["start_s"] for row in run.table("steps")}
    numbered = sorted(step for step in starts if step)
    first, after = numbered[2], numbered[-2]
    timeline.open(run, f"steps={first}-{after - 1}")
    assert timeline.view() == pytest.approx([starts[first], starts[after]], abs=2000)
    timeline.open(run, "steps=setup")
    assert timeline.view()[1] == pytest.approx(starts[1], abs=2000)


def test_a_selected_region_narrows_the_sums(timeline: Timeline, relay: Run) -> None:
    timeline.open(relay)
    whole = timeline.sums("time_s")
    timeline.open(relay, "region=rest")
    assert timeline.sums("time_s") == pytest.approx(
        {"race": whole["rest"], **{name: whole[name] for name in ("rest", "usleep", "MPI_Barrier")}})
    assert not {"first_leg", "second_leg"} & timeline.sums("self_s", "sampled").keys()


def test_a_search_reaches_the_last_of_36_ranks(timeline: Timeline, parscope: Parscope) -> None:
    timeline.open(parscope.measure("sh", "-c", "/bin/true; " * 34 + "sleep 0.05; :"))
    assert "Rank 35" not in timeline.names()
    timeline.do("fill", SEARCH, "nanosleep ")
    eventually(lambda: "Rank 35" in timeline.names())
    assert timeline.find("nanosleep ").startswith("1 call")
    timeline.browser("waitForSelector", ".details :text('Rank 35,')")
    assert timeline.find("no such thing") == "no match"


def test_a_search_leaves_the_other_states_visible(timeline: Timeline, relay: Run) -> None:
    asleep = middle_of(call_of(relay, "MPI_Barrier", 1))
    timeline.open(relay, "samples=off&find=race")
    lane = timeline.box(".row-names li")["height"] / 3
    ground = timeline.colour_at(*timeline.point(0, call_of(relay, "MPI_Send", 0)["start_s"] - 0.05, "top", 2.8 * lane))
    for nested in (1.8, 2.8):
        colour = timeline.colour_at(*timeline.point(0, asleep, "top", nested * lane))
        for other in (ground, [255] * 4):
            assert sum(abs(a - b) for a, b in zip(colour, other)) > 40

    # In a flat row, what is sought is not hidden by what it holds.
    found = timeline.colour_at(*timeline.point(0, asleep, "top", 0.8 * lane))
    timeline.do("click", "text=Flat")
    assert timeline.colour_at(*timeline.point(0, asleep, "top", 8)) == found


def test_the_arrow_keys_keep_the_zoom_back_undoes_it_and_escape_closes(timeline: Timeline, relay: Run) -> None:
    start = round(1e9 * call_of(relay, "MPI_Barrier", 1)["start_s"])
    timeline.open(relay, f"view={start},{start + 10**9}")
    views = [timeline.view()]
    for _ in range(2):
        timeline.do("click", "[aria-label='Zoom in']")
        views.append(timeline.view())
    for key, row in [("ArrowDown", "Rank 0"), ("ArrowDown", "Rank 1"), ("ArrowUp", "Rank 0")]:
        timeline.do("press", CANVAS, key)
        timeline.wait_for("race", row)
        assert timeline.view() == views[2] != views[1]
    for focus in (SEARCH, ".details button", ".legend button"):
        timeline.do("focus", focus)
        timeline.do("keyboard.press", "Escape")
        assert not timeline.browser.all(".details")
        timeline.do("press", CANVAS, "ArrowDown")
        timeline.wait_for("race", "Rank 0")

    timeline.browser.all(CANVAS, """[1, 2, 3].map(() => element.dispatchEvent(
        new WheelEvent("wheel", {deltaY: -100, clientX: 800, clientY: 300})))""")
    eventually(lambda: timeline.view() != views[2])
    for view in reversed(views):
        timeline.do("goBack")
        assert timeline.view() == view


def test_details_open_on_a_phones_screen(timeline: Timeline, relay: Run) -> None:
    timeline.open(relay, **PHONE)
    timeline.do("evaluate", f"document.querySelector('{CANVAS}').scrollIntoView({{block: 'end'}})")
    timeline.do("touchscreen.tap", *timeline.point(1, middle_of(call_of(relay, "MPI_Barrier", 1)), "top", 5))
    timeline.wait_for("race", "Rank 1")
    box = timeline.box(".details")
    assert box["left"] >= 0 and box["right"] <= 360 and box["bottom"] <= 740
    assert 0 < timeline.box(".row-names li", 1)["top"] < box["top"]


def test_ranks_on_several_nodes_have_their_nodes_names(timeline: Timeline, parscope: Parscope) -> None:
    timeline.open(Run(parscope, STORED_RUNS / "version-1-nodes", None))
    assert timeline.browser.all(".row-names small") == ["node1", "node2", "node3"]


@pytest.mark.parametrize("name, table, key, count", [("one-sided", "mpi", "function", "MPI_(Put|Win_flush)$"),
                                                     ("nodes", "mpi", "function", "MPI_.*"),
                                                     ("gpu-ranks", "kernels", "name", ".*")])
def test_the_rows_have_the_calls_of_the_tables(timeline: Timeline, parscope: Parscope, name: str, table: str, key: str,
                                               count: str) -> None:
    timeline.open(run := Run(parscope, STORED_RUNS / f"version-1-{name}", None))
    expected = {row[key]: row["calls"] for row in run.table(table) if re.match(count, row[key])}
    shown = timeline.sums("calls")
    assert expected and {state: shown.get(state) for state in expected} == expected
    if table == "kernels":
        timeline.find(next(iter(expected)))
        timeline.browser("waitForSelector", ".details :text('GPU 0, stream')")


def test_each_thread_of_an_openmp_team_has_a_row(timeline: Timeline, parscope: Parscope) -> None:
    timeline.open(Run(parscope, STORED_RUNS / "version-1-threads", None), "ranks=1")
    assert timeline.names() == ["Rank 1", "1: thread 1"]
    timeline.find("busy")
    timeline.wait_for("busy", "Rank 1")


def test_the_rows_of_over_128_ranks_are_summed_and_searched(timeline: Timeline, parscope: Parscope) -> None:
    parscope.bare(BUILD / "tests/make_up_run", "large.parscope", 144, 4)
    timeline.open(Run(parscope, parscope.folder / "large.parscope", None))
    assert timeline.find("Allreduce") == "288 calls"
    timeline.do("fill", "[aria-label='Go to rank']", "143")
    assert timeline.names()[-1] == "Rank 143"
    timeline.browser.go("timeline?ranks=3,130-139")
    assert len(timeline.names()) == 11 and timeline.sums("calls")["MPI_Allreduce"] == 22
