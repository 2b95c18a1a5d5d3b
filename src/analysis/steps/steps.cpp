#include "analysis/steps/steps.hpp"

#include <fmt/core.h>

#include "analysis/steps/choice.hpp"
#include "analysis/table/format.hpp"
#include "store/model/selection.hpp"

namespace parscope::analysis {
namespace {

using CallTree = model::Row<schema::CallTree>;

// On the straight line through two marks.
StepMark along(const StepMark& from, const StepMark& to, int64_t done) {
    const double share =
        static_cast<double>(done - from.done) / static_cast<double>(std::max<int64_t>(to.done - from.done, 1));
    const auto at = [&](Nanoseconds StepMark::*part) {
        return from.*part + Nanoseconds(share * static_cast<double>(to.*part - from.*part));
    };
    return {done, at(&StepMark::time), at(&StepMark::in_mpi), at(&StepMark::in_files), false};
}

// The test that ends a loop has one turn more than the calls in its body.
bool is_loops_test(const Process& process, const Cycle& cycle) {
    int balance = 0;
    for (const auto& other : process.metrics<schema::Recurring>())
        if (other.parent == cycle.call->parent)
            balance += other.turns == cycle.call->turns - 1 ? 1 : other.turns == cycle.call->turns ? -1 : 0;
    return balance >= 0;
}

// A call that missed one turn, and not the last, leaves open whether that was a step or a second try at one.
bool may_count_a_retry(const Process& process, const Cycle& cycle) {
    return std::ranges::any_of(process.metrics<schema::Recurring>(), [&](const auto& other) {
        return other.parent == cycle.call->parent && other.turns == cycle.call->turns - 1 &&
               other.time > cycle.range().to;
    });
}

// Whether the counted call comes at the end of a step, as a sum or a line of output does, and not at its start.
bool ends_its_step(const Process& process, const Cycle& cycle, Range span, bool has_finished) {
    const Nanoseconds step = cycle.range().length() / std::max<int64_t>(cycle.turns() - 1, 1);
    Nanoseconds last = cycle.range().to;
    for (const auto& other : process.metrics<schema::Recurring>())
        if (other.parent == cycle.call->parent && other.turns == cycle.call->turns)
            last = std::max(last, other.time.value_or(last));
    const Nanoseconds between = step - (last - cycle.range().to);
    if (2 * between < step || 2 * (cycle.range().from - span.from) < between) return false;
    if (has_finished && 2 * (span.to - last) < between) return true;
    const model::Series* leaf = cycle.call;
    for (const auto& inner : process.metrics<schema::Recurring>())
        if (inner.parent == leaf) leaf = &inner;
    return table::starts_with_any(leaf->title(), {"MPI_All", "MPI_Reduce", "MPI_Gather", "MPI_Barrier", "a write"});
}

// N turns bound only N - 1 steps. The one at the open end is taken to have lasted as long as its neighbour.
void add_marks(std::vector<StepMark>& marks, const Cycle& cycle, bool is_at_end, Range span, bool is_over) {
    const int64_t earlier = marks.empty() ? 0 : marks.back().done;
    std::vector<StepMark> own = cycle.marks;
    for (StepMark& mark : own) mark.done += earlier - (is_at_end ? 0 : 1);
    if (own.front().done > earlier) own.insert(own.begin(), along(own[0], own[1], earlier));
    const size_t size = own.size();
    if (!is_at_end && is_over) own.push_back(along(own[size - 2], own[size - 1], own.back().done + 1));
    own.front().time = std::min(std::max(own.front().time, marks.empty() ? span.from : marks.back().time), own[1].time);
    own.back().time = std::max(std::min(own.back().time, span.to), own[own.size() - 2].time);
    if (!marks.empty()) marks.back().time = std::min(marks.back().time, own.front().time);
    marks.insert(marks.end(), own.begin(), own.end());
}

struct OfRank {
    const RankTime* rank = nullptr;
    const CallTree* tree = nullptr;
    std::vector<Cycle> cycles;

    int64_t turns() const {
        int64_t all = 0;
        for (const Cycle& cycle : cycles) all += cycle.turns();
        return all;
    }
};

// Where in its steps a cycle's turns are.
enum class Turn { at_start, at_end, test };

Turn turn_of(const RankTime& rank, const Cycle& cycle, bool is_over, bool has_finished) {
    if (is_over && is_loops_test(*rank.process, cycle)) return Turn::test;
    return ends_its_step(*rank.process, cycle, rank.span, has_finished) ? Turn::at_end : Turn::at_start;
}

// The one by which a rank numbers a loop's steps as the leader does, if that can be told. A rank that counts another
// call takes each turn for the nearest end of one of the leader's steps.
std::optional<Turn> turn_as_leaders(const OfRank& rank, const OfRank& leader, size_t loop, bool is_over,
                                    bool has_finished) {
    constexpr Nanoseconds max_clock_error = 10'000'000;
    if (rank.cycles.size() != leader.cycles.size()) return std::nullopt;
    const Cycle& own = rank.cycles[loop];
    const Cycle& leading = leader.cycles[loop];
    const Turn leaders = turn_of(*leader.rank, leading, is_over, has_finished);
    if (own.call->location == leading.call->location && (own.turns() == leading.turns() || !is_over)) return leaders;
    const int64_t steps = leading.turns() - (leaders == Turn::test ? 1 : 0);
    if (is_over && own.turns() != steps) return own.turns() == steps + 1 ? std::optional(Turn::test) : std::nullopt;
    if (rank.rank->process->segment != leader.rank->process->segment &&
        leading.range().length() / leading.turns() < max_clock_error)
        return std::nullopt;
    int64_t nearer_to_end = 0;
    for (const StepMark& mark : own.marks) {
        const int64_t ending = mark.done + (leaders == Turn::at_end ? 0 : 1);
        if (ending <= leading.marks.front().done || ending > leading.turns()) continue;
        const bool is_late =
            mark.time - mark_at(leading.marks, ending - 1).time > mark_at(leading.marks, ending).time - mark.time;
        nearer_to_end += is_late ? 1 : -1;
    }
    return nearer_to_end > 0 ? Turn::at_end : Turn::at_start;
}

// Only the thread that started MPI is followed.
bool has_most_calls(const Run& run, const Process& process, uint32_t thread) {
    uint64_t own = 0;
    uint64_t others = 0;
    for (const model::Counter& counter : process.counters)
        if (const schema::Role role = run.code.sites[counter.cell.site].role;
            counter.cell.what == schema::Counted::calls && role != schema::Role::local && role != schema::Role::poll)
            (counter.cell.thread == thread ? own : others) += counter.count;
    return own >= others;
}

// A shell or `make` writes about its children's work, and a copy does nothing but write.
bool are_writes_telling(const Run& run, const RankTime& rank, const Cycle& cycle) {
    Nanoseconds in_children = 0;
    for (const Process& child : run.processes)
        if (child.parent == rank.process) in_children += child.life().within(cycle.range()).length();
    const Nanoseconds in_files = cycle.marks.back().in_files - cycle.marks.front().in_files;
    return 2 * std::max(in_children, in_files) < cycle.range().length();
}

// For each rank that was followed, by the first source that shows steps.
std::vector<OfRank> steps_of_ranks(const Run& run, const Overview& overview, std::string& why_none) {
    constexpr size_t max_ranks = 32;
    std::vector<OfRank> all;
    for (const RankTime& rank : overview.ranks) {
        const auto& mpi = rank.process->facts.mpi;
        const bool has_partners = mpi && mpi->size > 1;
        if (!rank.is_counted || all.size() == max_ranks || rank.process->world != overview.ranks[0].process->world ||
            (mpi ? !schema::follows_steps(mpi->rank, mpi->size) : 4 * rank.span.length() < overview.span))
            continue;
        OfRank& found = all.emplace_back(OfRank{&rank});
        for (const char* source :
             {schema::steps_by_mpi, schema::steps_by_kernels, schema::steps_by_regions, schema::steps_by_writes})
            for (const CallTree& tree : rank.process->metrics<schema::CallTree>()) {
                if (tree.source != source || !tree.is_current || !found.cycles.empty()) continue;
                if (tree.source == schema::steps_by_mpi ? !has_most_calls(run, *rank.process, tree.thread.value_or(0))
                                                        : has_partners)
                    continue;
                const bool is_by_writes = tree.source == schema::steps_by_writes;
                if (tree.is_given_up) {
                    if (!is_by_writes) why_none = "the program calls from too many places to follow";
                    continue;
                }
                found = {&rank, &tree, choose_steps(run, rank, tree, overview.status == Status::finished)};
                if (found.cycles.empty()) continue;
                if (is_by_writes && !are_writes_telling(run, rank, found.cycles.front())) {
                    found.cycles.clear();
                } else if (!has_partners && hides_faster_loop(run, *rank.process, found.cycles.front())) {
                    why_none =
                        "the program's loop makes many iterations between one of its calls or writes and the next";
                    found.cycles.clear();
                }
            }
        // The shells around a program are no ranks that disagree.
        if (!mpi && found.cycles.empty()) all.pop_back();
    }
    return all;
}

Steps steps_in_whole(const Run& run, const Overview& overview) {
    const bool has_finished = overview.status == Status::finished;
    std::string why_none =
        "no loop of at least five similar iterations, with MPI communication, parallel regions, kernels or writes in "
        "it, takes much of the run";
    const std::vector<OfRank> ranks = steps_of_ranks(run, overview, why_none);
    // Nodes are not read at one moment.
    const auto agree = [&](const OfRank& one, const OfRank& other) {
        const int64_t slack = 2 + one.turns() / (has_finished ? 100 : 5);
        return one.turns() != 0 && other.turns() != 0 && std::abs(one.turns() - other.turns()) <= slack;
    };
    const auto votes = [&](const OfRank& one) {
        return std::ranges::count_if(ranks, [&](const OfRank& other) { return agree(one, other); });
    };
    const auto first = std::ranges::max_element(ranks, {}, votes);
    if (first == ranks.end() || votes(*first) == 0) return {.why_none = "No steps were found: " + why_none + '.'};
    if (2 * votes(*first) < std::ssize(ranks))
        return {.why_none = "No steps were found: the ranks do not keep in step."};

    const Process& process = *first->rank->process;
    const Cycle& main = *std::ranges::max_element(first->cycles, {}, &Cycle::turns);
    const model::Location& place = run.code.locations[main.call->location];
    const auto* around = main.call->parent_as<schema::Recurring>();
    const bool is_alone =
        first->tree->source == schema::steps_by_mpi && process.facts.mpi && process.facts.mpi->size == 1;
    const auto dissents = [&](const OfRank& other) { return other.turns() != 0 && !agree(*first, other); };
    Steps steps{.source = first->tree->source,
                // A loop that is entered only a few times may be the solver of a run of very few steps.
                .is_guess = is_alone || first->tree->source == schema::steps_by_writes || main.is_guess ||
                            may_count_a_retry(process, main) ||
                            (around != nullptr && around->turns > 1 && around->turns < 5) ||
                            std::ranges::count_if(ranks, dissents) >= votes(*first),
                .landmark = fmt::format("{}+{:#x}", run.code.module_name(place.binary), place.address)};
    for (const OfRank& rank : ranks) {
        if (!agree(*first, rank)) continue;
        const Process& own = *rank.rank->process;
        RankSteps& added = *steps.ranks.insert(&rank == &*first ? steps.ranks.begin() : steps.ranks.end(),
                                               {own.world.value_or(0), own.rank.value_or(0)});
        for (const Cycle& cycle : rank.cycles) {
            if (&rank == &*first)
                steps.loops.push_back(
                    {added.marks.empty() ? 1 : added.marks.back().done + 1, function_around(run, own, cycle)});
            const bool is_over = has_finished || &cycle != &rank.cycles.back();
            const std::optional<Turn> shared =
                turn_as_leaders(rank, *first, &cycle - rank.cycles.data(), is_over, has_finished);
            const Turn turn = shared ? *shared : turn_of(*rank.rank, cycle, is_over, has_finished);
            add_marks(added.marks, cycle, turn == Turn::at_end, rank.rank->span, is_over && turn != Turn::test);
        }
    }
    steps.total = steps.ranks.front().marks.back().done;
    return steps;
}

int64_t done_by(std::span<const StepMark> marks, Nanoseconds time) {
    const auto after = std::ranges::upper_bound(marks, time, {}, &StepMark::time);
    if (after == marks.begin() || after == marks.end()) return after == marks.end() ? marks.back().done : 0;
    return after[-1].done +
           static_cast<int64_t>(static_cast<double>(after->done - after[-1].done) * seconds(time - after[-1].time) /
                                seconds(after->time - after[-1].time));
}

// It leaves out the time between two loops.
std::optional<double> mean_step(std::span<const StepMark> marks, int64_t from, int64_t to) {
    if (to <= from) return std::nullopt;
    Nanoseconds time = mark_at(marks, to).time - mark_at(marks, from).time;
    for (size_t i = 1; i < marks.size(); i++)
        if (marks[i].done == marks[i - 1].done && marks[i].done >= from && marks[i].done < to)
            time -= marks[i].time - marks[i - 1].time;
    return seconds(time) / static_cast<double>(to - from);
}

}  // namespace

StepMark mark_at(std::span<const StepMark> marks, int64_t done) {
    const auto at = std::ranges::lower_bound(marks, done, {}, &StepMark::done);
    return at == marks.end() ? marks.back() : at->done == done || at == marks.begin() ? *at : along(at[-1], *at, done);
}

StepMark start_of(std::span<const StepMark> marks, int64_t step) {
    const auto after = std::ranges::lower_bound(marks, step, {}, &StepMark::done);
    return after != marks.begin() && after[-1].done == step - 1 ? after[-1] : mark_at(marks, step - 1);
}

std::optional<StepRange> range_of_steps(const Steps& steps, int64_t first, int64_t last) {
    if (first > steps.total || last < first || steps.ranks.empty()) return std::nullopt;
    const StepMark from = start_of(steps.ranks.front().marks, first);
    const StepMark to = mark_at(steps.ranks.front().marks, last);
    return StepRange{{from.time, to.time}, from.is_exact && to.is_exact};
}

Steps find_steps(const Analysis& analysis) {
    const Range range = analysis.run.range;
    Steps steps{.why_none = "No steps were found in this range."};
    const model::Selection* selected = analysis.run.selection.get();
    if (selected != nullptr && selected->is_region) {
        steps.why_none = "The times of steps are not divided by region.";
        return steps;
    }
    // A part of a run may show only an inner loop.
    if (selected != nullptr && selected->all_steps) {
        steps = *selected->all_steps;
    } else if (range.is_all()) {
        steps = steps_in_whole(analysis.run, analysis.overview);
    } else if (std::ranges::any_of(analysis.run.processes,
                                   [](const Process& each) { return each.first<schema::CallTree>() != nullptr; })) {
        const Run whole = model::load_run(analysis.run.path);
        steps = steps_in_whole(whole, overview_of(whole));
    }
    if (steps.ranks.empty()) return steps;
    const std::vector<StepMark>& marks = steps.ranks.front().marks;
    // The range around selected steps is a little wider than they are on any one rank.
    const bool is_known = selected != nullptr && (selected->steps > 0 || selected->is_set_up);
    steps.skipped = is_known ? selected->earlier_steps : done_by(marks, range.from);
    const int64_t last = is_known ? steps.skipped + selected->steps : done_by(marks, range.to);
    steps.count = last - steps.skipped;
    steps.step_s = mean_step(marks, steps.skipped, last);
    steps.steady_step_s = mean_step(marks, steps.skipped + (steps.count + 8) / 10, last);
    return steps;
}

const Steps& Analysis::steps() const {
    if (!steps_) steps_ = std::make_shared<Steps>(find_steps(*this));
    return *steps_;
}

}  // namespace parscope::analysis
