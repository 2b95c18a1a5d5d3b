// Probes, and the receives of the messages that they match.
#include "record/probes/mpi/behaviours.hpp"
#include "record/probes/mpi/forms.hpp"
#include "record/probes/mpi/transfer.hpp"

namespace parscope::mpi {
namespace {

// All begin (source, tag, communicator) and end with the status.
PARSCOPE_INLINE Request address(const Call& call, Communicator& communicator) {
    return address(Request::Kind::receive, communicator, call.integer(0), call.integer(1));
}

PARSCOPE_INLINE void await(Call& call) {
    const InUse communicator(call.arguments[2]);
    if (communicator) await(call, address(call, *communicator));
}

// A plain probe leaves the message for the next receive. A matching one takes it, and so its number.
void found(Call& call) {
    InUse communicator(call.arguments[2]);
    if (!communicator.is_described()) return;
    Request message = address(call, *communicator);
    if (!resolve(*communicator, message, call.last_argument())) return;
    const size_t matched_at = call.site.function->result;
    Communicator* replaced = nullptr;
    {
        const WorldLock lock;
        if (matched_at == 0) {
            message.number = numbering_of(*communicator, message).received + 1;
        } else {
            message.number = ++numbering_of(*communicator, message).received;
            message.is_known = true;
            message.communicator = use(&*communicator);
            replaced = remember(world.messages, handle_at(call.arguments[matched_at]), message);
        }
    }
    stop_using(replaced);
    log_part(call, PartKind::probe, message, message.received_bytes, call.start);
}

Request take_matched(Word pointer) {
    const WorldLock lock;
    Request* matched = pointer == 0 ? nullptr : world.messages.find(handle_at(pointer));
    return matched == nullptr ? Request{} : std::exchange(*matched, {});
}

struct ProbeNow {
    template <size_t arity>
    static Word run(Call& call) {
        OwnStatus status;
        status.supply(call.arguments[call.function.arity - 1]);
        if (!call.poll<arity>([&] { await(call); }, [&] { return *as_pointer<int>(call.arguments[3]) != 0; }))
            return call.result;
        if (call.has_succeeded()) found(call);
        return call.finish();
    }
};

}  // namespace

Word behaviour::probe(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    OwnStatus status;
    status.supply(arguments[site.function->arity - 1]);
    await(call);
    if (call.run()) found(call);
    return call.finish();
}

Word behaviour::probe_now(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return choose_form<ProbeNow, Form{5}>(thread, site, arguments);
}

// (buffer, count, type, message, status or request)
Word behaviour::receive_matched(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    Request message = take_matched(arguments[3]);
    Communicator* const communicator = message.communicator;
    if (communicator != nullptr) await(call, message);
    if (call.run() && communicator != nullptr) {
        message.buffers.target = target_of(call, 0, message.received_bytes);
        if (call.mode() == blocking) {
            const WorldLock lock;
            count_transfer(site, message.buffers, 0, message.received_bytes, call.busy);
            count_received(*communicator, message);
            log_part(call, PartKind::receive, message, message.received_bytes, call.start);
        } else {
            begin_request(call, *communicator, message, false, arguments[4]);
        }
    }
    stop_using(communicator);
    return call.finish();
}

}  // namespace parscope::mpi
