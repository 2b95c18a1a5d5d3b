// A rank that computes for a millisecond, makes five MPI calls with itself, and so on for the given seconds. It writes
// into the file rank.N when it had started MPI, by the wall clock. Then comes a line for each signal: when it came, for
// how many nanoseconds it stopped the rank, and whether the rank slept meanwhile, as it does when it asks its
// collector.
//
// It computes by reading the clock, so a stop is a gap between two readings. The kernel clears a thread's pointer to
// a restartable sequence when it gives it a signal or takes its CPU, and only the second counts as a switch.
#define _GNU_SOURCE
#include <mpi.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/rseq.h>
#include <time.h>

enum { max_stalls = 1 << 16, step_ns = 1000000, min_gap_ns = 1000 };

static int64_t now(void) {
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    return time.tv_sec * 1000000000 + time.tv_nsec;
}

static struct { long start, length, has_slept; } stalls[max_stalls];
static int stall_count;

static void compute(void) {
    static const uint32_t signature[2] = {RSEQ_SIG};
    static struct rseq_cs empty;
    empty.abort_ip = (uintptr_t)&signature[1];
    volatile struct rseq* const area = (struct rseq*)((char*)__builtin_thread_pointer() + __rseq_offset);
    struct rusage usage;
    getrusage(RUSAGE_THREAD, &usage);
    area->rseq_cs = (uintptr_t)&empty;
    for (int64_t done = 0, last = now(), time; done < step_ns; last = time) {
        const int64_t gap = (time = now()) - last;
        done += gap < min_gap_ns ? gap : 0;
        if (gap < min_gap_ns || area->rseq_cs != 0) continue;
        const struct rusage before = usage;
        getrusage(RUSAGE_THREAD, &usage);
        const int has_slept = usage.ru_nvcsw != before.ru_nvcsw;
        if ((has_slept || usage.ru_nivcsw == before.ru_nivcsw) && stall_count < max_stalls) {
            stalls[stall_count].start = last;
            stalls[stall_count].length = gap;
            stalls[stall_count++].has_slept = has_slept;
        }
        area->rseq_cs = (uintptr_t)&empty;
        time = now();
    }
}

int main(int argc, char** argv) {
    MPI_Init(&argc, &argv);
    const int64_t start = now();
    int rank = 0;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    const int steps_in_one = atoi(argv[2]);
    while (now() - start < atof(argv[1]) * 1e9) {
        compute();
        // A rank that shares its core makes the calls that it would on a core of its own.
        for (int step = 0; step < steps_in_one; step++) {
            double sent = step, received;
            for (int tag = 0; tag < 4; tag++)
                MPI_Sendrecv(&sent, 1, MPI_DOUBLE, 0, tag, &received, 1, MPI_DOUBLE, 0, tag, MPI_COMM_SELF,
                             MPI_STATUS_IGNORE);
            MPI_Barrier(MPI_COMM_SELF);
        }
    }
    char name[32];
    snprintf(name, sizeof name, "rank.%d", rank);
    FILE* const file = fopen(name, "w");
    fprintf(file, "%ld\n", (long)start);
    for (int i = 0; i < stall_count; i++)
        fprintf(file, "%ld %ld %ld\n", stalls[i].start, stalls[i].length, stalls[i].has_slept);
    fclose(file);
    return MPI_Finalize();
}
