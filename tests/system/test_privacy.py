"""What a run gives away: secrets on the command line, the rights to its files, and source code in its pages."""
import json
import os
import shutil
import stat
import subprocess
import tempfile
from pathlib import Path

import pytest
import zstandard

from runs import eventually
from test_pages import get, read, serve, unpack
from toolchains import BUILD, MPICH, OPEN_MPI, ROOT


def stored_in(run):
    """All that the frames of a run's files hold."""
    content = b""
    for file in run.iterdir():
        rest = file.read_bytes()[16:]
        while rest.startswith(b"fram"):
            end = 24 + int.from_bytes(rest[8:12], "little")
            content += zstandard.ZstdDecompressor().decompressobj().decompress(rest[24:end])
            rest = rest[end:]
    return content


def modes_in(folder):
    return {stat.S_IMODE(path.stat().st_mode) for path in [folder, *folder.rglob("*")]}


@pytest.mark.quick
@pytest.mark.parametrize("mpi, variable, shown", [
    (OPEN_MPI, ["-x", "API_KEY=made-up-1"], "-x 'API_KEY=***'"),
    (MPICH, ["-genv", "API_KEY", "made-up-1"], "-genv API_KEY '***'")], ids=["Open MPI", "MPICH"])
def test_secrets_reach_the_program_and_no_run_page_or_export(parscope, tmp_path, mpi, variable, shown):
    command = mpi.launch(1, *variable, "sh", "-c", 'Token=made-up-2 env | grep -c Token; echo $API_KEY "$@"', "sh",
                         "--password", "made-up-3", "--max-tokens", 5, "https://me:made-up-4@example.org/")
    run = parscope.measure(*command, options=["--pages", "site", "--link", "Log=https://example.org/?token=made-up-5"])
    assert run.stdout == parscope.bare(*command).stdout and "made-up-1 --password made-up-3" in run.stdout
    assert b"--max-tokens" in stored_in(run.path) and b"made-up" not in stored_in(run.path)
    kept = run.summary()["command"]
    assert shown in kept and kept.endswith("--password '***' --max-tokens 5 'https://me:***@example.org/'")
    assert "made-up" not in run.stderr + json.dumps(read(tmp_path / "site"))
    assert read(tmp_path / "site")["links"] == [{"title": "Log", "address": "https://example.org/?token=***"}]


def test_inside_a_launcher_secrets_are_masked_too(parscope, tmp_path):
    parscope.bare(*MPICH.launch(2, parscope.command, "run", "-q", "true", "--api-key=made-up"))
    assert b"--api-key=***" in stored_in(tmp_path / "true.parscope")


def test_a_secret_inside_a_known_variable_is_masked(parscope):
    run = parscope.measure("true", env={"MPICH_MPIIO_HINTS": "*:cb_nodes=2:s3_key=made-up"})
    assert run.by("name", "parameters")["MPICH_MPIIO_HINTS"]["value"] == "*:cb_nodes=2:s3_key=***"
    assert b"made-up" not in stored_in(run.path)


@pytest.mark.quick
def test_a_link_that_view_adds_loses_its_password(parscope, tmp_path):
    parscope("view", ROOT / "tests/runs/version-1", "--pages", "site", "--link", "Key=https://me:made-up@example.org/")
    assert read(tmp_path / "site")["links"] == [{"title": "Key", "address": "https://me:***@example.org/"}]


@pytest.mark.parametrize("umask, wanted", [(0o000, {0o770, 0o660}), (0o022, {0o750, 0o640}), (0o077, {0o700, 0o600})])
def test_others_get_no_rights_to_a_run_and_the_group_those_of_the_umask(parscope, build, tmp_path, umask, wanted):
    run = parscope.start(*MPICH.launch(2, "sh", "-c", f"{build('ring.c', MPICH)}; until [ -e go ]; do sleep 0.1; done"),
                         umask=umask)
    eventually(lambda: parscope("stacks", run.path, umask=umask, check=False) and list(run.path.glob("*.stacks")))
    (tmp_path / "go").touch()
    assert run.wait().returncode == 0
    parscope("analyze", run.path, umask=umask)
    assert (run.path / "analysis").exists()
    assert modes_in(run.path) == wanted


@pytest.mark.quick
def test_an_imported_run_is_closed_and_what_is_handed_on_follows_the_umask(parscope, tmp_path):
    old = ROOT / "tests/runs/version-1"
    parscope("export", old, "--format", "otf2", "-o", "trace", umask=0o022)
    parscope("import", "trace", "-o", "imported", umask=0o022)
    assert modes_in(tmp_path / "imported") == {0o750, 0o640}
    parscope("view", "imported", "--pages", "site", umask=0o022)
    parscope("view", "imported", "--html", "run.html", umask=0o022)
    assert modes_in(tmp_path / "site") == modes_in(tmp_path / "trace") == {0o755, 0o644}
    assert modes_in(tmp_path / "run.html") == {0o644}


@pytest.mark.skipif(os.geteuid() != 0, reason="only root can act as two users")
def test_users_who_share_a_folder_of_runs_each_see_their_own():
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o1777)
        for part in ("bin", "lib"):
            shutil.copytree(BUILD / part, folder / part)

        def as_user(user, *words):
            return subprocess.run([folder / "bin/parscope", *words], user=user, group=user, extra_groups=[], umask=0,
                                  cwd=folder, env={**os.environ, "PARSCOPE_RUNS": str(folder / "runs")},
                                  capture_output=True, text=True, timeout=60)
        for user in (60001, 60002):
            assert as_user(user, "run", "-q", "echo", f"of-{user}").returncode == 0
        assert sorted(path.name for path in (folder / "runs").iterdir()) == ["echo.2.parscope", "echo.parscope"]
        for user in (60001, 60002):
            assert f"echo of-{user}" in as_user(user, "report", "--table", "summary", "--format", "csv").stdout
        refused = as_user(60002, "report", "runs/echo.parscope")
        assert refused.returncode != 0 and "Permission denied" in refused.stderr


def has_source(code):
    return any(source["lines"] for source in code["sources"] or [])


def test_written_pages_hold_source_only_when_asked_and_served_ones_unless_told_not_to(parscope, tmp_path):
    def code_in(folder):
        return read(tmp_path / folder, read(tmp_path / folder)["parts"]["code"])

    def served_code(*options):
        port, token = serve(parscope, run.path, *options)
        state = unpack(get(port, f"/{token}/parscope-data/state.js")[1])
        return unpack(get(port, f"/{token}/parscope-data/{state['parts']['code']}.js")[1])

    (tmp_path / "busy.c").write_text("int main(void) {\n    for (volatile int i = 0; i < 2e8; i++) continue;\n}\n")
    parscope.bare("gcc", "-g", "busy.c", "-o", "busy")
    run = parscope.measure("./busy", options=["--pages", "site", "--with-source"])
    assert has_source(code_in("site"))
    parscope.measure("./busy", env={"PARSCOPE_PAGES": "site"})
    assert not has_source(code_in("site")) and len(list(tmp_path.glob("site/*/*-code-*"))) == 1
    for options, wanted in [(["--with-source"], True), ([], False), (["--no-source"], False)]:
        parscope("view", run.path, "--pages", "site", *options)
        assert has_source(code_in("site")) == wanted
    assert has_source(served_code()) and not has_source(served_code("--no-source"))
    assert "only one" in parscope("view", run.path, "--with-source", "--no-source", check=False).stderr
