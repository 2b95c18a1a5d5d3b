// A just-in-time compiler in miniature. It runs `first` for 0.3 s of CPU time, frees it, and runs `second`
// at the same address for 0.1 s. The argument says how it makes their names known:
//
//   registered   by GDB's JIT interface, without an unwind table      late     in a perf map as it ends, only `second`
//   mapped       in a perf map, as they are made                      foreign  in a perf map that is another user's
//   silent       not at all
//
// With a second argument, `first` calls a function that waits for the input to end.
#include <elf.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>
#include <unistd.h>

struct entry {
    struct entry *next, *previous;
    void* object;
    uint64_t size;
};
struct {
    uint32_t version, action;
    struct entry *changed, *first;
} volatile __jit_debug_descriptor = {1, 0, NULL, NULL};

// Each counts its first argument down to 0, and calls its second.
#ifdef __aarch64__
#define MACHINE EM_AARCH64
#define BODY 0xf1000400, 0x54ffffe1, 0xd63f0020
static const uint32_t with_frame_pointer[] = {0xa9bf7bfd, 0x910003fd, BODY, 0xa8c17bfd, 0xd65f03c0};
static const uint32_t without[] = {0xd100c3ff, 0xa9017bfd, 0xaa1f03fd, BODY, 0xa9417bfd, 0x9100c3ff, 0xd65f03c0};
#else
#define MACHINE EM_X86_64
#define BODY "\x48\xff\xcf\x75\xfb\xff\xd6"
static const char with_frame_pointer[] = "\x55\x48\x89\xe5" BODY "\x90\x5d\xc3";
static const char without[] = "\x55\x53\x48\x83\xec\x18\x48\x31\xed" BODY "\x90\x48\x83\xc4\x18\x5b\x5d\xc3";
#endif

static struct object {
    Elf64_Ehdr header;
    Elf64_Shdr sections[4];
    Elf64_Sym symbols[2];
    char names[32];
} object;

static void register_code(const char* name, void* code, size_t size) {
    static struct entry entry = {NULL, NULL, &object, sizeof object};
    object = (struct object){
        {ELFMAG "\2\1\1", ET_REL, MACHINE, 1, .e_shoff = offsetof(struct object, sections),
         .e_ehsize = sizeof(Elf64_Ehdr), .e_shentsize = sizeof(Elf64_Shdr), .e_shnum = 4, .e_shstrndx = 3},
        {{0},
         {0, SHT_NOBITS, SHF_ALLOC | SHF_EXECINSTR, (uintptr_t)code, 0, size},
         {1, SHT_SYMTAB, 0, 0, offsetof(struct object, symbols), sizeof object.symbols, 3, 1, 8, sizeof(Elf64_Sym)},
         {0, SHT_STRTAB, 0, 0, offsetof(struct object, names), sizeof object.names}},
        {{0}, {9, ELF64_ST_INFO(STB_GLOBAL, STT_FUNC), 0, 1, 0, size}},
        "\0.symtab"};
    strcpy(object.names + 9, name);
    __jit_debug_descriptor.changed = __jit_debug_descriptor.first = &entry;
    __jit_debug_descriptor.action = 1;
}

static void add_to_map(const char* name, void* code, size_t size, int is_foreign) {
    char path[64];
    sprintf(path, "/tmp/perf-%d.map", getpid());
    FILE* map = fopen(path, "a");
    fprintf(map, "not a line\n%lx %zx %s\n", (unsigned long)code, size, name);
    if (is_foreign && fchown(fileno(map), 65534, -1) != 0) _exit(1);
    fclose(map);
}

static void nothing(void) {}

static void wait_for_input(void) {
    puts("waiting");
    fflush(stdout);
    while (getchar() != EOF) continue;
}

__attribute__((noinline)) static void run_for(double seconds, void* code, void (*callee)(void)) {
    const clock_t end = clock() + seconds * CLOCKS_PER_SEC;
    while (clock() < end) ((void (*)(long, void (*)(void)))code)(1000000, callee);
}

int main(int count, char** arguments) {
    const char* way = arguments[1];
    const int registers = strcmp(way, "registered") == 0;
    const size_t size = registers ? sizeof without : sizeof with_frame_pointer;
    void* code = mmap((void*)0x200000000, 4096, PROT_READ | PROT_WRITE | PROT_EXEC,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    memcpy(code, registers ? without : with_frame_pointer, size);
    __builtin___clear_cache(code, (char*)code + size);
    for (int i = 0; i < 2; i++) {
        const char* name = i == 0 ? "first" : "second";
        if (registers) register_code(name, code, size);
        if (strcmp(way, "mapped") == 0 || strcmp(way, "foreign") == 0) add_to_map(name, code, size, *way == 'f');
        if (count > 2) ((void (*)(long, void (*)(void)))code)(1, wait_for_input);
        if (count > 2) return 0;
        run_for(i == 0 ? 0.3 : 0.1, code, nothing);
    }
    if (strcmp(way, "late") == 0) add_to_map("second", code, size, 0);
    return 0;
}
