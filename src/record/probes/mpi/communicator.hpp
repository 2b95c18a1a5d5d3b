// A communicator or a window, with an identity that all its members work out alike without talking.
#pragma once

#include "record/probes/mpi/epochs.hpp"
#include "record/runtime/flat_map.hpp"
#include "record/runtime/shared.hpp"

namespace parscope::mpi {

// Counts the messages to and from one peer with one class of tags. MPI keeps those in order, so the n-th sent is the
// n-th received.
struct Numbering {
    uint32_t sent;
    uint32_t received;
    channel::CounterRecord* counter;
};

// The ranks that a neighbourhood collective sends to and receives from, in the order of its arguments.
struct Neighbours {
    int* sources;
    int* destinations;
    int source_count;
    int destination_count;
    size_t allocated;
};

// It lives as long as its handle or a request on it does.
struct Communicator {
    uint64_t id;
    int32_t users;
    bool in_world_order;  // its peers are the world's ranks
    bool is_inter;
    bool is_permanent;  // nobody can free it, so threads need not count its users
    int rank;
    int size;
    int peers;  // the size of the group that messages go to
    uint32_t collectives;
    uint32_t children;
    runtime::FlatMap<Numbering> numberings;

    // Peers are translated one by one as they are met: all at once takes time quadratic in the ranks.
    Word peer_group;
    int32_t* world_ranks;  // 0 where not yet known
    Neighbours neighbours;
    Epochs epochs;  // of a window

    int members() const { return is_inter ? size + peers : size; }

    // Also takes MPI_ANY_SOURCE, and ranks that MPI is going to refuse.
    [[gnu::always_inline]] Rank world_rank(int peer) {
        if (static_cast<unsigned>(peer) >= static_cast<unsigned>(peers)) [[unlikely]]
            return peer == abi.any_source ? schema::any_peer : schema::no_peer;
        return in_world_order ? Rank(peer) : translate(peer);
    }

    Rank translate(int peer);
    const Neighbours& find_neighbours(Word handle);
};

// A table's entry for a handle.
struct Known {
    Communicator* communicator;
    bool is_spent() const { return communicator == nullptr; }
};

// Asks MPI, so not under the lock.
Rank world_rank_in(Word group, int rank);

// A description of the communicator with this valid handle, with one user and no identity. Null without memory.
Communicator* describe_communicator(Word handle);

// Identities. The first is for what all members of a parent create together, as its `child`-th.
uint64_t derived_identity(const Communicator& made, Word handle, uint64_t parent, uint32_t child);
uint64_t identity_by_members(const Communicator& made, Word handle);

// Hands the one use over to the table.
void enter_handle(runtime::FlatMap<Known>& table, Word handle, Communicator* communicator);
void remove_handle(runtime::FlatMap<Known>& table, Word handle, const Communicator* communicator);

[[gnu::cold]] void destroy(Communicator* communicator);

}  // namespace parscope::mpi
