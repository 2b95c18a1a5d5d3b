// Makes a run from another tool's recording, in bounded memory. An importer says what each thread did, and the
// counters, the messages' numbers and the log follow from that. What it does not say is shown as not measured.
//
// Times are nanoseconds on one clock of any origin. Each thread's come in order: one that goes back is moved up.
// Threads may come one after another or interleaved, but those of one process that send or receive must be interleaved
// by time. Everything here throws an Error past a limit, or when the disk is full.
#pragma once

#include <filesystem>
#include <memory>
#include <span>
#include <string_view>

#include "schema/mpi.hpp"
#include "store/format/messages.hpp"

namespace parscope::importing {

using schema::Callers;

// The function that stands for calls that were counted and not logged.
inline constexpr const char* unlogged_calls = "(not logged)";

// What RunBuilder has numbered, as it does locations and stacks. The value 0, or `{}`, is "unknown".
enum class RegionId : uint32_t {};
enum class MpiFunctionId : uint32_t {};

// A line of a function. Only the function is needed.
struct Place {
    std::string function;
    std::string file;
    uint32_t line = 0;
    std::string module;  // the path of the program or library
    LocationId inlined_into{};
};

// A region, a routine, or one of MPE's states.
struct RegionStyle {
    std::string name;
    std::string colour;           // "#rrggbb" or a CSS name
    std::string kind = "region";  // or "routine" or "loop"
    std::string file;
    uint32_t line = 0;
};

struct Message {
    Rank peer = 0;
    int32_t tag = 0;
    uint64_t communicator = 0;  // the same in all its members
    uint64_t bytes = 0;
    bool is_matchable = true;  // else some of its kind are missing, so its place among them says nothing
};

struct Bytes {
    uint64_t sent = 0;
    uint64_t received = 0;
};

// Who waits for whom follows from the function's name. Without a root or an own rank that this needs, the call is not
// split into waiting and transfer.
struct Collective {
    uint64_t communicator = 0;
    int32_t members = 0;
    std::optional<Rank> root;      // `no_peer` for the others in the root's group of an intercommunicator
    std::optional<Rank> own_rank;  // in the communicator, for a scan
    std::optional<Bytes> bytes;    // to and from other ranks
};

struct ProcessFacts {
    std::string node;  // empty if unknown
    std::string name;
    std::optional<Rank> rank;  // without it, processes are numbered in the order in which they start
    int32_t world_size = 0;    // if it ran MPI and that is known
    uint32_t world = 0;
    int32_t pid = 0;
    bool has_own_clock = false;  // where its node is unknown: align it with the others as a node would be
};

// Throws if there are more of `things` than `limit`.
void require_at_most(size_t count, size_t limit, const char* things);

struct RunState;
struct ProcessState;
struct ThreadState;

// These handles may be copied, and last as long as their RunBuilder.
class ThreadBuilder {
public:
    explicit ThreadBuilder(ThreadState& state) : state_(&state) {}

    // An MPI call. Its caller is by default the innermost region. One inside another is part of that one.
    void begin_call(Nanoseconds time, MpiFunctionId function, LocationId caller = {});
    void end_call(Nanoseconds time);
    bool is_in_call() const;

    // What the call in progress does. Outside a call, a message gets one of no length at `time`.
    void send(Nanoseconds time, const Message& message);
    void receive(Nanoseconds time, const Message& message);
    void collective(const Collective& operation);

    // The same, without blocking. A request is any number that is unique in its process while it is active,
    // or 0 for one whose completion will not be told.
    void post_send(Nanoseconds time, const Message& message, uint64_t request);
    void post_receive(uint64_t request);  // outside a call, at the thread's latest time
    void post_collective(const Collective& operation, uint64_t request);
    void complete_receive(Nanoseconds time, const Message& message, uint64_t request);
    void complete(uint64_t request);  // a send or a collective operation
    void cancel(uint64_t request);

    void access(Rank target, Bytes bytes);  // one-sided
    void move(Bytes bytes);                 // with no partner that is known, as in a file
    void probe(const Message& message);     // it finds the next message of that kind, and leaves it

    // The call in progress may have waited for partners that the recording does not name.
    void lacks_partners();

    // The call in progress is a poll that failed.
    void finds_nothing();

    // The recording's own word that the call in progress was blocked for this time, as LAM's traces give it.
    void blocked(Nanoseconds from, Nanoseconds to);

    // A streak of failed polls, or without a function calls that were not logged. `busy` of it was inside MPI.
    void summed_calls(Nanoseconds from, Nanoseconds to, MpiFunctionId function, uint64_t calls, Nanoseconds busy,
                      LocationId caller = {});

    // Leaving a region that is not the innermost ends those inside it too. One that is not open is counted as a loss.
    void enter(Nanoseconds time, RegionId region);
    void leave(Nanoseconds time, RegionId region);
    void mark(Nanoseconds time, std::string_view text);

    // `weight` is nanoseconds of CPU time, or events of `RunBuilder::set_sampling`. A profile's have no time.
    void sample(Nanoseconds time, StackId stack, int64_t weight);
    void sample(StackId stack, int64_t weight);

    // Adds to how often `callee` was called from `caller`, which may be unknown. A function's calls are the sum.
    void count_calls(LocationId caller, LocationId callee, uint64_t calls);

    // Adds to a counter such as PAPI_TOT_CYC, at the thread's latest time.
    void count(std::string_view counter, uint64_t value);

    // Without these, it lives from its first time to its last. `end` also frees its buffers, and ends what is open.
    void start(Nanoseconds time);
    void end(std::optional<Nanoseconds> time = {});

private:
    ThreadState* state_;
};

class ProcessBuilder {
public:
    explicit ProcessBuilder(ProcessState& state) : state_(&state) {}

    // It is made when it is first asked for. Number 0 is the main thread.
    ThreadBuilder thread(uint32_t number, std::string_view name = {});

    void set_program(std::string_view name, int32_t pid);  // where those are told only later
    void set_cpu_times(Nanoseconds user, Nanoseconds system);
    void set_exit_code(int32_t code);
    void set_parameter(std::string_view name, std::string_view value);

private:
    ProcessState* state_;
};

class RunBuilder {
public:
    static constexpr size_t max_threads = 1U << 20;
    static constexpr size_t max_names = 1U << 22;  // of each kind: places, stacks, regions, a process's series
    static constexpr size_t max_nesting = 1U << 17;
    static constexpr size_t max_path_length = 1024;  // of different regions, one inside the other
    static constexpr Nanoseconds max_duration = 366 * 86'400'000'000'000;

    // Throws if `folder` exists. Nothing is there until `finish` has succeeded.
    explicit RunBuilder(const std::filesystem::path& folder);
    RunBuilder(const RunBuilder&) = delete;
    RunBuilder& operator=(const RunBuilder&) = delete;
    ~RunBuilder();

    // `format` such as "OTF2", and what wrote it, such as "Score-P 8.1".
    void set_source(std::string_view format, std::span<const std::filesystem::path> paths);
    void set_tool(std::string_view tool);
    void set_command(std::vector<std::string> command);

    // When the job began, if that was before the first time that its threads have. Call it before any of those.
    void set_start(Nanoseconds time);

    // `one_sample` is the weight of a single one, where `sample` is given sums. `event` is empty for CPU time.
    void set_sampling(Callers callers, int64_t one_sample = 0, std::string_view event = {});

    // For the table `losses`: `what` such as "records of locks", and `why` as a sentence. Counts add up.
    void omit(std::string_view what, uint64_t count, std::string_view why);

    // Each gives the same number for the same thing.
    LocationId place(const Place& place);
    StackId stack(StackId caller, LocationId place);
    RegionId region(const RegionStyle& style);
    MpiFunctionId mpi_function(std::string_view name);  // as C spells it

    ProcessBuilder add_process(const ProcessFacts& facts);

    // Throws if there is no process.
    void finish();

private:
    std::unique_ptr<RunState> state_;
};

}  // namespace parscope::importing
