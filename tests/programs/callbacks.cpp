// 1 rank. MPI calls the program back, and the program calls MPI from there: MPI_Type_size 1 in a reduction,
// MPI_Comm_size 1 as an attribute is deleted, MPI_Error_class 3 in an error handler, which leaves by `longjmp` the
// first two times. MPI_Send 3 (all refused), MPI_Barrier 3.
#include <mpi.h>

#include <csetjmp>

#include "check.h"

static int answer;
static int errors;
static std::jmp_buf recovery;

static void reduce(void*, void*, int*, MPI_Datatype* type) { MPI_Type_size(*type, &answer); }

static int forget(MPI_Comm, int, void*, void*) { return MPI_Comm_size(MPI_COMM_WORLD, &answer); }

static void handle(MPI_Comm*, int* error, ...) {
    MPI_Error_class(*error, &answer);
    if (++errors < 3) std::longjmp(recovery, 1);
}

int main(int argc, char** argv) {
    int in = 0, out = 0, key;
    MPI_Op operation;
    MPI_Errhandler handler;
    MPI_Init(&argc, &argv);

    MPI_Op_create(reduce, 1, &operation);
    MPI_Reduce_local(&in, &out, 1, MPI_INT, operation);
    CHECK(answer == sizeof(int));
    MPI_Op_free(&operation);

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, forget, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, &in);
    MPI_Comm_delete_attr(MPI_COMM_WORLD, key);
    CHECK(answer == 1);

    MPI_Comm_create_errhandler(handle, &handler);
    MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
    while (errors < 3) {
        if (setjmp(recovery) == 0) MPI_Send(&in, 1, MPI_INT, 99, 0, MPI_COMM_WORLD);
        MPI_Barrier(MPI_COMM_WORLD);
    }
    MPI_Finalize();
}
