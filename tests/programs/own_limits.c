// Lives within limits on memory. The first argument says which:
//   space, data   caps that at 512 MiB, by a direct system call, and allocates 500 MiB, as a forked child does too
//   lock          locks all its memory as a user without privileges, with 128 KiB to spare, and then 32 KiB more
//   too-large     tries the same with 64 KiB too little
//   size          prints its kibibytes of address space and its number of mappings
#define _GNU_SOURCE
#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include "check.h"

static long status_kib(const char* name) {
    char line[256];
    long kib = -1;
    FILE* file = fopen("/proc/self/status", "r");
    while (fgets(line, sizeof line, file) != NULL)
        if (strncmp(line, name, strlen(name)) == 0) kib = atol(line + strlen(name));
    fclose(file);
    return kib;
}

static void allocate_within(int resource) {
    const struct rlimit limit = {512 << 20, 512 << 20};
    int status = -1;
    CHECK(syscall(SYS_prlimit64, 0, resource, &limit, NULL) == 0);
    const pid_t child = fork();
    void* volatile block = malloc(500 << 20);
    CHECK(block != NULL);
    if (child == 0) _exit(0);
    CHECK(wait(&status) == child && status == 0);
}

static void lock_within(long limit_kib, int expected_error) {
    const struct rlimit limit = {limit_kib << 10, limit_kib << 10};
    CHECK(setrlimit(RLIMIT_MEMLOCK, &limit) == 0 && (geteuid() != 0 || seteuid(65534) == 0));
    errno = 0;
    CHECK(mlockall(MCL_CURRENT | MCL_FUTURE) == (expected_error == 0 ? 0 : -1) && errno == expected_error);
    const long locked = status_kib("VmLck:");
    CHECK(expected_error == 0 ? locked > limit_kib / 2 : locked == 0);
    CHECK(mmap(NULL, 32 << 10, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED);
    CHECK(status_kib("VmLck:") == (expected_error == 0 ? locked + 32 : 0));
}

int main(int argc, char** argv) {
    status_kib("VmSize:");  // which starts the heap
    if (strcmp(argv[1], "size") == 0) {
        int mappings = 0;
        FILE* file = fopen("/proc/self/maps", "r");
        for (int letter; (letter = getc(file)) != EOF;) mappings += letter == '\n';
        return printf("%ld %d\n", status_kib("VmSize:"), mappings) < 0;
    }
    if (strcmp(argv[1], "space") == 0) allocate_within(RLIMIT_AS);
    if (strcmp(argv[1], "data") == 0) allocate_within(RLIMIT_DATA);
    // The second argument is the size without parscope.
    if (strcmp(argv[1], "lock") == 0) lock_within(atol(argv[argc - 1]) + 128, 0);
    if (strcmp(argv[1], "too-large") == 0) lock_within(atol(argv[argc - 1]) - 64, ENOMEM);
    return puts("ok") < 0;
}
