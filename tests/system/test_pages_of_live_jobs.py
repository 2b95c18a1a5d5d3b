"""What the pages say of a job that starts, runs, hangs or dies, and when their writer or their server does."""
import os
import re
import signal
import sys

import pytest

from browser import served
from runs import Parscope, eventually
from test_pages import keepers, read
from toolchains import MPICH, ROOT

AHEAD = "window.ahead = {}; Date.now = (now => () => now() + 1000 * window.ahead)(Date.now)"
CLAIMS = r"Now running|\d left|s left|Estimated end|ends at|Ended|Where it stopped|stopped here|silent|● running"


@pytest.fixture(scope="module")
def halves(build):
    return MPICH.launch(2, build("half_in_region.c", MPICH, f"-I{ROOT}/include"))


@pytest.fixture(scope="module")
def seldom(halves, tmp_path_factory):
    """A job whose ranks start a second late, and whose pages are renewed every five minutes."""
    parscope = Parscope(tmp_path_factory.mktemp("seldom"))
    yield parscope.start("sh", "-c", 'sleep 1; exec "$@"', "sh", *halves, options=["--pages", "site", "--update", 300])
    parscope.end_what_still_runs()


def open_site(browser, folder, page="main", seconds_ahead=0):
    eventually((folder / "site/index.html").exists)
    browser.open(f"{(folder / 'site/index.html').as_uri()}#{page}", script=AHEAD.format(seconds_ahead))


def status(browser):
    return browser("getAttribute", "[data-status]", "data-status")


def test_seldom_updates_begin_once_the_ranks_have_started(browser, seldom):
    open_site(browser, seldom.parscope.folder)
    assert not re.search("0 processes|too short", browser.all("#app")[0])
    browser("waitForSelector", "header:has-text('2 ranks'):has-text('every 5 min')")
    browser("waitForSelector", "[data-progress=rounds]")


@pytest.mark.timing
def test_a_region_has_its_half_while_the_job_runs(browser, seldom):
    eventually(lambda: (seldom.path / "job").exists() and (seldom.summary()["mpi_span_s"] or 0) > 2)
    browser.open(served(seldom.parscope, seldom.path) + "#performance")
    for update in range(2, 5):
        eventually(lambda: int(browser("getAttribute", "[data-updates]", "data-updates")) >= update)
        assert int(re.search(r"half\s*(\d+)%", browser.all("[data-card=tasks]")[0])[1]) == pytest.approx(50, abs=5)


def test_clocks_and_pauses_raise_no_alarm_and_a_dead_writer_none_about_the_job(parscope, browser, halves, tmp_path):
    run = parscope.start(*halves, options=["--pages", "site", "--update", 0.3])
    eventually(lambda: (state := read(tmp_path / "site")) and state["hasMpi"])
    open_site(browser, tmp_path, "performance", seconds_ahead=120)
    browser("evaluate", """new MutationObserver(() => { window.wasWarned ||= !!document.querySelector(".warning") })
        .observe(document.body, {subtree: true, childList: true})""")
    browser("waitForSelector", "[data-status=running]")
    browser("waitForSelector", "[data-progress=rounds]:has-text('left')")
    browser("click", "button:text('Pause')")
    paused = browser("getAttribute", "[data-updates]", "data-updates")
    eventually(lambda: read(tmp_path / "site")["updates"] > int(paused) + 3)
    browser("evaluate", "window.ahead += 600")
    browser("click", "button:text('Resume')")
    browser("waitForSelector", f"[data-updates]:not([data-updates='{paused}'])")
    assert (status(browser), browser("evaluate", "window.wasWarned")) == ("running", False)

    def says_only_that_the_pages_are_old():
        [warning] = eventually(lambda: browser("evaluate", "window.ahead += 10") and browser.all(".warning"))
        assert "no longer updated" in warning and status(browser) == "unknown"
        for page in ("main", "calls", "performance"):
            browser.go(page)
            assert not re.search(CLAIMS, browser.all("#app")[0]), page
        return browser.all(".warning code")[0].split()

    [keeper] = keepers(run.path)
    os.kill(keeper, signal.SIGKILL)
    says_only_that_the_pages_are_old()

    # The job dies too, and its pages are opened three minutes later.
    run.process.terminate()
    run.wait()
    open_site(browser, tmp_path, "performance", seconds_ahead=180)
    assert not re.search(CLAIMS, browser.all("#app")[0])
    parscope(*says_only_that_the_pages_are_old()[1:])
    browser("waitForSelector", "[data-status=killed]")
    assert not any("renewed" in warning for warning in browser.all(".warning"))


def test_ranks_that_are_killed_while_they_compute_have_their_last_places(parscope, browser, halves, tmp_path):
    run = parscope.start(*halves, "compute")
    eventually(lambda: "Ranks 0-1: outside MPI, last sampled in churn" in parscope(
        "stacks", run.path, check=False).stdout)
    for process in run.table("processes"):
        if process["rank"] is not None:
            os.kill(process["pid"], signal.SIGKILL)
    screen = " ".join(run.wait().stderr.split())
    parscope("view", run.path, "--html", "run.html")
    browser.open((tmp_path / "run.html").as_uri())
    places = browser.all("[data-card=places] [data-fact]",
                         "`${element.dataset.fact}: ${element.lastChild.textContent}`")
    assert places and all("last sampled in churn (half_in_region.c:" in place and place in screen for place in places)
    assert re.findall(r"\d", "".join(place.split(":")[0] for place in places)) == ["0", "1"]


def test_the_top_says_when_all_are_blocked(parscope, browser):
    run = parscope.start(sys.executable, ROOT / "tests/programs/workers.py", "stuck", "fork")
    eventually((run.path / "job").exists)
    browser.open(served(parscope, run.path, "--update", 0.3) + "#files")
    browser("click", ".warning:has-text('All workers are blocked') a")
    browser("waitForSelector", ".meant[data-card=places]:has-text('blocked in')")


def test_a_stopped_server_of_a_finished_run_is_named(parscope, browser):
    browser.open(served(parscope, ROOT / "tests/runs/version-1"))
    parscope.end_what_still_runs()
    browser.go("code")
    assert "parscope view no longer answers" in browser.all(".warning")[0]
    assert "could not be loaded" in browser.all("main")[0] and status(browser) == "finished"


def test_a_writer_shows_that_it_lives_between_seldom_updates(seldom):
    def has_beaten():
        state = read(seldom.parscope.folder / "site")
        return state["writtenAt"] > state["updatedAt"] + 4 and state
    assert eventually(has_beaten, 40)["updates"] < 30
