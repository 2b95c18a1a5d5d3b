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

    @property
    def is_peer(self) -> bool:
        return bool(self.inside)

    def run(self, folder: Path, mpi: str, ranks: int, *program: Word) -> tuple[str, float]:
        """The output, and the seconds that it all took. With no ranks there is no launcher."""
        launcher: list[Word] = [f"mpirun.{mpi}", "-np", ranks] if ranks else []
        start = time.monotonic()
        result = call(folder, "env", *SETTINGS, *self.around, *launcher, *self.inside, *program)
        return result.stdout, time.monotonic() - start


def preloaded_tool(text: str) -> Tool:
    """From `[NAME=]LIBRARY[:LIBRARY…]`."""
    name, _, paths = text.rpartition("=")
    libraries = [Path(path).absolute() for path in paths.split(":")]
    for library in libraries:
        if not library.is_file():
            raise argparse.ArgumentTypeError(f"there is no {library}")
    return Tool(name or libraries[0].name, inside=["env", "LD_PRELOAD=" + ":".join(map(str, libraries))])


def drop_failed(tool: Tool, tools: list[Tool], error: RuntimeError) -> None:
    """A peer that cannot run one program must not end the benchmark."""
    if not tool.is_peer:
        raise error
    print(f"{tool.name} has failed, and is left out: {error}", file=sys.stderr)
    tools.remove(tool)


def read_options(parser: argparse.ArgumentParser, rounds: int) -> argparse.Namespace:
    parser.add_argument("--peer", type=preloaded_tool, action="append", default=[],
                        metavar="[NAME=]LIBRARY[:LIBRARY…]", help="a tool to preload, and the name to print for it")
    parser.add_argument("--rounds", type=int, default=rounds)
    options = parser.parse_args()
    if not PARSCOPE.is_file():
        parser.error(f"there is no {PARSCOPE}")
    if options.rounds < 1:
        parser.error("--rounds must be at least 1")
    return options


def profilers(peers: list[Tool]) -> list[Tool]:
    """The first is no tool at all."""
    return [Tool("bare"), Tool("parscope", [PARSCOPE, "run", "--"]), *peers]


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
