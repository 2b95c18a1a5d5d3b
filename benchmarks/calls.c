// Times calls that do as little as they can, with the next rank as the partner, and prints what it found as JSON.
//   calls c|fortran [KIND...]
// calls_in_fortran.f90 and calls.py make the same calls.
#include <fcntl.h>
#include <math.h>
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

// A batch is long enough to hold its share of a tool's rare costs, such as emptying a buffer.
enum { BATCHES = 15, ROUNDS = 20000 };

double ddot_(const int*, const double*, const int*, const double*, const int*);
void dgemm_(const char*, const char*, const int*, const int*, const int*, const double*, const double*, const int*,
            const double*, const int*, const double*, double*, const int*);

// It returns how many calls a round has, as `call_in_c` does.
int call_in_fortran(const char* kind, int length, int rounds, MPI_Fint window, MPI_Fint file);

static MPI_Win window;
static MPI_File file;
static long all_calls;

static double now_ns(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return 1e9 * time.tv_sec + time.tv_nsec;
}

static void read_cycle_counter(void) {
#if defined(__x86_64__)
    __asm__ volatile("rdtsc" ::: "rax", "rdx");
#elif defined(__aarch64__)
    uint64_t ticks;
    __asm__ volatile("mrs %0, cntvct_el0" : "=r"(ticks));
#else
    now_ns();
#endif
}

#define KIND(name, its_calls, before, round, after) \
    if (strcmp(kind, name) == 0) {                  \
        before;                                     \
        for (int i = 0; i < rounds; i++) round;     \
        after;                                      \
        return its_calls;                           \
    }
#define PLAIN(name, round) KIND(name, 1, , round, )
#define POLL(name, round)                                                    \
    KIND(name, 1, MPI_Irecv(in, 1, number, rank, 1, world, requests), round, \
         (MPI_Send(out, 1, number, rank, 1, world), MPI_Wait(requests, statuses)))

static int call_in_c(const char* kind, int rounds) {
    const MPI_Comm world = MPI_COMM_WORLD;
    const MPI_Datatype number = MPI_DOUBLE;
    const int one = 1, four = 4, nine = 9, ones[2] = {1, 1}, places[2] = {0, 1};
    const double unit = 1;
    static double out[16], in[16];
    MPI_Request requests[2];
    MPI_Status statuses[2];
    char name[32];
    int rank, size, answer, index, plain_file;
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &size);
    const int peer = (rank + 1) % size;
    snprintf(name, sizeof name, "plain.%d", rank);

    PLAIN("floor", (read_cycle_counter(), read_cycle_counter()))
    PLAIN("Wtime", MPI_Wtime())
    PLAIN("Comm_rank", MPI_Comm_rank(world, &answer))
    PLAIN("Pack", (answer = 0, MPI_Pack(out, 1, number, in, sizeof in, &answer, world)))
    KIND("Irecv,Isend,Waitall", 3, ,
         (MPI_Irecv(in, 1, number, peer, 0, world, &requests[0]),
          MPI_Isend(out, 1, number, peer, 0, world, &requests[1]), MPI_Waitall(2, requests, statuses)), )
    KIND("Irecv,Send,Wait", 3, ,
         (MPI_Irecv(in, 1, number, peer, 0, world, requests), MPI_Send(out, 1, number, peer, 0, world),
          MPI_Wait(requests, statuses)), )
    PLAIN("Sendrecv", MPI_Sendrecv(out, 1, number, peer, 0, in, 1, number, peer, 0, world, statuses))
    KIND("Startall,Waitall", 2,
         (MPI_Recv_init(in, 1, number, peer, 0, world, &requests[0]),
          MPI_Send_init(out, 1, number, peer, 0, world, &requests[1])),
         (MPI_Startall(2, requests), MPI_Waitall(2, requests, statuses)),
         (MPI_Request_free(&requests[0]), MPI_Request_free(&requests[1])))
    PLAIN("Barrier", MPI_Barrier(world))
    PLAIN("Bcast", MPI_Bcast(in, 1, number, i % size, world))
    PLAIN("Allreduce", MPI_Allreduce(out, in, 1, number, MPI_SUM, world))
    PLAIN("Alltoall", MPI_Alltoall(out, 1, number, in, 1, number, world))
    PLAIN("Allgatherv", MPI_Allgatherv(out, 1, number, in, ones, places, number, world))
    KIND("Iallreduce,Wait", 2, ,
         (MPI_Iallreduce(out, in, 1, number, MPI_SUM, world, requests), MPI_Wait(requests, statuses)), )
    KIND("Accumulate,Win_flush", 2, ,
         (MPI_Accumulate(out, 1, number, peer, 0, 1, number, MPI_SUM, window), MPI_Win_flush(peer, window)), )
    KIND("Get,Win_flush_local_all", 2, ,
         (MPI_Get(in, 1, number, peer, 0, 1, number, window), MPI_Win_flush_local_all(window)), )
    POLL("Test", MPI_Test(requests, &answer, statuses))
    POLL("Testany", MPI_Testany(1, requests, &index, &answer, statuses))
    PLAIN("Iprobe", MPI_Iprobe(peer, 2, world, &answer, statuses))
    PLAIN("File_write_at", MPI_File_write_at(file, 0, out, 1, number, statuses))
    KIND("write", 1, plain_file = open(name, O_WRONLY | O_CREAT, 0600), answer = pwrite(plain_file, out, 8, 0),
         close(plain_file))
    PLAIN("ddot", ddot_(&nine, out, &one, out, &one))
    PLAIN("dgemm", dgemm_("N", "N", &four, &four, &four, &unit, out, &four, out, &four, &unit, in, &four))
    MPI_Abort(world, 2);
    return 0;
}

static double least_ns_a_call(const char* kind, int in_fortran) {
    double least = INFINITY;
    for (int i = 0; i < BATCHES; i++) {
        MPI_Barrier(MPI_COMM_WORLD);
        const double start = now_ns();
        const int calls =
            ROUNDS * (in_fortran ? call_in_fortran(kind, strlen(kind), ROUNDS, MPI_Win_c2f(window), MPI_File_c2f(file))
                                 : call_in_c(kind, ROUNDS));
        const double each = (now_ns() - start) / calls;
        if (each < least) least = each;
        if (strcmp(kind, "floor") != 0) all_calls += calls;
    }
    return least;
}

static long peak_memory_kib(void) {
    char line[256];
    long size = 0;
    FILE* status = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, status) != NULL) sscanf(line, "VmHWM: %ld", &size);
    fclose(status);
    return size;
}

int main(int argc, char** argv) {
    int rank;
    char name[32];
    double* shared;
    MPI_Init(&argc, &argv);
    if (argc < 3) return MPI_Finalize();
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    snprintf(name, sizeof name, "through_mpi.%d", rank);
    MPI_File_open(MPI_COMM_SELF, name, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    MPI_Win_allocate(sizeof *shared, sizeof *shared, MPI_INFO_NULL, MPI_COMM_WORLD, &shared, &window);
    *shared = 0;
    MPI_Win_lock_all(0, window);
    FILE* results = rank == 0 ? stdout : fopen("/dev/null", "w");
    fprintf(results, "{\"floor\": %f", least_ns_a_call("floor", 0));
    for (int i = 2; i < argc; i++)
        fprintf(results, ", \"%s\": %f", argv[i], least_ns_a_call(argv[i], strcmp(argv[1], "fortran") == 0));
    fprintf(results, ", \"calls\": %ld, \"memory_bytes\": %ld}\n", all_calls, 1024 * peak_memory_kib());
    MPI_Win_unlock_all(window);
    MPI_Win_free(&window);
    MPI_File_close(&file);
    return MPI_Finalize();
}
