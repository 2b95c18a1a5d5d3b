// What the probe of files counts, which the collector reads too. docs/files.md explains each figure.
#pragma once

#include "record/channel/form.hpp"

namespace parscope::channel {

// A transfer of less than this is small.
inline constexpr uint64_t small_transfer_bytes = 4096;

// clang-format off
#define PARSCOPE_FILE_SUMS(X)                                                                                \
    X(count, reads) X(count, read_bytes) X(duration, reading) X(count, small_reads)                          \
    X(count, writes) X(count, written_bytes) X(duration, writing) X(count, small_writes)                     \
    X(duration, small_writing) X(count, opens) X(count, seeks) X(count, syncs) X(duration, syncing)          \
    X(count, lookups) X(duration, metadata)
#define PARSCOPE_FILE_FIGURES(X)                                                                             \
    PARSCOPE_FILE_SUMS(X) X(level, descriptors) X(level, descriptor) X(level, offset)
PARSCOPE_FORM(FileFigures, "file", "path kind", "read write open close seek sync metadata", totals,
              PARSCOPE_FILE_FIGURES);

#define PARSCOPE_TRAFFIC_FIGURES(X)                                                                          \
    X(level, tid) X(level, known_read) X(level, known_written) X(count, unseen_read) X(count, unseen_written)
PARSCOPE_FORM(TrafficFigures, "file-traffic", "", "", totals, PARSCOPE_TRAFFIC_FIGURES);
// clang-format on

}  // namespace parscope::channel
