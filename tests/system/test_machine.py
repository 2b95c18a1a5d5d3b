"""The tables `usage`, `usage-over-time`, `cpus`, `software` and `parameters`."""
import os
import platform
import resource

import pytest

from runs import Run, eventually
from test_format import frames
from toolchains import OPEN_MPI, ROOT, SERIAL

SUMS = ["user_s", "system_s", "minor_faults", "major_faults", "voluntary_switches", "forced_switches",
        "disk_read_bytes", "disk_written_bytes"]


def of_kind(rows, kind):
    return [row for row in rows if row["kind"] == kind]


def test_a_short_processs_usage_is_the_kernels_account(build, parscope):
    run = parscope.measure(build("uses.c"))
    faults, switches, written = map(int, run.stdout.split())
    parent, child = run.table("usage", "--by", "rank")
    assert 5000 <= faults <= parent["minor_faults"] < faults + 200
    assert 100 <= switches <= parent["voluntary_switches"]
    assert parent["disk_written_bytes"] == written
    assert child["minor_faults"] < 5000
    assert parent["peak_rss_bytes"] >= 5000 * resource.getpagesize()
    assert parent["network_sent_bytes"] is None and parent["tcp_sent_bytes"] is None
    assert run.table("usage")[0]["user_s"] == pytest.approx(parent["user_s"] + child["user_s"])


def test_a_childs_peak_memory_is_its_own_and_not_its_parents(parscope):
    """Two of the peaks are over at once, and one of those before an `exec`."""
    holds = "import os, sys; b'x' * int(sys.argv[1]); sys.argv[2:] and os.execv('/bin/true', ['true'])"
    script = ("import subprocess, sys; data = b'x' * 100_000_000\n"
              "for words in ['0'], ['50000000'], ['150000000', 'exec']:\n"
              f"    subprocess.run([sys.executable, '-c', {holds!r}, *words])")
    rows = parscope.measure("/usr/bin/python3", "-c", script).table("processes", "--sort", "start_s:asc")
    assert [row["peak_rss_bytes"] / 1e6 for row in rows] == pytest.approx([115, 15, 65, 165], abs=15)


def test_usage_is_read_while_a_process_runs_and_its_intervals_add_up(build, parscope):
    run = parscope.start(build("uses.c"), "waits")
    faults, _, written = map(int, run.process.stdout.readline().split())
    [live] = eventually(lambda: [row for row in run.table("usage", "--ranks", "0") if row["minor_faults"] >= faults]
                        if len(run.table("processes")) == 2 else None)
    assert live["disk_written_bytes"] == written  # without its child's
    eventually(lambda: run.table("usage-over-time")[-1]["from_s"] > 0.5)
    run.wait("\n")
    [total] = run.table("usage")
    intervals = run.table("usage-over-time")
    assert intervals[0]["from_s"] == 0
    assert all(earlier["to_s"] == later["from_s"] for earlier, later in zip(intervals, intervals[1:]))
    for name in SUMS:
        assert sum(row[name] or 0 for row in intervals) == pytest.approx(total[name]), name
    assert max(row["rss_bytes"] or 0 for row in intervals) >= 5000 * resource.getpagesize()
    since = ["--from", intervals[-1]["from_s"]]
    [late] = run.table("usage", *since)
    assert sum(row["minor_faults"] or 0 for row in run.table("usage-over-time", *since)) == late["minor_faults"] < 5000


@pytest.mark.quick
def test_the_cpus_are_the_kernels_and_a_brief_process_has_its_binding(parscope):
    cpu = max(os.sched_getaffinity(0))
    run = parscope.measure("taskset", "-c", cpu, "true")
    rows = run.table("cpus", "--by", "node")
    assert len(of_kind(rows, "cpu")) == os.cpu_count()
    if platform.machine() == "x86_64":
        assert f": {of_kind(rows, 'processor')[0]['model']}" in open("/proc/cpuinfo").read()
    [binding] = run.table("cpus", "--by", "rank")
    assert (binding["rank"], binding["cpus"], binding["cores"]) == (0, str(cpu), 1)


@pytest.mark.quick
def test_packages_caches_and_numa_nodes_come_from_hwloc(parscope):
    topology = "package:2 [numa(memory=1000000000)] l3:1(size=8000000) core:3 l1d:1(size=32768) pu:2"
    rows = parscope.measure("true", env={"HWLOC_SYNTHETIC": topology}).table("cpus")
    assert [(row["cpus"], row["cores"], row["numa_nodes"]) for row in of_kind(rows, "processor")] == [
        ("0-5", 3, "0"), ("6-11", 3, "1")]
    assert [(row["name"], row["count"], row["size_bytes"]) for row in of_kind(rows, "cache")] == [
        ("L1d", 6, 32768), ("L3", 2, 8000000)]
    assert [(row["cpus"], row["size_bytes"]) for row in of_kind(rows, "memory")] == [("0-5", 10**9), ("6-11", 10**9)]


@pytest.mark.quick
def test_the_software_has_versions(mpi, build, parscope):
    program = build("ring.c", mpi)
    rows = parscope.measure(*mpi.launch(2, program)).table("software")
    gcc = parscope.bare("gcc", "-dumpfullversion").stdout.strip()
    [library] = of_kind(rows, "mpi")
    assert library["name"] == {"openmpi": "Open MPI", "mpich": "MPICH"}[mpi.name]
    assert library["version"] in parscope.bare(mpi.launcher, "--version").stdout.split()
    assert [(row["path"], row["ranks"]) for row in of_kind(rows, "program")] == [(str(program), "0-1")]
    assert [(row["name"], row["version"], "-O2" in row["details"]) for row in of_kind(rows, "compiler")
            if row["path"] == str(program)] == [("GNU C17", gcc, True)]
    assert of_kind(rows, "kernel")[0]["version"] == platform.release()
    assert of_kind(rows, "system")[0]["details"] == platform.freedesktop_os_release()["PRETTY_NAME"]
    libraries = {row["name"]: row["version"] for row in of_kind(rows, "library")}
    assert len(libraries) == len(of_kind(rows, "library"))
    assert libraries["libc"] == platform.libc_ver()[1]
    assert libraries["libmpi" if mpi is OPEN_MPI else "libmpich"].count(".") == 2


def test_a_brief_program_without_debug_information_names_its_compiler(build, parscope):
    rows = parscope.measure(build("heap_by_every_allocator.cpp", SERIAL, "-g0")).table("software")
    assert of_kind(rows, "compiler")[0]["name"] == "GCC"
    assert "libstdc++" in [row["name"] for row in of_kind(rows, "library")]


def test_a_library_that_is_loaded_later_is_listed(parscope):
    script = "import ctypes; ctypes.CDLL('libzstd.so.1'); print(flush=True); input()"
    run = parscope.start("/usr/bin/python3", "-c", script)
    run.process.stdout.readline()
    eventually(lambda: "libzstd" in [row["name"] for row in run.table("software")])
    run.wait("\n")


@pytest.mark.quick
def test_parameters_are_the_settings_that_differ_and_the_limits(parscope):
    run = parscope.measure("sh", "-c", "ulimit -n 123; OMP_PLACES=cores exec env true", options=["--heap"],
                           env={"OMP_NUM_THREADS": "3", "OMP_DYNAMIC": "FALSE", "MKL_DYNAMIC": "false",
                                "OMP_PLACES": "threads"})
    rows = {name: (row["value"], row["default"], row["source"]) for name, row in run.by("name", "parameters").items()}
    assert rows["OMP_NUM_THREADS"] == ("3", None, "OpenMP")
    assert rows["OMP_PLACES"][0] == "cores"
    assert rows["MKL_DYNAMIC"] == ("false", "true", "BLAS")
    assert "OMP_DYNAMIC" not in rows
    assert rows["open files (ulimit -n)"] == ("123", None, "limit")
    assert rows["--heap"] == ("on", "off", "parscope")
    assert rows["--budget"][0] == rows["--budget"][1]


@pytest.mark.quick
def test_a_run_holds_no_secret(build, parscope):
    names = ["AWS_SECRET_ACCESS_KEY", "OMPI_MCA_planted_key", "OMPI_MCA_pml_planted", "PMIX_PLANTED_URI", "SLURM_JWT",
             "OMP_NUM_THREADS_", "I_MPI_AUTH_TOKEN", "MKL_LICENSE", "UCX_PLANTED", "XOMP_NUM_THREADS"]
    program = build("ring.c", OPEN_MPI, "-DTOKEN=hunter2", "-fdebug-prefix-map=/hunter2=/", "-frandom-seed=hunter2")
    show_key = f'echo $OMPI_MCA_orte_precondition_transports $PMIX_SERVER_URI2 >&2; exec {program}'
    run = parscope.measure(*OPEN_MPI.launch(2, "sh", "-c", show_key), options=["--quiet"],
                           env={"OMP_SCHEDULE": "guided,77", **{name: "hunter2" for name in names}})
    stored = b"".join(content for path in run.path.iterdir() for _, content in frames(path))
    assert b"guided,77" in stored
    assert len(run.stderr.split()) == 4
    for secret in ["hunter2", *run.stderr.split()]:
        assert secret.encode() not in stored
    assert run.by("name", "parameters")["OMPI_MCA_pml"]["ranks"] == "0-1"


@pytest.mark.parametrize("table", ["memory", "allocations", "arrays", "usage", "usage-over-time", "cpus", "software",
                                   "parameters"])
def test_an_imported_run_has_these_tables_empty(parscope, table):
    assert Run(parscope, ROOT / "tests/runs/version-1-from-clog2", None).table(table) == []
