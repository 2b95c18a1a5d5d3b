#include "analysis/standstill.hpp"

#include <span>

#include "model/streams.hpp"

namespace parscope::analysis {
namespace {

using format::Awaited;
using format::PartKind;

// Ranks are not read at one instant, so a younger call may be over already.
constexpr Nanoseconds least_stuck_age = 500'000'000;

model::Counter traffic(const Process& process, int peer) {
    model::Counter total;
    for (const model::Counter& counter : process.counters) {
        if (counter.cell.what != format::Counted::messages || counter.cell.key != peer) continue;
        total.count += counter.count;
        total.received_count += counter.received_count;
    }
    return total;
}

template <class Test>
bool awaits(const Process& process, Test test) {
    return std::ranges::any_of(process.now,
                               [&](const format::Now& now) { return std::ranges::any_of(now.awaited, test); });
}

// Whether `other` is in the call that takes or gives this message, so that it is on its way.
bool is_answered(const Awaited& awaited, int rank, const Process& other) {
    return awaits(other, [&](const Awaited& theirs) {
        return theirs.kind != awaited.kind && theirs.kind != PartKind::collective &&
               theirs.communicator == awaited.communicator &&
               (theirs.peer == rank || theirs.peer == format::any_peer) &&
               (theirs.tag == awaited.tag || theirs.tag == format::any_tag || awaited.tag == format::any_tag);
    });
}

class WorldAtRest {
public:
    WorldAtRest(const Run& run, const model::World& world) : run_(run), world_(world) {}

    void explain(PendingCall& call) {
        const format::Now& now = *call.now;
        if (run_.code.sites[now.site].function == "MPI_Finalize") {
            call.needs_all = true;
            call.waits_for = others(call, [](const Process& other) {
                return other.facts.mpi && other.facts.mpi->finalize_entered_ns == model::never;
            });
        }
        // Of several requests some are complete, and the counts of messages tell which those probably are.
        for (const bool doubts : {now.awaited.size() > 1, false}) {
            for (const Awaited& awaited : now.awaited) {
                const std::vector<int> ranks =
                    awaited.kind == PartKind::collective ? absent(call, awaited) : silent(call, awaited, doubts);
                if (!ranks.empty() && call.awaited == nullptr) call.awaited = &awaited;
                call.waits_for.insert(call.waits_for.end(), ranks.begin(), ranks.end());
            }
            if (call.awaited != nullptr) break;
        }
        if (call.awaited == nullptr && !now.awaited.empty()) call.awaited = now.awaited.data();
        if (now.awaited_count == 1 && call.awaited != nullptr)
            call.needs_all = call.awaited->kind == PartKind::collective;
        std::ranges::sort(call.waits_for);
        call.waits_for.erase(std::unique(call.waits_for.begin(), call.waits_for.end()), call.waits_for.end());
    }

    std::vector<const Process*> find_deadlock(std::span<const PendingCall> calls) const {
        std::map<int, std::vector<const PendingCall*>> stuck;
        for (const PendingCall& call : calls) stuck[call.process->rank.value_or(0)].push_back(&call);
        const auto is_stuck = [&](int rank) { return stuck.contains(rank); };
        const auto may_end = [&](const PendingCall* call) {
            return call->age < least_stuck_age || call->waits_for.empty() ||
                   call->now->awaited_count > call->now->awaited.size() ||
                   !(call->needs_all ? std::ranges::any_of(call->waits_for, is_stuck)
                                     : std::ranges::all_of(call->waits_for, is_stuck));
        };
        std::erase_if(stuck, [&](const auto& entry) { return has_free_thread(*world_.ranks[entry.first]); });
        for (size_t before = 0; before != stuck.size();) {
            before = stuck.size();
            std::erase_if(stuck, [&](const auto& entry) { return std::ranges::any_of(entry.second, may_end); });
        }
        std::vector<const Process*> path;
        for (int rank = stuck.empty() ? -1 : stuck.begin()->first; rank >= 0;) {
            const auto again = std::ranges::find(path, world_.ranks[rank]);
            if (again != path.end()) return {again, path.end()};
            path.push_back(world_.ranks[rank]);
            rank = *std::ranges::find_if(stuck.at(rank).front()->waits_for, is_stuck);
        }
        return {};
    }

private:
    template <class Test>
    std::vector<int> others(const PendingCall& call, Test test) const {
        std::vector<int> ranks;
        for (int rank = 0; rank < world_.size; rank++)
            if (rank != call.process->rank && (world_.ranks[rank] == nullptr || test(*world_.ranks[rank])))
                ranks.push_back(rank);
        return ranks;
    }

    std::vector<int> silent(const PendingCall& call, const Awaited& awaited, bool doubts) const {
        const int rank = call.process->rank.value_or(0);
        if (awaited.peer == format::any_peer) return others(call, [](const Process&) { return true; });
        if (awaited.peer < 0 || awaited.peer >= world_.size) return {};
        const Process* other = world_.ranks[awaited.peer];
        if (other == nullptr) return {awaited.peer};
        if (is_answered(awaited, rank, *other)) return {};
        const model::Counter own = traffic(*call.process, awaited.peer);
        const model::Counter theirs = traffic(*other, rank);
        const bool seems_done = awaited.kind == PartKind::receive
                                    ? theirs.count > own.received_count
                                    : own.count != 0 && theirs.received_count >= own.count;
        if (doubts && seems_done) return {};
        return {awaited.peer};
    }

    std::vector<int> absent(const PendingCall& call, const Awaited& awaited) {
        if (awaited.needs == format::Needs::neighbours || awaited.needs == format::Needs::nobody) return {};
        return others(call, [&](const Process& other) {
            const bool is_needed = awaited.needs == format::Needs::root ? other.rank == awaited.peer
                                   : awaited.tag == world_.size         ? true
                                                                : progress_of(other).contains(awaited.communicator);
            const auto is_same = [&](const Awaited& theirs) {
                return theirs.kind == PartKind::collective && theirs.communicator == awaited.communicator &&
                       theirs.number >= awaited.number;
            };
            if (!is_needed || awaits(other, is_same)) return false;
            const auto last = progress_of(other).find(awaited.communicator);
            return last == progress_of(other).end() || last->second < awaited.number;
        });
    }

    // The communicators in the end of a rank's log, each with the last collective operation that it entered there.
    const std::map<uint64_t, uint32_t>& progress_of(const Process& process) {
        constexpr size_t last_blocks = 4;
        const auto [entry, is_new] = progress_.try_emplace(&process);
        for (const auto& [number, thread] : process.threads) {
            if (!is_new || thread.events.empty()) continue;
            const Nanoseconds from =
                thread.events[thread.events.size() - std::min(last_blocks, thread.events.size())].range.from;
            for (model::EventStream stream(process, thread, {from});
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

    // One that has used MPI, and may do so again.
    static bool has_free_thread(const Process& process) {
        return std::ranges::any_of(process.threads, [&](const auto& entry) {
            const model::Thread& thread = entry.second;
            return !thread.steps.empty() && thread.facts.ended_ns >= process.last_seen() &&
                   std::ranges::count(process.now, entry.first, &format::Now::thread) == 0;
        });
    }

    const Run& run_;
    const model::World& world_;
    std::map<const Process*, std::map<uint64_t, uint32_t>> progress_;
};

}  // namespace

Standstill standstill_of(const Run& run) {
    Standstill standstill;
    for (const model::World& world : run.worlds) {
        WorldAtRest at_rest(run, world);
        const size_t first = standstill.calls.size();
        for (const Process* process : world.ranks) {
            if (process == nullptr) continue;
            for (const format::Now& now : process->now) {
                standstill.calls.push_back({process, &now, Range{now.since_ns, process->life().to}.length()});
                at_rest.explain(standstill.calls.back());
            }
        }
        std::vector<const Process*> cycle = at_rest.find_deadlock(std::span(standstill.calls).subspan(first));
        if (!cycle.empty()) standstill.deadlocks.push_back(std::move(cycle));
    }
    return standstill;
}

}  // namespace parscope::analysis
