# Makes the tickets' programs and inputs in the working folder: make -f tests/tickets/Makefile TARGET
here := $(dir $(lastword $(MAKEFILE_LIST)))
examples := $(here)../../examples
VPATH := $(here)
CC := mpicc.openmpi
CXX := mpicxx.openmpi
FC := mpif90.openmpi
export WM_PROJECT_DIR := /usr/share/openfoam

flags := -O3 -march=native
%-O0: flags := -O0
%-generic: flags := -O3
%-omp: flags += -fopenmp

kernels kernels-O0 kernels-generic kernels-omp: kernels.c
	$(CC) -g $(flags) $< -o $@
heat heat-O0 heat-omp: heat.f90
	$(FC) -g $(flags) $< -o $@
particles: particles.cpp
	$(CXX) -g $(flags) -fopenmp $< -o $@
products: products.c
	$(CC) -O2 $< -o $@ -lblas
table: table.c
	gcc -g -O2 -pthread $< -o $@
ex2: $(wildcard /usr/share/petsc/*/share/petsc/examples/src/ksp/ksp/tutorials/ex2.c)
	$(CC) -O2 $< -o $@ $$(pkg-config --cflags --libs petsc) -lm

inputs:
	cp $(here)*.py $(here)in.* $(here)*.inp .
	cp $(examples)/{lammps/in.*,espresso/*.in,gpaw/*.py,nwchem/*.nw,hpcc/hpccinf.txt} .
inputs: SHELL := bash

water:
	cp $(examples)/gromacs/* .
	gmx genconf -f /usr/share/gromacs/top/spc216.gro -nbox 3 3 3 -o conf.gro
	gmx grompp -maxwarn 1

# OpenFOAM's cavity of 200 x 200 cells, of which rank 0 gets `cells`, written every so many steps.
cavity-%: cells := 20000
cavity-%: every := 1000
cavity-skewed: cells := 32000
cavity-written: every := 1
cavity-%:
	cp -r /usr/share/doc/openfoam-examples/examples/incompressible/icoFoam/cavity/cavity $@
	sed -i 's/(20 20 1)/(200 200 1)/' $@/system/blockMeshDict
	sed -i 's/^endTime .*/endTime 0.005;/; s/^deltaT .*/deltaT 0.0005;/; s/^writeInterval .*/writeInterval $(every);/' \
	    $@/system/controlDict
	echo 'FoamFile {version 2.0; format ascii; class dictionary; object decomposeParDict;}' \
	    'numberOfSubdomains 2; method manual; manualCoeffs {dataFile "owners";}' > $@/system/decomposeParDict
	{ echo 'FoamFile {version 2.0; format ascii; class labelList; object owners;} (' && \
	  seq 40000 | awk '{print ($$1 > $(cells))}' && echo ')'; } > $@/constant/owners
	blockMesh -case $@
	decomposePar -case $@
