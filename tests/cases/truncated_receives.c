/* 1 rank. `CALL KIND HANDLER THREADS` completes a receive that is too small for its message, beside one that is not,
 * and ignores the statuses. It prints what the call returned and what is left of the requests. The good one gets 12
 * bytes. */
#include <mpi.h>
#include <string.h>

#include "check.h"

static int complete(const char* call, MPI_Request* requests) {
    int flag = 0, count = 0, indices[2], error = 0;
    if (strcmp(call, "waitall") == 0) return MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    if (strcmp(call, "waitsome") == 0) return MPI_Waitsome(2, requests, &count, indices, MPI_STATUSES_IGNORE);
    while (!flag && !error) error = MPI_Testall(2, requests, &flag, MPI_STATUSES_IGNORE);
    return error;
}

int main(int argc, char** argv) {
    static int out[10], in[2][10];
    const MPI_Comm world = MPI_COMM_WORLD;
    const int is_persistent = strcmp(argv[2], "persistent") == 0;
    MPI_Request sends[2], requests[2];
    int level, kind, done = 0;
    MPI_Init_thread(NULL, NULL, strcmp(argv[4], "multiple") == 0 ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE, &level);
    if (strcmp(argv[3], "return") == 0) MPI_Comm_set_errhandler(world, MPI_ERRORS_RETURN);
    if (strcmp(argv[3], "return") == 0) MPI_Comm_set_errhandler(MPI_COMM_SELF, MPI_ERRORS_RETURN);
    for (int i = 0; i < 2; i++) MPI_Isend(out, i == 0 ? 3 : 10, MPI_INT, 0, i, world, &sends[i]);
    MPI_Probe(0, 1, world, MPI_STATUS_IGNORE);
    for (int i = 0; i < 2; i++) {
        (is_persistent ? MPI_Recv_init : MPI_Irecv)(in[i], 5, MPI_INT, MPI_ANY_SOURCE, i, world, &requests[i]);
        if (is_persistent) MPI_Start(&requests[i]);
    }
    while (!is_persistent && !done) MPI_Request_get_status(requests[0], &done, MPI_STATUS_IGNORE);
    MPI_Error_class(complete(argv[1], requests), &kind);
    printf("class %d, left %d %d\n", kind, requests[0] != MPI_REQUEST_NULL, requests[1] != MPI_REQUEST_NULL);
    MPI_Waitall(2, sends, MPI_STATUSES_IGNORE);
    MPI_Finalize();
    return 0;
}
