// The recent calls by which one-sided synchronisation has let other ranks go on: unlocks, posts and completes. They
// need no numbers to be matched, since the one that a call has waited for is the last that began during it.
#pragma once

#include <unordered_map>

#include "analysis/mpi/waiting/tracks.hpp"
#include "store/format/events.hpp"

namespace parscope::analysis {

class Signals {
public:
    // For an unlock, `to` is the rank whose window was locked, and `from` is any. With `from` as `no_peer`, an
    // address gathers the exclusive unlocks of all ranks' windows, or all ranks' posts or completes for `to`.
    struct Address {
        uint64_t window = 0;
        schema::Signal signal = schema::Signal::post;
        Rank from = schema::any_peer;
        Rank to = schema::any_peer;
        bool operator==(const Address&) const = default;
    };

    struct Given {
        Range call;
        TrackId track = no_track;
    };

    // In the order of their calls' ends. No call that ends before `settled` will ask any more.
    void add(Rank rank, const format::Part& part, Given given, Nanoseconds settled);

    // The last that another thread began during the call, or null.
    const Given* last_in(const Address& address, Range call, TrackId asking) const;

private:
    struct Hash {
        size_t operator()(const Address& address) const {
            const uint64_t ranks =
                uint64_t{static_cast<uint32_t>(address.from)} << 32 | static_cast<uint32_t>(address.to);
            return (address.window + static_cast<uint64_t>(address.signal)) * 0x9e3779b97f4a7c15 + ranks;
        }
    };

    void forget_old(Nanoseconds settled);

    std::unordered_map<Address, std::vector<Given>, Hash> given_;
    size_t added_ = 0;  // since the old ones were last forgotten
    Nanoseconds settled_then_ = -model::never;
};

}  // namespace parscope::analysis
