"""Waiting and its causes, in programs that measure their own."""
import collections
import time

import pytest

import late_ranks
from runs import Parscope
from toolchains import DEBIAN_MPIS, OPEN_MPI, SERIAL

pytestmark = pytest.mark.timing

KINDS = {
    **dict.fromkeys("receive wildcard nonblocking persistent probe intercommunicator thread chain".split(),
                    "late_sender"),
    **dict.fromkeys("synchronous held".split(), "late_receiver"),
    **dict.fromkeys("barrier allreduce broadcast reduce scan ibarrier fence".split(), "collective"),
}


@pytest.fixture(scope="module", params=[(mpi, log) for mpi in DEBIAN_MPIS for log in ("--trace", "--budget=5000")],
                ids=lambda param: f"{param[0].name}{param[1]}")
def planted(request, build, tmp_path_factory):
    """A run of delays.c, its table `waits`, and what the program says that each kind waited."""
    mpi, log = request.param
    parscope = Parscope(tmp_path_factory.mktemp("delays"))
    run = parscope.measure(*mpi.launch(3, build("delays.c", mpi)), options=[log, "--rate=1000"])
    return run, run.table("waits"), {kind: float(time) for kind, time in map(str.split, run.stdout.splitlines())}


def top_cause(rows):
    causes = collections.Counter()
    for row in rows:
        causes[row["kind"], row["cause_rank"], row["cause_function"]] += row["wait_s"]
    return causes.most_common(1)[0][0]


@pytest.mark.parametrize("kind", KINDS)
def test_a_planted_delay_is_measured_and_blamed(planted, kind):
    _, waits, truth = planted
    rows = [row for row in waits if row["caller"] == f"wait_{kind}"]
    assert sum(row["wait_s"] for row in rows) == pytest.approx(truth[kind], rel=0.05)
    assert top_cause(rows) == (KINDS[kind], 0, f"slow_{kind}")


def test_the_polls_of_a_loop_are_waiting(planted):
    run, waits, truth = planted
    [polls] = run.table("sites", "--match", "MPI_Test$")
    assert 0.5 * truth["polling_cpu"] < polls["time_s"] < 1.05 * truth["polling"]
    assert polls["wait_s"] == pytest.approx(min(polls["time_s"], truth["polling"]), rel=0.1)
    assert top_cause(row for row in waits if row["caller"] == "wait_polling") == ("late_sender", 0, "slow_polling")


def test_a_chain_is_blamed_on_its_start(planted):
    _, waits, _ = planted
    assert top_cause(row for row in waits if row["caller"] == "end_of_chain") == ("late_sender", 0, "slow_chain")


def test_the_critical_path_is_as_long_as_the_run_and_lies_on_the_late_rank(planted):
    run, _, _ = planted
    path = run.table("critical-path")
    assert sum(row["time_s"] for row in path) == pytest.approx(run.summary()["mpi_span_s"], rel=1e-3)
    assert sum(row["share"] for row in path if row["rank"] == 0) > 0.75


@pytest.mark.parametrize("between, rank", [("sleep", 0), ("work", 1)])
def test_the_critical_path_leaves_a_loop_of_polls_only_if_that_sleeps(build, parscope, between, rank):
    run = parscope.measure(*OPEN_MPI.launch(2, build("slow_polls.c", OPEN_MPI), between),
                           env={"OMPI_MCA_mpi_yield_when_idle": "0"})
    assert sum(row["share"] for row in run.table("critical-path") if row["rank"] == rank) > 0.75


def test_single_calls_are_listed_with_the_end_of_their_waiting(planted):
    run, _, truth = planted
    calls = run.table("events", "--match", "wait_receive")
    assert [(call["function"], call["peer"], call["size_bytes"]) for call in calls] == [("MPI_Recv", 0, 8)] * 5
    assert sum(call["wait_end_s"] - call["start_s"] for call in calls) == pytest.approx(truth["receive"], rel=0.05)
    assert all(call["start_s"] <= call["wait_end_s"] <= call["end_s"] for call in calls)


def test_the_parts_of_a_run_add_up_to_the_whole(planted):
    run, _, _ = planted
    middle = str(round(run.summary()["wall_s"] / 2, 1))
    first, second = (run.table("summary", option, middle)[0] for option in ("--to", "--from"))
    for column in ("wall_s", "compute_s", "mpi_s", "wait_s"):
        assert 0 < first[column] < run.summary()[column]
        assert first[column] + second[column] == pytest.approx(run.summary()[column], rel=0.03)
    early, late = ({row["caller"] for row in run.table("waits", option, middle)} for option in ("--to", "--from"))
    assert "wait_receive" in early - late and "wait_chain" in late - early
    assert sum(row["mpi_s"] for row in run.table("activity")) == pytest.approx(run.summary()["mpi_s"], rel=0.01)


def halo_waits(run):
    return [row for row in run.table("waits") if row["function"] == "MPI_Waitall"]


@pytest.mark.parametrize("ranks, steps, every, microseconds", [(2, 200_000, 5000, 30_000), (2, 200_000, 1, 10),
                                                               (12, 50_000, 1000, 80_000)],
                         ids=["few-long", "many-short", "12-ranks"])
def test_a_log_a_hundred_times_over_its_budget_gives_the_waiting(build, parscope, ranks, steps, every, microseconds):
    # Most of such a log is of the first milliseconds, in which unbound ranks may still share a CPU.
    bound = {"OMPI_MCA_hwloc_base_binding_policy": "hwthread"} if ranks == 2 else {}
    run = parscope.measure(*OPEN_MPI.launch(ranks, build("halo.c", OPEN_MPI), steps, every, microseconds),
                           options=["--budget", steps * 6 // 100], env=bound)
    waits = halo_waits(run)
    assert sum(row["wait_s"] for row in waits) == pytest.approx(float(run.stdout), rel=0.1)
    assert top_cause(waits) == ("late_sender", 1, "refine")
    assert all(row["estimated"] for row in waits) and "~" in run.stderr


@pytest.mark.parametrize("offset", [0.003, -40])
def test_a_node_whose_clock_is_wrong_and_drifts_is_aligned(mpi, build, parscope, offset):
    program = [build("halo.c", mpi), 20_000, 10, 400]
    clock = build("false_clock.c", SERIAL, "-shared", "-fPIC")
    skewed = ["sh", "-c", f'LD_PRELOAD="$LD_PRELOAD:{clock}" exec "$@"', "sh", "env", "PARSCOPE_NODE=~skewed",
              "PARSCOPE_CLOCK=system", f"FALSE_CLOCK={time.time()} {offset} 1.0002", *program]
    run = parscope.measure(*mpi.launch(1, *program), ":", "-np", 1, *skewed, options=["--trace"])
    [fit] = [row for row in run.table("clocks") if row["bounds"] and row["offset_s"]]
    sign = -1 if fit["node"] == "~skewed" else 1
    assert sign * fit["offset_s"] == pytest.approx(offset, abs=0.002)
    assert sign * fit["drift_ppm"] == pytest.approx(200, abs=20)
    assert 0 < fit["uncertainty_s"] < 1e-4
    assert "messages_before_sent" not in run.by("name", "losses")
    assert sum(row["wait_s"] for row in halo_waits(run)) == pytest.approx(float(run.stdout), rel=0.05)
    summary = run.summary()
    assert summary["launch_s"] + summary["mpi_span_s"] + summary["exit_s"] == pytest.approx(summary["wall_s"])


def test_tcp_within_a_node_is_found(build, parscope):
    program = OPEN_MPI.launch(2, build("halo.c", OPEN_MPI), 60_000, 10**9, 0)
    by_tcp = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
    assert "tcp" in {row["rule"] for row in parscope.measure(*program, env=by_tcp).table("findings")}
    assert "tcp" not in {row["rule"] for row in parscope.measure(*program).table("findings")}


def test_two_ranks_on_one_cpu_are_found(build, parscope):
    run = parscope.measure(*OPEN_MPI.launch(2, "taskset", "-c", 0, build("halo.c", OPEN_MPI), 30_000, 10**9, 0))
    assert {"shared_core", "too_many_threads"} & {row["rule"] for row in run.table("findings")}


@pytest.mark.parametrize("late, log", [(0, "traced"), (1, "thinned"), (1, "traced"), (0, "thinned")])
def test_whatever_a_late_rank_holds_up_is_waiting_and_nothing_else_is(mpi, build, parscope, late, log):
    """late_ranks.py runs the whole matrix. Here each late rank has two of the sizes traced, and the others thinned."""
    sizes = "tm" if (late == 0) == (log == "traced") else "sl"
    cells = late_ranks.measure(parscope, mpi, build("late_rank.c", mpi), log, 2, late, 15, sizes)
    on_time = [cell for cell in late_ranks.undisturbed(cells) if cell.rank != late]
    assert len(on_time) >= 60 and sum(cell.waited > 0 for cell in on_time) >= 30
    assert not late_ranks.wrong(cells)
