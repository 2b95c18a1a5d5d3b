// Open MPI's ABI, in which a predefined handle is the address of a variable.
#include "record/probes/mpi/abi/abi.hpp"

namespace parscope::mpi {

bool recognise_open_mpi(Symbols symbols, Abi& abi) {
    if (symbols["ompi_mpi_comm_world"] == nullptr) return false;
    const auto handle = [&](const char* name) { return reinterpret_cast<uintptr_t>(symbols[name]); };
    abi = {.name = "Open MPI",
           .handle_mask = UINTPTR_MAX,
           .handle_size = 8,
           .status_size = 24,
           .source_offset = 0,
           .status_layout = StatusLayout::open_mpi,
           .describes_exchanges = true,
           .status_ignore = 0,
           .in_place = 1,
           .any_source = -1,
           .any_tag = -1,
           .proc_null = -2,
           .root = -4,
           .undefined = -32766,
           .thread_multiple = 3,
           .error_in_status = 18,
           .error_pending = 19,
           .cart = 1,
           .graph = 2,
           .dist_graph = 3,
           .lock_exclusive = 1,
           .comm_world = handle("ompi_mpi_comm_world"),
           .comm_self = handle("ompi_mpi_comm_self"),
           .comm_null = handle("ompi_mpi_comm_null"),
           .request_null = handle("ompi_request_null"),
           .byte = handle("ompi_mpi_byte"),
           .no_op = handle("ompi_mpi_op_no_op")};
    return true;
}

}  // namespace parscope::mpi
