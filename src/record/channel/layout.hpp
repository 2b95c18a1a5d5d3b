// The memory that one process shares with its node's collector:
//
//     [ Header ][ records, 64 bytes each ... ][ buffers ... ]
//
// The process only adds: it never moves or frees a thing here, so the collector can read at any moment, without a
// lock, and after the process has died. Each counter has one writer and grows, but for a cancelled send; a snapshot may
// catch a call half counted, and the next one makes up for it. The memory is large but sparse, and the process maps and
// commits a piece before its first use. The collector trusts no offset or index, since a faulty program may write
// anywhere.
//
// A CPU may show one thread's stores to another in any order. So whatever says that other words are ready is stored
// with release and loaded with acquire: a record's kind, a ring's positions, and the header's flags. Counters and `Now`
// are plain words, of which the collector needs no order.
//
// Times are ticks of the clock that the header names. Both sides come from one build, so this is not a file format.
#pragma once

#include <atomic>
#include <cstdint>

#include "record/channel/proxy.hpp"
#include "record/channel/ring.hpp"
#include "record/python/layout.hpp"
#include "schema/losses.hpp"
#include "schema/mpi.hpp"

namespace parscope::channel {

inline constexpr uint64_t layout_mark = 0x70617273'63000116;  // change it with the layout

using RecordId = uint32_t;  // 0 is no record: a place to write to when there is no room for another
using Offset = uint32_t;    // from the start of the mapping

// The top 16 bits are a module's id, the rest an address as linked.
using CodeAddress = uint64_t;
inline constexpr int module_shift = 48;

// In this module, which is no file, the rest is the id of a `NamedRecord` and then a line.
inline constexpr uint64_t named_module = 0xffff;
inline constexpr int line_bits = 24;

constexpr bool is_named(CodeAddress address) { return address >> module_shift == named_module; }
constexpr RecordId named_record(CodeAddress address) { return address >> line_bits & ((1U << line_bits) - 1); }
constexpr uint32_t named_line(CodeAddress address) { return address & ((1U << line_bits) - 1); }

// In this one, it is the number of a section of generated code and an offset from its `ObjectRecord::base`. In module 0
// it is an address in no file, which the process's perf map may name.
inline constexpr uint64_t registered_module = 4095;
inline constexpr int section_shift = 32;

constexpr uint32_t section_number(CodeAddress address) { return static_cast<uint16_t>(address >> section_shift); }
constexpr uint32_t section_offset(CodeAddress address) { return address; }

// A loss whose name the process makes up, such as missed_static:busybox.
struct NamedLoss {
    std::atomic<uint64_t> count;  // falls again if the program did not start
    std::atomic<uint8_t> is_taken;
    char name[55];
};

struct Usage {
    Nanoseconds user_ns;
    Nanoseconds system_ns;
    uint64_t peak_rss_bytes;        // which may be the parent's: see runtime/peak_rss.hpp
    uint64_t image_peak_rss_bytes;  // only where that has not grown beyond `Header::inherited_rss_bytes`
};

struct MpiFacts {
    std::atomic<uint32_t> has_rank;  // set last
    Rank rank;
    int32_t size;
    Ticks init_returned;
    Ticks finalize_entered;
    std::atomic<uint32_t> aborted;  // set after the code
    int32_t abort_code;
    uint64_t world;  // the same in all its ranks
    char library[128];
};

struct Header {
    uint64_t mark;
    uint32_t clock;  // a clock::Source
    Offset buffers;  // where the records end
    int32_t parent_pid;
    Rank launcher_rank;    // the rank that the environment gives it, or -1
    uint32_t is_launched;  // it is what `parscope run` became, inside a launcher
    Ticks started;
    uint64_t inherited_rss_bytes;  // 0 in a forked child
    char name[256];

    std::atomic<RecordId> records;  // how many have been taken
    schema::ByLoss<std::atomic<uint64_t>> losses;
    NamedLoss named_losses[32];
    MpiFacts mpi;
    ProxyCalls proxy;
    python::Interpreter python;  // for the stacks of a live process

    std::atomic<uint32_t> has_exited;  // set after the next three
    int32_t exit_code;
    Ticks exited;
    Usage usage;

    // The process raises the first and signals the collector, which copies it to the second (a futex) once the run
    // holds all that was counted.
    std::atomic<uint32_t> flush_asked;
    std::atomic<uint32_t> flush_done;
    std::atomic<int32_t> collector_pid;            // 0 until it has seen this process
    std::atomic<uint32_t> collector_outlives_job;  // then no process need wait for that
    std::atomic<Nanoseconds> collector_seen;       // when it last drained, by the monotonic clock
    std::atomic<Nanoseconds> job_started;          // by the wall clock, from which the collectors count their moments
};

inline constexpr Offset records_offset = 4608;
inline constexpr Offset record_size = 64;
static_assert(sizeof(Header) <= records_offset);

// A record's first word, stored last.
enum class RecordKind : uint32_t { unfinished, module, site, counter, thread, lane, series, named, object, perf_map };

struct ModuleRecord {
    static constexpr RecordKind is = RecordKind::module;
    RecordKind kind;
    uint16_t id;
    uint16_t build_id_size;
    Offset path;
    uint32_t path_size;
    uint64_t file_size;
    Nanoseconds modified_ns;
    uint8_t build_id[32];
};

// A function that the process has named itself.
struct NamedRecord {
    static constexpr RecordKind is = RecordKind::named;
    RecordKind kind;
    schema::CodeKind code;
    Offset texts;  // its name, its source file and its module, each ending in a zero
    uint32_t texts_size;
};

// A section of code that a compiler has registered, with a copy of its ELF object.
struct ObjectRecord {
    static constexpr RecordKind is = RecordKind::object;
    RecordKind kind;
    uint32_t section;
    Offset object;
    uint32_t object_size;
    uint64_t base;
};

// The size of the process's perf map from `time` on, and where that of an earlier process with its id ended.
struct PerfMapRecord {
    static constexpr RecordKind is = RecordKind::perf_map;
    RecordKind kind;
    int32_t pid;  // as it sees itself
    Ticks time;
    uint64_t size;
    uint64_t stale_size;
    uint64_t stale_hash;
};

// One function, called from one place.
struct SiteRecord {
    static constexpr RecordKind is = RecordKind::site;
    RecordKind kind;
    schema::Role role;
    char function[51];  // after its zero, the method that led to it, if any
    CodeAddress caller;
};

struct CounterRecord {
    static constexpr RecordKind is = RecordKind::counter;
    RecordKind kind;
    schema::Counted what;
    uint16_t thread;
    RecordId site;
    int32_t key;
    uint64_t count;
    Ticks ticks;
    uint64_t sent_bytes;
    uint64_t received_bytes;
    uint64_t received_count;
};

struct ThreadRecord {
    static constexpr RecordKind is = RecordKind::thread;
    RecordKind kind;
    uint16_t number;  // 0 is the main thread
    schema::Sampling sampling;
    int32_t tid;
    Ticks started;
    Ticks ended;         // 0 while it runs
    Nanoseconds cpu_ns;  // these two are set when it ends
    Nanoseconds system_ns;
    Nanoseconds queued_ns;  // only for the thread that ends the process
};

struct LaneRecord {
    static constexpr RecordKind is = RecordKind::lane;
    RecordKind kind;
    Offset lane;
};

inline constexpr uint16_t whole_process = UINT16_MAX;
inline constexpr uint32_t max_text_size = 4096;

// One thing that has metrics: see schema/record.hpp.
struct SeriesRecord {
    static constexpr RecordKind is = RecordKind::series;
    RecordKind kind;
    uint16_t thread;  // or `whole_process`
    RecordId parent;
    Offset signature;  // of its record type
    uint32_t signature_size;
    Offset labels;  // each ends in a zero
    uint32_t labels_size;
    Offset metrics;
    CodeAddress place;
};

// Something that a series did, from one time to another.
struct Span {
    RecordId series;
    uint16_t thread;
    uint16_t kind;  // a `Span` of its record type
    Ticks start;
    Ticks end;
    uint64_t value;
};

struct Event {
    bool is_part;
    schema::EventKind kind;
    uint16_t thread;
    RecordId site;
    Ticks start;
    Ticks end;
    Ticks busy;      // inside MPI; for one call, end less start less its callbacks' calls
    uint64_t count;  // of calls; for one call, of its parts, which precede it
};

struct Part {
    bool is_part;
    schema::PartKind kind;
    schema::Needs needs;
    Rank peer;        // for a collective its root, or where lower ranks are needed, its own rank there
    int32_t tag;      // for a collective, how many ranks take part
    uint32_t number;  // from 1, by communicator, peer, tag class and direction; 0 if unknown
    uint64_t communicator;
    uint64_t bytes;
    Ticks posted;
};

union LogItem {
    Event event;
    Part part;
};

// In a ring of words, followed by its frames, innermost first.
struct Sample {
    Ticks time;
    uint64_t weight;  // nanoseconds of CPU time, or events of the counter that is sampled on
    RecordId site;    // of the call in progress, or else of the last one
    uint16_t thread;
    uint16_t frames : 14;
    uint16_t in_call : 1;
    uint16_t whole : 1;
};

// A message or collective operation that the call in progress depends on.
struct Awaited {
    schema::PartKind kind;
    schema::Needs needs;
    Rank peer;
    int32_t tag;
    uint32_t number;  // of a collective operation
    uint64_t communicator;
};

// What a thread is doing.
struct Now {
    static constexpr uint32_t max_awaited = 16;
    static constexpr Ticks untimed = 1;

    Ticks entered;  // 0 outside a call; `untimed` in a poll that is not timed
    RecordId site;  // stays after the call
    uint32_t awaited_count;
    Ticks polling_since;   // 0 outside a streak of failed polls
    Ticks polled_tightly;  // when the streak was last seen to do little but poll
    uint16_t thread;
    Awaited awaited[max_awaited];
};

// A thread's buffers. The next thread takes them over when it ends.
struct Lane {
    Now now;
    Ring<LogItem> log;
    Ring<uint64_t> samples;
    Ring<Span> spans;
};

}  // namespace parscope::channel
