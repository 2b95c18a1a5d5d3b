"""`parscope top`, on a job that stands still until it is ended."""
import os
import re
import select
import signal
import termios

import pytest

from runs import eventually
from toolchains import MPICH


@pytest.fixture
def stuck(build, parscope):
    run = parscope.start(*MPICH.launch(2, build("deadlock.c", MPICH)))
    eventually(lambda: (run.path / "job").exists() and len(run.table("now", "--match", "Recv")) == 2)
    return run


def read_until(terminal, wanted):
    seen = b""
    while wanted not in seen:
        assert select.select([terminal], [], [], 30)[0], seen
        seen += os.read(terminal, 65536)
    return seen


@pytest.mark.quick
def test_without_a_terminal_it_prints_one_screen_with_a_line_for_each_rank(stuck, parscope):
    screen = parscope("top", stuck.path).stdout
    assert ": running" in screen and "\033" not in screen
    assert re.findall(r"^ +(\d) [█░]{10} .* MPI_Recv from rank (\d)", screen, re.MULTILINE) == [("0", "1"), ("1", "0")]


@pytest.mark.parametrize("ending", ["key", "signal", "job"])
def test_it_leaves_the_terminal_as_it_was(stuck, parscope, ending):
    terminal, other_end = os.openpty()
    before = termios.tcgetattr(other_end)
    top = parscope.spawn(parscope.command, "top", stuck.path, "--update", "0.1", stdin=other_end, stdout=other_end)
    read_until(terminal, b"MPI_Recv")
    read_until(terminal, b"\033[H")
    if ending == "key":
        os.write(terminal, b"q")
    else:
        (top if ending == "signal" else stuck.process).send_signal(signal.SIGTERM)
    rest = read_until(terminal, b"More: " if ending == "job" else b"\033[?1049l")
    assert top.wait(30) == 0 and termios.tcgetattr(other_end) == before
    assert (b"killed" in rest.rpartition(b"\033[?1049l")[2]) == (ending == "job")


def test_a_narrow_terminal_gets_whole_words_and_numbers(stuck, parscope):
    terminal, other_end = os.openpty()
    termios.tcsetwinsize(other_end, (24, 60))
    parscope.spawn(parscope.command, "top", stuck.path, stdin=other_end, stdout=other_end)
    screen = re.sub(r"\033\[[?\d]*\w", "", read_until(terminal, b"\033[J").decode())
    assert max(map(len, screen.splitlines())) <= 60
    assert re.search(r"user [\d.]+ m?s, system [\d.]+ m?s", screen) and "…" in screen
