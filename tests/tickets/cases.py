"""Programs that are slow for one known reason, each with its cure, and programs with nothing to find."""
import os
import re
import shlex
import subprocess
import sysconfig
from dataclasses import dataclass
from pathlib import Path
from typing import Any

LIBRARIES = Path("/usr/lib") / sysconfig.get_config_var("MULTIARCH")
ENVIRONMENT = {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1", "OMP_NUM_THREADS": "1",
               "WM_PROJECT_DIR": "/usr/share/openfoam"}


@dataclass(frozen=True)
class Ticket:
    needs: str  # targets of the Makefile
    rule: str  # of the first finding, as a regular expression
    says: str  # likewise, what that finding must name
    mistake: str  # a command, after the variables to set for it
    cure: str = ""  # or else the same with the argument `cured`
    is_quick: bool = False  # it is one of the tests
    hangs: bool = False  # then `says` is looked for on the screen, while it runs

    def commands(self) -> dict[str, str]:
        return {"mistake": self.mistake, "cure": self.cure or f"{self.mistake} cured"}

    def is_solved_by(self, finding: dict[str, Any]) -> bool:
        text = " ".join(finding[column] for column in ("title", "evidence", "advice"))
        return bool(re.fullmatch(self.rule, finding["rule"]) and re.search(self.says, text))


MPI = "mpirun.openmpi -np 2"
UNBOUND = f"{MPI} --bind-to none"
THREADS = "OMP_NUM_THREADS=2 mpirun.openmpi -np 1 --bind-to none"
PYTHON = "/usr/bin/python3"
TORCH = (f"{PYTHON} -m torch.distributed.run --nproc_per_node 2 --master_addr 127.0.0.1 --monitor_interval 0.1 "
         "-r 1 -t 1 training.py")
REFERENCE = f"LD_LIBRARY_PATH={LIBRARIES}/blas:{LIBRARIES}/lapack"
GROMACS = "gmx_mpi mdrun -notunepme -dlb no"
FOAM = f"{MPI} icoFoam -parallel -case"
PETSC = ("./ex2 -m 40 -n 40 -pc_type none -ksp_gmres_restart 60 -ksp_max_it 40000 -ksp_convergence_test skip "
         "-ksp_gmres_breakdown_tolerance 1e300 -ksp_gmres_haptol 0")

TICKETS = {
    # Load
    "foam_skewed": Ticket("cavity-skewed cavity-even", "uneven_load", "rank 0", f"{FOAM} cavity-skewed",
                          f"{FOAM} cavity-even"),
    "lammps_uneven": Ticket("inputs", "uneven_load", "PairLJCut::compute", f"{MPI} lmp -in in.imbalance",
                            f"{MPI} lmp -in in.imbalance -var bal 1"),
    "gromacs_pme_rank": Ticket("water", "uneven_load|serial_section", "Rank 1 waited .* for rank 0",
                               f"{MPI} {GROMACS} -nsteps 300 -npme 1", f"{MPI} {GROMACS} -nsteps 300 -npme 0"),
    "fortran_serial": Ticket("heat", "serial_section", "find_spectrum", f"{MPI} ./heat serial", is_quick=True),
    "fortran_in_turn": Ticket("heat", "late_partner", "find_spectrum", f"{MPI} ./heat in_turn"),
    "python_uneven": Ticket("inputs", "uneven_load", "score_particles", f"{MPI} {PYTHON} ranks.py uneven"),
    "fenics_serial": Ticket("inputs", "serial_section|uneven_load", "postprocess", f"{MPI} {PYTHON} poisson.py"),
    "torch_slow_worker": Ticket("inputs", "idle_workers", "augment", TORCH),
    "torch_deadlock": Ticket("inputs", "", "(?s)deadlock.*all_reduce.*recv", f"{TORCH} hang", hangs=True),
    "python_pool": Ticket("inputs", "idle_workers", "simulate", f"{PYTHON} tasks.py pool"),
    "lammps_slowing": Ticket("inputs", "slowing_down", "PairLJCut|NPair", f"{MPI} lmp -in in.condensing",
                             f"{MPI} lmp -in in.condensing -var scale 1"),
    "c_slowing": Ticket("kernels", "slowing_down", "polynomial", f"{MPI} ./kernels slows"),
    # Placement
    "gromacs_threads": Ticket("water", "too_many_threads", "OMP_NUM_THREADS=2",
                              f"OMP_NUM_THREADS=2 {UNBOUND} {GROMACS} -nsteps 30", f"{UNBOUND} {GROMACS} -nsteps 30"),
    "numpy_threads": Ticket("inputs", "too_many_threads", "OPENBLAS_NUM_THREADS=2",
                            f"OPENBLAS_NUM_THREADS=2 {UNBOUND} {PYTHON} ranks.py multiply",
                            f"OPENBLAS_NUM_THREADS=1 {UNBOUND} {PYTHON} ranks.py multiply"),
    "threads_on_one_core": Ticket("kernels-omp", "too_many_threads", "OMP_PROC_BIND=master",
                                  f"OMP_PROC_BIND=master {THREADS} ./kernels-omp briefly_threaded",
                                  f"{THREADS} ./kernels-omp briefly_threaded", is_quick=True),
    "threads_of_a_bound_rank": Ticket("heat-omp", "too_many_threads", "--bind-to|--map-by",
                                      "OMP_NUM_THREADS=2 mpirun.openmpi -np 1 ./heat-omp one_thread cured",
                                      f"{THREADS} ./heat-omp one_thread cured", is_quick=True),
    "lammps_on_one_core": Ticket("inputs", "shared_core", "--cpu-set",
                                 f"{MPI} --cpu-set 0 --oversubscribe lmp -in in.imbalance -var bal 1 -var steps 150",
                                 f"{MPI} lmp -in in.imbalance -var bal 1 -var steps 150"),
    "half_idle": Ticket("kernels-omp", "idle_cores", "OMP_NUM_THREADS",
                        "mpirun.openmpi -np 1 --bind-to none ./kernels-omp threaded",
                        f"{THREADS} ./kernels-omp threaded"),
    # Communication
    "lammps_tcp": Ticket("inputs", "tcp", "btl.tcp,self", f"{MPI} --mca btl tcp,self lmp -in in.small -var steps 15000",
                         f"{MPI} lmp -in in.small -var steps 15000", is_quick=True),
    "petsc_tcp": Ticket("ex2", "tcp", "OMPI_MCA_btl=tcp,self", f"OMPI_MCA_btl=tcp,self {MPI} {PETSC}",
                        f"{MPI} {PETSC}"),
    "c_dots": Ticket("kernels", "tiny_collectives", "MPI_Allreduce", f"{MPI} ./kernels dots", is_quick=True),
    "petsc_gram_schmidt": Ticket("ex2", "tiny_collectives", "MPI_Allreduce",
                                 f"{MPI} {PETSC} -ksp_gmres_modifiedgramschmidt", f"{MPI} {PETSC}"),
    "cxx_tiny_messages": Ticket("particles", "tiny_messages", "256 bytes", f"{MPI} ./particles migrate"),
    "fortran_barriers": Ticket("heat", "barriers", "MPI_Barrier", f"{MPI} ./heat barriers"),
    "c_polling": Ticket("kernels", "polling", "tests", f"{MPI} ./kernels polls"),
    "python_pickling": Ticket("inputs", "pickling", "comm.gather", f"{MPI} {PYTHON} ranks.py collect"),
    # Blocking
    "one_sleeps": Ticket("kernels", "blocked_partner|sleeping", "wait_for_licence", f"{MPI} ./kernels one_sleeps",
                         is_quick=True),
    "all_sleep": Ticket("kernels", "sleeping", "wait_for_licence", f"{MPI} ./kernels all_sleep"),
    "file_lock": Ticket("kernels", "lock_contention", "flock", f"{MPI} ./kernels file_lock"),
    "mutex": Ticket("table", "lock_contention", "update_table", "./table", is_quick=True),
    "python_gil": Ticket("inputs", "gil", "simulate", f"{PYTHON} tasks.py threads"),
    # Threads
    "cxx_triangle": Ticket("particles", "uneven_threads", "triangle", f"{THREADS} ./particles triangle"),
    "cxx_critical": Ticket("particles", "uneven_threads|lock_contention", "critical",
                           f"{THREADS} ./particles critical"),
    "fortran_one_thread": Ticket("heat-omp", "serial_outside_openmp", "find_spectrum",
                                 f"{THREADS} ./heat-omp one_thread"),
    # Building
    "c_unoptimised": Ticket("kernels-O0 kernels", "unoptimised_build", "polynomial", f"{MPI} ./kernels-O0 in_cache",
                            f"{MPI} ./kernels in_cache", is_quick=True),
    "fortran_unoptimised": Ticket("heat-O0 heat", "unoptimised_build", "relax", f"{MPI} ./heat-O0 none",
                                  f"{MPI} ./heat none"),
    "c_narrow_vectors": Ticket("kernels-generic kernels", "narrow_vectors", "polynomial",
                               f"{MPI} ./kernels-generic long_in_cache", f"{MPI} ./kernels long_in_cache"),
    "reference_gemm": Ticket("products", "reference_blas", "LD_LIBRARY_PATH", f"{REFERENCE} {MPI} ./products",
                             f"{MPI} ./products"),
    "reference_espresso": Ticket("inputs", "reference_blas", "LD_LIBRARY_PATH",
                                 f"{REFERENCE} {MPI} pw.x -in silicon.in", f"{MPI} pw.x -in silicon.in"),
    # Output
    "lammps_dump": Ticket("inputs", "formatted_output", "Dump|Output::write", f"{MPI} lmp -in in.liquid -var every 1",
                          f"{MPI} lmp -in in.liquid"),
    "foam_writes": Ticket("cavity-written cavity-even", "formatted_output", "[wW]rite", f"{FOAM} cavity-written",
                          f"{FOAM} cavity-even"),
    "fortran_text": Ticket("heat", "formatted_output", "heat|plate", f"{MPI} ./heat text"),
    "cxx_text": Ticket("particles", "formatted_output", "write_positions", f"{MPI} ./particles text", is_quick=True),
    "cxx_flushes": Ticket("particles", "small_writes", "events", f"{MPI} ./particles flushes"),
    "numpy_text": Ticket("inputs", "formatted_output", "savetxt|save_field", f"{MPI} {PYTHON} ranks.py save_field"),
    # Memory
    "python_leak": Ticket("inputs", "memory_growth", "remember", f"{PYTHON} tasks.py leak"),
    "cxx_leak": Ticket("particles", "memory_growth", "remember_state", f"{MPI} ./particles leak"),
}

# What each needs, and its command.
HEALTHY = {
    "lammps": ("inputs", f"{MPI} lmp -in in.liquid -var every 100000"),
    "lammps_balanced": ("inputs", f"{MPI} lmp -in in.imbalance -var bal 1"),
    "gromacs": ("water", f"{MPI} {GROMACS} -nsteps 300"),
    "foam": ("cavity-even", f"{FOAM} cavity-even"),
    "espresso": ("inputs", f"{MPI} pw.x -in silicon.in"),
    "cp2k": ("inputs", f"{MPI} cp2k.psmp -i water.inp"),
    "nwchem": ("inputs", f"{MPI} nwchem.openmpi water.nw"),
    "gpaw": ("inputs", f"{MPI} gpaw python silicon.py"),
    "petsc": ("ex2", f"{MPI} ./ex2 -m 400 -n 400"),
    "fortran": ("heat", f"{MPI} ./heat serial cured"),
    "cxx": ("particles", f"{THREADS} ./particles triangle cured"),
    "python": ("inputs", f"{MPI} {PYTHON} ranks.py uneven cured"),
}


def prepare(folder: Path, needs: str) -> None:
    subprocess.run(["make", "-f", Path(__file__).with_name("Makefile"), *needs.split()], cwd=folder, check=True,
                   stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)


def start(parscope: Path, command: str, run: Path) -> subprocess.Popen[bytes]:
    """Measures the command in the run's folder, on two CPUs, and puts its output beside the run."""
    words = shlex.split(command)
    first = next(place for place, word in enumerate(words) if "=" not in word)
    variables = dict(word.split("=", 1) for word in words[:first])
    cpus = ",".join(map(str, sorted(os.sched_getaffinity(0))[:2]))
    with run.with_suffix(".out").open("w") as output:
        return subprocess.Popen(["taskset", "-c", cpus, parscope, "run", "-o", run, *words[first:]], cwd=run.parent,
                                env=os.environ | ENVIRONMENT | variables, stdin=subprocess.DEVNULL, stdout=output,
                                stderr=output, process_group=0)
