// Compares parscope's description of an MPI's binary interface with that MPI's header and behaviour.
#include <dlfcn.h>
#include <mpi.h>

#include <cstddef>
#include <cstring>

#include "check.h"
#include "record/probes/mpi/abi/abi.hpp"

using parscope::mpi::Abi;

static int differences = 0;

static void compare(const char* field, uintptr_t described, uintptr_t real) {
    if (described == real) return;
    fprintf(stderr, "%s is %ld, not %ld\n", field, static_cast<long>(real), static_cast<long>(described));
    differences++;
}

#define SAME(field, value) compare(#field, abi.field, (uintptr_t)(value))

int main(int argc, char** argv) {
    const auto find = [](const void* /*library*/, const char* name) { return dlsym(RTLD_DEFAULT, name); };
    Abi abi{};
    for (const auto recognise : parscope::mpi::abi_modules)
        if (recognise({nullptr, find}, abi)) break;
    CHECK(abi.name != nullptr);
    MPI_Init(&argc, &argv);

    SAME(handle_size, sizeof(MPI_Comm));
    SAME(handle_size, sizeof(MPI_Request));
    SAME(handle_size, sizeof(MPI_Datatype));
    SAME(handle_size, sizeof(MPI_Message));
    SAME(handle_size, sizeof(MPI_Win));
    SAME(handle_mask, UINTPTR_MAX >> (64 - 8 * sizeof(MPI_Comm)));
    SAME(status_size, sizeof(MPI_Status));
    SAME(source_offset, offsetof(MPI_Status, MPI_SOURCE));
    SAME(source_offset, offsetof(MPI_Status, MPI_TAG) - sizeof(int));
    SAME(source_offset, offsetof(MPI_Status, MPI_ERROR) - 2 * sizeof(int));
    SAME(status_ignore, MPI_STATUS_IGNORE);
    SAME(status_ignore, MPI_STATUSES_IGNORE);
    SAME(in_place, MPI_IN_PLACE);
    SAME(any_source, MPI_ANY_SOURCE);
    SAME(any_tag, MPI_ANY_TAG);
    SAME(proc_null, MPI_PROC_NULL);
    SAME(root, MPI_ROOT);
    SAME(undefined, MPI_UNDEFINED);
    SAME(thread_multiple, MPI_THREAD_MULTIPLE);
    SAME(error_in_status, MPI_ERR_IN_STATUS);
    SAME(error_pending, MPI_ERR_PENDING);
    SAME(cart, MPI_CART);
    SAME(graph, MPI_GRAPH);
    SAME(dist_graph, MPI_DIST_GRAPH);
    SAME(lock_exclusive, MPI_LOCK_EXCLUSIVE);
    SAME(comm_world, MPI_COMM_WORLD);
    SAME(comm_self, MPI_COMM_SELF);
    SAME(comm_null, MPI_COMM_NULL);
    SAME(request_null, MPI_REQUEST_NULL);
    SAME(byte, MPI_BYTE);
    SAME(no_op, MPI_NO_OP);
    static_assert(sizeof(MPI_Status) <= parscope::mpi::max_status_size);
    static_assert(sizeof(MPI_Count) == sizeof(int64_t));

    MPI_Finalize();
    puts(abi.name);
    return differences;
}
