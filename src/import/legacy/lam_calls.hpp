// The MPI functions that LAM traces, by their numbers, and the bytes of its collective calls.
#pragma once

#include "import/builder/builder.hpp"

namespace parscope::importing {

struct LamFunction {
    enum Kind : uint8_t {
        other,
        sends,
        posts_send,
        posts_receive,
        starts_all,
        probes,
        collects,
        makes_communicator,  // collectively, among the members of the one that it is called on
        joins_communicators
    };

    int32_t number = 0;
    const char* name = "(unknown MPI function)";
    Kind kind = other;
};

const LamFunction& lam_function(int32_t number);

// What a collective call sends to and receives from other ranks, as the table `mpi` counts it. LAM records one `block`.
std::optional<Bytes> collective_bytes(std::string_view function, uint64_t block, int32_t members, int32_t own_rank,
                                      bool is_root);

}  // namespace parscope::importing
