#include "analysis/mpi/waiting/signals.hpp"

#include <utility>

namespace parscope::analysis {

void Signals::add(Rank rank, const format::Part& part, Given given, Nanoseconds settled) {
    constexpr size_t generation = 1U << 16;
    if (++added_ > generation + given_.size()) forget_old(settled);
    const auto signal = static_cast<schema::Signal>(part.tag);
    const bool is_unlock = signal <= schema::Signal::exclusive_unlock;
    given_[{part.communicator, signal, is_unlock ? schema::any_peer : rank, part.peer}].push_back(given);
    // MPI_Win_lock_all waits for any exclusive lock, and MPI_Win_wait of a large group for any origin.
    if (signal != schema::Signal::shared_unlock)
        given_[{part.communicator, signal, schema::no_peer, is_unlock ? schema::any_peer : part.peer}].push_back(given);
}

// A call ends soon after the signal that it has waited for, so one generation is enough to keep.
void Signals::forget_old(Nanoseconds settled) {
    const Nanoseconds old = std::exchange(settled_then_, settled);
    for (auto& [address, list] : given_) std::erase_if(list, [&](const Given& each) { return each.call.to < old; });
    std::erase_if(given_, [](const auto& entry) { return entry.second.empty(); });
    added_ = 0;
}

const Signals::Given* Signals::last_in(const Address& address, Range call, TrackId asking) const {
    constexpr ptrdiff_t neighbours = 4;  // the giver's call may end before or after the waiter's
    const auto found = given_.find(address);
    if (found == given_.end()) return nullptr;
    const std::vector<Given>& list = found->second;
    const auto later = std::ranges::lower_bound(list, call.to, {}, [](const Given& each) { return each.call.to; });
    const Given* last = nullptr;
    for (const Given& each : std::span(later - std::min(neighbours, later - list.begin()),
                                       later + std::min(neighbours, list.end() - later)))
        if (each.track != asking && each.call.from > (last != nullptr ? last->call.from : call.from) &&
            each.call.from < call.to)
            last = &each;
    return last;
}

}  // namespace parscope::analysis
