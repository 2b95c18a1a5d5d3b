// What the builders keep. Only the files of this folder include it.
//
// Blocks of events go straight into the nodes' logs. What counters and entries gain is set aside at the end of each
// interval, and becomes the readings when the run's length is known. Intervals double as the run grows, so that every
// later boundary is also an earlier one.
#pragma once

#include <deque>
#include <map>
#include <unordered_map>

#include "error/descriptor.hpp"
#include "import/builder/builder.hpp"
#include "import/builder/draft.hpp"
#include "import/builder/mpi_names.hpp"
#include "store/format/events.hpp"
#include "store/format/frames.hpp"
#include "store/format/samples.hpp"
#include "store/format/spans.hpp"

namespace parscope::interchange {

// The forms of entries, and the places of their figures, as `imported_forms` lists them.
enum class Subject : uint32_t { region = 1, mark, parameter, blocked, callee, arc };
std::vector<format::Form> imported_forms();

namespace figure {
enum : size_t { calls, timed, time, self, mpi, since, self_since, mpi_before, least, greatest, nested, line, first };
enum : size_t { marks = 0, first_mark, latest_mark };
enum : size_t { blocked = 0 };
enum : size_t { arc_calls = 0 };
inline constexpr size_t most = first + 1;
}  // namespace figure

// What a cell has gained in this interval.
struct Gain {
    uint32_t cell = 0;
    bool has_changed = false;
    uint64_t count = 0;
    uint64_t time = 0;
    uint64_t sent_bytes = 0;
    uint64_t received_bytes = 0;
    uint64_t received_count = 0;
};

struct Figures {
    uint32_t entry = 0;
    uint8_t width = 0;
    bool has_changed = false;
    std::array<int64_t, figure::most> now{};
    std::array<int64_t, figure::most> set_aside{};
};

struct OpenCall {
    size_t depth = 0;
    MpiFunctionId function{};
    uint32_t site = 0;
    Nanoseconds start = 0;
    bool finds_nothing = false;
    std::optional<Bytes> bytes;
    std::vector<format::Part> parts;
    std::vector<uint64_t> posted_receives;
};

struct OpenRegion {
    RegionId region{};
    Figures* figures = nullptr;
    Nanoseconds start = 0;
    bool is_recursive = false;
};

// What a thread needs only until it has ended.
struct ThreadWork {
    format::EventWriter events;
    format::SpanWriter spans;
    format::SampleWriter samples;
    std::vector<Gain*> changed_cells;
    std::vector<Figures*> changed_entries;
    OpenCall call;
    std::vector<OpenRegion> regions;
    std::unordered_map<RegionId, Figures*> open_regions;
    size_t path_length = 0;
    std::unordered_map<uint64_t, Gain> cells;
    std::unordered_map<uint64_t, Figures> paths;  // by the parent's entry and the region
    std::map<std::tuple<Subject, uint32_t, uint32_t>, Figures> entries;
    std::map<std::string, Figures, std::less<>> marks;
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
    uint32_t last_site = 0;
    std::unique_ptr<ThreadWork> kept;

    ThreadWork& work() { return kept ? *kept : begin_work(); }

    // Moves on to an importer's time, and returns it as one of these. Inside a call, intervals stay open.
    Nanoseconds advance(Nanoseconds time);
    void close_interval();

    // These two mark what they return as changed.
    Gain& gain(schema::Counted what, uint32_t site, int32_t key);
    Figures& changing(Figures& figures);
    void add_entry(Figures& figures, Subject subject, format::Entry entry);

    void add_event(format::Event event, std::span<format::Part> parts);
    void add_span(const Figures& figures, Nanoseconds start, Nanoseconds end);
    void add_sample(Nanoseconds time, StackId stack, int64_t weight);

    void end_call();
    void leave_innermost();
    void end();

private:
    ThreadWork& begin_work();

    template <class Writer>
    void store(Writer& writer, format::FrameKind kind, uint64_t least);
};

struct Request {
    format::Part part;  // that completes it
    MpiFunctionId function{};
    uint32_t site = 0;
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
    int32_t rank = 0;
    format::ProcessUpdate described;  // its cells, entries and blocks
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
};

// One thread's gains in one interval, in the file of those.
struct SetAside {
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
    std::vector<SetAside> gains;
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
    std::map<std::tuple<uint32_t, uint32_t, uint32_t, uint32_t, PlaceId>, PlaceId> places;
    std::vector<size_t> name_rows{0};  // for each place, the end of its rows in `code.names`
    std::unordered_map<uint64_t, StackId> stacks;
    std::unordered_map<uint64_t, uint32_t> sites;
    std::vector<RegionStyle> regions{{"(unknown)"}};
    std::vector<PlaceId> region_places{PlaceId()};
    std::map<std::tuple<std::string, std::string, std::string, uint32_t>, RegionId> region_ids;
    std::vector<MpiFunction> functions{{"(unknown)"}};
    std::map<std::string, MpiFunctionId, std::less<>> function_ids;

    std::deque<ProcessState> processes;
    std::map<std::pair<uint32_t, int32_t>, const ProcessState*> ranks;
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
    uint32_t site(MpiFunctionId called, PlaceId caller);
    void omit(std::string_view what, uint64_t count, std::string_view why);

    void append(NodeState& node, std::string_view bytes) const;
    [[noreturn]] void fail_to_write() const;
};

// Throws if there are more of `things` than `most`.
void require_at_most(size_t count, size_t most, const char* things);

// Ends every thread, and writes the readings and the job.
void write_readings(RunState& run);

}  // namespace parscope::interchange
