"""`parscope list`, on a small centre's folder of runs."""
import getpass
import json
import os
import shutil
from typing import Any

import pytest

from browser import Browser
from runs import STORED_RUNS, Parscope, Run
from toolchains import MPICH

Rows = list[dict[str, Any]]


@pytest.fixture(scope="module")
def centre(build: Any, tmp_path_factory: pytest.TempPathFactory) -> Parscope:
    """Ann's program has become slower, and Bob's only sleeps."""
    parscope = Parscope(tmp_path_factory.mktemp("centre"))
    parscope.environment["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    paced = MPICH.launch(2, build("paced.c", MPICH), 40)
    for job, user, command in [(11, "ann", [*paced, 10, 0]), (12, "ann", [*paced, 20, 0]), (13, "bob", ["sleep", 0.5])]:
        (parscope.folder / user).mkdir(exist_ok=True)
        parscope("-o", f"{user}/{job}.parscope", *command,
                 env={"SLURM_JOB_ID": str(job), "SLURM_JOB_USER": user, "SLURM_JOB_ACCOUNT": "physics"})
    return parscope


@pytest.fixture
def cached(parscope: Parscope) -> Parscope:
    parscope.environment["XDG_CACHE_HOME"] = str(parscope.folder / ".cache")
    return parscope


def listed(parscope: Parscope, *words: object) -> Rows:
    return list(json.loads(parscope("list", "-f", "json", *words).stdout))


@pytest.mark.quick
def test_a_row_has_the_figures_of_its_runs_own_tables(centre: Parscope) -> None:
    rows = listed(centre)
    assert [(row["job"], row["user"], row["account"], row["program"], row["ranks"]) for row in rows] == [
        ("13", "bob", "physics", "sleep", 1), ("12", "ann", "physics", "paced", 2),
        ("11", "ann", "physics", "paced", 2)]
    for row in rows:
        run = Run(centre, centre.folder / row["run"], None)
        same = ["status", "cores", "wall_s", "steps", "step_s"]
        assert [row[column] for column in same] == [run.summary()[column] for column in same]
        assert row["efficiency"] == run.table("efficiency")[0]["parallel"]
        assert row["finding"] == next((finding["title"] for finding in run.table("findings")), None)
        assert row["core_hours"] == pytest.approx(row["cores"] * row["wall_s"] / 3600)
    assert rows[0]["wasted_core_hours"] > 0.8 * rows[0]["core_hours"]
    assert listed(centre, "ann", "--sort", "job", "--top", 1, "--columns", "run") == [{"run": "ann/11.parscope"}]


@pytest.mark.parametrize("by", ["program", "user", "account", "node"])
def test_groups_add_up_to_the_runs_and_the_most_wasteful_is_first(centre: Parscope, by: str) -> None:
    runs, groups = listed(centre), listed(centre, "--by", by)
    for column in "core_hours", "wasted_core_hours":
        assert sum(row[column] for row in groups) == pytest.approx(sum(row[column] for row in runs))
    assert sorted(row["runs"] for row in groups) == ([1, 2] if by in ("program", "user") else [3])
    assert groups[0]["wasted_core_hours"] == max(row["wasted_core_hours"] for row in groups)


def test_a_programs_step_is_held_against_its_first(centre: Parscope) -> None:
    first, latest = (Run(centre, centre.folder / f"ann/{job}.parscope", None).summary()["step_s"] for job in (11, 12))
    [row] = listed(centre, "--by", "program", "--match", "paced")
    assert (row["first_step_s"], row["step_s"]) == (first, latest)
    assert row["step_change"] == pytest.approx(latest / first - 1)


def test_the_page_has_the_same_rows(centre: Parscope, browser: Browser) -> None:
    centre("list", "--html", "list.html")
    browser.open(f"file://{centre.folder}/list.html")
    assert [row["job"] for row in browser.rows("runs")] == ["13", "12", "11"]
    assert len(browser.all("[data-card=trend] [data-point*=ann]")) == 2
    browser("click", "text=By user")
    browser("waitForSelector", "[data-table=user]")
    assert [float(row["wasted_core_hours"]) for row in browser.rows("user")] == [
        row["wasted_core_hours"] for row in listed(centre, "--by", "user")]


@pytest.mark.quick
def test_a_run_that_cannot_be_read_is_counted_and_skipped(centre: Parscope, cached: Parscope) -> None:
    for name in "whole", "cut", "garbled.parscope", "scripts/inside":
        shutil.copytree(centre.folder / "ann/11.parscope", cached.folder / name)
    [log] = cached.folder.glob("cut/*.log")
    os.truncate(log, log.stat().st_size // 2)
    (cached.folder / "garbled.parscope/job").write_text("garbage, and more of it")
    (cached.folder / "empty.parscope").mkdir()
    (cached.folder / "scripts/job").write_text("#!/bin/sh\nsrun ./app\n")
    (cached.folder / "scripts/circle").symlink_to(cached.folder)
    result = cached("list", "-f", "json")
    assert [row["run"] for row in json.loads(result.stdout)] == ["scripts/inside", "whole"]
    assert "3 runs could not be read" in result.stderr
    assert not (cached.folder / ".cache").exists(), "the copies' stored summaries were not used"


def test_runs_of_the_release_are_analysed_once_and_left_as_they_were(cached: Parscope) -> None:
    for name in "killed", "nodes", "from-gprof":
        shutil.copytree(STORED_RUNS / f"version-1-{name}", cached.folder / name)
    files = set(cached.folder.glob("[!.]*/*"))
    rows = {row["run"]: row for row in listed(cached)}
    assert (rows["killed"]["status"], rows["nodes"]["user"]) == ("killed", getpass.getuser())
    assert rows["from-gprof"]["core_hours"] is None
    [cache] = cached.folder.glob(".cache/parscope/*")
    written = cache.stat().st_mtime_ns
    assert listed(cached) == list(rows.values()) and cache.stat().st_mtime_ns == written
    assert set(cached.folder.glob("[!.]*/*")) == files
    nodes = {row["node"] for row in Run(cached, cached.folder / "nodes", None).table("processes")}
    assert {row["node"] for row in listed(cached, "nodes", "--by", "node")} == nodes and len(nodes) > 1


def test_a_running_job_is_listed_as_it_is_now(cached: Parscope) -> None:
    run = cached.start("sh", "-c", "echo begun; read line")
    run.process.stdout.readline()
    assert [row["status"] for row in listed(cached)] == ["running"]
    run.wait("\n")
    assert [row["status"] for row in listed(cached)] == ["finished"]
