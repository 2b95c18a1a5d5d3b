// The table `steps`, and the rule about steps that grow longer.
#include <fmt/core.h>

#include <climits>

#include "analysis/code/names.hpp"
#include "analysis/columns.hpp"
#include "analysis/overview/activity.hpp"
#include "analysis/overview/breakdown.hpp"
#include "analysis/overview/off_cpu.hpp"
#include "analysis/rules.hpp"
#include "analysis/steps/steps.hpp"

namespace parscope::analysis {
namespace {

// One row of the table.
struct SomeSteps {
    int64_t first = 0;
    int64_t count = 0;
    Range range;
    bool is_exact = true;
    double usual = 0;  // the seconds of a step near them
    bool is_slow = false;

    double each() const { return seconds(range.length()) / static_cast<double>(count); }
    int64_t last() const { return first + count - 1; }
};

// The one that holds the median step.
const SomeSteps& typical_of(std::span<const SomeSteps> some) {
    std::vector<const SomeSteps*> sorted;
    int64_t left = 0;
    for (const SomeSteps& each : some) {
        sorted.push_back(&each);
        left += each.count;
    }
    std::ranges::sort(sorted, {}, &SomeSteps::each);
    return **std::ranges::find_if(sorted, [&](const SomeSteps* each) { return (left -= 2 * each->count) <= 0; });
}

bool rises_steadily(std::span<const SomeSteps> parts) {
    const double growth = parts.back().each() - parts.front().each();
    int rises = 0;
    for (size_t i = 1; i < parts.size(); i++) {
        if (parts[i].each() < 0.8 * parts[i - 1].each()) return false;
        rises += parts[i].each() - parts[i - 1].each() > growth / 25 ? 1 : 0;
    }
    // One slow part at the end is no trend.
    return rises >= 3 && parts.back().each() >= 1.5 * parts.front().each() &&
           parts[parts.size() - 2].each() >= 1.3 * parts.front().each();
}

void find_slow(std::span<SomeSteps> loop) {
    constexpr size_t near = 8;
    const double whole = seconds(loop.back().range.to - loop.front().range.from);
    for (size_t i = 0; i < loop.size(); i++) {
        SomeSteps& some = loop[i];
        const size_t reach = std::max<size_t>(std::min({i, loop.size() - 1 - i, near}), 2);
        const size_t from = i - std::min(i, reach);
        some.usual = typical_of(loop.subspan(from, std::min(loop.size(), i + reach + 1) - from)).each();
        const double excess = (some.each() - some.usual) * static_cast<double>(some.count);
        some.is_slow = some.is_exact && some.each() > 2 * some.usual && excess > std::max(whole / 1000, 1e-3);
    }
}

// The steps in the run's range, between one mark and the next. Where those are many, usual neighbours are joined.
std::vector<SomeSteps> rows_of(const Steps& steps) {
    constexpr size_t max_rows = 520;
    if (steps.count == 0) return {};
    const std::vector<StepMark>& marks = steps.ranks.front().marks;
    std::vector<SomeSteps> all;
    for (size_t i = 1, loop_start = 0; i < marks.size(); i++) {
        const int64_t first = std::max(marks[i - 1].done, steps.skipped) + 1;
        const int64_t last = std::min(marks[i].done, steps.skipped + steps.count);
        if (const std::optional<StepRange> range = range_of_steps(steps, first, last))
            all.push_back({first, last - first + 1, range->range, range->is_exact});
        if ((i + 1 < marks.size() && marks[i].done != marks[i - 1].done) || loop_start == all.size()) continue;
        find_slow(std::span(all).subspan(std::exchange(loop_start, all.size())));
    }
    if (all.size() <= max_rows) return all;
    std::vector<SomeSteps> joined;
    for (const SomeSteps& some : all) {
        SomeSteps* before = joined.empty() ? nullptr : &joined.back();
        if (before == nullptr || before->is_slow || some.is_slow || before->range.to != some.range.from ||
            before->count + some.count > steps.count / 100) {
            joined.push_back(some);
        } else {
            before->count += some.count;
            before->range.to = some.range.to;
            before->is_exact &= some.is_exact;
        }
    }
    return joined;
}

struct FollowedRank {
    RankTime time;
    std::span<const StepMark> marks;

    // Samples cannot explain the time in which it had no CPU.
    double share_with_cpu() const { return 1 - seconds(time.queued) / std::max(seconds(time.computing()), 1e-9); }

    Range range_of(const SomeSteps& some) const {
        return {start_of(marks, some.first).time, mark_at(marks, some.last()).time};
    }
};

std::vector<FollowedRank> followed_ranks(const Query& query) {
    std::vector<FollowedRank> found;
    for (const RankTime& rank : query.rank_times())
        for (const RankSteps& own : query.analysis.steps().ranks)
            if (rank.process->world.value_or(0) == own.world && rank.process->rank.value_or(0) == own.rank)
                found.push_back({rank, own.marks});
    return found;
}

// Says what one rank ran in some steps beyond what it ran in those that they are held against.
class Increases {
public:
    struct Increase {
        double time = 0;  // seconds in all
        std::string words;
    };

    Increases(const Analysis& analysis, const FollowedRank& rank, std::span<const SomeSteps> usual)
        : analysis_(analysis), rank_(rank), samples_(analysis.profile().wall(*rank.time.process, rank.time.thread)) {
        double count = 0;
        for (const SomeSteps& some : usual) {
            if (some.is_slow) continue;
            add_times(usual_, some);
            count += static_cast<double>(some.count);
        }
        for (auto& [function, seen] : usual_) usual_step_ = std::max(usual_step_, seen.time /= count);
    }

    double usual_step() const { return usual_step_; }

    // It names the outermost function that hardly runs otherwise, or else the innermost that has most of the increase.
    Increase in(std::span<const SomeSteps> longer) {
        Times times;
        double count = 0;
        for (const SomeSteps& some : longer) {
            add_times(times, some);
            count += static_cast<double>(some.count);
        }
        const auto increase = [&](const auto& each) { return each.second.time - count * usual_[each.first].time; };
        double most = 0;
        for (const auto& each : times) most = std::max(most, increase(each));
        Increase found;
        std::tuple<bool, bool, int> best{false, false, INT_MIN};
        for (const auto& each : times) {
            if (most <= 0 || increase(each) < 0.6 * most) continue;
            const bool is_new =
                increase(each) > 0.9 * each.second.time && usual_[each.first].time <= 0.05 * usual_step_;
            const std::tuple merit(!is_nameless(analysis_.run.code, each.first), is_new,
                                   is_new ? -each.second.depth : each.second.depth);
            if (merit < best) continue;
            best = merit;
            found = {most, (is_new ? "" : "more of ") + analysis_.names().label(each.first)};
        }
        return found;
    }

private:
    struct Seen {
        double time = 0;
        int depth = 0;
    };
    using Times = std::map<FunctionId, Seen>;

    void add_times(Times& times, const SomeSteps& some) const {
        const Range range = rank_.range_of(some);
        std::map<PathId, double> paths;
        for (auto sample = std::ranges::upper_bound(samples_, range.from, {}, &Sample::time);
             sample != samples_.end() && sample->time <= range.to; ++sample)
            if (!sample->in_call) paths[sample->path] += seconds(Nanoseconds(sample->weight));
        for (const auto& [path, time] : paths) {
            std::set<FunctionId> met;
            for (const FunctionId function : analysis_.profile().functions_on(path))
                if (met.insert(function).second)
                    times[function] = {times[function].time + time, static_cast<int>(met.size())};
        }
    }

    const Analysis& analysis_;
    const FollowedRank& rank_;
    std::vector<Sample> samples_;
    Times usual_;  // in a step
    double usual_step_ = 0;
};

// Of a rank's time in MPI in a range: the shares that the log shows in the intervals around it, or else in the whole.
MpiSplit shares_in(const Waiting& waiting, const RankTime& rank, const MpiSplit& whole, Range range) {
    LoggedTime sum;
    if (const auto found = waiting.logged.find({rank.process, rank.thread}); found != waiting.logged.end()) {
        const std::vector<Nanoseconds>& ends = waiting.interval_ends;
        for (size_t i = std::ranges::upper_bound(ends, range.from) - ends.begin();
             i < found->second.size() && (i == 0 || ends[i - 1] < range.to); i++)
            sum += found->second[i];
    }
    if (sum.time <= 0 || whole.is_estimated) sum = {whole.wait + whole.transfer + whole.other, whole.wait, whole.other};
    if (sum.time <= 0) return {.transfer = 1};
    return {sum.wait / sum.time, std::max(1 - (sum.wait + sum.other) / sum.time, 0.0), sum.other / sum.time};
}

// From `compute_s` to `gpu_wait_s`, for each row.
std::vector<std::array<double, 8>> split_steps(const Analysis& analysis, const FollowedRank& rank,
                                               std::span<const SomeSteps> rows) {
    const MpiSplit whole = split_of(analysis, rank.time);
    const OffCpuTime off_cpu = off_cpu_time(rank.time).value_or(OffCpuTime());
    std::vector<std::array<double, 8>> parts;
    for (const SomeSteps& some : rows) {
        const StepMark from = start_of(rank.marks, some.first);
        const StepMark to = mark_at(rank.marks, some.last());
        // Ranks pass a step's ends at slightly different moments.
        const double scale = to.time > from.time ? seconds(some.range.length()) / seconds(to.time - from.time) : 0;
        double left = seconds(some.range.length());
        const auto take = [&](double time) {
            const double part = std::clamp(scale * time, 0.0, left);
            left -= part;
            return part;
        };
        const auto spent = [&](const std::vector<model::RunningTotal>& history) {
            const auto until = [&](Nanoseconds time) { return tables::spent_until(history, rank.time.span, time); };
            return take((until(to.time) - until(from.time)) / 1e9);
        };
        const double mpi = take(seconds(to.in_mpi - from.in_mpi));
        const double files = take(seconds(to.in_files - from.in_files));
        const double gpu_wait = spent(off_cpu.gpu_wait);
        const double blocked = spent(off_cpu.blocked);
        const double queued = spent(off_cpu.queued);
        const MpiSplit shares = shares_in(analysis.waiting(), rank.time, whole, {from.time, to.time});
        parts.push_back(
            {left, mpi * shares.wait, mpi * shares.transfer, files, mpi * shares.other, blocked, queued, gpu_wait});
    }
    return parts;
}

std::string note_on(const Steps& steps) {
    const std::string& function = steps.loops.back().function;
    return fmt::format("Steps were found from the program's {}{}. Set-up took {} before the first.{}", steps.source,
                       function.empty() || steps.loops.size() > 1 ? "" : ", in " + function,
                       table::format_duration(seconds(steps.ranks.front().marks.front().time)),
                       steps.is_guess ? " They are a guess: one of them may be several of the program's, or a part of "
                                        "one."
                                      : "");
}

table::Table steps_table(const Query& query) {
    using namespace tables;
    const Steps& steps = query.analysis.steps();
    const std::vector<SomeSteps> rows = rows_of(steps);
    const std::vector<FollowedRank> ranks = followed_ranks(query);
    const auto own = [](std::string name, Unit unit, std::string flag = {}) {
        return Column{std::move(name), unit, Combine::latest, std::move(flag)};
    };
    std::vector<Column> columns{id_column("step"), own("steps", Unit::count), own("start_s", Unit::seconds),
                                own("time_s", Unit::seconds, "estimated"), own("step_s", Unit::seconds, "estimated")};
    for (size_t i = 0; i < time_kinds.size(); i++)
        columns.push_back(
            time_column(time_kinds[i].kind + std::string("_s"), i == TimeKind::io ? "estimated" : "split_estimated"));
    columns.insert(columns.end(),
                   {flag_column("is_slow"), prose_column("extra"), hidden(prose_column("loop")),
                    flag_column("estimated"), flag_column("split_estimated"), hidden(count_column("ranks"))});
    table::Grouping grouping = query.grouping(columns);

    std::vector<Increases::Increase> extras(rows.size());
    for (const FollowedRank& rank : ranks) {
        if (std::ranges::none_of(rows, &SomeSteps::is_slow)) break;
        Increases increases(query.analysis, rank, rows);
        for (size_t i = 0; i < rows.size(); i++) {
            if (!rows[i].is_slow) continue;
            const double excess = (rows[i].each() - rows[i].usual) * static_cast<double>(rows[i].count);
            // A sample or two say little.
            if (Increases::Increase found = increases.in({&rows[i], 1});
                found.time > std::max({extras[i].time, 0.4 * excess * rank.share_with_cpu(), 0.01}))
                extras[i] = std::move(found);
        }
    }
    const bool is_split = !query.analysis.waiting().is_unread();
    for (const FollowedRank& rank : ranks) {
        const auto parts = split_steps(query.analysis, rank, rows);
        for (size_t i = 0; i < rows.size(); i++) {
            const SomeSteps& some = rows[i];
            Row row{some.first, some.count, seconds(some.range.from), seconds(some.range.length()), some.each()};
            for (size_t kind = 0; kind < time_kinds.size(); kind++)
                row.push_back(only_if(kind >= TimeKind::blocked ? rank.time.has_off_cpu
                                      : kind == TimeKind::io    ? query.run().coverage.has_files
                                                                : kind == TimeKind::compute || is_split,
                                      parts[i][kind]));
            const auto loop = std::ranges::upper_bound(steps.loops, some.first, {}, &StepLoop::first) - 1;
            row.insert(row.end(), {some.is_slow, text_or_null(extras[i].words), text_or_null(loop->function),
                                   !some.is_exact, true, integer(1)});
            grouping.add(query.where(*rank.time.process), std::move(row));
        }
    }

    // The parts are means over the ranks, and so add up to the time.
    Table result = grouping.finish({{"step"}});
    const size_t first_part = result.position("compute_s");
    for (size_t at = first_part; at < first_part + time_kinds.size(); at++) {
        bool is_notable = at <= first_part + TimeKind::io;
        for (Row& row : result.rows) {
            if (!table::is_null(row[at])) row[at] = number_in(row[at]) / number_in(row.back());
            is_notable |= number_in(row[at]) > 0.05 * number_in(row[result.position("time_s")]);
        }
        result.columns[at].is_shown = is_notable;
    }
    result.columns[result.position("loop")].is_shown = steps.loops.size() > 1;
    result.note = steps.total == 0 ? steps.why_none
                  : rows.empty()   ? "No step ended in this range."
                  : ranks.empty()  ? "These ranks' steps were not tracked, or do not match those of the others."
                                   : note_on(steps);
    return result;
}

rules::Findings slowing_down(const rules::Evidence& evidence) {
    constexpr int64_t parts = 8;
    const Steps& steps = evidence.query.analysis.steps();
    const std::vector<SomeSteps> all = rows_of(steps);
    if (all.empty()) return {};
    // Only the last loop, in parts of equally many steps.
    const int64_t first = std::max(steps.loops.back().first, all.front().first);
    const int64_t count = all.back().last() + 1 - first;
    if (count < 4 * parts) return {};
    std::array<std::vector<SomeSteps>, parts> rows;
    for (const SomeSteps& some : all)
        if (some.first >= first) rows[(some.first + some.count / 2 - first) * parts / count].push_back(some);
    // Means count the work at every Nth step, which may grow too. Typical steps bear a rare long one.
    std::vector<SomeSteps> means;
    std::vector<SomeSteps> typical;
    for (const std::vector<SomeSteps>& part : rows) {
        if (part.empty()) continue;
        means.push_back({part.front().first,
                         part.back().last() + 1 - part.front().first,
                         {part.front().range.from, part.back().range.to}});
        typical.push_back(typical_of(part));
    }
    if (means.size() < parts - 2 || rows.front().empty() || rows.back().empty()) return {};
    const std::vector<SomeSteps>& trend = rises_steadily(means) ? means : typical;
    const SomeSteps& early = trend.front();
    const SomeSteps& late = trend.back();
    const double growth = late.each() - early.each();
    double saving = 0;
    for (size_t i = 0; i < trend.size(); i++)
        saving += (trend[i].each() - early.each()) * static_cast<double>(means[i].count);
    if (!rises_steadily(trend) || !evidence.matters(saving)) return {};

    // The program must itself have done more, or the machine may only have become busier.
    const auto late_steps = static_cast<double>(rows.back().back().last() + 1 - rows.back().front().first);
    Increases::Increase most;
    const std::vector<FollowedRank> ranks = followed_ranks(evidence.query);
    for (const FollowedRank& rank : ranks) {
        Increases increases(evidence.query.analysis, rank, rows.front());
        Increases::Increase found = increases.in(rows.back());
        const double enough = 0.4 * late_steps * std::max(growth * rank.share_with_cpu(), increases.usual_step());
        if (found.time > std::max(most.time, enough)) most = std::move(found);
    }
    if (model::has_samples(evidence.run) && most.time == 0) return {};
    return {{fmt::format("The steps keep getting slower, by a factor of {:.1f}", late.each() / early.each()),
             fmt::format("A step took {} from step {} on, and {} from step {} on.{}",
                         table::format_duration(early.each()), table::with_commas(early.first),
                         table::format_duration(late.each()), table::with_commas(late.first),
                         most.words.empty() ? "" : " The later ones run " + most.words + '.'),
             "Find what grows from step to step, such as a list, a density or a solver's iterations. If that is "
             "expected, base the time limit on the late steps.",
             saving}};
}

constexpr table::TableMeaning about_steps{
    .rows =
        "A row for each time step or iteration, or for several in a row. Up to 500 steps have a row each, if they last "
        "over a thousandth of the run. More share rows, but a slow step gets its own.\n\n"
        "The parts from `compute_s` on are means over ranks here, and add up to `time_s`. Times in MPI and in file "
        "calls are exact. A job of over 16 ranks follows about 16 of them, so `--by rank` shows only those. The very "
        "first or last step has only one end that can be seen, and is taken to be as long as its neighbour.",
    .columns = {{"step", "id", "The first step in the row, counted from 1."},
                {"steps", "count", "How many steps the row has."},
                {"start_s", "seconds", "When the first of them began."},
                {"time_s", "seconds", "How long they took together."},
                {"step_s", "seconds", "The time of one of them."},
                {"is_slow", "flag", "They took over twice as long as the steps around them."},
                {"extra", "text",
                 "What ran in a slow row that does not run in the others, or \"more of\" a function that runs in all."},
                {"loop", "text", "The function that holds the loop of steps."},
                {"ranks", "count", "The ranks that the means are over."},
                {"estimated", "flag", "An end of the row was not seen, so its times are estimates."},
                {"split_estimated", "flag",
                 "Waiting, transfer and the time off the CPU are estimated from the interval around the row. It is "
                 "always set."}},
    .shared = meanings::time_parts};

const DeclaredTable declared_steps({.name = "steps",
                                    .description = "The time of each step or iteration",
                                    .about = about_steps,
                                    .make = steps_table,
                                    .basis = Basis::waiting,
                                    .takes_by = true,
                                    .on_page = {
                                        .page = Page::performance, .length = Length::whole, .has_rank_view = false}});

const rules::DeclaredRule slowing_down_rule({"slowing_down", slowing_down, "steps", "the steps", 280});

}  // namespace
}  // namespace parscope::analysis
