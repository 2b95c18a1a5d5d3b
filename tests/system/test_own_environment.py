"""A job that sets LD_PRELOAD or empties its environment sees what it set, and is measured all the same."""
import re
import shlex
import shutil

import pytest

from cuda import NVCC, StandIns
from toolchains import BUILD, MPICH, OPEN_MPI, OPEN_MPI_5, SERIAL

PYTHON = "/usr/bin/python3"
ROUTES = ["execve", "execv", "execvp", "execvpe", "execl", "execlp", "execle", "fexecve", "execveat", "posix_spawn",
          "posix_spawnp", "system", "popen", "vfork", "handler"]


def as_bare(parscope, *command, **options):
    """Measures a command, whose output and status must be as they are bare."""
    bare = parscope.bare(*command, check=False, **options)
    run = parscope.measure(*command, options=["--quiet"], check=False, **options)
    assert (run.stdout, run.stderr, run.returncode) == (bare.stdout, bare.stderr, bare.returncode)
    return run


def names(run):
    return [row["name"] for row in run.table("processes")]


@pytest.mark.quick
@pytest.mark.parametrize("route", ROUTES)
def test_a_program_gets_the_environment_that_it_was_given(build, parscope, route):
    program = shutil.copy(build("shows_environment.c"), parscope.folder / "shows")
    run = as_bare(parscope, build("starts_by_every_route.c"), route, program)
    assert "LD_PRELOAD=libm.so.6" in run.stdout and "shows" in names(run)


@pytest.mark.parametrize("route", ["execve", "execvp", "fexecve", "posix_spawn", "posix_spawnp", "system", "vfork"])
def test_a_start_fails_as_it_does_bare(build, parscope, route):
    for name, text, mode in [("unexecutable", "", 0o644), ("no_interpreter", "#!/absent\n", 0o755),
                             ("no_first_line", "echo [$LD_PRELOAD]\n", 0o755), ("absent", None, 0)]:
        if text is not None:
            (parscope.folder / name).write_text(text)
            (parscope.folder / name).chmod(mode)
        assert as_bare(parscope, build("starts_by_every_route.c"), route, parscope.folder / name).stdout


def test_exec_has_the_limits_that_it_has_bare(build, parscope):
    assert as_bare(parscope, build("exec_at_its_limits.c")).stdout == "14 14 14 13 2\nno leak\n7 0 0 0 "


@pytest.mark.quick
@pytest.mark.parametrize("given", [[], ["LD_PRELOAD="], ["A=1", "LD_PRELOAD=libm.so.6 libdl.so.2", "B=2"],
                                   ["PARSCOPE_GPU=off"]], ids=["empty", "no-preload", "two", "setting"])
def test_an_emptied_environment_stays_so_and_children_are_measured(parscope, given):
    run = as_bare(parscope, "env", "-i", *given, "/bin/sh", "-c",
                  r"env; bash -c 'env -u _; true'; grep -av '^$' -z /proc/self/environ; uname; true")
    assert {"env", "bash", "uname"} <= set(names(run)) and run.table("losses", "--match", "missed") == []


def test_the_jobs_own_library_sees_its_environment_from_the_start(build, parscope):
    library = build("shows_environment.c", SERIAL, "-shared", "-fPIC", name="libshows.so")
    run = as_bare(parscope, "env", "-i", f"LD_PRELOAD={library}", "/bin/true")
    assert run.stdout == f"LD_PRELOAD={library}\n0\n" and names(run) == ["true"]


@pytest.mark.quick
def test_python_may_give_a_child_an_environment(parscope):
    script = ("import os, subprocess; subprocess.run(['env'], env={'A': 'b'}); subprocess.run('uname', env={}); "
              "os.environ['LD_PRELOAD'] = 'libm.so.6'; os.system('printenv LD_PRELOAD')")
    run = as_bare(parscope, PYTHON, "-c", script)
    assert run.stdout == "A=b\nLinux\nlibm.so.6\n" and {"env", "uname", "printenv"} <= set(names(run))


def test_options_hold_in_an_emptied_environment(build, parscope):
    run = parscope.measure("env", "-i", build("other_libc.c"), options=["--rate", "0"])
    assert run.stdout == "ok\n" and run.table("functions") == [] and names(run) == ["other_libc"]


@pytest.mark.parametrize("form", ["script", "option", "env"])
def test_ranks_have_their_own_preload_and_are_measured(mpi, build, parscope, form):
    rank = ["sh", "-c", 'echo "$LD_PRELOAD$PARSCOPE_HIDDEN"; exec "$0"', build("ring.c", mpi)]
    option = ["-genv", "LD_PRELOAD", "libm.so.6"] if mpi is MPICH else ["-x", "LD_PRELOAD=libm.so.6"]
    run = parscope.measure(*{"script": ["sh", "-c", f"export LD_PRELOAD=libm.so.6; {shlex.join(mpi.launch(2, *rank))}"],
                             "option": mpi.launch(2, *option, *rank),
                             "env": mpi.launch(2, "env", "LD_PRELOAD=libm.so.6", *rank)}[form])
    assert sorted(run.stdout.split()) == ["libm.so.6", "libm.so.6", "ok"]
    assert run.summary()["ranks"] == 2 and run.by("function", "mpi")["MPI_Sendrecv_replace"]["calls"] == 22


@pytest.mark.parametrize("any_mpi", [OPEN_MPI, OPEN_MPI_5], indirect=True, ids=lambda mpi: mpi.name)
def test_an_unmeasured_daemon_of_open_mpi_gives_ranks_their_own_preload(any_mpi, build, parscope):
    rank = ["sh", "-c", 'echo "$LD_PRELOAD$PARSCOPE_HIDDEN"; exec "$0"', build("ring.c", any_mpi)]
    launcher, *words = any_mpi.launch(1, "-x", "LD_PRELOAD=libm.so.6", *rank)
    run = parscope.measure(build("raw_exec.c"), "--unset", "LD_PRELOAD", shutil.which(launcher), *words)
    assert run.stdout == "libm.so.6\nok\n" and names(run) == ["raw_exec", "ring"]


def test_ldd_lists_what_it_does_bare(parscope):
    assert "libc.so" in as_bare(parscope, "sh", "-c", "ldd /bin/true | cut -d '(' -f 1").stdout


def test_an_installation_with_a_space_in_its_name_is_put_back_too(parscope):
    parscope.bare("cmake", "--install", BUILD, "--prefix", parscope.folder / "with a space")
    parscope.command = parscope.folder / "with a space/bin/parscope"
    assert "printenv" in names(as_bare(parscope, "env", "-i", "/usr/bin/printenv"))
    assert "printenv" in names(as_bare(parscope, "env", "LD_LIBRARY_PATH=/opt", "printenv", "LD_LIBRARY_PATH"))


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_a_sanitized_program_may_be_given_an_environment_and_give_one(build, parscope, sanitizer):
    starter = build("starts_by_every_route.c", SERIAL, f"-fsanitize={sanitizer}")
    run = as_bare(parscope, "env", "-i", starter, "posix_spawnp", "/usr/bin/printenv")
    assert "FIRST=1" in run.stdout and "printenv" in names(run)


def test_a_parscope_in_an_emptied_environment_joins_the_run_around_it(parscope):
    run = parscope.measure("env", "-i", parscope.command, "/usr/bin/printenv")
    assert "PARSCOPE" not in run.stdout and "printenv" in names(run) and list(parscope.folder.iterdir()) == [run.path]


def test_the_loader_may_be_run_as_a_program(build, parscope):
    program = build("shows_environment.c")
    [loader] = re.findall(r"interpreter: (.*)]", parscope.bare("readelf", "-l", program).stdout)
    assert "A=1" in as_bare(parscope, "env", "-i", "A=1", loader, "--library-path", "/absent", program).stdout


@pytest.mark.skipif(not NVCC or not (BUILD / "lib/parscope/libparscope_cuda.so").exists(),
                    reason="there is no CUDA toolkit")
def test_cudas_driver_finds_parscope_in_an_emptied_environment(parscope, tmp_path_factory):
    stand_ins = StandIns(tmp_path_factory.mktemp("cuda"))
    run = parscope.measure("env", "-i", f"LD_LIBRARY_PATH={stand_ins.environment['LD_LIBRARY_PATH']}",
                           stand_ins["scenes"], "graph", env=stand_ins.environment)
    assert sum(row["calls"] for row in run.table("kernels")) >= 30
