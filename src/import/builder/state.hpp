// What the builders keep. Only the files of this folder include it.
//
// Blocks of events go straight into the nodes' logs. What counters and series gain is spilled to a file at the end of
// each interval, and becomes the snapshots when the run's length is known. Intervals double as the run grows, so that
// every later boundary is also an earlier one.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "error/descriptor.hpp"
#include "import/builder/builder.hpp"
#include "import/builder/draft.hpp"
#include "import/builder/mpi_names.hpp"
#include "import/builder/series.hpp"
#include "schema/code.hpp"
#include "schema/regions.hpp"
#include "store/format/events.hpp"
#include "store/format/frames.hpp"
#include "store/format/samples.hpp"
#include "store/format/spans.hpp"

namespace parscope::importing {

// What a counter has gained in this interval.
struct Gain {
    uint32_t counter = 0;
    bool has_changed = false;
    uint64_t count = 0;
    uint64_t time = 0;
    uint64_t sent_bytes = 0;
    uint64_t received_bytes = 0;
    uint64_t received_count = 0;
};

struct OpenCall {
    size_t depth = 0;
    MpiFunctionId function{};
    SiteId site = 0;
    Nanoseconds start = 0;
    bool finds_nothing = false;
    std::optional<Bytes> bytes;
    std::vector<format::Part> parts;
    std::vector<uint64_t> posted_receives;
};

struct OpenRegion {
    RegionId region{};
    Series<schema::Region>* path = nullptr;
    Nanoseconds start = 0;
    bool is_recursive = false;
};

// What a thread needs only until it has ended.
struct ThreadWork {
    format::EventWriter events;
    format::SpanWriter spans;
    format::SampleWriter samples;
    std::vector<Gain*> changed_counters;
    std::vector<AnySeries*> changed_series;
    OpenCall call;
    std::vector<OpenRegion> regions;
    std::unordered_map<RegionId, Series<schema::Region>*> open_regions;
    size_t path_length = 0;
    std::unordered_map<uint64_t, Gain> counters;
    std::unordered_map<uint64_t, Series<schema::Region>> paths;  // by the parent's number and the region
    std::map<SiteId, Series<schema::Blocked>> blocked;
    std::map<LocationId, Series<schema::Callee>> callees;
    std::map<std::pair<LocationId, LocationId>, Series<schema::Arc>> arcs;
    std::map<std::string, Series<schema::Mark>, std::less<>> marks;
};

// Its times, like all here, are since the run's anchor.
struct ThreadState {
    RunState& run;
    ProcessState& process;
    format::Thread facts;
    std::optional<Nanoseconds> first;
    Nanoseconds now = 0;
    Nanoseconds boundary = 0;  // the end of this interval
    Nanoseconds in_mpi = 0;
    SiteId last_site = 0;
    std::unique_ptr<ThreadWork> kept;

    ThreadWork& work() { return kept ? *kept : begin_work(); }

    // Moves on to an importer's time, and returns it as one of these. Inside a call, intervals stay open.
    Nanoseconds advance(Nanoseconds time);
    void close_interval();

    // These two mark what they return as changed.
    Gain& gain(schema::Counted what, SiteId site, int32_t key);
    template <class Record>
    schema::Stored<Record>& changing(Series<Record>& series) {
        if (!std::exchange(series.has_changed, true)) work().changed_series.push_back(&series);
        return series.metrics;
    }

    template <class Record>
    void add(Series<Record>& series, schema::Labels<Record> labels, LocationId location = {}, uint32_t parent = 0);

    void add_event(format::Event event, std::span<format::Part> parts);
    void add_span(const AnySeries& series, Nanoseconds start, Nanoseconds end);
    void add_sample(Nanoseconds time, StackId stack, int64_t weight);

    void end_call();
    void leave_innermost();
    void end();

private:
    ThreadWork& begin_work();

    template <class Writer>
    void store(Writer& writer, format::FrameKind kind, uint64_t min_count);
};

struct Request {
    format::Part part;  // that completes it
    MpiFunctionId function{};
    SiteId site = 0;
    Nanoseconds posting = 0;  // how long that call took
};

struct Numbering {
    uint32_t sent = 0;
    uint32_t received = 0;
};

struct ProcessState {
    RunState& run;
    ProcessFacts given;
    size_t node = 0;
    uint32_t id = 0;  // in its node
    Rank rank = 0;
    format::ProcessUpdate described;  // its counters, series and blocks
    format::Process facts;
    std::map<uint32_t, ThreadState> threads;
    bool has_cpu_times = false;
    std::optional<Nanoseconds> init_returned;
    std::optional<Nanoseconds> finalize_entered;

    using Channel = std::pair<uint64_t, uint64_t>;  // the communicator, and the peer with the tag's class
    struct ChannelHash {
        size_t operator()(const Channel& channel) const { return channel.first * 0x9e3779b97f4a7c15 + channel.second; }
    };
    std::unordered_map<Channel, Numbering, ChannelHash> numberings;
    std::unordered_map<uint64_t, uint32_t> collectives;
    std::unordered_map<uint64_t, Request> requests;

    // Returns its number.
    uint32_t add_series(format::Entry series);
};

// One thread's gains in one interval, in the file of those.
struct Spill {
    Nanoseconds boundary = 0;
    uint64_t offset = 0;
    uint32_t growth_size = 0;
    uint32_t changes_size = 0;
    uint32_t process = 0;
};

struct NodeState {
    std::string name;
    std::filesystem::path log;
    uint64_t length = 0;
    uint32_t frames = 0;
    format::Chain chain;
    std::vector<ProcessState*> processes;
    std::vector<Spill> gains;
};

struct MpiFunction {
    std::string name;
    MpiTraits traits;
    bool was_called = false;
    bool has_sizes = false;
};

struct RunState {
    static constexpr Nanoseconds max_intervals = 128;

    explicit RunState(const std::filesystem::path& target);

    Draft draft;
    std::filesystem::path folder;  // as the user named it
    format::Job job;
    format::Import source;
    bool has_untimed_samples = false;

    std::optional<Nanoseconds> anchor;  // an importer's time
    bool starts_at_anchor = false;
    Nanoseconds interval = 1'953'125;  // doubled, it comes to a second

    format::Update code;  // the same in every node
    std::map<std::string, uint32_t, std::less<>> strings;
    std::map<std::string, uint32_t> binaries;
    std::map<std::tuple<uint32_t, uint32_t, uint32_t, uint32_t, LocationId>, LocationId> places;
    std::vector<size_t> name_rows{0};  // for each place, the end of its rows in `code.names`
    std::unordered_map<uint64_t, StackId> stacks;
    std::unordered_map<uint64_t, SiteId> sites;
    std::vector<RegionStyle> regions{{"(unknown)"}};
    std::vector<LocationId> region_places{LocationId()};
    std::map<std::tuple<std::string, std::string, std::string, uint32_t>, RegionId> region_ids;
    std::vector<MpiFunction> functions{{"(unknown)"}};
    std::map<std::string, MpiFunctionId, std::less<>> function_ids;

    std::deque<ProcessState> processes;
    std::map<std::pair<uint32_t, Rank>, const ProcessState*> ranks;
    std::vector<NodeState> nodes;
    std::map<std::string, size_t> node_numbers;
    size_t threads = 0;
    size_t working_threads = 0;

    Descriptor gains;
    uint64_t gains_length = 0;

    // As a node's log has it.
    Nanoseconds stored(Nanoseconds time) const { return job.started_ns + time; }
    Nanoseconds boundary_after(Nanoseconds time) const;

    MpiFunction& function(MpiFunctionId id) { return functions.at(static_cast<size_t>(id)); }
    MpiFunctionId add_function(std::string_view name, std::optional<MpiTraits> traits = {});
    SiteId site(MpiFunctionId called, LocationId caller);
    template <class Record>
    uint32_t record_type() {
        const size_t place =
            std::ranges::find(code.forms, Record::stored_as, &format::Form::subject) - code.forms.begin();
        if (place == code.forms.size()) code.forms.push_back(imported_record_type<Record>());
        return place + 1;
    }
    void omit(std::string_view what, uint64_t count, std::string_view why);

    void append(NodeState& node, std::string_view bytes) const;
    [[noreturn]] void fail_to_write() const;
};

template <class Record>
void ThreadState::add(Series<Record>& series, schema::Labels<Record> labels, LocationId location, uint32_t parent) {
    series.number =
        process.add_series({run.record_type<Record>(), facts.number, parent, location, texts_of<Record>(labels)});
}

// Ends every thread, and writes the snapshots and the job.
void write_snapshots(RunState& run);

}  // namespace parscope::importing
