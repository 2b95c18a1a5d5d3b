// What a window remembers between the calls that synchronise it, so that each can name the ranks that it depends on.
#pragma once

#include <utility>

#include "record/probes/mpi/library.hpp"
#include "record/runtime/memory.hpp"

namespace parscope::mpi {

// A call with more partners than this does not list them in the log.
inline constexpr int max_named_partners = 256;

// The targets of the accesses that are not yet complete. It is used under the lock.
struct OpenAccesses {
    static constexpr uint32_t capacity = 16;

    struct Target {
        Rank rank;
        uint64_t bytes;
    };

    Target targets[capacity];
    uint32_t count;
    bool has_more;
    uint64_t more_bytes;

    Target* find(Rank rank) {
        for (uint32_t i = 0; i < count; i++)
            if (targets[i].rank == rank) return &targets[i];
        return nullptr;
    }

    void add(Rank rank, uint64_t bytes) {
        if (Target* known = find(rank)) {
            known->bytes += bytes;
            return;
        }
        if (count == capacity) {
            has_more = true;
            more_bytes += targets[--count].bytes;
        }
        targets[count++] = {rank, bytes};
    }
};

// The group that was last given to MPI_Win_start or to MPI_Win_post, as ranks of the world.
struct EpochGroup {
    Word handle;
    uint32_t freed_groups;  // when it was translated
    int size;
    Rank* ranks;  // null for a group that is empty or too large
    Ticks opened;

    void release() { runtime::release(std::exchange(ranks, nullptr), size * sizeof(Rank)); }
};

struct Epochs {
    OpenAccesses open;
    schema::Signal unlock;  // that ends the latest lock
    EpochGroup targets;
    EpochGroup origins;
};

}  // namespace parscope::mpi
