// With LIBRARY, an MPI of no known ABI; with PROFILING too, one that has PMPI_ names. Else a program that uses it.
#include "check.h"

#ifdef LIBRARY
int MPI_Init(int* argc, char*** argv) { return argc == NULL && argv == NULL ? 0 : 1; }
double MPI_Wtime(void) { return 12.5; }
int MPI_Allreduce(const int* in, int* out, int count, int type, int operation, int communicator) {
    *out = *in + count + type + operation + communicator;
    return 0;
}
#ifdef PROFILING
int PMPI_Init(int* argc, char*** argv) __attribute__((alias("MPI_Init")));
int PMPI_Get_library_version(char* version, int* length) { return *version = *length = 0; }
#endif
#else
int MPI_Init(int* argc, char*** argv);
double MPI_Wtime(void);
int MPI_Allreduce(const int* in, int* out, int count, int type, int operation, int communicator);

int main(void) {
    int in = 1, out = 0;
    CHECK(MPI_Init(NULL, NULL) == 0 && MPI_Wtime() == 12.5);
    CHECK(MPI_Allreduce(&in, &out, 20, 300, 4000, 50000) == 0 && out == 54321);
    puts("ok");
    return 0;
}
#endif
