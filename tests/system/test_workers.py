"""Jobs that are parallel without MPI: a launcher's ranks, and the workers of pools."""
import importlib.util
import json
import re
import sys

import pytest

from runs import eventually
from toolchains import MPICH, ROOT

WORKERS = [sys.executable, ROOT / "tests/programs/workers.py"]


def idle_workers(run):
    return [row for row in run.table("findings") if row["rule"] == "idle_workers"]


def roles(run):
    return sorted(row["role"] for row in run.table("processes") if row["role"])


@pytest.mark.timing
@pytest.mark.parametrize("how, method, helpers", [("pool", "fork", 0), ("pool", "spawn", 1), ("pool", "forkserver", 2),
                                                  ("futures", "fork", 0)])
def test_a_pools_idle_worker_is_put_down_to_the_long_task(parscope, how, method, helpers):
    run = parscope.measure(*WORKERS, how, method)
    worked = {int(pid): seconds for pid, seconds in json.loads(run.stdout).items()}
    assert roles(run) == ["helper"] * helpers + ["parent", "worker", "worker"]
    assert "workers.py with 2 workers" in run.stderr and "load balance" in run.stderr and "MPI" not in run.stderr
    # The parent's waiting is in no bar.
    workers = {row["pid"]: row for row in run.table("workers") if row["role"] == "worker"}
    assert sum(row["time_s"] for row in run.table("breakdown") if row["time_s"]) == pytest.approx(
        sum(row["time_s"] for row in workers.values()), rel=0.01)
    assert run.by("rank", "summary", "--by", "rank")[0]["blocked_s"] > 0.7
    idle, busy = sorted(workers, key=lambda pid: worked.get(pid, 0))
    assert workers[idle]["idle_s"] == pytest.approx(0.8, abs=0.12) == workers[busy]["caused_s"]
    assert workers[busy]["cause"] == "simulate"
    [efficiency] = run.table("efficiency")
    assert efficiency["load_balance"] == pytest.approx(sum(worked.values()) / 2 / worked[busy], abs=0.1)
    [finding] = idle_workers(run)
    assert re.fullmatch(rf"Worker {workers[idle]['rank']} was blocked for .* in \S*get, while worker "
                        rf"{workers[busy]['rank']} ran simulate", finding["title"])
    assert "inferred" in finding["evidence"] and finding["saving_s"] == pytest.approx(0.4, abs=0.07)


@pytest.mark.timing
def test_a_pool_with_even_tasks_has_no_finding(parscope):
    run = parscope.measure(*WORKERS, "even", "fork")
    assert run.summary()["workers"] == 2 and idle_workers(run) == []


@pytest.mark.timing
def test_a_worker_that_ends_early_is_idle_too(parscope):
    [finding] = idle_workers(parscope.measure(*WORKERS, "processes", "fork"))
    assert re.fullmatch("Worker 1 was done for .*, while worker 2 ran simulate", finding["title"])
    assert finding["saving_s"] == pytest.approx(0.35, abs=0.07)


@pytest.mark.timing
def test_a_parent_that_works_alone_is_a_cause_and_is_in_the_bars(parscope):
    run = parscope.measure(*WORKERS, "serial", "fork")
    [finding] = idle_workers(run)
    assert re.fullmatch(r"Workers 1-2 were blocked for .* each in \S*get, while the parent ran serial",
                        finding["title"])
    assert run.summary()["ranks"] == 3


def test_a_pool_is_found_in_a_launchers_only_task(parscope):
    run = parscope.measure(*MPICH.launch(1, *WORKERS, "pool", "fork"))
    assert roles(run) == ["launcher", "launcher", "parent", "worker", "worker"]
    assert run.summary()["status"] == "finished" and "workers.py with 2 workers" in run.stderr


def test_steps_that_follow_one_another_are_no_pool(parscope):
    run = parscope.measure("sh", "-c", "sleep 0.1; sleep 0.1; true")
    assert run.summary()["workers"] is None and roles(run) == ["rank"] * 3


@pytest.mark.timing
@pytest.mark.parametrize("how, cause", [("busy", "ran simulate"), ("sleepy", "slept in prepare")])
def test_a_launchers_ranks_have_their_own_numbers_and_a_cause(parscope, how, cause):
    run = parscope.measure(*WORKERS, "launch", how)
    assert roles(run) == ["launcher", "rank", "rank"]
    assert "workers.py on 2 ranks" in run.stderr and "MPI" not in run.stderr
    [finding] = idle_workers(run)
    assert re.fullmatch(f"Rank 0 was blocked for .* in exchange, while rank 1 {cause}", finding["title"])
    assert run.by("rank", "workers")[0]["idle_s"] == pytest.approx(0.7, abs=0.1)


@pytest.mark.timing
def test_a_launchers_slow_start_does_not_hide_its_ranks_waiting(parscope):
    [finding] = idle_workers(parscope.measure("sh", "-c", 'sleep 3; "$@"', "sh", *WORKERS, "launch", "busy"))
    assert finding["title"].startswith("Rank 0 was blocked")


@pytest.mark.parametrize("how, who", [(["launch", "hang"], "rank"), (["stuck", "fork"], "worker")])
def test_stacks_says_when_all_are_blocked(parscope, how, who):
    run = parscope.start(*WORKERS, *how)
    eventually((run.path / "job").exists)
    eventually(lambda: f"All {who}s are blocked" in parscope("report", run.path).stdout)
    said = parscope("stacks", run.path).stdout
    assert said.startswith(f"All {who}s are blocked") and "deadlock" in said and "MPI" not in said
    assert re.search(r"take +workers.py:\d+", said) and len(said.splitlines()) < 30
    parscope.end_what_still_runs()
    assert f"All {who}s were blocked" in parscope("report", run.path).stdout


def test_workers_that_sleep_are_in_no_deadlock(parscope):
    run = parscope.start("sh", "-c", "sleep 60 & sleep 60 & wait")
    eventually((run.path / "job").exists)
    eventually(lambda: run.summary()["wall_s"] > 1.5)
    assert run.summary()["workers"] == 2 and "deadlock" not in parscope("stacks", run.path).stdout


@pytest.mark.timing
@pytest.mark.skipif(not importlib.util.find_spec("torch"), reason="needs PyTorch, such as Debian's python3-torch")
def test_pytorchs_slow_rank_is_found(parscope):
    result = parscope(sys.executable, "-m", "torch.distributed.run", "--rdzv_backend", "c10d", "--rdzv_endpoint",
                      "127.0.0.1:0", "--nproc_per_node", 2, "--monitor_interval", 1,
                      "--redirects", 1, "--tee", 1, "--log_dir", "logs",  # Debian 12's fails without them
                      ROOT / "tests/programs/data_parallel.py", env={"GLOO_SOCKET_IFNAME": "lo"})
    screen = " ".join(result.stderr.split())
    assert "data_parallel.py on 2 ranks" in screen and "MPI" not in screen and "no ranks" not in screen
    assert re.search(r"Rank 0 was blocked for [^,]*(, most)? in \S*backward, while rank 1 ran augment", screen)
    assert (parscope.folder / "data_parallel.py.parscope").exists()
