// The record types of files and of MPI-IO.
#pragma once

#include <optional>

#include "schema/record.hpp"

namespace parscope::schema {

// A transfer of less than this is small.
inline constexpr uint64_t small_transfer_bytes = 4096;

// clang-format off
PARSCOPE_RECORD(File, "file", of_process,
    "A file that the process has used. A path may have several series. A span's value is its bytes.",
    (read, write, open, close, seek, sync, metadata),
    ((path, "As opened, made absolute"),
     (kind, "`file`, `folder` (many files together), `device`, `system`, `mpi` or `stream`")),
    ((Count, reads, "Calls that read"),
     (Count, read_bytes, "What they read"),
     (Duration, reading, "Their time"),
     (Count, small_reads, "Those of under 4 KiB"),
     (Count, writes, "Calls that wrote"),
     (Count, written_bytes, "What they wrote"),
     (Duration, writing, "Their time"),
     (Count, small_writes, "Those of under 4 KiB"),
     (Duration, small_writing, "The time of those"),
     (Count, opens, "Calls that opened it"),
     (Count, seeks, "Calls that moved in it"),
     (Count, syncs, "Calls that flushed it to its disk"),
     (Duration, syncing, "Their time"),
     (Count, lookups, "Other calls about it, such as `stat`"),
     (Duration, metadata, "The time of opening, closing, seeking and looking up"),
     (Level, descriptors, "How many are open"),
     (Level, descriptor, "The one that was used last"),
     (Level, offset, "2 + where the last transfer ended, if that named its place; 1 if it did not; 0 before any"),
     (Optional<Flag>, is_estimated, "Only some small calls were timed, and the times have an estimate for the others")));

PARSCOPE_RECORD(FileTime, "file-time", of_process | with_history, "A thread's time in file calls.",
    (), (),
    ((Duration, own, "Outside MPI calls"),
     (Duration, own_with_mpi, "The part of that while MPI was running"),
     (Moment, since, "When the file call in progress began"),
     (Moment, since_in_mpi, "The same for one inside an MPI call")));

PARSCOPE_RECORD(FileTraffic, "file-traffic", of_process,
    "The bytes that the kernel counts for a thread, against those that the probe saw.",
    (), (),
    ((Level, tid, "The thread's id, or 0 once it has ended"),
     (Level, known_read, "Read in calls that were seen"),
     (Level, known_written, "Written in those"),
     (Count, unseen_read, "The rest that was read, set as the thread ends"),
     (Count, unseen_written, "The rest that was written")));

PARSCOPE_RECORD(UnseenTraffic, "file-unseen", of_process,
    "A lower bound on the unseen bytes of a thread that still runs.",
    (), (),
    ((Count, unseen_read, "Read"),
     (Count, unseen_written, "Written")));

PARSCOPE_RECORD(FilePosition, "file-position", of_process, "Where a process stands in a file that it has open.",
    (), ((path, "The file")),
    ((Level, position, "In bytes")));

PARSCOPE_RECORD(FileSize, "file-size", of_node, "A file as its file system describes it.",
    (), ((path, "The file")),
    ((Flag, exists, "It is still there"),
     (Level, size_bytes, "Its size"),
     (LevelIfKnown, stripes, "How many it has, on Lustre"),
     (LevelIfKnown, stripe_bytes, "The size of one")));

PARSCOPE_RECORD(Disk, "disk", of_node, "A file system in use.",
    (),
    ((mount, "Where it is mounted"),
     (type, "Such as `ext4`"),
     (source, "Its device or server")),
    ((Level, size_bytes, "Its size, or 0 until it has answered"),
     (Level, free_bytes, "The room left for the user"),
     (Optional<Level>, used_bytes, "What its files take. The rest of its size is reserved")));

PARSCOPE_RECORD(MpiIo, "mpi-io", of_process,
    "The calls of one MPI-IO function from one place, or the file calls that another MPI function makes for a non- "
    "blocking one. A collective span's value is 2²⁴ × (communicator + number) + members.",
    (collective, independent),
    ((function, "The MPI function"),
     (kind, "Such as `collective`, or `later` for the file calls of another function")),
    ((Optional<Count>, calls, "How many"),
     (Duration, time, "Their time"),
     (Duration, own_files, "The part of it in file calls"),
     (Count, read_bytes, "What those read"),
     (Count, written_bytes, "What they wrote"),
     (Optional<Count>, data_bytes, "What the program asked to be moved")));

PARSCOPE_RECORD(Hints, "hints", of_process, "The MPI-IO hints in effect for a file.",
    (),
    ((path, "The file"),
     (hints, "A key, a tab and a value on each line")),
    ((Moment, noted, "When they were last seen")));
// clang-format on

// File::offset, for a transfer that began at `offset`, or at the descriptor's own position if that is negative.
constexpr int64_t pack_offset(int64_t offset, int64_t bytes) { return offset < 0 ? 1 : offset + bytes + 2; }
constexpr bool follows_descriptor(int64_t packed) { return packed == 1; }
constexpr std::optional<int64_t> unpack_offset(int64_t packed) {
    return packed > 1 ? std::optional(packed - 2) : std::nullopt;
}

// The value of a collective MPI-IO span. All who take part in one call have the same `key`.
struct CollectiveIo {
    static constexpr int member_bits = 24;
    uint64_t key = 0;
    uint32_t members = 0;

    constexpr uint64_t pack() const { return key << member_bits | members % (1U << member_bits); }
    static constexpr CollectiveIo unpack(uint64_t value) {
        return {value >> member_bits, static_cast<uint32_t>(value % (1U << member_bits))};
    }
};

}  // namespace parscope::schema
