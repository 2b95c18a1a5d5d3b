// 2 ranks. Rank 0 makes each kind of access to rank 1's window once, and one MPI_Put to MPI_PROC_NULL.
#include <mpi.h>

#include "check.h"

int main(int argc, char** argv) {
    static int out[16] = {7}, in[16];
    int rank, *memory;
    MPI_Request requests[2];
    MPI_Win window;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate(128 * sizeof(int), sizeof(int), MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);

    MPI_Win_fence(0, window);
    if (rank == 0) {
        MPI_Put(out, 1, MPI_INT, 1, 0, 1, MPI_INT, window);
        MPI_Put(out, 9, MPI_INT, MPI_PROC_NULL, 0, 9, MPI_INT, window);
        MPI_Get(in, 2, MPI_INT, 1, 10, 2, MPI_INT, window);
        MPI_Accumulate(out, 3, MPI_INT, 1, 20, 3, MPI_INT, MPI_SUM, window);
        MPI_Get_accumulate(NULL, 0, MPI_DATATYPE_NULL, in + 2, 4, MPI_INT, 1, 30, 4, MPI_INT, MPI_NO_OP, window);
        MPI_Fetch_and_op(out, in + 6, MPI_INT, 1, 40, MPI_SUM, window);
        MPI_Compare_and_swap(out, out + 1, in + 7, MPI_INT, 1, 50, window);
    }
    MPI_Win_fence(MPI_MODE_NOSUCCEED, window);
    CHECK(rank == 0 || memory[0] == 7);

    if (rank == 0) {
        MPI_Win_lock(MPI_LOCK_SHARED, 1, 0, window);
        MPI_Rput(out, 5, MPI_INT, 1, 60, 5, MPI_INT, window, &requests[0]);
        MPI_Rget(in, 6, MPI_INT, 1, 70, 6, MPI_INT, window, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
        MPI_Win_unlock(1, window);
    }
    MPI_Win_free(&window);
    MPI_Finalize();
    return 0;
}
