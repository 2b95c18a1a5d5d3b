#include "analysis/mpi/deadlock.hpp"

namespace parscope::analysis {
namespace {

// Ranks are not read at one instant, so a younger call may be over already.
constexpr Nanoseconds min_stuck_age = 500'000'000;

// One that has used MPI, and may do so again.
bool has_free_thread(const Process& process) {
    return std::ranges::any_of(process.threads, [&](const auto& entry) {
        const model::Thread& thread = entry.second;
        return !thread.mpi_history.empty() && thread.facts.ended_ns >= process.last_seen() &&
               std::ranges::count(process.now, entry.first, &format::Now::thread) == 0;
    });
}

Rank rank_in(const PendingCall& call) { return call.process->rank.value_or(0); }

// It begins with all ranks that are in a call, and frees each whose call the free ones could end.
class StuckRanks {
public:
    StuckRanks(int size, std::span<const PendingCall> calls) : is_stuck_(size), waiters_(size) {
        constexpr size_t few = 64;
        for (const PendingCall& call : calls) is_stuck_[rank_in(call)] = !has_free_thread(*call.process);
        std::vector<const PendingCall*> wait_for_many;
        for (const PendingCall& call : calls) {
            if (call.waits_for->size() > few) {
                wait_for_many.push_back(&call);
                continue;
            }
            for (const auto& [first, last] : call.waits_for->runs())
                for (Rank rank = first; rank <= last; rank++) waiters_[rank].push_back(&call);
            due_.push_back(&call);
        }
        for (bool has_changed = true; has_changed;) {
            follow_few();
            has_changed = follow_many(wait_for_many);
        }
        for (Rank rank = 0; rank < size; rank++)
            if (is_stuck_[rank]) ranks.push_back(rank);
    }

    // There is one, if the set is that of a stuck rank's call.
    Rank first_among(const RankSet& set) const {
        for (const auto& [first, last] : set.runs())
            if (const auto rank = std::ranges::lower_bound(ranks, first); rank != ranks.end() && *rank <= last)
                return *rank;
        return ranks.front();
    }

    std::vector<Rank> ranks;

private:
    // `stuck` are so many of those that it waits for.
    bool frees_its_rank(const PendingCall& call, size_t stuck) {
        const bool may_end = call.age < min_stuck_age || call.waits_for->empty() ||
                             call.now->awaited_count > call.now->awaited.size() ||
                             (call.needs_all ? stuck == 0 : stuck < call.waits_for->size());
        if (!may_end || !is_stuck_[rank_in(call)]) return false;
        is_stuck_[rank_in(call)] = false;
        due_.insert(due_.end(), waiters_[rank_in(call)].begin(), waiters_[rank_in(call)].end());
        return true;
    }

    void follow_few() {
        while (!due_.empty()) {
            const PendingCall& call = *due_.back();
            due_.pop_back();
            size_t stuck = 0;
            for (const auto& [first, last] : call.waits_for->runs())
                stuck += std::count(is_stuck_.begin() + first, is_stuck_.begin() + last + 1, true);
            frees_its_rank(call, stuck);
        }
    }

    bool follow_many(const std::vector<const PendingCall*>& calls) {
        std::vector<size_t> stuck_below(is_stuck_.size() + 1);
        for (size_t rank = 0; rank < is_stuck_.size(); rank++)
            stuck_below[rank + 1] = stuck_below[rank] + (is_stuck_[rank] ? 1 : 0);
        std::unordered_map<const RankSet*, size_t> counts;
        bool has_changed = false;
        for (const PendingCall* call : calls) {
            const auto [count, is_new] = counts.try_emplace(call->waits_for.get());
            if (is_new)
                for (const auto& [first, last] : call->waits_for->runs())
                    count->second += stuck_below[last + 1] - stuck_below[first];
            has_changed |= frees_its_rank(*call, count->second);
        }
        return has_changed;
    }

    std::vector<bool> is_stuck_;
    std::vector<std::vector<const PendingCall*>> waiters_;  // by the rank that they wait for, among few
    std::vector<const PendingCall*> due_;
};

}  // namespace

std::optional<Deadlock> find_deadlock(const model::World& world, std::span<const PendingCall> calls) {
    if (calls.empty()) return std::nullopt;
    const StuckRanks stuck(world.size, calls);
    if (stuck.ranks.empty()) return std::nullopt;
    const auto calls_of = [&](Rank rank) {
        return std::span(std::ranges::lower_bound(calls, rank, {}, rank_in),
                         std::ranges::upper_bound(calls, rank, {}, rank_in));
    };
    std::vector<Rank> path;
    std::vector<bool> is_on_path(world.size);
    Rank rank = stuck.ranks.front();
    for (; !is_on_path[rank]; rank = stuck.first_among(*calls_of(rank).front().waits_for)) {
        is_on_path[rank] = true;
        path.push_back(rank);
    }
    Deadlock deadlock;
    for (const Rank member : std::span(std::ranges::find(path, rank), path.end())) {
        deadlock.cycle.push_back(world.ranks[member]);
        for (const PendingCall& call : calls_of(member)) deadlock.polls |= call.now->is_polling;
    }
    return deadlock;
}

}  // namespace parscope::analysis
