// Every rank spends half of its time in a region, and reports progress, until the file `go` exists. With an argument
// it computes, and else it sleeps.
#include <mpi.h>
#include <parscope.h>
#include <unistd.h>

static volatile double sink;

__attribute__((noinline)) static void churn(void) {
    for (;;) sink += 1;
}

int main(int argc, char** argv) {
    enum { rounds = 3000 };
    MPI_Init(&argc, &argv);
    alarm(150);
    if (argc > 1) churn();
    for (int round = 0; round < rounds && access("go", F_OK) != 0; round++) {
        parscope_begin("half");
        usleep(20000);
        parscope_end();
        usleep(20000);
        parscope_progress("rounds", round + 1, rounds);
    }
    MPI_Finalize();
    return 0;
}
