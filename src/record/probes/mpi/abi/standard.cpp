// The standard ABI of MPI 5.
#include "record/probes/mpi/abi/abi.hpp"

namespace parscope::mpi {

bool recognise_standard_abi(Symbols symbols, Abi& abi) {
    // A library of MPI 5 with another ABI has this function too, and answers -1. It may be called before MPI_Init.
    const auto get_version = reinterpret_cast<int (*)(int*, int*)>(symbols["PMPI_Abi_get_version"]);
    int major = -1;
    int minor = -1;
    if (get_version == nullptr || get_version(&major, &minor) != 0 || major != 1) return false;
    abi = {.name = "standard",
           .handle_mask = UINTPTR_MAX,
           .handle_size = 8,
           .status_size = 32,
           .source_offset = 0,
           .status_layout = StatusLayout::opaque,
           .status_ignore = 0,
           .in_place = 1,
           .any_source = -1,
           .any_tag = -2,
           .proc_null = -3,
           .root = -4,
           .undefined = -32766,
           .thread_multiple = 4096,
           .error_in_status = 19,
           .error_pending = 18,
           .cart = 211,
           .graph = 212,
           .dist_graph = 213,
           .lock_exclusive = 301,
           .comm_world = 0x101,
           .comm_self = 0x102,
           .comm_null = 0x100,
           .request_null = 0x180,
           .byte = 0x247,
           .no_op = 0x3d};
    return true;
}

}  // namespace parscope::mpi
