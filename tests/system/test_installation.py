"""What is installed beside the programs, and the packages that are cheap to make; see also scripts/check-packages."""
import os
import pty
import re
import select
import shutil
import subprocess
import tarfile

import pytest

from runs import TIMEOUT_S
from toolchains import BUILD, OPEN_MPI, ROOT


def needs(*programs):
    return pytest.mark.skipif(not all(map(shutil.which, programs)), reason=f"needs {' and '.join(programs)}")


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    """An installation that has been moved."""
    folder = tmp_path_factory.mktemp("installed")
    subprocess.run(["cmake", "--install", BUILD, "--prefix", folder / "first"], check=True, capture_output=True)
    return (folder / "first").rename(folder / "moved here")


def commands(parscope):
    return re.findall(r"^  (\w+) ", parscope("--help").stdout, re.MULTILINE)


def options_of(parscope, command):
    forms = re.findall(r"^  (-[\w,-]+)", parscope(command, "--help").stdout, re.MULTILINE)
    return [name for form in forms for name in form.split(",")]


@pytest.mark.quick
@needs("man")
def test_each_command_has_a_manual_page_with_all_its_options(parscope, prefix):
    def page(name):
        result = parscope.bare("man", "--warnings", name, env={"MANPATH": f"{prefix}/share/man", "MANWIDTH": "80"})
        assert result.stderr == ""
        return result.stdout

    first = page("parscope")
    assert len(commands(parscope)) >= 12
    for command in commands(parscope):
        assert f"parscope-{command}(1)" in first
        words = re.findall(r"[\w-]+", page(f"parscope-{command}"))
        assert {"--help"} <= set(options_of(parscope, command)) <= set(words)
    assert re.search(r"critical-path +The work", page("parscope-report"))
    assert "Too close is 8%" in " ".join(page("parscope-sweep").split()) and "PARSCOPE_PATIENCE=SECONDS" in first
    assert (prefix / "share/doc/parscope/docs/reference/tables.md").exists()
    assert r"%% \\ \n \t" in page("parscope-time")


@pytest.mark.quick
def test_time_takes_the_options_that_it_lists(parscope):
    for option in options_of(parscope, "time"):
        assert "there is no option" not in parscope("time", option, "true", "true", check=False).stderr


def test_each_value_that_is_offered_is_taken(parscope):
    run = parscope.measure("true")
    operands = {"report": [run.path], "compare": [run.path, run.path], "export": [run.path]}
    offered = 0
    for command, runs in operands.items():
        for option in {"--format", "--table"} & set(options_of(parscope, command)):
            _, *lines = parscope("--complete", command, option, "").stdout.splitlines()
            for value in [line.partition("\t")[0] for line in lines]:
                assert "Did you mean" not in (said := parscope(command, *runs, option, value, check=False).stderr)
                assert f"'{value}'" not in said
                offered += 1
    assert offered > 60


COMPLETIONS = {
    "parscope docto": "parscope doctor",
    "parscope report --colu": "parscope report --columns",
    "parscope report --table crit": "parscope report --table critical-path",
    "parscope report --table=crit": "parscope report --table=critical-path",
    "parscope report --by th": "parscope report --by thread",
    "parscope export -f pp": "parscope export -f pprof",
    "parscope view lm": "parscope view lmp.parscope",
    "parscope compare lmp.parscope old/": "parscope compare lmp.parscope old/first.parscope",
    "parscope view ol": "parscope view old",
    "parscope view --html lmp.i": "parscope view --html lmp.in",
    "parscope --qui": "parscope --quiet",
    "parscope my-laun": "parscope my-launcher",
    "parscope --link a=b:c -o x my-laun": "parscope --link a=b:c -o x my-launcher",
    "parscope run --link a=b:c my-launcher --ra": "parscope run --link a=b:c my-launcher --ranks-per-node",
    "parscope time -p cat lmp.i": "parscope time -p cat lmp.in",
}


@pytest.fixture
def typing(parscope, prefix):
    """A folder with runs and other things to complete, and the environment of a user of the installation."""
    for name in "lmp.parscope/job", "old/first.parscope/job", "old/notes/text", "lmp.in", "bin/my-launcher":
        (parscope.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (parscope.folder / name).touch(0o755 if name.startswith("bin") else 0o644)
    return {"PATH": f"{prefix}/bin:{parscope.folder}/bin:/usr/bin:/bin", "HOME": str(parscope.folder), "TERM": "dumb",
            "XDG_DATA_DIRS": f"{prefix}/share:/usr/share"}


def after_tab(parscope, environment, shell, setup):
    """What each line becomes on a terminal. `setup` makes Ctrl-T print the line between << and >>."""
    (parscope.folder / "setup").write_text(setup + '\necho "<<ready>>"\n')
    terminal, its_end = pty.openpty()
    process = parscope.spawn(*shell, env=environment, stdin=its_end, stdout=its_end, stderr=its_end)
    os.close(its_end)

    def answer(keys):
        os.write(terminal, keys.encode())
        seen = ""
        while not (found := re.search(r"<<(.*?)[ /]*>>", seen)):
            assert select.select([terminal], [], [], TIMEOUT_S)[0], seen
            seen += os.read(terminal, 4096).decode(errors="replace")
        return found[1]

    try:
        answer("source ./setup\n")
        return {line: answer(f"\x15{line}\t\x14") for line in COMPLETIONS}
    finally:
        process.kill()
        process.wait()
        os.close(terminal)


@pytest.mark.quick
@pytest.mark.skipif(not os.path.exists("/usr/share/bash-completion/bash_completion"), reason="needs bash-completion")
def test_bash_completes(parscope, typing):
    setup = """source /usr/share/bash-completion/bash_completion
        complete -W --ranks-per-node my-launcher
        bind -x '"\\C-t": echo "<<$READLINE_LINE>>"'"""
    assert after_tab(parscope, typing, ["bash", "--norc", "-i"], setup) == COMPLETIONS


@needs("zsh")
def test_zsh_completes(parscope, typing, prefix):
    setup = f"""fpath=('{prefix}/share/zsh/site-functions' $fpath)
        autoload compinit; compinit -D -u
        compdef 'compadd -- --ranks-per-node' my-launcher
        show() {{ print -r -- "<<$BUFFER>>" }}; zle -N show; bindkey -e; bindkey '^T' show"""
    assert after_tab(parscope, typing, ["zsh", "-f", "-i"], setup) == COMPLETIONS


@needs("fish")
def test_fish_completes(parscope, typing):
    script = "complete -c my-launcher -l ranks-per-node; for line in $argv; echo (complete -C $line | cut -f1); end"
    answers = parscope.bare("fish", "-c", script, *COMPLETIONS, env=typing).stdout.splitlines()
    assert [answer.rstrip("/") for answer in answers] == [line.split()[-1] for line in COMPLETIONS.values()]


@needs("modulecmd", "man")
@pytest.mark.parametrize("is_linked", [False, True], ids=["in-place", "linked"])
def test_the_module_finds_its_installation_and_adds_no_library_path(parscope, prefix, is_linked):
    modules = parscope.folder / "modules"
    [file] = (prefix / "share/modulefiles/parscope").iterdir()
    if is_linked:
        (modules / "parscope").mkdir(parents=True)
        (modules / "parscope" / file.name).symlink_to(file)
    else:
        modules.symlink_to(prefix / "share/modulefiles")
    script = """eval "$(modulecmd sh load parscope)"
        command -v parscope; man -w parscope-run; pkg-config --modversion parscope; echo "$XDG_DATA_DIRS"
        env | grep -c ^LD_
        eval "$(modulecmd sh unload parscope)"
        echo "$PATH" """
    said = parscope.bare("env", "-i", "PATH=/usr/bin:/bin", f"MODULEPATH={modules}", "sh", "-c", script).stdout
    assert said.splitlines() == [f"{prefix}/bin/parscope", f"{prefix}/share/man/man1/parscope-run.1", file.name,
                                 f"{prefix}/share:/usr/local/share:/usr/share", "0", "/usr/bin:/bin"]


def test_conda_can_shorten_the_noted_path_without_moving_what_follows_it(prefix):
    program = (prefix / "bin/parscope").read_bytes()
    assert f"{prefix.parent}/first/bin/parscope\n\0".encode() in program


def version_of(parscope):
    return parscope("--version").stdout.split()[1]


def package(parscope, kind):
    environment = {"PARSCOPE_BUILD": str(BUILD), "PARSCOPE_PACKAGES": str(parscope.folder)}
    return parscope.bare(ROOT / "scripts/package", kind, env=environment).stdout.strip()


@needs("dpkg-shlibdeps")
def test_the_deb_names_its_dependencies_and_measures(build, parscope):
    deb = package(parscope, "deb")
    depends = re.findall(r"[\w.+-]+", parscope.bare("dpkg-deb", "--field", deb, "Depends").stdout)
    assert {"libc6", "libzstd1", "libdw1"} <= set(depends)
    assert not any("mpi" in name or name.endswith("-dev") for name in depends)
    parscope.bare("dpkg-deb", "--extract", deb, "root")
    assert (parscope.folder / "root/usr/share/man/man1/parscope.1.gz").exists()
    parscope.command = parscope.folder / "root/usr/bin/parscope"
    run = parscope.measure(*OPEN_MPI.launch(2, build("ring.c", OPEN_MPI)))
    assert run.by("function", "mpi")["MPI_Barrier"]["calls"] == 2


@pytest.mark.skipif(not (ROOT / ".git").exists(), reason="needs a git checkout")
def test_the_source_archive_has_the_pages_and_so_needs_no_npm(parscope):
    with tarfile.open(package(parscope, "source")) as archive:
        names = [name.partition("/")[2] for name in archive.getnames()]
        archive.extractall(parscope.folder / "unpacked")
    assert not any(name.startswith(("build", ".git/", "web/node_modules")) for name in names)
    [sources] = (parscope.folder / "unpacked").iterdir()
    assert "<script" in (sources / "web/dist/index.html").read_text()
    assert os.access(sources / "scripts/quickstart", os.X_OK)
    assert "the pages are the prebuilt" in parscope.bare("cmake", "-S", sources, "-B", "made").stdout
    assert not (parscope.folder / "made/web").exists()
    assert sources.name == f"parscope-{version_of(parscope)}"
    assert (sources / "third_party/include/protozero/pbf_reader.hpp").exists()
    assert (sources / "third_party/licences/libprotozero-dev").exists()


# What each library of cmake/Dependencies.cmake is called in conda-forge and in Spack. Where conda-forge has none,
# scripts/package gives the recipe Debian's. The source archive has protozero.
LIBRARIES = {
    "expat": ("expat", "expat"), "fmt": ("fmt", "fmt"), "httplib": ("cpp-httplib", "cpp-httplib"),
    "hwloc": ("libhwloc", "hwloc"), "json": ("nlohmann_json", "nlohmann-json"), "libdw": ("elfutils", "elfutils"),
    "otf2": (None, "otf2"), "papi": ("papi", "papi"), "pcre2": ("pcre2", "pcre2"), "protozero": (None, None),
    "sqlite": ("libsqlite", "sqlite"), "xxhash": ("xxhash", "xxhash"), "zlib": ("zlib", "zlib-api"),
    "zstd": ("zstd", "zstd"), "zydis": (None, "zydis"),
}


@pytest.mark.quick
def test_the_recipes_have_this_version_and_every_library(parscope):
    conda = (ROOT / "packaging/conda/recipe.yaml").read_text()
    spack = (ROOT / "packaging/spack/spack_repo/parscope/packages/parscope/package.py").read_text()
    assert re.findall(r"^  version: (.*)", conda, re.MULTILINE) == [version_of(parscope)]
    assert set(re.findall(r'(?:version\("|parscope[@-])(\d+(?:\.\d+)+)', spack)) == {version_of(parscope)}

    looked_for = re.findall(r"parscope_find\((\w+) HEADER", (ROOT / "cmake/Dependencies.cmake").read_text())
    assert set(looked_for) == set(LIBRARIES)
    in_conda, in_spack = ({name for name in names if name} for names in zip(*LIBRARIES.values()))
    host = re.findall(r"- ([\w-]+)", conda.partition("  host:")[2].partition("  run:")[0])
    assert {name for name in host if not name.startswith("cuda-")} == in_conda
    assert set(re.findall(r'depends_on\("([\w-]+)', spack)) == in_spack | {"c", "cxx", "cmake", "cuda", "zycore-c"}
