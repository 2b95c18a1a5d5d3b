// After one parallel region the main thread sleeps, and the rest of its team has nothing to do.
#include <unistd.h>

int main(void) {
    _Atomic int threads = 0;
#pragma omp parallel num_threads(2)
    threads++;
    usleep(300000);
    return threads != 2;
}
