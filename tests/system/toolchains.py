"""The compilers and launchers that tests use: one toolchain without MPI, and one for each MPI."""
import os
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PARSCOPE_BUILD", ROOT / "build/dev")).resolve()
# Where scripts/test puts conda-forge's builds.
CONDA = Path(os.environ.get("PARSCOPE_CONDA", ROOT / "build/conda"))


@dataclass(frozen=True)
class Toolchain:
    name: str
    cc: str
    cxx: str
    fortran: str | None
    launcher: str | None = None
    standard: int = 0  # the major version of MPI
    environment: dict = field(default_factory=dict, compare=False)
    flags: tuple = ()

    def launch(self, ranks, *command):
        """The command line that starts `command` on `ranks` ranks."""
        return [self.launcher, "-np", str(ranks), *map(str, command)]


def from_conda(name, folder, standard, abi=""):
    # conda's wrappers name conda's compilers, which are not installed.
    compilers = {"MPICH_CC": "gcc", "MPICH_CXX": "g++", "OMPI_CC": "gcc", "OMPI_CXX": "g++"}
    tools = CONDA / folder / "bin"
    return Toolchain(name, f"{tools}/mpicc{abi}", f"{tools}/mpicxx{abi}", None, f"{tools}/mpirun", standard, compilers,
                     (f"-Wl,-rpath,{CONDA / folder}/lib",))


SERIAL = Toolchain("serial", "gcc", "g++", "gfortran")
OPEN_MPI = Toolchain("openmpi", "mpicc.openmpi", "mpicxx.openmpi", "mpifort.openmpi", "mpirun.openmpi", 3)
MPICH = Toolchain("mpich", "mpicc.mpich", "mpicxx.mpich", "mpifort.mpich", "mpirun.mpich", 4)
OPEN_MPI_5 = from_conda("openmpi5", "openmpi", 3)
MPICH_5 = from_conda("mpich5", "mpich", 5)
STANDARD_ABI = from_conda("standard-abi", "mpich", 5, abi="_abi")

DEBIAN_MPIS = [OPEN_MPI, MPICH]
ALL_MPIS = [*DEBIAN_MPIS, OPEN_MPI_5, MPICH_5, STANDARD_ABI]

# Lets every MPI run as root, with more ranks than cores, and without a network.
MPI_ENVIRONMENT = {
    "OMPI_ALLOW_RUN_AS_ROOT": "1",
    "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1",
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
    "OMPI_MCA_hwloc_base_binding_policy": "none",
    "PRTE_MCA_hwloc_default_binding_policy": "none",
    "OMPI_MCA_mpi_yield_when_idle": "1",
    "OMPI_MCA_pml": "ob1",
    "OMPI_MCA_btl": "self,vader",
    "UCX_TLS": "self,sm",
}
