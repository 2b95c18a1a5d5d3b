// No MPI. Like many libraries, it asks whether MPI is running if it finds the function to ask with.
#include <errno.h>

#include "check.h"

__attribute__((weak)) int MPI_Initialized(int* flag);

int main(void) {
    int running = MPI_Initialized != NULL;
    errno = EDOM;
    if (MPI_Initialized != NULL) CHECK(MPI_Initialized(&running) == 0);
    CHECK(!running && errno == EDOM);
    puts("ok");
    return 0;
}
