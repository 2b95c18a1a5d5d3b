"""The split of MPI-IO calls, under each layer that implements them."""
import pytest

from runs import eventually
from toolchains import MPICH, OPEN_MPI, ROOT

WRITE = "MPI_File_write_at_all"
RANK_BYTES = 16384
LAYERS = {"romio": (MPICH, {}), "ompio": (OPEN_MPI, {"OMPI_MCA_io": "ompio"}),
          "romio321": (OPEN_MPI, {"OMPI_MCA_io": "romio321"})}


@pytest.fixture(params=LAYERS)
def layer(request):
    return LAYERS[request.param]


@pytest.fixture
def habit(layer, build, parscope):
    mpi, choice = layer
    return lambda ranks, *words, env={}, **more: parscope.measure(
        *mpi.launch(ranks, build("file_habits.c", mpi), *words), env={**choice, **env}, **more)


def parts_by_rank(run):
    """Each rank's rows added up, since a layer may let a rank leave early and hold it in its next call instead."""
    ranks = {}
    for row in run.table("mpi-io", "--by", "rank"):
        assert row["time_s"] == pytest.approx(row["file_system_s"] + row["wait_s"] + row["exchange_s"])
        assert not row["estimated"]
        if row["function"] in (WRITE, "MPI_File_close"):
            total = ranks.setdefault(row["rank"], dict.fromkeys(("file_system_s", "wait_s", "written_bytes"), 0))
            for name in total:
                total[name] += row[name]
    return ranks


@pytest.mark.timing
@pytest.mark.parametrize("ranks", [2, 4])
def test_a_late_rank_is_waiting_on_every_other(habit, ranks):
    run = habit(ranks, "late", "out")
    parts = parts_by_rank(run)
    for rank in range(ranks - 1):
        assert parts[rank]["wait_s"] > 0.3 and parts[rank]["wait_s"] > 2 * parts[rank]["file_system_s"]
    assert parts[ranks - 1]["wait_s"] < parts[0]["wait_s"] / 3
    waits = [row for row in run.table("waits") if row["function"].startswith("MPI_File")]
    assert waits[0]["cause_rank"] == ranks - 1
    assert sum(row["wait_s"] for row in run.table("events", "--match", "MPI_File", "--ranks", "0")) > 0.3
    assert run.by("function", "mpi")[WRITE]["wait_s"] == pytest.approx(run.by("function", "mpi-io")[WRITE]["wait_s"])


@pytest.mark.timing
@pytest.mark.parametrize("ranks", [2, 4])
def test_a_slow_disk_is_the_file_system_on_every_rank_even_one_that_writes_nothing(habit, slow_disk, ranks):
    run = habit(ranks, "collective", "out.slow", env=slow_disk)
    parts = parts_by_rank(run)
    for rank in range(ranks):
        assert parts[rank]["file_system_s"] > 0.3 and parts[rank]["file_system_s"] > 2 * parts[rank]["wait_s"]
    writers = [rank for rank in parts if parts[rank]["written_bytes"]]
    row = run.by("function", "mpi-io")[WRITE]
    events = run.table("events", "--match", WRITE)
    assert sum(call["wait_s"] for call in events) == pytest.approx(row["wait_s"], abs=0.01)
    assert row["data_bytes"] == row["written_bytes"] == ranks * 4 * RANK_BYTES
    assert ranks == 2 or [row["writers"]] == [str(rank) for rank in writers]
    summary = run.summary()
    assert summary["io_s"] < 0.1 < summary["file_system_s"] <= summary["transfer_s"]
    assert "MPI-IO: " in run.stderr


@pytest.mark.timing
def test_the_log_nests_each_write_inside_its_collective_call(habit, slow_disk):
    run = habit(4, "collective", "out.slow", 2, env=slow_disk)
    outer = {(row["rank"], row["start_s"]): row for row in run.table("events", "--match", WRITE)}
    writes = [row for row in run.table("file-calls", "--match", "out.slow$") if row["call"] == "write"]
    assert sum(row["size_bytes"] for row in writes) == 4 * 2 * RANK_BYTES
    assert sum(row["time_s"] for row in writes) >= 0.19
    for row in writes:
        call = outer[row["rank"], row["inside_start_s"]]
        assert row["inside"] == WRITE and call["start_s"] < row["start_s"] < row["end_s"] < call["end_s"]


@pytest.mark.quick
def test_independent_calls_never_wait_and_hints_are_shown(habit):
    run = habit(2, "independent", "out")
    rows = run.by("function", "mpi-io")
    assert [rows["MPI_File_write_at"][name] for name in ("calls", "written_bytes", "wait_s", "writers")] == [
        2, 2000, 0, "0-1"]
    assert (rows["MPI_File_read_at"]["read_bytes"], rows["MPI_File_iwrite_at"]["data_bytes"]) == (1000, 4000)
    assert sum(row["written_bytes"] for name, row in rows.items() if name != "MPI_File_open") == 6000
    assert rows["MPI_File_close"]["wait_s"] is not None
    [file] = run.table("files", "--match", "/out$")
    assert file["written_bytes"] == file["size_bytes"] == 6000
    hints = habit(2, "collective", "hinted", 1).by("name", "hints")
    assert (hints["cb_nodes"]["path"], hints["cb_nodes"]["value"]) == ("hinted", "1")
    assert "swordfish" not in str(hints)


@pytest.mark.timing
def test_a_stalled_disk_is_the_file_system_while_it_lasts_and_in_a_part_of_the_call(layer, build, slow_disk, parscope):
    mpi, choice = layer
    run = parscope.start(*mpi.launch(3, build("file_habits.c", mpi), "collective", "out.slow", 1),
                         env={**choice, **slow_disk, "SLOW_DISK": "2.5"})
    [live] = eventually(lambda: (run.path / "job").exists() and [
        row for row in run.table("mpi-io", "--match", WRITE) if row["time_s"] > 0.5])
    assert live["file_system_s"] > 0.7 * live["time_s"]
    run.wait()
    start = max(row["start_s"] for row in run.table("events", "--match", WRITE))
    for part in ("--from", start + 0.8, "--to", start + 1.5), ("--from", start + 1.5):
        rows = run.table("mpi-io", *part)
        in_mpi = run.table("mpi", "--match", "MPI_File", *part)
        assert sum(row["time_s"] for row in rows) == pytest.approx(sum(row["time_s"] for row in in_mpi), rel=0.02)
        assert sum(row["file_system_s"] for row in rows) > 0.7 * sum(row["time_s"] for row in rows)


@pytest.mark.timing
def test_waiting_for_a_files_lock_is_the_file_system(build, slow_disk, parscope):
    run = parscope.measure(*MPICH.launch(3, build("file_habits.c", MPICH), "sieved", "out.slow"), env=slow_disk)
    row = run.by("function", "mpi-io")["MPI_File_write"]
    assert row["file_system_s"] >= 0.3 and row["exchange_s"] < row["file_system_s"] / 5


def test_a_thinned_log_gives_an_estimate_that_adds_up(build, parscope):
    command = OPEN_MPI.launch(2, build("file_habits.c", OPEN_MPI), "collective", "out", 1500)
    row = parscope.measure(*command, options=["--budget", 1000]).by("function", "mpi-io")[WRITE]
    assert row["estimated"] and row["calls"] == 3000 and row["written_bytes"] == 3000 * RANK_BYTES
    assert row["time_s"] == pytest.approx(row["file_system_s"] + row["wait_s"] + row["exchange_s"])
    assert row["file_system_s"] >= row["own_files_s"] > 0


@pytest.mark.quick
def test_without_all_its_ranks_a_collective_call_is_not_split(build, parscope, unmeasured):
    program = [build("file_habits.c", MPICH), "collective", "out"]
    run = parscope.measure(*MPICH.launch(1, *program), ":", "-np", 1, *unmeasured, *program)
    row = run.by("function", "mpi-io")[WRITE]
    assert (row["calls"], row["wait_s"], row["exchange_s"]) == (4, None, None)
    assert "unsplit_calls" in run.by("name", "losses")


@pytest.mark.timing
def test_beneath_parallel_hdf5(layer, build, slow_disk, parscope):
    mpi, choice = layer
    flags = parscope.bare("pkg-config", "--cflags", "--libs", f"hdf5-{mpi.name}").stdout.split()
    run = parscope.measure(*mpi.launch(2, build("parallel_hdf5.c", mpi, *flags), "out.slow"),
                           env={**choice, **slow_disk})
    rows = [row for row in run.table("mpi-io", "--by", "rank") if row["function"] == WRITE]
    assert len(rows) == 2 and sum(row["data_bytes"] for row in rows) >= 2 << 20
    assert run.table("mpi-io", "--match", WRITE)[0]["file_system_s"] >= 0.1
    [file] = run.table("files", "--match", "/out.slow$")
    assert file["written_bytes"] >= 2 << 20


@pytest.mark.parametrize("name", ["ompio", "romio321"])
def test_lammps_writes_as_many_bytes_as_its_dump_holds(name, parscope):
    mpi, choice = LAYERS[name]
    script = (ROOT / "examples/lammps/in.mpiio").read_text().replace("run 70", "run 6")
    (parscope.folder / "in.mpiio").write_text(script)
    run = parscope.measure(*mpi.launch(2, "lmp", "-in", "in.mpiio"), env=choice)
    size = (parscope.folder / "dump.mpiio").stat().st_size
    assert run.by("path", "files")[f"{parscope.folder}/dump.mpiio"]["written_bytes"] == size
    assert sum(row["written_bytes"] for row in run.table("mpi-io") if "write" in row["function"]) == size
    assert "file system" in run.stderr
