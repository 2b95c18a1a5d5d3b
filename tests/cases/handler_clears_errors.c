/* 1 rank. An error handler counts the errors and clears their codes, so that calls with invalid arguments may return
 * MPI_SUCCESS. Only the last message is real: 8 bytes. */
#include <mpi.h>
#include <string.h>

#include "check.h"

static int errors;

static void clear(MPI_Comm* communicator, int* code, ...) {
    errors++;
    *code = MPI_SUCCESS;
}

void do_nothing(MPI_Comm* communicator, int* code, ...) {}

#define TRY(call) printf("%s: %d", #call, (call) != MPI_SUCCESS), printf(" after %d errors\n", errors)

int main(int argc, char** argv) {
    int data[2] = {0}, copy[2], found = 1;
    const MPI_Comm world = MPI_COMM_WORLD;
    MPI_Errhandler handler;
    MPI_Request request;
    MPI_Comm made;
    MPI_Init(&argc, &argv);
    MPI_Comm_create_errhandler(clear, &handler);
    MPI_Comm_set_errhandler(world, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    memset(&made, 0x5a, sizeof made);
    TRY(MPI_Send(data, 2, MPI_DATATYPE_NULL, 0, 0, world));
    TRY(MPI_Send(data, 2, MPI_INT, 0, 0, MPI_COMM_NULL));
    TRY(MPI_Send(data, 2, MPI_INT, 0, -5, world));
    TRY(MPI_Isend(data, 2, MPI_INT, 0, 0, world, NULL));
    TRY(MPI_Iprobe(0, -5, world, &found, MPI_STATUS_IGNORE));
    TRY(MPI_Bcast(data, 2, MPI_INT, 0, MPI_COMM_NULL));
    TRY(MPI_Comm_dup(MPI_COMM_NULL, &made));
    TRY(MPI_Comm_split(MPI_COMM_NULL, 0, 0, &made));
    TRY(MPI_Start(NULL));
#if MPI_VERSION >= 5
    MPI_Group group;
    MPI_Errhandler idle;
    MPI_Comm_group(world, &group);
    MPI_Comm_create_errhandler(do_nothing, &idle);
    TRY(MPI_Comm_create_from_group(group, "tag", MPI_INFO_NULL, idle, NULL));
#endif
    TRY(MPI_Isend(data, 2, MPI_INT, 0, 0, world, &request));
    TRY(MPI_Recv(copy, 2, MPI_INT, 0, 0, world, MPI_STATUS_IGNORE));
    TRY(MPI_Wait(&request, MPI_STATUS_IGNORE));
    MPI_Finalize();
    return 0;
}
