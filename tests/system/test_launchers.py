"""One job is one run and one world, and two jobs are never one, whatever starts them."""
import os
import pty
import shlex
import shutil
import sys
from pathlib import Path

import pytest

from runs import Run
from toolchains import BUILD, MPICH

UNKNOWN = [sys.executable, "-IS", Path(__file__).with_name("pmi_launcher.py")]
EACH_ON_A_NODE = "PARSCOPE_NODE=n{rank}"

# The variables that each documents. Every job gets the same name, as after a requeue.
STAND_INS = {
    "unknown": [],
    "flux": ["FLUX_TASK_RANK={rank}", "FLUX_JOB_ID=f2a", "FLUX_JOB_ID_PATH=/f1/f2a"],
    "pals": ["PALS_RANKID={rank}", "PALS_APID=4711.0"],
    "mpirun_rsh": ["MV2_COMM_WORLD_RANK={rank}", "MPIRUN_ID=4711"],
}


def launch(launcher, ranks):
    if launcher == "pmi-port":
        return [MPICH.launcher, "-pmi-port", "-np", ranks]
    return [*UNKNOWN, ranks, EACH_ON_A_NODE, *STAND_INS[launcher]]


def line(*words):
    return shlex.join(map(str, words))


def runs(parscope):
    return {path.name: Run(parscope, path, None) for path in parscope.folder.iterdir() if (path / "job").exists()}


def calls_by_world(run):
    """For ring.c: how often each world's ranks have passed data on."""
    worlds = {}
    for row in run.table("mpi", "--by", "rank", "--match", "Sendrecv"):
        worlds.setdefault(row.get("world"), []).append(row["calls"])
    return sorted(worlds.values())


def ranks_by_world(run, name):
    rows = [row for row in run.table("processes") if row["name"] == name and row["rank"] is not None]
    return sorted((row.get("world") or 0, row["rank"]) for row in rows)


def write_program(path, script):
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path


@pytest.mark.quick
@pytest.mark.parametrize("launcher", ["pmi-port", *STAND_INS])
def test_around_a_launcher_each_of_its_jobs_is_one_world(build, parscope, launcher):
    ring = build("ring.c", MPICH)
    run = parscope.measure("sh", "-c", f"{line(*launch(launcher, 2), ring, 1)}; {line(*launch(launcher, 3), ring, 5)}")
    assert run.stdout == "ok\nok\n"
    assert calls_by_world(run) == [[2, 2], [6, 6, 6]]
    assert "missing_ranks" not in run.by("name", "losses")


@pytest.mark.quick
@pytest.mark.parametrize("launcher", ["pmi-port", *STAND_INS])
def test_inside_a_launcher_each_of_its_jobs_is_one_run(build, parscope, launcher):
    for rounds in (1, 5):
        result = parscope.bare(*launch(launcher, 2), parscope.command, build("ring.c", MPICH), rounds)
        assert result.stdout == "ok\n" and result.stderr.count("ring on 2 ranks") == 1
    assert {name: calls_by_world(run) for name, run in runs(parscope).items()} == {
        "ring.parscope": [[2, 2]], "ring.2.parscope": [[6, 6]]}


@pytest.mark.parametrize("inside", [False, True], ids=["around", "inside"])
@pytest.mark.parametrize("start", [[*UNKNOWN, 2], [MPICH.launcher, "-pmi-port", "-np", 2]], ids=["unknown", "pmi-port"])
def test_two_jobs_at_one_time_stay_two(build, parscope, start, inside):
    jobs = [line(*start, *[parscope.command, "-q"] * inside, build("ring.c", MPICH), rounds) for rounds in (1, 5)]
    parscope.bare(*[parscope.command, "-q"] * (not inside), "sh", "-c", " & ".join(jobs) + "; wait")
    assert sorted(map(calls_by_world, runs(parscope).values())) == (
        [[[2, 2]], [[6, 6]]] if inside else [[[2, 2], [6, 6]]])


def test_jobs_without_mpi_keep_their_own_ranks(parscope):
    """The higher ranks come first, and must not be added to the smaller job before."""
    task = "sleep 0.$((2 - PMI_RANK)); exec uname"
    run = parscope.measure("sh", "-c", "; ".join(line(*UNKNOWN, ranks, "sh", "-c", task) for ranks in (2, 3)))
    assert ranks_by_world(run, "uname") == [(0, 0), (0, 1), (1, 0), (1, 1), (1, 2)]


def test_a_task_without_mpi_may_end_before_the_others(any_mpi, parscope):
    task = ["sh", "-c", "[ ${PMI_RANK:-$PMIX_RANK} = 0 ] || { sleep 0.3; echo late; }"]
    measured = parscope.bare(*any_mpi.launch(2, parscope.command, "-q", *task))
    assert measured.stdout == parscope.bare(*any_mpi.launch(2, *task)).stdout == "late\n"


@pytest.fixture
def torchrun(parscope):
    """Starts two workers for each task of the launcher around it, if there is one."""
    return write_program(parscope.folder / "torchrun", """
        export TORCHELASTIC_RUN_ID=none MASTER_ADDR=n0 MASTER_PORT=29500 WORLD_SIZE=$((2 * ${PMI_SIZE:-1}))
        for local in 0 1; do RANK=$((2 * ${PMI_RANK:-0} + local)) "$@" & done; wait""")


@pytest.mark.quick
def test_the_workers_of_torchrun_are_the_ranks_though_it_is_itself_a_task(parscope, torchrun):
    run = parscope.measure(*MPICH.launch(2, torchrun, "uname"))
    assert ranks_by_world(run, "uname") == [(0, rank) for rank in range(4)] and run.summary()["ranks"] == 4


def test_inside_torchrun_each_job_is_one_run_though_all_have_one_name(parscope, torchrun):
    for _ in range(2):
        assert parscope.bare(torchrun, parscope.command, "uname").stderr.count("uname on 2 ranks") == 1
    assert [ranks_by_world(run, "uname") for run in runs(parscope).values()] == [[(0, 0), (0, 1)]] * 2


def test_mpirun_rsh_passes_on_parscopes_variables_and_no_others(parscope):
    launcher = write_program(parscope.folder / "mpirun_rsh", """
        shift 4
        for rank in 0 1; do env -i MV2_COMM_WORLD_RANK=$rank MV2_COMM_WORLD_SIZE=2 MPIRUN_ID=$$ "$@"; done""")
    command = [launcher, "-np", 2, "n1", "n2", "COLOUR=red", "/bin/sh", "-c", "echo $COLOUR $SIZE"]
    run = parscope.measure(*command, env={"SIZE": "big"})
    assert run.stdout == parscope.bare(*command, env={"SIZE": "big"}).stdout == "red\nred\n"
    assert ranks_by_world(run, "sh") == [(0, 0), (0, 1)]


STEP = {"SLURM_JOB_ID": "4711", "SLURM_STEP_ID": "0", "SLURM_PROCID": "0"}
PMIX = {"PMIX_RANK": "0", "PMIX_NAMESPACE": "slurm.pmix.4711.0"}


@pytest.mark.parametrize("variables", [{"PMI_RANK": "0"}, {"SLURM_PTY_PORT": "1", **PMIX}], ids=["pmi", "pmix"])
def test_each_command_of_a_task_has_its_own_run(parscope, variables):
    for program in ("true", "true", "uname"):
        parscope("-q", program, env=STEP | variables)
    assert {name: len(run.table("processes")) for name, run in runs(parscope).items()} == {
        "true.parscope": 1, "true.2.parscope": 1, "uname.parscope": 1}


def test_what_is_typed_in_slurms_shell_is_no_rank(parscope):
    terminal, its_end = pty.openpty()
    result = parscope("true", env={**STEP, **PMIX, "SLURM_PTY_PORT": "1", "SLURM_STEP_NUM_TASKS": "4"}, stdin=its_end)
    os.close(terminal)
    os.close(its_end)
    assert "true in 1 process" in result.stderr


def test_the_tasks_of_an_srun_in_slurms_shell_are_one_run(parscope):
    inner = {**STEP, **PMIX, "SLURM_PTY_PORT": "1", "SLURM_STEP_ID": "1", "SLURM_STEP_NUM_TASKS": "2"}
    for task in [parscope.spawn(parscope.command, "uname", env=inner | {"SLURM_PROCID": rank}) for rank in "01"]:
        task.communicate()
    assert [ranks_by_world(run, "uname") for run in runs(parscope).values()] == [[(0, 0), (0, 1)]]


@pytest.mark.quick
@pytest.mark.parametrize("launcher", [[], [*UNKNOWN, 2]], ids=["around", "inside"])
def test_a_requeued_job_takes_the_next_name(parscope, launcher):
    for count in "01":
        parscope.bare(*launcher, parscope.command, "-q", "-o", "mine.parscope", "echo", count,
                      env={"SLURM_JOB_ID": "4711", "SLURM_RESTART_COUNT": count})
    assert {name: run.summary()["command"] for name, run in runs(parscope).items()} == {
        "mine.parscope": "echo 0", "mine.2.parscope": "echo 1"}


@pytest.mark.parametrize("original", ["built", "installed", "moved"])
def test_a_broadcast_copy_finds_its_installation(build, parscope, original):
    home = BUILD if original == "built" else parscope.folder / "prefix"
    if original != "built":
        parscope.bare("cmake", "--install", BUILD, "--prefix", home)
    copy = shutil.copy(home / "bin/parscope", parscope.folder / "slurm_bcast_4711.0_n1")
    path = "/usr/bin:/bin"
    if original == "moved":
        home = home.rename(parscope.folder / "moved")
        path += f":{home}/bin"
    script = f"grep -c {home}/lib/parscope /proc/$$/maps > /dev/null && exec {build('ring.c', MPICH)}"
    assert parscope.bare(*MPICH.launch(2, copy, "-o", "run", "sh", "-c", script), env={"PATH": path}).stdout == "ok\n"
    assert calls_by_world(runs(parscope)["run"]) == [[11, 11]]


@pytest.mark.parametrize("options, reason", [
    (["-o", "taken"], "already exists"), (["-o", "file/run"], "cannot create"), (["--counters", "absent"], "absent"),
    (["--pages", "file/pages"], "file/pages"), (["--progress-total", "none"], "takes a number")])
def test_a_rank_that_cannot_be_measured_still_runs(build, parscope, options, reason):
    (parscope.folder / "taken").mkdir()
    (parscope.folder / "file").touch()
    ring = build("ring.c", MPICH)
    result = parscope.bare(*MPICH.launch(1, parscope.command, "-q", "-o", "run", ring), ":", "-np", 1,
                           parscope.command, *options, ring)
    [complaint] = result.stderr.splitlines()
    assert result.stdout == "ok\n" and "not measuring" in complaint and reason in complaint
    assert calls_by_world(runs(parscope)["run"]) == [[11]]


def test_a_rank_that_finds_no_installation_still_runs(build, parscope):
    """It is of another version than any that is installed."""
    with open(copy := shutil.copy(parscope.command, parscope.folder), "ab") as file:
        file.write(b"longer")
    ring = build("ring.c", MPICH)
    result = parscope.bare(*MPICH.launch(1, parscope.command, "-q", ring), ":", "-np", 1, copy, ring)
    assert result.stdout == "ok\n" and "not measuring" in result.stderr and "libparscope.so" in result.stderr


def test_a_static_program_among_others_still_runs(parscope):
    parscope.bare("gcc", "-static", "-x", "c", "-", input='#include <stdio.h>\nint main() { puts("ok"); }')
    result = parscope.bare(*MPICH.launch(1, parscope.command, "-q", "true"), ":", "-np", 1, parscope.command, "./a.out")
    assert result.stdout == "ok\n" and "statically linked" in result.stderr


@pytest.mark.quick
@pytest.mark.parametrize("submits, waits", [
    ("qsub", "qsub -W umask=022,block=true"), ("qsub -sync n", "qsub -sync y"), ("bsub", "bsub -K"),
    ("flux batch", "flux run"), ("flux submit", "flux submit --wait")])
def test_a_command_that_only_submits_is_not_measured(parscope, submits, waits):
    write_program(parscope.folder / submits.split()[0], 'echo "[$PARSCOPE_RUN]"')
    result = parscope(*f"./{submits} job.sh".split())
    assert result.stdout == "[]\n" and "in its script" in result.stderr and runs(parscope) == {}
    assert parscope.measure(*f"./{waits} job.sh".split()).summary()["status"] == "finished"


@pytest.mark.parametrize("variable", ["PBS_JOBID", "LSB_JOBID", "FLUX_ENCLOSING_ID"])
def test_a_job_that_a_measured_one_submits_is_no_part_of_its_run(parscope, variable):
    run = parscope.measure("sh", "-c", f"{variable}=2 uname; id", env={variable: "1"})
    names = {row["name"] for row in run.table("processes")}
    assert "id" in names and "uname" not in names


def test_other_users_cannot_enter_a_run_whatever_the_umask(parscope):
    parscope.bare(*launch("unknown", 2), parscope.command, "-o", "run", "true", umask=0)
    run = parscope.folder / "run"
    assert run.stat().st_mode & 0o777 == 0o770
    assert {file.stat().st_mode & 0o777 for file in run.glob(".*rank*")} == {0o660}
