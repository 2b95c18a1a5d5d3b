"""The runs in tests/runs, and the tables that their release gave. As a program it makes them: see the README there."""
import json
import lzma
import os
import shlex
import signal
import sys
import time
from pathlib import Path

from cuda import StandIns
from recordings import RECORDINGS
from regions import flags, while_running
from runs import Parscope, Run, eventually
from toolchains import MPICH, OPEN_MPI, ROOT, SERIAL

# What only the collector sees: a library that comes late, the position in a file, and bytes that bypass libc's calls.
LINGERS = """
import ctypes, os, time
ctypes.CDLL('libzstd.so.1')
os.read(os.open('/usr/bin/python3', os.O_RDONLY), 5000)
ctypes.CDLL(None).syscall({'x86_64': 1, 'aarch64': 64}[os.uname().machine], 1, b'x' * 3000, 3000)
time.sleep(4)
"""


def released_tables(path):
    return json.loads(lzma.decompress(path.with_suffix(".json.xz").read_bytes()))


class Maker:
    def __init__(self, folder, prefix):
        self.folder = folder
        self.prefix = prefix
        (work := folder.parent / "work").mkdir(exist_ok=True)
        self.parscope = Parscope(work)

    def path_of(self, name):
        """The plainest run goes by the prefix alone."""
        return self.folder / (self.prefix if name == "ring" else f"{self.prefix}-{name}")

    def build(self, file, toolchain=SERIAL, *options):
        [source] = ROOT.glob(f"tests/*/{file}")
        self.parscope.bare(toolchain.cc, "-O2", "-g", "-pthread", f"-I{ROOT}/tests/cases", source, "-o", source.stem,
                           *options)
        return f"./{source.stem}"

    def start(self, name, *command, options=(), before=(), **popen):
        path = self.path_of(name)
        return Run(self.parscope, path, self.parscope.spawn(
            *before, self.parscope.command, "run", "-q", "-o", path, *options, "--", *command, **popen))

    def measure(self, name, *command, **more):
        run = self.start(name, *command, **more).wait()
        assert run.returncode == 0, run.stderr
        return run

    def script(self, name, *commands, **more):
        return self.measure(name, "sh", "-ec", "; ".join(shlex.join(map(str, words)) for words in commands), **more)

    def on_open_mpi(self, ranks, file, *words):
        return OPEN_MPI.launch(ranks, self.build(file, OPEN_MPI), *words)

    def make_mpi(self):
        self.measure("ring", *self.on_open_mpi(3, "ring.c"))
        self.measure("delays", *self.on_open_mpi(3, "delays.c"), options=["--trace"])
        self.measure("one-sided", *self.on_open_mpi(2, "flushes.c"))
        self.measure("arrays", *self.on_open_mpi(2, "arrays.c"), options=["--heap"])
        habits = self.on_open_mpi(2, "file_habits.c")
        self.script("worlds", [*habits, "late", "out"], [*habits, "independent", "out"],
                    self.on_open_mpi(2, "persistent_and_cancelled_requests.c"),
                    OPEN_MPI.launch(2, self.build("mpe_states.c", OPEN_MPI, *flags("--mpe"))))
        thinned = self.measure("analysed", *self.on_open_mpi(2, "halo.c", 4000, 100, 5000), options=["--budget", 1000])
        self.parscope("analyze", thinned.path)
        lammps = ["lmp", "-in", ROOT / "examples/lammps/in.small", "-var", "steps", 400]
        self.measure("lammps", *OPEN_MPI.launch(2, *lammps),
                     options=["--budget", 2000, "--progress-file", "log.lammps", "--progress-match",
                              r"^\s*(\d+)\s+\S+\s+-\d", "--progress-total", 400])

    def make_nodes(self):
        halo = [self.build("halo.c", OPEN_MPI), 300, 10, 4000]
        clock = self.build("false_clock.c", SERIAL, "-shared", "-fPIC")
        skewed = ["PARSCOPE_CLOCK=system", f"FALSE_CLOCK={time.time()} 0.003 1.0002",
                  "sh", "-c", f'LD_PRELOAD="$LD_PRELOAD:{clock}" exec env PARSCOPE_NODE=node3 "$@"', "sh"]
        self.measure("nodes", *OPEN_MPI.launch(1, *halo), ":", "-np", 1, "env", "PARSCOPE_NODE=node2", *halo,
                     ":", "-np", 1, "env", *skewed, *halo, options=["--trace"])

    def make_serial(self):
        annotated = self.build("annotated.c", SERIAL, *flags())
        nvtx = "import ctypes; c = ctypes.CDLL(None); c.nvtxRangePushA(b'range'); c.nvtxRangePop()"
        self.script("annotated", [annotated], [annotated, "mistakes"], [sys.executable, "-c", nvtx + LINGERS],
                    options=["--link", "Home=https://example.org/"],
                    env={"SLURM_JOB_END_TIME": str(int(time.time()) + 3600)})
        self.script("threads", [self.build("openmp_waits.c", SERIAL, "-fopenmp"), "uneven", "critical", "tasks"],
                    [self.build("fftw_calls.c", SERIAL, "-lfftw3_threads", "-lfftw3", "-lfftw3f")],
                    options=["--counters", "perf::TASK-CLOCK,perf::PAGE-FAULTS"], env={"OMP_WAIT_POLICY": "passive"})
        # The collector's own time counts only while the job leaves it no idle core.
        self.measure("serial", self.build("call_graph.c"), before=["nice", "-n", -15, "taskset", "-c", 0])
        self.measure("sampled-on-faults", self.build("uses.c"), options=["--sample-on", "perf::PAGE-FAULTS"])

    def make_gpus(self):
        programs = StandIns(self.parscope.folder)
        programs.link("late_kernel", compiler=OPEN_MPI.cc)
        self.measure("gpu-ranks", *OPEN_MPI.launch(2, programs["late_kernel"]), env=programs.environment)
        self.script("gpu", *([programs["scenes"], scene] for scene in ("basics", "blas", "graph")),
                    env=programs.environment)

    def make_unfinished(self):
        def until_waiting(run, ranks):
            eventually(lambda: ranks == sum(row["for_s"] > 1
                                            for row in while_running(run, "now", "--match", "Recv|Barrier")))
            self.parscope("stacks", run.path)

        self.start("aborted-inside", self.build("ends_without_finalize.c", OPEN_MPI), "abort", options=["--rate", 500],
                   before=OPEN_MPI.launch(2)).wait()
        eventually(lambda: not list(self.path_of("aborted-inside").glob("*.tail")))
        run = self.start("deadlock", *self.on_open_mpi(3, "deadlock.c"))
        until_waiting(run, 3)
        os.killpg(run.process.pid, signal.SIGINT)
        run.wait()
        # The end of its namespace takes the collector too, as the loss of a node does.
        run = self.start("killed", *MPICH.launch(2, self.build("stalls.c", MPICH)),
                         before=["unshare", "--pid", "--fork", "--kill-child", "--mount-proc"])
        until_waiting(run, 1)
        run.process.kill()
        run.wait()

    def make_imported(self):
        self.parscope.bare(profiled := self.build("call_graph.c", SERIAL, "-O1", "-pg"))
        self.parscope.bare(self.build("writes_otf2.c", SERIAL, "-lotf2"), "made-up")
        for name, paths in {"gprof": [profiled, "gmon.out"], "otf2": ["made-up"],
                            "perfsuite-counts": [RECORDINGS / "counts.xml"], "perfsuite": [RECORDINGS / "lines.xml"],
                            "clog2": [RECORDINGS / "every_kind.clog2"], "lam": [RECORDINGS / "exchange.lamtr"]}.items():
            self.parscope("import", *paths, "-o", self.path_of(f"from-{name}"))

    def make_tables(self):
        time.sleep(11)  # until the killed job no longer counts as running
        names = [line.split()[0] for line in self.parscope("report", "--list").stdout.splitlines()]
        for path in filter(Path.is_dir, self.folder.iterdir()):
            tables = {name: Run(self.parscope, path, None).table(name) for name in names}
            path.with_suffix(".json.xz").write_bytes(lzma.compress(json.dumps(tables).encode()))


if __name__ == "__main__":
    maker = Maker(Path(sys.argv[1]), sys.argv[2])
    maker.make_mpi()
    maker.make_nodes()
    maker.make_serial()
    maker.make_gpus()
    maker.make_unfinished()
    maker.make_imported()
    maker.make_tables()
