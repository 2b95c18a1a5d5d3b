"""Ranks in namespaces of their own, as in a container for each."""
import shutil
import subprocess
from pathlib import Path

import pytest

from cluster import calls_by_rank, lost
from runs import Run, eventually
from toolchains import MPICH, OPEN_MPI, SERIAL

PID = ["--pid", "--fork", "--kill-child"]
CONTAINERS = {
    "user": ["--map-user=61001", "--map-group=61001"],
    "pid": [*PID, "--mount-proc"],
    "pid-without-proc": PID,
    "net": ["--net"],
    "all": ["--map-root-user", *PID, "--mount-proc", "--net"],
}
# The ranks' other ways to each other need ids that both know, or a network.
SHARED_MEMORY = {"UCX_TLS": "self,sysv"}


@pytest.fixture(scope="module", autouse=True)
def namespaces():
    if any(subprocess.run(["unshare", *options, "true"]).returncode for options in CONTAINERS.values()):
        pytest.skip("containers need root, and namespaces of every kind")


def contained(kind, *command):
    return ["unshare", *CONTAINERS[kind], *command]


def start(parscope, where, kind, program, launcher=(MPICH.launcher, "-np", 2), options=()):
    """With parscope around the launcher, between that and the container, or inside both."""
    measure = {where: [parscope.command, "run", "-o", "run", *options]}
    command = [*measure.get("around", []), *launcher, *measure.get("between", []),
               *contained(kind, *measure.get("inside", []), program)]
    return Run(parscope, parscope.folder / "run", parscope.spawn(*command, env=SHARED_MEMORY))


@pytest.mark.timing
@pytest.mark.parametrize("where", ["around", "between", "inside"])
@pytest.mark.parametrize("kind", CONTAINERS)
def test_ranks_in_containers_are_one_job(build, parscope, kind, where):
    run = start(parscope, where, kind, build("ring.c", MPICH)).wait()
    assert (run.returncode, run.stdout) == (0, "ok\n"), run.stderr
    assert run.stderr.count("ring on 2 ranks, 1 node, MPICH") == 1 and ": finished" in run.stderr
    eventually(lambda: lost(run) == {}, 5)
    assert calls_by_rank(run, "Sendrecv") == {0: 11, 1: 11}
    assert run.by("function", "mpi")["MPI_Barrier"]["wait_s"] > 0.1


def test_ranks_in_containers_are_one_job_though_their_launcher_is_hidden(build, parscope):
    run = start(parscope, "inside", "pid", build("ring.c", MPICH), (MPICH.launcher, "-pmi-port", "-np", 2)).wait()
    assert (run.returncode, run.stdout) == (0, "ok\n") and "ring on 2 ranks, 1 node, MPICH" in run.stderr


def test_open_mpis_ranks_in_containers_are_one_job(build, parscope):
    launcher = OPEN_MPI.launch(2, "--mca", "btl", "self,tcp", "--mca", "btl_tcp_if_include", "lo")
    run = start(parscope, "inside", "pid", build("ring.c", OPEN_MPI), launcher).wait()
    assert (run.returncode, run.stdout) == (0, "ok\n") and run.summary()["status"] == "finished"
    assert calls_by_rank(run, "Sendrecv") == {0: 11, 1: 11} and lost(run) == {}


@pytest.mark.parametrize("where, kind", [("around", "pid"), ("inside", "pid"), ("inside", "pid-without-proc")])
def test_a_containers_first_process_has_no_child_and_its_own_figures(build, parscope, where, kind):
    program = build("first_process.c", MPICH)
    run = start(parscope, where, kind, program, launcher=MPICH.launch(1)).wait()
    assert run.stdout == parscope.bare(*contained(kind, program), env=SHARED_MEMORY).stdout == "no children\n"
    computing = run.by("thread", "threads")[1]
    assert computing["name"] == "first_process" and computing["cpus"]


def test_a_trace_in_a_container_wakes_its_collector_and_no_other_process(build, parscope):
    program = build("first_process.c", MPICH)
    run = parscope.measure("strace", "-fqq", "--seccomp-bpf", "-o", "calls", "-e", "trace=kill", "-e", "signal=none",
                           *contained("pid", program), options=["--trace"], env=SHARED_MEMORY)
    assert "SIGURG" not in (parscope.folder / "calls").read_text()
    assert calls_by_rank(run, "Barrier") == {0: 300_000} and "events_dropped" not in lost(run)


def test_ranks_that_all_have_one_id_show_their_own_stacks(build, parscope):
    run = start(parscope, "inside", "pid", build("stalls.c", MPICH))
    eventually(lambda: (run.path / "job").exists() and calls_by_rank(run, "MPI_Barrier") == {0: 5, 1: 5}
               and run.table("now", "--match", "MPI_Recv"))
    stacks = " ".join(parscope("stacks", run.path).stdout.split())
    (parscope.folder / "go").touch()
    assert "Rank 1 MPI_Recv main stalls.c" in stacks and "sleep" in stacks
    assert run.wait().returncode == 0


@pytest.mark.quick
@pytest.mark.parametrize("kind", ["pid", "net", "all"])
def test_the_children_of_a_task_in_a_container_belong_to_its_rank(parscope, kind):
    run = parscope.measure(*MPICH.launch(2, *contained(kind, "sh", "-c", "uname; true")))
    assert sorted(row["rank"] for row in run.table("processes") if row["name"] == "uname") == [0, 1]
    assert "on 2 ranks, 1 node: finished" in run.stderr


def test_a_containers_library_gets_its_names_though_the_host_has_another_there(build, parscope):
    for folder, name in (("lib", "on_host"), ("image", "in_image")):
        (parscope.folder / folder).mkdir()
        library = build("in_library.c", SERIAL, "-shared", "-fPIC", f"-DNAME={name}", name="libwork.so")
        shutil.copy(library, parscope.folder / folder)
    program = build("in_library.c", SERIAL, f"-L{library.parent}", "-lwork")
    run = parscope.measure("unshare", "--mount", "sh", "-c", f"mount --bind image lib && exec {program}",
                           env={"LD_LIBRARY_PATH": str(parscope.folder / "lib")})
    assert run.table("functions")[0]["function"] == "in_image" and "unreadable_binaries" not in lost(run)


def test_parscopes_own_processes_hold_none_of_the_programs_descriptors(parscope):
    """They are looked at as soon as the program runs. Only the summary needs its standard error."""
    with open(parscope.folder / "held", "w") as held:
        result = parscope.bare(*contained("pid", parscope.command, "sh", "-c", "ls -l /proc/[0-9]*/fd"),
                               env={"PMI_RANK": "0", "PMI_SIZE": "1"}, stdin=held, pass_fds=[held.fileno()])
    listings = result.stdout.split("\n\n")
    holders = [Path(listing.split(":")[0]).parent.name for listing in listings if "held" in listing]
    assert len(listings) >= 3 and holders == ["1"]
