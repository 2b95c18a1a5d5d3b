// Prints the environment as each part of a process sees it. As a library, its constructor does so.
#include <elf.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

extern char** environ;
extern void* __libc_stack_end;  // the program gets a copy, which the loader fills in late

__attribute__((constructor)) static void show(void) {
    for (char** entry = environ; *entry != NULL; entry++) printf("%s\n", *entry);
    printf("%d\n", getenv("PARSCOPE_RUN") != NULL);
    fflush(stdout);
}

int main(int argc, char** argv) {
    char** entry = argv + argc + 1;
    while (*entry != NULL) printf("%s\n", *entry++);
    for (const Elf64_auxv_t* pair = (Elf64_auxv_t*)(entry + 1); pair->a_type != AT_NULL; pair++)
        if (pair->a_type == AT_PAGESZ) printf("%lu\n", pair->a_un.a_val);
    return __libc_stack_end == NULL;
}
