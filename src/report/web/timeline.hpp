// All that a run's threads did, on one clock: MPI calls, spans, samples, messages and the critical path.
#pragma once

#include "analysis/analysis.hpp"
#include "schema/gpu.hpp"

namespace parscope::web {

using model::Range;

// Rows are loaded in bands of so many.
inline constexpr uint32_t band_rows = 16;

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
    int32_t tag = -1;   // on the critical path, the row that it comes from

    Nanoseconds length() const { return end - start; }
};

// Its items are in order, and do not overlap.
using Lane = std::vector<TimelineItem>;

// A function of a sampled stack, called by its parent. Frame 0 is the root, and a parent comes before its children.
struct Frame {
    uint32_t parent = 0;
    FunctionId function = 0;  // 0 stands for callees that were too rare to keep
    double weight = 0;        // with its callees
};

struct StackSample {
    Nanoseconds time = 0;
    float weight = 0;  // the CPU time that it stands for, or the events of a counter
    uint32_t frame = 0;
};

// One thread, or one stream of a GPU.
struct Row {
    enum : uint8_t { path_lane, summed_lane, first_nested_lane };

    const model::Process* process = nullptr;
    uint32_t thread = 0;
    Range life;
    std::vector<Lane> lanes{first_nested_lane};
    const model::Row<schema::GpuStream>* stream = nullptr;
    std::vector<StackSample> samples;  // in order
};

struct Arrow {
    Nanoseconds sent = 0;
    Nanoseconds received = 0;
    uint32_t from = 0;  // rows
    uint32_t to = 0;
    float receiving = 0;  // the length of the call that received it
};

// How often a state is in the lanes, and where.
struct Occurrence {
    uint64_t calls = 0;
    std::vector<uint32_t> bands;
};

// The moment at which so many steps were done.
struct StepLine {
    int64_t done = 0;
    Nanoseconds time = 0;
    bool is_exact = false;
};

struct Timeline {
    std::shared_ptr<const analysis::Analysis> reloaded;  // if it is made from another part of the run than was given
    Range range{0, 1};
    std::vector<Row> rows;
    std::vector<Arrow> arrows;  // in the order of their arrival
    Nanoseconds longest_flight = 0;
    std::vector<State> states;
    std::vector<Kind> kinds;
    std::vector<Occurrence> occurrences;  // by state; those of an inner state are with the outer one
    std::vector<StepLine> steps;
    std::vector<Frame> frames{1};
    double unit_of_weight = 1;  // in which tiles have it: microseconds, or events

    Nanoseconds shortest = 0;          // for lack of memory, shorter calls were summed, and shorter spans left out
    bool is_thinned = false;           // by the budget, while the job ran
    bool is_excerpt = false;           // of a log that there is no patience for
    bool lacks_samples = false;        // of the ranks that there is no patience for
    Nanoseconds unplaced_blocked = 0;  // in blocking calls that were only summed
};

// It holds about `max_items` items and arrows at most. The run's own range is `asked`, widened to snapshots.
Timeline timeline_of(const analysis::Analysis& analysis, size_t max_items, Range asked = {});

}  // namespace parscope::web
