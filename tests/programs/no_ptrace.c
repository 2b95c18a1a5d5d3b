// Preloaded, it refuses ptrace as Yama would.
#include <errno.h>

long ptrace(int request, ...) {
    errno = EPERM;
    return -1;
}
