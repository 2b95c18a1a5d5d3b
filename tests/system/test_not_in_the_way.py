"""Whoever kills, stops or reads from parscope around a command finds what they would with the command itself."""
import os
import select
import signal
import subprocess
from pathlib import Path

import pytest

from runs import eventually


@pytest.fixture(params=["bare", "measured"])
def wrapper(request, parscope):
    return [] if request.param == "bare" else [parscope.command, "run", "--"]


def state_of(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0]
    except OSError:
        return "Z"


@pytest.mark.quick(every_case=True)
@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGSEGV, signal.SIGPIPE, signal.SIGIO],
                         ids=lambda number: number.name)
def test_killing_it_kills_the_command(parscope, wrapper, number):
    process = parscope.spawn(*wrapper, "sh", "-c", "ulimit -c 0; echo $$; exec sleep 100")
    command = int(process.stdout.readline())
    process.send_signal(number)
    assert process.wait(20) == -number
    eventually(lambda: state_of(command) == "Z")


@pytest.mark.quick(every_case=True)
@pytest.mark.parametrize("stream", ["stdout", "stderr", "other"])
def test_a_pipe_that_the_command_closes_ends(parscope, wrapper, stream):
    reader, writer = os.pipe()
    number = {"stdout": 1, "stderr": 2, "other": writer}[stream]
    process = parscope.spawn(*wrapper, "bash", "-c", f"exec {number}>&-; read line; exit 3",
                             **{"pass_fds": [writer]} if stream == "other" else {stream: writer})
    os.close(writer)
    assert select.select([reader], [], [], 20)[0] and os.read(reader, 1) == b"" and process.poll() is None
    os.close(reader)
    process.communicate("\n")
    assert process.returncode == 3


def test_the_writer_learns_that_the_command_has_closed_its_input(parscope, wrapper):
    process = parscope.spawn(*wrapper, "sh", "-c", "exec <&-; exec sleep 100")
    broken = select.poll()
    broken.register(process.stdin, 0)
    assert broken.poll(20_000)
    with pytest.raises(BrokenPipeError):
        os.write(process.stdin.fileno(), b"x")


def test_the_summary_reaches_a_pipe_that_the_command_has_left(parscope):
    script = f"'{parscope.command}' sh -c 'exec 2> log; sleep 0.5'; true"
    assert "finished" in parscope.bare("sh", "-c", script).stderr


@pytest.mark.parametrize("continued", ["it", "its group", "the command"])
def test_it_is_stopped_for_as_long_as_the_command_is(parscope, wrapper, continued):
    process = parscope.spawn(*wrapper, "sh", "-c", "echo $$; while read line; do kill -STOP $$; echo on; done; true")
    command = int(process.stdout.readline())
    for _ in range(2):
        print(file=process.stdin, flush=True)
        eventually(lambda: (state_of(process.pid), state_of(command)) == ("T", "T"))
        assert os.waitid(os.P_PID, process.pid, os.WSTOPPED).si_status == signal.SIGSTOP
        os.kill({"it": process.pid, "its group": -process.pid, "the command": command}[continued], signal.SIGCONT)
        assert process.stdout.readline() == "on\n"
        eventually(lambda: state_of(process.pid) != "T")
    process.communicate(timeout=20)
    assert process.returncode == 0


class Terminal:
    """An interactive shell."""

    def __init__(self, parscope):
        self.keys, other_end = os.openpty()
        name = os.ttyname(other_end)
        self.shell = parscope.spawn("bash", "--norc", "-i", env={"PS1": "ready> ", "HISTFILE": "", "LC_ALL": "C"},
                                    stdin=other_end, stdout=other_end, stderr=subprocess.STDOUT,
                                    preexec_fn=lambda: os.close(os.open(name, os.O_RDWR)))
        os.close(other_end)
        self.unread = ""

    def expect(self, keys, *answers):
        os.write(self.keys, keys.encode())
        for answer in answers:
            while answer not in self.unread:
                assert select.select([self.keys], [], [], 20)[0], f"{answer} is not in {self.unread}"
                self.unread += os.read(self.keys, 4096).decode()
            self.unread = self.unread.partition(answer)[2]


@pytest.fixture
def terminal(parscope):
    terminal = Terminal(parscope)
    terminal.expect("", "ready> ")
    yield terminal
    os.close(terminal.keys)
    terminal.shell.wait(20)


def typed(wrapper, parscope, script, start="sh"):
    (parscope.folder / "script").write_text(script)
    return " ".join(map(str, [*wrapper, start, "script\n"]))


def test_a_program_that_stops_itself_gives_the_prompt_back(parscope, wrapper, terminal):
    terminal.expect(typed(wrapper, parscope, "kill -TSTP $$; echo resumed; exit 3"), "Stopped", "ready> ")
    terminal.expect("fg; echo status $?\n", "resumed", "status 3")


@pytest.mark.quick(every_case=True)
def test_ctrl_z_stops_the_command_and_it_reads_on_afterwards(parscope, wrapper, terminal):
    terminal.expect(typed(wrapper, parscope, "echo begun; read line; echo got $line"), "begun")
    terminal.expect("\x1a", "Stopped", "ready> ")
    terminal.expect("fg\n", "sh script")
    terminal.expect("this\n", "got this", "ready> ")


def test_ctrl_z_leaves_a_command_that_ignores_it(parscope, wrapper, terminal):
    terminal.expect(typed(wrapper, parscope, "trap '' TSTP; echo begun; sleep 0.5; echo ended"), "begun")
    terminal.expect("\x1aecho status $?\n", "ended", "status 0")


def test_ctrl_c_reaches_a_command_that_makes_a_group_of_its_own(parscope, wrapper, terminal):
    script = "sleep 0.1; echo begun; exec sleep 100"  # a child that is just being forked would miss the signal
    terminal.expect(typed(wrapper, parscope, script, "timeout 100 sh"), "begun")
    terminal.expect("\x03", "ready> ")
    terminal.expect("echo status $?\n", "status 130")
