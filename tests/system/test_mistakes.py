"""What cannot be measured gets one clear message, before any job starts."""
import os
import shutil

import pytest

from toolchains import OPEN_MPI, SERIAL


def refusal(parscope, *arguments, **options):
    before = set(parscope.folder.iterdir())
    result = parscope(*arguments, check=False, **options)
    assert result.returncode > 0 and result.stdout == ""
    assert 1 <= len(result.stderr.splitlines()) <= 3, result.stderr
    assert set(parscope.folder.iterdir()) == before
    return result


@pytest.mark.quick
def test_a_missing_program_exits_as_in_a_shell(parscope):
    result = refusal(parscope, "run", "./absent")
    assert result.returncode == 127 and "./absent" in result.stderr


def test_a_missing_program_behind_the_launcher(parscope):
    assert "./absent" in refusal(parscope, *OPEN_MPI.launch(2, "./absent")).stderr


def test_a_file_that_cannot_be_executed(parscope):
    (parscope.folder / "notes").touch()
    result = refusal(parscope, "run", "./notes")
    assert result.returncode == 126 and "./notes" in result.stderr


@pytest.mark.quick
@pytest.mark.parametrize("launcher", [[], OPEN_MPI.launch(2)], ids=["alone", "launched"])
def test_a_static_program(build, parscope, launcher):
    assert "static" in refusal(parscope, *launcher, build("says_ok.c", SERIAL, "-static")).stderr


def test_a_setuid_program(build, parscope):
    program = shutil.copy(build("says_ok.c"), parscope.folder / "privileged")
    if os.geteuid() == 0:
        shutil.chown(program, "nobody")
        program.chmod(0o4755)
    else:
        program = shutil.which("passwd")
    assert "setuid" in refusal(parscope, "run", program).stderr


@pytest.mark.quick
def test_an_existing_run_is_left_alone(parscope):
    run = parscope.measure("true")
    assert run.path.name in refusal(parscope, "run", "-o", run.path, "touch", "started").stderr
    assert run.summary()["command"] == "true"


def test_a_run_folder_that_cannot_be_made(parscope):
    (parscope.folder / "file").touch()
    assert "file/run" in refusal(parscope, "run", "-o", "file/run", "touch", "started").stderr


@pytest.mark.quick
@pytest.mark.parametrize("arguments, suggestion", [(["run", "--trase", "true"], "--trace"),
                                                   (["--queit", "true"], "--quiet"), (["reprot"], "report")])
def test_a_typo_gets_the_nearest_right_name(parscope, arguments, suggestion):
    assert suggestion in refusal(parscope, *arguments).stderr


def test_run_needs_a_command(parscope):
    assert "command" in refusal(parscope, "run").stderr.lower()


@pytest.mark.quick
@pytest.mark.parametrize("run", [[], ["absent.parscope"], ["."]], ids=["none", "absent", "not-a-run"])
def test_report_without_a_run(parscope, run):
    assert "run" in refusal(parscope, "report", *run).stderr


@pytest.mark.quick
def test_help_names_the_commands(parscope):
    assert {"run", "report", "doctor"} <= set(parscope("--help").stdout.split())


@pytest.mark.quick
def test_doctor_says_what_works_here(parscope):
    findings = parscope("doctor").stdout.lower()
    assert all(subject in findings for subject in ("clock", "mpi", "sampl"))
    assert list(parscope.folder.iterdir()) == []


def test_a_missing_library_is_named_by_doctor_and_by_run(parscope):
    (parscope.folder / "bin").mkdir()
    parscope.command = shutil.copy(parscope.command, parscope.folder / "bin")
    result = parscope("doctor", check=False)
    assert result.returncode > 0 and "libparscope.so" in result.stdout + result.stderr
    assert "libparscope.so" in refusal(parscope, "run", "true").stderr
