"""Jobs on several hosts, under each MPI's own launcher. After each test nothing may be left on any host."""
import shlex
import shutil
import signal
import time

import pytest

from cluster import (Cluster, OnCluster, build_for_hosts, calls_by_rank, expect_whole_ring, lost, nodes_by_rank,
                     until_stalled)
from runs import eventually
from toolchains import MPICH, MPICH_5, OPEN_MPI, OPEN_MPI_5, SERIAL

build = build_for_hosts


def named(value):
    return getattr(value, "name", value)


def with_each(*mpis):
    return pytest.mark.parametrize("any_mpi", mpis, indirect=True, ids=named)


@pytest.fixture(scope="module")
def cluster():
    hosts = Cluster()
    try:
        for name in ("login", "n1", "n2"):
            hosts.boot(name)
        yield hosts
    finally:
        hosts.close()


@pytest.fixture
def parscope(cluster):
    command = OnCluster(cluster)
    yield command
    command.end_what_still_runs()
    cluster.expect_nothing_left()


def launch(mpi, hosts, *command):
    """A rank on each of these hosts."""
    slots = ",".join(f"{host}:{hosts.count(host)}" for host in dict.fromkeys(hosts))
    return [mpi.launcher, "-host", slots, "-np", len(hosts), *command]


def launcher_of(run):
    return min((row for row in run.table("processes") if row["node"] == "login"), key=lambda row: row["pid"])


@pytest.mark.timing
def test_around_the_launcher_every_host_is_measured(any_mpi, build, parscope):
    run = parscope.measure(*launch(any_mpi, ["login", "n1", "n1", "n2"], build("ring.c", any_mpi)))
    assert run.stdout == "ok\n" and "ring on 4 ranks, 3 nodes" in run.stderr
    expect_whole_ring(run, ["login", "n1", "n1", "n2"])
    # Rank 0 sleeps for 0.2 s before the barrier.
    waits = [row for row in run.table("waits", "--match", "MPI_Barrier") if row["cause_rank"] == 0]
    assert sorted(row["rank"] for row in waits if row["wait_s"] > 0.1) == [1, 2, 3]


@pytest.mark.quick
def test_inside_the_launcher_the_hosts_share_one_run_and_one_summary(any_mpi, build, parscope):
    result = parscope.bare(*launch(any_mpi, ["n1", "n2", "n2"], parscope.command, "run", build("ring.c", any_mpi)))
    assert result.stdout == "ok\n" and result.stderr.count("ring on 3 ranks, 2 nodes") == 1
    assert ": finished" in result.stderr and parscope.runs() == ["ring.parscope"]
    expect_whole_ring(parscope.run_named("ring.parscope"), ["n1", "n2", "n2"])


@pytest.mark.timing
def test_a_host_whose_clocks_are_wrong_is_aligned(mpi, build, parscope):
    """Every host's monotonic clock has its own origin. This one's wall clock is 40 s ahead too."""
    clock = build("false_clock.c", SERIAL, "-shared", "-fPIC")
    wrong = f'[ $(hostname) = n1 ] || export LD_PRELOAD={clock} FALSE_CLOCK="{time.time()} 40 1"; exec "$@"'
    ring = [parscope.command, "run", "-o", "run", build("ring.c", mpi), 200]
    parscope.bare(*launch(mpi, ["n1", "n2"], "env", "PARSCOPE_CLOCK=system", "sh", "-c", wrong, "sh", *ring))
    run = parscope.run_named("run")
    offsets = {row["node"]: row["offset_s"] for row in run.table("clocks")}
    assert offsets["n1"] - offsets["n2"] == pytest.approx(40, abs=0.02)
    waits = [row for row in run.table("waits", "--ranks", 1) if row["function"] == "MPI_Barrier"]
    [barrier] = run.table("mpi", "--match", "MPI_Barrier", "--ranks", 1)
    assert 0.1 < sum(row["wait_s"] for row in waits if row["cause_rank"] == 0) <= barrier["time_s"] + 1e-6
    assert lost(run) == {}


def test_stacks_explains_a_deadlock_between_hosts(mpi, build, parscope):
    run = parscope.start(*launch(mpi, ["n1", "n2"], build("deadlock.c", mpi)))
    eventually(lambda: (run.path / "job").exists() and [row["for_s"] > 0.6 for row in run.table("now")] == [True] * 2)
    words = " ".join(parscope("stacks", run.path).stdout.split())
    assert "deadlock: rank 0 waits for rank 1, which waits for rank 0." in words
    assert "Ranks 0-1 MPI_Recv exchange deadlock.c:10 solve deadlock.c:16 main" in words and "missing" not in words
    parscope.signal(launcher_of(run), signal.SIGTERM)
    assert "deadlock" in run.wait().stderr and run.summary()["status"] in ("killed", "failed")


@with_each(OPEN_MPI, MPICH, OPEN_MPI_5)
def test_a_host_without_the_installation_runs_its_ranks_unmeasured(any_mpi, build, cluster, parscope):
    shutil.copy(build("ring.c", any_mpi), parscope.folder)
    parscope.bare("mount", "-t", "tmpfs", "none", cluster.prefix, host="n2")
    try:
        run = parscope.measure(*launch(any_mpi, ["n1", "n2"], "ring" if "open" in any_mpi.name else "./ring"))
    finally:
        parscope.bare("umount", cluster.prefix, host="n2")
    assert run.stdout == "ok\n" and "finished" in run.stderr and "Not measured: ranks" in run.stderr
    assert calls_by_rank(run, "Sendrecv") == {0: 11} and lost(run)["missing_ranks"] == 1


def test_a_host_without_the_runs_folder_runs_its_ranks_unmeasured(build, parscope):
    run = parscope.run_named("local/run")
    run.path.parent.mkdir()
    parscope.bare("mount", "-t", "tmpfs", "none", run.path.parent, host="n2")
    result = parscope("-o", run.path, *launch(MPICH, ["n1", "n2"], build("ring.c", MPICH)))
    parscope.bare("umount", run.path.parent, host="n2")
    assert result.stdout == "ok\n" and "Not measured: ranks" in result.stderr
    assert calls_by_rank(run, "Sendrecv") == {0: 11}


@with_each(OPEN_MPI, OPEN_MPI_5)
def test_open_mpi_gives_a_far_rank_what_it_would_without_parscope(any_mpi, build, parscope):
    tools = parscope.folder / "it's $here"
    tools.mkdir()
    (tools / "show").write_text('#!/bin/bash\nprintf "[%s]" "$@" "$COLOUR"; greet; cat; grep -c libtool /proc/$$/maps')
    (tools / "show").chmod(0o755)
    tool = build("slow_disk.c", SERIAL, "-shared", "-fPIC", name="libtool.so")
    command = launch(any_mpi, ["n1"], "-x", f"LD_PRELOAD={tool}", "-x", "COLOUR=red", "-x", "BASH_FUNC_greet%%",
                     "--wdir", tools, "show", "", "a b", "$HOME", "*")
    options = {"input": "input\n", "env": {"BASH_FUNC_greet%%": "() { echo hello; }"}}
    run = parscope.measure(*command, **options)
    assert run.stdout == parscope.bare(*command, **options).stdout
    assert run.stdout.startswith("[][a b][$HOME][*][red]hello\ninput\n")
    assert nodes_by_rank(run) == {0: "n1"}


@with_each(OPEN_MPI, OPEN_MPI_5)
def test_open_mpi_finds_an_installation_whatever_its_name(any_mpi, build, cluster, parscope):
    parscope.command = shutil.copytree(cluster.prefix, parscope.folder / "it's $here") / "bin/parscope"
    expect_whole_ring(parscope.measure(*launch(any_mpi, ["n1", "n2"], build("ring.c", any_mpi))), ["n1", "n2"])


@pytest.mark.parametrize("inside", [False, True], ids=["around", "inside"])
def test_several_programs_make_one_run(mpi, build, parscope, inside):
    measure = [parscope.command, "run"]
    ocean, air = ([*measure * inside, build("ring.c", mpi, name=name)] for name in ("ocean", "air"))
    result = parscope.bare(*measure * (not inside), mpi.launcher, "-host", "n1:1,n2:2", "-np", 1, *ocean,
                           ":", *["-host", "n2:2"] * (mpi is OPEN_MPI), "-np", 2, *air)
    [name] = parscope.runs()
    run = parscope.run_named(name)
    assert result.stderr.count("on 3 ranks, 2 nodes") == 1
    expect_whole_ring(run, ["n1", "n2", "n2"])
    assert {row["rank"]: row["name"] for row in run.table("processes") if row["rank"] is not None} == {
        0: "ocean", 1: "air", 2: "air"}


def test_one_host_of_two_may_be_measured(mpi, build, parscope):
    only_on_n1 = f'[ $(hostname) = n1 ] && exec {parscope.command} run "$0"; exec "$0"'
    result = parscope.bare(*launch(mpi, ["n1", "n1", "n2"], "sh", "-c", only_on_n1, build("ring.c", mpi)))
    run = parscope.run_named("ring.parscope")
    assert "finished" in result.stderr and "Not measured: ranks" in result.stderr
    assert calls_by_rank(run, "Sendrecv") == {0: 11, 1: 11} and lost(run)["missing_ranks"] == 1


@with_each(OPEN_MPI, OPEN_MPI_5, MPICH_5)
def test_a_rank_that_is_spawned_on_another_host_is_measured(any_mpi, build, parscope):
    run = parscope.measure(any_mpi.launcher, "-host", "n1:1,n2:1", "-np", 1, build("spawns.c", any_mpi))
    rows = run.table("mpi", "--by", "node", "--match", "MPI_Send|MPI_Recv")
    assert sorted((row["node"], row["function"], row["calls"]) for row in rows) == [("n1", "MPI_Send", 1),
                                                                                    ("n2", "MPI_Recv", 1)]
    assert {row["world"] for row in run.table("mpi", "--by", "rank")} == {0, 1}


@pytest.mark.parametrize("mpi, users", [(MPICH, ("first", "first")), (OPEN_MPI, ("first", "second"))],
                         ids=["one-user", "two-users"])
def test_two_jobs_on_the_same_hosts_keep_apart(mpi, build, cluster, parscope, users):
    """The first job waits while the second comes and goes. Neither is root's."""
    program = cluster.share(build("stalls.c", mpi))
    waiting = parscope.start(*launch(mpi, ["n1", "n2"], program), user=users[0])
    until_stalled(waiting)
    inside = [parscope.command, "run", cluster.share(build("ring.c", mpi))]
    assert parscope.bare(*launch(mpi, ["n1", "n2"], *inside), user=users[1]).stdout == "ok\n"
    expect_whole_ring(parscope.run_named("ring.parscope"), ["n1", "n2"])
    asked = parscope("stacks", waiting.path, user=users[1], check=False)
    assert ("MPI_Recv from rank 0, tag 42" in asked.stdout) == (users[0] == users[1])
    assert ("Permission denied" in asked.stderr) == (users[0] != users[1])
    (parscope.folder / "go").touch()
    assert waiting.wait().returncode == 0 and lost(waiting) == {}
    assert calls_by_rank(waiting, "MPI_Barrier") == {0: 5, 1: 5} and calls_by_rank(waiting, "Sendrecv") == {}
    assert len({file.stat().st_uid for file in waiting.path.iterdir()} - {0}) == 1


def test_a_host_that_is_lost_keeps_what_it_had_stored(mpi, build, cluster, parscope):
    run = parscope.start(*launch(mpi, ["n1", "n2"], build("stalls.c", mpi)))
    until_stalled(run)
    cluster.lose("n2")
    cluster.boot("n2")
    parscope.signal(launcher_of(run), signal.SIGKILL)  # which would wait for that host for ever
    assert run.wait().returncode != 0 and "Not measured" in run.stderr
    assert run.summary()["status"] in ("failed", "killed") and lost(run)["silent_nodes"] == 1
    assert calls_by_rank(run, "MPI_Barrier") == {0: 5, 1: 5}
    assert "Rank 1: in MPI_Recv from rank 0, tag 42" in run.stderr


@pytest.mark.parametrize("any_mpi, first", [(OPEN_MPI, "login"), (OPEN_MPI, "n1"), (MPICH, "login"), (OPEN_MPI_5, "n1"),
                                            (MPICH_5, "n1")], indirect=["any_mpi"], ids=named)
def test_inside_the_launcher_there_is_a_summary_though_rank_0_is_killed(any_mpi, build, parscope, first):
    run = parscope.run_named("run")
    run.process = parscope.spawn(*launch(any_mpi, [first, "n2"], parscope.command, "run", "-o", run.path,
                                         build("stalls.c", any_mpi)))
    parscope.signal(until_stalled(run)[0], signal.SIGKILL)
    assert run.wait().returncode != 0
    assert run.stderr.count("stalls on 2 ranks, 2 nodes") == 1
    # Under Open MPI 5 the other rank may fail at the same moment, as its connection closes.
    assert "killed, rank 0 died" in run.stderr or (any_mpi is OPEN_MPI_5 and "failed, rank 1" in run.stderr)
    assert "Rank 1: in MPI_Recv from rank 0, tag 42" in run.stderr


def test_a_script_may_start_jobs_on_the_same_hosts_one_after_another(mpi, build, parscope):
    jobs = [shlex.join(map(str, launch(mpi, ["n1", "n2"], build("ring.c", mpi), rounds))) for rounds in (1, 5)]
    run = parscope.measure("sh", "-c", " && ".join(jobs))
    rows = run.table("mpi", "--by", "rank", "--match", "Sendrecv")
    assert sorted((row["world"], row["rank"], row["calls"]) for row in rows) == [(0, 0, 2), (0, 1, 2), (1, 0, 6),
                                                                                 (1, 1, 6)]
    assert run.summary()["nodes"] == 2 and lost(run) == {}
