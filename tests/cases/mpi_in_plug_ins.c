/* Three parts. With STAND_IN, a serial stand-in for MPI. With PLUG_IN, a library whose `run` makes one MPI_Allreduce,
 * by the stand-in's handles or by a real MPI's. Else a program without MPI: `MODE LIBRARY...` opens all the libraries
 * in that mode, and then runs each. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <string.h>

#include "check.h"

#if defined(STAND_IN)
int MPI_Init(int* count, char*** arguments) { return puts("the stand-in starts") < 0; }
int MPI_Finalize(void) { return 0; }
int MPI_Allreduce(const int* in, int* out, int count, int type, int operation, int communicator) {
    *out = *in + type + operation + communicator;
    return 0;
}
#elif defined(PLUG_IN)
#ifdef SERIAL
enum { MPI_INT = 10, MPI_SUM = 200, MPI_COMM_WORLD = 3000 };
int MPI_Init(int*, char***), MPI_Finalize(void), MPI_Allreduce(const int*, int*, int, int, int, int);
#else
#include <mpi.h>
#endif
__attribute__((weak)) int MPIX_Query_hip_support(void);

void run(void) {
    int one = 1, sum = 0;
    MPI_Init(NULL, NULL);
    MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("sum %d, weak %d\n", sum, MPIX_Query_hip_support != NULL);
    MPI_Finalize();
}
#else
int main(int argc, char** argv) {
    void* handles[8];
    const int mode = strcmp(argv[1], "now") == 0    ? RTLD_NOW
                     : strcmp(argv[1], "deep") == 0 ? RTLD_LAZY | RTLD_DEEPBIND
                                                    : RTLD_LAZY;
    for (int i = 2; i < argc; i++) CHECK((handles[i] = dlopen(argv[i], mode)) != NULL);
    for (int i = 2; i < argc; i++) ((void (*)(void))dlsym(handles[i], "run"))();
    return 0;
}
#endif
