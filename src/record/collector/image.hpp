// One program that a process has run, as its shared memory describes it. `exec` begins another.
#pragma once

#include <deque>

#include "record/collector/blocks.hpp"
#include "record/collector/counters.hpp"
#include "record/collector/generated_code.hpp"
#include "record/collector/intern_tables.hpp"
#include "record/collector/mapping.hpp"
#include "record/collector/metric_writer.hpp"
#include "record/collector/node_clock.hpp"

namespace parscope::collector {

class Image {
public:
    // Its threads other than the main one are numbered from `earlier_threads` + 1.
    Image(std::unique_ptr<Mapping> mapping, const format::Process& process, uint32_t earlier_threads,
          const NodeClock& clock, InternTables& intern_tables, MetricWriter& metrics);

    const Mapping& mapping() const { return *mapping_; }
    channel::Header& header() const { return mapping_->header(); }
    Nanoseconds time(Ticks ticks) const { return ticks == 0 ? Nanoseconds(0) : clock_.time(source_, ticks); }

    // The share of it that is yet to be drained.
    double fullest_ring() const;

    // Empties the rings.
    void drain(Blocks& blocks);

    // After the last `drain`.
    void finish_naming() { generated_.name_awaited(true); }

    // Copies its series' metrics to the writer.
    void read_metrics();

    // Adds what the counters have gained, and returns the calls that they do not count yet.
    std::vector<format::Now> read_counters(CounterTable& table, Nanoseconds now);

    std::vector<format::Thread> threads() const;

private:
    struct Counter {
        channel::RecordId record;
        std::optional<uint32_t> number;
        CounterTable::Values seen{};
    };
    struct Series {
        uint32_t number;
        std::span<const schema::FigureKind> kinds;
        uint64_t* metrics;
    };
    struct Lane {
        channel::Lane* shared;
        std::vector<format::Part> parts;  // of an event that is still to come
    };

    void read_records();
    bool read_record(channel::RecordId id);
    void read_series(channel::RecordId id);
    void drain_log(Lane& lane, Blocks& blocks);
    void drain_samples(Lane& lane, Blocks& blocks);
    void drain_spans(Lane& lane, Blocks& blocks);
    void add_growth(CounterTable& table);
    std::vector<format::Now> calls_in_progress(Nanoseconds now) const;

    // Generated code is named as it was at `time`.
    LocationId location_of(channel::CodeAddress address, Ticks time = Ticks(INT64_MAX));
    LocationId named_location_of(channel::CodeAddress address);
    SiteId site_of(channel::RecordId id) const { return id < sites_.size() ? sites_[id] : SiteId(0); }
    uint32_t series_of(channel::RecordId id) const { return id < series_numbers_.size() ? series_numbers_[id] : 0; }
    uint32_t thread_of(uint16_t number) const { return number == 0 ? 0 : number + earlier_threads_; }

    std::unique_ptr<Mapping> mapping_;
    int pid_;
    uint32_t program_;
    uint32_t earlier_threads_;
    const NodeClock& clock_;
    clock::Source source_;
    InternTables& intern_tables_;
    MetricWriter& metrics_;
    GeneratedCode generated_{*mapping_, pid_, intern_tables_};

    channel::RecordId next_record_ = 1;
    std::vector<channel::RecordId> unfinished_;
    std::unordered_map<uint32_t, uint32_t> binaries_;  // by module
    std::unordered_map<channel::CodeAddress, LocationId> named_locations_;
    std::vector<SiteId> sites_;             // by record
    std::vector<uint32_t> series_numbers_;  // likewise
    std::vector<Series> series_;
    std::vector<Counter> counters_;
    std::vector<channel::RecordId> threads_;
    std::deque<Lane> lanes_;  // more may be found while one is drained
};

}  // namespace parscope::collector
