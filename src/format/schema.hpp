// The messages of run.proto, which explains them. A field's number is its place in PARSCOPE_FIELDS, so only add at
// the end.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <vector>

#define PARSCOPE_FIELDS(...)                        \
    auto fields() { return std::tie(__VA_ARGS__); } \
    auto fields() const { return std::tie(__VA_ARGS__); }

namespace parscope::format {

using Nanoseconds = int64_t;

inline constexpr int32_t no_peer = -1;
inline constexpr int32_t any_peer = -2;
inline constexpr int32_t foreign_peer = -3;
inline constexpr int32_t any_tag = -2;
inline constexpr int32_t tag_classes = 1021;
inline constexpr int least_duration_key = 9;
inline constexpr uint64_t default_budget = 400'000;

enum class Role : uint8_t { local, start_up, shut_down, point_to_point, collective, one_sided, poll, file };
enum class Sampling : uint8_t { off, perf_event, cpu_timer, counter };
enum class Counted : uint8_t { nothing, calls, untimed_polls, sizes, messages, one_sided, hardware };
enum class Needs : uint8_t { all, root, nobody, lower_ranks, neighbours };
enum class FigureKind : uint8_t { count, duration, amount, level, length, moment, real };
enum class Callers : uint8_t { recorded, estimated, unknown };
enum class PartKind : uint8_t {
    send,
    send_posted,
    send_done,
    receive,
    probe,
    collective,
    collective_posted,
    collective_done,
    access,
    send_cancelled
};

inline bool starts_or_ends_mpi(Role role) { return role == Role::start_up || role == Role::shut_down; }
inline bool is_time_in_calls(Counted what) { return what == Counted::calls || what == Counted::untimed_polls; }
inline bool is_sending(PartKind kind) { return kind <= PartKind::send_done || kind == PartKind::send_cancelled; }
inline bool is_collective(PartKind kind) { return kind >= PartKind::collective && kind <= PartKind::collective_done; }

struct Omission {
    std::string what;
    uint64_t count = 0;
    std::string why;
    PARSCOPE_FIELDS(what, count, why)
};

struct Import {
    std::string format;
    std::string tool;
    std::vector<std::string> paths;
    bool has_times = false;
    bool has_history = false;
    bool has_cpu_times = false;
    bool has_peak_rss = false;
    bool has_mpi_span = false;
    Callers callers = Callers::recorded;
    int64_t one_sample = 0;
    std::vector<std::string> unsized_functions;
    std::vector<Omission> omissions;
    PARSCOPE_FIELDS(format, tool, paths, has_times, has_history, has_cpu_times, has_peak_rss, has_mpi_span, callers,
                    one_sample, unsized_functions, omissions)
};

struct Job {
    std::string key;
    std::vector<std::string> command;
    std::string directory;
    Nanoseconds started_ns = 0;
    std::string version;
    bool is_around = false;
    uint64_t budget = 0;
    std::optional<uint32_t> rate;
    std::vector<std::string> counters;
    std::string sample_on;
    bool follows_heap = false;
    std::string progress_file;
    std::string progress_match;
    double progress_total = 0;
    std::vector<std::string> links;
    std::optional<Import> imported;
    PARSCOPE_FIELDS(key, command, directory, started_ns, version, is_around, budget, rate, counters, sample_on,
                    follows_heap, progress_file, progress_match, progress_total, links, imported)
};

struct LogSize {
    std::string file;
    uint64_t bytes = 0;
    PARSCOPE_FIELDS(file, bytes)
};

struct JobEnd {
    Nanoseconds wall_ns = 0;
    int32_t exit_code = 0;
    int32_t signal = 0;
    int32_t stopped_by = 0;
    Nanoseconds user_ns = 0;
    Nanoseconds system_ns = 0;
    uint64_t peak_rss_bytes = 0;
    std::vector<LogSize> logs;
    PARSCOPE_FIELDS(wall_ns, exit_code, signal, stopped_by, user_ns, system_ns, peak_rss_bytes, logs)
};

struct Node {
    std::string name;
    std::string clock;
    double tick_ns = 0;
    double floor_ns = 0;
    std::vector<uint32_t> cores;
    std::string governor;
    std::string fast_network;
    PARSCOPE_FIELDS(name, clock, tick_ns, floor_ns, cores, governor, fast_network)
};

struct Load {
    Nanoseconds busy_ns = 0;
    uint64_t swapped_in_bytes = 0;
    PARSCOPE_FIELDS(busy_ns, swapped_in_bytes)
};

struct Loss {
    std::string name;
    uint64_t count = 0;
    PARSCOPE_FIELDS(name, count)
};

struct Binary {
    std::string path;
    std::string build_id;
    uint64_t size = 0;
    Nanoseconds modified_ns = 0;
    PARSCOPE_FIELDS(path, build_id, size, modified_ns)
};

struct Names {
    std::vector<std::string> strings;
    std::vector<uint32_t> locations;
    std::vector<uint32_t> functions;
    std::vector<uint32_t> files;
    std::vector<uint32_t> lines;
    PARSCOPE_FIELDS(strings, locations, functions, files, lines)
};

struct Site {
    std::string function;
    Role role = Role::local;
    uint32_t location = 0;
    PARSCOPE_FIELDS(function, role, location)
};

struct Mpi {
    uint64_t world = 0;
    int32_t rank = 0;
    int32_t size = 0;
    std::string library;
    Nanoseconds init_returned_ns = 0;
    Nanoseconds finalize_entered_ns = 0;
    std::optional<int32_t> abort_code;
    PARSCOPE_FIELDS(world, rank, size, library, init_returned_ns, finalize_entered_ns, abort_code)
};

struct Process {
    int32_t pid = 0;
    int32_t parent_pid = 0;
    std::string name;
    std::optional<int32_t> launcher_rank;
    bool is_launched = false;
    Nanoseconds started_ns = 0;
    Nanoseconds ended_ns = 0;
    std::optional<int32_t> exit_code;
    int32_t signal = 0;
    Nanoseconds user_ns = 0;
    Nanoseconds system_ns = 0;
    uint64_t peak_rss_bytes = 0;
    std::optional<Mpi> mpi;
    std::vector<Loss> losses;
    std::optional<uint64_t> stack_limit_bytes;
    std::optional<uint64_t> locked_limit_bytes;
    uint64_t stack_bytes = 0;
    uint64_t swapped_bytes = 0;
    uint64_t major_faults = 0;
    uint64_t tcp_sent_bytes = 0;
    uint32_t execs = 0;
    PARSCOPE_FIELDS(pid, parent_pid, name, launcher_rank, is_launched, started_ns, ended_ns, exit_code, signal, user_ns,
                    system_ns, peak_rss_bytes, mpi, losses, stack_limit_bytes, locked_limit_bytes, stack_bytes,
                    swapped_bytes, major_faults, tcp_sent_bytes, execs)
};

struct Thread {
    uint32_t number = 0;
    int32_t tid = 0;
    std::string name;
    Sampling sampling = Sampling::off;
    Nanoseconds started_ns = 0;
    Nanoseconds ended_ns = 0;
    std::optional<Nanoseconds> cpu_ns;
    Nanoseconds system_ns = 0;
    Nanoseconds queued_ns = 0;
    std::string cpus;
    PARSCOPE_FIELDS(number, tid, name, sampling, started_ns, ended_ns, cpu_ns, system_ns, queued_ns, cpus)
};

struct Cell {
    Counted what = Counted::nothing;
    uint32_t thread = 0;
    uint32_t site = 0;
    int32_t key = 0;
    PARSCOPE_FIELDS(what, thread, site, key)
};

struct Awaited {
    PartKind kind = PartKind::send;
    Needs needs = Needs::all;
    int32_t peer = 0;
    int32_t tag = 0;
    uint32_t number = 0;
    uint64_t communicator = 0;
    PARSCOPE_FIELDS(kind, needs, peer, tag, number, communicator)
};

struct Now {
    uint32_t thread = 0;
    uint32_t site = 0;
    Nanoseconds since_ns = 0;
    bool is_polling = false;
    std::vector<Awaited> awaited;
    uint32_t awaited_count = 0;
    PARSCOPE_FIELDS(thread, site, since_ns, is_polling, awaited, awaited_count)
};

struct Block {
    uint32_t frame = 0;
    uint32_t thread = 0;
    Nanoseconds first_ns = 0;
    Nanoseconds last_ns = 0;
    uint64_t count = 0;
    PARSCOPE_FIELDS(frame, thread, first_ns, last_ns, count)
};

struct Form {
    std::string subject;
    std::vector<std::string> texts;
    std::vector<std::string> labels;
    std::vector<std::string> figures;
    std::vector<FigureKind> kinds;
    bool keeps_history = false;
    PARSCOPE_FIELDS(subject, texts, labels, figures, kinds, keeps_history)
};

struct Entry {
    uint32_t form = 0;
    std::optional<uint32_t> thread;
    uint32_t parent = 0;
    uint32_t location = 0;
    std::vector<std::string> texts;
    uint32_t program = 0;
    PARSCOPE_FIELDS(form, thread, parent, location, texts, program)
};

struct Ledger {
    std::vector<Entry> entries;
    std::vector<uint64_t> changes;
    PARSCOPE_FIELDS(entries, changes)
};

struct ProcessUpdate {
    static constexpr size_t growth_width = 6;

    uint32_t id = 0;
    std::optional<Process> process;
    std::vector<Thread> threads;
    std::vector<Cell> cells;
    std::vector<uint64_t> growth;
    std::vector<Now> now;
    std::vector<Block> blocks;
    Ledger ledger;
    PARSCOPE_FIELDS(id, process, threads, cells, growth, now, blocks, ledger)
};

struct Update {
    Nanoseconds time_ns = 0;
    Nanoseconds wall_ns = 0;
    std::optional<Node> node;
    std::vector<Binary> binaries;
    std::vector<uint32_t> location_binaries;
    std::vector<uint64_t> location_addresses;
    std::vector<uint32_t> stack_parents;
    std::vector<uint32_t> stack_locations;
    std::vector<Site> sites;
    Names names;
    std::vector<ProcessUpdate> processes;
    Load load;
    std::vector<Loss> losses;
    bool is_last = false;
    std::vector<Form> forms;
    Ledger ledger;
    std::optional<uint32_t> chain;
    PARSCOPE_FIELDS(time_ns, wall_ns, node, binaries, location_binaries, location_addresses, stack_parents,
                    stack_locations, sites, names, processes, load, losses, is_last, forms, ledger, chain)
};

struct Tail {
    uint64_t follows = 0;
    PARSCOPE_FIELDS(follows)
};

struct StackFrame {
    std::string function;
    std::string module;
    std::string file;
    uint32_t line = 0;
    PARSCOPE_FIELDS(function, module, file, line)
};

struct ThreadStack {
    int32_t tid = 0;
    std::vector<StackFrame> frames;
    bool is_whole = false;
    PARSCOPE_FIELDS(tid, frames, is_whole)
};

struct ProcessStacks {
    int32_t pid = 0;
    std::vector<ThreadStack> threads;
    std::string why_none;
    PARSCOPE_FIELDS(pid, threads, why_none)
};

struct Stacks {
    uint64_t request = 0;
    std::vector<ProcessStacks> processes;
    PARSCOPE_FIELDS(request, processes)
};

}  // namespace parscope::format
