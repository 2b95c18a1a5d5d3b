#include "analysis/system/cpu_sharing.hpp"

#include "analysis/system/cpu_list.hpp"

namespace parscope::analysis::rules {
namespace {

std::set<int> cpus_in(const std::string& list, size_t on_node) {
    std::set<int> cpus;
    for (const auto& [first, last] : cpu_ranges(list))
        for (int cpu = std::max(first, 0); cpu <= last && static_cast<size_t>(cpu) < on_node; cpu++) cpus.insert(cpu);
    return cpus;
}

void describe_nodes(const Run& run, std::vector<Crowd>& crowds) {
    std::map<const model::Segment*, Nanoseconds> own_time;
    for (const Process& process : run.processes)
        own_time[process.segment] += process.facts.user_ns + process.facts.system_ns;
    std::map<const model::Segment*, std::set<uint32_t>> idle_cores;
    for (const Crowd& crowd : crowds) {
        const std::vector<uint32_t>& cores = crowd.segment->node.cores;
        std::set<uint32_t>& idle = idle_cores.try_emplace(crowd.segment, cores.begin(), cores.end()).first->second;
        for (const int cpu : crowd.cpus) idle.erase(cores[cpu]);
    }
    for (Crowd& crowd : crowds) {
        const model::Segment& segment = *crowd.segment;
        crowd.has_idle_core = !idle_cores[&segment].empty();
        if (run.range.is_all() && segment.last_snapshot > segment.first_snapshot)
            crowd.foreign_load = static_cast<double>(segment.load.busy_ns - own_time[&segment]) /
                                 static_cast<double>(segment.last_snapshot - segment.first_snapshot);
    }
}

std::vector<Crowd> find_crowds(const Evidence& evidence) {
    constexpr double min_demand = 0.2;
    std::map<std::pair<const model::Segment*, std::string>, Crowd> crowds;
    for (const Process* process : evidence.query.processes()) {
        // From the last snapshot before MPI had started, since ranks queue a lot while they all start at once.
        Range window = process->life();
        Range span = window;
        if (const auto& mpi = process->facts.mpi) {
            span = window.within({mpi->init_returned_ns, mpi->finalize_entered_ns});
            for (const Nanoseconds snapshot : process->segment->snapshots)
                if (snapshot <= span.from) window.from = std::max(window.from, snapshot);
        }
        const double in_span = seconds(span.length()) / std::max(seconds(window.length()), 1e-9);
        for (const auto& [number, thread] : process->threads) {
            const format::Thread& facts = thread.facts;
            const double queued = in_span * seconds(facts.queued_ns - thread.queued_before_mpi);
            const double running = in_span * seconds(facts.cpu_ns.value_or(0) - thread.cpu_before_mpi);
            const double demand = std::min((running + queued) / std::max(evidence.span, 1e-9), 1.0);
            if (demand < min_demand || facts.cpus.empty()) continue;
            Crowd& crowd = crowds[{process->segment, facts.cpus}];
            crowd.ranks.push_back(process->rank.value_or(0));
            crowd.demand += demand;
            crowd.queued = std::max(crowd.queued, std::min(queued, evidence.span));
        }
    }
    std::vector<Crowd> all;
    for (auto& [key, crowd] : crowds) {
        std::tie(crowd.segment, crowd.cpu_list) = key;
        crowd.cpus = cpus_in(crowd.cpu_list, crowd.segment->node.cores.size());
        if (!crowd.cpus.empty()) all.push_back(std::move(crowd));
    }
    std::ranges::stable_sort(all, std::greater(), &Crowd::queued);
    describe_nodes(evidence.run, all);
    return all;
}

}  // namespace

const std::vector<Crowd>& crowds_of(const Evidence& evidence) {
    if (!evidence.crowds) evidence.crowds = std::make_shared<std::vector<Crowd>>(find_crowds(evidence));
    return *evidence.crowds;
}

}  // namespace parscope::analysis::rules
