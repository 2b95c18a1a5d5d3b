#include "analysis/system/cpu_sharing.hpp"

#include "analysis/system/cpu_list.hpp"

namespace parscope::analysis::rules {
namespace {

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
        crowd.idle_cores = idle_cores[&segment].size();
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
        const Range span = window.within(time_with_mpi(*process));
        for (const Nanoseconds snapshot : process->segment->snapshots)
            if (snapshot <= span.from) window.from = std::max(window.from, snapshot);
        const double in_span = seconds(span.length()) / std::max(seconds(window.length()), 1e-9);
        for (const auto& [number, thread] : process->threads) {
            const format::Thread& facts = thread.facts;
            const double queued = in_span * seconds(facts.queued_ns - thread.queued_before_mpi);
            const double running = in_span * seconds(facts.cpu_ns.value_or(0) - thread.cpu_before_mpi);
            const double demand = std::min((running + queued) / std::max(evidence.span, 1e-9), 1.0);
            if (demand < min_demand || facts.cpus.empty()) continue;
            Crowd& crowd = crowds[{process->segment, facts.cpus}];
            crowd.threads.emplace_back(process, number);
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

double saving_on(const Evidence& evidence, const Crowd& crowd, size_t cpus) {
    const Profile& profile = evidence.query.analysis.profile();
    const model::Code& code = evidence.run.code;
    double work = 0;
    for (const auto& [process, thread] : crowd.threads) {
        for (const Sample& sample : profile.of(*process, thread, time_with_mpi(*process))) {
            const FunctionId function = profile.paths[sample.path].place.function;
            const bool spins = sample.in_call || function == code.idle_in_openmp || function == code.idle_in_blas ||
                               code.name_of(function).ends_with("sched_yield");
            if (!spins) work += seconds(Nanoseconds(sample.weight));
        }
    }
    if (work == 0 || !profile.weighs_time) return crowd.queued;
    // The crowd may have been there for only a part of the run.
    const double crowded =
        std::min(evidence.span, crowd.queued / (1 - std::min(0.99, static_cast<double>(crowd.cpus.size()) /
                                                                       static_cast<double>(crowd.threads.size()))));
    return std::clamp(evidence.span - work / static_cast<double>(cpus), 0.0, crowded);
}

std::string format_owners(const Evidence& evidence, const Crowd& crowd) {
    return evidence.run.has_mpi || evidence.chosen_at_once > 1 ? format_ranks(crowd.ranks) : "the program";
}

const std::vector<Crowd>& crowds_of(const Evidence& evidence) {
    if (!evidence.crowds) evidence.crowds = std::make_shared<std::vector<Crowd>>(find_crowds(evidence));
    return *evidence.crowds;
}

}  // namespace parscope::analysis::rules
