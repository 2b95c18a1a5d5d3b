#include "import/legacy/lam_communicators.hpp"

#include <algorithm>

#include "import/legacy/lam_calls.hpp"

namespace parscope::importing {
namespace {

bool makes_communicator(const LamRecord& record) {
    const LamFunction::Kind kind = lam_function(record.function).kind;
    return record.is_call() && (kind == LamFunction::makes_communicator || kind == LamFunction::joins_communicators);
}

// An intercommunicator is followed by two that LAM makes for its collective calls: of both halves, and of its own.
bool has_two_inner_ones(std::span<const LamCommunicator> following) {
    const LamCommunicator& first = following.front();
    return !first.remote.empty() && following.size() >= 3 &&
           following[1].own.size() == first.own.size() + first.remote.size() && following[2].own == first.own;
}

}  // namespace

uint64_t LamIdentities::of(const LamCommunicator& communicator) {
    const auto [one, other] = std::minmax(communicator.own, communicator.remote);
    return known_.try_emplace({communicator.context, one, other}, known_.size() + 1).first->second;
}

Rank LamContexts::Known::peer(int32_t rank) const {
    const std::vector<Rank>& peers = communicator->remote.empty() ? communicator->own : communicator->remote;
    return rank >= 0 && rank < std::ssize(peers) ? peers[rank] : schema::no_peer;
}

// A communicator's record has no time. But if there is one for each call that makes one, their order tells.
LamContexts::LamContexts(const LamProcess& process, Rank rank, LamIdentities& identities) {
    std::vector<Known> made;
    for (std::span rest(process.communicators); !rest.empty(); rest = rest.subspan(has_two_inner_ones(rest) ? 3 : 1)) {
        const std::vector<Rank>& members = rest.front().own;
        made.push_back(
            {&rest.front(), identities.of(rest.front()), Rank(std::ranges::find(members, rank) - members.begin())});
    }
    for (const Known& known : made) {
        Known& present = present_.try_emplace(known.communicator->context, known).first->second;
        if (present.identity != known.identity) present = {};
    }
    if (std::ranges::count_if(process.records, makes_communicator) + 1 == std::ssize(made))
        to_come_.assign(made.rbegin(), made.rend() - 1);
}

const LamContexts::Known* LamContexts::find(int32_t context) const {
    const auto found = present_.find(context);
    return found == present_.end() || found->second.identity == 0 ? nullptr : &found->second;
}

void LamContexts::pass(const LamRecord& record) {
    if (to_come_.empty() || !makes_communicator(record)) return;
    present_[to_come_.back().communicator->context] = to_come_.back();
    to_come_.pop_back();
}

}  // namespace parscope::importing
