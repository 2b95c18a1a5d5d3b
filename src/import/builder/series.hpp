// The series that an import writes. Their labels and metrics are those that src/schema declares.
#pragma once

#include <bit>
#include <utility>

#include "schema/record.hpp"
#include "store/format/columns.hpp"
#include "store/format/signature.hpp"

namespace parscope::importing {

// No recording has the metrics that are `Optional`. Those that have no value for "none" are left out of the run, where
// they would read as 0.
template <class Kind>
concept Imported = !Kind::may_be_absent || requires {
    Kind::none;
};

// The record type, as an imported run describes it.
template <class Record>
format::Form imported_record_type() {
    format::Form type = format::parse_signature(schema::signature<Record>).value();
    schema::Stored<Record>().for_each([&]<class Kind>(Kind, const char* name, const char* /*about*/, auto /*value*/) {
        if (Imported<Kind>) return;
        const auto metric = std::ranges::find(type.figures, name);
        type.kinds.erase(type.kinds.begin() + (metric - type.figures.begin()));
        type.figures.erase(metric);
    });
    return type;
}

template <class Record>
std::vector<std::string> texts_of(schema::Labels<Record> labels) {
    std::vector<std::string> texts;
    labels.for_each([&](const char* /*name*/, const char* /*about*/, auto text) { texts.emplace_back(text); });
    return texts;
}

struct AnySeries {
    virtual ~AnySeries() = default;

    // Adds what it has gained since the last time, as Ledger::changes has it.
    virtual void spill(format::ColumnWriter& numbers) = 0;

    uint32_t number = 0;  // in its process, from 1
    bool has_changed = false;
};

template <class Record>
class Series final : public AnySeries {
public:
    void spill(format::ColumnWriter& numbers) override {
        numbers.add(number);
        auto earlier = spilled_.begin();
        metrics.for_each([&]<class Kind>(Kind, const char* /*name*/, const char* /*about*/, auto value) {
            const auto bits = std::bit_cast<uint64_t>(value);
            if (Imported<Kind>) numbers.add_signed(static_cast<int64_t>(bits - std::exchange(*earlier++, bits)));
        });
    }

    schema::Stored<Record> metrics{};

private:
    // NOLINTNEXTLINE(bugprone-sizeof-expression): a type without metrics has the size 1, and no words
    std::array<uint64_t, sizeof(metrics) / sizeof(uint64_t)> spilled_{};
};

}  // namespace parscope::importing
