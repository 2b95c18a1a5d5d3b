"""What must hold on any GPU. test_gpus.py runs these on the stand-ins, and scripts/test-gpu on a real device:

    gpu_checks.py build FOLDER [NVCC'S FLAGS]
    gpu_checks.py run FOLDER [CHECK...]

That needs no pytest. The runs of a failed check are kept in TMPDIR.
"""
import os
import shutil
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

from cuda import Programs, line_of
from runs import Parscope, eventually

MEBIBYTE = 1 << 20
CHECKS = {}
COMPARE_TIMES = set()
FAILURES = []


class Skipped(Exception):
    pass


def check(function):
    def run_whole(parscope, programs):
        FAILURES.clear()
        try:
            function(parscope, programs)
        finally:
            print(*FAILURES, sep="\n", end="\n" if FAILURES else "")
        assert not FAILURES, f"{len(FAILURES)} of its conditions failed"

    CHECKS[function.__name__] = run_whole
    return function


def timing(function):
    COMPARE_TIMES.add(function.__name__)
    return function


def require(condition, *facts):
    """A check goes on after this has failed, so that one run on a device shows all that is wrong."""
    if not condition:
        FAILURES.append("\n  ".join([f"Line {sys._getframe(1).f_lineno} does not hold:", *map(repr, facts)]))


def is_near(value, wanted, share):
    return abs(value - wanted) <= share * wanted


def facts_of(run):
    return dict(line.split(" ", 1) for line in run.stdout.splitlines())


def at(run, table, comment):
    rows = run.table(table)
    found = [row for row in rows if row["line"] == line_of(comment)]
    assert len(found) == 1, "\n".join([f"{table} has no single row for line {line_of(comment)}", *map(repr, rows)])
    return found[0]


def calls(run, name="spin"):
    return sum(row["calls"] for row in run.table("kernels") if row["name"] == name)


def gpu_losses(run):
    return {row["name"]: row for row in run.table("losses") if row["name"].startswith(("gpu_", "cublas_"))}


def measure(parscope, programs, *words, **options):
    run = parscope.measure(programs["scenes"], *words, **options)
    require(set(gpu_losses(run)) <= {"gpu_sensors"}, gpu_losses(run))
    return run


@check
@timing
def kernels_transfers_and_memory_are_found_at_their_lines(parscope, programs):
    run = measure(parscope, programs, "basics")
    facts = facts_of(run)
    timed = at(run, "kernels", "timed")
    print(f"Kernels took {timed['time_s']:.6f} s, and by CUDA's events {float(facts['events_s']):.6f} s.")
    require(is_near(timed["time_s"], float(facts["events_s"]), 0.02), timed, facts)
    require([timed[key] for key in ("name", "calls", "grid", "block", "caller")] == ["spin", 10, "4x2", "64", "basics"],
            timed)
    in_order = sorted(run.table("kernels"), key=lambda row: row["first_s"])
    require([row["name"] for row in in_order] == ["spin"] * 3 + ["physics::relax<float, 2>"], *in_order)
    require(in_order[-1]["signature"] == "void physics::relax<float, 2>(long long, float*)", in_order[-1])
    require(in_order[-1]["shared_bytes"] == 1024, in_order[-1])
    # On the host's clock, a kernel starts after its launch.
    delay = at(run, "kernels", "ahead")["first_s"] - at(run, "gpu-calls", "ahead")["first_s"]
    print(f"A kernel started {delay * 1e6:.1f} us after its launch began.")
    require(-50e-6 < delay < 0.1, delay)
    awaited = at(run, "gpu-calls", "awaited")
    require((awaited["function"], awaited["kind"], awaited["calls"]) == ("cudaEventSynchronize", "synchronise", 10)
            and awaited["time_s"] > 0.15, awaited)

    for comment, direction, size in [("pageable", "host to device", 8), ("pinned", "device to host", 32)]:
        row = at(run, "gpu-transfers", comment)
        require((row["direction"], row["memory"], row["size_bytes"]) == (direction, comment, size * MEBIBYTE), row)
        require(is_near(row["bytes_per_s"], row["size_bytes"] / row["time_s"], 1e-6), row)
    for comment, wanted in [("kept", [1, 0, 64, 64]), ("brief", [3, 3, 0, 16])]:
        row = at(run, "gpu-memory", comment)
        sizes = [row["live_bytes"] / MEBIBYTE, row["peak_bytes"] / MEBIBYTE]
        require([row["allocations"], row["frees"], *sizes] == wanted, row)

    sampled = run.table("functions")
    require(any(row["function"] == "cudaEventSynchronize" and row["self_s"] > 0.02 for row in sampled), *sampled[:5])

    gpus = run.table("gpus")
    require([gpu["pci"] for gpu in gpus] == [value for name, value in facts.items() if name.startswith("pci")], *gpus)
    require((gpus[0]["ranks"], gpus[0]["kernels"], gpus[0]["peak_bytes"]) == ("0", 22, 80 * MEBIBYTE), gpus[0])
    require(is_near(gpus[0]["busy_s"], gpus[0]["kernel_s"] + gpus[0]["transfer_s"], 0.01), gpus[0])
    require(all(words in run.stderr for words in ("GPU busy", "synchronising", "Top kernels")), run.stderr)


@check
@timing
def overlapping_streams_count_once_as_busy(parscope, programs):
    run = measure(parscope, programs, "streams")
    gpu = run.table("gpus")[0]
    require(is_near(gpu["kernel_s"], 0.401, 0.02) and 0.2 < gpu["busy_s"] < 0.35, gpu)
    threads = {row["caller"]: row["thread"] for row in run.table("kernels", "--by", "thread")}
    require(threads["run_kernel"] > 0 and min(threads.values()) == 0, threads)
    require("parscope" not in [row["name"] for row in run.table("threads")], run.table("threads"))


@check
def a_graphs_kernels_belong_to_its_launch(parscope, programs):
    row = at(measure(parscope, programs, "graph"), "kernels", "replayed")
    require((row["name"], row["calls"], row["in_graphs"]) == ("spin", 30, 30), row)


@check
def cublas_calls_have_their_operations_and_their_kernels_time(parscope, programs):
    run = measure(parscope, programs, "blas")
    m, n, k = 1024, 512, 256
    product = 2 * m * n * k
    rows = run.by("function", "math")
    require({name: (row["calls"], row["flops"]) for name, row in rows.items()} == {
        "cublasDgemm_v2": (5, 5 * product), "cublasDgemm_v2_64": (1, product), "cublasLtMatmul": (1, product),
        "cublasSgemmStridedBatched": (1, 3 * product), "cublasGemmStridedBatchedEx": (1, 12 * product),
        "cublasDtrsm_v2": (1, m * n * n), "cublasDaxpy_v2": (1, 2 * m)}, *rows.values())
    kernels = run.table("kernels")
    in_kernels = sum(row["time_s"] for row in kernels)
    in_memsets = run.table("gpus")[0]["transfer_s"]
    require(0.999 * in_kernels < sum(row["time_s"] for row in rows.values()) < 1.001 * in_kernels + in_memsets,
            *rows.values(), *kernels)
    require({row["caller"] for row in kernels} == {"blas"}, *kernels)
    require({(row["task"], row["device"]) for row in run.table("math-tasks")}
            == {("matrix multiply", "gpu"), ("triangular solve", "gpu"), ("other", "gpu")}, run.table("math-tasks"))


@check
def very_many_launches_are_all_counted(parscope, programs):
    run = measure(parscope, programs, "launches", 100_000)
    rows = [row for row in run.table("kernels") if row["name"] == "nothing"]
    require([(row["calls"], row["caller"]) for row in rows] == [(100_000, "launches")], *rows)


@check
def nothing_is_lost_at_a_fork_a_reset_or_a_sudden_exit(parscope, programs):
    run = measure(parscope, programs, "forks")
    require(calls(run) == 2 and run.stdout == parscope.bare(programs["scenes"], "forks").stdout, run.stdout, calls(run))
    run = measure(parscope, programs, "resets")
    require(calls(run) == 2 and run.table("gpu-memory")[0]["live_bytes"] == 0, run.table("gpu-memory"), calls(run))
    require(calls(measure(parscope, programs, "leaves")) == 1)


@check
@timing
def a_kernel_that_outlives_its_process_is_a_loss_and_no_wrong_time(parscope, programs):
    run = parscope.measure(programs["scenes"], "abandons")
    rows = run.table("kernels")
    is_lost = calls(run) == 1 and gpu_losses(run)["gpu_records_dropped"]["count"] == 1
    require(is_lost or is_near(sum(row["time_s"] for row in rows), 1.001, 0.02), *rows)


@check
def a_running_and_a_killed_job_show_their_kernels(parscope, programs):
    run = parscope.start(programs["scenes"], "endless")
    eventually(lambda: (run.path / "job").exists() and calls(run) > 0, within_s=15)
    seen = calls(run)
    [process] = [row for row in run.table("processes") if row["name"] == "scenes"]
    os.kill(process["pid"], signal.SIGKILL)
    require(run.wait().summary()["status"] == "killed" and calls(run) >= seen, run.stderr)
    require(run.table("gpus")[0]["estimated"], run.table("gpus"))


@check
def a_program_that_profiles_itself_gets_cupti(parscope, programs):
    run = parscope.measure(programs["own_profiler"])
    require(facts_of(run) == {"subscribed": "0", "kernels": "2"}, run.stdout)
    require(calls(run) == 1 and "gpu_own_profiler" in gpu_losses(run), run.table("kernels"), gpu_losses(run))


@check
def sensors_and_numbers_are_those_of_nvidia_smi(parscope, programs):
    if programs.environment or not shutil.which("nvidia-smi"):
        raise Skipped("there is no nvidia-smi for these GPUs")
    listed = parscope.bare("nvidia-smi", "--query-gpu=uuid,index,name,compute_cap", "--format=csv,noheader").stdout
    known = {uuid: rest for uuid, *rest in (line.split(", ") for line in listed.splitlines())}
    run = measure(parscope, programs, "solver", 2000)
    gpus = run.table("gpus")
    print(run.stderr, parscope("report", run.path, "--table", "gpus").stdout)
    require(not gpu_losses(run), gpu_losses(run))
    for gpu in gpus:
        ours = [str(gpu["nvidia_smi"]), gpu["model"], gpu["capability"]]
        require(known.get(f"GPU-{gpu['uuid']}") == ours, gpu, known)
    require(gpus[0]["power_w"] > 0 and gpus[0]["clock_mhz"] > 0 and gpus[0]["temperature_c"] > 0, gpus[0])
    require(max(row["use_share"] for row in run.table("gpus-over-time")) > 0.5, run.table("gpus-over-time"))


@check
def doctor_names_the_gpus(parscope, programs):
    text = parscope("doctor").stdout
    require("works    GPUs       GPU 0" in text, text)


@check
@timing
def a_rank_that_waits_for_another_ones_kernel_gets_that_as_the_cause(parscope, programs):
    launcher = shutil.which("mpirun")
    if not launcher or not shutil.which("mpicc") or not programs["scenes.o"].exists():
        raise Skipped("there is no mpicc and mpirun")
    if not programs["late_kernel"].exists():
        programs.link("late_kernel", compiler="mpicc")
    run = parscope.measure(launcher, "-np", "2", programs["late_kernel"])
    wait = max((row for row in run.table("waits") if row["function"] == "MPI_Allreduce"), key=lambda row: row["wait_s"])
    require([wait[key] for key in ("rank", "cause_rank", "cause_function", "cause_gpu")] == [1, 0, "spin", 0], wait)
    require(any("waited for its GPU, which ran spin" in row["evidence"] for row in run.table("findings")), run.stderr)


def run_checks(programs, names):
    failed = []
    for name in names or CHECKS:
        parscope = Parscope(Path(tempfile.mkdtemp(prefix=f"{name[:24]}-")))
        start = time.monotonic()
        try:
            CHECKS[name](parscope, programs)
            verdict = "passed "
        except Skipped as why:
            verdict = f"SKIPPED ({why})"
        except Exception:
            traceback.print_exc(file=sys.stdout)
            verdict = f"FAILED (see {parscope.folder})"
            failed.append(name)
        parscope.end_what_still_runs()
        if name not in failed:
            shutil.rmtree(parscope.folder)
        print(f"{verdict} {name.replace('_', ' ')}, {time.monotonic() - start:.1f} s", flush=True)
    return 1 if failed else 0


if __name__ == "__main__":
    action, folder, *rest = sys.argv[1:]
    built = Programs(Path(folder).resolve())
    if action == "run":
        sys.exit(run_checks(built, rest))
    built.compile(*rest)
    built.link("scenes")
    built.link("own_profiler", "-lcupti")
