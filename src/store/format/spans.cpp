#include "store/format/spans.hpp"

#include <algorithm>

namespace parscope::format {
namespace span_column {
enum : size_t { entries, ends, durations, values };
}

void SpanWriter::add(const Span& span) {
    const Nanoseconds duration = std::max<Nanoseconds>(span.end - span.start, 0);
    columns_[span_column::entries].add(uint64_t{span.series} * schema::max_span_kinds +
                                       span.kind % schema::max_span_kinds);
    columns_[span_column::ends].add_signed(span.end - previous_end_);
    columns_[span_column::durations].add(duration);
    columns_[span_column::values].add(span.value);
    block_.first_ns = block_.count++ == 0 ? span.end - duration : std::min(block_.first_ns, span.end - duration);
    block_.last_ns = std::max(block_.last_ns, span.end);
    previous_end_ = span.end;
}

std::vector<Span> read_spans(std::string_view content) {
    std::array<ColumnReader, 4> columns;
    split_columns(content, columns);
    std::vector<Span> spans;
    uint64_t end = 0;
    while (!columns[span_column::entries].at_end()) {
        const uint64_t entry = columns[span_column::entries].next();
        end += columns[span_column::ends].next_signed();
        spans.push_back({.series = static_cast<uint32_t>(entry / schema::max_span_kinds),
                         .kind = static_cast<uint32_t>(entry % schema::max_span_kinds),
                         .start = static_cast<Nanoseconds>(end - columns[span_column::durations].next()),
                         .end = static_cast<Nanoseconds>(end),
                         .value = columns[span_column::values].next()});
    }
    return spans;
}

}  // namespace parscope::format
