"""Around the launcher, inside it, from scripts, and from an installation that was moved."""
import shlex
import time

import pytest

from runs import Run, eventually
from toolchains import BUILD, MPICH, OPEN_MPI, OPEN_MPI_5, SERIAL


def test_the_summary_follows_the_output_on_one_screen(any_mpi, build, parscope):
    run = parscope.measure(*any_mpi.launch(2, build("ring.c", any_mpi)))
    assert run.stdout == "ok\n"
    assert len(run.stderr.splitlines()) <= 24
    for words in ("ring on 2 ranks, 1 node", "finished", "launch", "MPI_Init to MPI_Finalize", "MPI_Barrier"):
        assert words in run.stderr
    assert "\x1b" not in run.stderr


@pytest.mark.timing
def test_wall_time_is_its_three_spans_and_agrees_with_time(mpi, build, parscope):
    command = mpi.launch(2, build("ring.c", mpi))
    start = time.monotonic()
    run = parscope.measure(*command)
    elapsed_s = time.monotonic() - start
    summary = run.summary()
    assert summary["wall_s"] == pytest.approx(summary["launch_s"] + summary["mpi_span_s"] + summary["exit_s"], abs=1e-4)
    assert 0.2 <= summary["mpi_span_s"] < summary["wall_s"] <= elapsed_s
    assert summary["launch_s"] > 0 and summary["exit_s"] > 0
    assert (summary["ranks"], summary["nodes"]) == (2, 1)
    assert summary["blocked_s"] >= 0.2 and summary["peak_rss_bytes"] > 1 << 20


@pytest.mark.quick
def test_run_and_its_options_may_be_left_out_and_no_run_is_overwritten(build, parscope):
    for rounds in (1, 2):
        parscope(*MPICH.launch(2, build("ring.c", MPICH), rounds))
    assert len(list(parscope.folder.glob("ring*.parscope"))) == 2
    first = Run(parscope, parscope.folder / "ring.parscope", None)
    assert first.by("function", "mpi")["MPI_Sendrecv_replace"]["calls"] == 4
    newest = parscope("report", "--table", "mpi", "--match", "Sendrecv", "--columns", "calls", "--format", "csv")
    assert newest.stdout.split() == ["calls", "6"]


@pytest.mark.quick
def test_inside_the_launcher_the_ranks_share_one_run_and_one_summary(any_mpi, build, parscope):
    result = parscope.bare(*any_mpi.launch(3, parscope.command, "run", build("ring.c", any_mpi)))
    assert result.stdout == "ok\n"
    assert result.stderr.count("ring on 3 ranks") == 1 and "finished" in result.stderr
    [path] = parscope.folder.glob("*.parscope")
    run = Run(parscope, path, None)
    assert run.by("function", "mpi")["MPI_Sendrecv_replace"]["calls"] == 33
    assert run.summary()["status"] == "finished"


def test_inside_the_launcher_another_jobs_run_is_left_alone(mpi, build, parscope):
    command = mpi.launch(2, parscope.command, "run", "-o", "mine.parscope", build("ring.c", mpi))
    parscope.bare(*command)
    again = parscope.bare(*command)
    assert again.stdout == "ok\n" and "not measuring: mine.parscope already exists" in again.stderr
    assert Run(parscope, parscope.folder / "mine.parscope", None).by("function", "mpi")["MPI_Init"]["calls"] == 2


def test_only_some_ranks_may_be_measured(mpi, build, parscope):
    program = build("ring.c", mpi)
    result = parscope.bare(*mpi.launch(1, program), ":", "-np", 1, parscope.command, "run", "-o", "one", program)
    assert result.stdout == "ok\n"
    rows = Run(parscope, parscope.folder / "one", None).table("mpi", "--by", "rank", "--match", "Sendrecv")
    assert [(row["rank"], row["calls"]) for row in rows] == [(1, 11)]


def test_an_mpi_program_runs_without_a_launcher(mpi, build, parscope):
    run = parscope.measure(build("ring.c", mpi))
    assert run.stdout == "ok\n"
    assert run.summary()["ranks"] == 1
    assert run.by("function", "mpi")["MPI_Sendrecv_replace"]["sent_bytes"] == 6000


def test_a_rank_may_be_started_by_a_script(mpi, build, parscope):
    run = parscope.measure(*mpi.launch(2, "sh", "-c", '"$0"; true', build("ring.c", mpi)))
    assert run.summary()["ranks"] == 2
    assert sorted(row["rank"] for row in run.table("mpi", "--by", "rank", "--match", "MPI_Init")) == [0, 1]


@pytest.mark.quick
@pytest.mark.parametrize("first, second", [(OPEN_MPI, OPEN_MPI), (MPICH, MPICH), (OPEN_MPI, MPICH)],
                         ids=lambda mpi: mpi.name)
def test_a_script_may_start_two_jobs(build, parscope, first, second):
    jobs = [first.launch(2, build("ring.c", first), 1), second.launch(2, build("ring.c", second), 5)]
    run = parscope.measure("sh", "-c", " && ".join(map(shlex.join, jobs)))
    assert run.stdout == "ok\nok\n"
    assert run.by("function", "mpi")["MPI_Sendrecv_replace"]["calls"] == 16
    rows = run.table("mpi", "--by", "rank", "--match", "Sendrecv")
    assert sorted((row["world"], row["rank"], row["calls"]) for row in rows) == [(0, 0, 2), (0, 1, 2), (1, 0, 6),
                                                                                 (1, 1, 6)]


def test_spawned_ranks_are_another_world(build, parscope):
    loopback = {"OMPI_MCA_btl": "self,tcp", "OMPI_MCA_btl_tcp_if_include": "lo"}
    run = parscope.measure(*OPEN_MPI.launch(1, build("spawns.c", OPEN_MPI)), env=loopback)
    rows = run.by("function", "mpi")
    assert (rows["MPI_Send"]["sent_bytes"], rows["MPI_Recv"]["received_bytes"]) == (12, 12)
    assert len({row["world"] for row in run.table("mpi", "--by", "rank", "--match", "MPI_Init")}) == 2
    assert {(row["from_rank"], row["to_rank"]) for row in run.table("messages")} == {(0, None), (None, 0)}


@pytest.mark.quick
def test_each_node_has_its_own_collector(mpi, build, parscope):
    program = build("ring.c", mpi)
    run = parscope.measure(*mpi.launch(1, program), ":", "-np", 2, "env", "PARSCOPE_NODE=other", program)
    assert (run.summary()["ranks"], run.summary()["nodes"], run.summary()["status"]) == (3, 2, "finished")
    assert sorted(row["calls"] for row in run.table("mpi", "--by", "node", "--match", "Sendrecv")) == [11, 22]


def test_a_process_that_changes_its_node_across_exec_is_counted_once(build, parscope):
    run = parscope.measure("env", "PARSCOPE_NODE=second", "env", "PARSCOPE_NODE=third", build("layers.c"))
    [process] = eventually(lambda: [row for row in run.table("processes") if row["exit_code"] == 0])
    assert (process["name"], process["node"]) == ("layers", "third") and len(run.table("processes")) == 1
    assert (run.summary()["ranks"], run.summary()["nodes"]) == (1, 1)


@pytest.mark.parametrize("launcher", [[], OPEN_MPI.launch(2)], ids=["alone", "inside"])
def test_what_would_be_refused_may_be_run_anyway(build, parscope, launcher):
    static = build("says_ok.c", SERIAL, "-static")
    result = parscope.bare(*launcher, parscope.command, "--anyway", static)
    assert set(result.stdout.split()) == {"ok"} and list(parscope.folder.iterdir()) == []
    assert "not measuring" in result.stderr and "statically linked" in result.stderr
    assert parscope("--anyway", "./absent", check=False).returncode == 127


def test_a_parscope_that_outlives_the_run_around_it_makes_its_own(parscope):
    later = f"(until [ -e go ]; do sleep 0.05; done; '{parscope.command}' uname; touch done) > log 2>&1 &"
    parscope.measure("sh", "-c", later)
    (parscope.folder / "go").touch()
    eventually((parscope.folder / "done").exists)
    assert Run(parscope, parscope.folder / "uname.parscope", None).summary()["status"] == "finished"


@pytest.mark.parametrize("any_mpi", [OPEN_MPI, OPEN_MPI_5], indirect=True, ids=lambda mpi: mpi.name)
def test_ranks_are_measured_where_open_mpi_drops_the_environment(any_mpi, build, parscope):
    as_on_another_host = ["env", "-u", "LD_PRELOAD", "-u", "PARSCOPE_RUN"]
    run = parscope.measure(*as_on_another_host, *any_mpi.launch(2, build("ring.c", any_mpi)))
    assert run.by("function", "mpi")["MPI_Init"]["calls"] == 2


def test_open_mpis_own_ways_to_pass_variables_still_work(build, parscope):
    for passing in (["-x", "COLOUR=red"], ["--mca", "mca_base_env_list", "COLOUR=red"]):
        run = parscope.measure(*OPEN_MPI.launch(1, *passing, "sh", "-c", 'echo $COLOUR; exec "$0"',
                                                build("ring.c", OPEN_MPI)))
        assert run.stdout == "red\nok\n"
        assert run.by("function", "mpi")["MPI_Init"]["calls"] == 1


@pytest.mark.quick
@pytest.mark.parametrize("folder", ["elsewhere", "with a space"])
def test_an_installation_works_after_it_is_moved(build, parscope, folder):
    parscope.bare("cmake", "--install", BUILD, "--prefix", parscope.folder / "prefix")
    moved = (parscope.folder / "prefix").rename(parscope.folder / folder)
    parscope.command = parscope.folder / "link"
    parscope.command.symlink_to(moved / "bin/parscope")
    assert str(moved) in parscope.measure("cat", "/proc/self/maps").stdout
    run = parscope.measure(*OPEN_MPI.launch(2, build("ring.c", OPEN_MPI)))
    assert run.by("function", "mpi")["MPI_Barrier"]["calls"] == 2
