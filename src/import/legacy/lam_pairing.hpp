// Joins the sides of messages and of collective calls by their order, where a trace of LAM's may lack its beginning,
// which LAM drops for want of room, or its end.
#pragma once

#include "import/legacy/lam_communicators.hpp"

namespace parscope::importing {

class LamPairing {
public:
    // It goes through all their records.
    LamPairing(const std::vector<LamProcess>& processes, LamIdentities& identities);

    // Each is to be asked once for each such record, in their order. They answer for the next of that kind.
    bool is_received(Rank rank, const Message& message);
    std::optional<uint64_t> bytes_sent(Rank rank, const Message& message);
    bool is_joined(Rank rank, uint64_t communicator);

private:
    // One rank's part in a series of messages or of collective calls.
    struct Side {
        size_t count = 0;
        size_t asked = 0;
    };

    struct Channel {
        std::vector<uint64_t> sizes;
        Side sends;
        Side receives;
    };

    struct Series {
        size_t members = 0;
        size_t in_all = 0;  // how many of its calls every member has
        bool is_even = true;
        std::map<Rank, Side> sides;
    };

    using Route = std::tuple<Rank, Rank, uint64_t, int32_t>;  // from, to, communicator, tag

    void add(const LamProcess& process, Rank rank, LamIdentities& identities);

    // The next one's place among the `shared` that all sides have, if it is one of them.
    std::optional<size_t> next_of(Side& side, size_t shared, bool is_even) const;

    std::map<Route, Channel> channels_;
    std::map<uint64_t, Series> series_;
    bool lacks_beginning_ = false;
    bool lacks_end_ = false;
    bool has_gaps_ = false;
};

bool lacks_beginning(const LamProcess& process);
bool lacks_end(const LamProcess& process);

// LAM's own calls inside MPI_Init are none of the program's.
std::span<const LamRecord> records_after_init(const LamProcess& process);

// Without its bytes.
Message message_of(const LamRecord& record, const LamContexts::Known& communicator);

// On an intracommunicator that is known.
bool is_collective(const LamRecord& record, const LamContexts::Known* communicator);

}  // namespace parscope::importing
