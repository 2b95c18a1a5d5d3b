"""The pages' tables, charts and links in the browser, on recorded runs of every kind."""
import csv
import json
import re
import subprocess

import pytest

from browser import PAGES, PHONE, served
from firefox import Firefox
from runs import STORED_RUNS, Parscope, Run, eventually
from toolchains import BUILD, MPICH, ROOT

KEEP_DOWNLOADS = "URL.createObjectURL = (make => blob => make(window.saved = blob))(URL.createObjectURL), true"
HAS_RED_OF_WAITING = """new Uint32Array(element.getContext("2d").getImageData(
    0, 0, element.width, element.height).data.buffer).includes(0xff4545d9)"""
ILL_DRAWN = r"NaN|undefined|Infinity|\[object|could not be (drawn|made|loaded)"


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """`recorded(PATH)` is that run with the address of its one file. A bare name is one of the stored runs."""
    parscope = Parscope(tmp_path_factory.mktemp("recorded"))
    made = {}

    def with_file(path):
        if path not in made:
            run = Run(parscope, STORED_RUNS / f"version-1-{path}" if isinstance(path, str) else path, None)
            run.file = parscope.folder / f"{len(made)}.html"
            parscope("view", run.path, "--html", run.file)
            run.address = run.file.as_uri()
            made[path] = run
        return made[path]
    with_file.parscope = parscope
    yield with_file
    parscope.end_what_still_runs()


@pytest.fixture(scope="module")
def large(recorded):
    """576 ranks on 9 nodes, which make over 2,000 pairs."""
    recorded.parscope.bare(BUILD / "tests/make_up_run", "large.parscope", 576, 2)
    return recorded(recorded.parscope.folder / "large.parscope")


@pytest.fixture(scope="module")
def written(recorded, build):
    """Two ranks that send 60 messages of 100 bytes, reduce 60 times, and write a file together."""
    for gate in range(3):
        (recorded.parscope.folder / f"go{gate}").touch()
    return recorded(recorded.parscope.measure(*MPICH.launch(2, build("watched.c", MPICH, f"-I{ROOT}/include"))).path)


def sort_by(browser, table, column):
    browser("click", f"[data-table='{table}'] th button[title$='Sort by {column}']")
    browser.settle()


def filtered(browser, table, sought):
    browser("fill", f"[data-card='{table}'] input[type=search]", sought)
    browser.settle()
    return browser.rows(table)


def saved_rows(browser, table):
    browser("evaluate", KEEP_DOWNLOADS)
    browser("click", f"[data-card='{table}'] button:has-text('as CSV')")
    eventually(lambda: browser("evaluate", "!!window.saved"))
    return list(csv.DictReader(browser("evaluate", "window.saved.text()").splitlines()))


def pairs(rows):
    return [(int(row["from_rank"]), int(row["to_rank"])) for row in rows]


@pytest.mark.parametrize("way", ["server", "folder", "file"])
def test_a_long_table_is_sorted_filtered_and_saved_whole(parscope, browser, large, tmp_path, way):
    if way == "folder":
        parscope("view", large.path, "--pages", "site")
    address = {"server": lambda: served(parscope, large.path), "folder": (tmp_path / "site/index.html").as_uri,
               "file": large.file.as_uri}[way]()
    expected = pairs(large.table("messages", "--sort", "from_rank:desc"))
    browser.open(address + "#communication")
    assert len(expected) > 2000 and pairs(saved_rows(browser, "messages")) == pairs(large.table("messages"))
    assert {first for first, _ in pairs(filtered(browser, "messages", "from rank 570"))} == {570}
    browser.go("communication?messages.sort=-from_rank")
    assert pairs(browser.rows("messages")) == expected[:6]


def test_a_file_without_room_for_a_table_has_its_true_top_rows_and_says_what_it_lacks(browser, large, tmp_path):
    cramped, count = re.subn(r'<script type="text/plain" id="[\w-]+-messages-all">.*', "", large.file.read_text())
    assert count == 1
    (tmp_path / "run.html").write_text(cramped)
    browser.open((tmp_path / "run.html").as_uri() + "#communication?messages.sort=-to_rank&messages.rows=999")
    shown, expected = pairs(browser.rows("messages")), pairs(large.table("messages", "--sort", "to_rank:desc"))
    assert shown and shown == expected[:len(shown)]
    assert f"no room for {len(expected) - len(shown):,} more rows" in browser.all("[data-card=messages]")[0]


def test_a_filter_finds_what_the_rows_show(browser, recorded):
    run = recorded("delays")
    browser.open(run.address + "#communication?waits.rows=99&sites.by=rank&sites.rows=99&sizes.rows=99")
    late = [row for row in run.table("waits") if row["kind"] == "late_receiver"]
    for sought in ("late receiver", " Late  Receiver ", "late_receiver"):
        assert [row["kind"] for row in filtered(browser, "waits", sought)] == ["late_receiver"] * len(late) != []
    of_rank = run.table("sites", "--by", "rank", "--ranks", 1)
    for sought in ("1", "rank 1", "rank=1 "):
        assert [row["rank"] for row in filtered(browser, "sites", sought)] == ["1"] * len(of_rank)
    limit = max(row["up_to_bytes"] for row in run.table("sizes"))
    [shown, *_] = browser.all(f"[data-table=sizes] [data-column=up_to_bytes][title='{limit}']")
    for sought in (shown, shown.replace(" ", ""), str(limit)):
        assert str(limit) in [row["up_to_bytes"] for row in filtered(browser, "sizes", sought)]
    assert filtered(browser, "sizes", "no such thing") == []


def histogram(browser):
    return dict(browser.all(".histogram li", "/Up to (.*): ([\\d,]+)/.exec(element.title).slice(1)"))


def test_the_histogram_counts_each_message_once_and_follows_the_filter(browser, written):
    browser.open(written.address + "#communication", **PHONE)
    bars = histogram(browser)
    assert (bars["4 bytes"], bars["8 bytes"], bars["64 bytes"], bars["128 bytes"]) == ("120", "0", "0", "60")
    assert max(browser.all(".histogram li *", "element.getBoundingClientRect().right")) <= 360
    for sought in ("send", "recv"):
        browser.go(f"communication?sizes.find={sought}")
        assert histogram(browser) == {"128 bytes": "60"}


@pytest.mark.parametrize("name", ["lammps", "nodes", "worlds"])
def test_the_transfers_of_point_to_point_calls_are_the_messages(recorded, name):
    run = Run(recorded.parscope, STORED_RUNS / f"version-1-{name}", None)
    assert sum(row["transfers"] for row in run.table("sizes", "--match", "send|recv|start")) == sum(
        row["messages"] for row in run.table("messages"))


def test_a_collective_write_leads_to_its_file_and_its_disk_which_is_as_full_as_df_says(browser, written):
    def follow(selector, table):
        browser("click", selector)
        browser("waitForSelector", f".meant [data-table='{table}']")
        [row] = browser.rows(table)
        return row
    folder = written.parscope.folder
    mount, used = subprocess.check_output(["df", "--output=target,pcent", folder], text=True).split()[-2:]
    browser.open(written.address + "#timeline?find=write_at_all")
    browser("press", "[data-card=timeline] canvas", "n")
    assert follow(".details [data-fact=File] a", "mpi-io")["path"] == f"{folder}/data"
    browser.go("communication?mpi.rows=99")
    call = follow("[data-table=mpi] a:text-is('MPI_File_write_at_all')", "mpi-io")
    assert (call["path"], call["mount"]) == (f"{folder}/data", mount)
    assert follow("[data-table=mpi-io] [data-column=path] a", "files")["written_bytes"] == str(6 << 20)
    disk = follow("[data-table=files] [data-column=mount] a", "disks")
    assert disk["mount"] == mount
    [words] = browser.all(f"[aria-label=Space] li:has(a[href$='{mount.replace('/', '%2F')}']) .amount")
    assert int(re.match(r"(\d+)% full", words)[1]) == pytest.approx(int(used[:-1]), abs=1)
    browser("click", "[data-table=disks] [data-column=mount] a")
    browser("waitForSelector", ".meant [data-table=files]")
    assert follow("[data-table=files] a:text('MPI-IO')", "mpi-io")["function"] == "MPI_File_write_at_all"


def test_changed_parameters_are_marked(browser, written):
    browser.open(written.address + "#parameters")
    marked = browser.all("[data-table=parameters] tr:has(.badge) [data-column=name]")
    assert "order" in marked and not [name for name in marked if name.startswith("--")]


def test_numbers_in_names_sort_by_their_values(parscope, browser, recorded):
    names = [f"rank {number}" for number in (1, 2, 10, 11, 100)]
    run = recorded(parscope.measure("touch", *reversed(names)).path)
    in_terminal = [row["path"] for row in run.table("files", "--sort", "path")]
    assert [path.split("/")[-1] for path in in_terminal if "/rank " in path] == names
    browser.open(run.address + "#files?files.rows=99")
    sort_by(browser, "files", "path")
    assert [row["path"] for row in browser.rows("files")] == in_terminal


def test_escape_closes_details_wherever_the_focus_is(browser, written):
    browser.open(written.address + "#timeline", **PHONE)
    for focus in ("main input[type=search]", ".details button", ".menu a"):
        browser("press", "[data-card=timeline] canvas", "n")
        browser("waitForSelector", ".details")
        browser("press", f"{focus} >> nth=0", "Escape")
        browser("waitForSelector", ".details", {"state": "detached"})


def test_every_link_into_the_manual_brings_its_heading_below_the_header(browser, recorded):
    browser.open(recorded("deadlock").address + "#links")
    missed = browser("evaluate", """(async () => {
        const show = async (link) => {
            location.hash = link;
            for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
        };
        const links = (where) => [...document.querySelectorAll(where)].map((link) => link.getAttribute("href"));
        const [sections, missed] = [new Set(), []];
        for (const chapter of links(".manual nav a")) {
            await show(chapter);
            for (const link of links(".manual article a[href^='#']")) if (!link.endsWith("=")) sections.add(link);
        }
        for (const link of sections) {
            await show(link);
            const top = document.querySelector("article :is(h2, h3, h4).meant")?.getBoundingClientRect().top;
            const gap = top - document.querySelector("header").offsetHeight;
            if (!(gap >= 0 && gap < 40)) missed.push(link);
        }
        return sections.size > 20 ? missed : ["there are too few links"];
    })()""")
    assert missed == []


def test_each_column_head_says_what_the_column_means(browser, recorded, parscope):
    def meanings(table):
        heads = f"[data-table={table}] th button"
        eventually(lambda: (titles := browser.all(heads, "element.title")) and all("\nSort by" in t for t in titles))
        return dict(title.split("\nSort by ")[::-1] for title in browser.all(heads, "element.title"))

    browser.open(recorded("lammps").address + "#communication?mpi.columns=all&waits.columns=all")
    assert meanings("mpi")["max_rank"] == "The rank that has the greatest."
    assert meanings("waits")["rank"] == "The rank that waited."
    assert "\nlate_receiver: the matching receive begins" in meanings("waits")["kind"]
    parscope("compare", STORED_RUNS / "version-1", STORED_RUNS / "version-1-delays", "--html", "compared.html")
    browser.open(f"file://{parscope.folder}/compared.html")
    assert meanings("mpi")["before_s"] == "Its time in the first run."


def test_the_manual_has_the_reference_and_links_within_it(browser, recorded):
    browser.open(recorded("deadlock").address + "#links?doc=reference/commands")
    eventually(lambda: browser.all(".manual article h1") == ["Commands, options and variables"])
    browser("click", ".manual article a[href$='section=regions']")
    eventually(lambda: browser.all(".manual article .meant") == ["regions"])
    assert browser.all(".manual nav [aria-current]") == ["Tables and columns"]


def test_the_header_tells_two_runs_of_one_program_apart(browser, recorded):
    seen = []
    for name in ("nodes", "analysed"):
        browser.open(recorded(name).address)
        seen.append(browser.all("header h1"))
        assert f"version-1-{name}" in browser("evaluate", "document.title")
        assert re.match(rf"version-1-{name} · started \d+ \w+ \d+, \d\d:\d\d:\d\d · .*mpi", browser.all(".which")[0])
    assert seen == [["halo"], ["halo"]]


def test_a_phone_shows_each_tables_name_and_main_amount_without_scrolling(browser, recorded):
    browser.open(recorded("lammps").address, **PHONE)
    for page, table, *columns in [
            ("code", "functions", "function", "self_s"), ("code", "modules", "module", "self_s"),
            ("communication", "sites", "function", "time_s"), ("communication", "waits", "function", "wait_s"),
            ("files", "files", "path", "time_s"), ("parameters", "parameters", "name", "value")]:
        browser.go(page)
        ends = dict(browser.all(f"[data-table={table}] tbody tr:first-child td",
                                "[element.dataset.column, element.getBoundingClientRect().right]"))
        assert all(ends[column] <= 348 for column in columns), (table, ends)


def test_blocked_time_and_phases_are_on_the_main_page(parscope, browser, recorded, build):
    run = recorded(parscope.measure(build("blocks.c"), "in_sleep").path)
    browser.open(run.address)
    assert browser.all("[data-card=phases] .name")[0].strip() == run.table("phases")[0]["function"]
    longest = max(run.table("blocked"), key=lambda row: row["rank_s"])
    browser("click", "[data-card=top-blocked] a")
    browser("waitForSelector", ".meant [data-table=blocked]")
    assert browser.rows("blocked")[0]["function"] == longest["function"]


@pytest.mark.parametrize("name, page, table, options", [
    ("nodes", "communication", "clocks", []), ("nodes", "memory", "memory", ["--by", "node"]),
    ("one-sided", "communication", "one-sided", []), ("threads", "calls", "openmp", []),
    ("gpu-ranks", "gpus", "kernels", ["--by", "rank"]), ("gpu", "gpus", "gpu-transfers", []),
    ("large", "usage", "summary", ["--by", "node"]), ("large", "communication", "mpi", ["--by", "rank"])])
def test_each_kind_of_run_has_its_rows(browser, recorded, large, name, page, table, options):
    run = large if name == "large" else recorded(name)
    browser.open(f"{run.address}#{page}?{table}.rows=12&{table}.by={options[-1] if options else ''}")
    shown, expected = browser.rows(table), run.table(table, *options)
    assert len(shown) >= min(len(expected), 12) > 0
    for found, row in zip(shown, expected):
        assert {column: text if isinstance(row[column], str) else json.loads(text.replace("not measured", "null"))
                for column, text in found.items()} == {column: row[column] for column in found}


@pytest.mark.parametrize("name", ["nodes", "one-sided", "threads", "gpu-ranks", "lammps", "large"])
def test_every_page_of_each_kind_of_run_is_drawn_and_its_file_is_small(browser, recorded, large, name):
    run = large if name == "large" else recorded(name)
    assert run.file.stat().st_size < 1e6
    browser.open(run.address)
    for page in PAGES[:-2]:
        browser.go(page)
        assert browser.all(".card") and not re.search(ILL_DRAWN, browser.all("main")[0]), page


def test_the_file_of_a_default_run_with_a_full_log_is_under_1_mb(parscope, recorded, build):
    run = recorded(parscope.measure(*MPICH.launch(2, build("many_calls.c", MPICH), 500_000)).path)
    assert run.file.stat().st_size < 1e6


def test_firefox_draws_every_page_from_a_file_a_folder_and_a_server(parscope, written, tmp_path, tmp_path_factory):
    parscope("view", written.path, "--pages", "site")
    server = served(parscope, written.path).replace("localhost", "127.0.0.1")
    firefox = Firefox(tmp_path_factory.mktemp("profile"))
    try:
        for address in ((tmp_path / "site/index.html").as_uri(), server, written.address):
            firefox.open(address + "#communication?mpi.rows=99")
            sort_by(firefox, "mpi", "calls")
            eventually(lambda: [row["function"] for row in firefox.rows("mpi")] == [
                row["function"] for row in written.table("mpi", "--sort", "calls")])
        for page in PAGES:
            firefox.go(page)
            assert firefox.all(".card") and (page == "links" or not re.search(ILL_DRAWN, firefox.all("main")[0])), page
            assert firefox("evaluate", "document.documentElement.scrollWidth <= innerWidth"), page
        firefox.go("timeline")
        eventually(lambda: any(firefox.all("[data-card=timeline] canvas", HAS_RED_OF_WAITING)))
        firefox.go("links")
        assert firefox.all(".manual article h1") and firefox("faults") == []
    finally:
        firefox.close()
