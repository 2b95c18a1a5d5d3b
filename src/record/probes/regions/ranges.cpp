#include "record/probes/regions/ranges.hpp"

#include "record/probes/regions/known.hpp"
#include "record/probes/regions/stack.hpp"

namespace parscope::regions {
namespace {

struct Range {
    runtime::Series<schema::Region> series;
    Ticks start;

    bool is_spent() const { return start == 0; }
};

constinit Known<runtime::Series<schema::Region>, 2000> range_series;
constinit Known<Range, 1U << 20> ranges;

// With several open, `since` is the mean of their starts.
void count_open(RegionMetrics& metrics, Ticks start, int change) {
    const int64_t open = (metrics.since == 0 ? 0 : metrics.also_open + 1) + change;
    const Ticks mean = metrics.since == 0 ? start : metrics.since;
    metrics.since = open == 0 ? Ticks(0) : mean + change * static_cast<int64_t>(start - mean) / open;
    metrics.also_open = std::max<int64_t>(open - 1, 0);
}

}  // namespace

bool start_range(uint64_t id, const Naming& naming) {
    Range range{};
    range_series.with(hash_of(naming.name), [&](runtime::Series<schema::Region>& series) {
        if (series.id == 0) series = add_region(naming, channel::whole_process, 0, false);
        range = {series, runtime::ticks()};
        series->calls++;
        count_open(*series.metrics, range.start, 1);
    });
    if (range.series.id != 0 && ranges.with(id, [&](Range& open) { open = range; })) return true;
    runtime::count_loss(schema::Loss::regions_not_timed);
    return false;
}

bool end_range(Tree& tree, uint64_t id) {
    Range range{};
    ranges.with(id, [&](Range& open) { std::swap(open, range); });
    if (range.is_spent()) return false;
    const Ticks now = std::max(runtime::ticks(), range.start);
    {
        const runtime::Locked locked(range_series.lock());
        RegionMetrics& metrics = *range.series.metrics;
        count_open(metrics, range.start, -1);
        metrics.time += now - range.start;
        add_call(metrics, now - range.start);
    }
    tree.thread->spans.add(range.series.id, schema::Region::Span::region, range.start, now);
    return true;
}

void forget_ranges() {
    range_series.forget();
    ranges.forget();
}

}  // namespace parscope::regions
