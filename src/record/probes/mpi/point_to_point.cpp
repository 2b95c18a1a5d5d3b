// Sends and receives, in their blocking, immediate, persistent and partitioned forms.
#include "record/probes/mpi/behaviours.hpp"
#include "record/probes/mpi/forms.hpp"
#include "record/probes/mpi/transfer.hpp"

namespace parscope::mpi {
namespace {

using Kind = Request::Kind;

// The positions of one direction's arguments.
struct Side {
    Kind kind;
    size_t count;  // the buffer comes before it
    size_t rank;   // the tag follows
};

PARSCOPE_INLINE Request address(const Call& call, Communicator& communicator, Side side) {
    return address(side.kind, communicator, call.integer(side.rank), call.integer(side.rank + 1));
}

PARSCOPE_INLINE void set_buffer(const Call& call, Request& message, size_t position, uint64_t bytes) {
    if (message.kind == Kind::send) {
        message.sent_bytes = bytes;
        message.buffers.source = source_of(call, position, bytes);
    } else {
        message.received_bytes = bytes;
        message.buffers.target = target_of(call, position, bytes);
    }
}

PARSCOPE_INLINE Request describe(const Call& call, Communicator& communicator, Side side) {
    Request message = address(call, communicator, side);
    const uint64_t bytes = message.peer == schema::no_peer ? 0 : call.bytes(side.count, side.count + 1);
    set_buffer(call, message, side.count - 1, bytes);
    return message;
}

// These two are called under the lock.
PARSCOPE_INLINE void sent(Call& call, Communicator& communicator, Request& message, PartKind kind) {
    if (message.peer == schema::no_peer) return;
    count_sent(communicator, message);
    log_part(call, kind, message, message.sent_bytes, call.start);
}

PARSCOPE_INLINE void received(Call& call, Communicator& communicator, Request& message) {
    count_received(communicator, message);
    log_part(call, PartKind::receive, message, message.received_bytes, call.start);
}

// These three have the arguments (buffer, count, type, rank, tag, communicator), and then a request or a status.
template <Kind kind, Mode mode>
PARSCOPE_INLINE Word begin(Call& call) {
    const bool has_succeeded = call.run<7>();
    if (InUse communicator(call.arguments[5], world.communicators, call.concurrent);
        has_succeeded && communicator.is_described()) [[likely]] {
        Request request = describe(call, *communicator, {kind, 1, 3});
        begin_request(call, *communicator, request, mode == persistent, call.arguments[6]);
    }
    return call.finish();
}

PARSCOPE_INLINE Word send_blocking(Call& call) {
    constexpr Side out{Kind::send, 1, 3};
    InUse communicator(call.arguments[5], world.communicators, call.concurrent);
    if (communicator) await(call, address(call, *communicator, out));
    if (call.run<6>() && communicator.is_described()) [[likely]] {
        Request message = describe(call, *communicator, out);
        const WorldLock lock(call.concurrent);
        count_transfer(call.site, message.buffers, message.sent_bytes, 0, call.busy);
        sent(call, *communicator, message, PartKind::send);
    }
    return call.finish();
}

PARSCOPE_INLINE Word receive_blocking(Call& call) {
    constexpr Side in{Kind::receive, 1, 3};
    InUse communicator(call.arguments[5], world.communicators, call.concurrent);
    OwnStatus status;
    status.supply(call.arguments[6]);
    if (communicator) await(call, address(call, *communicator, in));
    if (call.run<7>() && communicator.is_described()) [[likely]] {
        Request message = address(call, *communicator, in);
        const bool is_message = resolve(*communicator, message, call.arguments[6]);
        const Buffers buffers{nullptr, target_of(call, 0, message.received_bytes)};
        const WorldLock lock(call.concurrent);
        count_transfer(call.site, buffers, 0, message.received_bytes, call.busy);
        if (is_message) received(call, *communicator, message);
    }
    return call.finish();
}

// (buffer, partitions, count, type, rank, tag, communicator, info, request)
Word begin_partitioned(Call& call, Kind kind) {
    InUse communicator(call.arguments[6]);
    if (call.run() && communicator.is_described()) {
        Request request = address(call, *communicator, {kind, 2, 4});
        const int64_t count = request.peer == schema::no_peer ? 0 : static_cast<int64_t>(call.arguments[2]);
        set_buffer(call, request, 0, call.site.type.bytes_of(count * call.integer(1), call.arguments[3]));
        request.is_known = request.is_partitioned = true;
        begin_request(call, *communicator, request, true, call.last_argument());
    }
    return call.finish();
}

// Where no status will tell what a receive got, it is taken to get all that it has room for.
void take_at_its_word(Request& receive) {
    receive.is_known = true;
    if (receive.peer == schema::any_peer || receive.tag == schema::any_tag) receive.peer = schema::no_peer;
    runtime::count_loss(schema::Loss::exchanges_without_status);
}

// With one buffer it has nine arguments, and with two twelve. The last is the status or the request.
struct Exchange {
    template <size_t arity>
    static Word run(Call& call) {
        const size_t last = call.function.arity - 1;
        constexpr Side out{Kind::send, 1, 3};
        const Side in{Kind::receive, last == 8 ? size_t{1} : size_t{6}, last - 3};
        InUse communicator(call.arguments[last - 1], world.communicators, call.concurrent);
        OwnStatus status;
        if (call.mode() == blocking) status.supply(call.arguments[last]);
        if (call.mode() == blocking && communicator) {
            await(call, address(call, *communicator, in));
            await(call, address(call, *communicator, out));
        }
        if (!call.run<arity>() || !communicator.is_described()) return call.finish();

        Request outgoing = describe(call, *communicator, out);
        if (call.mode() == blocking) {
            Request incoming = address(call, *communicator, in);
            const bool is_message = resolve(*communicator, incoming, call.arguments[last]);
            const Buffers buffers{outgoing.buffers.source, target_of(call, in.count - 1, incoming.received_bytes)};
            const WorldLock lock(call.concurrent);
            count_transfer(call.site, buffers, outgoing.sent_bytes, incoming.received_bytes, call.busy);
            sent(call, *communicator, outgoing, PartKind::send);
            if (is_message) received(call, *communicator, incoming);
        } else {
            Request incoming = describe(call, *communicator, in);
            incoming.sent_bytes = outgoing.sent_bytes;
            incoming.buffers.source = outgoing.buffers.source;
            if (!abi.describes_exchanges && incoming.rank != abi.proc_null) take_at_its_word(incoming);
            {
                const WorldLock lock(call.concurrent);
                sent(call, *communicator, outgoing, PartKind::send_posted);
            }
            begin_request(call, *communicator, incoming, false, call.arguments[last]);
        }
        return call.finish();
    }
};

// MPI_Start (request) and MPI_Startall (count, requests).
struct Start {
    template <size_t arity>
    static Word run(Call& call) {
        if (call.run<arity>()) {
            const int count = call.function.arity == 1 ? 1 : call.integer(0);
            const Ticks share = call.share_among(count);
            const WorldLock lock(call.concurrent);
            for (int i = 0; i < count; i++) {
                Request* request = world.requests.find(handle_at(call.last_argument(), i));
                if (request == nullptr || request->is_spent() || !request->is_persistent) continue;
                deactivate(*request);
                post(call, *request->communicator, *request, share);
            }
        }
        return call.finish();
    }
};

}  // namespace

Word behaviour::send(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return specialised<send_blocking>(thread, site, arguments);
}

Word behaviour::receive(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return specialised<receive_blocking>(thread, site, arguments);
}

Word behaviour::post_send(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return specialised<begin<Kind::send, immediate>>(thread, site, arguments);
}

Word behaviour::post_receive(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return specialised<begin<Kind::receive, immediate>>(thread, site, arguments);
}

Word behaviour::prepare_send(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    return begin<Kind::send, persistent>(call);
}

Word behaviour::prepare_receive(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    return begin<Kind::receive, persistent>(call);
}

Word behaviour::send_receive(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return choose_form<Exchange, Form{12}, Form{9}>(thread, site, arguments);
}

Word behaviour::partitioned_send(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    return begin_partitioned(call, Kind::send);
}

Word behaviour::partitioned_receive(runtime::Thread& thread, CallSite& site, Word* arguments) {
    Call call(thread, site, arguments);
    return begin_partitioned(call, Kind::receive);
}

Word behaviour::start(runtime::Thread& thread, CallSite& site, Word* arguments) {
    return choose_form<Start, Form{1}, Form{2}>(thread, site, arguments);
}

}  // namespace parscope::mpi
