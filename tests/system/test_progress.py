"""The table `progress`, from annotations and from a log, and the scheduler's time limit."""
import os
import select
import time

import pytest

from regions import flags, while_running
from runs import eventually
from toolchains import OPEN_MPI, ROOT, SERIAL

FROM_LOG = ["--progress-file", "job.log", "--progress-match", r"step (\d+)"]


@pytest.fixture
def steps(build):
    """A thousand uneven steps, which take 19 s or more."""
    return [build("annotated.c", SERIAL, *flags()), "steps"]


def next_error_line(run):
    assert select.select([run.process.stderr], [], [], 30)[0]
    return run.process.stderr.readline()


def limit_findings(run):
    return [row for row in run.table("findings") if row["rule"] == "time_limit"]


@pytest.mark.timing
def test_a_running_job_has_a_time_of_completion(parscope, steps):
    run = parscope.start(*steps, env={"SLURM_JOB_END_TIME": str(int(time.time()) + 3600)})
    [row] = eventually(lambda: [row for row in while_running(run, "progress") if row["done"] >= 50])
    assert (row["name"], row["total"], row["estimated"]) == ("steps", 1000, True)
    assert row["rate"] == pytest.approx(row["done"] / (row["updated_s"] - row["started_s"]), rel=0.3)
    assert row["earliest_end_s"] < row["end_s"] < row["latest_end_s"]
    at_its_rate = row["updated_s"] + (1000 - row["done"]) / row["rate"]
    assert row["end_s"] == pytest.approx(at_its_rate, rel=0.02)
    assert 16 < row["end_s"] < 3590 < row["limit_s"] < 3601
    assert limit_findings(run) == []


@pytest.mark.timing
def test_a_job_that_will_outlast_its_limit_is_warned_while_it_runs(parscope, steps):
    run = parscope.start(*steps, env={"SLURM_JOB_END_TIME": str(int(time.time()) + 10)})
    assert "will not finish within its time limit" in next_error_line(run)
    [finding] = eventually(lambda: limit_findings(run))
    assert "will not finish" in finding["title"] and "Slurm allows" in finding["evidence"]
    run.process.terminate()
    assert "could not have finished" in run.wait().stderr


@pytest.mark.timing
def test_the_warning_also_comes_inside_a_launcher(parscope, steps, tmp_path):
    process = parscope.spawn(*OPEN_MPI.launch(1, parscope.command, "run", *steps), env={"PBS_WALLTIME": "10"})
    assert select.select([process.stderr], [], [], 30)[0]
    assert "PBS leaves it" in process.stderr.readline()


@pytest.mark.timing
@pytest.mark.parametrize("variable, command, answer", [
    ("SLURM_JOB_ID", "squeue", "1-00:01:00"),
    ("PBS_JOBID", "qstat", "    resources_used.walltime = 00:59:00\n    Resource_List.walltime = 25:00:00")])
def test_a_scheduler_is_asked_for_its_limit(parscope, steps, tmp_path, variable, command, answer):
    (tmp_path / command).write_text(f"#!/bin/sh\necho '{answer}'\n")
    (tmp_path / command).chmod(0o755)
    run = parscope.start(*steps, env={variable: "17", "PATH": f"{tmp_path}:{os.environ['PATH']}"})
    [row] = eventually(lambda: [row for row in while_running(run, "progress") if row["limit_s"]])
    assert 86_460 <= row["limit_s"] < 86_490


@pytest.mark.quick
def test_progress_is_read_from_the_log_of_lammps(parscope):
    script = ROOT / "examples/lammps/in.small"
    last = 600
    run = parscope.measure(*OPEN_MPI.launch(2, "lmp", "-in", script, "-var", "steps", last), options=[
        "--progress-file", "log.lammps", "--progress-match", r"^\s*(\d+)\s+\S+\s+-\d", "--progress-total", last])
    assert [(row["name"], row["done"], row["remaining_s"]) for row in run.table("progress")] == [
        ("log.lammps", last, 0)]


def test_a_log_that_comes_late_is_followed_while_it_grows(parscope, tmp_path):
    run = parscope.start("cat", options=[*FROM_LOG, "--progress-total", "100"])
    eventually(lambda: (run.path / "job").exists())
    assert "was not there" in parscope("report", run.path, "--table", "progress").stdout
    for step in (10, 20):
        with open(tmp_path / "job.log", "a") as log:
            log.write(f"step {step}\r\nother\r\n")
        [row] = eventually(lambda: [row for row in run.table("progress") if row["done"] == step])
    assert row["remaining_s"] >= 69 / row["rate"] > 0
    run.wait()


@pytest.mark.quick
def test_the_log_of_an_earlier_job_does_not_count(parscope, tmp_path):
    (tmp_path / "job.log").write_text("step 99\n")
    os.utime(tmp_path / "job.log", (0, 1000))
    assert parscope.measure("true", options=FROM_LOG).table("progress") == []
    run = parscope.measure("sh", "-c", "echo other > job.log", options=FROM_LOG)
    assert "None of the 1 line" in parscope("report", run.path, "--table", "progress").stdout


@pytest.mark.quick
@pytest.mark.parametrize("options, words", [
    (FROM_LOG[:2], "--progress-match"), (FROM_LOG[2:], "--progress-file"),
    ([*FROM_LOG[:3], "step ("], "not a regular expression"), ([*FROM_LOG[:3], "step"], "no group"),
    (["--progress-file", ".", *FROM_LOG[2:]], "no regular file")])
def test_mistaken_options_are_refused_before_the_job_starts(parscope, options, words):
    run = parscope.measure("echo", "started", options=options, check=False)
    assert (run.returncode, run.stdout, run.path.exists()) == (2, "", False) and words in run.stderr


@pytest.mark.timing
def test_a_task_that_keeps_ending_early_does_not_decide_the_end(parscope, build):
    run = parscope.measure(build("inner_tasks.c", SERIAL, *flags()), env={"PARSCOPE_TIME_LIMIT": "60"}, check=False)
    rows = run.by("name", "progress")
    assert rows["iterations"]["end_s"] is None and rows["time steps"]["end_s"] < 60
    assert limit_findings(run) == []
