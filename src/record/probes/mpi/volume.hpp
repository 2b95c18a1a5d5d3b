// How many bytes a collective operation sends to other ranks and receives from them. A reduction counts its buffer
// once. Only the arguments that the standard makes significant for this rank are read.
#pragma once

#include "record/probes/mpi/transfer.hpp"

namespace parscope::mpi {

struct Volume {
    uint64_t sent = 0;
    uint64_t received = 0;
};

// A rank's place in an operation with a root. In an intercommunicator the rest of the root's group stands by.
enum class Place { root, member, bystander };

// The ranks that the blocks of a buffer go to or come from.
struct Partners {
    int blocks;
    int own_rank;      // -1 in an intercommunicator
    const int* ranks;  // null where block i is rank i's

    bool is_other(int block) const {
        const int rank = ranks != nullptr ? ranks[block] : block;
        return rank >= 0 && rank != own_rank;
    }

    uint64_t others() const {
        if (ranks == nullptr) return blocks - (own_rank >= 0 ? 1 : 0);
        uint64_t count = 0;
        for (int block = 0; block < blocks; block++) count += is_other(block) ? 1 : 0;
        return count;
    }
};

class CollectiveArguments {
public:
    explicit CollectiveArguments(const Call& call) : call_(call) {}

    bool in_place() const { return call_.arguments[0] == abi.in_place; }

    uint64_t block(size_t count_at, size_t type_at) const { return call_.bytes(count_at, type_at); }

    uint64_t block(size_t counts_at, int index, size_t type_at) const {
        return bytes(element(counts_at, index), call_.arguments[type_at]);
    }

    uint64_t equal_blocks(const Partners& partners, size_t count_at) const {
        const uint64_t others = partners.others();
        return others == 0 ? 0 : others * block(count_at, count_at + 1);
    }

    // The displacements lie between the counts and the type.
    uint64_t varying_blocks(const Partners& partners, size_t counts_at, size_t type_at) const {
        int64_t count = 0;
        for (int i = 0; i < partners.blocks; i++) count += partners.is_other(i) ? element(counts_at, i) : 0;
        return bytes(count, call_.arguments[type_at]);
    }

    uint64_t typed_blocks(const Partners& partners, size_t counts_at) const {
        uint64_t sum = 0;
        for (int i = 0; i < partners.blocks; i++)
            if (partners.is_other(i)) sum += bytes(element(counts_at, i), handle_at(call_.arguments[counts_at + 2], i));
        return sum;
    }

private:
    int64_t element(size_t position, int index) const {
        const Word array = call_.arguments[position];
        return call_.function.large ? as_pointer<int64_t>(array)[index] : as_pointer<int>(array)[index];
    }

    uint64_t bytes(int64_t count, Word type) const { return call_.site.type.bytes_of(count, type); }

    const Call& call_;
};

inline Volume rooted_volume(Pattern pattern, const CollectiveArguments& given, const Partners& all, Place place) {
    if (place == Place::bystander) return {};
    const bool root = place == Place::root;
    switch (pattern) {
        case Pattern::bcast: return root ? Volume{given.equal_blocks(all, 1), 0} : Volume{0, given.block(1, 2)};
        case Pattern::gather: return root ? Volume{0, given.equal_blocks(all, 4)} : Volume{given.block(1, 2), 0};
        case Pattern::gatherv: return root ? Volume{0, given.varying_blocks(all, 4, 6)} : Volume{given.block(1, 2), 0};
        case Pattern::scatter: return root ? Volume{given.equal_blocks(all, 1), 0} : Volume{0, given.block(4, 5)};
        case Pattern::scatterv: return root ? Volume{given.varying_blocks(all, 1, 3), 0} : Volume{0, given.block(5, 6)};
        default: return root ? Volume{0, given.block(2, 3)} : Volume{given.block(2, 3), 0};
    }
}

inline Volume exchange_volume(Pattern pattern, const CollectiveArguments& given, const Partners& to,
                              const Partners& from) {
    const bool in_place = given.in_place();
    switch (pattern) {
        case Pattern::allgatherv:
            return {in_place ? to.others() * given.block(4, to.own_rank, 6) : given.equal_blocks(to, 1),
                    given.varying_blocks(from, 4, 6)};
        case Pattern::alltoallv: {
            const uint64_t received = given.varying_blocks(from, 5, 7);
            return {in_place ? received : given.varying_blocks(to, 1, 3), received};
        }
        case Pattern::alltoallw: {
            const uint64_t received = given.typed_blocks(from, 5);
            return {in_place ? received : given.typed_blocks(to, 1), received};
        }
        default: return {given.equal_blocks(to, in_place ? 4 : 1), given.equal_blocks(from, 4)};
    }
}

// What is sent is always in the first argument.
inline size_t target_buffer_position(Pattern pattern) {
    switch (pattern) {
        case Pattern::bcast:
        case Pattern::get: return 0;
        case Pattern::compare_and_swap: return 2;
        case Pattern::gather:
        case Pattern::gatherv:
        case Pattern::scatter:
        case Pattern::allgather:
        case Pattern::allgatherv:
        case Pattern::alltoall:
        case Pattern::get_accumulate: return 3;
        case Pattern::scatterv:
        case Pattern::alltoallv:
        case Pattern::alltoallw: return 4;
        default: return 1;
    }
}

// The arrays of a collective or one-sided operation that moves so much.
inline Buffers buffers_of(const Call& call, Volume volume) {
    const size_t target = target_buffer_position(call.function.pattern);
    return {source_of(call, call.arguments[0] == abi.in_place ? target : 0, volume.sent),
            target_of(call, target, volume.received)};
}

// The position of the root among the arguments, or 0.
inline size_t root_position(Pattern pattern) {
    switch (pattern) {
        case Pattern::bcast: return 3;
        case Pattern::reduce: return 5;
        case Pattern::gather:
        case Pattern::scatter: return 6;
        case Pattern::gatherv:
        case Pattern::scatterv: return 7;
        default: return 0;
    }
}

inline Place place_of(const Communicator& communicator, int root) {
    if (!communicator.is_inter) return root == communicator.rank ? Place::root : Place::member;
    return root == abi.root ? Place::root : root == abi.proc_null ? Place::bystander : Place::member;
}

// After the call has succeeded. With `neighbours`, the call is a neighbourhood collective.
inline Volume collective_volume(const Call& call, const Communicator& communicator, const Neighbours* neighbours) {
    const Pattern pattern = call.function.pattern;
    const CollectiveArguments given(call);
    const int rank = communicator.rank;
    if (neighbours != nullptr) {
        if (neighbours->sources == nullptr) return {};
        return exchange_volume(pattern, given, {neighbours->destination_count, rank, neighbours->destinations},
                               {neighbours->source_count, rank, neighbours->sources});
    }
    const Partners all{communicator.peers, communicator.is_inter ? -1 : rank, nullptr};
    const Partners own_group{communicator.size, all.own_rank, nullptr};  // whose counts a reduce-scatter is given
    if (all.others() == 0) return {};
    if (const size_t root_at = root_position(pattern))
        return rooted_volume(pattern, given, all, place_of(communicator, call.integer(root_at)));
    switch (pattern) {
        case Pattern::barrier: return {};
        case Pattern::allreduce: return {given.block(2, 3), given.block(2, 3)};
        case Pattern::scan:
        case Pattern::exscan:
            return {rank + 1 < communicator.size ? given.block(2, 3) : 0, rank > 0 ? given.block(2, 3) : 0};
        case Pattern::reduce_scatter: return {given.varying_blocks(own_group, 2, 3), given.block(2, rank, 3)};
        case Pattern::reduce_scatter_block: return {given.equal_blocks(own_group, 2), given.block(2, 3)};
        default: return exchange_volume(pattern, given, all, all);
    }
}

}  // namespace parscope::mpi
