// All that a run's threads did, on one clock: MPI calls, spans, messages and the critical path.
#pragma once

#include "analysis/analysis.hpp"
#include "schema/gpu.hpp"

namespace parscope::web {

using model::Range;

// What the legend lists, such as MPI_Send or a region.
struct State {
    std::string name;
    std::string subject;
    std::string colour;
    bool is_inner = false;  // inside a state of the same name, whose time includes its own
    auto operator<=>(const State&) const = default;
};

// A state at one place in the code.
struct Kind {
    enum Form : uint8_t { single, many, unfinished };

    struct Place {
        std::string function;
        std::string file;
        uint32_t line = 0;
        auto operator<=>(const Place&) const = default;
    };

    uint32_t state = 0;
    Place place;
    std::string path;
    Form form = single;
    auto operator<=>(const Kind&) const = default;
};

struct TimelineItem {
    Nanoseconds start = 0;
    Nanoseconds end = 0;
    uint64_t value = 0;  // of many calls, their number; else one more than the bytes, or 0
    float idle = 0;      // the part that was not inside MPI
    float wait = -1;     // negative if it is not known
    uint32_t kind = 0;
    int32_t peer = -1;  // a rank; on the critical path, the row that it goes on to
    int32_t tag = -1;

    Nanoseconds length() const { return end - start; }
};

// Its items are in order, and do not overlap.
using Lane = std::vector<TimelineItem>;

// One thread, or one stream of a GPU.
struct Row {
    enum : uint8_t { path_lane, summed_lane, first_nested_lane };

    const model::Process* process = nullptr;
    uint32_t thread = 0;
    Range life;
    std::vector<Lane> lanes{first_nested_lane};
    const model::Row<schema::GpuStream>* stream = nullptr;
};

struct Arrow {
    Nanoseconds sent = 0;
    Nanoseconds received = 0;
    uint32_t from = 0;  // rows
    uint32_t to = 0;
    float receiving = 0;  // the length of the call that received it
};

struct Timeline {
    Range range{0, 1};
    std::vector<Row> rows;
    std::vector<Arrow> arrows;  // in the order of their arrival
    Nanoseconds longest_flight = 0;
    std::vector<State> states;
    std::vector<Kind> kinds;

    Nanoseconds shortest = 0;  // for lack of memory, shorter calls were summed, and shorter spans left out
    bool is_thinned = false;   // by the budget, while the job ran
    bool is_excerpt = false;   // of a log that there is no patience for
};

// It holds about `max_items` items and arrows at most.
Timeline timeline_of(const analysis::Analysis& analysis, size_t max_items);

}  // namespace parscope::web
