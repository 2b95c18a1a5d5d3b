#include "report/export/otf2/operations.hpp"

#include <cmath>

namespace parscope::exporting::otf2 {
namespace {

OTF2_CollectiveOp operation_kind(const std::string& function, std::string_view operation) {
    // In the order of their numbers.
    constexpr std::array<std::string_view, 17> names = {"barrier",
                                                        "bcast",
                                                        "gather",
                                                        "gatherv",
                                                        "scatter",
                                                        "scatterv",
                                                        "allgather",
                                                        "allgatherv",
                                                        "alltoall",
                                                        "alltoallv",
                                                        "alltoallw",
                                                        "allreduce",
                                                        "reduce",
                                                        "reduce_scatter",
                                                        "scan",
                                                        "exscan",
                                                        "reduce_scatter_block"};
    static_assert(names.size() == OTF2_COLLECTIVE_OP_CREATE_HANDLE);
    if (function == "MPI_Win_fence") return OTF2_COLLECTIVE_OP_BARRIER;
    if (function == "MPI_Win_free") return OTF2_COLLECTIVE_OP_DESTROY_HANDLE;
    return static_cast<OTF2_CollectiveOp>(std::ranges::find(names, operation) - names.begin());
}

}  // namespace

Operations::Operations(const model::Code& code, const model::Process& process) : code_(code) {
    for (const model::Counter& counter : process.counters) {
        if (counter.cell.what != schema::Counted::sizes) continue;
        sites_[counter.cell.site].exact.sent += counter.sent_bytes;
        sites_[counter.cell.site].exact.received += counter.received_bytes;
    }
}

Operations::Site& Operations::at(SiteId site) {
    Site& found = sites_[site];
    if (!std::exchange(found.is_known, true)) {
        const auto traits = importing::traits_of(code_.sites[site].function);
        found.kind = operation_kind(code_.sites[site].function, traits.operation);
        found.flow = traits.flow;
    }
    return found;
}

Bytes Operations::split(SiteId number, const format::Part& part) {
    Site& site = at(number);
    if (has_root(number)) return part.needs == schema::Needs::nobody ? Bytes{part.bytes, 0} : Bytes{0, part.bytes};
    const auto all = static_cast<long double>(site.exact.sent) + static_cast<long double>(site.exact.received);
    const long double share = all > 0 ? static_cast<long double>(site.exact.sent) / all : 0.5;
    const auto due = static_cast<uint64_t>(
        std::roundl(share * static_cast<long double>(site.so_far.sent + site.so_far.received + part.bytes)));
    const uint64_t sent = std::min(due - std::min(due, site.so_far.sent), part.bytes);
    site.so_far = {site.so_far.sent + sent, site.so_far.received + part.bytes - sent};
    return {sent, part.bytes - sent};
}

}  // namespace parscope::exporting::otf2
