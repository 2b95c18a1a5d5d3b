#include "record/probes/mpi/transfer.hpp"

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

void log_neighbours(runtime::Log& log, Communicator& communicator, Ticks start) {
    const Neighbours& neighbours = communicator.neighbours;
    if (std::max(neighbours.source_count, neighbours.destination_count) > max_named_partners) return;
    const auto log_each = [&](const int* ranks, int count, schema::Needs needs) {
        for (int i = 0; i < count; i++)
            if (const Rank peer = communicator.world_rank(ranks[i]); peer != schema::no_peer)
                log.add({true, PartKind::neighbour, needs, peer, schema::no_tag, 0, communicator.id, 0, start});
    };
    log_each(neighbours.sources, neighbours.source_count, schema::Needs::all);
    if (neighbours.destinations != neighbours.sources || neighbours.source_count == 0)
        log_each(neighbours.destinations, neighbours.destination_count, schema::Needs::nobody);
}

}  // namespace parscope::mpi
