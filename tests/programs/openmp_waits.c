/* Parallel regions of two threads in which the work is sleep, so that the least busy and idle times are known. The word
 * that is given chooses them. With WITH_MPI, rank 1 has twice the work of rank 0. */
#include <fcntl.h>
#include <omp.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#define KEPT __attribute__((noinline))

static int scale = 1;
static _Atomic int started;

static int slow_file = -1;

/* After the word "on_disk" it is writing to the stand-in for a slow disk, which unlike sleep is useful time. */
static void work(int milliseconds) {
    if (slow_file < 0) usleep(1000 * scale * milliseconds);
    for (int i = 0; slow_file >= 0 && i < scale * milliseconds / 100; i++)
        if (write(slow_file, "x", 1) != 1) _exit(1);
}

/* Neither thread goes on before the other has begun, however busy the machine is. */
static void meet(void) {
    const int both = (started++ | 1) + 1;
    while (started < both) usleep(100);
}

KEPT void uneven(int milliseconds) {
#pragma omp parallel num_threads(2)
    {
        meet();
        if (omp_get_thread_num() == 1) work(milliseconds);
    }
}

KEPT void even(int milliseconds) {
#pragma omp parallel num_threads(2)
    work(milliseconds);
}

/* Each is busy once and idle once. */
KEPT void in_turns(int milliseconds) {
#pragma omp parallel num_threads(2)
    {
        meet();
        if (omp_get_thread_num() == 0) work(milliseconds);
#pragma omp barrier
#pragma omp for schedule(static)
        for (int i = 0; i < 2; i++) work(i * milliseconds);
    }
}

KEPT void critical(int milliseconds) {
#pragma omp parallel num_threads(2)
    {
        meet();
#pragma omp critical
        work(milliseconds);
    }
}

/* These run inside the region's last barrier. */
KEPT void tasks(int milliseconds) {
#pragma omp parallel num_threads(2)
#pragma omp single nowait
    for (int i = 0; i < 4; i++) {
#pragma omp task
        work(milliseconds / 2);
    }
}

KEPT void forever(int milliseconds) {
#pragma omp parallel num_threads(2)
    while (omp_get_thread_num() == 0) work(milliseconds);
}

KEPT double alone(double seconds) {
    volatile double sum = 0;
    for (const double end = omp_get_wtime() + seconds; omp_get_wtime() < end;)
        for (int i = 0; i < 100000; i++) sum += i;
    return sum;
}

int main(int count, char** words) {
#ifdef WITH_MPI
    MPI_Init(&count, &words);
    MPI_Comm_rank(MPI_COMM_WORLD, &scale);
    scale++;
#endif
    for (int i = 1; i < count; i++) {
        if (strcmp(words[i], "on_disk") == 0) slow_file = open("work.slow", O_CREAT | O_WRONLY, 0600);
        if (strcmp(words[i], "uneven") == 0) uneven(200);
        if (strcmp(words[i], "even") == 0) even(400);
        if (strcmp(words[i], "in_turns") == 0) in_turns(100);
        if (strcmp(words[i], "critical") == 0) critical(200);
        if (strcmp(words[i], "tasks") == 0) tasks(100);
        if (strcmp(words[i], "forever") == 0) forever(100);
        if (strcmp(words[i], "alone") == 0) alone(0.5);
        if (strcmp(words[i], "fork") == 0 && fork() != 0) wait(NULL);
    }
#ifdef WITH_MPI
    MPI_Barrier(MPI_COMM_WORLD);
    MPI_Finalize();
#endif
    return 0;
}
