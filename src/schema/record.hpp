// How a record type is declared: a kind of thing that is measured, such as a file. Each such thing in a run is a
// series, with labels that never change and metrics that do.
//
//     PARSCOPE_RECORD(Disk, "disk", of_node, "A file system in use.",
//         (read, write),                        // the kinds of its spans on the timeline
//         ((mount, "Where it is mounted")),     // its labels
//         ((Count, writes, "Calls that wrote"), // its metrics
//          (Duration, writing, "Their time")));
//
// Probes, the collector, importers and readers all use the structs that this makes, and docs/reference/metrics.md is
// made from it. A run holds the names, so they are for ever. Add labels and kinds of span at the end. A metric that
// some stored run lacks must be `Optional`, or that run's series would not be read.
#pragma once

#include <algorithm>
#include <array>

#include "schema/enums.hpp"
#include "schema/units.hpp"

namespace parscope::schema {

inline constexpr uint32_t max_metrics = 64;
inline constexpr uint32_t max_span_kinds = 16;

// A kind of metric: how it is stored, and its type for one who writes it and for one who reads it. A `Clock` is a time
// by the writer's clock.
struct Clock;
template <FigureKind kind, class WrittenAs, class ReadAs>
struct MetricKind {
    static constexpr FigureKind stored = kind;
    static constexpr int side = 0;
    static constexpr bool may_be_absent = false;
    using Written = WrittenAs;
    using Read = ReadAs;
};

// These only grow, and a reader sees what they gained in its range of time.
struct Count : MetricKind<FigureKind::count, uint64_t, int64_t> {};
struct Duration : MetricKind<FigureKind::duration, Clock, Nanoseconds> {};
struct Amount : MetricKind<FigureKind::amount, double, double> {};

// Of these it sees the last value.
struct Level : MetricKind<FigureKind::level, int64_t, int64_t> {};
struct Flag : MetricKind<FigureKind::level, int64_t, bool> {};
struct Real : MetricKind<FigureKind::real, double, double> {};
struct Length : MetricKind<FigureKind::length, Clock, Nanoseconds> {};

// One that may be absent: a run lacks it, or it holds the value that stands for none.
template <class Kind>
struct Optional : Kind {
    static constexpr bool may_be_absent = true;
};
template <class Kind, int64_t none_is>
struct NoneIf : Optional<Kind> {
    static constexpr int64_t none = none_is;
};
using Moment = NoneIf<MetricKind<FigureKind::moment, Clock, Nanoseconds>, 0>;
using LevelIfKnown = NoneIf<Level, 0>;
using Limit = NoneIf<Level, -1>;
using Index = NoneIf<Level, -1>;

// A square of metrics, row by row. Each is stored under the name followed by its row and its column.
template <class Kind, int length>
struct Grid : Kind {
    static constexpr int side = length;
};

template <class Kind, class One>
using OneOrGrid = std::conditional_t<Kind::side == 0, One, std::array<One, size_t{Kind::side} * Kind::side>>;

// The metrics as their writer has them: eight bytes each, which begin as 0.
template <class Time>
struct WrittenIn {
    template <class Kind>
    using Type =
        OneOrGrid<Kind,
                  std::conditional_t<std::is_same_v<typename Kind::Written, Clock>, Time, typename Kind::Written>>;
};

template <class Record>
using InProcess = typename Record::template Metrics<WrittenIn<Ticks>>;

// As the collector or an importer has them.
template <class Record>
using Stored = typename Record::template Metrics<WrittenIn<Nanoseconds>>;

template <class Record>
using Labels = typename Record::template Labels<std::string_view>;

enum Traits : unsigned {
    of_process = 1,
    of_node = 2,
    with_history = 4,  // a reader keeps its metrics at every snapshot
};

// A label may be named as a keyword is, with an underscore after it.
constexpr std::string_view stored_name(std::string_view name) {
    return {name.data(), name.size() - (name.back() == '_' ? 1 : 0)};
}

// All that a run says of a record type, as one text: "disk|mount|read write|totals|0writes 1writing". The digit is the
// metric's kind. A process hands this to its collector, which so needs to know no record type.
template <class Record>
consteval auto signature_of() {
    std::array<char, 1024> text{};
    size_t size = 0;
    const auto add = [&](auto... parts) {
        for (const std::string_view part : {std::string_view(parts)...})
            for (const char letter : part) text[size++] = letter;
    };
    const auto digit = [](auto number) { return std::string_view(&"0123456789"[static_cast<int>(number)], 1); };
    add(Record::stored_as, "|");
    Labels<Record> labels;
    labels.for_each([&](const char* name, const char* /*about*/, auto& /*text*/) { add(stored_name(name), " "); });
    add("|", Record::span_kinds, (Record::traits & with_history) != 0 ? "|history|" : "|totals|");
    Stored<Record> metrics{};
    metrics.for_each([&]<class Kind>(Kind, const char* name, const char* /*about*/, auto& /*value*/) {
        if constexpr (Kind::side == 0) add(digit(Kind::stored), name, " ");
        for (int row = 0; row < Kind::side; row++)
            for (int column = 0; column < Kind::side; column++)
                add(digit(Kind::stored), name, digit(row), digit(column), " ");
    });
    return std::pair(text, size);
}

template <class Record>
inline constexpr auto signature_text = [] {
    static_assert(sizeof(Stored<Record>) <= max_metrics * sizeof(uint64_t));
    constexpr auto padded = signature_of<Record>();
    std::array<char, padded.second> text{};
    std::copy_n(padded.first.begin(), text.size(), text.begin());
    return text;
}();

template <class Record>
inline constexpr std::string_view signature{signature_text<Record>.data(), signature_text<Record>.size()};

}  // namespace parscope::schema

// clang-format off
#define PARSCOPE_LIST(...) __VA_ARGS__
#define PARSCOPE_SCAN_4(...) PARSCOPE_LIST(PARSCOPE_LIST(PARSCOPE_LIST(PARSCOPE_LIST(__VA_ARGS__))))
#define PARSCOPE_SCAN_16(...) PARSCOPE_SCAN_4(PARSCOPE_SCAN_4(PARSCOPE_SCAN_4(PARSCOPE_SCAN_4(__VA_ARGS__))))
#define PARSCOPE_SCAN_64(...) PARSCOPE_SCAN_16(PARSCOPE_SCAN_16(PARSCOPE_SCAN_16(PARSCOPE_SCAN_16(__VA_ARGS__))))
#define PARSCOPE_NO_ARGUMENTS ()
#define PARSCOPE_AGAIN() PARSCOPE_MAKE
#define PARSCOPE_MAKE(Make, first, ...) Make first __VA_OPT__(PARSCOPE_AGAIN PARSCOPE_NO_ARGUMENTS(Make, __VA_ARGS__))
#define PARSCOPE_EACH(Make, ...) __VA_OPT__(PARSCOPE_SCAN_64(PARSCOPE_MAKE(Make, __VA_ARGS__)))
#define PARSCOPE_TEXT_OF(...) #__VA_ARGS__

#define PARSCOPE_LABEL(name, about) Text name;
#define PARSCOPE_VISIT_LABEL(name, about) visit(#name, about, name);
// NOLINTNEXTLINE(bugprone-macro-parentheses): the arguments make a declaration
#define PARSCOPE_METRIC(Kind, name, about) typename Side::template Type<Kind> name;
#define PARSCOPE_VISIT_METRIC(Kind, name, about) visit(Kind(), #name, about, name);

// The program that writes docs/reference/metrics.md defines this, to hear of each record type.
#ifndef PARSCOPE_DECLARED
#define PARSCOPE_DECLARED(Name)
#endif

#define PARSCOPE_RECORD(Name, name_in_run, its_traits, its_description, spans, labels, metrics)        \
    struct Name {                                                                                      \
        static constexpr const char* stored_as = name_in_run;                                          \
        static constexpr unsigned traits = its_traits;                                                 \
        static constexpr const char* description = its_description;                                    \
        static constexpr const char* span_kinds = PARSCOPE_TEXT_OF spans;                              \
        enum class Span : uint8_t { PARSCOPE_LIST spans };                                             \
        template <class Text>                                                                          \
        struct Labels {                                                                                \
            PARSCOPE_EACH(PARSCOPE_LABEL, PARSCOPE_LIST labels)                                        \
            constexpr void for_each([[maybe_unused]] auto visit) {                                     \
                PARSCOPE_EACH(PARSCOPE_VISIT_LABEL, PARSCOPE_LIST labels)                              \
            }                                                                                          \
        };                                                                                             \
        template <class Side>                                                                          \
        struct Metrics {                                                                               \
            PARSCOPE_EACH(PARSCOPE_METRIC, PARSCOPE_LIST metrics)                                      \
            constexpr void for_each([[maybe_unused]] auto visit) {                                     \
                PARSCOPE_EACH(PARSCOPE_VISIT_METRIC, PARSCOPE_LIST metrics)                            \
            }                                                                                          \
        };                                                                                             \
    } PARSCOPE_DECLARED(Name)
// clang-format on
