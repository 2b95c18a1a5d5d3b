"""Real, stripped applications give the same results as without parscope."""
import platform
import re
import shutil

import pytest

from toolchains import OPEN_MPI, ROOT

A_CORE_A_RANK = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1", "OMPI_MCA_mpi_yield_when_idle": "0"}

SILICON = """\
&control pseudo_dir = '/usr/share/espresso/pseudo', disk_io = 'none' /
&system ibrav = 2, celldm(1) = 10.2, nat = 2, ntyp = 1, ecutwfc = 12 /
&electrons /
ATOMIC_SPECIES
Si 28.086 Si.pz-vbc.UPF
ATOMIC_POSITIONS alat
Si 0 0 0
Si 0.25 0.25 0.25
K_POINTS automatic
2 2 2 1 1 1
"""

WATER_TOPOLOGY = """\
#include "oplsaa.ff/forcefield.itp"
#include "oplsaa.ff/spc.itp"
[ system ]
water
[ molecules ]
SOL 1728
"""
WATER_SETTINGS = "nsteps = 20\ncoulombtype = reaction-field\nrcoulomb = 0.7\nrvdw = 0.7\ncontinuation = yes\n"


def measure_and_compare(parscope, result_of, *program):
    """Runs `program` on two ranks without and with parscope. `result_of(stdout)` must be the same."""
    command = OPEN_MPI.launch(2, *program)
    expected = result_of(parscope.bare(*command, env=A_CORE_A_RANK).stdout)
    run = parscope.measure(*command, env=A_CORE_A_RANK)
    assert expected and result_of(run.stdout) == expected
    assert (run.summary()["ranks"], run.summary()["status"]) == (2, "finished")
    assert run.table("messages") != [] or run.by("function", "mpi")["MPI_Allreduce"]["sent_bytes"] > 0
    return run


@pytest.mark.timing
def test_lammps_keeps_its_physics_and_agrees_on_the_time_in_messages(parscope):
    def thermodynamics(output):
        return re.search(r"^ *Step .*?(?=^Loop time)", output, re.MULTILINE | re.DOTALL)[0]

    run = measure_and_compare(parscope, thermodynamics, "lmp", "-in", ROOT / "examples/lammps/in.imbalance")
    greatest_comm_s = float(re.search(r"^Comm .*", run.stdout, re.MULTILINE)[0].split("|")[3])
    rows = run.by("function", "mpi", "--ranks", 1)
    in_messages_s = sum(rows[f"MPI_{name}"]["time_s"] for name in ("Send", "Irecv", "Wait", "Sendrecv"))
    assert in_messages_s == pytest.approx(greatest_comm_s, rel=0.1)
    assert "CommBrick" in run.table("sites", "--ranks", 1, "--match", "MPI_Send")[0]["caller"]
    assert run.table("functions", "--ranks", 0)[0]["function"] == "LAMMPS_NS::PairLJCut::compute"
    assert re.search(r"Rank 1 waited .* for rank 0.* Meanwhile rank 0 ran LAMMPS_NS::PairLJCut::compute",
                     " ".join(run.stderr.split()))


def test_hpcc_passes_its_own_checks(parscope):
    def residuals(_):
        output = parscope.folder / "hpccoutf.txt"
        found = re.findall(r"^(?:Success|HPL_[A-Z]norm\w|PTRANS_residual|MPIRandomAccess\w*_Errors)=.*",
                           output.read_text(), re.MULTILINE)
        output.unlink()
        assert "Success=1" in found
        return found

    shutil.copy(ROOT / "examples/hpcc/hpccinf.txt", parscope.folder)
    run = measure_and_compare(parscope, residuals, "hpcc")
    assert run.by("function", "mpi")["MPI_Testany"]["calls"] > 100_000


@pytest.mark.quick
def test_quantum_espresso_keeps_its_energy(parscope):
    (parscope.folder / "silicon.in").write_text(SILICON)
    run = measure_and_compare(parscope, lambda output: re.findall(r"total energy +=.*", output),
                              "pw.x", "-in", "silicon.in")
    assert all(site["caller"].startswith("pw.x+") for site in run.table("sites", "--match", "MPI_Allreduce"))
    assert sum(row["function"].startswith("pw.x+0x") for row in run.table("functions")) > 5
    assert "+0x" not in run.stderr and not run.table("hotspots", "--match", r"\+0x")


def prepare_water(parscope):
    (parscope.folder / "topol.top").write_text(WATER_TOPOLOGY)
    (parscope.folder / "grompp.mdp").write_text(WATER_SETTINGS)
    parscope.bare("gmx", "genconf", "-f", "/usr/share/gromacs/top/spc216.gro", "-nbox", 2, 2, 2, "-o", "conf.gro")
    parscope.bare("gmx", "grompp", "-maxwarn", 1)


@pytest.mark.parametrize("ranks", [1, 2])
def test_gromacs_has_its_own_count_of_steps(parscope, ranks):
    prepare_water(parscope)
    run = parscope.measure(*OPEN_MPI.launch(ranks, "gmx_mpi", "mdrun", "-ntomp", 1, "-notunepme", "-nsteps", 200))
    assert run.summary()["steps"] == pytest.approx(200, rel=0.02)


def test_gromacs_keeps_its_coordinates(parscope):
    prepare_water(parscope)
    run = measure_and_compare(parscope, lambda _: (parscope.folder / "confout.gro").read_text(),
                              "gmx_mpi", "mdrun", "-reprod", "-ntomp", 1)
    assert "+0x" not in run.stderr and not run.table("hotspots", "--match", r"\+0x")
    if platform.machine() == "x86_64":
        simd = re.search(r"SIMD instructions: +(\S+)", (parscope.folder / "md.log").read_text())[1]
        bits = 128 if "SSE" in simd or "128" in simd else 256 if "256" in simd else 512
        kernel = next(row for row in run.table("loops") if "gromacs" in row["module"] and row["arithmetic"] > 50)
        assert (kernel["vector_bits"], kernel["precision"]) == (bits, "single")
