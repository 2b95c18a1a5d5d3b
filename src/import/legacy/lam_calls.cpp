#include "import/legacy/lam_calls.hpp"

#include <algorithm>
#include <array>

namespace parscope::importing {

const LamFunction& lam_function(int32_t number) {
    using enum LamFunction::Kind;
    static constexpr auto functions = std::to_array<LamFunction>({
        {6, "MPI_Allgather", collects},
        {7, "MPI_Allgatherv", collects},
        {8, "MPI_Allreduce", collects},
        {9, "MPI_Alltoall", collects},
        {10, "MPI_Alltoallv", collects},
        {14, "MPI_Barrier", collects},
        {15, "MPI_Bcast", collects},
        {16, "MPI_Bsend", sends},
        {20, "MPI_Cart_create", makes_communicator},
        {26, "MPI_Cart_sub", makes_communicator},
        {28, "MPI_Comm_create", makes_communicator},
        {29, "MPI_Comm_dup", makes_communicator},
        {36, "MPI_Comm_split", makes_communicator},
        {45, "MPI_Finalize"},
        {46, "MPI_Gather", collects},
        {47, "MPI_Gatherv", collects},
        {51, "MPI_Graph_create", makes_communicator},
        {69, "MPI_Ibsend", posts_send},
        {70, "MPI_Intercomm_create", joins_communicators},
        {71, "MPI_Intercomm_merge", joins_communicators},
        {73, "MPI_Iprobe"},
        {74, "MPI_Irecv", posts_receive},
        {75, "MPI_Irsend", posts_send},
        {76, "MPI_Isend", posts_send},
        {77, "MPI_Issend", posts_send},
        {84, "MPI_Probe", probes},
        {85, "MPI_Recv"},
        {86, "MPI_Reduce", collects},
        {87, "MPI_Reduce_scatter", collects},
        {90, "MPI_Rsend", sends},
        {92, "MPI_Scan", collects},
        {93, "MPI_Scatter", collects},
        {94, "MPI_Scatterv", collects},
        {95, "MPI_Send", sends},
        {96, "MPI_Sendrecv"},
        {97, "MPI_Sendrecv_replace"},
        {99, "MPI_Ssend", sends},
        {101, "MPI_Start", starts_all},
        {102, "MPI_Startall", starts_all},
        {106, "MPI_Test"},
        {107, "MPI_Testall"},
        {108, "MPI_Testany"},
        {110, "MPI_Testsome"},
        {123, "MPI_Wait"},
        {124, "MPI_Waitall"},
        {125, "MPI_Waitany"},
        {126, "MPI_Waitsome"},
        {159, "MPI_Alltoallw", collects},
        {163, "MPI_Comm_connect", joins_communicators},
        {166, "MPI_Comm_disconnect"},
        {172, "MPI_Comm_join", joins_communicators},
        {176, "MPI_Comm_spawn", joins_communicators},
        {177, "MPI_Comm_spawn_multiple", joins_communicators},
        {178, "MPI_Exscan", collects},
        {301, "MPI_Comm_accept", joins_communicators},
    });
    static constexpr LamFunction unknown;
    const auto found = std::ranges::lower_bound(functions, number, {}, &LamFunction::number);
    return found != functions.end() && found->number == number ? *found : unknown;
}

std::optional<Bytes> collective_bytes(std::string_view function, uint64_t block, int32_t members, int32_t own_rank,
                                      bool is_root) {
    if (members <= 1) return Bytes();
    const uint64_t others = block * (members - 1);
    if (function == "MPI_Bcast" || function == "MPI_Scatter") return is_root ? Bytes{others, 0} : Bytes{0, block};
    if (function == "MPI_Gather") return is_root ? Bytes{0, others} : Bytes{block, 0};
    if (function == "MPI_Reduce") return is_root ? Bytes{0, block} : Bytes{block, 0};
    if (function == "MPI_Allreduce") return Bytes{block, block};
    if (function == "MPI_Allgather" || function == "MPI_Alltoall") return Bytes{others, others};
    if (function == "MPI_Scan" || function == "MPI_Exscan")
        return Bytes{own_rank + 1 < members ? block : 0, own_rank > 0 ? block : 0};
    return {};
}

}  // namespace parscope::importing
