// 3 ranks, root 1. Calls each collective operation once, in the form that FORM names, on ints. Equal blocks have 2,
// and where they vary, rank r's has r + 1. In MPI_Alltoallv and MPI_Alltoallw, r sends r + 1 to each.
// The neighbourhood is a line of the three, not a ring.
#include <mpi.h>

#define BLOCKING 0
#define IMMEDIATE 1
#define PERSISTENT 2
#define LARGE 3

#if FORM == BLOCKING
#define CALL(Name, name, ...) MPI_##Name(__VA_ARGS__)
#elif FORM == IMMEDIATE
#define CALL(Name, name, ...) MPI_I##name(__VA_ARGS__, &request), MPI_Wait(&request, MPI_STATUS_IGNORE)
#elif FORM == PERSISTENT
#define CALL(Name, name, ...)                                                     \
    MPI_##Name##_init(__VA_ARGS__, MPI_INFO_NULL, &request), MPI_Start(&request), \
        MPI_Wait(&request, MPI_STATUS_IGNORE), MPI_Request_free(&request)
#else
#define CALL(Name, name, ...) MPI_##Name##_c(__VA_ARGS__)
#endif

#if FORM == LARGE
typedef MPI_Count Count;
typedef MPI_Aint Offset;
#else
typedef int Count;
typedef int Offset;
#endif

int main(int argc, char** argv) {
    static int out[64], in[64];
    const MPI_Comm world = MPI_COMM_WORLD;
    const int root = 1, three = 3, open_ends = 0;
    MPI_Request request;
    MPI_Comm line;
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(world, &rank);
    const Count own = rank + 1, each[] = {1, 2, 3}, mine[] = {own, own, own}, beside[] = {own - 1, own + 1};
    const Offset at[] = {0, 16, 32};
    const MPI_Aint bytes_at[] = {0, 16};
    const MPI_Datatype ints[] = {MPI_INT, MPI_INT, MPI_INT};

    CALL(Bcast, bcast, out, 2, MPI_INT, root, world);
    CALL(Gather, gather, out, 2, MPI_INT, in, 2, MPI_INT, root, world);
    CALL(Gatherv, gatherv, out, own, MPI_INT, in, each, at, MPI_INT, root, world);
    CALL(Scatter, scatter, out, 2, MPI_INT, in, 2, MPI_INT, root, world);
    CALL(Scatterv, scatterv, out, each, at, MPI_INT, in, own, MPI_INT, root, world);
    CALL(Allgather, allgather, out, 2, MPI_INT, in, 2, MPI_INT, world);
    CALL(Allgatherv, allgatherv, out, own, MPI_INT, in, each, at, MPI_INT, world);
    CALL(Alltoall, alltoall, out, 2, MPI_INT, in, 2, MPI_INT, world);
    CALL(Alltoallv, alltoallv, out, mine, at, MPI_INT, in, each, at, MPI_INT, world);
    CALL(Alltoallw, alltoallw, out, mine, at, ints, in, each, at, ints, world);
    CALL(Reduce, reduce, out, in, 2, MPI_INT, MPI_SUM, root, world);
    CALL(Allreduce, allreduce, out, in, 2, MPI_INT, MPI_SUM, world);
    CALL(Reduce_scatter, reduce_scatter, out, in, each, MPI_INT, MPI_SUM, world);
    CALL(Reduce_scatter_block, reduce_scatter_block, out, in, 2, MPI_INT, MPI_SUM, world);
    CALL(Scan, scan, out, in, 2, MPI_INT, MPI_SUM, world);
    CALL(Exscan, exscan, out, in, 2, MPI_INT, MPI_SUM, world);

    MPI_Cart_create(world, 1, &three, &open_ends, 0, &line);
    CALL(Neighbor_allgather, neighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT, line);
    CALL(Neighbor_allgatherv, neighbor_allgatherv, out, own, MPI_INT, in, beside, at, MPI_INT, line);
    CALL(Neighbor_alltoall, neighbor_alltoall, out, 2, MPI_INT, in, 2, MPI_INT, line);
    CALL(Neighbor_alltoallv, neighbor_alltoallv, out, mine, at, MPI_INT, in, beside, at, MPI_INT, line);
    CALL(Neighbor_alltoallw, neighbor_alltoallw, out, mine, bytes_at, ints, in, beside, bytes_at, ints, line);
    MPI_Comm_free(&line);
    MPI_Finalize();
    return 0;
}
