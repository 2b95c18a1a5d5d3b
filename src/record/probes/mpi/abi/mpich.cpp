// MPICH's ABI, which Intel MPI, Cray MPICH and MVAPICH share.
#include "record/probes/mpi/abi/abi.hpp"

namespace parscope::mpi {

bool recognise_mpich(Symbols symbols, Abi& abi) {
    // `mpi.h` defines MPI_DUP_FN as this, so every library of the family exports it.
    if (symbols["MPIR_Dup_fn"] == nullptr) return false;
    abi = {.name = "MPICH",
           .handle_mask = UINT32_MAX,
           .handle_size = 4,
           .status_size = 20,
           .source_offset = 8,
           .status_layout = StatusLayout::mpich,
           .status_ignore = 1,
           .in_place = UINTPTR_MAX,
           .any_source = -2,
           .any_tag = -1,
           .proc_null = -1,
           .root = -3,
           .undefined = -32766,
           .thread_multiple = 3,
           .error_in_status = 17,
           .error_pending = 18,
           .cart = 2,
           .graph = 1,
           .dist_graph = 3,
           .lock_exclusive = 234,
           .comm_world = 0x44000000,
           .comm_self = 0x44000001,
           .comm_null = 0x04000000,
           .request_null = 0x2c000000,
           .byte = 0x4c00010d,
           .no_op = 0x5800000e};
    return true;
}

}  // namespace parscope::mpi
