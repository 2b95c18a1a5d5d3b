// Which file a descriptor or a path stands for. Nothing here takes a lock, since programs use files in signal handlers.
//
// The first files get series of their own. A later one is summed with its folder's, until it has proved large.
#pragma once

#include "record/runtime/lazy_array.hpp"
#include "record/runtime/series.hpp"
#include "record/runtime/thread.hpp"
#include "schema/io.hpp"

namespace parscope::io {

using FileMetrics = schema::InProcess<schema::File>;

enum class Kind : uint8_t {
    file,
    folder,  // many files together
    device,
    system,  // /proc and /sys
    mpi,     // what MPI opens for its own purposes
    stream,  // pipes and terminals, whose time is spent waiting for others
    other,   // sockets and the like, which are no files
};

struct File {
    uint64_t hash;
    runtime::RecordId id;
    Kind kind;
    FileMetrics* metrics;

    // The thread that alone adds to its sums, and so needs no locked instruction. The others share a second series.
    const runtime::Thread* owner;
    mutable FileMetrics* others;

    bool is_timed() const { return kind < Kind::stream; }
    bool is_logged() const { return kind < Kind::system; }
};

inline constexpr int max_descriptors = 1 << 16;  // those above are looked up at each call
[[gnu::visibility("hidden")]] extern constinit runtime::LazyArray<std::atomic<File*>, 1024, max_descriptors>
    descriptors;

// For one that was opened unseen. Null if it is not open.
File* identify(int descriptor);

[[gnu::always_inline]] inline File* known_file(int descriptor) {
    const std::atomic<File*>* known = descriptors.find(static_cast<unsigned>(descriptor));
    return known != nullptr ? known->load(std::memory_order_acquire) : nullptr;
}

[[gnu::always_inline]] inline File* file_of(int descriptor) {
    File* file = known_file(descriptor);
    return file != nullptr ? file : identify(descriptor);
}

// The metrics for a thread that is not the owner.
FileMetrics& shared_metrics(const File& file);

// Who opens it. Outside MPI-IO, MPI either only reads its own files, or keeps them in places of its own.
enum class Opener : uint8_t { program, mpi_io, mpi_to_read, mpi_to_write };
Opener present_opener(bool only_reads);

// These three note nothing in a child of `vfork`, whose descriptors are its own and whose memory is its parent's.
File* note_opened(int descriptor, Opener opener);
void note_duplicate(int descriptor, int copy);
void note_closed(int first, int last);

// Its own series if it has one, and else its folder's. `folder` is a descriptor or AT_FDCWD.
File* file_at(int folder, const char* path, Opener opener);

// What a descriptor has added to a folder's series. Null if that is not kept.
FileMetrics* share_in_folder(int descriptor);

// Gives the descriptor's file a series of its own if its share has become large.
void reconsider(int descriptor);

void forget_files();

}  // namespace parscope::io
