// Adds up the changes to one ledger.
#pragma once

#include "store/model/run.hpp"

namespace parscope::model {

class LedgerReader {
public:
    // `forms` and `locations` are by the node's numbers. The reading covers `between`, in the node's time.
    void add(const format::Ledger& update, std::span<const format::Form* const> forms,
             std::span<const LocationId> locations, Range between);

    // What has been added so far lies before the range.
    void begin_range();

    // `execs` is how often the process has begun another program.
    Ledger finish(const Segment& segment, uint32_t execs = 0);

private:
    // Figures as the run stores them.
    using Words = std::vector<uint64_t>;
    struct Reading {
        Range between;
        Words words;
    };
    struct Tally {
        Entry entry;
        uint32_t program = 0;
        Words words;
        Words before;
        std::vector<Reading> readings;
    };

    std::vector<Tally> tallies_;
};

}  // namespace parscope::model
