#include "store/model/metric_reader.hpp"

#include <bit>
#include <cmath>

namespace parscope::model {
namespace {

using schema::FigureKind;

double figure_between(FigureKind kind, uint64_t earlier, uint64_t later, const Segment& segment) {
    const auto finite = [](uint64_t word) {
        return std::isfinite(std::bit_cast<double>(word)) ? std::bit_cast<double>(word) : 0;
    };
    switch (kind) {
        case FigureKind::count:
        case FigureKind::duration:
            return static_cast<double>(std::max<int64_t>(static_cast<int64_t>(later - earlier), 0));
        case FigureKind::amount: return finite(later) - finite(earlier);
        case FigureKind::real: return finite(later);
        case FigureKind::moment:
            return later == 0 ? std::nan("") : static_cast<double>(segment.time(static_cast<Nanoseconds>(later)));
        default: return static_cast<double>(static_cast<int64_t>(later));
    }
}

Figures figures_between(const format::Form& form, const std::vector<uint64_t>& earlier,
                        const std::vector<uint64_t>& later, const Segment& segment) {
    Figures figures{&form};
    figures.values.reserve(later.size());
    for (size_t i = 0; i < later.size(); i++)
        figures.values.push_back(figure_between(form.kinds[i], earlier[i], later[i], segment));
    return figures;
}

}  // namespace

void LedgerReader::add(const format::Ledger& update, std::span<const format::Form* const> forms,
                       std::span<const LocationId> locations, Range between) {
    for (const format::Entry& described : update.entries) {
        Tally& tally = tallies_.emplace_back();
        Entry& entry = tally.entry;
        entry.form = forms[described.form < forms.size() ? described.form : 0];
        entry.number = tallies_.size();
        entry.parent = described.parent < entry.number ? described.parent : 0;
        entry.thread = described.thread;
        entry.location = described.location < locations.size() ? locations[described.location] : 0;
        entry.texts = described.texts;
        tally.program = described.program;
        tally.words = tally.before = Words(entry.form->kinds.size());
    }
    for (std::span changes(update.changes); !changes.empty() && changes.front() - 1 < tallies_.size();) {
        Tally& tally = tallies_[changes.front() - 1];
        if (changes.size() <= tally.words.size()) break;
        for (size_t i = 0; i < tally.words.size(); i++)
            tally.words[i] += changes[i + 1] >> 1 ^ (0 - (changes[i + 1] & 1));
        if (tally.entry.form->keeps_history) tally.readings.push_back({between, tally.words});
        changes = changes.subspan(tally.words.size() + 1);
    }
}

void LedgerReader::begin_range() {
    for (Tally& tally : tallies_) {
        tally.before = tally.words;
        tally.readings.clear();
    }
}

Ledger LedgerReader::finish(const Segment& segment, uint32_t execs) {
    Ledger ledger;
    ledger.entries.reserve(tallies_.size());
    for (Tally& tally : tallies_) {
        Entry& entry = ledger.entries.emplace_back(std::move(tally.entry));
        entry.values = figures_between(*entry.form, tally.before, tally.words, segment).values;
        const bool began_empty = std::ranges::all_of(tally.before, [](uint64_t word) { return word == 0; });
        entry.before = began_empty ? Figures{entry.form}
                                   : figures_between(*entry.form, Words(tally.before.size()), tally.before, segment);
        entry.history.reserve(tally.readings.size());
        entry.is_current = tally.program == 0 || tally.program > execs;
        const Words* earlier = &tally.before;
        for (const Reading& reading : tally.readings) {
            entry.history.push_back({figures_between(*entry.form, *earlier, reading.words, segment),
                                     segment.time(reading.between.from), segment.time(reading.between.to)});
            earlier = &reading.words;
        }
    }
    tallies_ = {};
    return ledger;
}

}  // namespace parscope::model
