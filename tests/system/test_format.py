"""A second reader of the run format, written from docs/format.md and run.proto alone."""
import collections
import importlib
import struct
import subprocess
import sys

import pytest
import xxhash
import zstandard

from toolchains import OPEN_MPI, ROOT

JOB, JOB_END, UPDATE, EVENTS, SAMPLES, TAIL, STACKS, SPANS = KINDS = range(1, 9)


@pytest.fixture(scope="module")
def schema(tmp_path_factory):
    folder = tmp_path_factory.mktemp("schema")
    subprocess.run(["protoc", f"-I{ROOT}/src/schema", f"--python_out={folder}", "run.proto"], check=True)
    sys.path.append(str(folder))
    return importlib.import_module("run_pb2")


def frames(path, schema=None):
    """With the schema, it checks a log's chain."""
    data = path.read_bytes()
    assert struct.unpack_from("<8sI", data) == (b"parscope", 1)
    offset, chain = 16, 0
    while offset < len(data):
        mark, kind, stored_size, size, checksum = struct.unpack_from("<4sIIIQ", data, offset)
        stored = data[offset + 24:offset + 24 + stored_size]
        seed = xxhash.xxh64_intdigest(data[offset:offset + 16])
        assert (mark, checksum) == (b"fram", xxhash.xxh64_intdigest(stored, seed))
        content = zstandard.decompress(stored, size)
        assert kind != UPDATE or schema is None or schema.Update.FromString(content).chain == chain
        yield kind, content
        chain = (31 * chain + xxhash.xxh32_intdigest(data[offset:offset + 24])) % 2 ** 32
        offset += 24 + stored_size


def parse(message_type, content):
    """Fails if parscope wrote a field that the schema lacks, or has as another type."""
    message = message_type.FromString(content)
    size = message.ByteSize()
    message.DiscardUnknownFields()
    assert message.ByteSize() == size
    return message


def message_numbers(events):
    slots = collections.Counter()
    parts = zip(events.kinds, events.peers, events.tags, events.communicators, events.numbers)
    for kind, peer, tag, communicator, step in parts:
        slot = (31 * communicator + 131 * peer + 17 * tag + kind % 16) % 1024
        slots[slot] += step
        yield kind % 16, slots[slot]


def test_a_stranger_reads_what_parscope_reports(schema, build, parscope):
    run = parscope.measure(*OPEN_MPI.launch(2, build("halo.c", OPEN_MPI), 2000, 1, 100), options=["--trace"])
    job = dict(frames(run.path / "job"))
    assert parse(schema.Job, job[JOB]).command[0] == b"mpirun.openmpi"
    assert parse(schema.JobEnd, job[JOB_END]).wall_ns / 1e9 == run.summary()["wall_s"]

    [log] = run.path.glob("*.log")
    assert [(noted.file.decode(), noted.bytes) for noted in parse(schema.JobEnd, job[JOB_END]).logs] == [
        (log.name, log.stat().st_size)]
    sites, strings, names, stacks, owned = [None], [None], {}, [None], []
    cells, counted, logged = collections.defaultdict(list), collections.Counter(), collections.Counter()
    sampled, received = collections.Counter(), collections.defaultdict(list)
    for kind, content in frames(log, schema):
        if kind != UPDATE:
            owned.append(parse({EVENTS: schema.Events, SAMPLES: schema.Samples, SPANS: schema.Spans}[kind], content))
            continue
        update = parse(schema.Update, content)
        sites += update.sites
        strings += update.names.strings
        stacks += update.stack_locations
        for location, function in zip(update.names.locations, update.names.functions):
            names.setdefault(location, strings[function])
        for process in update.processes:
            cells[process.id] += process.cells
            for number, count in zip(process.growth[::6], process.growth[1::6]):
                if (cell := cells[process.id][number]).what == schema.CALLS:
                    counted[sites[cell.site].function] += count
            for block in (owned[block.frame] for block in process.blocks):
                if isinstance(block, schema.Events):
                    logged.update(sites[site // 4].function for site in block.sites)
                    received[process.id] += [n for part, n in message_numbers(block) if part == schema.RECEIVE]
                elif isinstance(block, schema.Samples):
                    sampled.update(stacks[stack] for stack in block.stacks)
        owned = []

    assert update.is_last
    assert counted == logged == {name: row["calls"] for name, row in run.by("function", "mpi").items()}
    assert list(received.values()) == [list(range(1, 2001))] * 2
    [refine] = run.table("functions", "--match", "^refine$")
    in_refine = sum(count for location, count in sampled.items() if names.get(location) == b"refine")
    assert in_refine == refine["samples"] > 0


@pytest.mark.quick
def test_a_stranger_reads_entries_and_spans(schema, parscope):
    run = parscope.measure("dd", "if=/dev/zero", "of=out", "bs=100", "count=70")
    [log] = run.path.glob("*.log")
    forms, entries, figures, owned, spans = [None], [None], collections.Counter(), [], collections.Counter()
    for kind, content in frames(log, schema):
        if kind != UPDATE:
            owned += [parse(schema.Spans, content)] if kind == SPANS else []
            continue
        update = parse(schema.Update, content)
        forms += update.forms
        for process in update.processes:
            entries += process.ledger.entries
            changes = iter(process.ledger.changes)
            for number in changes:
                for name, change in zip(forms[entries[number].form].figures, changes):
                    figures[tuple(entries[number].texts[:1]), name] += change >> 1 ^ -(change & 1)
    for block in owned:
        for code, value in zip(block.entries, block.values):
            entry = entries[code // 16]
            spans[tuple(entry.texts[:1]), forms[entry.form].labels[code % 16]] += value
    out = (bytes(parscope.folder / "out"),)
    assert (figures[out, "writes"], figures[out, "written_bytes"], spans[out, "write"]) == (70, 7000, 7000)
