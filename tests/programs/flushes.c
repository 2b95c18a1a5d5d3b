// 2 ranks. Each puts 64 KiB into the other's window 200 times, and flushes it each time.
#include <mpi.h>

enum { size = 65536 };

int main(int argc, char** argv) {
    static char data[size];
    char* memory;
    int rank, is_initialized;
    MPI_Win window;
    MPI_Init(&argc, &argv);
    MPI_Initialized(&is_initialized);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Win_allocate(size, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &memory, &window);
    MPI_Win_lock_all(0, window);
    for (int i = 0; i < 200; i++) {
        MPI_Put(data, size, MPI_CHAR, 1 - rank, 0, size, MPI_CHAR, window);
        MPI_Win_flush(1 - rank, window);
    }
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    return MPI_Finalize();
}
