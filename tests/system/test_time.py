"""`parscope time`, against GNU time."""
import os
import re
import signal
import string

import pytest
from pytest import approx

from toolchains import OPEN_MPI

GNU_TIME = "/usr/bin/time"
VARYING = "EFIMOPRSUcew"
FAILS = ["sh", "-c", "exit 3"]
IS_KILLED = ["sh", "-c", "kill -TERM $$"]


def both(parscope, *arguments, **options):
    return [parscope.bare(*time, *arguments, check=False, **options)
            for time in ([GNU_TIME], [parscope.command, "time"])]


def shape(text):
    """Without the figures that vary, but with the number of their decimals."""
    text = re.sub(r"(?<![\d.:])(?<!status )(?<!status: )(?<!signal )\d+", "N", text)
    return re.sub(r"(?<=N)[\d.:]+", lambda figure: re.sub(r"\d", "d", figure[0]), text)


@pytest.mark.parametrize("command", [["true"], FAILS, IS_KILLED], ids=["succeeds", "fails", "is-killed"])
def test_the_report_and_the_status_are_gnu_times(parscope, command):
    for options in ([], ["-p"], ["-v"], ["-q"], ["-qv"], ["-pv"], ["-vf", "x"], ["-p", "-fx"], ["-fx", "-p"],
                    ["-f", ""], ["--portability"], ["--verb", "--quiet"], ["--format=%x %e"], ["--format", "%C", "--"]):
        real, ours = both(parscope, *options, *command)
        assert (ours.returncode, ours.stdout, shape(ours.stderr)) == (real.returncode, "", shape(real.stderr)), options


@pytest.mark.quick
def test_every_specifier_and_escape_is_gnu_times(parscope):
    letters = string.ascii_letters + string.digits + string.punctuation + " é\udcff"
    fixed = "|".join(f"%{letter}" for letter in letters if letter not in VARYING)
    for form in (fixed, "|".join(f"\\{letter}" for letter in letters), "ends in %"):
        real, ours = both(parscope, "-f", form, *FAILS, "a b", "", "%e")
        assert ours.stderr == real.stderr
    real, ours = both(parscope, "-f", "|".join(f"%{letter}" for letter in VARYING), "true")
    assert shape(ours.stderr) == shape(real.stderr)
    assert parscope("time", "-f", "ends in \\", "true").stderr == "ends in ?\\\n"


@pytest.mark.timing
def test_the_figures_are_gnu_times(build, parscope):
    """One time runs the other, so that both see the same process."""
    form = "%e %U %S %P %M %R %F %w %c %I %O"
    report = parscope("time", "-f", form, GNU_TIME, "-f", form, "sh", "-c",
                      f"{build('uses.c')}; sleep 0.2; i=0; while [ $i -lt 50000 ]; do i=$((i+1)); done").stderr
    inner, outer = (dict(zip(form.replace("%", "").split(), map(float, line.replace("%", "").split())))
                    for line in report.splitlines())
    assert outer["M"] == inner["M"] > 20_000 and outer["O"] == approx(inner["O"], abs=16)
    for figure, own in {"e": 0.5, "U": 0.03, "S": 0.03, "R": 200, "F": 10, "w": 20, "c": 50, "I": 2000}.items():
        assert 0 <= outer[figure] - inner[figure] <= own, figure
    assert 100 * (outer["U"] + outer["S"]) / (outer["e"] + 0.01) - 2 <= outer["P"]
    assert outer["P"] <= 100 * (outer["U"] + outer["S"] + 0.02) / outer["e"]


def test_the_variable_gives_the_format_unless_an_option_does(parscope):
    for variable, options in (("%x of %C", []), ("", []), ("no", ["-f", "yes"]), ("no", ["-p"])):
        real, ours = both(parscope, *options, *FAILS, env={"TIME": variable})
        assert shape(ours.stderr) == shape(real.stderr)


@pytest.mark.quick
def test_the_report_replaces_a_file_or_is_appended(parscope):
    contents = []
    for time in ([GNU_TIME], [parscope.command, "time"]):
        (parscope.folder / "times").write_text("old\n")
        for options in (["-o", "times", "-f1"], ["-ao", "times", "-f2"], ["--append", "--output=times", "-f3"],
                        ["-a", "--output-file", "times", "-f4"]):
            assert parscope.bare(*time, *options, *FAILS, check=False).stderr == ""
        contents.append((parscope.folder / "times").read_text())
    assert contents[1] == contents[0] and contents[0].count("\n") == 8


@pytest.mark.parametrize("arguments, status, words", [
    ([], 125, "no command"), (["-z", "true"], 125, "'-z'"), (["--verbos3", "true"], 125, "--verbose"),
    (["-f"], 125, "needs a value"), (["--quiet=1", "true"], 125, "takes no value"),
    (["-o", "no/where", "touch", "ran"], 125, "no/where"), (["./missing"], 127, "cannot run ./missing"),
    (["/dev/null"], 126, "Permission denied"), (["-o", "/dev/full", "true"], 0, "No space left")])
def test_mistakes_end_with_gnu_times_statuses(parscope, arguments, status, words):
    real, ours = both(parscope, *arguments)
    assert ours.returncode == real.returncode == status and words in ours.stderr
    assert not list(parscope.folder.iterdir())
    if status > 125:
        assert shape(ours.stderr.partition("\n")[2]) == shape(real.stderr.partition("\n")[2])


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGQUIT])
def test_the_terminals_signals_end_the_command_and_there_is_a_report(parscope, number):
    process = parscope.spawn(parscope.command, "time", "-f", "%x", "sh", "-c", "ulimit -c 0; echo; exec sleep 60",
                             preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
    process.stdout.readline()
    os.killpg(process.pid, number)
    assert (process.stderr.read(), process.wait()) == (f"Command terminated by signal {number}\n0\n", 128 + number)


def test_the_command_gets_nothing_of_parscopes(parscope):
    def with_odd_signals():
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])

    for command in (["env"], ["ls", "/proc/self/fd"], ["grep", "-E", "Sig(Blk|Ign)", "/proc/self/status"], ["cat"]):
        bare, timed = (parscope.bare(*time, *command, input="text", preexec_fn=with_odd_signals).stdout
                       for time in ([], [parscope.command, "time", "-o", "times"]))
        assert timed == bare != ""


def test_a_link_named_time_stands_in_for_it(parscope):
    (parscope.folder / "time").symlink_to(parscope.command)
    assert parscope.bare("./time", "-f", "%x", *FAILS, check=False).stderr.endswith("\n3\n")
    assert parscope.bare("./time", "--all-ranks", "-f", "%x", "true").stderr == "0\n"


def figures(parscope, *arguments):
    return [float(figure) for figure in parscope("time", "-f", "%U %S %M %R %w", *arguments).stderr.split()]


@pytest.mark.timing
def test_all_ranks_adds_up_what_gnu_time_cannot_see(build, parscope):
    """As on another node, one process is no descendant that the command waits for."""
    program = build("uses.c")
    work = f"{program}; i=0; while [ $i -lt 100000 ]; do i=$((i+1)); done"
    elsewhere = ["sh", "-c", f"(PARSCOPE_NODE=other sh -c '{work}' &) | cat"]
    user, system, peak, faults, waits = figures(parscope, "sh", "-c", work)
    assert figures(parscope, *elsewhere)[3] < 1000 < faults
    sums = figures(parscope, "--all-ranks", *elsewhere)
    assert sums[0] + sums[1] > (user + system) / 2 and sums[2] >= 0.95 * peak
    assert faults <= sums[3] < 1.6 * faults and sums[4] >= 90
    assert not list(parscope.folder.glob(".parscope*"))


def test_all_ranks_adds_the_memory_of_ranks_but_not_of_steps(parscope):
    holds = ["/usr/bin/python3", "-c", "import sys, time; data = b'x' * 100_000_000; time.sleep(0.3)"]
    elsewhere = ["sh", "-c", 'PARSCOPE_NODE=other "$@"; true', "sh"]
    # The launcher's own memory depends on the plug-ins that are installed.
    jobs = [[*OPEN_MPI.launch(1, *rank), ":", "-np", 1, *elsewhere, *rank]
            for rank in (holds, [*holds[:2], "import time; time.sleep(0.3)"])]
    full, empty = (figures(parscope, "--all-ranks", *job)[2] for job in jobs)
    assert full - empty == approx(2 * 100_000_000 / 1024, abs=20_000)
    assert empty - figures(parscope, *jobs[1])[2] == approx(30_000, abs=20_000)  # two Pythons and a shell
    steps = ["sh", "-c", '"$@"; "$@"', "sh", *holds]
    assert figures(parscope, "--all-ranks", *steps)[2] == approx(115_000, abs=18_000)


def test_all_ranks_shows_no_figure_that_it_does_not_have(build, parscope, unmeasured):
    assert parscope("time", "--all-ranks", "-f", "%W %K %r", "true").stderr == "? ? ?\n"
    program = build("ring.c", OPEN_MPI)
    result = parscope("time", "--all-ranks", "-f", "%U %P %M %R %x", *OPEN_MPI.launch(1, program), ":", "-np", 1,
                      *unmeasured, program)
    assert "1 rank went unmeasured" in result.stderr and result.stderr.endswith("\n? ?% ? ? 0\n")


@pytest.mark.quick
def test_all_ranks_keeps_the_statuses_and_leaves_nothing(parscope):
    for arguments, status in ((FAILS, 3), (IS_KILLED, 143), (["./missing"], 127)):
        assert parscope("time", "--all-ranks", *arguments, check=False).returncode == status
    result = parscope("time", "--all-ranks=no/where", "true", check=False)
    assert result.returncode == 125 and "--all-ranks=FOLDER" in result.stderr
    result = parscope("time", "--all-ranks", "true", env={"OMPI_COMM_WORLD_RANK": "0"}, check=False)
    assert result.returncode == 125 and "around the launcher" in result.stderr
    assert not list(parscope.folder.iterdir())
