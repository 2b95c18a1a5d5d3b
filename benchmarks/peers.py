"""The tools that are timed beside one another on MPI programs, and how a program is run under each."""
import argparse
import re
import shutil
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path

from measuring import PARSCOPE, Word, call

# A core for each rank, and shared memory between them.
SETTINGS = ["OMPI_MCA_pml=ob1", "OMPI_MCA_btl=self,vader", "OMPI_MCA_mpi_yield_when_idle=0", "OMP_NUM_THREADS=1",
            "OPENBLAS_NUM_THREADS=1"]


@dataclass
class Tool:
    name: str
    around: list[Word] = field(default_factory=list)  # before the launcher
    inside: list[Word] = field(default_factory=list)  # before the program

    def run(self, folder: Path, mpi: str, ranks: int, *program: Word) -> tuple[str, float]:
        """The output, and the seconds that it all took. With no ranks there is no launcher."""
        launcher: list[Word] = [f"mpirun.{mpi}", "-np", ranks] if ranks else []
        start = time.monotonic()
        result = call(folder, "env", *SETTINGS, *self.around, *launcher, *self.inside, *program)
        return result.stdout, time.monotonic() - start


def read_options(parser: argparse.ArgumentParser, rounds: int) -> argparse.Namespace:
    parser.add_argument("--peer", type=Path, action="append", default=[], metavar="LIBRARY", help="a tool to preload")
    parser.add_argument("--rounds", type=int, default=rounds)
    options = parser.parse_args()
    for file in (PARSCOPE, *options.peer):
        if not file.is_file():
            parser.error(f"there is no {file}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def profilers(peers: list[Path]) -> list[Tool]:
    """The first is no tool at all."""
    return [Tool("bare"), Tool("parscope", [PARSCOPE, "run", "--"]),
            *(Tool(library.name, inside=["env", f"LD_PRELOAD={library.resolve()}"]) for library in peers)]


def tracers(mpi: str) -> list[Tool]:
    tools = [Tool("parscope --trace", [PARSCOPE, "run", "--trace", "--"])]
    if shutil.which("eztrace"):
        return [*tools, Tool("EZTrace", inside=["eztrace", "-t", mpi])]
    print("EZTrace is not installed, and is left out.", file=sys.stderr)
    return tools


def first_match(pattern: str, text: str) -> str:
    match = re.search(pattern, text)
    if match is None:
        sys.exit(f"There is no {pattern} in:\n{text}")
    return match[1]
