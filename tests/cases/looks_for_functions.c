/* Asks the loader about functions that exist and some that do not, in every way that it has, and prints the answers.
 * With WITH_MPI it also calls MPI_Allreduce, by the newest name that it finds, and MPI_Barrier by three pointers. */
#define _GNU_SOURCE
#include <dlfcn.h>
#include <execinfo.h>
#include <string.h>

#include "check.h"

#ifdef WITH_MPI
#include <mpi.h>
#else
__attribute__((weak)) int MPI_Initialized(int*), PMPI_Init(int*, char***);
#endif
__attribute__((weak)) int MPIX_Query_ze_support(void), nvtxRangePushA(const char*), MPE_Log_event(int, int, char*);

static void look_up(const char* name) {
    void* found = dlsym(RTLD_DEFAULT, name);
    const char* error = dlerror();
    Dl_info info = {.dli_fname = "/", .dli_sname = ""};
    if (found != NULL) CHECK(dladdr(found, &info) != 0 && info.dli_saddr == found);
    printf("%s: %s %s in %s\n", name, error != NULL ? "absent" : "found", info.dli_sname, strrchr(info.dli_fname, '/'));
    CHECK(dlsym(RTLD_NEXT, name) == found && dlsym(dlopen(NULL, RTLD_LAZY), name) == found);
}

#ifdef WITH_MPI
/* Prints the frames of MPI's interface that have names, without their addresses. */
static int print_callers(MPI_Comm communicator, int key, void* value, void* state) {
    void* frames[32];
    const int count = backtrace(frames, 32);
    char** lines = backtrace_symbols(frames, count);
    for (int i = 0; i < count; i++)
        if (strstr(lines[i], "MPI_Comm_") != NULL) printf("%.*s\n", (int)strcspn(lines[i], ")"), lines[i]);
    free(lines);
    return MPI_SUCCESS;
}

static void use_mpi(void) {
    int (*large)(const void*, void*, MPI_Count, MPI_Datatype, MPI_Op, MPI_Comm) =
        dlsym(RTLD_DEFAULT, "MPI_Allreduce_c");
    int one = 1, sum = 0, key;
    Dl_info library;
    MPI_Init(NULL, NULL);
    if (large != NULL) large(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    if (large == NULL) MPI_Allreduce(&one, &sum, 1, MPI_INT, MPI_SUM, MPI_COMM_WORLD);
    printf("sum %d\n", sum);

    int (*volatile linked)(MPI_Comm) = MPI_Barrier;
    CHECK(dladdr(linked, &library) != 0);
    void* handle = dlopen(library.dli_fname, RTLD_LAZY | RTLD_NOLOAD);
    int (*by_handle)(MPI_Comm) = dlsym(handle, "MPI_Barrier");
    int (*profiling)(MPI_Comm) = dlsym(handle, "PMPI_Barrier");
    CHECK(by_handle == linked);
    CHECK(linked(MPI_COMM_WORLD) == 0 && by_handle(MPI_COMM_WORLD) == 0 && profiling(MPI_COMM_WORLD) == 0);

    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, print_callers, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
    MPI_Comm_delete_attr(MPI_COMM_WORLD, key);
    MPI_Finalize();
}
#endif

int main(void) {
    const char* names[] = {"MPI_Get_version", "MPI_Abi_get_version", "PMPI_Send",      "MPI_Allreduce_c",
                           "MPI_Aint_add",    "nvtxRangePop",        "mpe_log_event_", "dgemm_"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) look_up(names[i]);
    printf("weak: %d %d %d\n", MPIX_Query_ze_support != NULL, nvtxRangePushA != NULL, MPE_Log_event != NULL);
#ifdef WITH_MPI
    use_mpi();
#else
    printf("weak: %d %d\n", MPI_Initialized != NULL, PMPI_Init != NULL);
#endif
    return 0;
}
