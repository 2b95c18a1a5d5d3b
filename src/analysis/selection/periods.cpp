#include "analysis/selection/periods.hpp"

#include <fmt/core.h>

#include "analysis/code/names.hpp"
#include "analysis/regions/times.hpp"
#include "analysis/steps/steps.hpp"
#include "analysis/table/format.hpp"
#include "error/error.hpp"
#include "schema/blocking.hpp"
#include "store/model/streams.hpp"

namespace parscope::analysis {
namespace {

// The best matches: a whole name, then one without its class, namespace or module, then either in another case.
std::set<std::string> names_meant(const std::string& given, const std::set<std::string>& names) {
    std::set<std::string> meant;
    for (int care = 0; care < 4 && meant.empty(); care++) {
        const auto spelled = [&](const std::string& text) { return care < 2 ? text : table::lower_case(text); };
        const std::string end = spelled(given);
        for (const std::string& name : names)
            if (const std::string own = spelled(name);
                care % 2 == 0 ? own == end : own.ends_with("::" + end) || own.ends_with('.' + end))
                meant.insert(name);
    }
    return meant;
}

void add_period(RegionPeriods& found, const Process& process, Range period, const StepPeriods& steps) {
    period = period.within(steps.of(process));
    if (period.length() > 0) found.of_processes[&process].push_back(period);
}

// Returns the share of the region's time that the log has.
double find_in_log(const Run& run, const Hierarchy& hierarchy, const std::string& name, const StepPeriods& steps,
                   RegionPeriods& found) {
    double counted = 0;
    double logged = 0;
    int64_t calls = 0;
    int64_t logged_calls = 0;
    for (const Process& process : run.processes) {
        auto spans = logged_regions(process);
        for (const RegionTime& time : region_times(process, hierarchy)) {
            const Region& region = hierarchy.regions[hierarchy.number_of(*time.region)];
            if (hierarchy.is_guessed_wrong(*time.region) || (region.name != name && region.path != name)) continue;
            found.regions.insert(time.region);
            const model::Periods own(spans[time.region]);
            for (const Range& period : own.all()) add_period(found, process, period, steps);
            counted += time.total.value_or(0);
            logged += static_cast<double>(own.time_in(process.life()));
            calls += time.region->calls - time.region->nested;
            logged_calls += std::ssize(spans[time.region]);
        }
    }
    const double share = counted > 0 ? std::min(logged / counted, 1.0) : 0;
    found.selection = {.title = "the region " + name, .is_region = true, .are_periods_exact = logged_calls >= calls};
    if (logged_calls < calls)
        found.selection.caveat = fmt::format(
            "The log has {} of its {} calls, with {} of its time, and only those are shown; --trace keeps all.",
            table::with_commas(logged_calls), table::with_commas(calls), table::percent(share));
    return share;
}

// Which samples have a function on their stack, and so which calls of MPI it makes.
class FunctionFinder {
public:
    FunctionFinder(const Analysis& analysis, const std::string& name)
        : code_(analysis.run.code), profile_(analysis.profile()), name_(name), at_sites_(code_.sites.size()) {}

    // Of the thread that stands for the rank, or else of the one that is in the function longest.
    std::vector<Range> periods_of(const Process& process, uint32_t leading, Range within) {
        std::vector<Range> best;
        Nanoseconds longest = 0;
        for (const auto& [number, thread] : process.threads) {
            const model::Periods own(periods_of_thread(process, number, within));
            const Nanoseconds time = number == leading && !own.all().empty() ? model::never : own.time_in({});
            if (time > longest) std::tie(best, longest) = std::pair(own.all(), time);
        }
        return best;
    }

    // A site at which no sample fell goes by its caller.
    std::vector<double> site_shares() const {
        std::map<FunctionId, Share> callers;
        for (const auto& [path, weight] : weights_) {
            bool is_inside = false;
            for (const FunctionId function : profile_.functions_on(path)) {
                is_inside |= is_meant(function);
                callers[function].add(weight, is_inside);
            }
        }
        std::vector<double> shares;
        for (SiteId site = 0; site < code_.sites.size(); site++) {
            const std::vector<model::Place>& places = code_.locations[code_.sites[site].location].places;
            const bool is_own =
                is_meant(code_.site_functions[site]) ||
                std::ranges::any_of(places, [&](model::Place place) { return is_meant(place.function); });
            const Share& seen = at_sites_[site].all > 0 ? at_sites_[site] : callers[places.back().function];
            shares.push_back(is_own ? 1 : seen.all > 0 ? seen.inside / seen.all : 0);
        }
        return shares;
    }

    bool is_on(PathId path) {
        const auto [known, is_new] = is_on_path_.try_emplace(path);
        for (PathId step = path; is_new && step != 0; step = profile_.paths[step].parent)
            known->second |= is_meant(profile_.paths[step].place.function);
        return known->second;
    }

    int64_t samples = 0;

private:
    struct Share {
        double all = 0;
        double inside = 0;

        void add(double weight, bool is_inside) { *this = {all + weight, inside + (is_inside ? weight : 0)}; }
    };

    bool is_meant(FunctionId function) const { return code_.name_of(function) == name_; }

    // As for the phases, a sample has the time since the one before, unless that is long.
    std::vector<Range> periods_of_thread(const Process& process, uint32_t thread, Range within) {
        constexpr Nanoseconds max_gap = 30'000'000;
        std::vector<Sample> stacks = profile_.of(process, thread, within);
        model::for_each_span(process, process.threads.at(thread), within.within(process.life()),
                             [&](const model::Series& series, const format::Span& span) {
                                 if (series.is<schema::BlockingCall>())
                                     stacks.push_back({span.end, span.end - span.start, profile_.path_of(series)});
                             });
        std::ranges::stable_sort(stacks, {}, &Sample::time);
        std::vector<Range> periods;
        Nanoseconds last = process.life().from;
        for (const Sample& sample : stacks) {
            const bool is_inside = is_on(sample.path);
            const auto weight = static_cast<double>(sample.weight);
            weights_[sample.path] += weight;
            if (sample.in_call) at_sites_[sample.site].add(weight, is_inside);
            const Nanoseconds start =
                std::max(last, sample.time - (profile_.weighs_time ? 2 * sample.weight : 0) - max_gap);
            last = sample.time + 1;
            if (is_inside) periods.push_back({start, last});
            samples += is_inside ? 1 : 0;
        }
        return periods;
    }

    const model::Code& code_;
    const Profile& profile_;
    const std::string& name_;
    std::vector<Share> at_sites_;
    std::map<PathId, double> weights_;
    std::unordered_map<PathId, bool> is_on_path_;
};

RegionPeriods find_in_samples(const Analysis& analysis, const std::string& name, const StepPeriods& steps) {
    std::map<const Process*, uint32_t> leading;
    for (const RankTime& rank : analysis.overview.ranks) leading[rank.process] = rank.thread;
    RegionPeriods found;
    FunctionFinder finder(analysis, name);
    for (const Process& process : analysis.run.processes)
        for (const Range& period : finder.periods_of(process, leading[&process], steps.of(process)))
            add_period(found, process, period, steps);
    found.site_shares = finder.site_shares();
    for (const Process& process : analysis.run.processes)
        for (const auto& call : process.metrics<schema::BlockingCall>())
            if (finder.is_on(analysis.profile().path_of(call))) found.blocking.insert(&call);
    // The counters cover a little more than the steps.
    const Range loaded = analysis.run.range.within({0, analysis.run.last_snapshot()});
    for (double& share : found.site_shares)
        share *= seconds(loaded.within(steps.usual).length()) / std::max(seconds(loaded.length()), 1e-9);
    found.selection = {.title = "the function " + name,
                       .caveat = fmt::format("All this is estimated from {} with it on the stack.",
                                             table::counted(finder.samples, "sample")),
                       .is_region = true};
    return found;
}

const std::string& only_one(const std::set<std::string>& meant, const std::string& given) {
    constexpr size_t max_listed = 8;
    if (meant.size() == 1) return *meant.begin();
    std::string list;
    size_t count = 0;
    for (const std::string& name : meant)
        if (count++ < max_listed) list += (list.empty() ? "" : ", ") + name;
    throw Error(fmt::format("'{}' is ambiguous: {} names end in it", given, meant.size()),
                fmt::format("Choose from: {}{}.", list, meant.size() > max_listed ? ", and more" : ""));
}

}  // namespace

Range StepPeriods::of(const Process& process) const {
    const auto own = process.world && process.rank ? of_ranks.find({*process.world, *process.rank}) : of_ranks.end();
    return own != of_ranks.end() ? own->second : usual;
}

StepPeriods periods_of_steps(const Analysis& analysis, StepChoice steps) {
    const Steps& found = analysis.steps();
    const std::string run = analysis.run.path.string();
    if (found.total == 0)
        throw Error(fmt::format("no steps were found in {}", run),
                    found.why_none + " --region, --from and --to select a part of it without them.");
    const bool is_set_up = steps.first == 0;
    const int64_t first = std::max<int64_t>(steps.first, 1);
    const int64_t last = std::clamp(steps.last, first, std::max(found.total, first));
    const std::optional<StepRange> usual = range_of_steps(found, first, last);
    if (!usual) throw Error(fmt::format("{} has no step {}", run, first), fmt::format("Its last is {}.", found.total));

    StepPeriods periods{is_set_up ? Range{0, usual->range.from} : usual->range};
    for (const RankSteps& rank : found.ranks) {
        const Range own{start_of(rank.marks, first).time, mark_at(rank.marks, last).time};
        periods.of_ranks[{rank.world, rank.rank}] = is_set_up ? Range{0, own.from} : own;
    }
    const std::string numbers = first == last ? fmt::format("step {}", first) : fmt::format("steps {}-{}", first, last);
    // The very first and last step have an end that nothing shows, and are taken to be as long as their neighbours.
    const std::vector<StepMark>& marks = found.ranks.front().marks;
    const bool is_exact = is_set_up || ((first == 1 || start_of(marks, first).is_exact) &&
                                        (last == found.total || mark_at(marks, last).is_exact));
    periods.selection = {.title = is_set_up
                                      ? "the set-up before step 1"
                                      : fmt::format("{} of {}{}", numbers, found.is_guess ? "~" : "", found.total),
                         .caveat = is_exact ? ""
                                            : "Not every step's time was kept, so the range's start and end are "
                                              "interpolated from the steps around them.",
                         .steps = is_set_up ? 0 : last - first + 1,
                         .earlier_steps = first - 1,
                         .all_steps = std::make_shared<Steps>(found),
                         .is_set_up = is_set_up,
                         .are_periods_exact = is_exact};
    return periods;
}

RegionPeriods periods_of_region(const Analysis& analysis, const std::string& name, const StepPeriods& steps) {
    // With less in the log, a routine's samples say more about it.
    constexpr double min_logged = 0.5;
    const Run& run = analysis.run;
    const Hierarchy hierarchy(run);
    std::set<std::string> regions;
    std::set<std::string> functions;
    for (const Region& region : std::span(hierarchy.regions).subspan(1)) regions.insert({region.name, region.path});
    for (const model::Function& function : run.code.functions) functions.insert(function.name);
    const bool is_function = functions.contains(name) && !regions.contains(name);

    RegionPeriods found;
    if (const std::set<std::string> meant = names_meant(name, regions); !meant.empty() && !is_function) {
        const std::string& whole_name = only_one(meant, name);
        const double share = find_in_log(run, hierarchy, whole_name, steps, found);
        if (share < min_logged && functions.contains(whole_name))
            if (RegionPeriods sampled = find_in_samples(analysis, whole_name, steps); !sampled.of_processes.empty())
                return sampled;
    } else if (const std::set<std::string> sampled = names_meant(name, functions); !sampled.empty()) {
        found = find_in_samples(analysis, only_one(sampled, name), steps);
    } else {
        regions.merge(functions);
        const std::string nearest = nearest_name(name, {regions.begin(), regions.end()});
        throw Error(fmt::format("{} has no region or sampled function '{}'", run.path.string(), name),
                    nearest.empty() ? "The tables `regions` and `functions` list those that it has."
                                    : fmt::format("Did you mean '{}'?", nearest));
    }
    if (found.of_processes.empty())
        throw Error(fmt::format("{} has no time in {}{}", run.path.string(), found.selection.title,
                                steps.usual.is_all() ? "" : " in that part"),
                    found.regions.empty() ? "No sample fell in it." : found.selection.caveat);
    return found;
}

std::map<const model::Series*, std::vector<Range>> logged_regions(const Process& process) {
    std::map<const model::Series*, std::vector<Range>> calls;
    if (process.metrics<schema::Region>().empty()) return calls;
    const Range life = process.life();
    for (const auto& [number, thread] : process.threads)
        model::for_each_span(process, thread, life, [&](const model::Series& series, const format::Span& span) {
            if (series.is<schema::Region>()) calls[&series].push_back({span.start, span.end});
        });
    for (const RegionRow& region : process.metrics<schema::Region>())
        if (std::vector<Range>& own = calls[&region];
            region.since && region.is_current && (own.empty() || own.back().to < life.to))
            own.push_back({*region.since, life.to});
    return calls;
}

}  // namespace parscope::analysis
