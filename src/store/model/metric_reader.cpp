#include "store/model/metric_reader.hpp"

#include <cmath>

#include "store/format/columns.hpp"

namespace parscope::model {
namespace {

// The sums are bounded, so that those of a damaged run can be added without overflow.
std::optional<int64_t> metric_between(schema::FigureKind kind, uint64_t earlier, uint64_t later,
                                      const Segment& segment) {
    constexpr int64_t max_sum = int64_t{1} << 56;
    const auto finite = [](uint64_t word) {
        return std::isfinite(std::bit_cast<double>(word)) ? std::bit_cast<double>(word) : 0;
    };
    switch (kind) {
        using enum schema::FigureKind;
        case count:
        case duration: return std::clamp<int64_t>(static_cast<int64_t>(later - earlier), 0, max_sum);
        case length: return std::clamp(static_cast<int64_t>(later), -max_sum, max_sum);
        case amount: return std::bit_cast<int64_t>(finite(later) - finite(earlier));
        case real: return std::bit_cast<int64_t>(finite(later));
        case moment: return later == 0 ? std::nullopt : std::optional<int64_t>(segment.time(Nanoseconds(later)));
        default: return static_cast<int64_t>(later);
    }
}

std::vector<std::optional<int64_t>> metrics_between(const StoredType& type, std::span<const uint64_t> earlier,
                                                    std::span<const uint64_t> later, const Segment& segment) {
    std::vector<std::optional<int64_t>> metrics(later.empty() ? 0 : type.metric_places.size());
    for (size_t i = 0; i < metrics.size(); i++)
        if (const size_t place = type.metric_places[i]; place < later.size())
            metrics[i] =
                metric_between(type.form.kinds[place], earlier.empty() ? 0 : earlier[place], later[place], segment);
    return metrics;
}

}  // namespace

void MetricReader::add(const format::Ledger& update, std::span<const StoredType* const> types,
                       std::span<const LocationId> locations, Range between, Nanoseconds kept_until) {
    for (const format::Entry& described : update.entries) {
        const StoredType* type = types[described.form < types.size() ? described.form : 0];
        tallies_.push_back({type, described, Words(type->form.kinds.size())});
        tallies_.back().described.location =
            described.location < locations.size() ? locations[described.location] : LocationId(0);
    }
    for (std::span changes(update.changes); !changes.empty() && changes.front() - 1 < tallies_.size();) {
        Tally& tally = tallies_[changes.front() - 1];
        if (changes.size() <= tally.words.size()) break;
        for (size_t i = 0; i < tally.words.size(); i++)
            tally.words[i] += static_cast<uint64_t>(format::signed_number(changes[i + 1]));
        if (tally.type->form.keeps_history) {
            if (tally.snapshots.empty() || tally.snapshots.back().between.to <= kept_until)
                tally.snapshots.push_back({between});
            tally.snapshots.back().between.to = between.to;
            tally.snapshots.back().words = tally.words;
        }
        changes = changes.subspan(tally.words.size() + 1);
    }
}

void MetricReader::begin_range() {
    for (Tally& tally : tallies_) {
        if (std::ranges::count(tally.words, 0) != std::ssize(tally.words) || !tally.before.empty())
            tally.before = tally.words;
        tally.snapshots.clear();
    }
}

std::unique_ptr<Series> MetricReader::make_row(Tally& tally, const Segment& segment) {
    const StoredType& type = *tally.type;
    if (type.declared == nullptr) return std::make_unique<Series>();
    std::vector<std::string>& texts = tally.described.texts;
    texts.resize(type.form.texts.size());
    std::vector<std::string> labels;
    labels.reserve(type.label_places.size());
    for (const size_t place : type.label_places) labels.push_back(place < texts.size() ? std::move(texts[place]) : "");
    auto metrics = metrics_between(type, tally.before, tally.words, segment);
    metrics.resize(type.metric_places.size());
    auto row = type.declared->make(labels, metrics, metrics_between(type, {}, tally.before, segment));
    std::span<const uint64_t> earlier = tally.before;
    for (const Snapshot& snapshot : tally.snapshots) {
        if (type.declared->add_change == nullptr) break;
        type.declared->add_change(*row, metrics_between(type, earlier, snapshot.words, segment),
                                  segment.time(snapshot.between.from), segment.time(snapshot.between.to));
        earlier = snapshot.words;
    }
    return row;
}

void MetricReader::finish(MetricStore& store, const Segment& segment, uint32_t execs) {
    store.series.reserve(tallies_.size());
    for (Tally& tally : tallies_) {
        std::unique_ptr<Series> row = make_row(tally, segment);
        row->stored_type = &tally.type->form;
        row->record_type = tally.type->declared;
        row->parent = store.find_series(tally.described.parent);
        row->series_number = store.series.size() + 1;
        row->thread = tally.described.thread;
        row->location = tally.described.location;
        row->is_current = tally.described.program == 0 || tally.described.program > execs;
        store.series.push_back(std::move(row));
    }
    tallies_ = {};
}

}  // namespace parscope::model
