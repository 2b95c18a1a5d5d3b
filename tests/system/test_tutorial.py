"""The tutorial's commands, as a reader would type them."""
import re
import shlex
import shutil

import pytest

from toolchains import OPEN_MPI, ROOT


@pytest.mark.timing
def test_the_tutorial_leads_from_a_slow_job_to_its_cure(parscope):
    shutil.copy(ROOT / "examples/lammps/in.imbalance", parscope.folder)
    said = []
    for line in re.findall(r"^\$ parscope (.*)", (ROOT / "docs/tutorial.md").read_text(), re.MULTILINE):
        own, _, program = line.partition("mpirun -np 2 ")
        result = parscope(*shlex.split(own), *(OPEN_MPI.launch(2, *program.split()) if program else []))
        said.append(" ".join((result.stdout + result.stderr).split()))
    before, functions, _, _, comparison = said
    assert "Rank 1 waited" in before and "Meanwhile rank 0 ran LAMMPS_NS::PairLJCut::compute" in before
    assert functions.count("PairLJCut::compute") == 2
    assert (parscope.folder / "before.html").exists()
    assert "times as fast as before.parscope" in comparison and "`-var bal 1` was added" in comparison
