// Adds up one collector's Updates.
#pragma once

#include <span>

#include "store/model/metric_reader.hpp"

namespace parscope::model {

class SegmentReader {
public:
    // With a `period`, histories keep only one snapshot in each, and none outside the range.
    SegmentReader(Run& run, const format::Update& first, Range range, std::optional<Nanoseconds> period);

    void add(const format::Update& update, std::span<const format::StoredFrame> owned);

    // Converts all times to the run's.
    void finish();

private:
    struct Tally {
        Process* process = nullptr;
        MetricReader metrics;
        std::map<uint32_t, Nanoseconds> in_mpi;  // by thread
        std::map<uint32_t, format::Thread> threads_before;
        std::vector<Counter> in_progress_before;
        std::vector<Counter> in_progress;
        Nanoseconds user_before = 0;
        Nanoseconds system_before = 0;
    };

    void keep_or_drop_last(const format::Update& next, Nanoseconds age, bool is_before_range);
    void add_code(const format::Update& update);
    void add_decoded(format::DecodedFunction function);
    void add_record_types(const format::Update& update);
    void add_facts(Tally& tally, const format::ProcessUpdate& update) const;
    void add_counts(Tally& tally, const format::ProcessUpdate& update, Nanoseconds time);
    void begin_range(Tally& tally) const;
    void finish(Tally& tally) const;
    bool counts_as_mpi(SiteId site) const;

    Run& run_;
    Segment& segment_;
    Range asked_;
    bool is_past_range_ = false;
    std::pair<Nanoseconds, Nanoseconds> first_anchor_;
    std::pair<Nanoseconds, Nanoseconds> last_anchor_;

    std::optional<Nanoseconds> period_;
    int64_t last_period_ = INT64_MIN;  // the number of the last snapshot's
    bool keeps_last_ = true;
    Nanoseconds kept_until_ = never;  // what a history has after this gives way to the next snapshot

    std::vector<uint32_t> binaries_{0};
    std::vector<LocationId> locations_{0};
    std::vector<std::string> strings_{""};
    std::vector<const StoredType*> record_types_;
    MetricReader metrics_;
    std::map<uint32_t, Tally> tallies_;
};

}  // namespace parscope::model
