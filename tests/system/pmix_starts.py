#!/usr/bin/python3
"""Counts the jobs of Open MPI that fail under `srun --mpi=pmix`, bare and measured in turn.

It starts the tests' own Slurm, and so needs root. The failures were seen on an overloaded machine, so run it beside
other work. The output of each job that fails is kept.

In the one such crash that was examined, rank 0 called a null address before its MPI_Init had returned, while the other
ranks were already sending to it. It is so rare that only thousands of jobs can tell whether parscope plays a part.
"""
import argparse
import shutil
import subprocess
import time
from collections import Counter
from pathlib import Path

from cluster import OnCluster
from slurm import Slurm
from toolchains import OPEN_MPI, ROOT

SRUN = ["srun", "--mpi=pmix", "-N2", "-n3"]


def failure_of(login: OnCluster, command: list[str]) -> str:
    """What a job that went wrong has printed, or nothing."""
    try:
        result = login.bare(*command, check=False)
    except subprocess.TimeoutExpired:
        login.end_what_still_runs()
        return "It did not end.\n"
    if result.returncode == 0 and result.stdout == "ok\n":
        return ""
    return f"It exited with {result.returncode}.\n{result.stdout}{result.stderr}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=float, default=15)
    parser.add_argument("--keep", type=Path, default=Path("pmix-failures"), help="the folder for failed jobs' output")
    options = parser.parse_args()
    slurm = Slurm()
    try:
        slurm.start()
        login = OnCluster(slurm)
        subprocess.run([OPEN_MPI.cc, "-O2", "-g", ROOT / "tests/programs/ring.c", "-o", login.folder / "ring"],
                       check=True)
        measure = [str(login.command), "run", "-o", "run"]
        around, inside, bare = [*measure, *SRUN, "./ring"], [*SRUN, *measure, "./ring"], [*SRUN, "./ring"]
        jobs: Counter[str] = Counter()
        failed: Counter[str] = Counter()
        end = time.monotonic() + 60 * options.minutes
        while time.monotonic() < end:
            for way, command in (("bare", bare), ("around", around), ("bare", bare), ("inside", inside)):
                jobs[way] += 1
                if output := failure_of(login, command):
                    failed[way] += 1
                    options.keep.mkdir(exist_ok=True)
                    (options.keep / f"{way}-{jobs[way]}.txt").write_text(output)
                shutil.rmtree(login.folder / "run", ignore_errors=True)
            print("; ".join(f"{way}: {failed[way]} of {count} failed" for way, count in jobs.items()), flush=True)
    finally:
        slurm.close()


if __name__ == "__main__":
    main()
