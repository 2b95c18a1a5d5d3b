// Adds up the changes to the series of one process or node.
#pragma once

#include "store/model/run.hpp"

namespace parscope::model {

class MetricReader {
public:
    // `types` and `locations` are by the node's numbers. The snapshot covers `between`, in the node's time.
    // In a history it is joined with the earlier ones since `kept_until`.
    void add(const format::Ledger& update, std::span<const StoredType* const> types,
             std::span<const LocationId> locations, Range between, Nanoseconds kept_until);

    // What has been added so far lies before the range.
    void begin_range();

    // `execs` is how often the process has begun another program.
    void finish(MetricStore& store, const Segment& segment, uint32_t execs = 0);

private:
    // Metrics as the run stores them.
    using Words = std::vector<uint64_t>;
    struct Snapshot {
        Range between;
        Words words;
    };
    struct Tally {
        const StoredType* type = nullptr;
        format::Entry described;
        Words words;
        Words before;  // empty if all were 0
        std::vector<Snapshot> snapshots;
    };

    static std::unique_ptr<Series> make_row(Tally& tally, const Segment& segment);

    std::vector<Tally> tallies_;
};

}  // namespace parscope::model
