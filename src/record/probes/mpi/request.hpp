// What is remembered of a request from the call that starts it to the call that completes it.
//
// Handles are not identities. A new request replaces whatever had its handle: that one is either complete, as sends
// that share a handle are, or was freed by a call in another thread that holds its own copy.
#pragma once

#include <new>

#include "record/channel/layout.hpp"
#include "record/probes/mpi/communicator.hpp"
#include "record/probes/mpi/known_array.hpp"

namespace parscope::mpi {

struct CallSite;

struct Request {
    using Kind = schema::PartKind;  // send, receive, collective or access

    Kind kind;
    schema::Needs needs;
    bool is_kept;
    bool is_persistent;
    bool is_active;
    bool is_large;        // a poll may be the call that moves it
    bool is_known;        // a receive whose sender, tag and size need no status
    bool is_partitioned;  // these match only each other
    bool is_cancelling;
    uint32_t serial;
    int rank;  // of the peer, in the communicator; of an access's target, in the world
    Rank peer;
    int32_t tag;
    uint32_t number;
    uint64_t identity;           // of the communicator, or of a persistent collective operation
    Communicator* communicator;  // in use, for a receive, a persistent request or one among neighbours
    CallSite* site;              // that started it
    uint64_t sent_bytes;
    uint64_t received_bytes;  // for a receive, the most that it can
    Ticks posted;
    Ticks posting;  // how long that took
    Buffers buffers;

    bool is_spent() const { return !is_kept; }
};

// Field by field. For an assignment GCC builds the request on the stack, and its wide loads then wait for the narrow
// stores, which costs a call 15 ns.
[[gnu::always_inline]] inline void copy_request(Request& slot, const Request& request) {
    const auto& [kind, needs, is_kept, is_persistent, is_active, is_large, is_known, is_partitioned, is_cancelling,
                 serial, rank, peer, tag, number, identity, communicator, site, sent_bytes, received_bytes, posted,
                 posting, buffers] = request;
    new (&slot) Request{kind,
                        needs,
                        is_kept,
                        is_persistent,
                        is_active,
                        is_large,
                        is_known,
                        is_partitioned,
                        is_cancelling,
                        serial,
                        rank,
                        peer,
                        tag,
                        number,
                        identity,
                        communicator,
                        site,
                        sent_bytes,
                        received_bytes,
                        posted,
                        posting,
                        {buffers.source, buffers.target}};
}

}  // namespace parscope::mpi
