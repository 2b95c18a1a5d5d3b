"""`parscope sweep`, on a program whose times are planted."""
import csv
import json
import re
import signal
from pathlib import Path
from typing import Any

import pytest

from browser import Browser
from runs import Parscope, eventually
from toolchains import MPICH, OPEN_MPI

Rows = list[dict[str, Any]]


@pytest.fixture(scope="module")
def paced(build: Any) -> list[str]:
    return [str(MPICH.launcher), "-np", "{ranks}", str(build("paced.c", MPICH))]


def sweep(parscope: Parscope, *words: object, **options: Any) -> Rows:
    return list(json.loads(parscope("sweep", "-f", "json", "-o", "trials", *words, **options).stdout))


def runs_in(parscope: Parscope) -> dict[str, bytes]:
    return {job.parent.name: job.read_bytes() for job in parscope.folder.glob("trials/*/job")}


@pytest.mark.timing
def test_the_fastest_is_not_advised_where_it_is_under_70_percent_efficient(
        parscope: Parscope, paced: list[str], browser: Browser) -> None:
    words = ["--ranks", "2,1", "--", *paced, 30, 10, 20]
    text = parscope("sweep", "-o", "trials", *words).stdout
    assert text.startswith("Plan: 2 trials") and "█" in text
    fastest, advised = text.split("\nFastest\n")[1].split("Advised, as the largest that is still 70% efficient")
    assert f"-np 2 {paced[-1]} 30 10 20\n" in fastest and f"-np 1 {paced[-1]} 30 10 20\n" in advised
    one, two = sweep(parscope, *words)
    assert (one["time_s"], two["time_s"], two["step_s"]) == pytest.approx((0.9, 0.75, 0.025), rel=0.05)
    assert (two["speed_up"], two["efficiency"], two["core_hours"]) == pytest.approx((1.2, 0.6, 1.5 / 3600), rel=0.05)
    assert [(row["is_advised"], row["is_fastest"], row["runs"]) for row in (one, two)] == [(True, False, 1),
                                                                                           (False, True, 1)]
    assert [row["is_advised"] for row in sweep(parscope, "--efficiency", 50, *words)] == [False, True]
    saved = csv.DictReader((parscope.folder / "trials/sweep.csv").read_text().splitlines())
    assert [float(row["time_s"]) for row in saved] == pytest.approx([one["time_s"], two["time_s"]])

    browser.open(f"file://{parscope.folder}/trials/sweep.html", viewport={"width": 390, "height": 800})
    assert browser("innerText", "h1") == "Scaling of paced"
    assert [float(row["speed_up"]) for row in browser.rows("sweep")] == [1, two["speed_up"]]
    assert "-np 2" in browser("innerText", "[data-card=advice]")
    assert len(browser.all("[data-card=efficiency] [data-point*=rank]")) == 2
    assert browser("evaluate", "document.documentElement.scrollWidth") <= 390


@pytest.mark.timing
def test_only_trials_that_are_too_close_to_tell_are_repeated(parscope: Parscope, paced: list[str]) -> None:
    rows = sweep(parscope, "--ranks", 1, "--set", "MS=40,40.1,60", "--repeats", 2, "--", *paced, 10, "{MS}", 0)
    assert [(row["settings"], row["runs"]) for row in rows] == [("MS=40", 2), ("MS=40.1", 2), ("MS=60", 1)]


@pytest.mark.timing
def test_trials_that_are_ended_early_are_compared_by_their_steps(parscope: Parscope, paced: list[str]) -> None:
    script = parscope.folder / "job.sh"
    script.write_text('"$@"\necho the script went on\n')
    one, two = sweep(parscope, "--ranks", "1,2", "--seconds", 1.5, "--", "sh", script, *paced, 100_000, 40, 0)
    assert (one["step_s"], two["step_s"], two["speed_up"]) == pytest.approx((0.04, 0.02, 2), rel=0.1)
    assert (two["status"], two["is_advised"]) == ("ended early", True)
    assert "cannot be compared" in parscope("compare", one["run"], two["run"]).stdout
    part = parscope("compare", one["run"], two["run"], "--steps", "3-12", "-t", "runs", "-f", "json").stdout
    assert json.loads(part)[1]["speed_up"] == pytest.approx(2, rel=0.2)
    ranks = json.loads(parscope("report", two["run"], "-t", "processes", "-f", "json", "--match", "^paced$").stdout)
    assert len(ranks) == 2
    eventually(lambda: not any(Path(f"/proc/{rank['pid']}/exe").exists() for rank in ranks))


@pytest.mark.timing
def test_one_rank_of_lammps_is_timed_by_its_true_steps_though_it_shows_only_every_tenth(parscope: Parscope) -> None:
    (parscope.folder / "in").write_text(
        "units lj\nlattice fcc 0.84\nregion box block 0 10 0 10 0 10\ncreate_box 1 box\ncreate_atoms 1 box\nmass 1 1\n"
        "pair_style lj/cut 2.5\npair_coeff 1 1 1 1\nneigh_modify every 10 check no\nfix 1 all nve\nthermo 10\n"
        "run 400\n")
    rows = sweep(parscope, "--ranks", "1,2", "--threads", 1, "--seconds", 60, "--repeats", 1, "--",
                 *OPEN_MPI.launch("{ranks}", "lmp", "-in", "in"))
    for row in rows:
        [loop] = re.findall(r"Loop time of (\S+)", (parscope.folder / row["run"]).with_suffix(".out").read_text())
        assert row["step_s"] == pytest.approx(float(loop) / 400, rel=0.15)


@pytest.mark.quick
def test_a_failed_trial_is_survived_and_is_the_only_one_that_is_run_again(parscope: Parscope,
                                                                          paced: list[str]) -> None:
    words = ["--ranks", "1,2", "--threads", 1, "--set", r"MODE=a\,b", "--repeats", 1, "--", *paced, 1, 1, 0]
    one, two = sweep(parscope, *words, env={"FAIL_ON": "1"})
    assert (one["status"], one["time_s"], one["speed_up"], one["is_advised"]) == ("failed", None, None, False)
    assert (two["status"], two["speed_up"], two["is_advised"]) == ("finished", 1, True)
    assert "rank 1 of 2: threads 1, mode a,b" in (parscope.folder / two["run"]).with_suffix(".out").read_text()
    earlier = runs_in(parscope)
    assert [row["status"] for row in sweep(parscope, *words)] == ["finished", "finished"]
    assert earlier.items() < runs_in(parscope).items() and len(runs_in(parscope)) == 3


@pytest.mark.quick
def test_an_interrupted_sweep_shows_what_it_has_and_resumes(parscope: Parscope) -> None:
    words = ["--set", "N=1,2,3", "--repeats", 1, "--", "sh", "-c", "[ ${N} != 2 -o -e seen ] || (: > seen; sleep 100)"]
    process = parscope.spawn("env", "--default-signal=INT", parscope.command, "sweep", "-o", "trials", *words)
    eventually((parscope.folder / "seen").exists)
    assert "another sweep is running" in parscope("sweep", "-o", "trials", *words, check=False).stderr
    process.send_signal(signal.SIGINT)
    text = process.communicate(timeout=60)[0]
    assert process.returncode == 130 and text.count("not run") == 2 and "resumes" in text
    assert [row["run"] for row in sweep(parscope, *words)] == [
        "trials/N=1.parscope", "trials/N=2.2.parscope", "trials/N=3.parscope"]
    assert "holds another sweep" in parscope("sweep", "-o", "trials", "--set", "N=1", "true", check=False).stderr


def test_each_trial_reads_the_input_anew_and_no_secret_is_stored(parscope: Parscope) -> None:
    (parscope.folder / "input").write_text("the deck\n")
    with open(parscope.folder / "input") as deck:
        rows = sweep(parscope, "--set", "API_KEY=hunter2,hunter3", "--repeats", 1, "--", "cat", stdin=deck)
    assert all("the deck" in (parscope.folder / row["run"]).with_suffix(".out").read_text() for row in rows)
    files = [path for path in parscope.folder.glob("trials/*") if path.is_file()]
    assert len(rows) == 2 and not any("hunter" in path.name + path.read_text() for path in files)


@pytest.mark.quick
def test_the_plan_keeps_to_the_allocation(parscope: Parscope) -> None:
    def plan(*words: str) -> list[str]:
        text = parscope("sweep", "--dry-run", "-o", "trials", *words, "--", "echo", "{ranks}",
                        env={"SLURM_JOB_CPUS_PER_NODE": "2(x2),2"}).stdout
        return [line.strip() for line in text.splitlines() if line.startswith("  ")]

    assert plan() == ["echo 1", "echo 2", "echo 4", "echo 6"]
    assert plan("--ranks", "2", "--threads", "3,4") == ["OMP_NUM_THREADS=3 echo 2",
                                                        "OMP_NUM_THREADS=4 echo 2  (skipped: it needs 8 cores)"]
    assert not (parscope.folder / "trials").exists()


@pytest.mark.parametrize("words, code, said", [
    ("--ranks 1,2 -o d true", 2, "needs {ranks}"), ("--ranks 0 -o d echo {ranks}", 2, "whole number"),
    ("-o d true", 2, "nothing to vary"), ("--set A -o d true", 2, "--set takes"), ("--set A=1 true", 2, "-o DIR"),
    ("--set A=1 -o d --sort tim_s true", 2, "'time_s'"), ("--set A=1 -o d no-such-program", 1, "no-such-program"),
    ("--set A=1 --seconds 0.2 -o d sleep 100", 1, "no steps were found")])
def test_a_mistake_ends_with_2_and_a_sweep_without_advice_with_1(parscope: Parscope, words: str, code: int,
                                                                 said: str) -> None:
    result = parscope("sweep", *words.split(), check=False)
    assert result.returncode == code and said in " ".join((result.stdout + result.stderr).split())
