// The series of a process or a node, as rows of the record types that schema/ declares:
//
//     for (const auto& file : process.metrics<schema::File>()) bytes += file.written_bytes;
#pragma once

#include <bit>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <utility>

#include "schema/record.hpp"
#include "store/model/code.hpp"

namespace parscope::model {

struct AsRead {
    template <class Kind, class Read = typename Kind::Read>
    using Type = schema::OneOrGrid<Kind, std::conditional_t<Kind::may_be_absent, std::optional<Read>, Read>>;
};

// Moments are in the run's time.
template <class Record>
using Metrics = typename Record::template Metrics<AsRead>;

template <class Record>
struct Row;
struct RecordType;

// What every series has, whatever its record type.
struct Series {
    virtual ~Series() = default;

    // Its first label, which names it. Empty if it has none.
    virtual std::string title() const { return {}; }

    const format::Form* stored_type = nullptr;
    const RecordType* record_type = nullptr;  // null if no reader knows it
    const Series* parent = nullptr;
    uint32_t series_number = 0;  // from 1, in the order in which they were made
    std::optional<uint32_t> thread;
    LocationId location = 0;
    bool is_current = true;  // else the process has since run another program, by `exec`

    // Null if it is of another type.
    template <class Record>
    const Row<Record>* as() const;

    template <class Record>
    const Row<Record>* parent_as() const {
        return parent != nullptr ? parent->as<Record>() : nullptr;
    }

    template <class... Records>
    bool is() const {
        return (... || (as<Records>() != nullptr));
    }

    // Of one of its spans: "read", "busy" and so on.
    std::string name_of_span(uint32_t kind) const {
        return kind < stored_type->labels.size() ? stored_type->labels[kind] : "";
    }
};

// What the sums gained between two snapshots, and the other metrics as they were at the second.
template <class Record>
struct Change : Metrics<Record> {
    Nanoseconds from = 0;
    Nanoseconds to = 0;
};

// One series: its labels, what its sums gained in the run's range, and its other metrics at the end of that.
template <class Record>
struct Row : Series, Record::template Labels<std::string>, Metrics<Record> {
    std::string title() const override {
        std::optional<std::string> first_label;
        typename Record::template Labels<std::string>(*this).for_each(
            [&](const char*, const char*, const std::string& label) { first_label = first_label.value_or(label); });
        return first_label.value_or("");
    }

    // Its metrics as they stood when the range began.
    const Metrics<Record>& before() const {
        static const Metrics<Record> unset{};
        return earlier ? *earlier : unset;
    }

    std::unique_ptr<Metrics<Record>> earlier;  // null if nothing was set by then
    std::vector<Change<Record>> history;       // for a type `with_history`; a snapshot that changed nothing has none
};

// Some stored metrics, in the order in which their type declares them. Those that the run lacks are absent.
using MetricWords = std::span<const std::optional<int64_t>>;

// A sum or a moment of a row, for one who narrows it to a part of its range.
struct EditedMetric {
    enum class Of : uint8_t { change, range, before };  // in the order in which they are visited

    std::string_view name;
    schema::FigureKind kind;
    Of of;
    Nanoseconds from;  // these two for a change
    Nanoseconds to;
};

// It returns the new value. Only a moment may be left without one.
using MetricEdit = std::function<std::optional<double>(const EditedMetric&, double value)>;

// How to make the rows of one record type.
struct RecordType {
    std::string_view signature;
    std::vector<bool> may_be_absent;  // for each metric

    std::unique_ptr<Series> (*make)(std::span<std::string> labels, MetricWords metrics, MetricWords before);
    void (*add_change)(Series& series, MetricWords metrics, Nanoseconds from, Nanoseconds to);

    // It also cuts the changes to that range.
    void (*edit)(Series& series, const MetricEdit& edit, Nanoseconds from, Nanoseconds to);
};

// Makes a record type known to those who load runs.
const RecordType* declare_record_type(RecordType type);

// A record type as one run stores it, which may be in another order, or with fewer or more metrics.
struct StoredType {
    format::Form form;
    const RecordType* declared = nullptr;  // null if no reader knows it, or it lacks a metric that readers need
    std::vector<size_t> label_places;      // of each declared one among the stored; past the end if it is not there
    std::vector<size_t> metric_places;
};

StoredType bind_record_type(format::Form form);

template <class Record>
void read_metrics(MetricWords words, Metrics<Record>& metrics) {
    metrics.for_each([word = words.begin()]<class Kind>(Kind, const char*, const char*, auto& metric) mutable {
        using Read = typename Kind::Read;
        const auto read = [&](auto& one) {
            const std::optional<int64_t> value = *word++;
            if constexpr (requires { Kind::none; })
                if (Kind::stored != schema::FigureKind::moment && value == Kind::none) return;
            if (!value) return;
            if constexpr (std::is_floating_point_v<Read>) {
                one = std::bit_cast<double>(*value);
            } else {
                one = Read(*value);
            }
        };
        if constexpr (Kind::side == 0)
            read(metric);
        else
            std::ranges::for_each(metric, read);
    });
}

template <class Record>
void edit_metrics(Metrics<Record>& metrics, EditedMetric edited, const MetricEdit& edit) {
    metrics.for_each([&]<class Kind>(Kind, const char* name, const char*, auto& metric) {
        using enum schema::FigureKind;
        using Read = typename Kind::Read;
        if constexpr (Kind::side == 0 && (Kind::stored <= amount || Kind::stored == moment)) {
            const std::optional<Read> known = metric;
            if (!known) return;
            edited.name = name;
            edited.kind = Kind::stored;
            const std::optional<double> value = edit(edited, static_cast<double>(*known));
            metric = {};
            if (value) metric = static_cast<Read>(Kind::stored == amount ? *value : *value + 0.5);
        }
    });
}

template <class Record>
void edit_row(Series& series, const MetricEdit& edit, Nanoseconds from, Nanoseconds to) {
    using Of = EditedMetric::Of;
    auto& row = static_cast<Row<Record>&>(series);
    for (Change<Record>& change : row.history) {
        edit_metrics<Record>(change, {.of = Of::change, .from = change.from, .to = change.to}, edit);
        change.from = std::clamp(change.from, from, to);
        change.to = std::clamp(change.to, from, to);
    }
    edit_metrics<Record>(row, {.of = Of::range}, edit);
    if (row.earlier) edit_metrics<Record>(*row.earlier, {.of = Of::before}, edit);
}

template <class Record>
RecordType describe_record_type() {
    RecordType type{schema::signature<Record>};
    Metrics<Record>().for_each([&]<class Kind>(Kind, const char*, const char*, auto&) {
        type.may_be_absent.insert(type.may_be_absent.end(), std::max(Kind::side * Kind::side, 1),
                                  Kind::may_be_absent || std::is_same_v<Kind, schema::Flag>);
    });
    type.make = [](std::span<std::string> labels, MetricWords metrics, MetricWords before) -> std::unique_ptr<Series> {
        auto row = std::make_unique<Row<Record>>();
        static_cast<typename Record::template Labels<std::string>&>(*row).for_each(
            [label = labels.begin()](const char*, const char*, std::string& text) mutable {
                text = std::move(*label++);
            });
        read_metrics<Record>(metrics, *row);
        if (!before.empty()) read_metrics<Record>(before, *(row->earlier = std::make_unique<Metrics<Record>>()));
        return row;
    };
    type.edit = edit_row<Record>;
    if constexpr ((Record::traits & schema::with_history) != 0)
        type.add_change = [](Series& series, MetricWords metrics, Nanoseconds from, Nanoseconds to) {
            auto& history = static_cast<Row<Record>&>(series).history;
            read_metrics<Record>(metrics, history.emplace_back(Change<Record>{{}, from, to}));
        };
    return type;
}

// Code that reads a record type names this, which declares the type as the program starts. So there is no list of
// types.
template <class Record>
inline const RecordType* const record_type_of = declare_record_type(describe_record_type<Record>());

template <class Record>
const Row<Record>* Series::as() const {
    return record_type == record_type_of<Record> ? static_cast<const Row<Record>*>(this) : nullptr;
}

// The rows of one type among some series.
template <class Record>
class RowsOf {
public:
    using Place = const std::unique_ptr<Series>*;

    class Iterator {
    public:
        using value_type = Row<Record>;
        using difference_type = ptrdiff_t;

        Iterator() = default;
        Iterator(Place place, Place end) : place_(place), end_(end) { skip_others(); }

        const Row<Record>& operator*() const { return static_cast<const Row<Record>&>(**place_); }
        const Row<Record>* operator->() const { return &**this; }
        Iterator& operator++() { return *this = {place_ + 1, end_}; }
        Iterator operator++(int) { return std::exchange(*this, {place_ + 1, end_}); }
        bool operator==(const Iterator&) const = default;

    private:
        void skip_others() {
            while (place_ != end_ && (*place_)->record_type != record_type_of<Record>) place_++;
        }

        Place place_ = nullptr;
        Place end_ = nullptr;
    };

    explicit RowsOf(std::span<const std::unique_ptr<Series>> all) : begin_(all.data()), end_(begin_ + all.size()) {}

    Iterator begin() const { return {begin_, end_}; }
    Iterator end() const { return {end_, end_}; }
    bool empty() const { return begin() == end(); }
    std::vector<const Row<Record>*> listed() const {
        std::vector<const Row<Record>*> rows;
        for (const Row<Record>& row : *this) rows.push_back(&row);
        return rows;
    }

private:
    Place begin_;
    Place end_;
};

// A process's or a node's.
struct MetricStore {
    std::vector<std::unique_ptr<Series>> series;  // those made by the end of the range

    template <class Record>
    RowsOf<Record> metrics() const {
        return RowsOf<Record>(series);
    }

    // The first or the last of a type. Null if there is none.
    template <class Record>
    const Row<Record>* first() const {
        const RowsOf<Record> rows = metrics<Record>();
        return rows.empty() ? nullptr : &*rows.begin();
    }
    template <class Record>
    const Row<Record>* last() const {
        const Row<Record>* found = nullptr;
        for (const Row<Record>& row : metrics<Record>()) found = &row;
        return found;
    }

    // Null for an unknown number.
    const Series* find_series(uint32_t number) const {
        return number - 1 < series.size() ? series[number - 1].get() : nullptr;
    }
};

}  // namespace parscope::model
