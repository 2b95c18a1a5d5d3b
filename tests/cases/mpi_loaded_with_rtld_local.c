/* 2 ranks. The executable has no MPI in it; it finds a plug-in by its RUNPATH and loads it, and so MPI, as RTLD_LOCAL.
 * Plug-in: mpicc -DPLUGIN -shared -fPIC -o plugins/libring.so.
 * Executable: cc -Wl,--enable-new-dtags,-rpath,'$ORIGIN/plugins'.
 * Each rank: MPI_Init 1, MPI_Sendrecv 5 (160 bytes sent, 160 received), MPI_Finalize 1, all called from run_ring. */
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

#ifdef PLUGIN
#include <mpi.h>

int run_ring(void) {
    int rank, out[8] = {0}, in[8];
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < 5; i++) {
        out[7] = 10 * i + rank;
        MPI_Sendrecv(out, 8, MPI_INT, 1 - rank, 0, in, 8, MPI_INT, 1 - rank, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(in[7] == 10 * i + 1 - rank);
    }
    MPI_Finalize();
    return rank;
}
#else
#include <dlfcn.h>

int main(void) {
    void* plugin = dlopen("libring.so", RTLD_NOW | RTLD_LOCAL);
    CHECK(plugin != NULL);
    int (*run_ring)(void) = (int (*)(void))dlsym(plugin, "run_ring");
    CHECK(run_ring != NULL);
    const int rank = run_ring();
    CHECK(dlclose(plugin) == 0);
    if (rank == 0) puts("ok");
    return 0;
}
#endif
