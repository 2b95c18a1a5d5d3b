"""Runs the `parscope` command in a test's own folder, and reads the runs that it makes."""
import contextlib
import json
import os
import signal
import subprocess
import time

from toolchains import BUILD, MPI_ENVIRONMENT, ROOT

STORED_RUNS = ROOT / "tests/runs"
SLOWDOWN = int(os.environ.get("PARSCOPE_SLOWDOWN", 1))  # of an emulated machine
TIMEOUT_S = 120 * SLOWDOWN


def eventually(condition, within_s=20):
    """Asks until `condition()` is true, and returns its answer."""
    deadline = time.monotonic() + within_s * SLOWDOWN
    while not (answer := condition()):
        assert time.monotonic() < deadline, f"still not so after {within_s} s"
        time.sleep(0.05)
    return answer


class Run:
    """A run folder and the process that makes it. `wait` sets `returncode`, `stdout` and `stderr`."""

    def __init__(self, parscope, path, process):
        self.parscope = parscope
        self.path = path
        self.process = process

    def wait(self, input=None):
        self.stdout, self.stderr = self.process.communicate(input, timeout=TIMEOUT_S)
        self.returncode = self.process.returncode
        return self

    def table(self, name, *options):
        """The rows of a table, as dictionaries."""
        return json.loads(self.parscope("report", self.path, "--table", name, "--format", "json", *options).stdout)

    def by(self, key, name, *options):
        """The rows of a table by their column `key`, which must tell them apart. Two modules may each have a function
        of one name, and then the first stands for both."""
        rows = self.table(name, *options)
        if (key, name) == ("function", "functions"):
            modules = {row[key]: row["module"] for row in reversed(rows)}
            rows = [row for row in rows if row["module"] == modules[row[key]]]
        found = {row[key]: row for row in rows}
        assert len(found) == len(rows), rows
        return found

    def summary(self):
        [row] = self.table("summary")
        return row


class Parscope:
    def __init__(self, folder):
        self.folder = folder
        self.command = BUILD / "bin/parscope"
        self.environment = {**os.environ, **MPI_ENVIRONMENT}
        self.environment.pop("DEBUGINFOD_URLS", None)  # some distributions set it for everyone
        self.processes = []

    def __call__(self, *arguments, check=True, **options):
        """Runs `parscope ARGUMENTS` to its end."""
        return self.bare(self.command, *arguments, check=check, **options)

    def bare(self, *command, check=True, input=None, **options):
        """Runs any command to its end."""
        process = self.spawn(*command, **options)
        stdout, stderr = process.communicate(input, timeout=TIMEOUT_S)
        assert not check or process.returncode == 0, f"{command} exited with {process.returncode}\n{stdout}{stderr}"
        return subprocess.CompletedProcess(command, process.returncode, stdout, stderr)

    def measure(self, *command, check=True, input=None, **options):
        """Measures a command to its end. `options=["--trace"]` go to `parscope run`, `env` adds variables."""
        run = self.start(*command, **options).wait(input)
        assert not check or run.returncode == 0, f"exited with {run.returncode}\n{run.stdout}{run.stderr}"
        return run

    def as_bare(self, *command, **options):
        """Runs a command bare and measured, and checks that its output and exit status are the same."""
        bare = self.bare(*command, check=False, **options)
        run = self.measure(*command, check=False, **options)
        assert (run.stdout, run.returncode) == (bare.stdout, bare.returncode), run.stderr
        return run

    def start(self, *command, options=(), **popen):
        """Starts to measure a command, and returns at once."""
        path = self.folder / f"run{len(self.processes)}.parscope"
        return Run(self, path, self.spawn(self.command, "run", "-o", path, *options, "--", *command, **popen))

    def spawn(self, *command, env=None, **popen):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        process = subprocess.Popen([str(word) for word in command], env={**self.environment, **(env or {})},
                                   text=True, errors="surrogateescape", start_new_session=True,
                                   **{"cwd": self.folder, **pipes, **popen})
        self.processes.append(process)
        return process

    def end_what_still_runs(self):
        for process in self.processes:
            # Asked politely first, since only the launcher knows its ranks.
            for ending in (signal.SIGTERM, signal.SIGKILL):
                if process.poll() is None:
                    os.killpg(process.pid, ending)
                    with contextlib.suppress(subprocess.TimeoutExpired):
                        process.wait(5)
