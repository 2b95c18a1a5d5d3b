#include "probes/mpi/transfer.hpp"

namespace parscope::mpi {

Numbering& add_numbering(Communicator& communicator, uint64_t key, int32_t peer) {
    constexpr uint32_t most_numberings = 20'000;
    static constinit Numbering unnumbered{};
    channel::CounterRecord* const counter = &peer_counter(channel::Counted::messages, peer);
    Numbering* numbering = world.numberings < most_numberings ? communicator.numberings.insert(key) : nullptr;
    if (numbering == nullptr) {
        runtime::count_loss(channel::Loss::unnumbered_messages);
        return unnumbered = {UINT32_MAX, UINT32_MAX, counter};  // the next number is 0
    }
    world.numberings++;
    numbering->counter = counter;
    return *numbering;
}

Request enter_collective(Call& call, const InUse& communicator, channel::Needs needs, int32_t root) {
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
    if (call.mode() != blocking) {
        begin_request(call, communicator, operation, call.mode() == persistent, call.last_argument());
        return;
    }
    operation.number = ++communicator.collectives;
    log_part(call, PartKind::collective, operation, operation.sent_bytes + operation.received_bytes, call.start);
}

}  // namespace parscope::mpi
