// A tool that finds the function behind its own by `dlsym`, and so needs no PMPI_ names.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>

int MPI_Barrier(MPI_Comm communicator) {
    int (*next)(MPI_Comm) = dlsym(RTLD_NEXT, "MPI_Barrier");
    const int result = next(communicator);
    fputs("barrier\n", stderr);
    return result;
}
