// Rules about how the program uses its OpenMP threads.
#include "analysis/rules.hpp"

#include <fmt/core.h>

#include <cmath>

#include "analysis/code/names.hpp"
#include "analysis/sums.hpp"
#include "analysis/threads/teams.hpp"

namespace parscope::analysis::rules {
namespace {

using table::format_duration;

bool is_in_runtime(const model::Code& code, FunctionId function) {
    return function == code.idle_in_openmp || is_openmp_runtime(code.module_name(code.functions[function].binary));
}

// Adds the sampled seconds of each function that a thread ran outside regions.
void add_serial_samples(const Evidence& evidence, const RankTime& rank, uint32_t thread,
                        std::map<FunctionId, double>& times) {
    const Profile& profile = evidence.query.analysis.profile();
    if (!profile.weighs_time) return;
    std::vector<Sample> samples = profile.of(*rank.process, thread);
    std::erase_if(samples, [&](const Sample& sample) {
        return sample.in_call || !sample.is_whole || sample.time < rank.span.from || sample.time > rank.span.to;
    });
    for (const auto& [path, sampled] : by_path(samples))
        if (std::ranges::none_of(profile.functions_on(path),
                                 [&](FunctionId each) { return is_in_runtime(evidence.run.code, each); }))
            times[profile.paths[path].place.function] += seconds(Nanoseconds(sampled.weight));
}

// Summed over the ranks.
struct Unevenness {
    double time = 0;
    double most = 0;
    double mean = 0;
    double at_locks = 0;  // a thread
    FunctionId function = 0;
};

// Nested regions are left to the region around them.
void add_regions(const Run& run, const Process& process, std::map<std::string, Unevenness>& regions) {
    std::map<std::pair<std::string, int>, std::vector<TeamPart>> teams;
    for (const TeamPart& part : team_parts(process))
        if (part.threads > 1) teams[{region_name(run, part).whole, part.threads}].push_back(part);
    for (const auto& [key, parts] : teams) {
        if (std::ranges::any_of(parts, &TeamPart::is_nested)) continue;
        Unevenness& region = regions[key.first];
        region.function = run.code.locations[parts.front().location].places.back().function;
        std::map<uint32_t, double> work;
        double mean = 0;
        for (const TeamPart& part : parts) {
            work[part.thread] += part.busy + part.nested - part.in_mpi;
            mean += (part.busy + part.nested - part.in_mpi) / part.threads;
            region.time += part.time;
            region.at_locks += part.at_locks / part.threads;
        }
        region.mean += mean;
        region.most += std::max(most_of(work), mean);
    }
}

}  // namespace

Findings serial_outside_openmp(const Evidence& evidence) {
    constexpr double min_share = 0.2;
    double serial = 0;
    double in_regions = 0;
    double saving = 0;
    int threads = 1;
    std::vector<std::pair<const RankTime*, uint32_t>> teams;  // with their leaders
    for (const RankTime& rank : evidence.ranks) {
        const ThreadUse use = thread_use(evidence.run, rank);
        if (use.threads == 1) continue;
        serial += use.serial / evidence.chosen_at_once;
        in_regions += use.in_regions / evidence.chosen_at_once;
        saving += (use.serial - use.serial / use.threads) / evidence.chosen_at_once;
        threads = std::max(threads, use.threads);
        teams.emplace_back(&rank, use.leader);
    }
    if (!evidence.matters(saving) || serial < min_share * (serial + in_regions)) return {};
    // Some hundred ranks stand for all.
    const size_t step = teams.size() / 256 + 1;
    const double each_stands_for =
        static_cast<double>(teams.size()) / std::ceil(static_cast<double>(teams.size()) / static_cast<double>(step));
    std::map<FunctionId, double> sampled;
    for (size_t i = 0; i < teams.size(); i += step)
        add_serial_samples(evidence, *teams[i].first, teams[i].second, sampled);
    for (auto& [function, time] : sampled) time *= each_stands_for;
    std::string where;
    const auto top = std::ranges::max_element(sampled, {}, [](auto each) { return each.second; });
    if (top != sampled.end() && top->second / evidence.chosen_at_once >= min_share * serial)
        where = fmt::format(" {}{} of it was in {}.", step > 1 ? "About " : "",
                            format_duration(std::min(top->second / evidence.chosen_at_once, serial)),
                            as_place(evidence.query.analysis.names().label(top->first)));
    return {{"Much of the work is serial, outside OpenMP's regions",
             fmt::format("{} ran {} on one of its {} threads, and {} in parallel regions.{}",
                         evidence.run.has_mpi ? "A rank" : "The program", format_duration(serial), threads,
                         format_duration(in_regions), where),
             evidence.run.has_mpi ? "Parallelise that work, or run more ranks with fewer threads each."
                                  : "Parallelise that work.",
             saving}};
}

Findings uneven_threads(const Evidence& evidence) {
    std::map<std::string, Unevenness> regions;
    for (const RankTime& rank : evidence.ranks) add_regions(evidence.run, *rank.process, regions);
    const auto words = [&](double sum) { return format_duration(sum / evidence.chosen_at_once); };
    Findings findings;
    for (const auto& [whole, region] : regions) {
        const double saving = std::max(region.most - region.mean, region.at_locks) / evidence.chosen_at_once;
        if (!evidence.matters(saving) || saving < 0.1 * region.time / evidence.chosen_at_once) continue;
        const std::string name = is_nameless(evidence.run.code, region.function)
                                     ? as_place(evidence.query.analysis.names().label(region.function))
                                     : whole;
        if (region.at_locks > region.most - region.mean) {
            findings.push_back(
                {"Threads take turns in " + name,
                 fmt::format("Of the region's {}, a thread waited {} to enter critical or ordered sections.",
                             words(region.time), words(region.at_locks)),
                 "Use a reduction, or let each thread gather its results and merge them once.", saving});
        } else {
            findings.push_back({"Load imbalance between threads in " + name,
                                fmt::format("Of the region's {}, the busiest thread worked {}, and the average one {}.",
                                            words(region.time), words(region.most), words(region.mean)),
                                "Try schedule(dynamic) or smaller chunks, and shorten its single and master parts.",
                                saving});
        }
    }
    return findings;
}

const DeclaredRule serial_outside_openmp_rule({"serial_outside_openmp", serial_outside_openmp, "openmp",
                                               "the parallel regions", 220});
const DeclaredRule uneven_threads_rule({"uneven_threads", uneven_threads, "openmp", "the parallel regions", 230});

}  // namespace parscope::analysis::rules
