"""What is hard to see of files, memory and regions is counted all the same, or reported as lost."""
import struct
from pathlib import Path

import pytest

from faults import go_on_without_collector
from regions import flags
from test_other_libcs import OLD_GLIBC, SYSROOT
from toolchains import SERIAL

WRITES_BY_STDIO = "writes_by_stdio.c"


def check_stdio(run):
    row = run.by("path", "files")[str(run.parscope.folder / "text")]
    assert (row["written_bytes"], row["read_bytes"]) == (9000, 9000)
    assert "stdio_not_seen" not in run.by("name", "losses")


def test_stdio_is_measured_on_glibc_2_28(build, parscope):
    if not SYSROOT.exists():
        pytest.skip("conda-forge's sysroot_linux-64 2.28 is not installed")
    check_stdio(parscope.measure(build(WRITES_BY_STDIO, OLD_GLIBC)))


def test_stdio_is_measured_where_its_tables_are_writable(build, parscope):
    """As in some builds of glibc 2.28 to 2.31. Here, a copy of this machine's loses its segment GNU_RELRO."""
    relro = 0x6474e552
    libc = bytearray(Path(parscope.bare("gcc", "-print-file-name=libc.so.6").stdout.strip()).read_bytes())
    first, size, count = struct.unpack_from("<Q14xHH", libc, 32)
    [header] = [at for at in range(first, first + size * count, size) if struct.unpack_from("<I", libc, at) == (relro,)]
    struct.pack_into("<I", libc, header, 0)
    (parscope.folder / "libc.so.6").write_bytes(libc)
    check_stdio(parscope.measure("env", f"LD_LIBRARY_PATH={parscope.folder}", build(WRITES_BY_STDIO)))


def test_what_a_librarys_constructor_writes_shows_as_unseen(build, parscope):
    library = build("writes_in_constructor.c", SERIAL, "-shared", "-fPIC", name="libearly.so")
    run = parscope.measure(build("says_ok.c", SERIAL, "-Wl,--no-as-needed", str(library)))
    assert run.by("path", "files")["(unseen)"]["written_bytes"] == 3000


@pytest.mark.quick
@pytest.mark.parametrize("function, library", [("dallocx", "-l:libjemalloc.so.2"), ("tc_free", "-ltcmalloc")])
def test_a_block_that_the_allocators_own_function_frees_is_not_live(build, parscope, function, library):
    run = parscope.measure(build("frees_by_own_interface.c", SERIAL, f"-DRELEASE={function}", library))
    row = run.by("name", "memory")["main"]
    assert (row["allocated_bytes"], row["live_bytes"]) == (1 << 20, 0)


@pytest.mark.timing
@pytest.mark.parametrize("long_ones, are_dropped", [(100, False), (1000, True)])
def test_long_spans_outlast_brief_ones_in_a_full_ring_or_are_reported(build, parscope, long_ones, are_dropped):
    run = parscope.start(build("outruns_collector.c", SERIAL, *flags()), 10000, long_ones)
    assert run.process.stdout.readline() == "ready\n"
    go_on_without_collector(run)
    losses = run.wait("\n").by("name", "losses")
    assert "brief_spans" in losses
    assert ("events_dropped" in losses) == are_dropped
    assert not are_dropped or losses["events_dropped"]["count"] >= long_ones - 256


@pytest.mark.quick
def test_a_thread_of_c11_is_sampled(build, parscope):
    run = parscope.as_bare(build("threads_of_libc.c"), "c11")
    assert run.stdout == "unused 1\nresult 42\n"
    assert run.table("functions")[0]["function"] == "compute"
    assert "unseen_threads" not in run.by("name", "losses")


def test_a_thread_that_libc_starts_by_itself_is_reported(build, parscope):
    assert "unseen_threads" in parscope.as_bare(build("threads_of_libc.c"), "timer").by("name", "losses")
