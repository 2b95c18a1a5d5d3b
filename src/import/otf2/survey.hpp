// A first pass over an archive that does not vouch for itself. EZTrace's lack the ends of most non-blocking messages,
// and each rank's clock starts when that rank leaves MPI_Init.
#pragma once

#include "import/otf2/layout.hpp"
#include "import/progress_bar.hpp"

namespace parscope::importing::otf2 {

class Survey {
public:
    // Without this, it trusts everything.
    void read(Archive& archive, std::span<const TracedProcess> processes, ProgressBar& progress);

    // Sides are joined by their order, which holds only where both ranks have recorded as many.
    bool is_matchable(Rank sender, Rank receiver, const Message& message) const;
    bool is_matchable(const Collective& operation) const;

    // What to add to a rank's times, so that no rank leaves a barrier before another has entered.
    Nanoseconds offset_of(Rank rank) const;

private:
    struct Stay {
        Nanoseconds entered = 0;
        Nanoseconds left = 0;
    };

    struct RankTally {
        std::map<uint64_t, uint64_t> operations;         // by communicator
        std::map<uint64_t, std::vector<Stay>> barriers;  // the first few operations that hold all ranks
    };

    using Channel = std::tuple<uint64_t, Rank, Rank, int32_t>;

    void read_location(Archive& archive, OTF2_LocationRef location, Rank rank, RankTally& tally, ProgressBar& progress);
    void add_rank(Rank rank, const RankTally& tally);

    std::map<Channel, int64_t> unreceived_;                   // only those that are not 0
    std::map<uint64_t, std::optional<uint64_t>> operations_;  // nothing where the ranks disagree
    std::optional<RankTally> first_;
    std::map<Rank, Nanoseconds> offsets_;
};

}  // namespace parscope::importing::otf2
