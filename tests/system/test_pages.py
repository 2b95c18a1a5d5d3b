"""How the pages are written and served. test_pages_in_browser.py looks at them."""
import base64
import json
import os
import re
import signal
import socket
from http.client import HTTPConnection
from pathlib import Path

import pytest
import zstandard

from runs import eventually
from toolchains import MPICH, ROOT

OLD_RUN = ROOT / "tests/runs/version-1"


def unpack(script):
    packed = re.fullmatch(r'parscopeTake\("[\w-]+","([\w+/=]+)"\);\n', script)[1]
    return json.loads(zstandard.decompress(base64.b64decode(packed)))


def read(folder, name="state"):
    path = folder / f"parscope-data/{name}.js"
    return unpack(path.read_text()) if path.exists() else None


def keepers(run):
    """The processes that keep this run's pages."""
    def words(process):
        try:
            return (process / "cmdline").read_text().split("\0")
        except OSError:
            return []
    return [int(process.name) for process in Path("/proc").glob("[0-9]*")
            if words(process)[:3] == ["parscope", "publish", str(run)]]


def serve(parscope, *words):
    """The port and the token."""
    server = parscope.spawn(parscope.command, "view", *words)
    port, token = re.search(r"http://localhost:(\d+)/(\w+)/$", server.stdout.readline()).groups()
    assert f"ssh -L {port}:localhost:{port} " in server.stdout.readline()
    return int(port), token


def get(port, path, host="localhost", method="GET"):
    connection = HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request(method, path, headers={"Host": host})
    response = connection.getresponse()
    return response.status, response.read().decode()


@pytest.mark.quick
def test_the_pages_are_final_when_parscope_ends_and_leave_nothing_behind(parscope, tmp_path):
    folder = tmp_path / "site"
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    run = parscope.measure("sh", "-c", "sleep 0.5; echo done; exit 3", options=["--update", 0.1], check=False,
                           env={"PARSCOPE_PAGES": "site"})
    state = read(folder)
    assert (run.returncode, run.stdout) == (3, "done\n")
    assert (state["status"], state["isOver"], state["wall"]) == ("failed", True, run.summary()["wall_s"])
    assert state["updates"] > 1
    assert {path.name for path in folder.iterdir()} == {"index.html", "notes.txt", "parscope-data"}
    assert {path.name for path in (folder / "parscope-data").iterdir()} == {
        "writer", "state.js", state["parts"]["timeline"] + "-0-0-0.js", state["parts"]["tables"] + "-selections.js",
        *(name + ".js" for name in state["parts"].values())}
    eventually(lambda: not keepers(run.path))


@pytest.mark.parametrize("quiet", [[], ["--quiet"]])
def test_inside_a_launcher_rank_0_keeps_the_pages(parscope, build, mpi, tmp_path, quiet):
    result = parscope.bare(*mpi.launch(2, parscope.command, "run", *quiet, "--pages", "site", build("ring.c", mpi)))
    state = read(tmp_path / "site")
    assert (state["status"], state["ranks"], state["isOver"]) == ("finished", 2, True)
    assert ("on 2 ranks" in result.stderr) == (not quiet)


@pytest.mark.quick
def test_every_table_of_the_pages_equals_the_report(parscope, build, tmp_path):
    run = parscope.measure(*MPICH.launch(2, build("ring.c", MPICH)), options=["--pages", "site"])
    state = read(tmp_path / "site")
    listed = {line.split()[0] for line in parscope("report", "--list").stdout.splitlines()}
    sent = {name: kind for name, kind in state["tables"].items() if kind["all"]}
    assert set(sent) == listed - {"events", "file-calls"}
    assert state["rules"] and all(rule["table"] in sent for rule in state["rules"].values())
    for name, kind in sent.items():
        for by in ["all", "rank"] if name in ("mpi", "summary") else ["all"]:
            columns = read(tmp_path / "site", state["parts"][kind[by]])["tables"][f"{name} {by}"]["columns"]
            rows = [dict(zip([column["name"] for column in columns], values))
                    for values in zip(*(column["values"] for column in columns))]
            assert rows == run.table(name, *(["--by", by] if by != "all" else [])), name


def test_a_reader_finds_the_parts_that_the_state_names(parscope, tmp_path):
    run = parscope.start("cat", options=["--pages", "site", "--update", 0.1])
    seen = set()
    while len(seen) < 8:
        state = eventually(lambda: read(tmp_path / "site"))
        missing = [name for name in state["parts"].values() if not read(tmp_path / "site", name)]
        assert not missing or read(tmp_path / "site")["updates"] > state["updates"] + 1
        seen.add(state["updates"])
        eventually(lambda: read(tmp_path / "site")["updates"] not in seen)
    assert len(list((tmp_path / "site/parscope-data").iterdir())) < 25
    run.wait("")


@pytest.mark.parametrize("mishap", ["the keeper is killed", "the folder is moved away"])
def test_the_job_goes_on_whatever_becomes_of_its_pages(parscope, tmp_path, mishap):
    run = parscope.start("cat", options=["--pages", "site", "--update", 0.1, "--quiet"])
    eventually(lambda: (tmp_path / "site/index.html").exists())
    [keeper] = keepers(run.path)
    assert {os.readlink(f"/proc/{keeper}/fd/{number}") for number in range(3)} == {"/dev/null"}
    if mishap == "the keeper is killed":
        os.kill(keeper, signal.SIGKILL)
    else:
        (tmp_path / "site").rename(tmp_path / "elsewhere")
    eventually(lambda: not keepers(run.path))
    run.wait("still here")
    assert (run.returncode, run.stdout, run.stderr) == (0, "still here", "")


def test_a_later_job_takes_the_folder_over(parscope, tmp_path):
    first = parscope.start("cat", options=["--pages", "site", "--update", 0.1])
    eventually(lambda: read(tmp_path / "site"))
    (tmp_path / "site/parscope-data/mine.js").write_text("mine")
    parscope.measure("sleep", "0.3", options=["--pages", "site"])
    first.wait("")
    assert read(tmp_path / "site")["command"] == "sleep 0.3"
    assert (tmp_path / "site/parscope-data/mine.js").exists()


@pytest.mark.quick
def test_a_page_that_is_not_parscopes_is_never_replaced(parscope, tmp_path):
    (tmp_path / "index.html").write_text("<h1>My home page</h1>")
    for words in (["view", OLD_RUN, "--pages", "."], ["view", OLD_RUN, "--html", "index.html"],
                  ["run", "--pages", ".", "touch", "ran"]):
        result = parscope(*words, check=False)
        assert result.returncode == 2 and "index.html exists, and is not a page of parscope's" in result.stderr
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("index.html", "<h1>My home page</h1>")]
    for _ in range(2):
        parscope("view", OLD_RUN, "--html", "old.html")
    assert (tmp_path / "old.html").stat().st_size < 1e6


@pytest.mark.parametrize("words, message", [
    (["view", "nowhere"], "there is no run 'nowhere'"),
    (["view", OLD_RUN, "--html", "a.html", "--pages", "b"], "give only one"),
    (["view", OLD_RUN, "--html", "missing/a.html"], "cannot write missing/a.html: No such file"),
    (["view", OLD_RUN, "--html", "a.html", "--from", 999], "--from is past the end of the run"),
    (["view", OLD_RUN, "--port", 70000], "--port takes a whole number from 1 to 65535"),
    (["run", "--pages", "a", "--update", "soon", "true"], "--update takes a number above 0, not 'soon'"),
    (["run", "--pages", "a", "--update", 0.001, "true"], "--update takes from 0.1"),
    (["run", "--update", 5, "true"], "--update sets the pace of --pages, which is not given"),
    (["run", "--pages", "/dev/null/a", "true"], "cannot make a folder for the pages in /dev/null/a"),
    (["run", "--link", "Notes=javascript:alert(1)", "true"], "--link takes URL or TITLE=URL"),
])
def test_a_mistake_is_named_before_anything_is_made(parscope, tmp_path, words, message):
    result = parscope(*words, check=False)
    assert result.returncode == 2 and message in result.stderr
    assert not list(tmp_path.iterdir())


def test_links_come_from_options_and_the_environment(parscope, tmp_path):
    run = parscope.measure("true", options=["--link", "A=https://a.example/?x=1,2", "--link", "mailto:b@example.org"],
                           env={"PARSCOPE_LINKS": "C=http://c.example; ;D = file:///d\r\n"})
    parscope("view", run.path, "--pages", "site", "--link", "E=https://e.example")
    assert [(link["title"], link["address"]) for link in read(tmp_path / "site")["links"]] == [
        ("A", "https://a.example/?x=1,2"), ("mailto:b@example.org", "mailto:b@example.org"), ("C", "http://c.example"),
        ("D", "file:///d"), ("E", "https://e.example")]


@pytest.mark.quick
def test_the_server_answers_only_those_who_have_its_address(parscope):
    port, token = serve(parscope, OLD_RUN)
    assert len(token) == 32 and serve(parscope, OLD_RUN)[1] != token
    for host in ("localhost", f"127.0.0.1:{port}", "localhost:8000", "[::1]:8000"):
        assert get(port, f"/{token}/", host)[0] == 200
    for host in ("example.org", f"localhost.example.org:{port}", ""):
        assert get(port, f"/{token}/", host)[0] == 403
    for path in ("/", "/parscope-data/state.js", f"/{token[:-1]}/", f"/{token}0/"):
        assert get(port, path)[0] == 403
    assert get(port, f"/{token}/", method="POST")[0] == 405
    assert get(port, f"/{token}/")[1].endswith("</html>\n")
    timeline = unpack(get(port, f"/{token}/parscope-data/state.js")[1])["parts"]["timeline"]
    for name, status in [(timeline, 200), (f"{timeline}-0-1-3", 200), (f"{timeline}-0-1-4", 404),
                         (f"{timeline}-9-0-0", 404), (f"{timeline}-0-99-0", 404), ("../job", 404)]:
        assert get(port, f"/{token}/parscope-data/{name}.js")[0] == status, name
    listening = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()]
    assert [words[1] for words in listening if words[1].endswith(f":{port:04X}") and words[3] == "0A"] == [
        f"0100007F:{port:04X}"]


def test_a_port_that_is_taken_is_named(parscope):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        result = parscope("view", OLD_RUN, "--port", port, check=False)
    assert result.returncode == 2 and f"cannot listen on port {port}: Address already in use" in result.stderr


def test_a_table_that_the_pages_add_up_keeps_all_its_rows(parscope, tmp_path):
    (tmp_path / "many.c").write_text("""
        #include <parscope.h>
        #include <stdio.h>
        int main(void) {
            for (int i = 0; i < 3200; i++) {
                char outer[16], inner[16];
                sprintf(outer, "group %d", i / 100), sprintf(inner, "part %d", i);
                parscope_begin(outer), parscope_begin(inner), parscope_end(), parscope_end();
            }
        }""")
    parscope.bare("gcc", f"-I{ROOT}/include", "many.c", "-o", "many")
    parscope("view", parscope.measure("./many").path, "--html", "run.html")
    [packed] = re.findall(r'id="\w+-quick-\d+">([^<]+)<', (tmp_path / "run.html").read_text())
    table = json.loads(zstandard.decompress(base64.b64decode(packed)))["tables"]["regions all"]
    assert (table["leftOut"], len(table["columns"][0]["values"])) == (0, 3232)
