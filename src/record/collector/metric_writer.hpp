// The series of a process or a node, and how their metrics have changed since they were last put into the log.
#pragma once

#include <deque>
#include <map>
#include <span>

#include "record/collector/intern_tables.hpp"
#include "schema/record.hpp"

namespace parscope::collector {

// A series as it was last read. Its labels are members, and `->` gives its metrics.
template <class Record>
struct SeriesView : schema::Labels<Record> {
    const format::Entry* described;
    const schema::Stored<Record>* metrics;

    const schema::Stored<Record>* operator->() const { return metrics; }
};

template <class Record>
using OwnedLabels = typename Record::template Labels<std::string>;

class MetricWriter {
public:
    explicit MetricWriter(InternTables& intern_tables) : intern_tables_(intern_tables) {}

    // Returns its number.
    uint32_t add(const format::Entry& described);

    // Eight bytes for each metric. They stay where they are.
    std::span<std::byte> bytes_of(uint32_t number) { return series_[number - 1].metrics; }

    // The metrics of the collector's own series with these labels, made if need be.
    template <class Record>
    schema::Stored<Record>& series(OwnedLabels<Record> labels = {}, std::optional<uint32_t> thread = {}) {
        format::Entry described{.form = intern_tables_.record_type(schema::signature<Record>), .thread = thread};
        labels.for_each([&](auto, auto, std::string& label) { described.texts.push_back(std::move(label)); });
        return *reinterpret_cast<schema::Stored<Record>*>(own_metrics(described));
    }

    // Every series of one record type, a probe's too.
    template <class Record>
    std::vector<SeriesView<Record>> all() const {
        const uint32_t type = intern_tables_.known_record_type(schema::signature<Record>);
        std::vector<SeriesView<Record>> views;
        for (const Series& series : series_) {
            if (series.described.form != type) continue;
            views.push_back(
                {{}, &series.described, reinterpret_cast<const schema::Stored<Record>*>(series.metrics.data())});
            views.back().for_each(
                [at = series.described.texts.begin()](auto, auto, auto& label) mutable { label = *at++; });
        }
        return views;
    }

    void copy_to(format::Ledger& update) const;
    void commit();

private:
    struct Series {
        format::Entry described;  // with every label of its record type
        std::vector<std::byte> metrics;
        std::vector<std::byte> committed;
    };

    std::byte* own_metrics(const format::Entry& described);

    InternTables& intern_tables_;
    std::deque<Series> series_;
    size_t committed_series_ = 0;
    std::map<std::tuple<uint32_t, std::optional<uint32_t>, std::vector<std::string>>, uint32_t> own_;
};

}  // namespace parscope::collector
