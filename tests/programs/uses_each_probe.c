// Gives every probe something to measure.
#include <cblas.h>
#include <mpi.h>
#include <parscope.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

int main(void) {
    MPI_File file;
    MPI_Init(NULL, NULL);
    double* volatile numbers = calloc(1 << 17, sizeof(double));
    parscope_begin("work");
#pragma omp parallel for num_threads(2)
    for (int i = 0; i < 8; i++) numbers[i] = 2;
    for (const clock_t end = clock() + CLOCKS_PER_SEC / 20; clock() < end;)
        for (volatile int i = 0; i < 100000; i++) continue;
    usleep(20000);
    parscope_end();
    MPI_File_open(MPI_COMM_WORLD, "numbers", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_File_write(file, numbers, 1, MPI_DOUBLE, MPI_STATUS_IGNORE);
    MPI_File_close(&file);
    printf("%g\n", cblas_ddot(8, numbers, 1, numbers, 1));
    return MPI_Finalize();
}
