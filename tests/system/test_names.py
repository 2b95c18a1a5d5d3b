"""Functions without names, MPI calls behind wrappers, and debug files that come after the run."""
import functools
import http.server
import json
import re
import shutil
import threading

import pytest

from runs import Parscope, Run
from toolchains import MPICH, OPEN_MPI, ROOT, SERIAL


def install(parscope, build, *library_flags, program="app", library="libhidden.so.1"):
    """Puts a stripped program and its stripped library in the test's folder, and their debug files beside them."""
    built = build("hidden_work.c", SERIAL, "-shared", "-fPIC", f"-Wl,-soname,{library}", *library_flags, name=library)
    for path in built, build("calls_hidden_work.c", SERIAL, built, "-Wl,-rpath,$ORIGIN", name=program):
        parscope.bare("objcopy", "--only-keep-debug", path, f"{path.name}.debug")
        parscope.bare("objcopy", "--strip-all", path, path.name)
    return f"./{program}"


def build_id(parscope, file):
    return re.search(r"Build ID: (\w+)", parscope.bare("readelf", "-n", file).stdout)[1]


def install_debug_file(parscope, root, of="libhidden.so.1", file=None):
    number = build_id(parscope, f"{of}.debug")
    (folder := root / ".build-id" / number[:2]).mkdir(parents=True)
    shutil.copy(parscope.folder / f"{file or of}.debug", folder / f"{number[2:]}.debug")


def functions_with(run, **env):
    result = run.parscope("report", run.path, "--table", "functions", "--format", "json", env=env)
    return {row["function"]: row for row in json.loads(result.stdout)}, result.stderr


@pytest.fixture(scope="module")
def stripped(build, tmp_path_factory):
    parscope = Parscope(tmp_path_factory.mktemp("stripped"))
    return parscope.measure(install(parscope, build))


@pytest.mark.quick
def test_a_nameless_function_keeps_its_address_and_gains_its_named_caller(stripped):
    rows = [row for row in stripped.table("functions") if row["function"].startswith("libhidden.so.1+0x")
            and row["share"] > 0.02]
    assert sorted((row["within"], row["label"]) for row in rows) == [
        ("factorise", "code in factorise"), ("factorise", "code in factorise"), ("substitute", "code in substitute")]
    assert stripped.by("function", "functions", "--match", "^factorise$")["factorise"]["label"] is None
    assert {"code in factorise", "code in substitute"} < {row["label"] for row in stripped.table("tree")}
    for table in "memory", "allocations":
        [block] = [row for row in stripped.table(table) if row["allocated_bytes"] == 1e6]
        assert block["label"] == "code in substitute"


@pytest.mark.quick
def test_the_top_list_sums_nameless_functions_by_what_is_known_of_them(stripped):
    top = {row["name"]: row["time_s"] for row in stripped.table("hotspots") if row["share"] > 0.05}
    assert set(top) == {"code in factorise", "code in substitute", "app code that calls factorise"}
    assert top["code in factorise"] == pytest.approx(
        sum(row["self_s"] for row in stripped.table("functions") if row["label"] == "code in factorise"))
    assert "code in factorise" in stripped.stderr and "+0x" not in stripped.stderr
    assert "and many function names (see --table losses)" in " ".join(stripped.stderr.split())


@pytest.mark.quick
def test_by_module_sums_functions_by_library(stripped):
    modules = stripped.by("module", "functions", "--by", "module")
    functions = stripped.table("functions")
    for module, row in modules.items():
        assert row["self_s"] == pytest.approx(sum(each["self_s"] for each in functions if each["module"] == module))
    assert modules["app"]["total_s"] >= modules["app"]["self_s"] + modules["libhidden.so.1"]["self_s"] - 1e-6
    assert stripped.parscope("report", stripped.path, "--by", "module").stdout.split("\n")[1].startswith("libhidden")
    refused = stripped.parscope("report", stripped.path, "--table", "mpi", "--by", "module", check=False)
    assert refused.returncode != 0 and "--table functions" in refused.stderr


@pytest.mark.parametrize("flags", [("-O1", "-falign-functions=256"), ("-DINLINED",)], ids=["moved", "inlined"])
def test_compare_matches_nameless_functions_across_builds(stripped, build, parscope, flags):
    other = parscope.measure(install(parscope, build, *flags, program="renamed", library="libhidden.so.2"))
    rows = json.loads(parscope("compare", stripped.path, other.path, "--format", "json").stdout)
    busy = {row["name"]: row for row in rows if max(row["before_s"], row["after_s"]) > 0.02}
    assert set(busy) == {"code in factorise", "code in substitute", "app code"}
    assert all(row["before_s"] > 0 and row["after_s"] > 0 for row in busy.values())


def test_a_few_samples_do_not_say_who_wanted_a_great_many_calls(parscope):
    """Only the last call is long enough for samples."""
    (parscope.folder / "few.c").write_text("""#include <mpi.h>
        #include <unistd.h>
        #define APART __attribute__((noipa))
        volatile int rank, calls;
        APART void meet(void) { MPI_Barrier(MPI_COMM_WORLD); calls++; }
        APART void often(void) { for (int i = 0; i < 1000; i++) meet(); }
        APART void once(void) { usleep(rank * 200000); meet(); calls++; }
        int main(void) { MPI_Init(0, 0); MPI_Comm_rank(MPI_COMM_WORLD, (int*)&rank); often(); once(); MPI_Finalize(); }
        """)
    parscope.bare(OPEN_MPI.cc, "-O2", "-g", "few.c", "-o", "few")
    run = parscope.measure(*OPEN_MPI.launch(2, "./few"), options=["--rate", 10],
                           env={"OMPI_MCA_mpi_yield_when_idle": "0"})
    [site] = run.table("sites", "--match", "MPI_Barrier")
    assert site["calls"] == 2002 and site["within"] in ("meet", "often")  # a busy machine gives `often` samples enough


def test_a_site_looks_through_wrappers_to_the_code_that_wanted_it(mpi, build, parscope):
    run = parscope.measure(*mpi.launch(2, build("wrapped_calls.c", mpi)), env={"OMPI_MCA_mpi_yield_when_idle": "0"})
    [reduction] = run.table("sites", "--match", "MPI_Allreduce")
    assert (reduction["caller"], reduction["within"], reduction["calls"]) == ("reduce_doubles", "solve", 10)
    assert 0.5 < reduction["within_share"] < 1
    assert [row["within"] for row in run.table("sites", "--match", "MPI_Wait")] == ["exchange"]
    # An inlined wrapper's copies are counted apart.
    assert {(row["caller"], row["within"], row["calls"]) for row in run.table("sites", "--match", "MPI_Barrier")} == {
        ("meet", "solve", 8), ("meet", "monitor", 2)}
    [top] = run.table("hotspots", "--match", "MPI_Allreduce")
    assert top["caller"].startswith("solve") and top["through"] == "reduce_doubles"
    assert any(re.search("MPI_Allreduce, called by solve.* through reduce_doubles", row["title"])
               for row in run.table("findings"))


@pytest.mark.quick
def test_a_debug_file_that_is_installed_later_gives_names_and_lines(stripped, tmp_path):
    install_debug_file(stripped.parscope, tmp_path)
    before, _ = functions_with(stripped)
    after, _ = functions_with(stripped, PARSCOPE_DEBUG_PATH=f"/nowhere:{tmp_path}")
    assert "eliminate" not in before and not any(name.startswith("libhidden.so.1+") for name in after
                                                 if after[name]["share"] > 0.02)
    assert after["eliminate"]["file"].endswith("hidden_work.c") and after["eliminate"]["line"] in (13, 14)
    assert after["eliminate"]["self_s"] + after["pivot"]["self_s"] == pytest.approx(
        sum(row["self_s"] for row in before.values() if row["label"] == "code in factorise"))


@pytest.mark.quick
def test_the_stored_summary_follows_the_debug_files_that_the_reader_has(build, parscope):
    run = parscope.measure(install(parscope, build), 30_000_000)
    assert (run.path / "summary").exists()
    install_debug_file(parscope, parscope.folder)
    for _ in range(2):
        assert "eliminate" in parscope("report", run.path, env={"PARSCOPE_DEBUG_PATH": str(parscope.folder)}).stdout
    without = parscope("report", run.path).stdout
    assert "eliminate" not in without and without in run.stderr


@pytest.mark.quick
def test_the_debug_file_is_enough_where_the_binary_is_gone(build, parscope):
    run = parscope.measure(install(parscope, build), 10_000_000)
    install_debug_file(parscope, parscope.folder)
    (parscope.folder / "libhidden.so.1").unlink()
    assert functions_with(run, PARSCOPE_DEBUG_PATH=str(parscope.folder))[0]["eliminate"]["line"] in (13, 14)


@pytest.mark.quick
def test_another_builds_debug_file_lends_no_names(stripped, tmp_path):
    install_debug_file(stripped.parscope, tmp_path, file="app")
    assert functions_with(stripped, PARSCOPE_DEBUG_PATH=str(tmp_path)) == functions_with(stripped)


def test_the_cached_analysis_is_not_used_once_names_have_changed(build, parscope):
    program = build("wrapped_calls.c", MPICH)
    parscope.bare("objcopy", "--only-keep-debug", program, "app.debug")
    parscope.bare("objcopy", "--strip-all", program, "app")
    run = parscope.measure(*MPICH.launch(2, "./app"))
    parscope("analyze", run.path)
    assert "analysed before" in parscope("analyze", run.path).stdout
    [wait] = run.table("waits", "--top", 1)
    assert wait["cause_function"].startswith("app+0x") and wait["cause_label"].startswith("app code")
    assert "+0x" not in run.stderr
    install_debug_file(parscope, parscope.folder, of="app")
    parscope.environment["PARSCOPE_DEBUG_PATH"] = str(parscope.folder)
    assert run.table("waits", "--top", 1)[0]["cause_function"] == "work"
    assert "analysed before" not in parscope("analyze", run.path).stdout


@pytest.fixture
def debuginfod(tmp_path):
    """A server on loopback. It has the files under `folder`, and notes in `asked` what it is asked for."""
    class Handler(http.server.SimpleHTTPRequestHandler):
        def log_request(self, *_):
            server.asked.append(self.path)

        def log_message(self, *_):
            pass

    server = http.server.ThreadingHTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=tmp_path))
    server.asked, server.folder = [], tmp_path
    server.environment = {"DEBUGINFOD_URLS": f"http://127.0.0.1:{server.server_port}", "no_proxy": "127.0.0.1",
                          "DEBUGINFOD_CACHE_PATH": str(tmp_path / "cache")}
    threading.Thread(target=server.serve_forever, daemon=True).start()
    yield server
    server.shutdown()
    server.server_close()


def test_a_reader_fetches_debug_files_from_the_server_that_the_user_has_set(stripped, debuginfod):
    number = build_id(stripped.parscope, "libhidden.so.1")
    (folder := debuginfod.folder / "buildid" / number).mkdir(parents=True)
    shutil.copy(stripped.parscope.folder / "libhidden.so.1.debug", folder / "debuginfo")
    # The job and its summary never wait for a network.
    stripped.parscope.measure("./app", 3_000_000, env=debuginfod.environment)
    assert debuginfod.asked == []
    for _ in range(2):
        functions, errors = functions_with(stripped, **debuginfod.environment)
        assert (functions["eliminate"]["line"] in (13, 14), errors) == (True, "")
    assert debuginfod.asked.count(f"/buildid/{number}/debuginfo") == 1


def test_a_server_that_is_down_is_given_up_with_one_message(stripped, debuginfod):
    debuginfod.shutdown()
    debuginfod.server_close()
    functions, errors = functions_with(stripped, **debuginfod.environment)
    assert functions == functions_with(stripped)[0] and errors.count("DEBUGINFOD_URLS") == 1


def remedy(run):
    return run.by("name", "losses")["source_lines"]["remedy"]


@pytest.mark.quick
def test_the_remedy_for_a_debian_program_names_its_debug_packages(parscope):
    run = parscope.measure(*OPEN_MPI.launch(1, "lmp", "-in", ROOT / "examples/lammps/in.small", "-var", "steps", 2000))
    assert "Install lammps-dbgsym and liblammps0-dbgsym" in remedy(run) and "-g" not in remedy(run)
    refused = parscope("report", run.path, "--source", "PairLJCut::compute", check=False)
    assert "Install liblammps0-dbgsym" in refused.stderr


@pytest.mark.quick
def test_the_remedy_names_an_rpm_and_otherwise_the_compilers_flag(stripped, parscope):
    assert remedy(stripped).startswith("Compile with -g")
    (rpm := parscope.folder / "rpm").write_text(
        '#!/bin/sh\nenv > "$0.env"\ncase "$*" in */libhidden.so.1) echo hidden;; esac\n')
    rpm.chmod(0o755)
    parscope.environment["PATH"] = f"{parscope.folder}:{parscope.environment['PATH']}"
    assert remedy(Run(parscope, stripped.path, None)).startswith("Install hidden-debuginfo,")
    # The pages of a running job ask too, which must not become a part of it.
    (seen := parscope.folder / "rpm.env").unlink()
    parscope.measure(stripped.parscope.folder / "app", 10_000_000, options=["--pages", "site"])
    assert "PATH=" in seen.read_text() and "LD_PRELOAD" not in seen.read_text()


HOT = ["int main(void) {", "    volatile double x = 0;", "    for (int i = 0; i < 30000000; i++)", "        x += i;",
       "}"]


@pytest.mark.quick(every_case=True)
@pytest.mark.parametrize("is_apart", [False, True], ids=["inside", "apart"])
def test_debug_sections_in_zstd_are_read(parscope, is_apart):
    (parscope.folder / "hot.c").write_text("\n".join(HOT))
    parscope.bare("gcc", "-g3", "hot.c", "-o", "plain")
    parscope.bare("objcopy", "--compress-debug-sections=zstd", "plain", "hot")
    assert "ZSTD" in parscope.bare("readelf", "-t", "hot").stdout
    if is_apart:
        parscope.bare("objcopy", "--only-keep-debug", "--compress-debug-sections=zstd", "plain", "hot.debug")
        parscope.bare("objcopy", "--strip-all", "--add-gnu-debuglink=hot.debug", "plain", "hot")
    top = parscope.measure("./hot").table("lines")[0]
    assert (top["function"], top["file"], top["line"] in (3, 4)) == ("main", str(parscope.folder / "hot.c"), True)


@pytest.mark.quick
@pytest.mark.parametrize("ends", [["\r"], ["\r\n"], ["\r", "\n", "\r\n"]], ids=["cr", "crlf", "mixed"])
def test_source_reads_the_line_ends_that_the_compiler_does(parscope, ends):
    (parscope.folder / "hot.c").write_bytes("".join(line + ends[i % len(ends)] for i, line in enumerate(HOT)).encode())
    parscope.bare("gcc", "-g", "hot.c", "-o", "hot")
    run = parscope.measure("./hot")
    listing = parscope("report", run.path, "--source", "main").stdout.splitlines()[2:]
    listing = [line for line in listing if "^ loop of depth" not in line]
    assert [line[26:] for line in listing] == [f"{number:6}  {line}" for number, line in enumerate(HOT, 1)]
    assert float(listing[3].split()[0]) > 0
