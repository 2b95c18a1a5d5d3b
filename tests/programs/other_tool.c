// A PMPI tool, to be preloaded or linked in. It counts barriers, and adds them up over the ranks at the end.
#include <mpi.h>
#include <stdio.h>

static int barriers;

int MPI_Barrier(MPI_Comm communicator) {
    barriers++;
    return PMPI_Barrier(communicator);
}

int MPI_Finalize(void) {
    int rank;
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Allreduce(MPI_IN_PLACE, &barriers, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (rank == 0) printf("the tool saw %d barriers\n", barriers);
    return PMPI_Finalize();
}
