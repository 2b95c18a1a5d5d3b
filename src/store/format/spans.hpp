// A block of one thread's spans: the message Spans of run.proto.
#pragma once

#include <array>

#include "schema/record.hpp"
#include "store/format/columns.hpp"
#include "store/format/messages.hpp"

namespace parscope::format {

struct Span {
    uint32_t series = 0;
    uint32_t kind = 0;  // a place in its record type's `Span`
    Nanoseconds start = 0;
    Nanoseconds end = 0;
    uint64_t value = 0;
};

class SpanWriter {
public:
    void add(const Span& span);

    const Block& block() const { return block_; }
    std::string content() const { return join_columns(columns_); }
    void clear() { *this = {}; }

private:
    Block block_;
    std::array<ColumnWriter, 4> columns_;
    Nanoseconds previous_end_ = 0;
};

std::vector<Span> read_spans(std::string_view content);

}  // namespace parscope::format
