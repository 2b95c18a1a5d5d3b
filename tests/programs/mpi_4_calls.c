// 2 ranks. Point-to-point calls that came with MPI 4, in a session and without MPI_Init. Each rank sends the other
// 40 bytes by MPI_Isendrecv, 24 by MPI_Isendrecv_replace and 12 by MPI_Sendrecv_c. Rank 0 sends 4 partitions of 8.
#include <mpi.h>

#include "check.h"

int main(void) {
    static int out[10] = {5}, in[10];
    MPI_Session session;
    MPI_Group group;
    MPI_Comm all;
    MPI_Request request;
    int rank;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &all);
    MPI_Group_free(&group);
    MPI_Comm_rank(all, &rank);
    const int peer = 1 - rank;

    MPI_Isendrecv(out, 10, MPI_INT, peer, 1, in, 10, MPI_INT, peer, 1, all, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    CHECK(in[0] == 5);
    MPI_Isendrecv_replace(in, 6, MPI_INT, peer, 2, peer, 2, all, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Sendrecv_c(out, 3, MPI_INT, peer, 3, in, 10, MPI_INT, peer, 3, all, MPI_STATUS_IGNORE);

    if (rank == 0) MPI_Psend_init(out, 4, 2, MPI_INT, peer, 4, all, MPI_INFO_NULL, &request);
    if (rank == 1) MPI_Precv_init(in, 4, 2, MPI_INT, peer, 4, all, MPI_INFO_NULL, &request);
    MPI_Start(&request);
    if (rank == 0) MPI_Pready_range(0, 3, request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    MPI_Request_free(&request);

    MPI_Comm_free(&all);
    MPI_Session_finalize(&session);
    return 0;
}
