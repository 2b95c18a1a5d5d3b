// Rules about time that all ranks or threads lose off the CPU. One rank that holds the others up is `blocked_partner`.
#include <fmt/core.h>

#include "analysis/overview/breakdown.hpp"
#include "analysis/rules.hpp"
#include "analysis/sums.hpp"
#include "analysis/system/cores.hpp"
#include "analysis/threads/blocking.hpp"
#include "schema/gpu.hpp"

namespace parscope::analysis::rules {
namespace {

using table::format_duration;

// A rank, or the workers of a pool that followed one another.
struct Peer {
    double gain = 0;   // the seconds by which its own work would be shorter
    double slack = 0;  // those in which it waited for its peers
};

// Those that work side by side: the ranks of each world, or the workers of each pool.
std::vector<std::vector<Peer>> peers_of(const Evidence& evidence, const std::map<const Process*, double>& gains) {
    const Overview& overview = evidence.query.analysis.overview;
    const auto gain_of = [&](const RankTime& rank) {
        return gains.contains(rank.process) ? gains.at(rank.process) : 0;
    };
    std::map<int, std::vector<Peer>> worlds;
    std::vector<std::vector<Peer>> all;
    if (evidence.run.has_mpi) {
        for (const RankTime& rank : evidence.ranks)
            worlds[rank.process->world.value_or(0)].push_back(
                {gain_of(rank),
                 split_of(evidence.query.analysis, rank).wait +
                     (evidence.run.worlds.size() == 1 ? evidence.span - seconds(rank.span.length()) : 0)});
        for (auto& [world, peers] : worlds) all.push_back(std::move(peers));
        return all;
    }
    for (const WorkerGroup& group : overview.groups) {
        std::vector<Peer>& peers = all.emplace_back();
        for (const std::vector<size_t>& slot : group.slots) {
            Peer peer{0, seconds(group.span.length())};
            for (const size_t place : slot) {
                const RankTime& rank = overview.ranks[place];
                peer = {peer.gain + gain_of(rank), peer.slack - gain_of(rank) - seconds(rank.useful() + rank.queued)};
            }
            peers.push_back(peer);
        }
    }
    if (!all.empty()) return all;
    // A script's steps follow one another, but one that only watches another holds nothing up.
    double room = evidence.span;
    double gain = 0;
    for (const RankTime& rank : overview.ranks) {
        gain += gain_of(rank);
        if (gain_of(rank) < seconds(rank.span.length()) / 20) room -= seconds(rank.useful() + rank.queued);
    }
    return {{{std::min(gain, room)}}};
}

// A peer that waits for another's delay gains that too. So the job gains what its least delayed peer does.
double least_delay(const std::vector<Peer>& peers) {
    double least = std::numeric_limits<double>::max();
    for (const Peer& peer : peers) least = std::min(least, peer.gain + std::max(peer.slack, 0.0));
    return peers.empty() ? 0 : least;
}

double summed_gain(const std::vector<Peer>& peers) {
    double sum = 0;
    for (const Peer& peer : peers) sum += peer.gain;
    return sum;
}

// The rows of the table `blocked`, for some of the calls.
class BlockedRows {
public:
    explicit BlockedRows(const Evidence& evidence) : evidence_(evidence) {}

    void add(const Process& process, const BlockingCall& call) {
        const Profile& profile = evidence_.query.analysis.profile();
        Sum& sum = rows_[{call.function, own_caller(evidence_.run.code, profile, profile.path_of(call))}];
        sum = {sum.time + seconds(blocked_time(process, call)), sum.calls + call.calls};
    }

    // "2.02 s in 400 calls of usleep by wait (app.c:41)", of the longest.
    std::string words() const {
        const model::Code& code = evidence_.run.code;
        const auto& [key, sum] = *std::ranges::max_element(rows_, {}, [](const auto& row) { return row.second.time; });
        const auto& [function, caller] = key;
        return fmt::format(
            "{} in {}{}{}", format_duration(sum.time), sum.calls > 1 ? table::counted(sum.calls, "call") + " of " : "",
            function,
            caller.function == 0
                ? ""
                : ", called by " + table::with_line(caller_words(code, caller), code.files[caller.file], caller.line));
    }

private:
    struct Sum {
        double time = 0;
        int64_t calls = 0;
    };
    const Evidence& evidence_;
    std::map<std::pair<std::string, model::Place>, Sum> rows_;
};

// Waiting for a signal has no length that the program chose.
bool is_timed_sleep(const Process& process, const BlockingCall& call) {
    return call.kind == "sleep" && is_in_span(process, call) && call.function != "pause" &&
           !call.function.starts_with("sig") && !is_idle_worker(process, call);
}

double polls_of(const Evidence& evidence, const RankTime& rank) {
    double polls = 0;
    for (const model::Counter& counter : rank.process->counters)
        if (is_mpi_time(evidence.run, counter) && evidence.run.code.sites[counter.cell.site].role == schema::Role::poll)
            polls += static_cast<double>(counter.count);
    return polls;
}

// Threads that never waited would need less time by this much, as far as their work and their CPUs allow.
double gain_of_threads(const RankTime& rank, const std::map<uint32_t, double>& at_locks, const CoreUse& use) {
    const Process& process = *rank.process;
    std::map<uint32_t, double> blocked;
    for (const BlockingCall& call : process.metrics<schema::BlockingCall>())
        if (is_in_span(process, call) && (call.kind == "lock" || call.kind == "condition"))
            blocked[call.thread.value_or(0)] += seconds(blocked_time(process, call));
    double waited = 0;
    double longest_life = 0;
    double longest_work = 0;
    double busiest = 0;
    for (const auto& [number, thread] : process.threads) {
        const double life = seconds(rank.span.within({thread.facts.started_ns, thread.facts.ended_ns}).length());
        if (!at_locks.contains(number)) {
            busiest = std::max(busiest, seconds(thread.facts.cpu_ns.value_or(0) - thread.cpu_before_mpi));
            continue;
        }
        waited += at_locks.at(number);
        longest_life = std::max(longest_life, life);
        longest_work = std::max(longest_work, life - blocked[number]);
    }
    // If all have work to the end, each gains the mean wait. If they meet after each turn, the last gains twice that.
    const double mean = waited / use.threads;
    const double span = seconds(rank.span.length());
    return std::min({std::clamp(longest_life - longest_work, mean, 2 * mean), span - busiest,
                     span * (1 - use.used / std::max(use.cpus, 1))});
}

}  // namespace

Findings sleeping(const Evidence& evidence) {
    constexpr double min_seconds = 0.1;
    std::map<const Process*, double> gains;
    BlockedRows rows(evidence);
    double polls = 0;
    double sleeps = 0;
    for (const RankTime& rank : evidence.ranks) {
        // Its GPU may be at work meanwhile.
        if (!rank.process->metrics<schema::GpuCall>().empty()) continue;
        double leader = 0;
        double joining = 0;
        std::map<uint32_t, double> workers{{0, 0}};
        for (const BlockingCall& call : rank.process->metrics<schema::BlockingCall>()) {
            const double time = seconds(uncovered_time(*rank.process, call));
            if (call.is_leading && call.kind == "condition" && is_in_span(*rank.process, call)) joining += time;
            if (!is_timed_sleep(*rank.process, call)) continue;
            (call.is_leading ? leader : workers[call.thread.value_or(0)]) += time;
            sleeps += static_cast<double>(call.calls);
            if (call.is_leading || time > 0) rows.add(*rank.process, call);
        }
        gains[rank.process] = std::min(leader + std::min(most_of(workers), joining), seconds(rank.blocked));
        polls += polls_of(evidence, rank);
    }
    double saving = 0;
    size_t sleepers = 0;
    for (const std::vector<Peer>& peers : peers_of(evidence, gains)) {
        if (peers.empty()) continue;
        const auto [least, most] = std::ranges::minmax(peers, {}, &Peer::gain);
        if (most.gain <= 0 || least.gain < most.gain / 4) continue;
        saving += std::min(least_delay(peers), summed_gain(peers));
        sleepers = std::max(sleepers, peers.size());
    }
    if (saving < min_seconds || !evidence.matters(saving / 2)) return {};
    // Some of that time it would have had to wait anyway.
    const bool is_polling = polls >= sleeps / 2 && polls > 0;
    return {{sleepers == 1          ? "The program sleeps"
             : evidence.run.has_mpi ? "All ranks sleep"
                                    : "All workers sleep",
             fmt::format("{} {}.", sleepers == 1 ? "It spent" : "Together they spent", rows.words()),
             is_polling ? "If it sleeps between tests, wait in MPI_Wait or MPI_Probe instead."
                        : "Remove that sleep, or shorten it.",
             is_polling ? std::nullopt : std::optional(std::min(saving, evidence.span)), false, saving}};
}

Findings lock_contention(const Evidence& evidence) {
    std::map<const Process*, double> gains;
    BlockedRows rows(evidence);
    double of_threads = 0;
    double of_processes = 0;
    for (const RankTime& rank : evidence.ranks) {
        std::map<uint32_t, double> at_locks;
        double all = 0;
        double leader = 0;
        for (const BlockingCall& call : rank.process->metrics<schema::BlockingCall>()) {
            if (call.kind != "lock" || !is_in_span(*rank.process, call)) continue;
            const double time = seconds(blocked_time(*rank.process, call));
            at_locks[call.thread.value_or(0)] += time;
            all += time;
            leader += call.is_leading ? time : 0;
            rows.add(*rank.process, call);
        }
        if (all < evidence.span / 100) continue;
        const CoreUse use = core_use(evidence.query.analysis, {rank.process});
        const double gain = use.threads > 1 ? std::max(gain_of_threads(rank, at_locks, use), 0.0) : leader;
        (use.threads > 1 ? of_threads : of_processes) += gains[rank.process] = gain;
    }
    if (gains.empty()) return {};
    double saving = 0;
    size_t together = 0;
    for (const std::vector<Peer>& peers : peers_of(evidence, gains)) {
        if (peers.empty()) continue;
        saving += std::min(least_delay(peers), std::max(std::ranges::max(peers, {}, &Peer::gain).gain,
                                                        2 * summed_gain(peers) / static_cast<double>(peers.size())));
        together = std::max(together, peers.size());
    }
    if (!evidence.matters(saving)) return {};
    const std::string who = of_threads > of_processes ? "thread" : evidence.run.has_mpi ? "rank" : "process";
    if (who != "thread" && together == 1)
        return {{"The program waits for a lock", fmt::format("It waited {}.", rows.words()),
                 "See what else holds that lock, or use another.", saving}};
    return {{capitalised(who) + (who == "process" ? "es" : "s") + " take turns at a lock",
             fmt::format("Together they waited {}.", rows.words()),
             fmt::format("Do that work outside the lock, or give each {} its own {} and merge them once.", who,
                         who == "thread" ? "data" : "file or data"),
             saving}};
}

const DeclaredRule sleeping_rule({"sleeping", sleeping, "blocked", "the blocked calls", 3, "blocked_partner"});
const DeclaredRule lock_contention_rule({"lock_contention", lock_contention, "blocked", "the blocked calls", 4,
                                         "blocked_partner,late_partner,uneven_load,idle_workers,idle_cores"});

}  // namespace parscope::analysis::rules
