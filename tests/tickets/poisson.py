"""Poisson's equation with FEniCSx, whose result one rank works through alone. Usage: poisson.py [cured]"""
import sys

import numpy
import ufl
from dolfinx import fem, mesh
from mpi4py import MPI

world = MPI.COMM_WORLD


def solve():
    cube = mesh.create_unit_cube(world, 24, 24, 24)
    space = fem.FunctionSpace(cube, ("Lagrange", 1))
    u, v = ufl.TrialFunction(space), ufl.TestFunction(space)
    wall = fem.dirichletbc(0.0, fem.locate_dofs_geometrical(space, lambda x: numpy.isclose(x[0], 0)), space)
    return fem.petsc.LinearProblem(ufl.dot(ufl.grad(u), ufl.grad(v)) * ufl.dx, fem.Constant(cube, 1.0) * v * ufl.dx,
                                   bcs=[wall], petsc_options={"ksp_type": "cg", "pc_type": "gamg"}).solve()


def postprocess(solution):
    total = 0.0
    for _ in range(1000 if "cured" in sys.argv else 2000 * world.rank):
        for value in solution.x.array:
            total += value * value
    return world.allreduce(total)


print(postprocess(solve()))
