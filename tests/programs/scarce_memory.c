/* A library under which a process gets no more than $SCARCE_MEMORY bytes at once of the memory that it shares with
   parscope's collector, as on a node that does not overcommit. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stddef.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/syscall.h>

#define LOAD(field) BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, field))

__attribute__((constructor)) static void refuse_to_populate(void) {
    enum { populate_write = 23 };
    struct sock_filter rules[] = {LOAD(nr),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_madvise, 0, 5),
                                  LOAD(args[2]),
                                  BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, populate_write, 0, 3),
                                  LOAD(args[1]),
                                  BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, atoi(getenv("SCARCE_MEMORY")), 0, 1),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | ENOMEM),
                                  BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW)};
    const struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    int (*control)(int, ...) = dlsym(RTLD_NEXT, "prctl");
    if (control(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) != 0 || control(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) != 0)
        abort();
}
