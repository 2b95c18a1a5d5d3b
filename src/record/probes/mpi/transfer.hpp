// Counting, numbering and logging what moves, for the behaviours that start and complete it.
#pragma once

#include "record/channel/hash.hpp"
#include "record/probes/mpi/call.hpp"
#include "record/probes/mpi/in_use.hpp"
#include "record/probes/mpi/status.hpp"

namespace parscope::mpi {

using schema::PartKind;

// A transfer of this size takes longer than a poll in a tight loop is assumed to.
inline constexpr uint64_t large_transfer_bytes = uint64_t{64} << 10;

// Under the lock. When there are too many to keep, it is one that numbers nothing.
[[gnu::cold]] Numbering& add_numbering(Communicator& communicator, uint64_t key, Rank peer);

PARSCOPE_INLINE Numbering& numbering_of(Communicator& communicator, const Request& message) {
    static_assert(4 * schema::tag_classes <= 1 << 12);
    auto tag_class = static_cast<uint32_t>(message.tag);
    if (tag_class >= schema::tag_classes) [[unlikely]]
        tag_class %= schema::tag_classes;
    const uint64_t key =
        (uint64_t{static_cast<uint32_t>(message.rank)} << 12) + tag_class * 4 + (message.is_partitioned ? 2 : 1);
    Numbering* known = communicator.numberings.find(key);
    return known != nullptr ? *known : add_numbering(communicator, key, message.peer);
}

// The rank and the tag may be wildcards, MPI_PROC_NULL, or invalid.
PARSCOPE_INLINE Request address(Request::Kind kind, Communicator& communicator, int rank, int tag) {
    return {.kind = kind,
            .rank = rank,
            .peer = communicator.world_rank(rank),
            .tag = tag == abi.any_tag ? schema::any_tag : tag,
            .identity = communicator.id};
}

PARSCOPE_INLINE void await(Call& call, const Request& request) {
    if (request.peer == schema::no_peer && request.kind != Request::Kind::collective) [[unlikely]]
        return;
    call.awaits({request.kind, request.needs, request.peer, request.tag, request.number, request.identity});
}

PARSCOPE_INLINE void log_part(Call& call, PartKind kind, const Request& request, uint64_t bytes, Ticks posted) {
    if (call.kept)
        call.log({true, kind, request.needs, request.peer, request.tag, request.number,
                  request.identity + (request.is_partitioned ? 1 : 0), bytes, posted});
}

// The arrays that a call's buffers lie in.
PARSCOPE_INLINE ArrayMetrics* source_of(const Call& call, size_t position, uint64_t bytes) {
    return bytes == 0 ? nullptr : call.site.source.at(call.thread, call.arguments[position]);
}

PARSCOPE_INLINE ArrayMetrics* target_of(const Call& call, size_t position, uint64_t bytes) {
    return bytes == 0 ? nullptr : call.site.target.at(call.thread, call.arguments[position]);
}

// Under the lock: counts the same bytes for the site and for the arrays.
PARSCOPE_INLINE void count_transfer(CallSite& site, Buffers buffers, uint64_t sent, uint64_t received, Ticks time) {
    site.counters.count_transfer(sent, received, time);
    buffers.count(sent, received, time);
}

// These two are called under the lock, and give the message its number.
PARSCOPE_INLINE void count_sent(Communicator& communicator, Request& message) {
    Numbering& numbering = numbering_of(communicator, message);
    channel::CounterRecord& peer = *numbering.counter;
    peer.count++;
    peer.sent_bytes += message.sent_bytes;
    message.number = ++numbering.sent;
}

PARSCOPE_INLINE void count_received(Communicator& communicator, Request& message) {
    Numbering& numbering = numbering_of(communicator, message);
    channel::CounterRecord& peer = *numbering.counter;
    peer.received_count++;
    peer.received_bytes += message.received_bytes;
    if (message.number == 0) message.number = ++numbering.received;  // else a probe has matched it
}

// What a receive turned out to be. False if it was no message. Not under the lock. Only a request can be cancelled,
// and MPICH's probes leave that part of the status as they found it.
PARSCOPE_INLINE bool resolve(Communicator& communicator, Request& receive, Word status) {
    if (receive.is_known) [[unlikely]]
        return receive.peer != schema::no_peer;
    const Status outcome = read_status(status);
    receive.rank = outcome.source;
    receive.peer = receive.is_active && outcome.cancelled ? schema::no_peer : communicator.world_rank(outcome.source);
    receive.tag = outcome.tag;
    const bool is_message = receive.peer != schema::no_peer && receive.peer != schema::any_peer;
    receive.received_bytes = is_message ? outcome.bytes : 0;
    return is_message;
}

PARSCOPE_INLINE void activate(Call& call, Request& request, Ticks posting) {
    request.is_active = true;
    request.is_large = std::max(request.sent_bytes, request.received_bytes) >= large_transfer_bytes;
    request.site = &call.site;
    request.posted = call.start;
    request.posting = posting;
    if (request.is_large) [[unlikely]]
        world.large_transfers++;
}

PARSCOPE_INLINE void deactivate(Request& request) {
    if (request.is_large) [[unlikely]]
        world.large_transfers--;
    request.is_active = request.is_large = request.is_cancelling = false;
}

// Under the lock. Returns the communicator of a request that it replaced, to stop using afterwards.
[[nodiscard]] PARSCOPE_INLINE Communicator* remember(runtime::FlatMap<Request>& table, Word handle, Request& request) {
    Request* slot = table.insert(handle);
    if (slot == nullptr) [[unlikely]] {
        deactivate(request);
        return request.communicator;
    }
    Communicator* replaced = nullptr;
    if (!slot->is_spent()) {
        deactivate(*slot);
        replaced = slot->communicator;
    }
    request.is_kept = true;
    request.serial = ++world.request_serial;
    copy_request(*slot, request);
    return replaced;
}

// Starts a request: counts what is known of it, and logs that. Under the lock.
PARSCOPE_INLINE void post(Call& call, Communicator& communicator, Request& request, Ticks posting) {
    activate(call, request, posting);
    if (request.kind == Request::Kind::receive) return;
    count_transfer(call.site, request.buffers, request.sent_bytes, request.received_bytes, posting);
    if (request.kind == Request::Kind::collective) {
        request.number = request.is_persistent ? request.number + 1 : ++communicator.collectives;
        log_part(call, PartKind::collective_posted, request, request.sent_bytes + request.received_bytes, call.start);
    } else if (request.peer != schema::no_peer) {
        count_sent(communicator, request);
        log_part(call, PartKind::send_posted, request, request.sent_bytes, call.start);
    }
}

// For a call that has just stored a request at `returned`.
PARSCOPE_INLINE void begin_request(Call& call, Communicator& communicator, Request& request, bool is_persistent,
                                   Word returned) {
    request.is_persistent = is_persistent;
    if (is_persistent || request.kind == Request::Kind::receive || request.needs == schema::Needs::neighbours)
        request.communicator = use(&communicator, call.concurrent);
    Communicator* replaced = nullptr;
    {
        const WorldLock lock(call.concurrent);
        if (!is_persistent) post(call, communicator, request, call.busy);
        replaced = remember(world.requests, handle_at(returned), request);
    }
    stop_using(replaced, call.concurrent);
}

// Undoes the counting and numbering of a send that was cancelled. Not under the lock.
[[gnu::cold]] void take_back_send(const Request& send);

// Follows the part of a neighbourhood collective that is logged. Not under the lock.
void log_neighbours(runtime::Log& log, Communicator& communicator, Ticks start);

// A collective operation that is about to be entered, and one that has returned.
inline Request enter_collective(Call& call, const InUse& communicator, schema::Needs needs, Rank root) {
    Request operation{.kind = Request::Kind::collective, .needs = needs, .peer = root};
    if (communicator && call.mode() == blocking) {
        operation.tag = communicator->members();
        operation.number = communicator->collectives + 1;
        operation.identity = communicator->id;
        await(call, operation);
    }
    return operation;
}

inline void leave_collective(Call& call, Communicator& communicator, Request& operation) {
    operation.tag = communicator.members();
    operation.identity = communicator.id;
    // Ranks make persistent operations in one order, and may start them in any.
    if (call.mode() == persistent) operation.identity = channel::mix(communicator.id, ++communicator.children);
    if (call.mode() != blocking) {
        begin_request(call, communicator, operation, call.mode() == persistent, call.last_argument());
        return;
    }
    operation.number = ++communicator.collectives;
    log_part(call, PartKind::collective, operation, operation.sent_bytes + operation.received_bytes, call.start);
    if (call.kept && operation.needs == schema::Needs::neighbours)
        log_neighbours(call.thread.log, communicator, call.start);
}

}  // namespace parscope::mpi
