"""The Performance and Calls pages of programs without regions, and of one with very much progress."""
import pytest

from regions import flags
from toolchains import OPEN_MPI, SERIAL


def open_pages(parscope, browser, run):
    parscope("view", run.path, "--html", "run.html")
    browser.open((parscope.folder / "run.html").as_uri())


@pytest.mark.timing
def test_a_program_without_regions_shows_its_phases_and_steps(parscope, browser, build):
    program = build("time_steps.c", OPEN_MPI, "-DWITH_MPI")
    open_pages(parscope, browser, parscope.measure(*OPEN_MPI.launch(2, program, "slow", 60)))
    for page in ("performance", "calls"):
        browser.go(page + "?slow-steps.rows=60")
        assert browser.all("[data-steps] b") == ["60 steps"]
        assert "update" in browser.all("[data-card=phases]")[0]
        assert ("40", "rebuild_mesh") in [(row["step"], row["extra"]) for row in browser.rows("slow-steps")]


def test_every_task_is_shown_and_every_block_counted(parscope, browser, build):
    run = parscope.measure(build("many_tasks.c", SERIAL, *flags()))
    assert "and 11 more under way" in parscope("report", run.path).stdout
    open_pages(parscope, browser, run)
    browser.go("performance")
    assert len(browser.all("[data-progress]")) == 13
    assert sorted(browser.all("[data-card=blocks] .key .faint")) == ["15,000", "5,000"]
