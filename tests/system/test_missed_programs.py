"""The programs of a job that cannot be measured run as they do bare, and are named and counted."""
import os
import shutil

import pytest

from toolchains import BUILD, SERIAL


def missed(run):
    return {row["name"]: (row["what"], row["count"]) for row in run.table("losses") if "missed" in row["name"]}


@pytest.fixture
def static(build):
    return build("shows_environment.c", SERIAL, "-static", name="lone")


@pytest.mark.quick
@pytest.mark.parametrize("route", ["execve", "execvp", "fexecve", "execveat", "posix_spawn", "system", "vfork"])
def test_a_static_program_gets_only_the_jobs_environment(build, parscope, static, route):
    command = [build("starts_by_every_route.c"), route, shutil.copy(static, parscope.folder)]
    run = parscope.measure(*command)
    assert run.stdout == parscope.bare(*command).stdout
    assert missed(run) == {"missed_static": ("static programs: lone", 1)}
    assert "static programs: lone" in " ".join(run.stderr.split())


@pytest.mark.quick
def test_each_start_counts_and_a_script_counts_as_its_interpreter(parscope, static):
    script = parscope.folder / "script"
    script.write_text(f"#! {static} option\n")
    script.chmod(0o755)
    run = parscope.measure("sh", "-c", f"./script; for i in 1 2 3; do {static}; done")
    assert missed(run) == {"missed_static": ("static programs: lone, script", 4)}
    assert "lone (3), script (1)" in run.by("name", "losses")["missed_static"]["why"]


def test_more_programs_than_can_be_named_are_counted(parscope, static):
    for number in range(40):
        (parscope.folder / f"link{number}").symlink_to(static)
    run = parscope.measure("sh", "-c", "for link in ./link*; do $link; done")
    assert sum(count for _, count in missed(run).values()) == 40


def test_a_start_that_fails_is_no_loss(parscope, static):
    with open(shutil.copy(static, parscope.folder), "a"):
        run = parscope.measure("sh", "-c", "./lone", check=False)
    assert "busy" in run.stderr and missed(run) == {}


def test_a_setuid_program_is_named(parscope):
    if os.geteuid() != 0 or os.statvfs(parscope.folder).f_flag & os.ST_NOSUID:
        pytest.skip("a setuid program cannot be made here")
    program = shutil.copy("/usr/bin/id", parscope.folder / "privileged")
    shutil.chown(program, "nobody")
    program.chmod(0o4755)
    run = parscope.measure("sh", "-c", "./privileged -un")
    assert run.stdout == parscope.bare(program, "-un").stdout
    assert missed(run) == ({"missed_setuid": ("setuid programs: privileged", 1)} if run.stdout == "nobody\n" else {})


def test_the_loader_says_nothing_where_the_library_is_out_of_reach(parscope):
    parscope.bare("cmake", "--install", BUILD, "--prefix", parscope.folder / "prefix")
    parscope.command = parscope.folder / "prefix/bin/parscope"
    run = parscope.measure("sh", "-c", "mv prefix/lib gone; printenv LD_PRELOAD; true", options=["--quiet"])
    assert (run.stdout, run.stderr) == ("", "")
    assert missed(run) == {"missed_out_of_reach": ("programs that cannot reach parscope: printenv", 1)}
