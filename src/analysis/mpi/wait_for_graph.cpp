#include "analysis/mpi/wait_for_graph.hpp"

#include <span>

#include "analysis/mpi/deadlock.hpp"
#include "store/model/streams.hpp"

namespace parscope::analysis {
namespace {

using format::Awaited;
using schema::PartKind;

using Ranks = std::shared_ptr<const RankSet>;

template <class Test>
bool awaits(const Process& process, Test test) {
    return std::ranges::any_of(process.now,
                               [&](const format::Now& now) { return std::ranges::any_of(now.awaited, test); });
}

// Whether `other` is in the call that takes or gives this message, so that it is on its way.
bool is_answered(const Awaited& awaited, Rank rank, const Process& other) {
    return awaits(other, [&](const Awaited& theirs) {
        return theirs.kind != awaited.kind && theirs.kind != PartKind::collective &&
               theirs.communicator == awaited.communicator &&
               (theirs.peer == rank || theirs.peer == schema::any_peer) &&
               (theirs.tag == awaited.tag || theirs.tag == schema::any_tag || awaited.tag == schema::any_tag);
    });
}

Ranks set_of(std::vector<RankSet::Run> runs) { return std::make_shared<RankSet>(std::move(runs)); }

class WorldState {
public:
    WorldState(const Run& run, const model::World& world) : run_(run), world_(world) {
        for (Rank rank = 0; rank < world.size; rank++)
            if (world.ranks[rank] == nullptr) unmeasured_.emplace_back(rank, rank);
        unmeasured_ = RankSet(unmeasured_).runs();
    }

    void explain(PendingCall& call) {
        const format::Now& now = *call.now;
        std::vector<Ranks> sets;
        if (finalizes(now)) {
            call.needs_all = true;
            sets.push_back(not_finalizing());
        }
        // Of several requests some are complete, and the counts of messages tell which those probably are.
        for (const bool uses_counts : {now.awaited.size() > 1, false}) {
            for (const Awaited& awaited : now.awaited) {
                const Ranks ranks = awaited.kind == PartKind::collective
                                        ? absent_members(awaited)
                                        : set_of(unanswering_ranks(call, awaited, uses_counts));
                if (ranks->empty()) continue;
                if (call.awaited == nullptr) call.awaited = &awaited;
                sets.push_back(ranks);
            }
            if (call.awaited != nullptr) break;
        }
        if (call.awaited == nullptr && !now.awaited.empty()) call.awaited = now.awaited.data();
        if (now.awaited_count == 1 && call.awaited != nullptr)
            call.needs_all = call.awaited->kind == PartKind::collective;
        std::vector<RankSet::Run> runs;
        for (const Ranks& set : sets)
            if (sets.size() > 1) runs.insert(runs.end(), set->runs().begin(), set->runs().end());
        call.waits_for = sets.size() == 1 ? sets.front() : set_of(runs);
    }

private:
    bool finalizes(const format::Now& now) const { return is_finalize(run_.code.sites[now.site]); }

    // Those of `candidates`, or else of all, that pass the test, and all that were not measured.
    template <class Test>
    Ranks ranks_where(Test test, const std::vector<Rank>* candidates = nullptr) const {
        std::vector<RankSet::Run> runs = unmeasured_;
        for (int i = 0; i < (candidates != nullptr ? std::ssize(*candidates) : world_.size); i++) {
            const Rank rank = candidates != nullptr ? (*candidates)[i] : Rank(i);
            if (rank >= 0 && rank < world_.size && world_.ranks[rank] != nullptr && test(*world_.ranks[rank]))
                runs.emplace_back(rank, rank);
        }
        return set_of(std::move(runs));
    }

    Ranks not_finalizing() {
        if (!not_finalizing_)
            not_finalizing_ = ranks_where([&](const Process& other) {
                return other.facts.mpi && other.facts.mpi->finalize_entered_ns == model::never &&
                       std::ranges::none_of(other.now, [&](const format::Now& now) { return finalizes(now); });
            });
        return not_finalizing_;
    }

    const model::Counter& traffic(const Process& process, Rank peer) {
        const auto [peers, is_new] = traffic_.try_emplace(&process);
        for (size_t i = 0; is_new && i < process.counters.size(); i++) {
            const model::Counter& counter = process.counters[i];
            if (counter.cell.what != schema::Counted::messages) continue;
            peers->second[counter.cell.key].count += counter.count;
            peers->second[counter.cell.key].received_count += counter.received_count;
        }
        return peers->second[peer];
    }

    std::vector<RankSet::Run> unanswering_ranks(const PendingCall& call, const Awaited& awaited, bool uses_counts) {
        const Rank rank = call.process->rank.value_or(0);
        if (awaited.peer == schema::any_peer) return {{0, rank - 1}, {rank + 1, Rank(world_.size - 1)}};
        if (awaited.peer < 0 || awaited.peer >= world_.size) return {};
        const Process* other = world_.ranks[awaited.peer];
        if (other != nullptr && is_answered(awaited, rank, *other)) return {};
        if (other != nullptr && uses_counts) {
            const model::Counter& own = traffic(*call.process, awaited.peer);
            const model::Counter& theirs = traffic(*other, rank);
            if (awaited.kind == PartKind::receive ? theirs.count > own.received_count
                                                  : own.count != 0 && theirs.received_count >= own.count)
                return {};
        }
        return {{awaited.peer, awaited.peer}};
    }

    Ranks absent_members(const Awaited& awaited) {
        if (awaited.needs == schema::Needs::neighbours || awaited.needs == schema::Needs::nobody) return set_of({});
        const bool needs_root = awaited.needs == schema::Needs::root;
        Ranks& known = absent_[{awaited.communicator, awaited.number, needs_root ? awaited.peer : schema::no_peer}];
        if (known) return known;
        const auto is_same = [&](const Awaited& theirs) {
            return theirs.kind == PartKind::collective && theirs.communicator == awaited.communicator &&
                   theirs.number >= awaited.number;
        };
        const auto is_absent = [&](const Process& other) {
            if (awaits(other, is_same)) return false;
            // Where its log is not read, only a call that none can leave alone shows that it has yet to come.
            if (last_blocks() == 0) return awaited.needs == schema::Needs::all && awaited.peer < 0;
            const auto last = progress_of(other).find(awaited.communicator);
            return last == progress_of(other).end() || last->second < awaited.number;
        };
        const std::vector root{awaited.peer};
        return known = ranks_where(is_absent, needs_root                   ? &root
                                              : awaited.tag == world_.size ? nullptr
                                                                           : &members_of(awaited.communicator));
    }

    // As far as the ends of their logs show.
    const std::vector<Rank>& members_of(uint64_t communicator) {
        if (members_.empty())
            for (const Process* process : world_.ranks)
                if (process != nullptr)
                    for (const auto& [used, last] : progress_of(*process))
                        members_[used].push_back(process->rank.value_or(0));
        return members_[communicator];
    }

    // So many of each thread's blocks can be read in a few seconds.
    size_t last_blocks() {
        constexpr uint64_t max_events = 100'000'000;
        constexpr uint64_t events_a_block = 200;
        constexpr size_t max_blocks = 4;
        if (last_blocks_) return *last_blocks_;
        size_t blocks = 0;
        for (uint64_t events = 0; blocks < max_blocks; blocks++) {
            for (const Process* process : world_.ranks) {
                if (process == nullptr) continue;
                for (const auto& [number, thread] : process->threads)
                    if (const std::span read = blocks_in_range(*process, thread); blocks < read.size())
                        events += events_a_block + read[read.size() - 1 - blocks].count;
            }
            if (events > max_events) break;
        }
        return last_blocks_.emplace(blocks);
    }

    static std::span<const model::StoredBlock> blocks_in_range(const Process& process, const model::Thread& thread) {
        return {thread.events.begin(),
                std::ranges::partition_point(thread.events, [&](const model::StoredBlock& block) {
                    return block.range.from <= process.segment->range.to;
                })};
    }

    // The communicators in the end of a rank's log, each with the last collective operation that it entered there.
    const std::map<uint64_t, uint32_t>& progress_of(const Process& process) {
        const auto [entry, is_new] = progress_.try_emplace(&process);
        if (!is_new) return entry->second;
        for (const auto& [number, thread] : process.threads) {
            const std::span blocks = blocks_in_range(process, thread);
            for (model::EventStream stream(*process.segment, blocks.last(std::min(last_blocks(), blocks.size())), 0);
                 stream.next() && stream.event.start <= process.segment->range.to;) {
                for (const format::Part& part : stream.parts) {
                    uint32_t& last = entry->second[part.communicator];
                    if (part.kind == PartKind::collective || part.kind == PartKind::collective_posted)
                        last = std::max(last, part.number);
                }
            }
        }
        return entry->second;
    }

    const Run& run_;
    const model::World& world_;
    std::vector<RankSet::Run> unmeasured_;
    Ranks not_finalizing_;
    std::map<std::tuple<uint64_t, uint32_t, Rank>, Ranks> absent_;  // by communicator, operation and root
    std::unordered_map<uint64_t, std::vector<Rank>> members_;
    std::unordered_map<const Process*, std::map<int, model::Counter>> traffic_;
    std::unordered_map<const Process*, std::map<uint64_t, uint32_t>> progress_;
    std::optional<size_t> last_blocks_;
};

}  // namespace

WaitForGraph wait_for_graph_of(const Run& run) {
    WaitForGraph wait_for_graph;
    for (const model::World& world : run.worlds) {
        WorldState state(run, world);
        const size_t first = wait_for_graph.calls.size();
        for (const Process* process : world.ranks) {
            if (process == nullptr) continue;
            for (const format::Now& now : process->now) {
                wait_for_graph.calls.push_back({process, &now, Range{now.since_ns, process->life().to}.length()});
                state.explain(wait_for_graph.calls.back());
            }
        }
        if (std::optional<Deadlock> deadlock = find_deadlock(world, std::span(wait_for_graph.calls).subspan(first)))
            wait_for_graph.deadlocks.push_back(std::move(*deadlock));
    }
    return wait_for_graph;
}

}  // namespace parscope::analysis
