// 2 ranks. Rank 1 polls in every way for a message of 16 bytes that rank 0 sends 30 ms late, and prints how often it
// called each function. Last it computes for 1 ms between polls, 200 times, and prints how long that took.
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

static int data[100];

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

#define POLL(function, ...)                                   \
    do {                                                      \
        long calls = 0;                                       \
        MPI_Send(NULL, 0, MPI_INT, 0, 0, world);              \
        for (done = 0; !done; calls++) function(__VA_ARGS__); \
        printf("%s %ld\n", #function, calls);                 \
    } while (0)

int main(int argc, char** argv) {
    const MPI_Comm world = MPI_COMM_WORLD;
    MPI_Request request;
    MPI_Message message;
    MPI_Status stale;
    int rank, done, index;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(world, &rank);
    for (int i = 0; rank == 0 && i < 6; i++) {
        MPI_Recv(NULL, 0, MPI_INT, 1, 0, world, MPI_STATUS_IGNORE);
        usleep(30000);
        MPI_Send(data, 4, MPI_INT, 1, 0, world);
    }
    if (rank == 1) {
        MPI_Irecv(data, 100, MPI_INT, 0, 0, world, &request);
        POLL(MPI_Test, &request, &done, MPI_STATUS_IGNORE);
        MPI_Irecv(data, 100, MPI_INT, 0, 0, world, &request);
        POLL(MPI_Testall, 1, &request, &done, MPI_STATUSES_IGNORE);
        MPI_Irecv(data, 100, MPI_INT, 0, 0, world, &request);
        POLL(MPI_Testany, 1, &request, &index, &done, MPI_STATUS_IGNORE);
        MPI_Irecv(data, 100, MPI_INT, 0, 0, world, &request);
        POLL(MPI_Testsome, 1, &request, &done, &index, MPI_STATUSES_IGNORE);
        memset(&stale, 0xff, sizeof stale);
        POLL(MPI_Improbe, 0, 0, world, &done, &message, &stale);
        MPI_Imrecv(data, 100, MPI_INT, &message, &request);
        MPI_Waitsome(1, &request, &done, &index, MPI_STATUSES_IGNORE);
        MPI_Irecv(data, 100, MPI_INT, 0, 0, world, &request);
        POLL(MPI_Request_get_status, request, &done, MPI_STATUS_IGNORE);
        MPI_Wait(&request, MPI_STATUS_IGNORE);

        double computing = 0;
        const double loop_start = now();
        for (int i = 0; i < 200; i++) {
            MPI_Iprobe(0, 1, world, &done, MPI_STATUS_IGNORE);
            const double start = now();
            double end = start;
            while (end < start + 1e-3) end = now();
            computing += end - start;
        }
        printf("MPI_Iprobe 200\nnot_computing_s %.9f\n", now() - loop_start - computing);
    }
    MPI_Finalize();
    return 0;
}
