"""The table `phases`, against the clocks of the programs themselves."""
import re

import pytest

from runs import STORED_RUNS, Run
from test_applications import A_CORE_A_RANK, WATER_TOPOLOGY
from toolchains import OPEN_MPI

DUMP = """\
lattice fcc 0.8442
region cell block 0 10 0 10 0 10
create_box 1 cell
create_atoms 1 box
mass 1 1.0
velocity all create 3.0 4711 loop geom
pair_style lj/cut 2.5
pair_coeff 1 1 1.0 1.0 2.5
neigh_modify every 20 delay 0 check no
fix motion all nve
dump d all custom 1 dump.txt id type x y z vx vy vz
run 600
"""


def share_of(run, pattern):
    return sum(row["share"] for row in run.table("phases") if re.search(pattern, row["function"]))


@pytest.mark.timing
def test_phases_hold_their_callees_their_waiting_and_their_sleep(parscope, build):
    run = parscope.measure(*OPEN_MPI.launch(2, build("phases.c", OPEN_MPI)), env=A_CORE_A_RANK)
    own = [sum(times) for times in zip(*(map(float, line.split()) for line in run.stdout.splitlines()))]
    phases = run.by("function", "phases")
    for name, time in zip(["set_up", "solve", "write_output"], own, strict=True):
        assert phases[name]["share"] == pytest.approx(time / sum(own), abs=0.04), name
        assert phases[name]["within"] == "main"
    assert re.search(r"^Phases: \d+% (solve|write_output), \d+% \w+, \d+% set_up", run.stderr, re.MULTILINE)


@pytest.mark.timing
def test_lammps_has_the_phases_of_its_own_timing_table(parscope):
    (parscope.folder / "in.dump").write_text(DUMP)
    run = parscope.measure(*OPEN_MPI.launch(2, "lmp", "-in", "in.dump"), env=A_CORE_A_RANK)
    own = {name: float(share) / 100 for name, share in re.findall(r"^(\w+) +\|.*\| +([\d.]+)$", run.stdout, re.M)}
    assert share_of(run, "::Dump::write$") == pytest.approx(own["Output"], abs=0.05)
    assert share_of(run, "::PairLJCut::compute$") == pytest.approx(own["Pair"], abs=0.05)
    assert re.search(r"^Phases: \d+% Dump::write, \d+% PairLJCut::compute", run.stderr, re.MULTILINE)


@pytest.mark.timing
def test_gromacs_has_the_phases_of_its_own_timing_table(parscope):
    (parscope.folder / "topol.top").write_text(WATER_TOPOLOGY)
    (parscope.folder / "grompp.mdp").write_text("nsteps = 800\ncoulombtype = pme\ncontinuation = yes\n")
    parscope.bare("gmx", "genconf", "-f", "/usr/share/gromacs/top/spc216.gro", "-nbox", 2, 2, 2, "-o", "conf.gro")
    parscope.bare("gmx", "grompp", "-maxwarn", 1)
    run = parscope.measure(*OPEN_MPI.launch(2, "gmx_mpi", "mdrun", "-ntomp", 1, "-notunepme"), env=A_CORE_A_RANK)
    log = (parscope.folder / "md.log").read_text()
    for own_name, pattern in ("Force", "NonbondedKernel"), ("PME mesh", "LongRange|pme_do"):
        own = float(re.search(rf"^ {own_name} +2 +1 +\d+ +([\d.]+)", log, re.MULTILINE)[1])
        assert share_of(run, pattern) == pytest.approx(own / run.summary()["mpi_span_s"], abs=0.05), own_name


@pytest.mark.quick(every_case=True)
@pytest.mark.parametrize("name", ["lammps", "delays", "serial", "threads", "killed"])
def test_each_ranks_phases_add_up_to_its_time(parscope, name):
    run = Run(parscope, STORED_RUNS / f"version-1-{name}", None)
    phases = run.table("phases", "--by", "rank")
    times = run.table("breakdown", "--by", "rank")
    assert phases and not [row for row in phases if "+0x" in row["function"]]
    for rank in {row["rank"] for row in times}:
        own = [row for row in phases if row["rank"] == rank]
        assert sum(row["share"] for row in own) == pytest.approx(1)
        assert sum(row["time_s"] for row in own) == pytest.approx(
            sum(row["time_s"] or 0 for row in times if row["rank"] == rank))


@pytest.mark.timing
@pytest.mark.parametrize("arguments", [[], ["worker"]], ids=["handler", "worker"])
def test_work_beside_a_blocking_call_is_not_blocked_time(parscope, build, arguments):
    run = parscope.measure(build("works_elsewhere.c"), *arguments)
    assert run.summary()["blocked_s"] == pytest.approx(0.2, abs=0.05)
    assert share_of(run, "^(burn|work)$") == pytest.approx(0.75, abs=0.08)
