"""The quick tickets of the scoreboard: the first finding names the mistake."""
import os
import sys

import pytest

from runs import TIMEOUT_S, Run
from toolchains import ROOT

sys.path.append(str(ROOT / "tests/tickets"))
from cases import TICKETS, prepare, start  # noqa: E402


@pytest.mark.timing
@pytest.mark.skipif(len(os.sched_getaffinity(0)) < 2, reason="the tickets need two CPUs")
@pytest.mark.parametrize("name", [name for name, ticket in TICKETS.items() if ticket.is_quick])
def test_the_first_finding_names_the_mistake(parscope, name):
    ticket = TICKETS[name]
    prepare(parscope.folder, ticket.needs)
    path = parscope.folder / "mistake.parscope"
    parscope.processes.append(job := start(parscope.command, ticket.mistake, path))
    assert job.wait(TIMEOUT_S) == 0, path.with_suffix(".out").read_text()
    run = Run(parscope, path, job)
    findings = run.table("findings")
    assert findings and ticket.is_solved_by(findings[0]), findings
    assert sum(finding["saving_s"] or 0 for finding in findings) < run.summary()["wall_s"]
    assert len(parscope("report", path).stdout.splitlines()) <= 24
