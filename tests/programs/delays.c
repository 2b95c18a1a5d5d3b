// 3 ranks. Plants a delay of each kind: rank 0 runs slow_KIND while rank 1 waits in wait_KIND. In the last kind, rank 2
// waits for rank 1, which waits for rank 0. Prints for each how long the waiter did wait, by the ranks' shared clock,
// and its CPU time.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <time.h>

enum { rounds = 5, large = 1 << 18 };
static const double delay = 0.03;
static MPI_Comm pair, across;
static MPI_Win window;
static char data[large];
static int rank;
static volatile double sink;

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return time.tv_sec + 1e-9 * time.tv_nsec;
}

__attribute__((noinline)) static void spin(double seconds) {
    for (const double end = now() + seconds; now() < end;)
        for (int i = 0; i < 2000; i++) sink += i;
}

#define SEND MPI_Send(data, 8, MPI_CHAR, 1, 0, pair)
#define RECEIVE(from) MPI_Recv(data, 8, MPI_CHAR, from, MPI_ANY_TAG, pair, MPI_STATUS_IGNORE)
#define POST(size, from) MPI_Irecv(data, size, MPI_CHAR, from, 0, pair, &request)
#define WAIT MPI_Wait(&request, MPI_STATUS_IGNORE)
#define ALLREDUCE MPI_Allreduce(MPI_IN_PLACE, data, 1, MPI_BYTE, MPI_BOR, pair)
#define REDUCE MPI_Reduce(data, data + 8, 1, MPI_BYTE, MPI_BOR, 1, pair)
#define SCAN MPI_Scan(data, data + 8, 1, MPI_BYTE, MPI_BOR, pair)

__attribute__((noinline)) static void await_posting(void) {
    RECEIVE(0);
    sink++;
}

// The kind, what rank 0 does before and after its delay, and what rank 1 does.
#define KINDS(X)                                                                                             \
    X(receive, , SEND, RECEIVE(0))                                                                           \
    X(wildcard, , SEND, RECEIVE(MPI_ANY_SOURCE))                                                             \
    X(nonblocking, , MPI_Isend(data, 8, MPI_CHAR, 1, 0, pair, &request); WAIT, POST(8, 0); WAIT)             \
    X(persistent, , SEND, MPI_Recv_init(data, 8, MPI_CHAR, 0, 0, pair, &request); MPI_Start(&request); WAIT; \
      MPI_Request_free(&request))                                                                            \
    X(probe, , SEND, MPI_Probe(0, 0, pair, MPI_STATUS_IGNORE); RECEIVE(0))                                   \
    X(polling, , SEND, POST(8, 0); for (int done = 0; !done;) MPI_Test(&request, &done, MPI_STATUS_IGNORE))  \
    X(intercommunicator, , MPI_Send(data, 8, MPI_CHAR, 0, 0, across),                                        \
      MPI_Recv(data, 8, MPI_CHAR, 0, 0, across, MPI_STATUS_IGNORE))                                          \
    X(synchronous, , RECEIVE(1), MPI_Ssend(data, 8, MPI_CHAR, 0, 0, pair))                                   \
    X(held, POST(large, 1); SEND, WAIT, await_posting(); *entered = now();                                   \
      MPI_Send(data, large, MPI_CHAR, 0, 0, pair))                                                           \
    X(barrier, , MPI_Barrier(pair), MPI_Barrier(pair))                                                       \
    X(allreduce, , ALLREDUCE, ALLREDUCE)                                                                     \
    X(broadcast, , MPI_Bcast(data, 8, MPI_CHAR, 0, pair), MPI_Bcast(data, 8, MPI_CHAR, 0, pair))             \
    X(reduce, , REDUCE, REDUCE)                                                                              \
    X(scan, , SCAN, SCAN)                                                                                    \
    X(ibarrier, , MPI_Ibarrier(pair, &request); WAIT, MPI_Ibarrier(pair, &request); WAIT)                    \
    X(fence, , MPI_Win_fence(0, window), MPI_Win_fence(0, window))                                           \
    X(thread, , SEND, RECEIVE(0))                                                                            \
    X(chain, , SEND, RECEIVE(0); MPI_Send(data, 8, MPI_CHAR, 2, 1, MPI_COMM_WORLD))

#define DEFINE(kind, before, after, waits)                         \
    __attribute__((noinline)) static void slow_##kind(void) {      \
        spin(delay);                                               \
        sink += __COUNTER__;                                       \
    }                                                              \
    __attribute__((noinline)) static void* wait_##kind(void* at) { \
        double* entered = at;                                      \
        MPI_Request request = MPI_REQUEST_NULL;                    \
        *entered = now();                                          \
        waits;                                                     \
        sink += (request == MPI_REQUEST_NULL) + __COUNTER__;       \
        return NULL;                                               \
    }                                                              \
    static void late_##kind(double* entered) {                     \
        MPI_Request request = MPI_REQUEST_NULL;                    \
        before;                                                    \
        slow_##kind();                                             \
        *entered = now();                                          \
        after;                                                     \
        sink += request == MPI_REQUEST_NULL;                       \
    }
KINDS(DEFINE)

__attribute__((noinline)) static void end_of_chain(void) {
    MPI_Recv(data, 8, MPI_CHAR, 1, 1, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    sink++;
}

static void plant(const char* kind, void (*late)(double*), void* (*wait)(void*)) {
    double entered[rounds], left[rounds], other[rounds], waited = 0;
    const clock_t began = clock();
    for (int round = 0; round < rounds; round++) {
        MPI_Barrier(pair);
        pthread_t thread;
        if (rank == 0) {
            late(&entered[round]);
        } else if (wait != wait_thread) {
            wait(&entered[round]);
        } else if (pthread_create(&thread, NULL, wait, &entered[round]) == 0) {
            pthread_join(thread, NULL);
        }
        left[round] = now();
    }
    MPI_Sendrecv(entered, rounds, MPI_DOUBLE, 1 - rank, 9, other, rounds, MPI_DOUBLE, 1 - rank, 9, pair,
                 MPI_STATUS_IGNORE);
    for (int round = 0; round < rounds; round++) {
        const double until = other[round] < left[round] ? other[round] : left[round];
        waited += until > entered[round] ? until - entered[round] : 0;
    }
    if (rank == 1) printf("%s %.6f\n%s_cpu %.6f\n", kind, waited, kind, (double)(clock() - began) / CLOCKS_PER_SEC);
}

int main(int argc, char** argv) {
    int level;
    MPI_Comm alone;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_SERIALIZED, &level);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank < 2, rank, &pair);
    if (rank == 2) {
        // Asleep until the chain begins, to leave the others their cores.
        for (int come = 0; !come; nanosleep(&(struct timespec){0, 2000000}, NULL))
            MPI_Iprobe(1, 1, MPI_COMM_WORLD, &come, MPI_STATUS_IGNORE);
        for (int round = 0; round < rounds; round++) end_of_chain();
    } else {
        char* base;
        MPI_Comm_split(pair, rank, 0, &alone);
        MPI_Intercomm_create(alone, 0, pair, 1 - rank, 3, &across);
        MPI_Win_allocate(8, 1, MPI_INFO_NULL, pair, &base, &window);
        MPI_Win_fence(0, window);
        // Spends a small budget.
        for (int i = 0; i < 20000; i++) MPI_Comm_rank(MPI_COMM_WORLD, &rank);
#define PLANT(kind, before, after, waits) plant(#kind, late_##kind, wait_##kind);
        KINDS(PLANT)
        MPI_Win_free(&window);
    }
    MPI_Finalize();
    return 0;
}
