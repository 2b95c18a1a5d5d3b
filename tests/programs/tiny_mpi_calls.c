// Makes local calls without pause, between exchanges for which rank 1 is late. Prints the seconds of its large packing.
#include <mpi.h>
#include <unistd.h>

#include "check.h"

enum { STEPS = 5, ROUNDS = 40000, LARGE = 1 << 21 };

static double from[LARGE], into[LARGE];
static int errors;

static void count_error(MPI_Comm* communicator, int* code, ...) {
    int size;
    errors += MPI_Comm_size(*communicator, &size) == MPI_SUCCESS && *code != MPI_SUCCESS;
}

__attribute__((noinline)) static void pack(int count) {
    int position = 0;
    CHECK(MPI_Pack(from, count, MPI_DOUBLE, into, sizeof into, &position, MPI_COMM_WORLD) == MPI_SUCCESS);
}

__attribute__((noinline)) static int size_of(MPI_Datatype type) {
    int size = 0;
    return MPI_Type_size(type, &size) == MPI_SUCCESS ? size : -1;
}

int main(void) {
    int rank, again;
    MPI_Errhandler handler;
    double packing = 0;
    MPI_Init(NULL, NULL);
    MPI_Comm_create_errhandler(count_error, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 0; step < STEPS; step++) {
        double last = 0;
        for (int i = 0; i < ROUNDS; i++) {
            const double now = MPI_Wtime();
            CHECK(now >= last && MPI_Comm_rank(MPI_COMM_WORLD, &again) == MPI_SUCCESS && again == rank);
            CHECK(size_of(MPI_DOUBLE) == sizeof(double));
            pack(1);
            last = now;
        }
        CHECK(size_of(MPI_DATATYPE_NULL) == -1 && errors == step + 1);
        const double start = MPI_Wtime();
        pack(LARGE);
        packing += MPI_Wtime() - start;
        if (rank == 1) usleep(20000);
        MPI_Sendrecv(from, 1, MPI_DOUBLE, 1 - rank, 0, into, 1, MPI_DOUBLE, 1 - rank, 0, MPI_COMM_WORLD,
                     MPI_STATUS_IGNORE);
    }
    if (rank == 0) printf("%f\n", packing);
    return MPI_Finalize();
}
