#include "analysis/overview/overhead.hpp"

#include <cmath>

#include "analysis/mpi/waiting/splitting.hpp"
#include "schema/code.hpp"
#include "schema/gpu.hpp"
#include "schema/io.hpp"
#include "schema/memory.hpp"
#include "schema/overhead.hpp"
#include "schema/regions.hpp"
#include "schema/threads.hpp"

namespace parscope::analysis {
namespace {

// What the benchmarks find, in floors: pairs of readings of the clock.
constexpr double floors_per_call = 1.3;
constexpr double floors_per_untimed_call = 0.2;
constexpr double floors_per_guarded_call = 0.8;  // untimed, but for the kernel's coarse clock

// The usual cost of keeping a series' metrics.
double floors_of(const model::Series& series) {
    constexpr double floors_per_math_call = 2;
    constexpr double floors_per_file_call = 2.3;
    constexpr double floors_per_open = 200;
    constexpr double floors_per_lookup = 40;
    constexpr double floors_per_block = 4;
    constexpr double floors_per_team = 3.5;
    constexpr double floors_per_counted_routine = 0.02;
    double floors = 0;
    const auto add = [&](double each, int64_t count) { floors += each * static_cast<double>(count); };
    if (const auto* math = series.as<schema::Math>())
        add(math->is_estimated.value_or(false) ? floors_per_untimed_call : floors_per_math_call, math->calls);
    if (const auto* team = series.as<schema::ParallelRegion>()) add(floors_per_team, team->calls);
    if (const auto* place = series.as<schema::Allocation>()) add(floors_per_block, place->allocations);
    if (const auto* file = series.as<schema::File>()) {
        add(file->is_estimated.value_or(false) ? floors_per_guarded_call : floors_per_file_call,
            file->reads + file->writes + file->seeks);
        add(floors_per_open, file->opens);
        add(floors_per_lookup, file->lookups);
    }
    if (const auto* region = series.as<schema::Region>()) {
        add(floors_per_call, region->timed);
        add(region->kind == "region" ? floors_per_guarded_call : floors_per_counted_routine,
            region->calls - region->timed);
    }
    return floors;
}

// For a run whose samples do not tell the probes' time.
double floors_by_counts(const Process& process, uint32_t thread) {
    double floors = 0;
    for (const model::Counter& counter : process.counters) {
        if (counter.cell.thread != thread) continue;
        const auto count = static_cast<double>(counter.count);
        if (counter.cell.what == schema::Counted::calls) floors += floors_per_call * count;
        if (counter.cell.what == schema::Counted::untimed_polls) floors += floors_per_untimed_call * count;
    }
    for (const auto& series : process.series)
        if (series->thread.value_or(thread) == thread) floors += floors_of(*series);
    return floors;
}

// Samples cannot tell CUPTI's work from the driver's. This is the 3 µs a call that it and the module are allowed.
double floors_in_cuda(const Process& process, uint32_t thread) {
    constexpr double floors_per_cuda_call = 100;
    double floors = 0;
    for (const auto& call : process.metrics<schema::GpuCall>())
        if (call.thread.value_or(thread) == thread) floors += floors_per_cuda_call * static_cast<double>(call.calls);
    return floors;
}

double cpu_seconds(const Process& process) { return seconds(process.facts.user_ns + process.facts.system_ns); }

// Of the time in which its threads were ready to run, the share in which they did.
double share_on_cpu(const Process& process) {
    double queued = 0;
    for (const auto& [number, thread] : process.threads) queued += seconds(thread.facts.queued_ns);
    return queued > 0 ? cpu_seconds(process) / (cpu_seconds(process) + queued) : 1;
}

// Ranks that keep in step wait for each other's interruptions, but only once for all that fall between two meetings.
// This is how many ranks' interruptions hold up each, if they come at random.
double felt_ranks(double ranks, double interruptions, double meetings) {
    if (interruptions <= 0 || meetings <= 0) return 1;
    const double in_a_step = interruptions / meetings;
    return std::max(-std::expm1(-ranks * in_a_step) / in_a_step, 1.0);
}

// A collective call meets all ranks, and any other at least one more.
double felt_ranks(const Run& run, const std::vector<Splitting>& splitting, const RankTime& rank, double interruptions) {
    double collectives = 0;
    double all = 0;
    for (const model::Counter& counter : rank.process->counters) {
        const schema::Role role = run.code.sites[counter.cell.site].role;
        if (counter.cell.what != schema::Counted::calls || !can_wait(splitting[counter.cell.site])) continue;
        if (role == schema::Role::collective) collectives += static_cast<double>(counter.count);
        if (role == schema::Role::collective || role == schema::Role::point_to_point)
            all += static_cast<double>(counter.count);
    }
    const double ranks = run.worlds[rank.process->world.value_or(0)].size;
    return std::max(felt_ranks(ranks, interruptions, collectives),
                    felt_ranks(std::min(ranks, 2.0), interruptions, all));
}

}  // namespace

Overhead::Overhead(const Analysis& analysis) : analysis_(analysis) {
    for (const Process& process : analysis.run.processes)
        for (const auto& own : process.metrics<schema::Overhead>()) has_sampled_probes_ |= own.sampled_ns > 0;
    for (const RankTime& rank : analysis.overview.ranks) costs_[rank.process] = costs_of(*rank.process, rank.thread);
}

Overhead::Costs Overhead::costs_of(const Process& process, uint32_t thread) const {
    const double floors =
        floors_in_cuda(process, thread) + (has_sampled_probes_ ? 0 : floors_by_counts(process, thread));
    Costs costs{.probes = floors * process.segment->node.floor_ns / 1e9};
    for (const auto& share : process.metrics<schema::CollectorOverhead>()) costs.collecting += seconds(share.time);
    const auto* stall = process.segment->last<schema::SampleStall>();
    if (stall == nullptr) {
        // A run that did not measure these has the figures of a virtual machine.
        constexpr double usual_sample_s = 20e-6;
        constexpr double usual_process_s = 850e-6;
        costs.samples = static_cast<double>(analysis_.profile().count_of(process, thread));
        costs.sampling = costs.samples * usual_sample_s;
        costs.setting_up = process.facts.mpi ? 0 : usual_process_s;
        return costs;
    }
    for (const auto& own : process.metrics<schema::Overhead>()) {
        costs.probes += seconds(Nanoseconds(own.probes_ns));
        costs.setting_up += seconds(own.setting_up) * share_on_cpu(process);  // it is timed by the wall clock
        costs.sampling += seconds(own.handler + own.event_samples * stall->by_event +
                                  (own.samples - own.event_samples) * stall->by_timer);
        costs.samples += static_cast<double>(own.samples);
    }
    return costs;
}

// Only the ranks on the critical path count: a probe costs nothing while its rank polls for a late one.
double Overhead::delay_of_ranks() const {
    const std::vector<Splitting> splitting = splitting_of_sites(analysis_.run.code);
    std::map<const Process*, double> on_path;
    for (const PathPart& part : analysis_.waiting().critical_path) on_path[part.process] += part.time;
    std::map<const model::Segment*, double> ranks_on;
    for (const RankTime& rank : analysis_.overview.ranks) ranks_on[rank.process->segment]++;
    double lost = 0;
    double weights = 0;
    for (const RankTime& rank : analysis_.overview.ranks) {
        const double span = seconds(rank.span.length());
        const auto found = on_path.find(rank.process);
        if (span <= 0 || (found == on_path.end() && !on_path.empty())) continue;
        const double weight = on_path.empty() ? 1 : found->second;
        const Costs& costs = costs_.at(rank.process);
        const double felt = felt_ranks(analysis_.run, splitting, rank, costs.samples);
        const double busy_threads = std::max(cpu_seconds(*rank.process) / seconds(rank.process->life().length()), 1.0);
        const double delay = (costs.probes + costs.setting_up + felt * costs.sampling) / busy_threads +
                             std::min(felt, ranks_on[rank.process->segment]) * costs.collecting;
        lost += weight * delay / span;
        weights += weight;
    }
    return weights > 0 ? lost / weights * seconds(analysis_.overview.span) : 0;
}

// All costs are spread over as many cores as the job kept busy.
double Overhead::delay_of_processes() const {
    double costs = 0;
    double cpu = 0;
    for (const Process& process : analysis_.run.processes) {
        const auto known = costs_.find(&process);
        costs += (known != costs_.end() ? known->second : costs_of(process, 0)).all();
        cpu += cpu_seconds(process);
    }
    return costs / std::max(cpu / seconds(analysis_.overview.wall), 1.0);
}

double Overhead::share_of_wall() const {
    const double delay = analysis_.run.has_mpi ? delay_of_ranks() : delay_of_processes();
    return std::min(delay / seconds(analysis_.overview.wall), 1.0);
}

}  // namespace parscope::analysis
