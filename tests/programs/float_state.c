// Does no floating-point arithmetic while it makes calls of every kind, and prints the flags after each kind. With the
// argument "trap" every exception is trapped, and with "round" it rounds upwards. -DWITH_MPI adds MPI's calls.
#define _GNU_SOURCE
#include <fcntl.h>
#include <fenv.h>
#include <math.h>
#include <parscope.h>
#include <pthread.h>
#include <string.h>
#include <unistd.h>
#ifdef WITH_MPI
#include <mpi.h>
#endif

#include "check.h"

enum { rounds = 40000 };

static void* use_files(void* unused) {
    const int file = open("data", O_CREAT | O_WRONLY, 0600);
    for (int i = 0; i < rounds; i++) CHECK(pwrite(file, "x", 1, 0) == 1);
    close(file);
    return unused;
}

__attribute__((noinline)) static void tiny(void) { __asm__ volatile(""); }

static void report(const char* kind) {
    printf("%s: flags %x, traps %x, rounding %x\n", kind, fetestexcept(FE_ALL_EXCEPT), fegetexcept(), fegetround());
}

static void use_mpi(void) {
#ifdef WITH_MPI
    for (int i = 0, one = 1, sum; i < rounds; i++) MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    report("collectives");
    for (int i = 0, found; i < rounds; i++) MPI_Iprobe(0, 0, MPI_COMM_WORLD, &found, MPI_STATUS_IGNORE);
    report("polls");
#endif
}

int main(int argc, char** argv) {
    report("start");
#ifdef WITH_MPI
    MPI_Init(&argc, &argv);
#endif
    feclearexcept(FE_ALL_EXCEPT);
    if (strcmp(argv[argc - 1], "trap") == 0) feenableexcept(FE_ALL_EXCEPT);
    if (strcmp(argv[argc - 1], "round") == 0) fesetround(FE_UPWARD);
    use_mpi();
    use_files(NULL);
    report("files");
    for (int i = 0; i < 100; i++) {
        void* volatile block = malloc(100000);
        free(block);
    }
    report("heap");
    static const double odd[] = {0.1, 1e308, 1e-320, __builtin_nans(""), INFINITY, 3};
    for (int i = 0; i < rounds; i++) {
        parscope_begin("region");
        parscope_add_flops(odd[i % 6]);
        parscope_add_flops(odd[i % 5]);
        parscope_end();
        parscope_progress("task", odd[i % 6], odd[i % 5]);
        tiny();
    }
    report("regions");
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, use_files, NULL) == 0 && pthread_join(thread, NULL) == 0);
    report("threads");
#ifdef WITH_MPI
    fedisableexcept(FE_ALL_EXCEPT);
    MPI_Finalize();
#endif
}
