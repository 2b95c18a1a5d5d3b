"""Steps are found in programs that say nothing of them, and none are invented."""
import pytest

from regions import flags, while_running
from runs import eventually
from toolchains import OPEN_MPI, ROOT, SERIAL

PARTS = ["compute_s", "wait_s", "transfer_s", "io_s", "other_mpi_s", "blocked_s", "queued_s", "gpu_wait_s"]


@pytest.fixture
def stepping(build):
    return lambda shape, steps: OPEN_MPI.launch(2, build("time_steps.c", OPEN_MPI, "-DWITH_MPI"), shape, steps)


@pytest.mark.timing
@pytest.mark.parametrize("shape", ["solver", "inline", "nth", "sides", "polling", "phases", "occasional"])
def test_steps_are_counted_whatever_goes_on_in_them(parscope, stepping, shape):
    run = parscope.measure(*stepping(shape, 150))
    assert run.summary()["steps"] == 150 == sum(row["steps"] for row in run.table("steps"))
    # Seven steps between barriers could also be seven correctors in a step.
    assert f"step {'~' if shape == 'solver' else ''}150, " in run.stderr


@pytest.mark.timing
@pytest.mark.parametrize("shape, steps, is_guess", [("regions", 100, False), ("writes", 100, True),
                                                    ("buffered", None, None)])
def test_without_mpi_they_are_found_from_regions_or_lines_of_output(parscope, build, shape, steps, is_guess):
    summary = parscope.measure(build("time_steps.c", SERIAL, "-fopenmp"), shape, 100).summary()
    assert (summary["steps"], summary["steps_estimated"]) == (steps, is_guess)


@pytest.mark.timing
def test_a_program_without_steps_gets_none(parscope, stepping):
    run = parscope.measure(*stepping("none", 0))
    assert (run.summary()["steps"], run.summary()["step_s"], run.table("steps")) == (None, None, [])
    assert "No steps were found" in parscope("report", run.path, "--table", "steps").stdout


@pytest.mark.timing
def test_each_step_has_its_time_and_a_slow_one_its_cause(parscope, stepping):
    run = parscope.measure(*stepping("slow", 100))
    summary, rows = run.summary(), run.table("steps")
    assert [row["step"] for row in rows] == list(range(1, 101))
    assert summary["steps"] * summary["step_s"] == pytest.approx(float(run.stdout), rel=0.1)
    assert summary["setup_s"] == rows[0]["start_s"] > summary["launch_s"] + 0.03
    assert all(sum(row[part] for part in PARTS) == pytest.approx(row["time_s"]) for row in rows)
    slowest = max(rows, key=lambda row: row["time_s"])
    assert (slowest["step"], slowest["is_slow"], slowest["extra"]) == (40, True, "rebuild_mesh")
    [waiter] = [row for row in run.table("steps", "--ranks", 0) if row["step"] == 40]
    assert waiter["wait_s"] > 0.8 * waiter["time_s"] > 0.1
    assert "slowing_down" not in [row["rule"] for row in run.table("findings")]


@pytest.mark.timing
def test_a_run_that_slows_down_is_told_so_and_its_end_follows_the_trend(parscope, stepping):
    run = parscope.measure(*stepping("slowing", 400), options=["--progress-total", 400])
    [finding] = [row for row in run.table("findings") if row["rule"] == "slowing_down"]
    assert "more of spin" in finding["evidence"]
    rows = run.table("steps")
    start, end = rows[0]["start_s"], rows[-1]["start_s"] + rows[-1]["time_s"]
    [task] = run.table("progress", "--to", start + 0.4 * (end - start))
    assert (task["name"], task["total"]) == ("steps", 400) and task["done"] < 320
    assert task["earliest_end_s"] < task["end_s"] < task["latest_end_s"]
    assert task["end_s"] - task["updated_s"] > 1.2 * (400 - task["done"]) / task["rate"]


@pytest.mark.timing
def test_a_running_job_says_how_many_steps_fit_and_keeps_them_when_it_is_killed(parscope, stepping):
    run = parscope.start(*stepping("slow", 100_000), env={"PARSCOPE_TIME_LIMIT": "100"})
    [task] = eventually(lambda: [row for row in while_running(run, "progress") if row["done"] > 200])
    assert task["end_s"] is None and task["done"] < task["done_at_limit"] < 100 / 0.002
    screen = parscope("report", run.path).stdout
    assert "fit in the time limit" in screen and " + since MPI_Init " in screen
    run.process.terminate()
    summary = run.wait().summary()
    assert summary["steps"] >= task["done"] and summary["step_s"] >= 0.002


@pytest.mark.timing
def test_a_deadlocked_job_has_its_step_and_no_estimate(parscope, stepping):
    run = parscope.start(*stepping("hang", 50), options=["--progress-total", 100])
    [task] = eventually(lambda: [row for row in while_running(run, "progress") if row["is_stalled"]])
    assert (task["done"], task["end_s"], task["remaining_s"]) == (50, None, None)


def test_a_programs_own_progress_has_the_first_claim(parscope, build):
    run = parscope.measure(build("inner_tasks.c", SERIAL, *flags()), options=["--progress-total", 7], check=False)
    assert set(run.by("name", "progress")) == {"iterations", "time steps"}


@pytest.mark.timing
def test_lammps_has_its_own_count_of_steps(parscope):
    run = parscope.measure(*OPEN_MPI.launch(2, "lmp", "-in", ROOT / "examples/lammps/in.small", "-var", "steps", 5000))
    assert run.summary()["steps"] == pytest.approx(5000, abs=1)
    assert run.table("steps")[0]["loop"] == "LAMMPS_NS::Verlet::run"
