#include "record/probes/mpi/transfer.hpp"

#include "record/channel/hash.hpp"

namespace parscope::mpi {

Numbering& add_numbering(Communicator& communicator, uint64_t key, Rank peer) {
    constexpr uint32_t max_numberings = 20'000;
    static constinit Numbering unnumbered{};
    channel::CounterRecord* const counter = &peer_counter(schema::Counted::messages, peer);
    Numbering* numbering = world.numberings < max_numberings ? communicator.numberings.insert(key) : nullptr;
    if (numbering == nullptr) {
        runtime::count_loss(schema::Loss::unnumbered_messages);
        return unnumbered = {UINT32_MAX, UINT32_MAX, counter};  // the next number is 0
    }
    world.numberings++;
    numbering->counter = counter;
    return *numbering;
}

void take_back_send(const Request& send) {
    const WorldLock lock;
    send.site->counters.take_back_transfer(send.sent_bytes);
    if (ArrayMetrics* array = send.buffers.source) {
        array->transfers--;
        array->sent_bytes -= send.sent_bytes;
    }
    if (send.peer == schema::no_peer) return;
    channel::CounterRecord& peer = peer_counter(schema::Counted::messages, send.peer);
    peer.count--;
    peer.sent_bytes -= send.sent_bytes;
    if (send.number == 0) return;
    // The receiver will number only the messages that it gets.
    world.communicators.for_each([&](const Known& known) {
        if (!known.is_spent() && known.communicator->id == send.identity)
            numbering_of(*known.communicator, send).sent--;
    });
    world.requests.for_each([&](Request& later) {
        if (later.is_active && later.kind == send.kind && later.identity == send.identity && later.rank == send.rank &&
            (later.tag - send.tag) % schema::tag_classes == 0 && later.number > send.number)
            later.number--;
    });
}

void log_neighbours(Call& call, Communicator& communicator) {
    const Neighbours& neighbours = communicator.neighbours;
    if (!call.kept || std::max(neighbours.source_count, neighbours.destination_count) > max_named_partners) return;
    const auto log_each = [&](const int* ranks, int count, schema::Needs needs) {
        for (int i = 0; i < count; i++)
            if (const Rank peer = communicator.world_rank(ranks[i]); peer != schema::no_peer)
                log_part(call, PartKind::neighbour,
                         {.needs = needs, .peer = peer, .tag = schema::no_tag, .identity = communicator.id}, 0,
                         call.start);
    };
    log_each(neighbours.sources, neighbours.source_count, schema::Needs::all);
    if (neighbours.destinations != neighbours.sources || neighbours.source_count == 0)
        log_each(neighbours.destinations, neighbours.destination_count, schema::Needs::nobody);
}

Request enter_collective(Call& call, const InUse& communicator, schema::Needs needs, Rank root) {
    Request operation{.kind = Request::Kind::collective, .needs = needs, .peer = root};
    if (communicator && call.mode() == blocking) {
        operation.tag = communicator->members();
        operation.number = communicator->collectives + 1;
        operation.identity = communicator->id;
        await(call, operation);
    }
    return operation;
}

void leave_collective(Call& call, Communicator& communicator, Request& operation) {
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
    if (operation.needs == schema::Needs::neighbours) log_neighbours(call, communicator);
}

}  // namespace parscope::mpi
