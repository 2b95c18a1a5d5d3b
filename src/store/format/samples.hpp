// A block of one thread's samples: the message Samples of run.proto.
#pragma once

#include <array>

#include "store/format/columns.hpp"
#include "store/format/messages.hpp"

namespace parscope::format {

struct Sample {
    Nanoseconds time = 0;  // stored to the microsecond
    int64_t weight = 0;
    StackId stack = 0;
    SiteId site = 0;  // of the call in progress, or else of the last one
    bool in_call = false;
    bool is_whole = false;
};

class SampleWriter {
public:
    void add(const Sample& sample);

    const Block& block() const { return block_; }
    std::string content() const { return join_columns(columns_); }
    void clear() { *this = {}; }

private:
    Block block_;
    std::array<ColumnWriter, 4> columns_;
    int64_t weight_ = 0;
};

std::vector<Sample> read_samples(std::string_view content);

}  // namespace parscope::format
