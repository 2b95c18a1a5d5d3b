// Shares 0.4 s of work, by the clock, among all threads of all ranks.
#include <mpi.h>
#include <omp.h>

__attribute__((noinline)) static void work(double seconds) {
    for (const double end = omp_get_wtime() + seconds; omp_get_wtime() < end;)
        for (volatile int i = 0; i < 100000; i++) continue;
}

int main(int count, char** words) {
    int size;
    MPI_Init(&count, &words);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
#pragma omp parallel
    work(0.4 / size / omp_get_num_threads());
    MPI_Finalize();
}
