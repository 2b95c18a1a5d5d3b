// The MPI state that a process's threads share. Nothing here runs a destructor at exit, when MPI may still be called.
#pragma once

#include "record/probes/mpi/communicator.hpp"
#include "record/probes/mpi/request.hpp"
#include "record/runtime/spin_lock.hpp"

namespace parscope::mpi {

struct World {
    bool concurrent = false;  // threads may be inside MPI at the same time
    runtime::SpinLock lock;
    std::atomic<int32_t> large_transfers{0};  // pending ones

    // By handle.
    runtime::FlatMap<Request> requests;
    runtime::FlatMap<Request> messages;
    runtime::FlatMap<Known> communicators;
    runtime::FlatMap<Known> windows;
    runtime::FlatMap<Known> files;
    Communicator* comm_world = nullptr;  // once MPI_Init has returned: threads find it without the lock

    runtime::FlatMap<channel::CounterRecord*> peer_counters;
    runtime::FlatMap<uint32_t> creations;  // of communicators without a parent, by their members
    uint32_t numberings = 0;
    uint32_t request_serial = 0;
    std::atomic<uint32_t> freed_groups{0};  // after each, a handle may mean another group

    Word group = 0;
    Rank rank = 0;
    int size = 0;
    bool on_one_node = false;
};

[[gnu::visibility("hidden")]] extern constinit World world;

// Guards the tables above, the numberings in communicators, and the counters of sizes and peers.
class WorldLock : runtime::Locked {
public:
    [[gnu::always_inline]] explicit WorldLock(bool concurrent = world.concurrent) : Locked(world.lock, concurrent) {}
};

[[gnu::cold]] channel::CounterRecord& add_peer_counter(uint64_t key, schema::Counted what, Rank peer);

// Under the lock.
inline channel::CounterRecord& peer_counter(schema::Counted what, Rank peer) {
    const uint64_t key = static_cast<uint64_t>(what) << 32 | static_cast<uint32_t>(peer);
    channel::CounterRecord* const* known = world.peer_counters.find(key);
    return known != nullptr ? **known : add_peer_counter(key, what, peer);
}

}  // namespace parscope::mpi
