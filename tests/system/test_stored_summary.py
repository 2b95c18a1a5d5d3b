"""The summary that a finished run stores: it is used again, and never differs from one that is computed."""
import fcntl
import math
import os
import re
import shutil
import struct
import termios

import pytest

from runs import STORED_RUNS, Run
from test_scale import IMPATIENT, make_up, prose
from toolchains import OPEN_MPI


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("stored") / "solver.parscope"
    make_up(path, 100, 4, 240)
    return path


@pytest.fixture
def run(original, parscope):
    """It has been printed once."""
    run = Run(parscope, shutil.copytree(original, parscope.folder / "solver.parscope"), None)
    run.first = report(run)
    return run


def report(run, *words, **options):
    result = run.parscope("report", run.path, *words, **options)
    return result.stdout, result.stderr


def on_a_terminal(run, columns):
    terminal, other_end = os.openpty()
    fcntl.ioctl(other_end, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    report(run, stdout=other_end, env={"TERM": "xterm", "NO_COLOR": ""})
    shown = os.read(terminal, 1 << 16)
    os.close(terminal)
    os.close(other_end)
    return shown


def edition(run):
    """A summary that is computed is stored anew."""
    status = (run.path / "summary").stat()
    return status.st_ino, status.st_mtime_ns


def computed(run, show=report):
    (run.path / "summary").unlink(missing_ok=True)
    run.path.chmod(0o550)
    shown = show(run)
    assert not (run.path / "summary").exists()
    run.path.chmod(0o770)
    return shown


def in_every_form(run):
    return [report(run), on_a_terminal(run, 60), on_a_terminal(run, 90), report(run, "-f", "json"),
            report(run, "-t", "summary"), report(run, "-t", "findings", "-f", "csv", "--sort", "title", "--top", 2)]


@pytest.mark.quick
def test_a_job_stores_the_summary_that_it_prints(build, parscope):
    run = parscope.measure(*OPEN_MPI.launch(2, build("halo.c", OPEN_MPI), 200, 2, 1000))
    stored = edition(run)
    shown = in_every_form(run)
    assert edition(run) == stored and shown[0][0] in run.stderr
    assert shown == computed(run, in_every_form)


@pytest.mark.quick
def test_the_summary_fits_a_terminal_that_breaks_its_long_lines(run):
    lines = re.sub(r"\x1b\[\d+m", "", on_a_terminal(run, 80).decode()).splitlines()
    assert max(map(len, lines)) > 80 and sum(max(math.ceil(len(line) / 80), 1) for line in lines) <= 23


@pytest.mark.quick
def test_the_first_report_of_a_large_run_stores_it(run):
    stored = edition(run)
    shown = in_every_form(run)
    assert edition(run) == stored and shown[0] == run.first and "rank 71 alone ran refine" in prose(run.first[0])
    assert shown == computed(run, in_every_form)


@pytest.mark.quick
def test_reading_a_small_run_leaves_it_as_it_was(parscope):
    run = Run(parscope, shutil.copytree(STORED_RUNS / "version-1-nodes", parscope.folder / "small"), None)
    files = set(run.path.iterdir())
    report(run)
    assert set(run.path.iterdir()) == files


def test_a_part_of_the_run_is_not_taken_from_it(run):
    stored = edition(run)
    assert run.table("summary", "--ranks", "0-9")[0]["ranks"] == 10
    assert run.table("summary", "--to", 1)[0]["wall_s"] < run.summary()["wall_s"] / 2
    assert len(run.table("summary", "--by", "node")) == 4
    assert edition(run) == stored


def test_a_copy_has_it_under_its_own_name(run, parscope):
    parscope.bare("cp", "-r", run.path, "copy")
    text, _ = report(Run(parscope, parscope.folder / "copy", None))
    assert text == run.first[0].replace("solver.parscope", "copy")


def flip_a_bit(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 2] ^= 1
    path.write_bytes(data)


@pytest.mark.quick
@pytest.mark.parametrize("change", [flip_a_bit, os.unlink, lambda path: os.truncate(path, path.stat().st_size // 2)],
                         ids=["flipped", "removed", "cut"])
def test_a_run_that_has_changed_is_read_again(run, change):
    change(min(run.path.glob("*.log")))
    shown = report(run)
    assert shown != run.first and shown == computed(run)


@pytest.mark.parametrize("change", [flip_a_bit, lambda path: path.write_text("notes")], ids=["flipped", "foreign"])
def test_a_damaged_summary_is_replaced(run, change):
    whole = (run.path / "summary").read_bytes()
    change(run.path / "summary")
    assert report(run) == run.first and (run.path / "summary").read_bytes() == whole


def test_patience_and_an_analysis_make_another_summary(run):
    for _ in range(2):
        assert "parscope analyze solver.parscope" in report(run, env=IMPATIENT)[0]
        assert "parscope analyze solver.parscope" in report(run, "-f", "json", env=IMPATIENT)[1]
    run.parscope("analyze", run.path)
    assert report(run, env=IMPATIENT) == run.first


def test_a_limit_on_the_size_of_files_costs_only_the_storing(run, parscope):
    (run.path / "summary").unlink()
    limited = parscope.bare("sh", "-c", 'ulimit -f 0; exec "$@"', "-", parscope.command, "report", run.path)
    assert limited.stdout == run.first[0] and not list(run.path.glob("summary*"))
