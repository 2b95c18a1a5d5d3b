// The table `workers` and the rule `idle_workers`, which say who waited for whom in a job without MPI.
#include <fmt/core.h>

#include "analysis/code/names.hpp"
#include "analysis/columns.hpp"
#include "analysis/rules.hpp"
#include "analysis/sums.hpp"
#include "analysis/threads/blocking.hpp"
#include "analysis/threads/idleness.hpp"
#include "analysis/threads/worker_groups.hpp"

namespace parscope::analysis {
namespace {

std::string label_of(const Analysis& analysis, std::optional<FunctionId> function) {
    return function.value_or(0) == 0 ? "" : as_place(analysis.names().label(*function));
}

}  // namespace

namespace tables {
namespace {

void add_workers(const Query& query, const WorkerGroup& group, table::Grouping& grouping) {
    const Analysis& analysis = query.analysis;
    GroupIdleness idleness = idleness_of(analysis, group);
    const auto add = [&](size_t place, Idleness& as_cause) {
        const RankTime& rank = analysis.overview.ranks[place];
        if (!query.includes(*rank.process)) return;
        std::map<WaitPlace, double> waits = idleness.for_workers.waiters[&rank];
        for (const auto& [where, time] : idleness.for_parent.waiters[&rank]) waits[where] += time;
        const WaitPlace most = waits.empty() ? WaitPlace() : key_of_most(waits);
        const bool is_known = analysis.profile().keeps(*rank.process);
        grouping.add(
            query.where(*rank.process),
            {role_name(analysis.overview, *rank.process), integer(rank.process->facts.pid), seconds(rank.span.length()),
             seconds(rank.useful()), only_if(is_known && group.parent != place, sum_of(waits)),
             text_or_null(label_of(analysis, most.function)), text_or_null(label_of(analysis, most.caller.function)),
             text_or_null(analysis.run.code.files[most.caller.file]), line_or_null(most.caller.line),
             only_if(is_known, as_cause.causes[&rank]),
             text_or_null(label_of(analysis, as_cause.holdups[&rank].function)), true});
    };
    for (const std::vector<size_t>& slot : group.slots)
        for (const size_t place : slot) add(place, idleness.for_workers);
    if (group.parent) add(*group.parent, idleness.for_parent);
}

}  // namespace

Table workers(const Query& query) {
    // A parent may have several pools.
    table::Grouping grouping = query.grouping({{"role"},
                                               id_column("pid"),
                                               greatest_column("time_s", Unit::seconds),
                                               greatest_column("useful_s", Unit::seconds),
                                               time_column("idle_s", "estimated"),
                                               prose_column("blocked_in"),
                                               hidden(prose_column("caller")),
                                               hidden(prose_column("file")),
                                               hidden({"line", Unit::id, Combine::latest}),
                                               time_column("caused_s", "estimated"),
                                               prose_column("cause"),
                                               flag_column("estimated")},
                                              {}, table::By::rank);
    for (const WorkerGroup& group : query.analysis.overview.groups) add_workers(query, group, grouping);
    Table result = grouping.finish({});
    if (result.rows.empty())
        result.note = query.run().has_mpi ? "The ranks use MPI: see the table `waits`." : "The job had no workers.";
    return result;
}

constexpr table::TableMeaning about_workers{
    .rows =
        "For a job without MPI, a row for each worker or rank, and for a pool's parent. No message says who waited for "
        "whom. So while some workers are blocked and others are not, the first are taken to wait for the others.",
    .columns = {meanings::world,
                meanings::rank,
                {"role", "text", "`worker`, `rank` or `parent`, as in the table `processes`."},
                {"pid", "id", "Its process id."},
                {"time_s", "seconds", "Its life."},
                {"useful_s", "seconds", "The part of that in which it was neither blocked nor queued for a CPU."},
                {"idle_s", "seconds",
                 "For how long it was idle while another was at work. It is idle while it waits for a lock, a "
                 "condition, a socket or a pipe, and after it has ended before the others. It is null for a parent."},
                {"blocked_in", "text", "The call that has most of that time."},
                {"caller", "text", "The program's function that made that call."},
                meanings::file,
                meanings::line,
                {"caused_s", "seconds",
                 "The others' idle time that is put down to it, as the straggler. Several that are at work share the "
                 "blame equally. A parent gets it only while no worker is at work."},
                {"cause", "text", "The function that it ran then."},
                {"estimated", "flag", "`idle_s` and `caused_s` are inferred. It is always set."}}};

const DeclaredTable workers_table({.name = "workers",
                                   .description = "Without MPI: who was idle while who worked",
                                   .about = about_workers,
                                   .make = workers,
                                   .on_page = {Page::cpus},
                                   .probe = schema::Probe::blocking});

}  // namespace tables

namespace rules {
namespace {

using table::format_duration;
using RankTimes = std::map<const RankTime*, double>;

// The waiting in one pool, or in several that had the same cause, as the pools of a loop have.
struct Idling {
    const WorkerGroup* group = nullptr;
    bool is_for_parent = false;
    Holdup holdup;
    RankTimes waiters;
    RankTimes causes;
    std::map<WaitPlace, double> places;
    double span = 0;
    double mean = 0;  // of the waiting, over the workers that there are at a time
};

// "rank 0", "workers 1-3".
std::string format_members(const Idling& idling, const RankTimes& members) {
    std::vector<int> numbers;
    for (const auto& [rank, time] : members) numbers.push_back(rank->process->rank.value_or(0));
    std::string words = format_ranks(numbers);
    return idling.group->is_launched ? words : words.replace(words.find("rank"), std::size("rank") - 1, "worker");
}

std::string format_waiting(const Analysis& analysis, const Idling& idling) {
    const RankTimes waiters = notable_ones(idling.waiters);
    const WaitPlace place = key_of_most(idling.places);
    const bool is_one = waiters.size() == 1;
    const std::string whole = format_duration(idling.span);
    std::string part = format_duration(sum_of(waiters) / static_cast<double>(waiters.size()));
    if (part.ends_with(" s") && whole.ends_with(" s")) part.resize(part.size() - 2);
    const char* const most = idling.places.at(place) > 0.8 * sum_of(idling.places) ? "" : ", most";
    return fmt::format("{} {} {} for {} of {}{}{}", capitalised(format_members(idling, waiters)),
                       is_one ? "was" : "were", place.function == 0 ? "done" : "blocked", part, whole,
                       is_one ? "" : " each",
                       place.function == 0 ? "" : fmt::format("{} in {}", most, label_of(analysis, place.function)));
}

Finding finding_of(const Analysis& analysis, const Idling& idling) {
    const model::Code& code = analysis.run.code;
    const RankTimes waiters = notable_ones(idling.waiters);
    const RankTimes causes = notable_ones(idling.causes);
    const bool is_mutual =
        std::ranges::any_of(causes, [&](const auto& cause) { return waiters.contains(cause.first); });
    const std::string who = idling.is_for_parent ? "the parent"
                            : is_mutual          ? "another"
                                                 : format_members(idling, causes);
    const std::string what = label_of(analysis, idling.holdup.function);
    const model::Place caller = key_of_most(idling.places).caller;
    const std::string line = table::with_line(caller_words(code, caller), code.files[caller.file], caller.line);
    Finding finding{fmt::format("{}, while {} {}", format_waiting(analysis, idling), who,
                                what.empty() ? "worked" : fmt::format("{} {}", idling.holdup.verb, what)),
                    (caller.function == 0 ? "" : "The wait is in " + line + ". ") +
                        "The cause is inferred from which processes worked while others were blocked.",
                    "Give the workers some of that work, or start fewer of them."};
    // The workers may only serve their parent, as those that load its data do. Then nothing would be saved.
    if (idling.is_for_parent) return finding;
    finding.advice = !idling.group->is_launched ? "Hand out the longest tasks first, or split them."
                     : is_mutual                ? "The ranks take turns as the straggler: even out each step's work."
                                                : "This is load imbalance: spread that work evenly.";
    finding.saving = idling.mean;
    return finding;
}

// Of a worker at most, on average. It spares a well balanced job the reading of its log.
double most_idleness(const Overview& overview) {
    double most = 0;
    for (const WorkerGroup& group : overview.groups) {
        most += seconds(group.span.length());
        for (const std::vector<size_t>& slot : group.slots)
            for (const size_t place : slot)
                most -= seconds(overview.ranks[place].span.length() - overview.ranks[place].blocked) /
                        static_cast<double>(group.slots.size());
    }
    return most;
}

}  // namespace

Findings idle_workers(const Evidence& evidence) {
    const Analysis& analysis = evidence.query.analysis;
    if (!evidence.query.ranks.empty() || !evidence.matters(most_idleness(analysis.overview))) return {};
    std::map<std::pair<bool, std::optional<FunctionId>>, Idling> by_cause;
    for (const WorkerGroup& group : analysis.overview.groups) {
        const GroupIdleness both = idleness_of(analysis, group);
        const auto read = std::ranges::count_if(group.slots, [&](const std::vector<size_t>& slot) {
            return analysis.profile().keeps(*analysis.overview.ranks[slot.front()].process);
        });
        for (const Idleness* idleness : {&both.for_workers, &both.for_parent}) {
            if (idleness->waiters.empty() || idleness->causes.empty() || read == 0) continue;
            Idling& idling = by_cause[{idleness == &both.for_parent, idleness->holdup.function}];
            idling.group = &group;
            idling.is_for_parent = idleness == &both.for_parent;
            idling.holdup = idleness->holdup;
            idling.span = std::max(idling.span, seconds(group.span.length()));
            for (const auto& [rank, time] : idleness->causes) idling.causes[rank] += time;
            for (const auto& [rank, places] : idleness->waiters) {
                idling.waiters[rank] += sum_of(places);
                idling.mean += sum_of(places) / static_cast<double>(read);
                for (const auto& [place, time] : places) idling.places[place] += time;
            }
        }
    }
    Findings findings;
    // Workers for whom the parent is the cause are worth a word only if they are mostly idle.
    for (const auto& [cause, idling] : by_cause) {
        const double idle = idling.is_for_parent ? idling.mean / 2 : idling.mean;
        // As with MPI, a launcher's slow start does not make its ranks' waiting usual.
        const double share_of_run = idling.group->is_launched ? std::min(idling.span / evidence.span, 1.0) : 1;
        if (evidence.matters(idle) && idle >= share_of_run * evidence.usual_waiting())
            findings.push_back(finding_of(analysis, idling));
    }
    return findings;
}

const DeclaredRule idle_workers_rule({"idle_workers", idle_workers, "workers", "the workers", 15});

}  // namespace rules
}  // namespace parscope::analysis
