"""Jobs that go through phases at a test's word, so that a fault can come between any two."""
import concurrent.futures
import os
import signal
import time
from pathlib import Path

from runs import Parscope, Run, eventually
from toolchains import MPICH

RANKS = 2
CALLS = 100_000  # a phase; more than a ring holds
WAYS = ["around", "around --trace", "inside", "inside --trace"]


def in_every_way(parscope, check, ways=WAYS):
    """Calls `check(parscope, way)` for each way, in a folder of its own. They mostly wait, so all run at once."""
    def check_one(way):
        own = Parscope(parscope.folder / way.replace(" ", ""))
        own.folder.mkdir()
        try:
            check(own, way)
        finally:
            own.end_what_still_runs()

    with concurrent.futures.ThreadPoolExecutor(len(ways)) as pool:
        list(pool.map(check_one, ways))


def go_on_without_collector(run):
    """Sends the program a line, and has it say "done" while its collector is stopped."""
    collector = eventually(lambda: Job.collector(run))
    os.kill(collector, signal.SIGSTOP)
    try:
        print(file=run.process.stdin, flush=True)
        assert run.process.stdout.readline() == "done\n"
    finally:
        os.kill(collector, signal.SIGCONT)


def collector_of(path):
    """The process id of that run's collector, or None."""
    for process in Path("/proc").glob("[0-9]*"):
        try:
            if (process / "cmdline").read_bytes().startswith(b"parscope\0collect\0%s\0" % os.fsencode(path)):
                return int(process.name)
        except OSError:
            continue
    return None


class Job(Run):
    """in_phases.c, with its run in the folder `disk`."""

    def __init__(self, parscope, program, way, disk=None, env=None, calls=CALLS):
        place, *options = way.split()
        disk = disk or parscope.folder / "disk"
        disk.mkdir(exist_ok=True)
        word = [parscope.command, "run", "-o", disk / "run", *options]
        command = [*word, *MPICH.launch(RANKS, program, calls)] if place == "around" else \
            MPICH.launch(RANKS, *word, program, calls)
        env = {"FAULTY_DISK": str(disk), "FAULTS": str(parscope.folder), **(env or {})}
        super().__init__(parscope, disk / "run", parscope.spawn(*command, env=env))
        self.is_trace = "--trace" in options
        self.phases = 0
        self.calls_a_phase = RANKS * calls

    def go_on(self):
        """Does the next phase, and returns the ranks' process ids."""
        self.phases += 1
        (self.parscope.folder / f"go.{self.phases}").touch()
        files = [self.parscope.folder / f"done.{self.phases}.{rank}" for rank in range(RANKS)]
        return [int(eventually(lambda: file.exists() and file.read_text(), 40)) for file in files]

    def until_stored(self):
        eventually(lambda: (self.path / "job").exists() and self.calls() == self.phases * self.calls_a_phase)

    def end_unharmed(self, within_s=20):
        while self.phases < 3:
            self.go_on()
        (self.parscope.folder / "go.4").touch()
        start = time.monotonic()
        self.wait()
        assert (self.stdout, self.returncode) == ("ok\n", 0), self.stderr
        assert time.monotonic() - start < within_s
        return self

    def calls(self):
        return sum(row["calls"] for row in self.table("mpi", "--match", "Sendrecv"))

    def losses(self):
        return {name: row["count"] for name, row in self.by("name", "losses").items()}

    def collector(self):
        return collector_of(self.path)

    def expect_exact_counts(self):
        eventually(lambda: self.collector() is None and self.summary()["status"] == "finished")
        assert self.calls() == 3 * self.calls_a_phase
        assert not {"silent_nodes", "write_error", "damaged_files", "job_end"} & set(self.losses())
