"""Jobs under a real Slurm with two nodes. After each test nothing may be left on any host."""
import os
import re
import shlex

import pytest

from cluster import OnCluster, build_for_hosts, calls_by_rank, expect_whole_ring, lost, nodes_by_rank, until_stalled
from regions import flags, while_running
from runs import eventually
from slurm import Slurm
from toolchains import BUILD, MPICH, OPEN_MPI, OPEN_MPI_5, ROOT, SERIAL

TWO_NODES = ["n1", "n2"]
NETWORK = ["UCX_TLS=self,tcp", "UCX_NET_DEVICES=eth0", "UCX_LOG_LEVEL=fatal"]

build = build_for_hosts


@pytest.fixture(scope="module")
def slurm():
    cluster = Slurm()
    try:
        cluster.start()
        yield cluster
    finally:
        cluster.close()


class OnSlurm(OnCluster):
    def __init__(self, cluster):
        super().__init__(cluster)
        self.environment["PATH"] = f"{self.command.parent}:{self.environment['PATH']}"
        del self.environment["HYDRA_LAUNCHER"], self.environment["HYDRA_LAUNCHER_EXEC"]
        self.jobs = []

    def submit(self, script, *options, **popen):
        """Gives the job's number. It has two nodes unless the options say otherwise."""
        self.jobs.append(self.bare("sbatch", "--parsable", "-N2", *options, input=f"#!/bin/bash\n{script}\n",
                                   **popen).stdout.strip())
        return self.jobs[-1]

    def has_ended(self, job):
        return not self.cluster.ask("squeue", "--noheader", "--jobs", job)

    def output_of(self, job, within_s=60):
        """Waits for the job's end."""
        eventually(lambda: self.has_ended(job), within_s)
        return "".join(file.read_text() for file in sorted(self.folder.glob(f"slurm-{job}*.out")))

    def end_what_still_runs(self):
        for job in self.jobs:
            self.cluster.ask("scancel", job)
        super().end_what_still_runs()


@pytest.fixture
def parscope(slurm):
    command = OnSlurm(slurm)
    yield command
    slurm.set_task_prolog("")
    command.end_what_still_runs()
    slurm.expect_nothing_left()


@pytest.fixture(scope="module", autouse=True)
def overdue(build, slurm):
    """A job that has told its progress and whose time is then up. Slurm takes up to 30 s to see that, so the job has a
    node to itself, and the last test looks at it."""
    parscope = OnSlurm(slurm)
    slurm.busy.add("n3")
    job = parscope.submit(f"parscope -o run srun sh -c '{build('annotated.c', SERIAL, *flags())} steps; sleep 100'",
                          "-N1", "--partition=apart", "--time=10")
    run = parscope.run_named("run")
    [row] = eventually(lambda: [row for row in while_running(run, "progress") if row["limit_s"]])
    slurm.ask("scontrol", "update", f"JobId={job}", "EndTime=now")
    return job, run, row


def srun(mpi, *words):
    return ["srun", "--mpi=" + ("pmix" if "open" in mpi.name else "pmi2"), *map(str, words)]


def line(words):
    return shlex.join(map(str, words))


def test_a_sweep_keeps_to_its_job_and_is_listed_under_it(build, parscope):
    trial = line(srun(MPICH, "--export=NONE", "-n", "{ranks}", build("paced.c", MPICH), 1, 1, 0))
    job = parscope.submit(f"parscope sweep --ranks 2,4 --set MODE=swept --repeats 1 -o trials -- {trial}", "-N1", "-n2",
                          "--account=physics")
    output = parscope.output_of(job)
    assert "in this job's 2 cores" in output and "too large" in output and "Advised" in output, output
    assert "rank 1 of 2: threads unset, mode swept" in (parscope.folder / "trials/r2-MODE=swept.out").read_text()
    rows = parscope("list", "-f", "csv", "--columns", "job,user,account,program,ranks").stdout.splitlines()
    assert rows[1:] == [f"{job},root,physics,paced,2"]


def test_srun_spreads_an_analysis_over_nodes(parscope):
    parscope.bare(BUILD / "tests/make_up_solver", "long.parscope", 4, 2, 33_000, 10, 1)
    analysed = parscope.bare("srun", "-N2", "-n2", "parscope", "analyze").stdout
    assert "in 2 time slices, on 2 of 2 processes.\n" in analysed
    assert "analysed before" in parscope("analyze").stdout


def test_around_srun(any_mpi, build, parscope):
    result = parscope(*srun(any_mpi, "-N2", "-n3", build("ring.c", any_mpi)))
    assert result.stdout == "ok\n" and "ring on 3 ranks, 2 nodes" in result.stderr
    expect_whole_ring(parscope.run_named("ring.parscope"), ["n1", "n1", "n2"])


def test_slurm_takes_the_advised_request_and_gives_the_same_ranks(build, parscope):
    ring = line(srun(MPICH, build("ring.c", MPICH)))
    output = parscope.output_of(parscope.submit(f"parscope -o first {ring}", "-n3", "-c4"))
    request = parscope.run_named("first").by("resource", "request")
    assert "Next time: " in output and request["cores"]["advised"] == 3 < request["cores"]["had"] <= 12
    options = f"{request['cores']['option']} {request['time']['option']}".replace("--threads-per-core=1", "")
    parscope.output_of(parscope.submit(f"parscope -o second {ring}", *options.split()))
    expect_whole_ring(parscope.run_named("second"), ["n1", "n1", "n2"])


def test_inside_srun_for_a_user_who_is_not_root(mpi, build, slurm, parscope):
    program = slurm.share(build("ring.c", mpi))
    result = parscope.bare(*srun(mpi, "-N2", "-n3", "parscope", "run", program), user="first")
    assert result.stdout == "ok\n" and result.stderr.count("ring on 3 ranks, 2 nodes") == 1
    assert ": finished" in result.stderr and parscope.runs() == ["ring.parscope"]
    expect_whole_ring(parscope.run_named("ring.parscope"), ["n1", "n1", "n2"])


@pytest.mark.parametrize("inside", [False, True], ids=["around", "inside"])
def test_a_step_leaves_slurm_nothing_of_parscope_to_kill(parscope, inside):
    """Even where a task leaves a child of its own. An epilog sees what is alive when the task has ended."""
    epilog = parscope.folder / "epilog"
    epilog.write_text(f"#!/bin/sh\ncat /proc/[0-9]*/cmdline >> {parscope.folder}/alive\nexit 0\n")
    epilog.chmod(0o755)
    os.mkfifo(parscope.folder / "never")
    measure = ["parscope", "run", "-o", "run"]
    parscope.bare(*measure * (not inside), "srun", "-N2", f"--task-epilog={epilog}", *measure * inside,
                  "sh", "-c", "(exec <&- >&- 2>&-; read _ < never) &")
    alive = (parscope.folder / "alive").read_text().split("\0")
    assert alive.count("slurmd") == 2 and "parscope" not in alive
    run = parscope.run_named("run")
    assert nodes_by_rank(run) == dict(enumerate(TWO_NODES)) and run.summary()["status"] == "finished"
    assert lost(run) == {"unseen_mpi": 2}


@pytest.mark.parametrize("export", [["--export=NONE"], ["--export", "COLOUR"], ["--export=ALL,LD_PRELOAD=libm.so.6"]],
                         ids=["none", "one", "preload"])
def test_srun_may_be_told_to_drop_the_environment(parscope, export):
    command = ["srun", "-N2", *export, "/bin/sh", "-c", 'echo "$COLOUR $SIZE $LD_PRELOAD $PARSCOPE_HIDDEN"']
    run = parscope.measure(*command, env={"COLOUR": "red", "SIZE": "big"})
    assert run.stdout == parscope.bare(*command, env={"COLOUR": "red", "SIZE": "big"}).stdout
    assert nodes_by_rank(run) == dict(enumerate(TWO_NODES))


def test_a_task_that_is_given_no_environment_sees_nothing_of_parscopes(parscope):
    run = parscope.measure("srun", "--export=NONE", "/usr/bin/env")
    names = {line.partition("=")[0] for line in run.stdout.splitlines()}
    assert {name for name in names if not name.startswith(("SLURM", "SRUN"))} == {
        name for line in parscope.bare("srun", "--export=NONE", "/usr/bin/env").stdout.splitlines()
        if not (name := line.partition("=")[0]).startswith(("SLURM", "SRUN"))}
    assert len(nodes_by_rank(run)) == 1


def test_a_scripts_own_preload_reaches_tasks_that_are_measured(parscope):
    run = parscope.measure("sh", "-c", "LD_PRELOAD=libm.so.6 srun -N2 printenv LD_PRELOAD")
    assert run.stdout == "libm.so.6\n" * 2 and nodes_by_rank(run) == dict(enumerate(TWO_NODES))


def test_a_scripts_srun_may_add_a_preload(parscope):
    run = parscope.measure("sh", "-c", "srun --export=ALL,LD_PRELOAD=libm.so.6 printenv LD_PRELOAD")
    assert run.stdout == "libm.so.6\n" and lost(run)["missed_environment"] == 1


def test_a_batch_job_that_was_given_no_environment(build, parscope):
    ring = ["/usr/bin/env", *NETWORK, build("ring.c", MPICH)]
    job = parscope.submit(f"{parscope.command} -o around {line(srun(MPICH, *ring))}\n"
                          f"{line(srun(MPICH, parscope.command, '-o', 'inside', *ring))}", "--export=NONE")
    assert parscope.output_of(job).count("on 2 ranks, 2 nodes") == 2
    for name in ("around", "inside"):
        expect_whole_ring(parscope.run_named(name), TWO_NODES)


def test_ranks_that_a_scripts_srun_hides_are_named_as_missing(parscope):
    run = parscope.measure("sh", "-c", "srun -N2 --export=NONE /bin/true")
    assert "unseen_ranks" in lost(run) and "Not measured: the ranks" in run.stderr


@pytest.mark.parametrize("any_mpi", [OPEN_MPI, MPICH, OPEN_MPI_5], indirect=True, ids=lambda mpi: mpi.name)
def test_an_mpis_own_launcher_in_a_batch_job(any_mpi, build, parscope):
    job = parscope.submit(f"parscope {line(any_mpi.launch(2, build('ring.c', any_mpi)))}")
    assert "ring on 2 ranks, 2 nodes" in parscope.output_of(job)
    expect_whole_ring(parscope.run_named("ring.parscope"), TWO_NODES)


def test_the_daemons_that_mpirun_has_srun_start_are_no_ranks(parscope):
    assert "uname on 2 ranks, 2 nodes: finished" in parscope.output_of(parscope.submit("parscope mpirun.mpich uname"))


def test_several_programs_in_one_step(build, parscope):
    ocean, air = (build("ring.c", MPICH, name=name) for name in ("ocean", "air"))
    (parscope.folder / "programs").write_text(f"0 parscope {ocean}\n1 parscope {air}\n")
    parscope.bare(*srun(MPICH, "-N2", "--multi-prog", "programs"))
    [name] = parscope.runs()
    expect_whole_ring(parscope.run_named(name), TWO_NODES)


@pytest.mark.timing
def test_the_summary_of_a_brief_step_waits_for_a_task_that_starts_late(parscope):
    result = parscope.bare("srun", "-N2", "sh", "-c", "sleep 0.$((3 * SLURM_PROCID)); exec parscope true")
    assert "true on 2 ranks, 2 nodes: finished" in result.stderr


def test_sbatch_itself_is_measured_only_if_it_waits(parscope):
    submission = ["sbatch", "-N2", "--wrap", "srun true"]
    held = parscope(*submission, "--hold", "--parsable")
    parscope.bare("scancel", int(held.stdout))
    assert "not measuring" in held.stderr and "in its script" in held.stderr and parscope.runs() == []
    assert nodes_by_rank(parscope.measure(*submission, "--wait")) == dict(enumerate(TWO_NODES))


@pytest.mark.parametrize("folder", ["", "runs/of/today"], ids=["here", "named"])
def test_the_tasks_of_an_array_and_their_steps_have_a_run_each(parscope, folder):
    job = parscope.submit("parscope srun echo $SLURM_ARRAY_TASK_ID; srun parscope echo $SLURM_ARRAY_TASK_ID",
                          "--array=7-9", env={"PARSCOPE_RUNS": folder})
    assert parscope.output_of(job).count("echo on 2 ranks, 2 nodes: finished") == 6
    runs = {path.name: parscope.run_named(path).summary() for path in (parscope.folder / folder).glob("*.parscope")}
    assert sorted((run["command"], run["ranks"]) for run in runs.values()) == [
        (f"{start}echo {task}", 2) for start in ("", "srun ") for task in (7, 8, 9)]
    if folder:
        assert set(runs) == {f"{job}_{task}{step}-echo.parscope" for task in (7, 8, 9) for step in ("", ".1")}
        assert "echo on 2 ranks" in parscope("report", env={"PARSCOPE_RUNS": folder}).stdout


def test_steps_one_after_another_are_worlds_of_one_run(build, parscope):
    steps = "; ".join(line(srun(MPICH, build("ring.c", MPICH), rounds)) for rounds in (1, 5, 9))
    parscope.output_of(parscope.submit(f"parscope -o run sh -c {shlex.quote(steps)}"))
    run = parscope.run_named("run")
    assert sorted((row["world"], row["rank"], row["calls"]) for row in run.table("mpi", "--by", "rank", "--match",
                                                                                 "Sendrecv")) == [
        (world, rank, calls) for world, calls in enumerate((2, 6, 10)) for rank in (0, 1)]
    assert (run.summary()["status"], run.summary()["nodes"], lost(run)) == ("finished", 2, {})


def test_a_step_is_still_measured_when_one_beside_it_has_ended(build, parscope):
    """The first step starts the first collector on n2, and Slurm ends all that a step has started."""
    first = "srun --overlap sh -c 'touch begun; until [ -e leave ]; do sleep 0.1; done'"
    second = line(srun(MPICH, "--overlap", build("stalls.c", MPICH)))
    script = f"({first}; touch left) & until [ -e begun ]; do sleep 0.1; done; sleep 0.3; {second}; wait"
    job = parscope.submit(f"parscope -o run sh -c {shlex.quote(script)}")
    run = parscope.run_named("run")
    until_stalled(run)
    (parscope.folder / "leave").touch()
    eventually((parscope.folder / "left").exists)
    stacks = " ".join(parscope("stacks", run.path).stdout.split())
    assert "Rank 1 MPI_Recv main stalls.c" in stacks and "missing" not in stacks
    (parscope.folder / "go").touch()
    assert "stalls on 2 ranks, 2 nodes" in parscope.output_of(job)
    assert calls_by_rank(run, "MPI_Finalize") == {0: 1, 1: 1} and lost(run) == {}


def test_a_job_that_a_measured_one_submits_is_no_part_of_its_run(parscope):
    script = "sbatch -N1 --wrap 'id; parscope uname; touch done'; until [ -e done ]; do sleep 0.1; done"
    parscope.output_of(parscope.submit(f"parscope -o first sh -c {shlex.quote(script)}", "-N1"))
    assert parscope.runs() == ["first", "uname.parscope"]
    assert {row["name"] for row in parscope.run_named("first").table("processes")} == {"sh", "sbatch", "sleep"}


def test_jobs_that_are_cancelled_show_where_they_stood(build, slurm, parscope):
    """Both at once, since it may take 10 s of silence until a job counts as killed."""
    program = build("stalls.c", OPEN_MPI)
    jobs = {"around": parscope.submit(f"parscope -o around {line(srun(OPEN_MPI, program))}"),
            "inside": parscope.submit(line(srun(OPEN_MPI, "parscope", "-o", "inside", program)))}
    for name, job in jobs.items():
        until_stalled(parscope.run_named(name))
        slurm.ask("scancel", job)
    for name, job in jobs.items():
        assert "CANCELLED" in parscope.output_of(job)
        expect_killed_while_stalled(parscope, parscope.run_named(name))


def expect_killed_while_stalled(parscope, run):
    assert parscope.finished(run) == "killed"
    assert calls_by_rank(run, "MPI_Barrier") == {0: 5, 1: 5}
    assert "Rank 1: in MPI_Recv from rank 0, tag 42" in parscope("report", run.path).stdout


def test_a_step_that_is_killed_outright_keeps_what_was_stored(build, slurm, parscope):
    job = parscope.submit(f"parscope -o run {line(srun(MPICH, build('stalls.c', MPICH)))}")
    run = parscope.run_named("run")
    until_stalled(run)
    slurm.ask("scancel", "--signal=KILL", f"{job}.0")
    assert "stalls on 2 ranks, 2 nodes, MPICH" in parscope.output_of(job)
    expect_killed_while_stalled(parscope, run)


def test_inside_srun_there_is_a_summary_though_rank_0_is_killed(parscope):
    """Its node has another rank, or else Slurm would end all there at once."""
    task = "[ $SLURM_PROCID = 0 ] && kill -9 $$; until [ -e go ]; do sleep 0.1; done"
    job = parscope.submit(f"srun -N1 -n2 parscope sh -c {shlex.quote(task)}", "-N1", "-n2")
    output = parscope.folder / f"slurm-{job}.out"
    eventually(lambda: output.exists() and ": killed, rank 0 died" in output.read_text())
    (parscope.folder / "go").touch()
    parscope.output_of(job)


def test_a_signal_that_warns_the_job_ends_nothing_of_parscope(slurm, parscope):
    task = "trap 'exit 0' USR1; touch ready$SLURM_PROCID; while :; do sleep 0.1; done"
    job = parscope.submit(f"srun parscope -o run sh -c {shlex.quote(task)}")
    eventually(lambda: len(list(parscope.folder.glob("ready?"))) == 2)
    slurm.ask("scancel", "--signal=USR1", job)
    assert "sh on 2 ranks, 2 nodes: finished" in parscope.output_of(job)


@pytest.fixture
def always_on(slurm, parscope):
    """The centre's TaskProlog, as the manual gives it."""
    manual = ROOT / "docs/clusters.md"
    [script] = re.findall(r"```sh\n#!/bin/sh\n(.*?prolog.*?)```", manual.read_text(), re.DOTALL)
    slurm.set_task_prolog(script.replace("/opt/parscope", str(slurm.prefix)).replace("/scratch", str(parscope.folder)))
    return lambda name, user="root": parscope.run_named(f"{user}/parscope/{name}.parscope")


def test_a_task_prolog_gives_each_job_one_run(build, slurm, parscope, always_on):
    with_srun = line(srun(MPICH, "--export=NONE", "/usr/bin/env", *NETWORK, slurm.share(build("ring.c", MPICH))))
    with_mpirun = line(OPEN_MPI.launch(2, slurm.share(build("ring.c", OPEN_MPI)), 1))
    job = parscope.submit(f"{with_srun}\n{with_mpirun}", "--array=1-2", user="first")
    assert parscope.output_of(job) == "ok\n" * 4
    for task in (1, 2):
        run = always_on(f"{job}_{task}", "first")
        assert (run.summary()["status"], run.summary()["nodes"], lost(run)) == ("finished", 2, {})
        rows = run.table("mpi", "--by", "rank", "--match", "Sendrecv")
        assert sorted((row["world"], row["calls"]) for row in rows) == [(0, 11), (0, 11), (1, 2), (1, 2)]
        assert run.path.stat().st_mode & 0o077 == 0


def test_under_a_task_prolog_a_users_own_parscope_has_its_own_run(build, parscope, always_on):
    ring = build("ring.c", MPICH)
    job = parscope.submit(f"parscope --trace {line(srun(MPICH, ring))}\n{line(srun(MPICH, 'parscope', ring))}\nexit 3")
    assert parscope.output_of(job).count("ring on 2 ranks, 2 nodes") == 2
    for name in ("ring.parscope", "ring.2.parscope"):
        expect_whole_ring(parscope.run_named(name), TWO_NODES)
    assert (always_on(job).summary()["status"], always_on(job).summary()["exit_code"]) == ("failed", 3)
    assert "the job's script exited with code 3" in parscope("report", always_on(job).path).stdout


@pytest.mark.parametrize("hindrance", ["no folder", "turned off"])
def test_a_task_prolog_that_does_not_measure_leaves_the_job_whole(parscope, always_on, hindrance):
    if hindrance == "no folder":
        (parscope.folder / "root").touch()
    result = parscope.bare("srun", "-N2", "sh", "-c", 'echo "[$LD_PRELOAD]"',
                           env={"PARSCOPE": "off"} if hindrance == "turned off" else {})
    assert result.stdout == "[]\n" * 2 and not (parscope.folder / "root/parscope").exists()


@pytest.mark.timing
def test_slurms_time_limit_is_known_and_ends_the_job(slurm, parscope, overdue):
    job, run, progress = overdue
    assert progress["limit_s"] == pytest.approx(600, abs=15)
    assert "DUE TO TIME LIMIT" in run.parscope.output_of(job, within_s=90)
    assert parscope.finished(run) == "killed" and run.table("progress")[0]["done"] >= progress["done"]
    slurm.busy.clear()
