// Rules about how the program uses MPI.
#include <fmt/core.h>

#include <cmath>

#include "analysis/rules.hpp"

namespace parscope::analysis::rules {

using schema::Role;
using table::format_duration;
using table::with_commas;

Findings tiny_messages(const Evidence& evidence) {
    constexpr int tiny_key = 9;  // up to 256 bytes
    constexpr double min_a_second = 20'000;
    constexpr double saved_by_packing = 0.9;
    double tiny = 0;
    double all = 0;
    for (const RankTime& rank : evidence.ranks) {
        for (const model::Counter& counter : rank.process->counters) {
            if (counter.cell.what != schema::Counted::sizes ||
                evidence.run.code.sites[counter.cell.site].role != Role::point_to_point)
                continue;
            all += static_cast<double>(counter.count);
            tiny += counter.cell.key <= tiny_key ? static_cast<double>(counter.count) : 0;
        }
    }
    if (tiny < 0.8 * all || tiny / evidence.chosen_at_once < min_a_second * evidence.span || all == 0) return {};
    const Calls calls = evidence.mean_calls([](const format::Site& site) { return site.role == Role::point_to_point; });
    // A few large messages may hold most of the time, but a tiny one takes no longer than this.
    constexpr double max_tiny_time = 5e-6;
    const double transfer = std::min(calls.time - calls.wait, max_tiny_time * tiny / evidence.chosen_at_once);
    if (!evidence.stands_out(saved_by_packing * transfer)) return {};
    return {{"Many tiny messages",
             fmt::format("A rank made {} sends and receives of at most 256 bytes, whose transfer took {}.",
                         with_commas(std::llround(tiny / evidence.chosen_at_once)), format_duration(transfer)),
             "Each one pays the latency: pack what goes to one rank into one message.",
             saved_by_packing * evidence.cost_of_transfer(transfer)}};
}

// Much of the waiting in a barrier would only move to the next call. That is known only of all ranks together.
Findings barriers(const Evidence& evidence) {
    constexpr double min_calls = 10;
    constexpr double max_jitter = 2e-6;  // the waiting that goes with the barrier itself
    const Calls calls = evidence.mean_calls([](const format::Site& site) { return site.function == "MPI_Barrier"; });
    if (!evidence.query.ranks.empty() || calls.count < min_calls) return {};
    double saving =
        calls.time - std::max(std::min(calls.wait, evidence.imbalance), calls.wait - max_jitter * calls.count);
    const std::vector<WorldReplay>& worlds = evidence.query.analysis.waiting().worlds;
    const bool is_replayed = worlds.size() == 1 && worlds.front().span_without_barriers;
    if (is_replayed)
        saving = (static_cast<double>(worlds.front().span) - worlds.front().span_without_barriers.value_or(0)) / 1e9;
    if (!evidence.stands_out(saving)) return {};
    return {{"Barriers hold the ranks up",
             fmt::format("A rank spent {} in {} calls of MPI_Barrier{}.", format_duration(calls.time),
                         with_commas(std::llround(calls.count)),
                         is_replayed ? ", and a simulated run without them ends sooner" : ""),
             "Remove those that only keep the ranks in step: messages and collective calls need no barrier.", saving}};
}

// Polling with nothing else to do is only a way to wait. It costs time where it interrupts work.
Findings polling(const Evidence& evidence) {
    constexpr double min_polls = 10'000;
    constexpr double min_work_ns = 100;
    if (evidence.ranks.empty()) return {};
    const RankTime busiest = std::ranges::max(evidence.ranks, {}, &RankTime::computing);
    const auto& sites = evidence.query.analysis.waiting().sites;
    Calls polls;
    double between = 0;
    for (const model::Counter& counter : busiest.process->counters) {
        const auto site = sites.find({busiest.process, busiest.thread, counter.cell.site});
        if (counter.cell.thread != busiest.thread || !is_mpi_time(evidence.run, counter) || site == sites.end() ||
            site->second.between_polls < min_work_ns)
            continue;
        polls.count += static_cast<double>(counter.count);
        polls.time += seconds(counter.time);
        between += static_cast<double>(counter.count) * site->second.between_polls / 1e9;
    }
    if (polls.count < min_polls || !evidence.matters(polls.time) || between < polls.time / 2) return {};
    return {{"Polling takes time from the work",
             fmt::format("Rank {} made {} tests and probes in about {}, with {} of work between them.",
                         busiest.process->rank.value_or(0), with_commas(std::llround(polls.count)),
                         format_duration(polls.time), format_duration(between)),
             "Poll a tenth as often.", 0.9 * polls.time}};
}

const DeclaredRule tiny_messages_rule({"tiny_messages", tiny_messages, "sizes", "the sizes of messages", 30,
                                       "late_partner"});
const DeclaredRule barriers_rule({"barriers", barriers, "sites", "the MPI calls", 40, "late_partner,tiny_collectives"});
const DeclaredRule polling_rule({"polling", polling, "sites", "the MPI calls", 50});

}  // namespace parscope::analysis::rules
