"""A program's output, input, signals, descriptors and exit status are as without parscope."""
import os
import resource
import signal

import pytest

from toolchains import SERIAL

CASES = {
    "busy_in_loader_and_unwinder.cpp": [],
    "closes_descriptors_and_moves_away.c": [],
    "file_io_by_every_route.cpp": ["-D_FORTIFY_SOURCE=2", "-D_FILE_OFFSET_BITS=64"],
    "fork_exec_system_popen.c": [],
    "heap_by_every_allocator.cpp": [],
    "openmp_nested_and_tasks.c": ["-fopenmp"],
    "program_owns_its_signals.c": [],
    "sleep_is_not_interrupted.c": [],
    "small_deep_and_switched_stacks.c": [],
}
PYTHON = "/usr/bin/python3"


@pytest.mark.parametrize("case", CASES)
def test_a_case_without_mpi_passes_its_own_checks(build, parscope, case):
    run = parscope.measure(build(case, SERIAL, *CASES[case]), options=["--quiet"])
    assert (run.stdout, run.stderr) == ("ok\n", "")
    assert list(parscope.folder.iterdir()) == [run.path]
    summary = run.summary()
    assert (summary["status"], summary["exit_code"]) == ("finished", 0)
    assert [summary[span] for span in ("launch_s", "mpi_span_s", "exit_s")] == [None] * 3


def test_a_program_under_address_sanitizer_may_name_a_folder_for_its_reports(build, parscope):
    run = parscope.measure(build("heap_by_every_allocator.cpp", SERIAL, "-fsanitize=address"),
                           env={"ASAN_OPTIONS": f"log_path={parscope.folder}/reports/address"})
    assert run.stdout == "ok\n"


@pytest.mark.quick
def test_input_output_and_arguments_pass_through(parscope):
    run = parscope.measure("sh", "-c", 'cat; printf "[%s]" "$@"; echo trouble >&2', "sh", "--quiet", "", "a b",
                           input="some\ninput\n", options=["--quiet"])
    assert (run.stdout, run.stderr) == ("some\ninput\n[--quiet][][a b]", "trouble\n")


def test_input_reaches_rank_0(mpi, parscope):
    assert parscope.measure(*mpi.launch(1, "cat"), input="hello\n").stdout == "hello\n"


@pytest.mark.quick
@pytest.mark.parametrize("code, status", [(0, "finished"), (3, "failed"), (255, "failed")])
def test_the_exit_status_passes_through(parscope, code, status):
    run = parscope.measure("sh", "-c", f"exit {code}", check=False)
    summary = run.summary()
    assert (run.returncode, summary["exit_code"], summary["status"]) == (code, code, status)


def test_a_ranks_exit_status_passes_through_the_launcher(mpi, build, parscope):
    run = parscope.measure(*mpi.launch(2, build("ring.c", mpi), 1, 5), check=False)
    summary = run.summary()
    assert (run.returncode, summary["exit_code"], summary["status"]) == (5, 5, "failed")


@pytest.mark.quick
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL], ids=lambda number: number.name)
def test_parscope_dies_of_the_signal_that_the_program_died_of(parscope, number):
    run = parscope.measure("sh", "-c", f"kill -{number.value} $$", check=False)
    assert run.returncode == -number
    assert run.summary()["status"] == "killed"


COUNT_SIGNALS = """
import signal, sys, time
got = []
signal.signal(int(sys.argv[1]), lambda *_: got.append(1))
print("ready", flush=True)
while not got:
    time.sleep(0.01)
time.sleep(0.3)
print(len(got))
"""


@pytest.mark.quick
@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGUSR1],
                         ids=lambda number: number.name)
def test_a_signal_to_parscope_reaches_the_program_once(parscope, number):
    run = parscope.start(PYTHON, "-c", COUNT_SIGNALS, number.value)
    assert run.process.stdout.readline() == "ready\n"
    os.kill(run.process.pid, number)
    assert (run.wait().stdout, run.returncode) == ("1\n", 0)


def test_ctrl_c_reaches_the_program_once(parscope):
    terminal, other_end = os.openpty()
    name = os.ttyname(other_end)
    run = parscope.start(PYTHON, "-c", COUNT_SIGNALS, signal.SIGINT.value, stdin=other_end,
                         preexec_fn=lambda: os.close(os.open(name, os.O_RDWR)))
    assert run.process.stdout.readline() == "ready\n"
    os.write(terminal, b"\x03")
    assert (run.wait().stdout, run.returncode) == ("1\n", 0)
    os.close(terminal)
    os.close(other_end)


def test_ignored_and_blocked_signals_are_inherited(parscope):
    def as_under_nohup():
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR2])

    command = ["grep", "-E", "^Sig(Blk|Ign)", "/proc/self/status"]
    bare = parscope.bare(*command, preexec_fn=as_under_nohup)
    assert parscope.measure(*command, preexec_fn=as_under_nohup).stdout == bare.stdout


@pytest.mark.quick
def test_the_program_has_no_new_descriptor_or_child(parscope):
    script = "import os; print(os.listdir('/proc/self/fd'), open(f'/proc/self/task/{os.getpid()}/children').read())"
    assert parscope.measure(PYTHON, "-c", script).stdout == parscope.bare(PYTHON, "-c", script).stdout


def test_the_users_preload_stays(parscope):
    run = parscope.measure("cat", "/proc/self/maps", env={"LD_PRELOAD": "libresolv.so.2"})
    assert "libresolv" in run.stdout and "libparscope" in run.stdout


@pytest.mark.parametrize("limit, size", [(resource.RLIMIT_FSIZE, 0), (resource.RLIMIT_FSIZE, 2 << 20),
                                         (resource.RLIMIT_AS, 100 << 20), (resource.RLIMIT_NOFILE, 4)],
                         ids=["no-files", "small-files", "address-space", "descriptors"])
def test_a_program_under_tight_limits_runs(parscope, limit, size):
    script = f"import os, resource; resource.setrlimit({limit}, ({size}, {size})); os.execvp('echo', ['echo', 'ok'])"
    assert parscope.measure(PYTHON, "-c", script).stdout == "ok\n"
