"""What the benchmarks share. They measure the parscope in the folder PARSCOPE_BUILD, or else that in build/dev."""
import contextlib
import os
import subprocess
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
BUILD = Path(os.environ.get("PARSCOPE_BUILD", ROOT / "build/dev")).resolve()
PARSCOPE = BUILD / "bin/parscope"
ENVIRONMENT = os.environ | {"OMPI_ALLOW_RUN_AS_ROOT": "1", "OMPI_ALLOW_RUN_AS_ROOT_CONFIRM": "1"}

Word = str | int | Path


def call(folder: str | Path, *command: Word) -> subprocess.CompletedProcess[str]:
    result = subprocess.run(list(map(str, command)), cwd=folder, env=ENVIRONMENT, capture_output=True, text=True,
                            stdin=subprocess.DEVNULL)
    if result.returncode != 0:
        raise RuntimeError(f"`{' '.join(result.args)}` exited with {result.returncode}:\n{result.stderr}")
    return result


def timed(folder: Path, *command: Word) -> tuple[float, float]:
    """Its seconds, and its peak memory in megabytes."""
    start = time.monotonic()
    kibibytes = call(folder, "/usr/bin/time", "-f", "%M", *command).stderr.split()[-1]
    return time.monotonic() - start, int(kibibytes) * 1024 / 1e6


def size_of(path: Path) -> int:
    return sum(file.stat().st_size for file in [path, *path.rglob("*")] if file.is_file())


def process_of(command: str, run: Path) -> int | None:
    """The id of `parscope COMMAND RUN`."""
    for process in Path("/proc").glob("[0-9]*"):
        with contextlib.suppress(OSError):
            if (process / "cmdline").read_bytes().split(b"\0")[1:3] == [command.encode(), bytes(run)]:
                return int(process.name)
    return None


def cpu_seconds_of(command: str, run: Path) -> float:
    """Of that process, by its CPU clock, which also counts its threads that have ended."""
    if (process := process_of(command, run)) is not None:
        with contextlib.suppress(OSError):
            return time.clock_gettime(~process << 3 | 2)
    raise RuntimeError(f"`parscope {command} {run}` is not running")
