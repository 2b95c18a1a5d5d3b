// Has a set-up, a solver with two kernels, and an output that formats and sleeps. Each rank prints their seconds.
#include <mpi.h>
#include <stdio.h>
#include <unistd.h>

static volatile double sink;

static inline __attribute__((always_inline)) void compute_for(double seconds) {
    for (const double end = MPI_Wtime() + seconds; MPI_Wtime() < end;)
        for (int i = 0; i < 20000; i++) sink += i;
}

__attribute__((noipa)) void set_up(void) { compute_for(0.4); }
__attribute__((noipa)) void smooth(void) { compute_for(0.01); }
__attribute__((noipa)) void relax(int rank) { compute_for(rank == 0 ? 0.03 : 0.01); }

__attribute__((noipa)) void solve(int rank) {
    smooth();
    relax(rank);
    MPI_Barrier(MPI_COMM_WORLD);
    sink++;
}

__attribute__((noipa)) void write_output(void) {
    char text[64];
    for (const double end = MPI_Wtime() + 0.02; MPI_Wtime() < end;)
        for (int i = 0; i < 200; i++) snprintf(text, sizeof text, "%.17g", sink + i);
    usleep(20000);
    sink++;
}

int main(int argc, char** argv) {
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    double start = MPI_Wtime();
    set_up();
    const double setting_up = MPI_Wtime() - start;
    double solving = 0;
    double writing = 0;
    for (int step = 0; step < 20; step++) {
        start = MPI_Wtime();
        solve(rank);
        const double solved = MPI_Wtime();
        write_output();
        solving += solved - start;
        writing += MPI_Wtime() - solved;
    }
    printf("%f %f %f\n", setting_up, solving, writing);
    MPI_Finalize();
}
