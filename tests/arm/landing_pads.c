// Is linked into each test program, and has the CPU enforce BTI in parscope's library while `main` runs. The loader
// does so only for a library whose start-up code has landing pads too, and Debian 12's has none.
#define _GNU_SOURCE
#include <link.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>

static int protect(struct dl_phdr_info* object, size_t size, void* more) {
    (void)size;
    if (strstr(object->dlpi_name, "/libparscope.so") == NULL) return 0;
    for (int i = 0; i < object->dlpi_phnum; i++) {
        const Elf64_Phdr* code = &object->dlpi_phdr[i];
        if (code->p_type != PT_LOAD || (code->p_flags & PF_X) == 0) continue;
        const uintptr_t start = object->dlpi_addr + code->p_vaddr;
        const uintptr_t page = start & -getauxval(AT_PAGESZ);
        if (mprotect((void*)page, start + code->p_memsz - page, PROT_READ | PROT_EXEC | *(int*)more) != 0) abort();
    }
    return 1;
}

__attribute__((constructor)) static void enforce(void) { dl_iterate_phdr(protect, &(int){PROT_BTI}); }
__attribute__((destructor)) static void relent(void) { dl_iterate_phdr(protect, &(int){0}); }
