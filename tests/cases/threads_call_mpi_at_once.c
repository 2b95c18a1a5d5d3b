/* 2 ranks, MPI_THREAD_MULTIPLE. 4 threads a rank each exchange 20 batches of 100 messages of 8 bytes at the same time;
 * each thread also leaves one receive for the main thread to complete after that thread has ended.
 * Each rank: MPI_Isend 8000, MPI_Irecv 8004, MPI_Waitall 81, MPI_Send 4; 8004 messages, 64032 bytes, sent and received.
 * Each worker thread: MPI_Isend 2000, MPI_Irecv 2001, MPI_Waitall 20. Main thread: MPI_Send 4, MPI_Waitall 1. */
#include <mpi.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#include "check.h"

#ifndef BATCHES
#define BATCHES 20
#endif

enum { THREADS = 4, BATCH = 100, HANDOVER_TAG = 50 };
static int peer;
static int64_t handed_value[THREADS];
static MPI_Request handed_request[THREADS];
static pthread_barrier_t start;

static void* exchange(void* argument) {
    const int id = (int)(intptr_t)argument;
    int64_t out[BATCH], in[BATCH];
    MPI_Request requests[2 * BATCH];
    MPI_Status statuses[2 * BATCH];
    pthread_barrier_wait(&start);
    for (int batch = 0; batch < BATCHES; batch++) {
        for (int i = 0; i < BATCH; i++) {
            out[i] = (id * BATCHES + batch) * BATCH + i;
            MPI_Irecv(&in[i], 1, MPI_INT64_T, peer, id, MPI_COMM_WORLD, &requests[2 * i]);
            MPI_Isend(&out[i], 1, MPI_INT64_T, peer, id, MPI_COMM_WORLD, &requests[2 * i + 1]);
        }
        MPI_Waitall(2 * BATCH, requests, statuses);
        for (int i = 0; i < BATCH; i++) CHECK(in[i] == out[i]);
    }
    MPI_Irecv(&handed_value[id], 1, MPI_INT64_T, peer, HANDOVER_TAG + id, MPI_COMM_WORLD, &handed_request[id]);
    return NULL;
}

int main(int argc, char** argv) {
    int provided, rank;
    pthread_t threads[THREADS];
    MPI_Status statuses[THREADS];
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    CHECK(provided == MPI_THREAD_MULTIPLE);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    peer = 1 - rank;
    pthread_barrier_init(&start, NULL, THREADS);
    for (intptr_t i = 0; i < THREADS; i++) CHECK(pthread_create(&threads[i], NULL, exchange, (void*)i) == 0);
    for (int i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    for (int64_t i = 0; i < THREADS; i++) MPI_Send(&i, 1, MPI_INT64_T, peer, HANDOVER_TAG + (int)i, MPI_COMM_WORLD);
    MPI_Waitall(THREADS, handed_request, statuses);
    for (int i = 0; i < THREADS; i++) CHECK(handed_value[i] == i);
    MPI_Finalize();
    if (rank == 0) puts("ok");
    return 0;
}
