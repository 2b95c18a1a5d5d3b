#include "analysis/steps/choice.hpp"

#include <cmath>
#include <set>

#include "analysis/code/names.hpp"
#include "store/model/streams.hpp"

namespace parscope::analysis {
namespace {

using model::Series;

constexpr int64_t min_turns = 5;
constexpr int64_t max_stages = 4;  // so many turns in each of another's are stages, and more are steps between outputs
constexpr int64_t max_correctors = 20;
constexpr int64_t min_sure_ratio = 10;  // with fewer than this, they may still be correctors

const Series* root_of(const Series* call) {
    while (call->parent != nullptr) call = call->parent;
    return call;
}

int depth_of(const Series* call) {
    int depth = 0;
    while ((call = call->parent) != nullptr) depth++;
    return depth;
}

// The call in `frame` by which `call` is reached, or null.
const Series* branch_to(const Series* call, const Series* frame) {
    while (call != nullptr && call->parent != frame) call = call->parent;
    return call;
}

double time_a_turn(const StepMark& from, const StepMark& to) {
    return seconds(to.time - from.time) / static_cast<double>(std::max<int64_t>(to.done - from.done, 1));
}

// The share of a thread's computation that was inside a call.
class CallShares {
public:
    CallShares(const Run& run, const Process& process, uint32_t thread)
        : run_(run), process_(process), thread_(thread) {}

    std::optional<double> of(const Series& call, Range range) {
        constexpr size_t min_samples = 20;
        double inside = 0;
        const std::span<const format::Sample> samples = samples_in(range);
        for (const format::Sample& sample : samples) {
            StackId stack = sample.stack;
            while (stack != 0 && stacks()[stack].location != call.location) stack = stacks()[stack].parent;
            inside += stack != 0 ? 1 : 0;
        }
        return samples.size() >= min_samples ? std::optional(inside / static_cast<double>(samples.size()))
                                             : std::nullopt;
    }

    // For each sample, how far into the range it is, and the call that the function behind `call` was making.
    void add_calls_inside(const Series& call, Range range, std::vector<std::pair<double, LocationId>>& calls) {
        for (const format::Sample& sample : samples_in(range)) {
            StackId stack = stacks()[sample.stack].parent;
            while (stack != 0 && stacks()[stacks()[stack].parent].location != call.location)
                stack = stacks()[stack].parent;
            if (stack != 0)
                calls.emplace_back(seconds(sample.time - range.from) / seconds(range.length()),
                                   stacks()[stack].location);
        }
    }

private:
    const std::vector<model::Stack>& stacks() const { return run_.code.stacks; }

    std::span<const format::Sample> samples_in(Range range) {
        const auto thread = process_.threads.find(thread_);
        if (thread == process_.threads.end() || range.length() == 0) return {};
        if (uint64_t damaged = 0; !samples_) {
            samples_ = model::samples_of(process_, thread->second, damaged);
            std::erase_if(*samples_, [](const format::Sample& sample) { return sample.in_call; });
        }
        const auto first = std::partition_point(samples_->begin(), samples_->end(),
                                                [&](const format::Sample& each) { return each.time < range.from; });
        return {first, std::partition_point(first, samples_->end(),
                                            [&](const format::Sample& each) { return each.time < range.to; })};
    }

    const Run& run_;
    const Process& process_;
    uint32_t thread_;
    std::optional<std::vector<format::Sample>> samples_;
};

// The call by which a cycle is reached from the innermost function that holds most of its time.
const Series* call_in_loop(CallShares& shares, const Cycle& cycle) {
    const Series* call = cycle.call;
    while (call->parent_as<schema::Recurring>() != nullptr && shares.of(*call->parent, cycle.range()).value_or(1) < 0.5)
        call = call->parent;
    return call;
}

struct Recorded {
    Cycle cycle;
    std::vector<int64_t> brief;  // by mark

    // A running process may have been caught in the middle of one.
    void add(int64_t turns, int64_t briefs, std::optional<Nanoseconds> time, Nanoseconds in_mpi, Nanoseconds in_files) {
        constexpr int64_t max_turns = int64_t{1} << 40;
        const StepMark last = cycle.marks.empty() ? StepMark{.time = -model::never} : cycle.marks.back();
        if (turns <= last.done || turns > max_turns || !time || *time < last.time) return;
        cycle.marks.push_back({turns, *time, in_mpi, in_files});
        brief.push_back(std::clamp<int64_t>(briefs, 0, turns - 1));
    }
};

std::vector<Recorded> recorded_in(const Process& process, const Series& tree) {
    std::map<uint32_t, Recorded> by_call;
    for (const auto& page : process.metrics<schema::TurnMarks>()) {
        const auto* call = page.parent_as<schema::Recurring>();
        if (call == nullptr || root_of(call) != &tree) continue;
        Recorded& recorded = by_call[call->series_number];
        recorded.cycle.call = call;
        for (size_t i = 0; i < page.turns.size(); i++)
            recorded.add(page.turns[i], page.brief[i], page.time[i], page.in_mpi[i], page.in_files[i]);
    }
    std::vector<Recorded> all;
    for (auto& [number, recorded] : by_call) {
        const auto& call = *recorded.cycle.call;
        recorded.add(call.turns, call.brief, call.time, call.in_mpi, call.in_files);
        if (recorded.cycle.marks.size() >= 3) all.push_back(std::move(recorded));
    }
    return all;
}

// Whether each of its turns goes with one of two calls beside it, as where a step either moves particles between ranks
// or only updates them.
bool has_alternatives(const Cycle& cycle, const std::vector<Recorded>& all) {
    const int64_t turns = cycle.call->turns;
    for (const Recorded& rare : all)
        for (const Recorded& usual : all) {
            const auto& one = *rare.cycle.call;
            const auto& other = *usual.cycle.call;
            if (one.parent == cycle.call->parent && other.parent == one.parent && one.turns >= min_turns &&
                one.turns < other.turns && std::abs(one.turns + other.turns - turns) <= 2)
                return true;
        }
    return false;
}

// Turns that come in bursts, such as one for each neighbour, count once a burst.
Cycle without_bursts(const Recorded& recorded) {
    Cycle cycle = recorded.cycle;
    const auto burst = [&](size_t from, size_t to) {
        const int64_t turns = cycle.marks[to].done - cycle.marks[from].done;
        return static_cast<double>(turns) /
               static_cast<double>(std::max<int64_t>(turns - (recorded.brief[to] - recorded.brief[from]), 1));
    };
    const size_t last = cycle.marks.size() - 1;
    const auto middle = static_cast<size_t>(
        std::ranges::lower_bound(cycle.marks, cycle.turns() / 2, {}, &StepMark::done) - cycle.marks.begin());
    const double early = burst(0, middle);
    const double late = burst(middle, last);
    // Among few turns, bursts of unlike sizes cannot be told from steps.
    cycle.is_guess = cycle.turns() < 20 && 4 * recorded.brief[last] > cycle.turns();
    if (std::min(early, late) < 1.6 || std::max(early, late) > 2 * std::min(early, late)) return cycle;
    const int64_t size = std::llround(late);
    const bool is_regular = std::abs(late - static_cast<double>(size)) < 0.1 * late &&
                            (cycle.turns() % size == 0 || std::abs(late - static_cast<double>(size)) < 0.02 * late);
    std::vector<StepMark> bursts;
    for (size_t i = 0; i <= last; i++) {
        StepMark mark = cycle.marks[i];
        mark.done = is_regular ? (mark.done + size - 1) / size : mark.done - recorded.brief[i];
        if (bursts.empty() || mark.done > bursts.back().done) bursts.push_back(mark);
    }
    return {cycle.call, bursts, !is_regular};
}

// A loop over the lines of an input has one or a few turns that take all its time.
bool is_even(const Cycle& cycle) {
    if (cycle.turns() < min_turns || cycle.marks.size() < 3) return false;
    const double mean = time_a_turn(cycle.marks.front(), cycle.marks.back());
    int64_t tiny = 0;
    double longest = 0;
    for (size_t i = 1; i < cycle.marks.size(); i++) {
        const double each = time_a_turn(cycle.marks[i - 1], cycle.marks[i]);
        tiny += each < mean / 20 ? cycle.marks[i].done - cycle.marks[i - 1].done : 0;
        longest = std::max(longest, each);
    }
    return 2 * tiny < cycle.turns() && (cycle.turns() >= 50 || longest < 0.6 * seconds(cycle.range().length()));
}

// How much of the computation in a cycle's first turns there would be if all were as long as the median one.
double share_of_usual_turns(const Cycle& cycle, int64_t turns) {
    std::vector<std::pair<double, int64_t>> lengths;
    double whole = 0;
    int64_t count = 0;
    for (size_t i = 1; i < cycle.marks.size() && count < turns; i++) {
        const StepMark& from = cycle.marks[i - 1];
        const StepMark& to = cycle.marks[i];
        const double time = seconds(to.time - from.time - (to.in_mpi - from.in_mpi) - (to.in_files - from.in_files));
        lengths.emplace_back(time / static_cast<double>(to.done - from.done), to.done - from.done);
        whole += time;
        count += to.done - from.done;
    }
    std::ranges::sort(lengths);
    int64_t left = count;
    const auto median = std::ranges::find_if(lengths, [&](const auto& each) { return (left -= 2 * each.second) <= 0; });
    return whole > 0 ? std::min(median->first * static_cast<double>(count) / whole, 1.0) : 0;
}

// How many turns `inner` takes in each of `outer`, if the marks allow that to be always the same.
std::optional<int64_t> fixed_ratio(const Cycle& outer, const Cycle& inner) {
    struct Bracket {
        int64_t turn, least, most;
        double likely;
    };
    std::vector<Bracket> brackets;
    // The first and the last are often out of turn.
    const size_t spare = outer.marks.size() >= 6 ? 1 : 0;
    for (const StepMark& mark : std::span(outer.marks).subspan(spare, outer.marks.size() - 2 * spare)) {
        const auto after = std::ranges::upper_bound(inner.marks, mark.time, {}, &StepMark::time);
        if (after == inner.marks.begin() || after == inner.marks.end()) continue;
        brackets.push_back({mark.done, after[-1].done, after->done,
                            static_cast<double>(after[-1].done) +
                                seconds(mark.time - after[-1].time) / time_a_turn(after[-1], *after)});
    }
    if (brackets.size() < 3) return std::nullopt;
    const int64_t guess = std::llround((brackets.back().likely - brackets.front().likely) /
                                       static_cast<double>(brackets.back().turn - brackets.front().turn));
    std::optional<int64_t> found;
    for (int64_t i = 0; i <= std::min<int64_t>(guess / 10, 200); i++) {
        const int64_t ratio = guess + (i % 2 == 0 ? i / 2 : -(i + 1) / 2);
        if (ratio > INT64_MAX / 2 / outer.turns()) break;
        int64_t least = INT64_MIN;
        int64_t most = INT64_MAX;
        for (const Bracket& bracket : brackets) {
            least = std::max(least, bracket.least - ratio * bracket.turn);
            most = std::min(most, bracket.most - ratio * bracket.turn);
        }
        if (least <= most && (!found || (ratio % 10 == 0 && *found % 10 != 0))) found = ratio;
    }
    return found;
}

Cycle in_pairs(const Cycle& cycle) {
    Cycle pairs{cycle.call};
    for (const StepMark& mark : cycle.marks)
        if (mark.done % 2 == 0) pairs.marks.push_back({mark.done / 2, mark.time});
    return pairs;
}

// Whether `outer` is the test of a loop that has `inner` in it, in one function:
//
//     while (outer()) { prepare(); for (int i = 0; i < 6; i++) inner(); }
//
// The test comes first and last, and has one turn more than `prepare`. Work at every 6th step would have neither.
bool holds_correctors(const Process& process, const Cycle& outer, const Cycle& inner, int64_t ratio) {
    const int64_t steps = outer.turns() - 1;
    return ratio <= max_correctors && outer.call->parent == inner.call->parent && inner.turns() == ratio * steps &&
           outer.range().from < inner.range().from && inner.range().to < outer.range().to &&
           std::ranges::any_of(process.metrics<schema::Recurring>(), [&](const auto& other) {
               return other.parent == outer.call->parent && other.turns == steps &&
                      other.time.value_or(model::never) < inner.range().to;
           });
}

// An interpreter may come to the same loop by another stack, once it has compiled its caller. Until then the turns may
// be slow and uneven.
bool goes_on_as(const Cycle& start, const Cycle& rest) {
    const Nanoseconds gap = rest.range().from - start.range().to;
    return start.call->location == rest.call->location && start.turns() >= min_turns && start.turns() < rest.turns() &&
           gap >= 0 && gap < start.range().length();
}

class Chooser {
public:
    Chooser(const Run& run, const Process& process, const model::Row<schema::CallTree>& tree, bool has_finished)
        : process_(process),
          has_finished_(has_finished),
          recorded_(recorded_in(process, tree)),
          shares_(run, process, tree.thread.value_or(0)) {
        std::vector<Cycle> uneven;
        for (const Recorded& each : recorded_) {
            Cycle cycle = without_bursts(each);
            if (cycle.turns() != each.cycle.turns() && has_alternatives(each.cycle, recorded_)) cycle = each.cycle;
            (is_even(cycle) ? cycles_ : uneven).push_back(std::move(cycle));
        }
        for (const Cycle& start : uneven)
            if (std::ranges::any_of(cycles_, [&](const Cycle& rest) { return goes_on_as(start, rest); }))
                cycles_.push_back(start);
    }

    // Those that are no inner loop of another.
    std::vector<Cycle> outermost() {
        std::vector<Cycle> found;
        for (const Cycle& cycle : cycles_)
            if (bool is_guess = cycle.is_guess; !is_inner(cycle, is_guess))
                found.push_back({cycle.call, cycle.marks, is_guess});
        for (Cycle& cycle : found) cycle.is_guess |= with_correctors_.contains(cycle.call->parent);
        return found;
    }

private:
    static bool surrounds(const Cycle& outer, const Cycle& inner) {
        const auto turn = Nanoseconds(1e9 * time_a_turn(outer.marks.front(), outer.marks.back()));
        const Range reach{outer.range().from - turn, outer.range().to + turn};
        const int64_t slack = outer.call->parent == inner.call->parent ? 2 : 0;
        return outer.turns() + slack < inner.turns() && branch_to(inner.call, outer.call->parent) != nullptr &&
               2 * reach.within(inner.range()).length() > inner.range().length();
    }

    // Whether `outer` is work at every Nth turn of `inner`. Between calls of one function nothing tells that it has
    // returned, so a loop may seem to lie in a function that computes next to nothing, or in the one that makes a step.
    bool is_every_nth(const Cycle& outer, const Cycle& inner, int64_t ratio, bool& is_guess) {
        if (ratio <= max_stages) return false;
        const Series* branch = branch_to(inner.call, outer.call->parent);
        if (holds_correctors(process_, outer, inner, ratio)) {
            with_correctors_.insert(outer.call->parent);
            return false;
        }
        if (branch == inner.call) {
            is_guess |= ratio < min_sure_ratio;
            return true;
        }
        const std::optional<double> share = shares_.of(*branch, inner.range());
        if (!share || *share < 0.4 * share_of_usual_turns(inner, 6 * ratio)) return true;
        const auto is_twin = [&](const Cycle& other) {
            const Series* its = branch_to(other.call, outer.call->parent);
            return its != nullptr && its != branch && its != other.call &&
                   std::abs(other.turns() - inner.turns()) < inner.turns() / 6;
        };
        const bool is_round = ratio >= 10 && (ratio % 5 == 0 || std::has_single_bit(static_cast<uint64_t>(ratio)));
        if (share < 0.6 || !is_round || std::ranges::any_of(cycles_, is_twin)) return false;
        return is_guess = true;
    }

    // Whether the samples show that `inner` is no loop in the function that it seems to lie in. Then `outer` may be
    // work at uneven intervals, such as rebuilding a list, whose few turns keep in time with other work by chance.
    bool is_occasional(const Cycle& outer, const Cycle& inner) {
        const int64_t ratio = inner.turns() / outer.turns();
        const Series* branch = branch_to(inner.call, outer.call->parent);
        return ratio > max_stages && branch != inner.call &&
               shares_.of(*branch, inner.range()).value_or(1) < 0.1 * share_of_usual_turns(inner, 6 * ratio);
    }

    bool is_inner(const Cycle& cycle, bool& is_guess) {
        std::vector<std::pair<const Cycle*, int64_t>> regular;  // with its turns in each of theirs
        std::vector<const Cycle*> irregular;
        for (const Cycle& outer : cycles_) {
            if (!surrounds(outer, cycle)) continue;
            const std::optional<int64_t> ratio = fixed_ratio(outer, cycle);
            if (ratio == 1 && outer.call->parent != cycle.call->parent) return true;
            if (ratio > 1 && !is_every_nth(outer, cycle, *ratio, is_guess)) return true;
            if (ratio > 1) regular.emplace_back(&outer, *ratio);
            const bool is_beside = outer.call->parent == cycle.call->parent;
            if (ratio || (is_beside && has_alternatives(cycle, recorded_))) continue;
            // Work at every Nth step may have a part that follows a step later, as a thermostat's does.
            if (is_beside && fixed_ratio(in_pairs(outer), cycle) >= min_sure_ratio) continue;
            // What is done only when it is needed, such as rebuilding a list, may begin long after the steps.
            const bool begins_late = seconds(outer.range().from - cycle.range().from) >
                                     2 * time_a_turn(outer.marks.front(), outer.marks.back());
            // A call in every step would come before all the turns of a loop beside it, or after them all.
            const bool is_in_between = has_finished_ && outer.turns() < 2 * min_turns &&
                                       cycle.range().from < outer.range().from && outer.range().to < cycle.range().to;
            if (is_beside && (begins_late || is_in_between))
                is_guess = true;
            else
                irregular.push_back(&outer);
        }
        // Bursts of unlike sizes give no count by which another call could be said to skip steps.
        const bool is_rounded = cycle.is_guess || (has_finished_ && cycle.call->turns % cycle.turns() != 0);
        // A solver's iterations never keep in time with work at every Nth step.
        return std::ranges::any_of(irregular, [&](const Cycle* outer) {
            const bool only_skips_some = !is_rounded && 3 * outer->turns() > 2 * cycle.turns();
            return std::ranges::none_of(regular, [&](const auto& nth) {
                const std::optional<int64_t> ratio = fixed_ratio(*nth.first, *outer);
                // Then it skips none, and the deeper call was repeated in the first steps.
                if (ratio == nth.second && outer->call->parent != cycle.call->parent) return false;
                return only_skips_some || !(ratio > 1) || is_occasional(*outer, cycle);
            });
        });
    }

    const Process& process_;
    bool has_finished_;
    std::vector<Recorded> recorded_;
    std::vector<Cycle> cycles_;
    CallShares shares_;
    std::set<const Series*> with_correctors_;  // the functions whose loops have them
};

// The longest loop, and of the calls in it the most frequent, and so on for the time that is left.
std::vector<Cycle> one_for_each_loop(std::vector<Cycle> cycles) {
    std::vector<Cycle> chosen;
    while (!cycles.empty()) {
        const Range longest =
            std::ranges::max_element(cycles, {}, [](const Cycle& each) { return each.range().length(); })->range();
        const auto turns_in_it = [&](const Cycle& each) {
            return 2 * each.range().within(longest).length() >= longest.length() ? each.turns() : 0;
        };
        const int64_t most = turns_in_it(*std::ranges::max_element(cycles, {}, turns_in_it));
        // The test that ends a loop has one turn more than its body.
        chosen.push_back(*std::ranges::max_element(cycles, {}, [&](const Cycle& each) {
            return std::tuple(turns_in_it(each) >= most - 1, -depth_of(each.call), -each.turns(), each.marks.size());
        }));
        std::erase_if(cycles, [&](const Cycle& each) {
            const Range both = each.range().within(chosen.back().range());
            return both.from <= both.to;
        });
    }
    return chosen;
}

}  // namespace

std::vector<Cycle> choose_steps(const Run& run, const RankTime& rank, const model::Row<schema::CallTree>& tree,
                                bool has_finished) {
    constexpr size_t max_loops = 4;
    const std::vector<Cycle> loops = one_for_each_loop(Chooser(run, *rank.process, tree, has_finished).outermost());
    if (loops.empty()) return {};
    const auto step_of = [](const Cycle& cycle) { return time_a_turn(cycle.marks.front(), cycle.marks.back()); };
    const auto time_of = [&](const Cycle& cycle) { return step_of(cycle) * static_cast<double>(cycle.turns()); };
    const Cycle& main = loops.front();
    if (step_of(main) < (tree.source == schema::steps_by_writes ? 200e-6 : 2e-6)) return {};

    std::vector<Cycle> chosen;
    double in_steps = 0;
    double in_others = 0;
    for (const Cycle& loop : loops) {
        const double ratio = step_of(loop) / step_of(main);
        const bool is_alike = goes_on_as(loop, main) ||
                              (ratio > 0.2 && ratio < 5 &&
                               (time_of(loop) >= 0.15 * time_of(main) || loop.call->location == main.call->location));
        if (is_alike) chosen.push_back(loop);
        (is_alike ? in_steps : in_others) += time_of(loop);
    }
    std::ranges::sort(chosen, {}, [](const Cycle& cycle) { return cycle.range().from; });

    // Set-up may be long, unless it is made of loops too, as a suite of benchmarks is. A job may hang after its steps.
    const double before = seconds(chosen.front().range().from - rank.span.from);
    const double after = seconds(rank.span.to - chosen.back().range().to);
    const double whole = seconds(rank.span.length()) - (has_finished ? 0 : after);
    const bool is_most = in_steps >= (chosen.size() > 1 ? 0.75 * (whole - before) : 0) && in_steps >= 0.5 * whole;
    const bool ends_it = chosen.size() == 1 && in_steps >= 0.05 * whole && after < in_steps && in_others < in_steps;
    return chosen.size() <= max_loops && (is_most || ends_it) ? chosen : std::vector<Cycle>();
}

std::string function_around(const Run& run, const Process& process, const Cycle& cycle) {
    CallShares shares(run, process, root_of(cycle.call)->thread.value_or(0));
    const Series* call = call_in_loop(shares, cycle);
    const std::vector<model::Place>& places = run.code.locations[call->location].places;
    if (places.empty() || is_nameless(run.code, places.back().function)) return "";
    const bool is_outermost = call->parent_as<schema::Recurring>() == nullptr;
    return is_outermost && !run.code.is_python(places.back().function) ? "" : run.code.name_of(places.back().function);
}

// In true steps of like length, how far a step has come decides which call a sample is in. Else that is by chance.
bool hides_faster_loop(const Run& run, const Process& process, const Cycle& cycle) {
    std::vector<Range> turns;
    for (size_t i = 1; i < cycle.marks.size(); i++)
        if (cycle.marks[i].done == cycle.marks[i - 1].done + 1)
            turns.push_back({cycle.marks[i - 1].time, cycle.marks[i].time});
    if (turns.empty()) return false;
    std::ranges::sort(turns, {}, &Range::length);
    const Nanoseconds usual = turns[turns.size() / 2].length();

    CallShares shares(run, process, root_of(cycle.call)->thread.value_or(0));
    const Series& loop = *call_in_loop(shares, cycle)->parent;
    std::vector<std::pair<double, LocationId>> calls;
    for (const Range turn : turns)
        if (4 * turn.length() > 3 * usual && 3 * turn.length() < 4 * usual) shares.add_calls_inside(loop, turn, calls);
    std::ranges::sort(calls);
    std::map<LocationId, double> counts;
    double changes = 0;
    for (size_t i = 0; i < calls.size(); i++) {
        counts[calls[i].second]++;
        changes += i > 0 && calls[i].second != calls[i - 1].second ? 1 : 0;
    }
    auto by_chance = static_cast<double>(calls.size());
    for (const auto& [call, count] : counts) by_chance -= count * count / static_cast<double>(calls.size());
    return changes >= 15 && changes > 0.75 * by_chance && 10 * changes > static_cast<double>(calls.size());
}

}  // namespace parscope::analysis
