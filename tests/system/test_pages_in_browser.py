"""The pages in Chromium, opened in all three ways, on running and finished jobs."""
import functools
import re
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from browser import PAGES, PHONE, served
from runs import Parscope, eventually
from toolchains import BUILD, MPICH, OPEN_MPI, ROOT, SERIAL

LIKE_A_SCRIPT = '</script><script>window.ran=1</script><img src=x onerror="window.ran=1">'
CANVAS = "[data-card=timeline] canvas"


@pytest.fixture(scope="module")
def watched(build):
    return lambda mpi: mpi.launch(2, build("watched.c", mpi, f"-I{ROOT}/include"))


@pytest.fixture(scope="module")
def finished(watched, tmp_path_factory):
    """A whole run of that program, with the address of its one file."""
    parscope = Parscope(tmp_path_factory.mktemp("finished"))
    for gate in range(3):
        (parscope.folder / f"go{gate}").touch()
    run = parscope.measure(*watched(MPICH), options=["--link", f"{LIKE_A_SCRIPT}=https://example.org/"])
    parscope("view", run.path, "--html", "run.html", "--with-source")
    run.address = (parscope.folder / "run.html").as_uri()
    return run


@pytest.fixture
def plain_web_server(tmp_path):
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def calls_of(function, rows):
    return sum(int(row["calls"]) for row in rows if row["function"] == function)


def facts(browser):
    return dict(browser.all(".details [data-fact]", "[element.dataset.fact, element.lastChild.textContent]"))


def nanoseconds(seconds):
    return round(seconds * 1e9)


def canvas_box(browser):
    [box] = browser.all(CANVAS, "element.getBoundingClientRect().toJSON()")
    return box


@pytest.mark.timing
@pytest.mark.parametrize("way", ["folder", "folder by a web server", "server", "file"])
def test_the_numbers_of_a_running_job_change_and_equal_the_reports(parscope, browser, watched, tmp_path, request, way):
    run = parscope.start(*watched(MPICH), options=["--pages", "site", "--update", 0.3] if way == "folder" else [])
    eventually((run.path / "job").exists)
    if way == "folder by a web server":
        parscope.spawn(parscope.command, "view", run.path, "--pages", "site", "--update", 0.3)
    if "folder" in way:
        eventually((tmp_path / "site/index.html").exists)
    address = {"folder": lambda: (tmp_path / "site/index.html").as_uri(),
               "folder by a web server": lambda: request.getfixturevalue("plain_web_server") + "/site/",
               "server": lambda: served(parscope, run.path, "--update", 0.3),
               "file": (tmp_path / "run.html").as_uri}[way]() + "#communication?mpi.rows=99"

    updates = []
    for gate in range(3):
        (tmp_path / f"go{gate}").touch()
        if gate == 2:
            run.wait()
        eventually(lambda: calls_of("MPI_File_write_at_all", run.table("mpi")) == 2 * (gate + 1))
        if way == "file":
            parscope("view", run.path, "--html", "run.html")
        if way == "file" or gate == 0:
            browser.open(address)
        status = "finished" if gate == 2 else "running"
        eventually(lambda: browser("getAttribute", "[data-status]", "data-status") == status)

        def numbers(rows):
            return {row["function"]: (int(row["calls"]), float(row["time_s"]), int(row["sent_bytes"])) for row in rows}
        eventually(lambda: numbers(browser.rows("mpi")) == numbers(run.table("mpi")))
        assert calls_of("MPI_Allreduce", browser.rows("mpi")) == 40 * (gate + 1)
        updates.append(int(browser("getAttribute", "[data-updates]", "data-updates")))
        assert gate == 2 or ("while the job still ran" if way == "file" else "every 0.3 s") in browser.all("header")[0]
    assert way == "file" or updates[0] < updates[1] < updates[2]


@pytest.mark.timing
def test_a_refresh_keeps_what_the_reader_chose_and_shows_what_runs_now(parscope, browser, watched, tmp_path):
    (tmp_path / "go0").touch()
    run = parscope.start(*watched(OPEN_MPI), options=["--pages", "site", "--update", 0.3])
    eventually(lambda: (tmp_path / "site/index.html").exists() and run.table("blocks") and run.table("progress"))
    browser.open((tmp_path / "site/index.html").as_uri() + "#performance")
    browser("waitForSelector", "[data-progress=rounds]:has-text('1 of 3')")
    browser("waitForSelector", ".routine a[href='https://example.org/pause']")
    assert browser.all(".blocks title") == ["A(0, 0): factored"]
    assert browser.all("[data-fact=order] dd") == ["4096 (default 1024)"]
    browser.go("calls")
    assert browser.all(".routines .active .name") == ["▶ pause"]

    browser.go("communication")
    browser("click", "[data-table=mpi] th button[title$='Sort by function']")
    browser("evaluate", "scrollTo(0, 500)")
    (tmp_path / "go1").touch()
    eventually(lambda: calls_of("MPI_Allreduce", browser.rows("mpi")) == 80)
    names = [row["function"] for row in browser.rows("mpi")]
    assert names == sorted(names) and abs(browser("evaluate", "scrollY") - 500) < 200

    browser.go("timeline?find=MPI_Recv")
    browser("waitForSelector", ".legend :text('MPI_Recv')")
    browser("press", "input[type=search]", "Enter")
    browser("waitForSelector", ".details")

    def view():
        """An update may correct the clock by a little."""
        shown = facts(browser)
        return (shown["Peer"], pytest.approx(float(re.sub(r"[^\d.]", "", shown["Start"])), abs=1e-3),
                browser("getAttribute", CANVAS, "data-view"))
    browser("press", CANVAS, "+")
    browser.settle()
    peer, start, times = view()
    (tmp_path / "go2").touch()
    browser("waitForSelector", "[data-status=finished]")
    browser.settle()
    assert view() == (peer, start.expected, times)
    browser.open(browser("url"))
    browser("waitForSelector", ".details")
    assert view() == (peer, start.expected, times)


@pytest.mark.timing
def test_a_click_on_a_write_inside_a_collective_write_shows_its_duration(browser, finished):
    [call, *_] = finished.table("events", "--match", "MPI_File_write_at_all", "--ranks", 0)
    start, end = nanoseconds(call["start_s"]), nanoseconds(call["end_s"])
    browser.open(f"{finished.address}#timeline?samples=off&view={start},{end}")
    box = canvas_box(browser)

    def click_on_write():
        for x in (0.6, 0.9, 0.3, 0.1, 0.97):
            for lane in (1, 2):
                browser("keyboard.press", "Escape")
                browser("mouse.click", box["x"] + 80 + x * (box["width"] - 80), box["y"] + 50 + 52 * lane)
                browser.settle()
                if browser.all(".details h3 span") == ["write"]:
                    return True
    assert click_on_write()
    shown = facts(browser)
    assert shown["Inside"] == "MPI_File_write_at_all" and shown["File"].endswith("/data")
    assert shown["Bytes"] == "1,048,576 (1.05 MB)"
    [length] = browser.all(".details [data-fact=Duration] span", "parseInt(element.title)")
    assert 0 < length <= end - start and re.fullmatch(r"[\d.]+ [µm]?s", shown["Duration"])
    [written] = finished.table("files", "--match", "/data$", "--ranks", 0)
    browser.go("timeline?sum=0,999000000000,0,0&sum.rows=99")
    browser("waitForSelector", "h2:has-text('999 s')")
    [writes] = [row for row in browser.rows("sum") if row["state"] == "write"]
    assert float(writes["time_s"]) >= written["write_s"] * 0.999 > length / 1e9


def test_the_keys_reach_a_message_with_its_peer_bytes_and_source_line(browser, finished):
    calls = finished.table("events", "--match", "MPI_Recv")
    browser.open(finished.address + "#timeline")
    browser("fill", "input[type=search]", "recv")
    for key, call in [("n", calls[0]), ("n", calls[1]), ("p", calls[0])]:
        browser("press", CANVAS, key)
        browser("waitForSelector", f".details [title='{nanoseconds(call['end_s']) - nanoseconds(call['start_s'])} ns']")
    line = 1 + [("MPI_Recv" in text) for text in (ROOT / "tests/programs/watched.c").open()].index(True)
    shown = facts(browser)
    assert (shown["Peer"], shown["Bytes"], shown["Source"]) == ("rank 0, tag 7", "100", f"main watched.c:{line}")
    assert shown["Inside"] == LIKE_A_SCRIPT


def test_dragging_sums_a_range_and_the_legend_filters(browser, finished):
    browser.open(finished.address + "#timeline?sum.rows=99")
    box = canvas_box(browser)
    [rows_top] = browser.all(".row-names", "element.getBoundingClientRect().top")
    browser("mouse.move", box["x"] + 20, rows_top + 10)
    browser("mouse.down")
    browser("mouse.move", box["right"] + 5, rows_top + 30, {"steps": 3})
    browser("mouse.up")
    browser("waitForSelector", "h2:has-text('Sum of the chosen')")
    [row] = [row for row in browser.rows("sum") if row["state"] == "MPI_Allreduce"]
    expected = finished.by("function", "mpi")["MPI_Allreduce"]
    assert int(row["calls"]) == 120
    assert (float(row["time_s"]), float(row["wait_s"])) == pytest.approx(
        (expected["time_s"], expected["wait_s"]), rel=1e-3)

    def red_pixels():
        [count] = browser.all(CANVAS, """new Uint32Array(element.getContext("2d").getImageData(
            0, 0, element.width, element.height).data.buffer).filter(pixel => pixel === 0xff4545d9).length""")
        return count
    browser("press", CANVAS, "Escape")
    assert red_pixels() > 500
    for family in ("MPI", "MPI-IO"):
        browser("click", f".legend .family:text-is('{family}')")
    browser.settle()
    assert red_pixels() == 0


def test_the_flame_graph_can_show_wall_time(parscope, browser, build, tmp_path):
    run = parscope.measure(build("blocks.c"), "beside_workers")
    parscope("view", run.path, "--html", "run.html")
    browser.open((tmp_path / "run.html").as_uri() + "#code")
    assert "compute" in browser.all(".flames button") and "in_sleep" not in browser.all(".flames button")
    assert any("in_sleep" in row for row in browser.all("[data-card=blocked] tr"))
    browser.open((tmp_path / "run.html").as_uri() + "#code?clock=wall")
    assert {"compute", "in_sleep", "usleep"} <= set(browser.all(".flames button"))


def test_the_code_page_leads_from_a_search_to_the_hot_line(parscope, browser, finished, tmp_path):
    browser.open(finished.address + "#code")
    browser("fill", "[data-card=flames] input", "SIMM")
    browser("click", ".flames .found")
    assert browser.all("[data-card=source] h2") == ["simmer"]
    assert any("the hot line" in row and re.search(r"\d m?s", row) for row in browser.all(".source tr"))
    assert any("the hot line" in row and "Loop of depth 2" in row and "scalar" in row
               for row in browser.all(".source tr"))
    assert "simmer" in browser.all("[data-card=loops] tbody tr")[0]
    parscope("view", finished.path, "--html", "bare.html")
    browser.open((tmp_path / "bare.html").as_uri() + "#code?function=simmer")
    assert "--with-source" in browser.all("main")[0] and "the hot line" not in browser.all("main")[0]


def test_the_bars_and_top_lists_are_those_of_the_tables(browser, finished):
    def labels(*options):
        return ", ".join(f"{row['name'][0].upper()}{row['name'][1:]} {percent(row['share'])}"
                         for row in finished.table("breakdown", *options) if row["is_notable"] and row["share"] > 0)

    def percent(share):
        return f"{share:.1%}" if 0.0005 <= share < 0.0095 or 0.9905 < share < 0.9995 else f"{share:.0%}"

    browser.open(finished.address)
    assert browser.all("[data-card=time] .stack", "element.ariaLabel") == [
        labels(), labels("--ranks", 0), labels("--ranks", 1)]
    for kind, title in (("function", "Top functions"), ("mpi", "Top MPI calls")):
        names = [row["name"] for row in finished.table("hotspots") if row["kind"] == kind]
        assert names and browser.all(f"[aria-label='{title}'] .name a") == names[:5]
    [peak] = browser.all("[data-metric='Peak memory'] .value")
    assert f"peak memory {peak.replace('~', 'about ')}" in finished.stderr
    browser.go("communication")
    counts = browser.all(".histogram li", "parseInt(element.title.split(': ')[1].replaceAll(',', ''))")
    assert sum(counts) == sum(row["transfers"] for row in finished.table("sizes"))
    browser.go("calls")
    assert browser.all("[data-card=application] .routines .name") == [
        row["name"] for row in finished.table("routines") if row["role"] == "application"]


@pytest.mark.timing
def test_a_finding_leads_to_its_evidence(browser, finished):
    browser.open(finished.address)
    assert browser.all(".findings h3") == [row["title"] for row in finished.table("findings")]
    browser("click", ".findings a:text('See the wait states')")
    browser("waitForSelector", ".meant [data-table=waits]")


@pytest.mark.parametrize("options", [{}, PHONE | {"colorScheme": "dark"}], ids=["desktop", "phone"])
def test_every_page_fits_needs_no_network_and_keeps_names_as_text(browser, finished, options):
    browser.open(finished.address, **options)
    assert browser.all(".menu [data-page]", "element.dataset.page") == PAGES
    with_the_name = set()
    for page in PAGES:
        browser.go(page)
        assert browser.all(".card") and not browser.all("#app :is(script, img, [href^=javascript], [style*=url])"), page
        assert browser("evaluate", "document.documentElement.scrollWidth") == (360 if options else 1360), page
        assert not re.search(r"NaN|undefined|Infinity|\[object", browser.all("main")[0]) or page == "links", page
        if LIKE_A_SCRIPT in browser.all("main")[0]:
            with_the_name.add(page)
    assert with_the_name >= {"performance", "calls", "timeline", "links"}
    assert browser("requests") == [finished.address]
    assert "Permission is hereby granted" in browser.all("[data-card=licences] details:has(summary) pre")[2]


@pytest.mark.quick
@pytest.mark.parametrize("subject", ["a run of the last release", "a job without MPI or samples"])
def test_a_page_without_data_says_why(parscope, browser, tmp_path, subject):
    is_old = "release" in subject
    path = ROOT / "tests/runs/version-1" if is_old else parscope.measure("true", options=["--rate", 0]).path
    parscope("view", path, "--html", "run.html")
    browser.open((tmp_path / "run.html").as_uri())
    for page in PAGES[:-2]:
        browser.go(page)
        assert browser.all("main :is(table, canvas, .facts, .empty)"), page
        assert not re.search(r"NaN|undefined|Infinity|This run has none", browser.all("main")[0]), page


def test_the_top_says_so_when_the_folder_is_gone(parscope, browser, tmp_path):
    run = parscope.start("cat", options=["--pages", "site", "--update", 0.1])
    eventually((tmp_path / "site/index.html").exists)
    browser.open((tmp_path / "site/index.html").as_uri())
    assert browser.all(".warning") == []
    (tmp_path / "site/parscope-data").rename(tmp_path / "elsewhere")
    browser("waitForSelector", ".warning:has-text('no longer answers')")
    assert browser.all("[data-status=unknown]")
    run.wait("")


def test_the_top_tells_of_a_deadlock(parscope, browser, build):
    run = parscope.start(*OPEN_MPI.launch(2, build("deadlock.c", OPEN_MPI)))
    eventually((run.path / "job").exists)
    browser.open(served(parscope, run.path, "--update", 0.3))
    browser("waitForSelector", ".warning:has-text('Deadlock: rank 0 → 1 → 0')")
    eventually(lambda: [row["function"] for row in browser.rows("now")] == ["MPI_Recv", "MPI_Recv"])


def test_a_long_trace_is_drawn_from_summaries_and_its_file_says_what_it_lacks(parscope, browser, build, tmp_path):
    run = parscope.measure(*MPICH.launch(1, build("many_calls.c", MPICH), 2_600_000), options=["--trace"])
    browser.open(served(parscope, run.path) + "#timeline")
    assert sum("-timeline-" in address for address in browser("requests")) == 2  # the index and one tile
    rows = {row["state"]: row for row in browser.rows("sum")}
    assert int(rows["MPI_Sendrecv"]["calls"]) == 2_600_000
    browser("fill", "input[type=search]", "Barrier")
    browser("press", "input[type=search]", "Enter")
    browser("waitForSelector", ".details h3:has-text('MPI_Barrier')")
    start = browser("getAttribute", CANVAS, "data-view").split(",")[0]
    browser.go(f"timeline?sum=0,{start},0,0")
    browser("waitForSelector", "h2:has-text('Sum of the chosen')")
    [before] = [int(row["calls"]) for row in browser.rows("sum") if row["state"] == "MPI_Sendrecv"]
    assert 1_290_000 < before <= 1_300_000

    parscope("view", run.path, "--html", "run.html")
    assert (tmp_path / "run.html").stat().st_size < 10e6
    browser.open((tmp_path / "run.html").as_uri() + "#timeline")
    assert "left out to keep this file small" in browser.all("main")[0]


def test_every_page_opens_on_4096_ranks(parscope, browser):
    parscope.bare(BUILD / "tests/make_up_run", "large.parscope", 4096, 2)
    browser.open(served(parscope, "large.parscope"))
    assert browser.all("[data-metric=Ranks] .value") == ["4,096"]
    for page in PAGES[:-2]:
        browser.go(page)
        assert browser("evaluate", "document.querySelectorAll('main *').length") < 5000, page
    browser.go("communication?pair=0,2")
    assert "From ranks 0–31 to ranks 64–95: 64 messages" in browser.all(".matrix")[0]
    browser.go("timeline?top=9999999&find=Allreduce")
    browser("press", CANVAS, "n")
    browser("waitForSelector", ".details")
    assert int(re.match(r"Rank (\d+)", facts(browser)["On"])[1]) > 4000


@pytest.mark.timing
def test_recursion_is_summed_once_and_time_outside_regions_has_its_share(parscope, browser, build, tmp_path):
    run = parscope.measure(build("inner_tasks.c", SERIAL, f"-I{ROOT}/include"), check=False)
    parscope("view", run.path, "--html", "run.html")
    browser.open((tmp_path / "run.html").as_uri() + "#timeline")
    [row] = eventually(lambda: [row for row in browser.rows("sum") if row["state"] == "descend"])
    outermost = run.table("regions")[0]
    assert (int(row["calls"]), float(row["time_s"])) == (20, pytest.approx(outermost["total_s"], rel=1e-3))
    browser.go("performance")
    share = re.search(r"descend\s*(\d+)%", browser.all("[data-card=tasks]")[0])[1]
    assert int(share) == pytest.approx(100 * outermost["total_s"] / run.summary()["wall_s"], abs=2)
    [routine] = [row for row in run.table("routines") if row["name"] == "descend"]
    assert (routine["calls"], routine["time_s"]) == (20, outermost["total_s"])
    assert sum(row["share"] for row in run.table("tasks")) == pytest.approx(1, abs=0.002)
