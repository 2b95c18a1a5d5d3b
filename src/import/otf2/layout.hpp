// An archive's locations as processes and threads, and its communicators as ranks of MPI_COMM_WORLD.
#pragma once

#include "import/builder/builder.hpp"
#include "import/otf2/records.hpp"

namespace parscope::importing::otf2 {

struct TracedProcess {
    std::optional<Rank> rank;
    std::string node;                         // empty if unknown
    std::vector<OTF2_LocationRef> locations;  // the main thread first
};

// The ranks in order, and then the others. A process without events is left out.
std::vector<TracedProcess> processes_of(const Archive& archive);

// As one rank sees them.
class Communicators {
public:
    Communicators(const Archive& archive, Rank rank) : archive_(archive), rank_(rank) {}

    // Nothing if the peer is no rank, as MPI_PROC_NULL is not.
    std::optional<Message> message(const Record& record);
    Collective collective(const Record& record);

private:
    struct View {
        uint64_t identity = 0;
        const Definitions::Group* own = nullptr;  // null if it is not defined, or does not hold this rank
        const Definitions::Group* peers = nullptr;
        Rank own_rank = 0;
    };

    const View& view_of(OTF2_CommRef id);
    std::optional<Rank> world_rank(const View& view, uint32_t peer) const;

    const Archive& archive_;
    Rank rank_;
    std::unordered_map<OTF2_CommRef, View> views_;
};

}  // namespace parscope::importing::otf2
