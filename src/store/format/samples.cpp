#include "store/format/samples.hpp"

namespace parscope::format {
namespace {

enum Column : size_t { times, weights, stacks, sites };
constexpr int64_t time_unit = 1000;  // no `Nanoseconds`, which would make the product with a damaged time signed

}  // namespace

void SampleWriter::add(const Sample& sample) {
    columns_[times].add_signed(sample.time / time_unit - block_.last_ns / time_unit);
    columns_[weights].add_signed(sample.weight - weight_);
    columns_[stacks].add(sample.stack);
    columns_[sites].add(uint64_t{sample.site} * 4 + (sample.is_whole ? 2 : 0) + (sample.in_call ? 1 : 0));
    if (block_.count++ == 0) block_.first_ns = sample.time;
    block_.last_ns = sample.time;
    weight_ = sample.weight;
}

std::vector<Sample> read_samples(std::string_view content) {
    std::array<ColumnReader, 4> columns;
    split_columns(content, columns);
    std::vector<Sample> samples;
    uint64_t time = 0;
    uint64_t weight = 0;
    while (!columns[times].at_end()) {
        time += columns[times].next_signed();
        weight += columns[weights].next_signed();
        const uint64_t site = columns[sites].next();
        samples.push_back({.time = static_cast<Nanoseconds>(time * time_unit),
                           .weight = static_cast<int64_t>(weight),
                           .stack = StackId(columns[stacks].next()),
                           .site = SiteId(site / 4),
                           .in_call = (site & 1) != 0,
                           .is_whole = (site & 2) != 0});
    }
    return samples;
}

}  // namespace parscope::format
