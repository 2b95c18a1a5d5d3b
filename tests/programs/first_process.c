// Says which children it has before it has made any. Then a thread computes for 0.4 s, and MPI is called often.
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <sys/wait.h>
#include <time.h>

static void* compute(void* unused) {
    while (clock() < CLOCKS_PER_SEC * 4 / 10) continue;
    return unused;
}

int main(int argc, char** argv) {
    puts(waitpid(-1, NULL, WNOHANG) < 0 ? "no children" : "a child");
    pthread_t thread;
    pthread_create(&thread, NULL, compute, NULL);
    pthread_join(thread, NULL);
    MPI_Init(&argc, &argv);
    for (int i = 0; i < 300000; i++) MPI_Barrier(MPI_COMM_SELF);
    return MPI_Finalize();
}
