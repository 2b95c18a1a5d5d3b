"""Eight atoms of silicon with plane waves, for `mpirun -np 2 gpaw python silicon.py`. GPAW's log is silicon.txt."""
from ase.build import bulk  # type: ignore
from gpaw import GPAW, PW  # type: ignore

crystal = bulk("Si", "diamond", 5.43).repeat((2, 2, 1))
crystal.calc = GPAW(mode=PW(300), xc="PBE", kpts=(1, 1, 5), symmetry={"point_group": False}, txt="silicon.txt")
crystal.get_potential_energy()
crystal.get_forces()
