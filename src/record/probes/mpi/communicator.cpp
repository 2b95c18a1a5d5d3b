#include "record/probes/mpi/communicator.hpp"

#include <algorithm>
#include <utility>

#include "record/channel/hash.hpp"
#include "record/probes/mpi/in_use.hpp"

namespace parscope::mpi {

constinit World world;

namespace {

using channel::mix;

constexpr int32_t known_rank_bias = 4;  // keeps every peer, the special ones too, away from 0

// Hashes `max_members` members of each group, spread evenly from the first. The two sides of an intercommunicator get
// the same.
uint64_t hash_members(const Communicator& made, Word handle, int max_members) {
    const auto hash_group = [max_members](Word group, int size) {
        uint64_t hash = mix(0, size);
        const int64_t count = std::min(size, max_members);
        for (int64_t i = 0; i < count; i++) hash = mix(hash, world_rank_in(group, static_cast<int>(i * size / count)));
        return hash;
    };
    const Word local = ask_for_handle(Id::MPI_Comm_group, handle);
    const uint64_t hash = hash_group(local, made.size) + (made.is_inter ? hash_group(made.peer_group, made.peers) : 0);
    free_group(local);
    return hash;
}

}  // namespace

Rank world_rank_in(Word group, int rank) {
    int translated = abi.undefined;
    if (group != 0 && world.group != 0) ask(Id::MPI_Group_translate_ranks, group, 1, &rank, world.group, &translated);
    return translated < 0 ? schema::foreign_peer : Rank(translated);
}

Rank Communicator::translate(int peer) {
    const std::atomic_ref known(world_ranks[peer]);
    if (known.load(std::memory_order_relaxed) == 0)
        known.store(world_rank_in(peer_group, peer) + known_rank_bias, std::memory_order_relaxed);
    return Rank(known.load(std::memory_order_relaxed) - known_rank_bias);
}

const Neighbours& Communicator::find_neighbours(Word handle) {
    int topology = abi.undefined;
    if (neighbours.allocated != 0 || !ask(Id::MPI_Topo_test, handle, &topology)) return neighbours;
    int in = 0;
    int out = 0;
    int weighted = 0;
    if (topology == abi.cart && ask(Id::MPI_Cartdim_get, handle, &in)) out = in *= 2;
    if (topology == abi.graph && ask(Id::MPI_Graph_neighbors_count, handle, rank, &in)) out = in;
    if (topology == abi.dist_graph) ask(Id::MPI_Dist_graph_neighbors_count, handle, &in, &out, &weighted);

    const size_t allocated = (2 * (in + out) + 1) * sizeof(int);  // the second half takes the weights
    auto* ranks = static_cast<int*>(runtime::allocate(allocated));
    if (ranks == nullptr) return neighbours;
    neighbours = {ranks, topology == abi.dist_graph ? ranks + in : ranks, in, out, allocated};
    if (topology == abi.cart) {
        for (int axis = 0; 2 * axis < in; axis++)
            ask(Id::MPI_Cart_shift, handle, axis, 1, &ranks[2 * axis], &ranks[2 * axis + 1]);
    } else if (topology == abi.graph) {
        ask(Id::MPI_Graph_neighbors, handle, rank, in, ranks);
    } else if (topology == abi.dist_graph) {
        int* weights = ranks + in + out;
        ask(Id::MPI_Dist_graph_neighbors, handle, in, ranks, weights, out, ranks + in, weights + in);
    }
    return neighbours;
}

Communicator* describe_communicator(Word handle) {
    auto* made = runtime::make<Communicator>();
    if (made == nullptr) return nullptr;
    int inter = 0;
    ask(Id::MPI_Comm_test_inter, handle, &inter);
    ask(Id::MPI_Comm_rank, handle, &made->rank);
    ask(Id::MPI_Comm_size, handle, &made->size);
    ask(inter != 0 ? Id::MPI_Comm_remote_size : Id::MPI_Comm_size, handle, &made->peers);
    made->users = 1;
    made->is_inter = inter != 0;
    made->in_world_order = handle == abi.comm_world;
    if (made->in_world_order) return made;
    made->peer_group = ask_for_handle(inter != 0 ? Id::MPI_Comm_remote_group : Id::MPI_Comm_group, handle);
    made->world_ranks = static_cast<int32_t*>(runtime::allocate(made->peers * sizeof(int32_t)));
    if (made->world_ranks != nullptr) return made;
    destroy(made);
    return nullptr;
}

// Communicators that one call creates are disjoint, so their first members tell them apart.
uint64_t derived_identity(const Communicator& made, Word handle, uint64_t parent, uint32_t child) {
    return mix(mix(parent, child), hash_members(made, handle, 1));
}

uint64_t identity_by_members(const Communicator& made, Word handle) {
    // Open MPI searches the world for each member, so all of a large group would take the square of the ranks.
    constexpr int max_members = 1024;
    const uint64_t members = hash_members(made, handle, max_members);
    const WorldLock lock;
    uint32_t* creations = world.creations.insert(members);
    return mix(members, creations != nullptr ? ++*creations : 0);
}

void enter_handle(runtime::FlatMap<Known>& table, Word handle, Communicator* communicator) {
    {
        const WorldLock lock;
        if (Known* known = table.insert(handle)) std::swap(known->communicator, communicator);
    }
    stop_using(communicator);
}

// Another thread may have been given the same handle since MPI freed it.
void remove_handle(runtime::FlatMap<Known>& table, Word handle, const Communicator* communicator) {
    Communicator* removed = nullptr;
    {
        const WorldLock lock;
        Known* known = table.find(handle);
        if (known != nullptr && known->communicator == communicator) std::swap(known->communicator, removed);
    }
    stop_using(removed);
}

void destroy(Communicator* communicator) {
    free_group(communicator->peer_group);
    {
        const WorldLock lock;
        world.numberings -= communicator->numberings.size();
    }
    communicator->numberings.clear();
    runtime::release(communicator->world_ranks, communicator->peers * sizeof(int32_t));
    runtime::release(communicator->neighbours.sources, communicator->neighbours.allocated);
    communicator->epochs.targets.release();
    communicator->epochs.origins.release();
    runtime::release(communicator, sizeof *communicator);
}

Communicator* InUse::adopt(Word handle) {
    Communicator* made = describe_communicator(handle);
    if (made == nullptr) return nullptr;
    made->id = handle == abi.comm_world ? 1 : identity_by_members(*made, handle);
    enter_handle(world.communicators, handle, use(made));
    return made;
}

channel::CounterRecord& add_peer_counter(uint64_t key, schema::Counted what, Rank peer) {
    using Counter = channel::CounterRecord;
    Counter** added = world.peer_counters.insert(key);
    if (added == nullptr) return runtime::record<Counter>(0);
    return *(*added = &runtime::record<Counter>(runtime::add_record(Counter{.what = what, .key = peer})));
}

}  // namespace parscope::mpi
